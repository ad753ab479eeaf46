//! A journal that an earlier release wrote still opens whole, and its runs can be carried on.

use refit::{
    model::{Direction, Rollout, RunState},
    store::record::{Event, Plan, Record},
};

use super::{every_kind, holds};
use crate::engine::account::*;

/// The account as the last run in that journal left it.
async fn with_format_1() -> Account {
    let account = Account::web(&[
        "type = 't2.large'; termination_protection = true; stop_protection = true; tags = { Owner = 'payments' }",
        "type = 'c7i.large'; state = 'stopped'",
    ])
    .await;
    account.setup.paths.create_data().unwrap();
    account.journal().execute_batch(include_str!("../../fixtures/journal-format-1.sql")).unwrap();
    account
}

fn assert_read_whole<R: Record>(account: &Account, query: &str, rows: usize) {
    let journal = account.journal();
    let mut query = journal.prepare(query).unwrap();
    let stored: Vec<String> = query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect();
    assert_eq!(stored.len(), rows);
    for text in stored {
        let read = serde_json::to_value(R::from_live(&R::decode(&text).unwrap())).unwrap();
        assert!(holds(&read, &serde_json::from_str(&text).unwrap()), "{text} reads as {read}");
    }
}

#[tokio::test(start_paused = true)]
async fn format_1_opens_with_nothing_lost() {
    use RunState::{Abandoned, Applied, RolledBack, Unfinished};
    let account = with_format_1().await;
    let states: Vec<_> = account.session.history(99).unwrap().iter().rev().map(|run| run.state()).collect();
    assert_eq!(states, [Applied, Applied, Applied, RolledBack, Applied, Applied, Abandoned, Unfinished]);
    assert_read_whole::<Plan>(&account, "SELECT plan FROM runs", 8);
    assert_read_whole::<Event>(&account, "SELECT event FROM events", 50);
}

#[tokio::test(start_paused = true)]
async fn format_1_runs_can_be_resumed_and_undone() {
    let account = with_format_1().await;
    assert_eq!(account.resume(Direction::Forward).await.error, None);
    let oldest = account.session.history(99).unwrap().pop().unwrap();
    account.apply(account.session.preview_undo(&oldest.id, Rollout::default()).await.unwrap()).await;
    assert_eq!(account.fleet(), ["t3.small running", "c7i.large running"]);
    assert_eq!(Vec::from_iter(account.instance("web-1").tags.into_keys()), ["Name", "Old"]);
}

async fn with_every_kind() -> Account {
    let account = every_kind().await;
    account.setup.paths.create_data().unwrap();
    account.journal().execute_batch(include_str!("../../fixtures/journal-format-1-kinds.sql")).unwrap();
    account
}

#[tokio::test(start_paused = true)]
async fn format_1_runs_of_every_kind_open_with_nothing_lost() {
    let account = with_every_kind().await;
    assert_eq!(account.session.history(99).unwrap().len(), 17);
    assert_read_whole::<Plan>(&account, "SELECT plan FROM runs", 17);
    assert_read_whole::<Event>(&account, "SELECT event FROM events", 83);
}

#[tokio::test(start_paused = true)]
async fn format_1_creations_of_every_kind_can_be_resumed() {
    let account = with_every_kind().await;
    assert_eq!(account.resume(Direction::Forward).await.error, None);
    assert_eq!(account.instance("late").instance_type, "t3.small");
    assert_eq!(account.sim.stack("late").unwrap().status, "CREATE_COMPLETE");
    assert_eq!(account.sim.environment("late").unwrap().max, 8);
}
