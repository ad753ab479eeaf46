//! Seeded properties over random fleets, edits and tables: the preview is true, a second plan is empty,
//! and undo restores.

use proptest::{
    collection::{btree_map, vec},
    option,
    prelude::*,
    sample::{select, subsequence},
    test_runner::{Config, RngAlgorithm, TestRng, TestRunner},
};
use refit::engine::{Control, WhenBlocked};
use refit::kinds::instance::InstanceEdit;
use refit::model::{Edit, Power, Protection, Status, Value};

use super::{
    account::{Account, on_a_paused_clock, statuses, values},
    requests::{consent, web},
};

const CASES: u32 = 48;
/// Nitro and Xen, with and without EBS optimisation, and one of another architecture.
const TYPES: [&str; 6] = ["t3.small", "t2.medium", "m4.large", "m7i.large", "m5d.large", "m7g.large"];
const KEYS: [&str; 4] = ["Env", "env", "Cost centre", "größe"];
const VALUES: [&str; 4] = ["", "prod", "a<b&c", "0"];

fn instance() -> impl Strategy<Value = String> {
    let tags = btree_map(select(&KEYS[..]), select(&VALUES[..]), 0..4);
    (select(&TYPES[..]), any::<[bool; 3]>(), prop::bool::weighted(0.15), tags).prop_map(
        |(kind, [running, protected, optimized], stop_protected, tags)| {
            let tags: Vec<_> = tags.iter().map(|(key, value)| format!("'{key}' = '{value}'")).collect();
            format!(
                "type = '{kind}'; state = '{}'; termination_protection = {protected}; \
                 stop_protection = {stop_protected}; ebs_optimized = {}; tags = {{ {} }}",
                if running { "running" } else { "stopped" },
                optimized && !kind.starts_with("t2"),
                tags.join(", "),
            )
        },
    )
}

fn edit() -> impl Strategy<Value = Edit> {
    let keys = Just(KEYS).prop_shuffle();
    let tags = (keys, option::of(select(&VALUES[..])), any::<[bool; 2]>(), prop::bool::weighted(0.2));
    let power = option::weighted(0.3, select(&[Power::Start, Power::Stop][..]));
    let protection = btree_map(select(&Protection::BOTH[..]), any::<bool>(), 0..3);
    (option::weighted(0.7, select(&TYPES[..5])), power, protection, tags).prop_map(
        |(kind, power, protection, (keys, value, [remove, rename], purge))| {
            let mut edit = Edit {
                instance: kind.map(InstanceEdit::resize).unwrap_or_default(),
                power,
                protection,
                ..Edit::default()
            };
            edit.tags.set.extend(value.map(|value| (keys[0].into(), value.into())));
            edit.tags.remove.extend(remove.then(|| keys[1].into()));
            edit.tags.rename.extend(rename.then(|| (keys[2].into(), keys[3].into())));
            // The selector goes by the name, so a purge has to leave one.
            edit.tags.set.extend(purge.then(|| ("Name".into(), "web-purged".into())));
            edit.tags.purge = purge;
            edit
        },
    )
}

fn runner(cases: u32, seed: u8) -> TestRunner {
    let config = Config { cases, failure_persistence: None, max_shrink_iters: 64, ..Config::default() };
    TestRunner::new_with_rng(config, TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]))
}

/// `property` says whether the case changed anything, so that a barren strategy cannot pass.
fn for_all(seed: u8, property: impl AsyncFn(&Account, Edit) -> bool) {
    let fruitful = std::cell::Cell::new(0);
    let cases = (vec(instance(), 1..4), edit(), select(&[0, 400][..]));
    let result = runner(CASES, seed).run(&cases, |(fleet, edit, read_lag)| {
        on_a_paused_clock(async {
            let account = Account::web(&fleet.iter().map(String::as_str).collect::<Vec<_>>()).await;
            account.sim.edit(|fleet| fleet.timing.read_lag = read_lag);
            fruitful.set(fruitful.get() + u32::from(property(&account, edit).await));
        });
        Ok(())
    });
    result.unwrap();
    assert!(fruitful.get() > CASES / 2, "only {} cases changed anything", fruitful.get());
}

/// Applies what is not blocked, and checks that the cloud differs by exactly the diff.
async fn apply_as_previewed(account: &Account, edit: Edit) -> usize {
    let mut expected = account.settings();
    let preview = account.preview(&web(edit)).await;
    account.assert_no_writes();
    for change in preview.plan.ready(&consent()) {
        let values = expected.get_mut(&*change.key.id).unwrap();
        values.extend(change.fields.iter().map(|it| (it.field.clone(), it.after.clone())));
        values.retain(|_, value| *value != Value::Absent);
    }
    let ready = preview.plan.ready(&consent()).count();
    let report = account.apply_with(preview, consent(), WhenBlocked::ApplyTheRest, &Control::default()).await;
    assert_eq!(report.error, None);
    assert_eq!(statuses(&report).into_iter().filter(|it| *it == Status::Applied).count(), ready);
    assert_eq!(account.settings(), expected);
    ready
}

#[test]
fn plan_after_apply_is_empty() {
    for_all(1, async |account, edit| {
        let first = account.preview(&web(edit.clone())).await.plan;
        let applied = apply_as_previewed(account, edit.clone()).await;
        let second = account.preview(&web(edit)).await.plan;
        assert_eq!(second.changes, first.blocked(&consent()).cloned().collect::<Vec<_>>());
        assert_eq!(second.matched, first.matched);
        applied > 0
    });
}

#[test]
fn undo_restores_every_setting() {
    for_all(2, async |account, edit| {
        // Undoing the start of such an instance is a stop, and its protection is not refit's to lift.
        account.sim.edit(|fleet| {
            fleet.instances.iter_mut().for_each(|it| it.stop_protection &= edit.power != Some(Power::Start))
        });
        let before = account.settings();
        if apply_as_previewed(account, edit).await == 0 {
            return false;
        }
        let undo = account.preview_undo().await;
        assert_eq!(account.apply(undo).await.error, None);
        assert_eq!(account.settings(), before);
        true
    });
}

fn fleets() -> impl Strategy<Value = Vec<String>> {
    let traits = vec![
        "state = 'stopped'",
        "type = 't3.large'",
        "termination_protection = true",
        "stop_protection = true",
        "profile = 'old'",
        "security_groups = ['web']",
        "monitoring = true",
        "interfaces = 2",
        "age_days = 3",
        "tags.Team = 'a'",
        "tags.Name = 'web-2'",
    ];
    vec(subsequence(traits, 0..4).prop_map(|keys| keys.join("; ")), 0..4)
}

fn tables() -> impl Strategy<Value = String> {
    let keys: [&'static [&'static str]; _] = [
        &["", "exact_count = 0", "exact_count = 1", "exact_count = 2", "exact_count = 4"],
        &["instance_type = 't3.small'", "instance_type = 't3.medium'"],
        &["", "", "state = 'running'", "state = 'stopped'"],
        &["", "", "termination_protection = true", "termination_protection = false"],
        &["", "", "stop_protection = true", "stop_protection = false"],
        &["", "tags.Name = 'web-{n}'", "tags.Team = ''", "purge_tags = true"],
        &["", "security_groups = ['ssh', 'web']", "security_group = 'web'"],
        &["", "instance_role = 'new'", "instance_role = ''"],
        &[
            "",
            "detailed_monitoring = false",
            "network.source_dest_check = false",
            "cpu_credit_specification = 'standard'",
        ],
        &["", "metadata_options = { http_tokens = 'optional', instance_metadata_tags = 'enabled' }"],
    ];
    let chosen = keys.map(select).to_vec();
    chosen.prop_map(|keys| {
        format!("filters.'tag:Role' = 'web'; tags.Role = 'web'; image_id = 'ami-1'; {}", keys.join("; "))
    })
}

/// Gives how many instances were launched, and how many others changed.
async fn preview_apply_and_repeat(fleet: &[String], table: &str) -> (usize, usize) {
    let account = Account::with_parts(&fleet.iter().map(String::as_str).collect::<Vec<_>>()).await;
    account.sim.edit(|fleet| fleet.timing.read_lag = 100);
    let before = account.sim.instances();
    let preview = account.table(table).await;
    account.assert_no_writes();
    let (plan, consent) = (preview.plan.clone(), consent());
    let report =
        account.apply_with(preview, consent.clone(), WhenBlocked::ApplyTheRest, &Control::default()).await;
    assert_eq!(report.error, None);

    let (launches, edits): (Vec<_>, Vec<_>) = plan.ready(&consent).partition(|it| it.launch().is_some());
    for old in &before {
        let mut expected = values(old);
        let changes = edits.iter().filter(|change| *change.key.id == old.id);
        expected.extend(changes.flat_map(|it| &it.fields).map(|it| (it.field.clone(), it.after.clone())));
        expected.retain(|_, value| *value != Value::Absent);
        assert_eq!(values(&account.instance(&old.id)), expected);
    }
    assert_eq!(account.sim.instances().len(), before.len() + launches.len());
    for launch in &launches {
        let born = values(&account.instance(report.outcomes[&launch.key].launched.as_ref().unwrap()));
        assert!(launch.fields.iter().all(|it| born.get(&it.field) == Some(&it.after)), "{born:?}");
    }

    let second = account.table(table).await.plan;
    assert_eq!(second.ready(&consent).collect::<Vec<_>>(), Vec::<&refit::model::Change>::new());
    let mut matched: Vec<_> = second.matched.iter().map(|key| key.id.to_string()).collect();
    matched.sort();
    assert_eq!(matched, account.living().into_iter().map(|it| it.id).collect::<Vec<_>>());
    (launches.len(), edits.len())
}

#[test]
fn preview_of_a_table_writes_nothing_predicts_the_apply_and_leaves_nothing_for_a_second() {
    let seen = std::cell::Cell::new((0, 0));
    let result = runner(64, 5).run(&(fleets(), tables()), |(fleet, table)| {
        let (launched, changed) = on_a_paused_clock(preview_apply_and_repeat(&fleet, &table));
        seen.set((seen.get().0 + launched, seen.get().1 + changed));
        Ok(())
    });
    result.unwrap();
    assert!(seen.get().0 >= 20 && seen.get().1 >= 20, "too little was exercised: {:?}", seen.get());
}
