//! The Advice pane.

use refit::sim::{Fault, Rule};

use super::{Desk, screens::snapshot};

const FLEET: &str = r#"
instance = [
    { name = "app", type = "m7i.large", cpu = 45, load = { memory = 60 } },
    { name = "big", type = "m6i.2xlarge", cpu = 5, load = { memory = 10 } },
    { name = "tight", type = "c6i.large", cpu = 40, load = { memory = 90 } },
    { name = "off", state = "stopped" },
]
"#;

async fn advised() -> Desk {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("5 M y").await.until("oversized").await;
    desk
}

#[tokio::test(start_paused = true)]
async fn comparisons_filter_by_the_peak_and_the_price() {
    let mut desk = advised().await;
    for (filter, names) in [("cpu<30", &["big"][..]), ("memory>85 or monthly>200", &["big", "tight"])] {
        assert_eq!(desk.keys(&format!("1 / '{filter}' enter")).await.names(), names, "{filter}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_filter_that_lacks_metrics_says_so_and_they_are_read_for_the_rows_that_it_hides() {
    for (keys, lacking, cost) in [
        ("/ 'is:oversized' enter", 4, "of 3 instances"),
        ("/ 'cpu<30' enter", 3, "of 3 instances"),
        ("space / 'cpu<30' enter", 3, "of 3 instances"),
        ("/ 'type:m6i is:oversized' enter", 1, "of 1 instance"),
    ] {
        let mut desk = Desk::open(FLEET).await;
        desk.keys(keys).await.until("The filter needs metrics").await.shows("M read metrics");
        desk.shows(&format!("{lacking} without metrics")).lacks("could not be read");
        desk.keys("M").await.shows(cost);
        assert_eq!(desk.calls_to("GetMetricData"), 0);
        desk.keys("y").await.until("on offer $225").await.shows("› big").lacks("without metrics");
        assert_eq!(desk.calls_to("GetMetricData"), 1, "{keys}");
    }
}

#[tokio::test(start_paused = true)]
async fn rows_that_are_still_being_read_are_not_said_to_need_no_metrics() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("/").await.hold_replies().keys("'cpu<30' enter M").await.shows("still being read");
    desk.release_replies().await.until("3 without metrics").await;
    desk.keys("M").await.hold_replies().keys("y M").await.shows("still being read").lacks("need no more");
}

#[tokio::test(start_paused = true)]
async fn no_frame_asks_for_metrics_between_their_arrival_and_the_advice() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("/ 'cpu<30' enter").await.until("3 without metrics").await;
    desk.keys("M").await.hold_replies().keys("y").await;
    while !desk.screen().contains("Advice 1/4") {
        desk.shows("Reading metrics from CloudWatch").release_next_replies().await;
    }
}

#[tokio::test(start_paused = true)]
async fn the_advice_pane_counts_the_hidden_rows_among_those_without_metrics() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("5 / 'cpu<30 or name:app' enter").await.until("2 without metrics").await;
    desk.shows("3 instances have no metrics").keys("M").await.shows("of 3 instances");
}

#[tokio::test(start_paused = true)]
async fn metrics_are_read_only_after_their_cost_is_accepted() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("A").await.shows("There is no advice here yet").keys("f esc 5").await;
    desk.until("4 instances have no metrics from today").await.shows("cost $416/month");
    desk.keys("M").await.shows("24 metrics of 3 instances").shows("under $0.01").keys("n").await;
    assert_eq!(desk.calls_to("GetMetricData") + desk.calls_to("ListMetrics"), 0);
    desk.keys("M y").await.until("on offer $225").await.shows("› big oversized").shows("─ all of t3a.large");
    let mut desk = desk.reopen().await;
    desk.until("on offer $225").await.keys("M").await.shows("need no more metrics today").wrote_nothing();
    assert_eq!(desk.calls_to("GetMetricData"), 1);
}

#[tokio::test(start_paused = true)]
async fn one_key_stages_each_marked_row_with_its_own_type_and_reason() {
    let mut desk = advised().await;
    desk.keys("* A").await.shows("Staged the advice for 2 instances; 2 had no proposal").wrote_nothing();
    desk.keys("a").await.until("y apply").await.shows("why Over 62 days memory reached").confirm().await;
    let types = ["app", "big", "tight"].map(|name| desk.type_and_state(name));
    assert_eq!(types, ["m7i.large running", "t3a.large running", "m6a.large running"]);
    desk.keys("esc").await.until_gone("oversized").await.lacks("undersized");
}

#[tokio::test(start_paused = true)]
async fn picking_the_advised_type_brings_its_credits() {
    let mut desk = advised().await;
    desk.keys("r").await.until("★t3a.large").await.keys("enter").await.apply().await;
    assert_eq!(
        (desk.instance("big").instance_type, desk.instance("big").credits),
        ("t3a.large".into(), "unlimited".into())
    );
}

#[tokio::test(start_paused = true)]
async fn picking_another_type_drops_the_reason_and_the_credits_of_the_advice() {
    let mut desk = advised().await;
    desk.keys("A r").await.until("★t3a.large").await.shows("Memory, GiB: peak 11%");
    desk.keys("'m6i.large' enter a").await.until("y apply").await.lacks("why Over").lacks("CPU credits");
    desk.confirm().await;
    assert_eq!(desk.type_and_state("big"), "m6i.large running");
}

#[tokio::test(start_paused = true)]
async fn instances_gain_columns_and_audits_and_keep_their_own_order() {
    let mut desk = advised().await;
    desk.keys("1").await.shows("CPU MEMORY");
    assert_eq!(desk.names(), ["app", "big", "off", "tight"]);
    assert_eq!(desk.keys("/ 'is:undersized' enter").await.names(), ["tight"]);
}

#[tokio::test(start_paused = true)]
async fn a_denied_read_is_shown_and_can_be_tried_again() {
    let mut desk = Desk::open(FLEET).await;
    desk.sim.inject(Rule::on("GetMetricData", Fault::Deny).times(1));
    desk.keys("5 M y")
        .await
        .until("cannot read all the metrics")
        .await
        .until("3 instances have no metrics")
        .await;
    desk.keys("M y").await.until("oversized").await;
}

#[tokio::test(start_paused = true)]
async fn a_config_that_already_uses_the_new_keys_keeps_them() {
    let mut desk = Desk::configured(FLEET, "[keys]\ntags = 'A'\nquit = 'M'\nmark = '5'").await;
    desk.keys("5").await.shows("1 marked").lacks("VERDICT").keys("A").await.shows("Tags");
}

#[tokio::test(start_paused = true)]
async fn how_it_looks() {
    for (columns, rows) in [(80, 24), (140, 40)] {
        let mut desk = Desk::demo(columns, rows).await;
        desk.keys("5 M y").await.until("Savings Plans").await.until("oversized").await;
        snapshot("advice", &desk);
    }
}

#[tokio::test(start_paused = true)]
async fn a_bill_of_only_some_instances_says_so() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("r").await.until("peak").await.keys("esc 5").await;
    desk.until("For the 1 with metrics: Bill $7").await.keys("M y").await;
    desk.until("on offer $225").await.lacks("with metrics");
}
