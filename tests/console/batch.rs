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
