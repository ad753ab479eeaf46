//! Request files in the console, and the settings of an instance behind `e`.

use std::path::Path;

use crossterm::event::Event;

use super::{Desk, FLEET};

async fn give(desk: &mut Desk, key: &str, path: &Path) {
    desk.keys(&format!("{key} ctrl-u"))
        .await
        .send(Event::Paste(path.display().to_string()))
        .keys("enter")
        .await;
}

#[tokio::test(start_paused = true)]
async fn a_spreadsheet_is_reviewed_once_its_bad_rows_are_mended() {
    let mut desk = Desk::open(FLEET).await;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("r.csv");
    std::fs::write(&path, "Name;Protected;Zone\nweb-1;maybe;a\n;yes;b\n").unwrap();
    give(&mut desk, "O", &path).await;
    desk.until("line 2: Protected").await.shows("line 3: it has no id or name").lacks("y apply");
    std::fs::write(&path, "Name;Protected;Zone\nweb-1;yes;a\n").unwrap();
    desk.keys("R").await.until("passed-over").await.wrote_nothing().confirm().await;
    assert!(desk.instance("web-1").termination_protection);
}

#[tokio::test(start_paused = true)]
async fn a_file_goes_through_the_same_review_and_leaves_what_is_staged() {
    let mut desk = Desk::open(&format!("parts.images = [{{ id = 'ami-1' }}]\n{FLEET}")).await;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("r.toml");
    let table = "[[instance]]\nfilters.'tag:Role' = 'api'\nexact_count = 2\nimage_id = 'ami-1'\ntags = { Role = 'api', Name = 'api-{n}' }\n";
    std::fs::write(&path, format!("{table}instance_typ = 't3.small'")).unwrap();
    give(desk.keys("p").await, "O", &path).await;
    desk.until("did you mean instance_type?").await.lacks("y apply");
    std::fs::write(&path, format!("{table}instance_type = 't3.small'")).unwrap();
    desk.keys("R")
        .await
        .until("2 to launch")
        .await
        .shows("+ 2 new instances api-1 api-2")
        .wrote_nothing()
        .confirm()
        .await;
    assert_eq!(["api-1", "api-2"].map(|name| desk.type_and_state(name)), ["t3.small running"; 2]);
    assert!(desk.instance("db").termination_protection);
    desk.keys("esc").await.shows("1 staged");
}

#[tokio::test(start_paused = true)]
async fn a_risk_that_the_file_allows_starts_out_accepted() {
    let mut desk = Desk::open(FLEET).await;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("r.toml");
    std::fs::write(&path, "allow = ['instance-store']\n[[instance]]\nname = 'scratch'\nstate = 'stopped'")
        .unwrap();
    give(&mut desk, "O", &path).await;
    desk.until("Accepted.").await.shows("y apply").wrote_nothing();
}

#[tokio::test(start_paused = true)]
async fn what_was_staged_by_hand_is_saved_and_repeats_elsewhere() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["r.toml", "r.json"] {
        let (mut desk, path) = (Desk::open(FLEET).await, folder.path().join(name));
        desk.keys("w").await.shows("Nothing is staged");
        desk.keys("/ 'name:web-1' enter g p t a 'Note={n}' enter esc e")
            .await
            .until("metadata hop limit")
            .await;
        desk.keys("j enter 'app' enter j j enter esc").await;
        give(&mut desk, "w", &path).await;
        desk.until("Saved").await.shows("1 staged").wrote_nothing();
        give(&mut desk, "w", &path).await;
        desk.until("cannot save").await;

        let mut elsewhere = Desk::open(FLEET).await;
        give(&mut elsewhere, "O", &path).await;
        elsewhere.until("y apply").await.confirm().await;
        let it = elsewhere.instance("web-1");
        assert_eq!(
            (it.termination_protection, it.monitoring, it.profile.as_deref(), &*it.tags["Note"]),
            (true, true, Some("app"), "{n}")
        );
    }
}

#[tokio::test(start_paused = true)]
async fn staged_stack_parameters_are_saved_but_a_secret_is_left_to_the_environment() {
    let mut desk = Desk::demo(120, 36).await;
    desk.keys("2 / 'name:billing' enter e").await.until("DatabasePassword").await;
    desk.keys("j enter 'correct-horse' enter j").await.until("one of m5.large").await.keys("enter esc").await;
    let path = desk.data().join("r.toml");
    give(&mut desk, "w", &path).await;
    desk.until("Saved").await.wrote_nothing();
    let text = std::fs::read_to_string(&path).unwrap();
    let saved: serde_json::Value = toml::from_str(&text).unwrap();
    assert_eq!(
        saved["stack"][0]["template_parameters"],
        serde_json::json!({ "DatabasePassword": { "env": "DatabasePassword" }, "InstanceType": "m7i.large" })
    );
    assert!(!text.contains("horse"), "{text}");
}

#[tokio::test(start_paused = true)]
async fn with_several_regions_open_a_file_that_counts_must_name_its_own() {
    let fleet = "instance = [{ name = 'web' }]\n[[other_region]]\nregion = 'us-east-1'\ninstance = [{ name = 'web' }]";
    let mut desk = Desk::open(fleet).await;
    desk.keys("c 'add region us-east-1' enter").await.until("2 regions").await;
    let (path, table) =
        (desk.data().join("r.toml"), "[[instance]]\nname = 'web'\nexact_count = 1\ntags.A = 'b'");
    std::fs::write(&path, table).unwrap();
    give(&mut desk, "O", &path).await;
    desk.until("is for one region, and 2 are open").await.lacks("y apply").wrote_nothing();
    std::fs::write(&path, format!("region = 'us-east-1'\n{table}")).unwrap();
    desk.keys("R").await.until("y apply").await.shows("1 to change").shows("region us-east-1");
}

#[tokio::test(start_paused = true)]
async fn a_saved_file_has_names_and_old_values_as_comments() {
    let fleet = r#"instance = [{ name = "web-1" }, { name = "x\nstate = 'absent'", type = "m5.large" }]"#;
    let (mut desk, folder) = (Desk::open(fleet).await, tempfile::tempdir().unwrap());
    let path = folder.path().join("r.toml");
    desk.keys("* p r 'm7i.large' enter").await.until("→ m7i.large").await;
    give(&mut desk, "w", &path).await;
    desk.until("Saved").await;
    let (text, web) = (std::fs::read_to_string(&path).unwrap(), desk.instance("web-1"));
    let comment = format!("# web-1 ({}), now t3.small, termination protection no\n", web.id);
    assert!(text.contains(&comment) && text.contains("now m5.large"), "{text}");
    let tables = text.parse::<toml::Table>().unwrap()["instance"].as_array().unwrap().clone();
    assert!(tables.len() == 1 && tables[0].get("state").is_none(), "{text}");
}
