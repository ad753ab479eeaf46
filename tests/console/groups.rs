//! Many changes in the review and in a run.

use super::{Desk, FLEET, many};

#[tokio::test(start_paused = true)]
async fn a_group_opens_and_one_member_is_unstaged_from_the_review() {
    let mut desk = Desk::open(&many(8)).await;
    let id = desk.instance("node-2").id;
    desk.keys("* p a").await.until("y apply").await.shows("~ 8 instances node-1, node-2, node-3").lacks(&id);
    desk.keys("x").await.shows("Press tab to select").shows("8 to change");
    desk.keys("space j j").await.shows(&format!("› node-2 {id}"));
    desk.keys("x").await.until("7 to change").await.shows("› node-3").lacks(&id);
    desk.keys("space").await.shows("›~ 7 instances node-1, node-3,").wrote_nothing().confirm().await;
    let unprotected = (1..=8).filter(|it| !desk.instance(&format!("node-{it}")).termination_protection);
    assert_eq!(Vec::from_iter(unprotected), [2]);
}

#[tokio::test(start_paused = true)]
async fn a_whole_group_is_unstaged_and_the_review_closes_with_the_last() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("p / 'web' enter * p a").await.until("4 to change").await;
    desk.keys("backtab tab tab")
        .await
        .shows("›~ 3 instances")
        .keys("x")
        .await
        .until("y apply")
        .await
        .shows("1 to change");
    desk.keys("tab x").await.lacks("Review").keys("a").await.shows("Nothing is staged");
    desk.wrote_nothing();
}

#[tokio::test(start_paused = true)]
async fn the_cursor_stays_in_view_and_what_is_out_of_view_is_not_unstaged() {
    let mut desk = Desk::open(&many(90)).await;
    desk.resize(80, 24).keys("* p a").await.until("y apply").await.shows("and 26 more");
    desk.keys("space pagedown pagedown pagedown pagedown j").await.shows("› node-41 i-");
    desk.keys("g x").await.shows("Press tab to select").shows("90 to change");
}

#[tokio::test(start_paused = true)]
async fn an_undo_has_nothing_to_unstage() {
    let mut desk = Desk::open(&many(4)).await;
    desk.keys("* p").await.apply().await.keys("u").await.until("y apply").await;
    desk.keys("tab x").await.shows("not made of staged changes").shows("4 to change");
}

#[tokio::test(start_paused = true)]
async fn a_long_run_leads_with_what_is_in_flight_and_what_went_wrong() {
    let fleet = format!("timing = {{ stop = 4000, start = 2000, checks = 3000 }}\n{}", many(40));
    let mut desk = Desk::configured(&fleet, "[rollout]\nmax_failures = 1").await;
    desk.sim.edit(|fleet| {
        let instance = fleet.instance_mut("node-10").unwrap();
        instance.start_falls_back = Some("Server.InternalError".into());
        instance.falls_back_on = vec!["m7i.large".into()];
    });
    desk.keys("* r 'm7i.large' enter a").await.until("y apply").await.keys("y").await;
    desk.until("5 of 40 done · 1 went wrong").await.until("34 waiting").await;
    let rows = ["node-14  i-", "↩ node-10", "✓ 4 instances  applied", "34 waiting"].map(|it| desk.find(it).1);
    assert!(rows.is_sorted(), "{}", desk.screen());
}

#[tokio::test(start_paused = true)]
async fn the_batch_size_outlasts_a_new_plan_as_far_as_it_fits() {
    let mut desk = Desk::open(&many(4)).await;
    desk.keys("* r 'm7i.large' enter a").await.until("y apply").await;
    desk.keys("+ +").await.shows("3 at a time").keys("R").await.until("y apply").await.shows("3 at a time");
    desk.keys("space j x").await.until("3 to change").await.keys("x").await.until("2 to change").await;
    desk.lacks("3 at a time").keys("-").await.shows("1 at a time");
}
