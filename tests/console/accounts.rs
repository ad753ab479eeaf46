//! One review for several accounts.

use refit::sim::{Fault, Rule, Sim, State};

use super::Desk;

/// `prod` has its turn first, though the id of `other` sorts before its own.
async fn two_accounts(config: &str) -> (Desk, Sim) {
    let mut desk = Desk::before_loading("instance = [{ name = 'ours' }]", config);
    let other = desk.add_profile("other", "account = '000099990000'\ninstance = [{ name = 'theirs' }]");
    desk.until("refreshed").await.keys("c 'add profile other' enter").await.until("theirs").await;
    desk.until("ours").await;
    (desk, other)
}

fn protected(desk: &Desk, other: &Sim) -> [bool; 2] {
    [desk.instance("ours"), other.instance("theirs").unwrap()].map(|it| it.termination_protection)
}

#[tokio::test(start_paused = true)]
async fn one_review_gives_each_account_a_run() {
    let (mut desk, other) = two_accounts("").await;
    desk.shows("theirs 000099990000 other").keys("* p a").await.until("y apply").await;
    desk.shows("2 accounts in turn: prod, other").shows("2 to change");
    assert!(desk.find("── 111122223333 (prod) · eu-west-1").1 < desk.find("── 000099990000 (other)").1);
    desk.confirm().await.shows("Done: 2 applied").shows("Runs in 2 accounts").lacks("staged");
    assert_eq!((protected(&desk, &other), desk.plans_applied), ([true, true], 2));
    assert_eq!(desk.app.exit_summary().len(), 2);
    desk.keys("4").await.shows("protect theirs").shows("protect ours");
}

#[tokio::test(start_paused = true)]
async fn every_word_is_typed_before_the_first_write() {
    let guards = "[[guard]]\nconfirm = 'one'\n[[guard]]\nprofiles = ['other']\nconfirm = 'two'";
    let (mut desk, other) = two_accounts(guards).await;
    desk.keys("* p a").await.until("y apply").await.keys("y").await.shows("(prod) is guarded. Type one");
    desk.keys("'one' enter").await.shows("(other) is guarded. Type two");
    desk.keys("'one' enter")
        .await
        .shows("That differs")
        .keys("esc y")
        .await
        .shows("Type one")
        .wrote_nothing();
    desk.keys("'one' enter 'two' enter").await.until("esc close").await;
    assert_eq!(protected(&desk, &other), [true, true]);
}

#[tokio::test(start_paused = true)]
async fn a_failure_halts_the_rest_which_stays_staged() {
    let (mut desk, other) = two_accounts("").await;
    desk.sim.inject(Rule::on("ModifyInstanceAttribute", Fault::Deny));
    desk.keys("* p").await.apply().await.shows("1 failed, 1 not begun");
    desk.shows("Not begun, and staged again: 000099990000 (other)").shows("1 staged");
    assert_eq!(other.writes(), []);
    desk.keys("esc a").await.until("y apply").await.shows("account 000099990000 (other)").confirm().await;
    assert_eq!(protected(&desk, &other), [false, true]);
}

#[tokio::test(start_paused = true)]
async fn halting_begins_no_other_account() {
    let (mut desk, other) = two_accounts("").await;
    desk.sim.edit(|fleet| fleet.timing.stop = 20_000);
    desk.keys("* r 't3.large' enter a").await.until("y apply").await.keys("y").await;
    desk.until_that("a stop", |desk| desk.instance("ours").state == State::Stopping).await;
    desk.shows("Next: 000099990000 (other)").keys("H").await.until("esc close").await.shows("1 not begun");
    assert_eq!((desk.instance("ours").state, other.writes()), (State::Running, vec![]));
    assert_eq!(desk.app.exit_summary().last().unwrap().text(), "not begun: account 000099990000 (other)");
}

#[tokio::test(start_paused = true)]
async fn a_read_only_account_is_left_out_and_stays_staged() {
    let (mut desk, other) = two_accounts("[[guard]]\nprofiles = ['prod']\nread_only = true").await;
    desk.keys("* p a").await.until("y apply").await.shows("1 to change, 1 blocked");
    desk.shows("its account read-only").confirm().await.shows("1 staged").wrote_nothing();
    assert_eq!(protected(&desk, &other), [false, true]);
}

#[tokio::test(start_paused = true)]
async fn an_account_that_cannot_be_read_is_named_and_stays_staged() {
    let (mut desk, other) = two_accounts("").await;
    desk.keys("* p").await.sim.inject(Rule::on("DescribeInstances", Fault::Deny));
    desk.keys("a")
        .await
        .until("y apply")
        .await
        .shows("Left out, and still staged: account 111122223333 (prod)");
    desk.confirm().await.shows("1 staged").wrote_nothing();
    assert_eq!(protected(&desk, &other), [false, true]);
}

#[tokio::test(start_paused = true)]
async fn a_file_goes_to_the_accounts_that_it_names() {
    let (mut desk, other) = two_accounts("").await;
    let path = desk.data().join("s.csv");
    std::fs::write(&path, "account,name,protected\n000099990000,theirs,yes\n111122223333,ours,yes").unwrap();
    desk.keys(&format!("O '{}' enter", path.display())).await.confirm().await;
    assert_eq!(protected(&desk, &other), [true, true]);
}

#[tokio::test(start_paused = true)]
async fn stacks_of_several_accounts_and_regions_keep_their_status_in_a_narrow_window() {
    let stack = "stack = [{ name = 'payments-reconciliation', status = 'UPDATE_ROLLBACK_COMPLETE' }]";
    let mut desk = Desk::before_loading(stack, "");
    desk.add_profile("staging-eu", "account = '000099990000'\ninstance = [{ name = 'theirs' }]");
    desk.until("refreshed").await.keys("c 'add profile staging-eu' enter").await.until("theirs").await;
    desk.keys("c 'add region us-east-1' enter").await.until("2 regions").await.keys("2").await;
    desk.resize(80, 24).until("payments").await.shows("111122223333 … eu-west-1 UPDATE_ROLLBACK_COMPLETE");
}
