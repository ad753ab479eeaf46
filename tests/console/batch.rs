//! The Batch pane, on the demo's compute environments.

use std::time::Duration;

use refit::sim::{Fault, Rule};

use super::{Desk, screens::snapshot};

const RENDER: &str = "compute_environment = [{ name = 'render', queues = ['video'] }]";

#[tokio::test(start_paused = true)]
async fn pane_at_every_size() {
    for (columns, rows) in [(60, 16), (80, 24), (110, 30), (140, 40), (220, 40)] {
        let mut desk = Desk::demo(columns, rows).await;
        snapshot("batch", desk.keys("3 j j j").await.until_gone("unknown").await);
        desk.wrote_nothing();
    }
}

#[tokio::test(start_paused = true)]
async fn batch_keeps_the_lower_place_until_stacks_are_asked_for() {
    let mut desk = Desk::demo(140, 40).await;
    desk.shows("iam-roles").keys("3 1").await.shows("legacy-etl").lacks("iam-roles");
    desk.keys("tab").await.shows("iam-roles").lacks("legacy-etl");
    desk.keys("tab").await;
    desk.reopen().await.until("legacy-etl").await;
}

#[tokio::test(start_paused = true)]
async fn filter_takes_state_status_and_both_kinds_of_type() {
    let names = ["exports", "legacy-etl", "ml-trial", "render", "reports-spot"];
    let mut desk = Desk::demo(80, 24).await;
    desk.keys("3").await;
    for (filter, expected) in [
        ("state:invalid", "ml-trial"),
        ("state:valid !type:ec2", "exports reports-spot"),
        ("state:disabled", "ml-trial"),
        ("type:m7", "render reports-spot"),
        ("fargate", "exports"),
        ("is:unprotected", ""),
    ] {
        let screen = desk.keys(&format!("/ '{filter}' enter")).await.screen();
        let shown: Vec<_> = names.into_iter().filter(|name| screen.contains(&format!(" {name} "))).collect();
        assert_eq!(shown.join(" "), expected, "{filter}");
        desk.keys("esc").await;
    }
}

#[tokio::test(start_paused = true)]
async fn queues_that_cannot_be_read_are_unknown_and_not_none() {
    let mut desk = Desk::before_loading(RENDER, "");
    desk.sim.inject(Rule::on("DescribeJobQueues", Fault::Deny));
    desk.until("refreshed").await.keys("3").await.until("unknown: batch:DescribeJobQueues is denied").await;
}

#[tokio::test(start_paused = true)]
async fn denied_batch_troubles_only_its_own_pane() {
    let mut desk = Desk::before_loading(RENDER, "");
    desk.sim.inject(Rule::on("DescribeComputeEnvironments", Fault::Deny));
    desk.until("refreshed").await.pass(Duration::from_mins(1)).await.lacks("denied");
    desk.keys("3").await.shows("cannot list compute environments");
}

#[tokio::test(start_paused = true)]
async fn limits_types_and_tags_are_staged_reviewed_applied_and_undone() {
    for (columns, rows) in [(80, 24), (140, 40)] {
        let mut desk = Desk::demo(columns, rows).await;
        let before = desk.sim.environment("render").unwrap();
        desk.keys("3 / 'render' enter e j j enter ctrl-u '128' enter j j enter ctrl-u 'c7i r7i' enter").await;
        snapshot("batch-settings", desk.until("replacement risk").await);
        desk.keys("esc t a 'Team=video' enter esc").await;
        snapshot("batch-staged", desk.until_gone("unknown").await);
        snapshot("batch-review", desk.keys("a").await.until("1 accept").await);
        desk.wrote_nothing().keys("1").await.confirm().await.keys("esc").await.until("32 ≤ 128").await;
        let it = desk.sim.environment("render").unwrap();
        assert_eq!(
            (it.max, it.instance_types.join(" "), it.tags["Team"].as_str()),
            (128, "c7i r7i".into(), "video")
        );

        desk.keys("u").await.until("1 accept").await.keys("1").await.confirm().await;
        let it = desk.sim.environment("render").unwrap();
        assert_eq!((it.max, it.instance_types, it.tags), (64, before.instance_types, before.tags));
    }
}

#[tokio::test(start_paused = true)]
async fn editor_offers_only_what_batch_can_change_and_names_a_blocker_at_once() {
    let mut desk = Desk::demo(80, 24).await;
    desk.keys("3 e").await.shows("Settings of exports").shows("subnets").lacks("min vCPUs");
    desk.keys("esc j e").await.shows("service role").lacks("instance types");
    desk.keys("enter ctrl-u '32' enter").await.shows("the minimum of 32 vCPUs is above the maximum of 16");
}

#[tokio::test(start_paused = true)]
async fn environment_is_disabled_and_enabled_from_the_menu() {
    let mut desk = Desk::open(RENDER).await;
    desk.keys("3 s 1").await.shows("already ENABLED");
    desk.keys("s enter").await.shows("ENABLED → DISABLED").apply().await;
    assert_eq!(desk.sim.environment("render").unwrap().state, "DISABLED");
    desk.keys("esc s enter").await.apply().await;
    assert_eq!(desk.sim.environment("render").unwrap().state, "ENABLED");
}

#[tokio::test(start_paused = true)]
async fn delete_is_blocked_by_a_queue_and_otherwise_needs_the_name_typed() {
    let mut desk = Desk::demo(80, 24).await;
    desk.keys("3 s 3").await.until("attached to job queue invoices").await;
    desk.keys("x j s 3 a").await.until("y apply").await.keys("y").await;
    snapshot("batch-delete", desk.until("This deletes 1 compute environment for good").await);
    desk.keys("'legacy' enter").await.wrote_nothing();
    desk.keys("ctrl-u 'legacy-etl' enter").await.until("esc close").await.keys("esc").await;
    assert_eq!(desk.sim.environment("legacy-etl"), None);
    desk.until("Batch 4").await.lacks("cancelled");
}

#[tokio::test(start_paused = true)]
async fn copied_command_says_which_settings_it_leaves_out() {
    let mut desk = Desk::open(RENDER).await;
    desk.keys("3 s enter e enter ctrl-u '2' enter esc Y 4").await;
    let lines: Vec<_> = desk.copied[0].lines().collect();
    assert!(lines[0].starts_with("refit stop --environment render"), "{lines:?}");
    assert!(lines[1].starts_with('#') && lines[1].ends_with("minv_cpus"), "{lines:?}");
}
