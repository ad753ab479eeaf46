//! The journal: what it records, whom it keeps apart, and what happens when it cannot be used.

use std::{fs, sync::Mutex};

use refit::engine::{Control, Source, WhenBlocked};
use refit::kinds::instance::InstanceAction;
use refit::model::{Action, Code, Direction, Event, Identity, Power, Progress, RunState, Status, StepState};
use refit::render;
use refit::sim::{Fault, Fleet, Rule, Sim};
use refit::store::Journal;

use super::{account::*, requests::*};

/// Permissions would not stop root, and a full disk cannot be had in a test.
fn refuse_writes(account: &Account) {
    let trigger = |table| {
        format!(
            "CREATE TRIGGER no_{table} BEFORE INSERT ON {table} BEGIN SELECT RAISE(FAIL, 'disk is full'); END;"
        )
    };
    account.journal().execute_batch(&["runs", "events"].map(trigger).concat()).unwrap();
}

#[tokio::test(start_paused = true)]
async fn intent_is_on_disk_before_each_write() {
    let account = Account::web(&[""]).await;
    let preview = account.preview(&web(full_refit())).await;
    let confirmed = account.session.confirm(preview, consent(), WhenBlocked::ApplyNothing).unwrap();
    let seen = Mutex::new(Vec::new());
    let tell = |news| {
        if let Progress::Change { key, event: Event::Began(action), .. } = news {
            let stored = account.session.run("last").unwrap().logs[&key].steps.clone();
            assert_eq!(
                stored.last().map(|step| (&step.action, &step.state)),
                Some((&action, &StepState::Begun))
            );
            seen.lock().unwrap().push((stored.len(), account.sim.writes().len()));
        }
    };
    account.session.apply(confirmed, &Control::default(), &tell).await;
    assert_eq!(*seen.lock().unwrap(), [(1, 0), (2, 1), (3, 2), (4, 3), (5, 4), (6, 5)]);
}

#[tokio::test(start_paused = true)]
async fn history_shows_who_when_where_the_diff_and_each_step() {
    let account = Account::web(&[""]).await;
    account.run(&web(tag("Env", "prod"))).await;
    account.sell_out(&[NEW]);
    account.run(&web(resize(NEW))).await;
    let history = account.open(|_| ()).await.history(10).unwrap();
    assert_eq!(
        history.iter().map(|run| run.state()).collect::<Vec<_>>(),
        [RunState::RolledBack, RunState::Applied]
    );
    let record: Vec<_> =
        render::record::lines(&history[0], render::diff::Layout::Expanded, history[0].started)
            .iter()
            .map(render::Line::text)
            .collect();
    for part in [
        "assumed-role/Operator",
        " UTC",
        "111122223333 · eu-west-1",
        "t3.small → m7i.large",
        "✓ stop",
        "✗ start",
        "✓ back: start",
    ] {
        assert_has(record.join("\n"), part);
    }
}

#[tokio::test(start_paused = true)]
async fn accounts_and_endpoints_that_share_a_journal_never_mix() {
    let account = Account::web(&[""]).await;
    let run = account.crash_after(&web(resize(NEW)), "web-1 stop").await;
    for (number, endpoint) in [("444455556666", None), ("111122223333", Some("http://127.0.0.1:9"))] {
        // The same instance id, and answered in this process whatever the endpoint is called.
        let sim = Sim::new(
            Fleet::from_toml(&format!("account = '{number}'\ninstance = [{{ name = 'web-1' }}]")).unwrap(),
        );
        let mut config = sim.sdk_config().into_builder();
        config.set_endpoint_url(endpoint.map(Into::into));
        let source =
            Source::Given { config: Box::new(config.build()), identity: Default::default(), region: None };
        let other = account.open(|setup| setup.source = source).await;
        assert_eq!((other.history(10).unwrap(), other.unfinished_runs().unwrap()), (vec![], vec![]));
        assert_eq!(other.run(&run.id).unwrap_err().code.name(), "no-run");
        assert!(!other.preview(&web(tag("A", "1"))).await.unwrap().plan.changes[0].has_blocker());
    }
}

#[tokio::test(start_paused = true)]
async fn run_is_resumed_only_in_its_own_region() {
    let account = Account::web(&[""]).await;
    let run = account.crash_after(&web(resize(NEW)), "web-1 stop").await;
    let elsewhere = account.open_in("us-east-1").await;
    assert_eq!(elsewhere.unfinished_runs().unwrap().len(), 1);
    assert_has(
        elsewhere.preview_resume(&run.id, Direction::Forward).await.unwrap_err().hint.unwrap(),
        "--region eu-west-1",
    );
}

#[tokio::test(start_paused = true)]
async fn second_session_keeps_off_what_a_live_run_holds() {
    let account = Account::web(&["", "", ""]).await;
    account.sim.edit(|fleet| fleet.timing.stop = 5000);
    let other = account.open(|_| ()).await;
    let early = other.preview(&named("web-1", tag("A", "1"))).await.unwrap();
    let apply = async |preview| {
        let confirmed = other.confirm(preview, consent(), WhenBlocked::ApplyNothing).unwrap();
        other.apply(confirmed, &Control::default(), &drop).await
    };
    let meanwhile = async |_: &Control| {
        let run = other.run("last").unwrap();
        assert_eq!((run.state(), other.unfinished_runs().unwrap()), (RunState::Running, vec![]));
        for edit in [tag("A", "1"), power(Power::Start)] {
            assert_eq!(
                blockers(&other.preview(&named("web-1", edit)).await.unwrap().plan.changes[0]),
                [Code::Busy]
            );
        }
        assert_eq!(other.preview_resume(&run.id, Direction::Back).await.unwrap_err().code.name(), "busy");
        assert_eq!(other.abandon(&run).await.unwrap_err().code.name(), "busy");
        assert_eq!(error(&apply(early).await), "busy");
        assert_eq!(error(&apply(other.preview(&named("web-2", tag("A", "1"))).await.unwrap()).await), "");
    };
    let preview = account.preview(&named("web-1", resize(NEW))).await;
    assert_eq!(account.apply_and(preview, wrote("web-1 stop"), meanwhile).await.error, None);
    assert!(!account.instance("web-1").tags.contains_key("A"));
}

#[tokio::test(start_paused = true)]
async fn run_is_resumed_once_however_many_have_previewed_that() {
    let account = Account::web(&[""]).await;
    account.crash_after(&web(resize(NEW)), "web-1 stop").await;
    let late = account.preview_resume(Direction::Back).await;
    account.resume(Direction::Forward).await;
    assert_eq!(error(&account.apply(late).await), "stale");
    assert_eq!(account.fleet(), ["m7i.large running"]);
}

#[tokio::test(start_paused = true)]
async fn unusable_journal_lets_nothing_begin_but_a_start() {
    type Spoiler = fn(&Account);
    let spoilers: [(Spoiler, &str); 4] = [
        (refuse_writes, "free space"),
        (|it| it.journal().pragma_update(None, "user_version", 2).unwrap(), "upgrade refit"),
        (
            |it| fs::write(it.setup.paths.data.join("journal.sqlite"), "not a database".repeat(99)).unwrap(),
            "move it aside",
        ),
        (
            |it| {
                fs::remove_dir_all(&it.setup.paths.data)
                    .and_then(|()| fs::write(&it.setup.paths.data, ""))
                    .unwrap()
            },
            "permissions",
        ),
    ];
    for (spoil, hint) in spoilers {
        let account = Account::web(&[""]).await;
        account.run(&web(power(Power::Stop))).await;
        spoil(&account);
        let report = account.run(&web(full_refit())).await;
        assert_eq!((statuses(&report), error(&report)), (vec![Status::Skipped], "journal"));
        assert_has(report.error.unwrap().hint.unwrap(), hint);
        assert_eq!(account.run(&web(power(Power::Start))).await.error, None);
        assert_eq!(account.writes(), ["web-1 stop", "web-1 start"]);
    }
}

#[tokio::test(start_paused = true)]
async fn journal_that_fills_up_mid_run_still_starts_what_was_stopped() {
    for (moment, ends) in
        [("web-1 stop", "t3.small running"), ("web-1 InstanceType=m7i.large", "m7i.large running")]
    {
        let account = Account::web(&["", ""]).await;
        let preview = account.preview(&web(resize(NEW))).await;
        let report = account.apply_and(preview, wrote(moment), async |_| refuse_writes(&account)).await;
        assert_eq!(
            (error(&report), account.fleet()),
            ("journal", vec![ends.into(), "t3.small running".into()])
        );
        assert!(account.progress().iter().any(|news| matches!(news, Progress::Warning(_))));
        assert!(!wrote("web-2 stop")(&account.sim));
    }
}

#[tokio::test(start_paused = true)]
async fn resume_on_a_full_disk_starts_what_is_down() {
    for direction in [Direction::Forward, Direction::Back] {
        let account = Account::web(&[""]).await;
        account.crash_after(&web(resize(NEW)), "web-1 InstanceType=m7i.large").await;
        refuse_writes(&account);
        assert_eq!(error(&account.resume(direction).await), "journal");
        assert_eq!(account.instance("web-1").state.name(), "running");
    }
}

#[tokio::test(start_paused = true)]
async fn damaged_entry_is_named_as_such() {
    let account = Account::web(&[""]).await;
    account.run(&web(tag("A", "1"))).await;
    account.journal().execute("UPDATE events SET event = '{'", []).unwrap();
    assert_has(account.session.history(10).unwrap_err().cause.unwrap(), "an entry is damaged");
    assert_eq!(account.run(&web(tag("A", "2"))).await.error, None);
}

#[tokio::test(start_paused = true)]
async fn write_that_never_arrived_is_in_the_journal_as_begun() {
    let account = Account::web(&[""]).await;
    let preview = account.preview(&web(resize(NEW))).await;
    account
        .crash(preview, Rule::on("StopInstances", Fault::Hang).real_only(), |sim| !sim.writes().is_empty())
        .await;
    let run = account.session.run("last").unwrap();
    let steps: Vec<_> =
        run.logs.values().flat_map(|log| &log.steps).map(|it| (&it.action, &it.state)).collect();
    assert_eq!(
        (run.state(), steps),
        (RunState::Unfinished, vec![(&Action::Instance(InstanceAction::Stop), &StepState::Begun)])
    );
}

#[tokio::test(start_paused = true)]
async fn reader_that_holds_the_journal_delays_a_resize_and_does_not_roll_it_back() {
    let account = Account::web(&[""]).await;
    let preview = account.preview(&web(resize(NEW))).await;
    let holding = async {
        account.sim.wait_for(wrote("web-1 stop")).await;
        let reader = account.journal();
        reader.execute_batch("BEGIN; SELECT count(*) FROM events").unwrap();
        tokio::time::sleep(std::time::Duration::from_secs(2)).await;
        assert_eq!(account.writes(), ["web-1 stop"], "a write went ahead of its intent");
    };
    let (report, ()) = tokio::join!(account.apply(preview), holding);
    assert_eq!((error(&report), account.fleet()), ("", vec![format!("{NEW} running")]));
}

#[tokio::test(start_paused = true)]
async fn unfinished_run_is_seen_through_every_endpoint_of_aws_itself() {
    let account = Account::web(&[""]).await;
    account.crash_after(&web(resize(NEW)), "web-1 stop").await;
    for (endpoint, claims) in [
        ("https://vpce-1-x.ec2.eu-west-1.vpce.amazonaws.com:443", 1),
        ("https://ec2.eu-west-1.api.aws", 1),
        ("http://127.0.0.1:4566/x.amazonaws.com", 0),
    ] {
        let identity = Identity { endpoint: endpoint.into(), ..account.session.identity().clone() };
        assert_eq!(
            Journal::new(&account.setup.paths.data, &identity).claims().unwrap().len(),
            claims,
            "{endpoint}"
        );
    }
}
