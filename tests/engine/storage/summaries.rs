//! Listings come from stored summaries, which always agree with the runs.

use refit::model::{Direction, Power, Read, RunState, RunSummary};

use crate::engine::{account::*, requests::*};

fn listed(account: &Account) -> Vec<RunSummary> {
    account.session.recent_runs(99).unwrap().whole().unwrap()
}

fn stored(account: &Account) -> i64 {
    account.journal().query_row("SELECT count(*) FROM summaries", [], |row| row.get(0)).unwrap()
}

async fn with_format_1() -> Account {
    let account = Account::web(&[""]).await;
    account.setup.paths.create_data().unwrap();
    account.journal().execute_batch(include_str!("../../fixtures/journal-format-1.sql")).unwrap();
    account
}

#[tokio::test(start_paused = true)]
async fn listings_read_no_plan() {
    let account = Account::web(&["", ""]).await;
    account.run(&web(tag("A", "1"))).await;
    account.crash_after(&named("web-1", resize(NEW)), "web-1 stop").await;
    // As a bad disk would, with no trigger to notice. Whatever reads a plan now fails.
    let spoil = r#"DROP TRIGGER run_updated; UPDATE runs SET plan = '{"client_token"'"#;
    account.journal().execute_batch(spoil).unwrap();

    let runs = listed(&account);
    let told: Vec<_> = runs.iter().map(|run| (run.what.as_str(), run.state())).collect();
    assert_eq!(told, [("resize web-1", RunState::Unfinished), ("tag web-1 and web-2", RunState::Applied)]);
    assert_eq!(account.session.open_runs().unwrap().whole().unwrap()[0].down[0].label, "web-1");
    for (read, reading) in account.session.read([Read::Claims, Read::Launches]).await {
        assert!(reading.is_ok(), "{read:?}: {reading:?}");
    }
    assert_eq!(account.session.find_runs(&Default::default(), 99, true).unwrap().damaged.len(), 2);
}

#[tokio::test(start_paused = true)]
async fn summary_follows_its_run() {
    let account = Account::web(&[""]).await;
    account.crash_after(&web(resize(NEW)), "web-1 stop").await;
    assert_eq!(listed(&account)[0].state(), RunState::Unfinished);
    account.resume(Direction::Forward).await;
    assert_eq!((listed(&account)[0].state(), listed(&account)[0].down.len()), (RunState::Applied, 0));

    // A refit that knows nothing of summaries writes to the same tables.
    account.journal().execute("UPDATE runs SET abandoned = 1", []).unwrap();
    assert_eq!(listed(&account)[0].state(), RunState::Abandoned);
    account.run(&web(power(Power::Stop))).await;
    let begun = r#"INSERT INTO events (run, resource, at, event)
                   SELECT run, resource, at, '{"began":"stop"}' FROM events ORDER BY seq DESC LIMIT 1"#;
    account.journal().execute(begun, []).unwrap();
    assert_eq!(listed(&account)[0].state(), RunState::Unfinished);
}

#[tokio::test(start_paused = true)]
async fn format_1_gains_summaries_and_stays_format_1() {
    let account = with_format_1().await;
    let first = listed(&account);
    assert_eq!((first.len(), stored(&account)), (8, 8));
    let whole: Vec<_> = account.session.history(99).unwrap().iter().map(|run| run.summary()).collect();
    assert_eq!((&first, &listed(&account)), (&whole, &whole));
    assert_eq!(account.journal().pragma_query_value(None, "user_version", |row| row.get(0)), Ok(1));
}

#[tokio::test(start_paused = true)]
async fn journal_that_cannot_be_written_is_listed_all_the_same() {
    let account = with_format_1().await;
    let file = account.setup.paths.data.join("journal.sqlite");
    let before = std::fs::read(&file).unwrap();
    let writer = account.journal();
    writer.execute_batch("BEGIN IMMEDIATE").unwrap();
    let unaided = listed(&account);
    drop(writer);
    assert!(std::fs::read(&file).unwrap() == before, "the journal was changed");
    assert_eq!((unaided.len(), &unaided), (8, &listed(&account)));
}

#[tokio::test(start_paused = true)]
async fn summary_that_cannot_be_read_is_worked_out_again() {
    let account = Account::web(&[""]).await;
    account.run(&web(tag("A", "1"))).await;
    let before = listed(&account);
    account.journal().execute("UPDATE summaries SET summary = '{}'", []).unwrap();
    assert_eq!(listed(&account), before);
}
