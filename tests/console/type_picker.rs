//! The type picker.

use refit::sim::{Fault, Rule};

use super::{Desk, FLEET};

#[tokio::test(start_paused = true)]
async fn it_shows_size_price_and_the_cpu_peak_with_neighbours_first() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("/ 'web-2' enter r")
        .await
        .shows("› t3.medium 2 4 x86_64 ≤5 3 0.0416 30 +$15")
        .shows("vCPUs, 62 days: peak");
    desk.keys("'4cpu 16gb m7i'").await.shows("› m7i.xlarge").lacks("m7i.large ");
    desk.keys("ctrl-u 'cheaper'").await.shows("› t3.micro").lacks("t3.medium");
}

#[tokio::test(start_paused = true)]
async fn a_type_that_does_not_fit_gives_its_reason_and_cannot_be_staged() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("r 'm7g.large' enter")
        .await
        .shows("m7g.large does not fit: the instance is x86_64 and m7g.large is arm64")
        .lacks("staged");
}

#[tokio::test(start_paused = true)]
async fn a_mistyped_type_gets_suggestions_that_enter_alone_does_not_take() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("r 'm7i.lrage' enter")
        .await
        .shows("eu-west-1 has no type m7i.lrage. Did you mean")
        .lacks("staged");
    desk.keys("down enter").await.shows("m5.large → m7i.large");
}

#[tokio::test(start_paused = true)]
async fn text_typed_while_the_list_loads_is_kept() {
    let mut desk = Desk::open(FLEET).await;
    desk.hold_replies().keys("r 'm7i.xl'").await.shows("Loading the instance types").release_replies().await;
    desk.keys("enter").await.shows("m5.large → m7i.xlarge");
}

#[tokio::test(start_paused = true)]
async fn a_name_staged_without_the_list_is_still_checked() {
    let mut desk = Desk::open(FLEET).await;
    desk.hold_replies().keys("r 'm7i.huge' enter a").await.release_replies().await;
    desk.until("unknown-type").await.lacks("y apply").keys("y").await.wrote_nothing();
}

#[tokio::test(start_paused = true)]
async fn denied_prices_and_metrics_are_unknown_and_stop_nothing() {
    let mut desk = Desk::before_loading(FLEET, "");
    for action in ["GetProducts", "GetMetricData", "GetMetricStatistics"] {
        desk.sim.inject(Rule::on(action, Fault::Deny));
    }
    desk.until("refreshed").await.lacks("$/MONTH").keys("r 'm7i.large'").await;
    desk.shows("prices unknown: pricing:GetProducts is denied").shows("Its metrics are unknown");
    desk.keys("enter").await.shows("price unknown").apply().await;
    assert_eq!(desk.type_and_state("db"), "m7i.large running");
}

#[tokio::test(start_paused = true)]
async fn picking_the_present_type_unstages_the_resize() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("r 'm7i.large' enter").await.shows("1 staged").keys("r 'm5.large' enter").await.lacks("staged");
}

#[tokio::test(start_paused = true)]
async fn the_prices_of_several_instances_are_totals_like_their_change() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("/ 'web' enter * r").await.shows("0.1248 91 +$46").shows("for all 3 together");
}

#[tokio::test(start_paused = true)]
async fn a_warning_is_explained_under_its_own_code() {
    let mut desk = Desk::open("instance = [{ name = 'old', type = 'm4.large' }]").await;
    desk.keys("r 'm7i.large'").await.shows("! ena: m7i.large requires").shows("also: nvme, network-adapter");
}

#[tokio::test(start_paused = true)]
async fn a_large_host_is_offered_more_memory_without_scrolling() {
    let mut desk = Desk::open("instance = [{ name = 'db', type = 'r6i.2xlarge' }]").await;
    desk.resize(80, 24).keys("r").await.shows("r6i.2xlarge 8 64").shows(" 128 x86_64");
}
