//! The History pane: undo, and what to do with a run that did not finish.

use crossterm::event::Event;
use refit::{
    console::{Message, Reply},
    sim::{Fault, Rule, State},
};

use super::{Desk, FLEET, desk::key};

/// A console opened after another lost the network with `db` stopped in the middle of a resize.
async fn after_an_unfinished_run() -> Desk {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("r 'm7i.large' enter a").await.until("y apply").await.keys("y").await;
    desk.until_that("a stop", |desk| desk.instance("db").state == State::Stopping)
        .await
        .sim
        .inject(Rule::any(Fault::Offline));
    desk.until("The run is unfinished").await.sim.clear_faults();
    let mut desk = desk.reopen().await;
    desk.shows("did not finish and may have left db stopped. Press 4, then r, to resume it.");
    desk
}

#[tokio::test(start_paused = true)]
async fn an_unfinished_run_is_announced_and_resumed() {
    let mut desk = after_an_unfinished_run().await;
    desk.keys("4 r")
        .await
        .until("what remains of run")
        .await
        .confirm()
        .await
        .until_gone("did not finish")
        .await;
    assert_eq!(desk.type_and_state("db"), "m7i.large running");
}

#[tokio::test(start_paused = true)]
async fn an_unfinished_run_is_taken_back() {
    let mut desk = after_an_unfinished_run().await;
    desk.keys("4 b").await.confirm().await.shows("Done");
    assert_eq!(desk.type_and_state("db"), "m5.large running");
}

#[tokio::test(start_paused = true)]
async fn an_unfinished_run_blocks_edits_until_it_is_abandoned() {
    let mut desk = after_an_unfinished_run().await;
    desk.keys("p").await.shows("unfinished-run").keys("4 A").await.shows("It may have left db stopped");
    desk.keys("y")
        .await
        .shows("abandoned")
        .lacks("did not finish")
        .keys("1")
        .await
        .lacks("unfinished-run")
        .apply()
        .await;
    assert_eq!(desk.type_and_state("db"), "m5.large stopped");
    assert!(!desk.instance("db").termination_protection);
}

#[tokio::test(start_paused = true)]
async fn history_tells_who_where_and_each_step_and_undoes_the_selected_run() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("4")
        .await
        .shows("No runs yet")
        .keys("1 p")
        .await
        .apply()
        .await
        .keys("esc j p")
        .await
        .apply()
        .await;
    desk.keys("4 j").await.shows("who arn:aws:sts::111122223333:").shows("where 111122223333 · eu-west-1");
    desk.shows("termination protection yes → no")
        .shows("✓ turn termination protection off")
        .keys("u")
        .await
        .confirm()
        .await;
    assert!(desk.instance("db").termination_protection && desk.instance("scratch").termination_protection);
}

#[tokio::test(start_paused = true)]
async fn undo_takes_the_last_run_of_the_journal_whoever_made_it() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("p").await.apply().await.keys("esc j p a").await.until("y apply").await;
    // The console never hears of this run, as it would not of another process's.
    desk.keys("y").await.hold_replies().pass(std::time::Duration::from_secs(5)).await;
    let is_history = |message: &Message| matches!(message, Message::Reply { reply: Reply::History(_), .. });
    for message in desk.held.take().into_iter().flatten().filter(|message| !is_history(message)) {
        desk.app.update(message);
    }
    desk.send(Event::Key(key("esc"))).send(Event::Key(key("u"))).confirm().await;
    assert!(!desk.instance("db").termination_protection && !desk.instance("scratch").termination_protection);
}

#[tokio::test(start_paused = true)]
async fn the_filter_narrows_the_runs_and_undo_takes_the_one_that_it_shows() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("p").await.apply().await.keys("esc j p").await.apply().await;
    desk.keys("esc 4 / 'by:nobody'").await.shows("No run matches the filter.");
    desk.keys("' since:soon'").await.shows("since: give an age").keys("esc").await.shows("protect scratch");
    desk.keys("/ 'db by:operator since:1d' enter").await.shows("unprotect db").lacks("protect scratch");
    desk.keys("u").await.confirm().await;
    assert!(desk.instance("db").termination_protection && desk.instance("scratch").termination_protection);
    desk.keys("esc").await.shows(": protect db").keys("esc").await.shows("protect scratch");
}

#[tokio::test(start_paused = true)]
async fn the_timeline_asks_cloudtrail_only_on_request_and_keeps_refits_runs_when_it_is_denied() {
    let event = "[[trail_event]]\naction = 'ec2:RebootInstances'\nwho = 'user/sam'\nage_hours = 3\nresources = { i-1 = '' }";
    let mut desk = Desk::open(&format!("instance = [{{ name = 'db', id = 'i-1' }}]\n{event}")).await;
    desk.keys("p").await.apply().await.keys("esc 4 1").await;
    assert_eq!(desk.calls_to("LookupEvents"), 0);
    desk.keys("T").await.until("RebootInstances").await.shows("sam").shows("15 minutes");
    desk.shows("termination protection no → yes · applied").sim.inject(Rule::on("LookupEvents", Fault::Deny));
    desk.keys("R")
        .await
        .until("cloudtrail:LookupEvents is denied")
        .await
        .shows("refit run")
        .lacks("RebootInstances");
}

#[tokio::test(start_paused = true)]
async fn runs_of_several_accounts_name_the_account_and_its_profile() {
    let mut desk = Desk::before_loading(FLEET, "");
    desk.add_profile("other", "account = '999900001111'\n[[instance]]\nname = 'theirs'");
    desk.until("refreshed").await.keys("c 'add profile other' enter").await.until("theirs").await;
    desk.keys("/ 'theirs' enter p").await.apply().await;
    desk.keys("esc 4").await.shows("protect theirs 999900001111 (other)");
}

#[tokio::test(start_paused = true)]
async fn a_run_that_died_on_another_machine_is_announced_taken_over_and_resumed() {
    let mut desk = Desk::before_loading(FLEET, "[team]\nbucket = 'acme-refit'");
    desk.sim.bucket("acme-refit", |_| ());
    desk.until("refreshed").await.keys("r 'm7i.large' enter a").await.until("y apply").await.keys("y").await;
    desk.until_that("a stop", |desk| desk.instance("db").state == State::Stopping).await;
    desk.sim.inject(Rule::any(Fault::Offline));
    desk.until("The run is unfinished").await.sim.clear_faults();

    let mut desk = desk.on_another_machine().await;
    desk.until("did not finish and may have left db stopped").await.keys("p").await.until("silent").await;
    desk.keys("4 r").await.shows("Take over run").shows("last heard from").keys("y").await;
    desk.until("is free").await.keys("r").await.until("what remains of run").await.confirm().await;
    assert_eq!(desk.type_and_state("db"), "m7i.large running");
}
