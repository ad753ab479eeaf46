//! Guards as the console shows them.

use ratatui::style::Color;

use super::{Desk, FLEET};

async fn guarded(keys: &str) -> Desk {
    let mut desk = Desk::before_loading(FLEET, &format!("[[guard]]\n{}", keys.replace("; ", "\n")));
    desk.until("refreshed").await;
    desk
}

#[tokio::test(start_paused = true)]
async fn the_header_takes_the_label_and_the_colour() {
    let mut desk = guarded("label = 'PRODUCTION'; color = 'red'").await;
    desk.resize(80, 24).settle().await.shows("refit PRODUCTION").shows("111122223333 · eu-west-1");
    assert!((0..80).all(|column| desk.buffer()[(column, 0)].bg == Color::Indexed(124)));
}

#[tokio::test(start_paused = true)]
async fn only_the_typed_word_applies_a_plan() {
    let mut desk = guarded("confirm = 'prod'").await;
    desk.keys("p a").await.until("y apply").await.keys("y").await.shows("Type prod to confirm");
    desk.keys("y enter").await.shows("That differs").wrote_nothing();
    desk.keys("backspace 'prod' enter").await;
    desk.until_that("the flag is off", |desk| !desk.instance("db").termination_protection).await;
}

#[tokio::test(start_paused = true)]
async fn a_row_that_is_off_limits_says_so_when_staged_and_has_no_shell() {
    let mut desk = guarded("off_limits = ['Env=prod']").await;
    desk.keys("p").await.shows("off limits").keys("S").await.shows("to a shell too");
    desk.keys("a").await.until("left out").await.lacks("y apply").keys("y").await.wrote_nothing();
    assert!(desk.shells.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_read_only_account_can_be_previewed_and_not_changed() {
    let mut desk = guarded("read_only = true").await;
    desk.shows("READ-ONLY").keys("p a").await.until("cannot be applied").await;
    desk.lacks("y apply").keys("y").await.shows("this is read-only").wrote_nothing();
}

#[tokio::test(start_paused = true)]
async fn with_several_accounts_each_row_has_the_guard_of_its_own() {
    let mut desk = Desk::before_loading(
        FLEET,
        "[[guard]]\naccounts = ['111122223333']\nlabel = 'LIVE'\nread_only = true",
    );
    let other = desk.add_profile("other", "account = '999900001111'\n[[instance]]\nname = 'zebra'");
    desk.until("refreshed").await.keys("c 'add profile other' enter").await.until("zebra").await;
    desk.keys("g").await.shows("refit LIVE").shows("READ-ONLY");
    desk.keys("G").await.lacks("LIVE").keys("p a").await.confirm().await.wrote_nothing();
    assert!(other.instance("zebra").unwrap().termination_protection);
}
