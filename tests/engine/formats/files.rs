//! Saved plans, the config, and the smaller files.

use std::fs;

use refit::kinds::batch::BatchSetting;
use refit::model::{Field, Identity, Read, Rollout};
use refit::sim::Sim;
use refit::store;
use refit::store::{
    Cache, Config, LastContext, Opened,
    record::{self, Record},
};
use serde_json::{Value, json};
use strum::IntoEnumIterator;

use super::{every_kind, holds};

const PLAN: &str = include_str!("../../fixtures/plan-format-1.json");

#[tokio::test(start_paused = true)]
async fn format_1_plan_opens_whole_and_is_applied() {
    let account = every_kind().await;
    let path = &account.setup.paths.config;
    fs::write(path, PLAN).unwrap();
    let opened = store::open(path, Rollout::default()).unwrap();
    let Opened::Plans(saved) = &opened else { panic!("it was taken for a request") };
    let saved = &saved[0];
    assert!(holds(&json!(record::SavedPlan::from_live(saved)), &serde_json::from_str(PLAN).unwrap()));
    let preview = refit::engine::preview_file_in(&[&account.session], &opened).await.unwrap().remove(0);
    assert_eq!(account.apply(preview).await.error, None);
    assert_eq!(account.fleet(), ["m7i.large running"; 2]);
    assert_eq!(account.sim.stack("new").unwrap().tags["Env"], "prod");
    assert_eq!(account.sim.environment("render").unwrap().max, 99);
}

#[test]
fn plan_of_a_later_format_is_refused_as_such() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, PLAN.replacen("\"format\": 1", "\"format\": 2", 1)).unwrap();
    let refused = store::open(file.path(), Rollout::default()).err().unwrap();
    assert_eq!(refused.cause.unwrap(), "it is format 2, and this refit reads format 1");
}

#[test]
fn format_1_config_opens_whole() {
    let text = include_str!("../../fixtures/config-format-1.toml");
    let read = json!(Config::parse(text).unwrap());
    assert!(holds(&read, &toml::from_str(text).unwrap()), "{read:#}");
}

#[test]
fn format_1_last_context_opens_whole() {
    let folder = tempfile::tempdir().unwrap();
    let mut stored = json!({
        "format": 1, "profile": "a", "region": "r", "profiles": ["a", "b"], "regions": ["r", "s"], "pane": "stacks",
        "instance_columns": ["name"], "stack_columns": ["status"], "environment_columns": ["max"],
    });
    fs::write(folder.path().join("last-context.json"), stored.to_string()).unwrap();
    stored.as_object_mut().unwrap().remove("format");
    assert!(holds(&json!(LastContext::load(folder.path())), &stored));
}

#[test]
fn format_1_cache_is_used() {
    let folder = tempfile::tempdir().unwrap();
    let mut entry: Value = serde_json::from_str(include_str!("../../fixtures/cache-format-1.json")).unwrap();
    entry["saved"] = json!(jiff::Timestamp::now());
    fs::write(folder.path().join("types.json"), entry.to_string()).unwrap();
    assert!(
        Cache::new(folder.path(), &Identity::default(), Default::default()).get(&Read::Catalogue).is_some()
    );
}

#[tokio::test(start_paused = true)]
async fn format_1_demo_opens_in_the_middle_of_its_work() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cloud.json");
    fs::write(&path, include_str!("../../fixtures/demo-format-1.json")).unwrap();
    let sim = Sim::persistent(&path).unwrap();
    assert_eq!(sim.instance("web-1").unwrap().tags["Role"], "web");
    assert!(sim.stack("new").is_some() && sim.environment("render").is_some());
}

#[test]
fn every_batch_setting_has_a_name_of_its_own_among_the_fields() {
    for field in BatchSetting::iter().map(Field::Batch) {
        assert_eq!(Field::try_from(String::from(field.clone())), Ok(field));
    }
}
