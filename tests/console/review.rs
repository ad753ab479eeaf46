//! The review, consent, and the run that follows.

use std::time::Duration;

use crossterm::event::Event;
use refit::sim::State;

use super::{Desk, FLEET, desk::key};

#[tokio::test(start_paused = true)]
async fn only_y_on_a_plan_that_has_been_drawn_applies_it() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("p").await.hold_replies().keys("a y").await.lacks("y apply");
    // The plan arrives with a `y` right behind it, before any frame.
    desk.held.take().into_iter().flatten().for_each(|message| desk.app.update(message));
    desk.send(Event::Key(key("y"))).settle().await.shows("y apply").keys("enter space").await;
    desk.pass(Duration::from_secs(60)).await.wrote_nothing().confirm().await;
    assert!(!desk.instance("db").termination_protection);
}

#[tokio::test(start_paused = true)]
async fn a_late_plan_of_an_earlier_draft_never_reaches_the_review() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("p").await.hold_replies().keys("a esc x j p a").await.release_replies().await.confirm().await;
    assert!(desk.instance("db").termination_protection && desk.instance("scratch").termination_protection);
}

#[tokio::test(start_paused = true)]
async fn marked_rows_that_the_filter_hides_are_named_and_counted() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("/ 'web' enter * / 'db' enter").await.shows("3 marked, 3 hidden");
    desk.keys("s").await.shows("Stage for 3 instances (3 hidden by the filter)");
    desk.keys("2 a")
        .await
        .until("y apply")
        .await
        .shows("Includes 3 rows that the filter hides")
        .shows("account 111122223333 (prod) · region eu-west-1");
    for name in ["web-1", "web-2", "web-10"] {
        let id = desk.instance(name).id;
        desk.shows(&format!("{name} {id} (hidden)"));
    }
    assert_eq!(desk.confirm().await.instance("db").state, State::Running);
}

#[tokio::test(start_paused = true)]
async fn terminating_one_takes_its_name_and_many_take_their_count() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("/ 'web-2' enter s 4 a")
        .await
        .until("y apply")
        .await
        .keys("y")
        .await
        .shows("Type web-2 to confirm");
    desk.keys("enter y enter ctrl-u 'web-1' enter").await.shows("That differs").wrote_nothing();
    desk.keys("backspace 2 enter").await.until("esc close").await.lacks("u undo");
    assert_eq!(desk.instance("web-2").state, State::Terminated);

    desk.keys("esc / 'web-1' enter * s 4 a")
        .await
        .until("y apply")
        .await
        .keys("y")
        .await
        .shows("Type 2 to confirm");
    desk.keys("2 enter").await.until("esc close").await;
    assert_eq!(["web-1", "web-10"].map(|name| desk.instance(name).state), [State::Terminated; 2]);
}

#[tokio::test(start_paused = true)]
async fn a_risk_that_is_not_accepted_leaves_its_rows_out_and_staged() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("space space r 'm7i.large' enter a").await.until("y apply").await;
    desk.shows("1 [ ] instance-store risk for scratch")
        .shows("The blocked change is left out")
        .confirm()
        .await
        .shows("1 left out");
    assert_eq!(
        [desk.type_and_state("db"), desk.type_and_state("scratch")],
        ["m7i.large running", "i4i.large running"]
    );
    desk.keys("esc a")
        .await
        .until("1 accept the risk")
        .await
        .lacks("y apply")
        .keys("1")
        .await
        .confirm()
        .await;
    assert_eq!(desk.type_and_state("scratch"), "m7i.large running");
}

#[tokio::test(start_paused = true)]
async fn the_batch_size_is_set_in_the_review() {
    for (keys, batch) in [("", 1), ("+", 2), ("+ + + + -", 2)] {
        let mut desk = Desk::open(FLEET).await;
        desk.keys("/ 'web' enter * r 't3.large' enter a").await.until("y apply").await;
        desk.keys(keys).await.shows(&format!("{batch} at a time")).confirm().await;
        let before_a_start = desk.sim.writes().into_iter().take_while(|call| call.action != "StartInstances");
        assert_eq!(
            before_a_start.filter(|call| call.action == "StopInstances").flat_map(|call| call.ids).count(),
            batch
        );
    }
}

#[tokio::test(start_paused = true)]
async fn read_only_mode_reviews_and_never_applies() {
    let mut desk = Desk::configured(FLEET, "read_only = true").await;
    desk.shows("READ-ONLY").keys("p a").await.until("Read-only mode: this plan cannot be applied").await;
    desk.lacks("y apply").keys("y esc S").await.shows("read-only mode has none").wrote_nothing();
    assert!(desk.shells.is_empty());
}

#[tokio::test(start_paused = true)]
async fn what_moved_during_the_review_is_left_alone_and_staged_again() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("r 'm7i.large' enter a").await.until("y apply").await;
    desk.sim.edit(|fleet| fleet.instance_mut("db").unwrap().instance_type = "m5.xlarge".into());
    desk.confirm().await.shows("stale").wrote_nothing().keys("esc").await.shows("m5.xlarge → m7i.large");
}

#[tokio::test(start_paused = true)]
async fn a_capacity_error_shows_its_cause_and_then_the_rollback() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("/ 'web' enter * r 'c7i.4xlarge' enter a").await.until("y apply").await.keys("y").await;
    desk.until("InsufficientInstanceCapacity")
        .await
        .shows("Applying")
        .until("esc close")
        .await
        .shows("1 rolled back, 2 skipped");
    assert_eq!(["web-1", "web-2", "web-10"].map(|name| desk.type_and_state(name)), ["t3.small running"; 3]);
}

#[tokio::test(start_paused = true)]
async fn halting_restores_what_is_in_flight_and_starts_nothing_new() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("/ 'web' enter * r 't3.large' enter a").await.until("y apply").await.keys("y").await;
    desk.until_that("a stop", |desk| desk.instance("web-1").state == State::Stopping).await;
    desk.keys("H").await.shows("Halting").until("esc close").await;
    assert_eq!(["web-1", "web-2", "web-10"].map(|name| desk.type_and_state(name)), ["t3.small running"; 3]);
}

#[tokio::test(start_paused = true)]
async fn a_stuck_stop_is_forced_only_after_a_question() {
    let mut desk =
        Desk::configured("[[instance]]\nname = 'hung'\nstuck_stop = true", "timeouts.stop = '30s'").await;
    desk.keys("r 't3.large' enter a")
        .await
        .until("y apply")
        .await
        .keys("y F")
        .await
        .shows("No stop is stuck");
    desk.until("F force the stop").await.keys("F").await.shows("Force hung to stop?");
    let forced = |desk: &Desk| {
        desk.sim.writes().iter().any(|call| call.params.get("Force").is_some_and(|it| it == "true"))
    };
    assert!(!forced(&desk));
    desk.keys("y").await.until("esc close").await;
    assert!(forced(&desk));
    assert_eq!(desk.type_and_state("hung"), "t3.large running");
}

#[tokio::test(start_paused = true)]
async fn the_lists_stay_live_behind_a_run_and_no_second_run_starts() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("r 'm7i.large' enter a")
        .await
        .until("y apply")
        .await
        .keys("y esc")
        .await
        .until("stopping")
        .await;
    desk.keys("j p a").await.shows("Applying").keys("y esc").await.until("is done: 1 applied").await;
    desk.shows("running ok m7i.large").shows("1 staged");
    assert_eq!(desk.plans_applied, 1);
}

#[tokio::test(start_paused = true)]
async fn a_run_that_failed_out_of_sight_reopens_and_leads_to_the_boot_log() {
    let fleet = "instance = [{ name = 'crm', type = 'm4.large', nvme_driver = false }]";
    let mut desk = Desk::configured(fleet, "timeouts.checks = '30s'").await;
    desk.keys("r 'm7i.large'")
        .await
        .shows("! ena:")
        .shows("also: nvme")
        .keys("enter a")
        .await
        .until("y apply")
        .await
        .keys("y esc")
        .await;
    desk.until("a see the run")
        .await
        .keys("a")
        .await
        .shows("1 rolled back")
        .keys("l")
        .await
        .shows("Console output of crm");
}

#[tokio::test(start_paused = true)]
async fn a_remedy_names_the_key_that_the_operator_has_bound() {
    for (config, remedy) in [("", "[p] on its row"), ("keys.protect = 'f5'", "[f5] on its row")] {
        let mut desk = Desk::configured(FLEET, config).await;
        desk.keys("s 4")
            .await
            .shows(remedy)
            .keys("a")
            .await
            .until("left out")
            .await
            .shows(remedy)
            .lacks("refit unprotect");
    }
}

#[tokio::test(start_paused = true)]
async fn a_suggested_command_names_the_account_and_region() {
    let mut desk =
        Desk::open("instance = [{ name = 'a', type = 'm5.xlarge', cpu_options = { cores = 1, threads_per_core = 1 } }, { name = 'b' }]").await;
    desk.resize(240, 40);
    desk.keys("* r 'm7i.large' enter a").await.until("y apply").await;
    desk.shows("`aws ec2 modify-instance-cpu-options").shows("--profile prod --region eu-west-1`");
}

#[tokio::test(start_paused = true)]
async fn what_cannot_be_done_comes_first_in_the_review() {
    let mut desk = Desk::open("instance = [{ name = 'a' }, { name = 'z', type = 't4g.small' }]").await;
    desk.keys("* r 'm7i.large' enter").await.shows("Diff · 1 blocked").keys("a").await.until("y apply").await;
    assert!(desk.find("✗ z").1 < desk.find("~ a").1);
}

#[cfg(unix)]
#[tokio::test(start_paused = true)]
async fn ctrl_z_is_refused_during_a_run() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("r 'm7i.large' enter a").await.until("y apply").await.keys("y ctrl-z").await;
    assert_eq!(desk.shows("would freeze it part-way").suspensions, 0);
    assert_eq!(desk.until("esc close").await.keys("ctrl-z").await.suspensions, 1);
}
