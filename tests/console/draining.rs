//! Target groups in the list, and draining in the review.

use super::Desk;

const FLEET: &str = "instance = [{ name = 'web-1' }, { name = 'web-2' }, { name = 'web-3', failing_checks = true }, { name = 'worker' }]
target_group = [{ name = 'shop', delay = 2, targets = [{ instance = 'web-1' }, { instance = 'web-2' }, { instance = 'web-3' }] }]";

#[tokio::test(start_paused = true)]
async fn targets_show_as_a_column_and_can_be_filtered_on() {
    let mut desk = Desk::configured(FLEET, "console.instance_columns = ['name', 'target-groups']").await;
    desk.until("shop:80 unhealthy").await.shows("shop:80 healthy");
    for (filter, names) in [
        ("target:sh", &["web-1", "web-2", "web-3"][..]),
        ("!target:*", &["worker"]),
        ("is:unhealthy", &["web-3"]),
    ] {
        desk.keys(&format!("/ ctrl-u '{filter}' enter")).await;
        assert_eq!(desk.names(), names, "{filter}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_review_drains_unless_that_is_turned_off() {
    for (config, toggles, drains) in
        [("", false, true), ("", true, false), ("rollout.drain = false", true, true)]
    {
        let mut desk = Desk::configured(FLEET, config).await;
        desk.keys("r 'm7i.large' enter a").await.until("y apply").await;
        if toggles {
            desk.keys("d").await.until("y apply").await;
        }
        desk.shows(if drains { "drain from shop" } else { "[d] in the review" }).confirm().await;
        assert_eq!(desk.type_and_state("web-1"), "m7i.large running");
        assert_eq!(
            (desk.calls_to("RegisterTargets"), desk.sim.fleet().target_groups[0].dropped),
            (drains.into(), (!drains).into())
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_config_that_already_uses_the_drain_key_keeps_it() {
    let mut desk = Desk::configured(FLEET, "keys.apply = 'd'").await;
    desk.keys("r 'm7i.large' enter a").await.until("d apply").await.lacks("no drain");
}

#[tokio::test(start_paused = true)]
async fn a_long_scan_of_target_groups_shows_its_progress_in_the_header_and_the_review() {
    let groups: String = (0..120).map(|it| format!("{{ name = 'group-{it}' }},")).collect();
    let mut desk = Desk::open(&format!("instance = [{{ name = 'web-1' }}]\ntarget_group = [{groups}]")).await;
    desk.until("reading target groups: 5").await.shows(" of 120").until_gone("reading target groups").await;
    desk.keys("r 'm7i.large' enter a").await;
    let in_both = |desk: &Desk| desk.screen().matches("reading target groups: ").count() == 2;
    desk.until_that("progress in the review", in_both).await.shows("checking the plan");
    desk.until("y apply").await.until_gone("reading target groups").await;
}
