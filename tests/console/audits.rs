//! Audits, and the keys that finish them: merging tag keys, detecting drift, exporting and launching one more.

use std::path::Path;

use crossterm::event::Event;

use super::{Desk, FLEET, many};

const TAGS: &str = "instance = [
    { name = 'a', tags = { Env = 'prod', Owner = 'x' } },
    { name = 'b', tags = { Env = 'prod', Owner = 'x' } },
    { name = 'both', tags = { Env = 'prod', env = 'test' } },
    { name = 'lower', tags = { env = 'dev', Onwer = 'y' } },
    { name = 'same', tags = { Env = 'dev', Environment = 'dev' } },
]";

fn tags(desk: &Desk, name: &str) -> String {
    let own = desk.instance(name).tags.into_iter().filter(|(key, _)| key != "Name");
    own.map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(" ")
}

async fn export(desk: &mut Desk, path: &Path, until: &str) -> String {
    desk.keys("E")
        .await
        .send(Event::Paste(path.display().to_string()))
        .keys("enter")
        .await
        .until(until)
        .await;
    std::fs::read_to_string(path).unwrap()
}

fn column(csv: &str, heading: &str) -> Vec<String> {
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    let place = reader.headers().unwrap().iter().position(|it| it == heading).unwrap();
    reader.records().map(|row| row.unwrap()[place].to_owned()).collect()
}

#[tokio::test(start_paused = true)]
async fn one_key_merges_the_audited_spellings_and_loses_no_value() {
    let mut desk = Desk::open(TAGS).await;
    desk.keys("f 'spelt'").await.shows("Env spelt env, Environment 3").shows("Owner spelt Onwer 1");
    assert_eq!(desk.keys("ctrl-u 'Env spelt' enter").await.names(), ["both", "lower", "same"]);
    desk.keys("m").await.shows("The values differ on both").wrote_nothing();
    desk.keys("a").await.until("tag-conflict").await.confirm().await;
    let after = ["both", "lower", "same"].map(|name| tags(&desk, name));
    assert_eq!(after, ["Env=prod env=test", "Env=dev Onwer=y", "Env=dev"]);
}

#[tokio::test(start_paused = true)]
async fn a_merge_keeps_to_the_marks_and_to_what_is_staged() {
    let mut desk = Desk::open(TAGS).await;
    desk.keys("space m").await.shows("no tag key that is spelt in several ways");
    desk.keys("esc / 'lower' enter space m m")
        .await
        .shows("Onwer → Owner, env → Env for lower")
        .apply()
        .await;
    assert_eq!(
        ["lower", "same"].map(|name| tags(&desk, name)),
        ["Env=dev Owner=y", "Env=dev Environment=dev"]
    );
}

#[tokio::test(start_paused = true)]
async fn the_demo_shows_each_audit() {
    let mut desk = Desk::demo(140, 40).await;
    desk.keys("f").await.shows("allowing IMDSv1 3").shows("Backup spelt Backups, backup 2");
    desk.keys("esc 2 f").await.shows("drifted, when last checked 1").shows("failed or rolled back 2");
    desk.keys("'failed' enter").await.until("CpuAlarm (AWS::CloudWatch::Alarm) failed").await;
    desk.keys("down").await.until("Domain (AWS::OpenSearchService::Domain) failed").await;
}

#[tokio::test(start_paused = true)]
async fn drift_is_detected_once_for_each_marked_stack_and_a_refusal_stops_no_other() {
    let mut desk = Desk::open(
        "stack = [
            { name = 'a', parameters = { Size = '1' }, drifted = { 'Queue/Size' = '2' } },
            { name = 'b', status = 'ROLLBACK_COMPLETE' }, { name = 'c' }, { name = 'd' }, { name = 'e' }, { name = 'z' },
        ]",
    )
    .await;
    desk.keys("2 / '!name:z' enter * D")
        .await
        .until("1 drifted (a), 3 in sync, 1 not fully checked (b)")
        .await;
    desk.keys("/ 'drift:drifted' enter").await.shows("Stacks 1/6").shows("drift DRIFTED · Queue");
    desk.keys("/ 'is:unprotected' enter").await.pass(std::time::Duration::from_mins(12)).await;
    assert_eq!(desk.calls_to("DetectStackDrift"), 5);
}

#[tokio::test(start_paused = true)]
async fn an_export_reads_what_its_rows_lack_and_replaces_no_file() {
    let odd = "[[instance]]\nname = '=1+1'\n[[instance]]\nname = 'new'\nmetadata_tokens = true\n";
    let fleet = many(60).replace("name", "metadata_tokens = false\nname")
        + &odd.replacen("name", "metadata_tokens = false\nname", 1);
    let (mut desk, folder) = (Desk::open(&fleet).await, tempfile::tempdir().unwrap());
    let path = folder.path().join("imds.csv");
    let csv = export(desk.keys("f 'IMDSv1' enter").await, &path, "Exported 61 rows").await;
    assert_eq!(column(&csv, "imds"), ["v1"; 61]);
    assert_eq!(column(&csv, "protected"), ["no"; 61]);
    assert!(column(&csv, "name").contains(&"'=1+1".to_owned()), "{csv}");
    assert_eq!(export(desk.keys("space").await, &path, "choose another name").await, csv);
    desk.keys("O").await.send(Event::Paste(path.display().to_string()));
    desk.keys("enter").await.until("No changes: 61 resources matched").await.wrote_nothing();
}

#[tokio::test(start_paused = true)]
async fn an_export_of_failed_stacks_has_their_causes() {
    let mut desk = Desk::open("stack = [{ name = 'a', status = 'ROLLBACK_COMPLETE' }, { name = 'b' }]").await;
    let folder = tempfile::tempdir().unwrap();
    let csv =
        export(desk.keys("2 f 'failed' enter").await, &folder.path().join("s.csv"), "Exported 1 row").await;
    assert_eq!(
        column(&csv, "cause"),
        ["Queue (AWS::SQS::Queue) failed: Resource creation was refused by the service."]
    );
}

#[tokio::test(start_paused = true)]
async fn the_palette_launches_one_more_through_the_review() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("/ 'web' enter * N").await.shows("A launch copies one instance, and 3 are marked");
    desk.keys("* : 'launch' enter")
        .await
        .until("one more like web-1")
        .await
        .shows("Not everything is copied")
        .wrote_nothing()
        .confirm()
        .await;
    assert_eq!(tags(&desk, "web-3"), tags(&desk, "web-1"));
    assert_eq!(desk.calls_to("RunInstances"), 1);
}
