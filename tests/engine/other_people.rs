//! Somebody else at work on the instances of a run.

use std::time::Duration;

use refit::{
    engine::{Control, WhenBlocked},
    model::{
        Code, Edit, Event, Gate, Power, Report,
        Status::{Applied, Failed, Skipped},
    },
    sim::{Fault, Rule, Sim, State},
};

use super::{account::*, requests::*};

fn assert_left_alone(account: &Account, report: &Report, cause: &str, writes: usize) {
    assert_eq!(statuses(report), [Failed, Skipped], "{report:#?}");
    assert_has(message(report), cause);
    assert!(!first(report).left_stopped && !account.has_unfinished_run());
    assert_eq!(account.writes().len(), writes, "{:?}", account.writes());
    assert!(account.sim.elapsed() < Duration::from_secs(30), "{:?}", account.sim.elapsed());
}

#[tokio::test(start_paused = true)]
async fn instance_started_again_during_the_stop_is_left_and_never_forced() {
    for interrupted in [false, true] {
        let account = Account::web(&["", ""]).await;
        let preview = account.preview(&web(resize(NEW))).await;
        let (control, mut consent) = (Control::default(), consent());
        consent.insert(Code::ForceStop);
        let restart = async {
            account.sim.wait_for(wrote("web-1 stop")).await;
            account.edit("web-1", |it| it.state = State::Pending);
            interrupted.then(|| control.interrupt());
        };
        let (report, ()) =
            tokio::join!(account.apply_with(preview, consent, WhenBlocked::ApplyNothing, &control), restart);
        assert_left_alone(&account, &report, "started it again", 1);
        assert_eq!(account.fleet(), ["t3.small running"; 2]);
        assert!(!account.events().contains(&Event::Stuck));
    }
}

#[tokio::test(start_paused = true)]
async fn instance_started_again_just_before_its_type_changes_is_left() {
    let account = Account::web(&["", ""]).await;
    let preview = account.preview(&web(resize(NEW))).await;
    let seen_stopped = |sim: &Sim| sim.instance("web-1").unwrap().state == State::Stopped;
    let restart = async |_: &Control| account.edit("web-1", |it| it.state = State::Pending);
    let report = account.apply_and(preview, seen_stopped, restart).await;
    assert_left_alone(&account, &report, "started it again", 1);
    assert_eq!(account.fleet(), ["t3.small running"; 2]);
}

#[tokio::test(start_paused = true)]
async fn instance_stopped_or_terminated_after_its_start_is_named_and_not_fought_over() {
    let deeds = [
        (State::Stopping, "somebody else stopped it", "stopped"),
        (State::ShuttingDown, "terminated it", "terminated"),
    ];
    for (state, cause, ends) in deeds {
        for during in [State::Pending, State::Running] {
            let account = Account::web(&["", ""]).await;
            account.sim.edit(|fleet| fleet.timing.checks = 60_000);
            let preview = account.preview(&web(resize(NEW))).await;
            let moment =
                |sim: &Sim| wrote("web-1 start")(sim) && sim.instance("web-1").unwrap().state == during;
            let report = account
                .apply_and(preview, moment, async |_| account.edit("web-1", |it| it.state = state))
                .await;
            assert_left_alone(&account, &report, cause, 3);
            assert_eq!(account.fleet(), [format!("m7i.large {ends}"), "t3.small running".into()]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn stop_by_somebody_else_during_the_start_is_left_even_if_it_sticks() {
    let account = Account::web(&["", ""]).await;
    let preview = account.preview(&web(resize(NEW))).await;
    let stop =
        async |_: &Control| account.edit("web-1", |it| (it.state, it.stuck_stop) = (State::Stopping, true));
    let report = account.apply_and(preview, wrote("web-1 start"), stop).await;
    assert_left_alone(&account, &report, "somebody else stopped it", 3);
}

/// Resizes four instances, while somebody stops these as the first is stopped.
async fn while_stopping(others: &[&str], batch: usize) -> (Account, Report) {
    let account = Account::web(&[""; 4]).await;
    let preview = account.preview(&rolling(|it| it.batch = batch.try_into().unwrap())).await;
    let stop = async |_: &Control| {
        others.iter().for_each(|name| account.edit(name, |it| it.state = State::Stopping))
    };
    let report = account.apply_and(preview, |sim| !sim.writes().is_empty(), stop).await;
    (account, report)
}

#[tokio::test(start_paused = true)]
async fn rollout_halts_when_others_have_taken_down_all_that_the_batch_allows() {
    for others in [&["web-2", "web-3"][..], &["web-3"], &["web-2"]] {
        let (account, report) = while_stopping(others, 1).await;
        assert_eq!((error(&report), account.calls("StopInstances").len()), ("halted", 1), "{others:?}");
        assert_has(report.error.unwrap().cause.unwrap(), &format!("{} is stopped", others[0]));
        assert_eq!(account.fleet()[3], "t3.small running");
    }
}

#[tokio::test(start_paused = true)]
async fn batch_shrinks_by_what_others_have_taken_down() {
    let account = Account::web(&[""; 5]).await;
    let preview = account.preview(&rolling(|it| it.batch = 2.try_into().unwrap())).await;
    account.edit("web-5", |it| it.state = State::Stopped);
    assert_eq!(error(&account.apply(preview).await), "stale");
    let stops: Vec<_> = account.writes().into_iter().filter(|it| it.ends_with("stop")).collect();
    assert_eq!(stops, ["web-1 stop", "web-2 stop", "web-3 stop", "web-4 stop"]);
}

#[tokio::test(start_paused = true)]
async fn instance_that_is_done_or_needed_no_change_counts_too() {
    for first in ["", "type = 'm7i.large'"] {
        let account = Account::web(&[first, "", ""]).await;
        let preview = account.preview(&web(resize(NEW))).await;
        let stop = async |_: &Control| account.edit("web-1", |it| it.state = State::Stopping);
        assert_eq!(error(&account.apply_and(preview, wrote("web-2 stop"), stop).await), "halted");
        account.assert_no_write_to("web-3");
    }
}

#[tokio::test(start_paused = true)]
async fn instance_that_was_stopped_in_the_preview_does_not_count() {
    let account = Account::web(&["state = 'stopped'", "", ""]).await;
    assert_eq!(statuses(&account.run(&web(resize(NEW))).await), [Applied; 3]);
    assert_eq!(account.fleet(), ["m7i.large stopped", "m7i.large running", "m7i.large running"]);
}

fn to_running() -> Edit {
    Edit { power: Some(Power::Start), ..resize(NEW) }
}

#[tokio::test(start_paused = true)]
async fn what_a_killed_job_left_behind_passes_the_gate_before_the_next_is_stopped() {
    for state in ["stopped", "pending"] {
        let account = Account::web(&[&format!("type = '{NEW}'; state = '{state}'"), ""]).await;
        account.sim.edit(|fleet| fleet.timing.checks = 60_000);
        assert_eq!(account.run(&web(to_running())).await.error, None);
        assert!(account.calls("StopInstances")[0].at > Duration::from_secs(60), "{state}");
        assert_eq!(account.fleet(), ["m7i.large running"; 2]);
    }
}

#[tokio::test(start_paused = true)]
async fn start_that_fails_the_gate_halts_the_rollout() {
    let account =
        Account::web(&[&format!("type = '{NEW}'; state = 'stopped'; nvme_driver = false"), ""]).await;
    assert_eq!(statuses(&account.run(&web(to_running())).await), [Failed, Skipped]);
    account.assert_no_write_to("web-2");
}

#[tokio::test(start_paused = true)]
async fn start_with_nothing_to_stop_after_it_or_no_gate_reads_no_checks() {
    for (next, gate) in [("type = 'm7i.large'", Gate::StatusChecks), ("", Gate::Running)] {
        let account = Account::web(&[&format!("type = '{NEW}'; state = 'stopped'"), next]).await;
        let mut request = web(to_running());
        request.rollout.gate = gate;
        assert_eq!(account.run(&request).await.error, None);
        assert_eq!(account.calls("DescribeInstanceStatus"), []);
    }
}

#[tokio::test(start_paused = true)]
async fn run_that_wakes_from_a_long_sleep_to_a_running_instance_leaves_it() {
    let account = Account::web(&["", ""]).await;
    let mut run = Box::pin(account.apply(account.preview(&web(resize(NEW))).await));
    let is_polling = |sim: &Sim| wrote("web-1 stop")(sim) && !sim.calls().last().unwrap().is_write();
    tokio::select! {
        biased;
        () = account.sim.wait_for(is_polling) => {}
        _ = &mut run => panic!("the run ended first"),
    }
    tokio::time::advance(Duration::from_hours(1)).await;
    account.edit("web-1", |it| it.state = State::Pending);
    let report = run.await;
    assert_has(message(&report), "started it again");
    assert_eq!((account.writes(), account.has_unfinished_run()), (vec!["web-1 stop".into()], false));
}

#[tokio::test(start_paused = true)]
async fn resume_does_not_start_what_somebody_stopped_after_the_run_had_started_it() {
    let account = Account::web(&["", ""]).await;
    let preview = account.preview(&web(resize(NEW))).await;
    let hang = refit::sim::Rule::on("DescribeInstanceStatus", refit::sim::Fault::Hang).skip(1);
    account
        .crash(preview, hang, |sim| sim.calls().iter().any(|it| it.error.as_deref() == Some("Hang")))
        .await;
    account.edit("web-1", |it| it.state = State::Stopping);
    let plan = account.preview_resume(refit::model::Direction::Forward).await.plan;
    assert_eq!(plan.changes.iter().map(blockers).collect::<Vec<_>>(), [[Code::Moved], [Code::UnfinishedRun]]);
}

#[tokio::test(start_paused = true)]
async fn a_start_whose_reply_hangs_is_not_repeated_after_somebody_has_stopped_the_instance() {
    let account = Account::web(&["", ""]).await;
    account.sim.inject(Rule::on("StartInstances", Fault::HangAfter).real_only());
    let stop = async |_: &Control| {
        tokio::time::sleep(Duration::from_secs(2)).await;
        account.edit("web-1", |it| it.state = State::Stopping);
    };
    let report =
        account.apply_and(account.preview(&web(resize(NEW))).await, wrote("web-1 start"), stop).await;
    assert_has(message(&report), "somebody else stopped it");
    assert_eq!((account.calls("StartInstances").len(), account.instance("web-1").state), (1, State::Stopped));
}
