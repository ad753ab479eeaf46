//! Denied, offline and expired: each says what to do, and takes down no more than it must.

use std::time::Duration;

use refit::sim::{Fault, Rule};

use super::{Desk, FLEET};

#[tokio::test(start_paused = true)]
async fn a_denied_pane_names_the_action_and_leaves_the_other_working() {
    let mut desk = Desk::before_loading(FLEET, "");
    desk.sim.inject(Rule::on("DescribeInstances", Fault::Deny));
    desk.until("ec2:DescribeInstances is denied").await.shows("R try again").keys("2 p").await.apply().await;
    assert!(desk.sim.stack("billing").unwrap().termination_protection);

    let mut desk = Desk::before_loading(FLEET, "");
    desk.sim.inject(Rule::on("DescribeStacks", Fault::Deny));
    desk.until("cloudformation:DescribeStacks is denied").await.keys("p").await.apply().await;
    assert!(!desk.instance("db").termination_protection);
}

#[tokio::test(start_paused = true)]
async fn a_console_that_starts_offline_signs_in_once_it_can() {
    let mut desk = Desk::before_loading(FLEET, "");
    desk.sim.inject(Rule::any(Fault::Offline));
    desk.until("cannot sign in")
        .await
        .shows("R try again")
        .keys("p r t s a u 2 4 1")
        .await
        .sim
        .clear_faults();
    desk.until("web-10").await.wrote_nothing();
}

#[tokio::test(start_paused = true)]
async fn going_offline_keeps_the_rows_and_says_that_they_are_old() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("p").await.sim.inject(Rule::any(Fault::Offline));
    desk.until("offline, read").await.shows("out of date").shows("web-10").sim.clear_faults();
    desk.until_gone("offline").await.shows("1 staged");
}

#[tokio::test(start_paused = true)]
async fn expired_credentials_say_how_to_sign_in_and_lose_nothing_staged() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("p").await.sim.inject(Rule::any(Fault::Expired));
    desk.keys("R")
        .await
        .until("cannot list")
        .await
        .shows("login")
        .keys("R")
        .await
        .until("What you staged is kept")
        .await;
    desk.sim.clear_faults();
    desk.keys("R").await.until("web-10").await.apply().await;
    assert!(!desk.instance("db").termination_protection);
}

#[tokio::test(start_paused = true)]
async fn a_listing_that_fails_part_way_is_called_incomplete() {
    let mut desk = Desk::before_loading(&format!("page_size = 2\n{FLEET}"), "");
    desk.sim.inject(Rule::on("DescribeInstances", Fault::Deny).skip(1).times(1));
    desk.until("incomplete: ec2:DescribeInstances is denied").await;
    desk.keys("* p a").await.until("y apply").await.shows("The list of instances is not complete");
}

#[tokio::test(start_paused = true)]
async fn errors_and_calls_are_listed_with_request_ids() {
    let mut desk = Desk::before_loading(FLEET, "");
    desk.sim.inject(Rule::on("DescribeStacks", Fault::Deny));
    desk.until("refreshed").await.keys("r 'm7i.large' enter").await.apply().await.keys("esc L").await;
    desk.shows("cloudformation:DescribeStacks is denied (AccessDenied) (request 5f0c7a1e-")
        .shows("ec2:DescribeInstances");
    desk.lacks("DryRunOperation").shows("refit.log");
}

#[tokio::test(start_paused = true)]
async fn a_journal_that_cannot_be_written_leaves_browsing_and_says_why_nothing_is_applied() {
    let mut desk = Desk::before_loading(FLEET, "");
    // Permissions would not stop root.
    std::fs::create_dir(desk.data().join("journal.sqlite")).unwrap();
    desk.until("refreshed").await.shows("web-10").keys("r 'm7i.large' enter").await.apply().await;
    desk.shows("cannot write the journal").shows("nothing was applied").wrote_nothing();
    desk.keys("esc").await.shows("m5.large → m7i.large").shows("1 staged");
}

#[tokio::test(start_paused = true)]
async fn a_plan_confirmed_while_signed_out_is_refused_and_stays_staged() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("p a").await.until("y apply").await.sim.inject(Rule::any(Fault::Expired));
    desk.keys("I y").await.until("cannot apply the plan").await.wrote_nothing().sim.clear_faults();
    desk.keys("esc R").await.until("web-10").await.apply().await;
    assert!(!desk.instance("db").termination_protection);
}

#[tokio::test(start_paused = true)]
async fn a_review_that_a_new_sign_in_cuts_off_says_so_and_can_be_made_again() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("p").await.hold_replies().keys("a I").await.release_replies().await;
    desk.shows("cut off by a new sign-in").keys("R").await.confirm().await;
    assert!(!desk.instance("db").termination_protection);
}

#[tokio::test(start_paused = true)]
async fn while_signed_out_no_key_acts_on_the_rows_that_are_out_of_sight() {
    let mut desk = Desk::open(FLEET).await;
    desk.sim.inject(Rule::any(Fault::Expired));
    desk.keys("I").await.until("cannot sign in").await;
    for key in ["p", "s", "S"] {
        desk.keys(key).await.shows("Not signed in.");
    }
    desk.sim.clear_faults();
    desk.keys("R").await.until("web-10").await.lacks("staged");
    assert!(desk.shells.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_staged_row_that_cannot_be_read_is_not_asked_for_at_every_frame() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("p").await.sim.inject(Rule::on("DescribeInstances", Fault::Deny).times(50));
    desk.keys("I").await.pass(Duration::from_secs(5)).await.pass(Duration::from_secs(5)).await;
    assert!(desk.calls_to("DescribeInstances") < 6, "{}", desk.calls_to("DescribeInstances"));
}
