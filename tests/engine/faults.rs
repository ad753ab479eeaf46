//! What AWS can do to a run that is under way.

use std::time::Duration;

use refit::{
    engine::{Control, WhenBlocked},
    model::{Code, Direction, Event, Power, Protection, Report, Status},
    sim::{Fault, Rule, Sim, State},
};
use tokio::time::Instant;

use super::{account::*, requests::*};

fn was_refused(code: &str) -> impl Fn(&Sim) -> bool {
    move |sim| sim.writes().iter().any(|call| call.error.as_deref() == Some(code))
}

const NO_CAPACITY: &str = "InsufficientInstanceCapacity";

#[tokio::test(start_paused = true)]
async fn capacity_is_retried_for_fifteen_seconds_with_the_cause_shown() {
    let account = Account::web(&[""]).await;
    account.sell_out(&[NEW]);
    let report = account.run(&web(resize(NEW))).await;
    let refused: Vec<_> =
        account.calls("StartInstances").into_iter().filter(|it| it.error.is_some()).collect();
    assert_eq!((refused.last().unwrap().at - refused[0].at).as_secs(), 15);
    assert!(account.events().iter().any(|it| matches!(it, Event::Waiting(why) if why.contains(NO_CAPACITY))));
    assert_has(message(&report), NO_CAPACITY);
    assert_eq!(
        (statuses(&report), account.fleet()),
        (vec![Status::RolledBack], vec!["t3.small running".into()])
    );
    assert!(first(&report).downtime_seconds.unwrap() >= 15);
}

#[tokio::test(start_paused = true)]
async fn capacity_that_returns_in_time_is_used() {
    let account = Account::web(&[""]).await;
    account.sell_out(&[NEW]);
    let preview = account.preview(&web(resize(NEW))).await;
    let report = account.apply_and(preview, was_refused(NO_CAPACITY), async |_| account.sell_out(&[])).await;
    assert_eq!((error(&report), account.fleet()), ("", vec!["m7i.large running".into()]));
}

#[tokio::test(start_paused = true)]
async fn interrupt_cuts_the_wait_for_capacity_short() {
    let account = Account::web(&[""]).await;
    account.sell_out(&[NEW]);
    let preview = account.preview(&web(resize(NEW))).await;
    let report =
        account.apply_and(preview, was_refused(NO_CAPACITY), async |control| control.interrupt()).await;
    assert_eq!(account.fleet(), ["t3.small running"]);
    assert!(first(&report).downtime_seconds.unwrap() < 5);
}

#[tokio::test(start_paused = true)]
async fn interrupt_is_named_as_the_reason_that_the_rest_did_not_start() {
    let account = Account::web(&["", ""]).await;
    let preview = account.preview(&web(resize(NEW))).await;
    let report = account.apply_and(preview, wrote("web-1 stop"), async |control| control.interrupt()).await;
    assert_eq!(statuses(&report), [Status::RolledBack, Status::Skipped]);
    let skipped = report.outcomes.values().last().unwrap();
    assert_eq!(skipped.message.as_deref(), Some("not started, since the run was interrupted"));
    assert_eq!(account.writes(), ["web-1 stop", "web-1 start"]);
}

#[tokio::test(start_paused = true)]
async fn start_that_is_accepted_and_falls_back_is_rolled_back() {
    for (reason, retried) in [("Client.InternalError", false), ("Server.InsufficientInstanceCapacity", true)]
    {
        let account =
            Account::web(&[&format!("start_falls_back = '{reason}'; falls_back_on = ['{NEW}']")]).await;
        let report = account.run(&web(resize(NEW))).await;
        assert_has(message(&report), "fell back to stopped");
        assert_eq!(
            (statuses(&report), account.fleet()),
            (vec![Status::RolledBack], vec!["t3.small running".into()])
        );
        assert_eq!(account.calls("StartInstances").len() > 2, retried);
    }
}

#[tokio::test(start_paused = true)]
async fn mismatch_just_after_a_type_change_is_retried() {
    let account = Account::web(&[""]).await;
    account.sim.edit(|fleet| fleet.timing.type_lag = 20_000);
    assert_eq!(statuses(&account.run(&web(resize(NEW))).await), [Status::Applied]);
    assert!(was_refused("InvalidParameterValue")(&account.sim));
}

#[tokio::test(start_paused = true)]
async fn old_read_of_stopped_is_not_taken_for_a_failed_start() {
    let account = Account::web(&[""]).await;
    account.sim.edit(|fleet| fleet.timing.read_lag = 4000);
    assert_eq!(statuses(&account.run(&web(full_refit())).await), [Status::Applied]);
    assert_eq!(account.calls("StartInstances").len(), 1);
}

#[tokio::test(start_paused = true)]
async fn failed_rollback_says_left_stopped_and_what_to_run() {
    for fleet in ["start_falls_back = 'Client.InternalError'", ""] {
        let account = Account::web(&[fleet]).await;
        account.sell_out(if fleet.is_empty() { &[OLD, NEW] } else { &[] });
        let report = account.run(&web(resize(NEW))).await;
        assert_eq!((first(&report).left_stopped, account.fleet()), (true, vec!["t3.small stopped".into()]));
        let error = report.error.unwrap();
        assert_has(error.message, "LEFT STOPPED");
        assert_has(error.hint.unwrap(), &format!("refit start --id {}", account.instance("web-1").id));
        assert!(!account.has_unfinished_run());
    }
}

#[tokio::test(start_paused = true)]
async fn throttling_longer_than_every_time_out_never_rolls_back() {
    for action in ["ModifyInstanceAttribute", "StartInstances", "DescribeInstances", "DescribeInstanceStatus"]
    {
        let mut account = Account::web(&[""]).await;
        let short = Duration::from_secs(5);
        account.session = account
            .open(|setup| {
                let limits = &mut setup.timeouts;
                [limits.stop, limits.start, limits.checks, limits.capacity, limits.outage] = [short; 5];
            })
            .await;
        let preview = account.preview(&web(resize(NEW))).await;
        let (began, throttle) = (Instant::now(), Rule::on(action, Fault::Throttle).times(45));
        let report =
            account.apply_and(preview, wrote("web-1 stop"), async |_| account.sim.inject(throttle)).await;
        assert_eq!(statuses(&report), [Status::Applied], "{action}");
        assert_eq!(
            account.writes(),
            ["web-1 stop", "web-1 InstanceType=m7i.large", "web-1 start"],
            "{action}"
        );
        assert!(began.elapsed() > short * 2);
    }
}

#[tokio::test(start_paused = true)]
async fn endless_throttling_leaves_the_run_to_resume_with_the_instance_running() {
    let account = Account::web(&[""]).await;
    account.sim.inject(Rule::on("ModifyInstanceAttribute", Fault::Throttle).real_only());
    let report = account.run(&web(resize(NEW))).await;
    assert!(first(&report).resumable && !account.events().contains(&Event::RollingBack));
    assert_eq!(account.writes(), ["web-1 stop", "web-1 start"]);
}

fn server_errors(action: &str) -> Rule {
    Rule::on(action, Fault::refuse(500, "InternalError", "try again")).real_only()
}

#[tokio::test(start_paused = true)]
async fn server_errors_end_a_protection_change_promptly() {
    let account = Account::new("[[stack]]\nname = 'billing'").await;
    account.sim.inject(server_errors("UpdateTerminationProtection"));
    let began = Instant::now();
    let report = account.run(&stack("billing", protect(Protection::Termination, true))).await;
    assert_eq!((statuses(&report), account.writes()), (vec![Status::Failed], vec![]));
    assert!(began.elapsed() < Duration::from_secs(10), "{:?}", began.elapsed());
}

#[tokio::test(start_paused = true)]
async fn server_errors_are_outlasted_for_an_instance_that_is_down() {
    let account = Account::web(&[""]).await;
    // Eleven refusals take about 17 s.
    account.sim.inject(server_errors("StartInstances").times(11));
    assert_eq!(statuses(&account.run(&web(resize(NEW))).await), [Status::Applied]);
    assert_eq!(account.fleet(), ["m7i.large running"]);
}

#[tokio::test(start_paused = true)]
async fn lost_network_is_reported_as_unknown_and_resumes() {
    let account = Account::web(&["", ""]).await;
    let preview = account.preview(&web(resize(NEW))).await;
    let cut = async |_: &Control| account.sim.inject(Rule::any(Fault::Offline));
    let report = account.apply_and(preview, wrote("web-1 stop"), cut).await;
    assert_eq!(statuses(&report), [Status::Unknown, Status::Skipped]);
    assert_has(message(&report), "submitted, outcome unknown");
    assert_has(report.error.unwrap().message, "MAY BE LEFT STOPPED");
    account.sim.clear_faults();
    assert_eq!(account.resume(Direction::Forward).await.error, None);
    assert_eq!(account.fleet(), ["m7i.large running"; 2]);
}

#[tokio::test(start_paused = true)]
async fn expired_credentials_say_how_to_sign_in_and_how_to_check() {
    let account = Account::web(&[""]).await;
    let preview = account.preview(&web(resize(NEW))).await;
    let expire = async |_: &Control| account.sim.inject(Rule::any(Fault::Expired));
    let report = account.apply_and(preview, wrote("web-1 stop"), expire).await;
    let hint = report.error.unwrap().hint.unwrap();
    assert_has(&hint, "aws sso login");
    assert_has(&hint, &format!("refit resume {}", report.run.unwrap()));
}

#[tokio::test(start_paused = true)]
async fn instance_terminated_by_something_else_is_not_called_left_stopped() {
    let account = Account::web(&["", ""]).await;
    let preview = account.preview(&web(resize(NEW))).await;
    let terminate = async |_: &Control| account.edit("web-1", |it| it.state = State::Terminated);
    let report = account.apply_and(preview, wrote("web-1 stop"), terminate).await;
    assert_has(message(&report), "something else terminated it");
    assert_eq!((statuses(&report), error(&report)), (vec![Status::Failed, Status::Skipped], "failed"));
}

async fn stuck() -> Account {
    let mut account = Account::web(&["stuck_stop = true", ""]).await;
    account.session = account.open(|setup| setup.timeouts.stop = Duration::from_secs(10)).await;
    account
}

async fn resume_with_force(account: &Account) -> Report {
    let preview = account.preview_resume(Direction::Forward).await;
    account
        .apply_with(preview, [Code::ForceStop].into(), WhenBlocked::ApplyNothing, &Control::default())
        .await
}

#[tokio::test(start_paused = true)]
async fn stuck_stop_is_forced_only_with_consent() {
    let account = stuck().await;
    let report = account.run(&web(resize(NEW))).await;
    assert_eq!(statuses(&report), [Status::Unknown, Status::Skipped]);
    assert_has(report.error.unwrap().hint.unwrap(), "--allow force-stop");
    assert_eq!(account.writes(), ["web-1 stop"]);
    finding(&account.preview_resume(Direction::Forward).await.plan.changes[0].findings, Code::ForceStop);

    assert_eq!(statuses(&resume_with_force(&account).await), [Status::Applied; 2]);
    assert!(wrote("web-1 force-stop")(&account.sim) && !wrote("web-2 force-stop")(&account.sim));
}

#[tokio::test(start_paused = true)]
async fn stuck_stop_can_be_forced_while_the_run_waits() {
    let account = stuck().await;
    let preview = account.preview(&web(resize(NEW))).await;
    let key = preview.plan.changes[0].key.clone();
    let offered = |_: &Sim| account.events().contains(&Event::Stuck);
    let report = account.apply_and(preview, offered, async |control| control.force(key)).await;
    assert_eq!(statuses(&report), [Status::Applied; 2]);
    assert_eq!(account.writes()[..2], ["web-1 stop", "web-1 force-stop"]);
}

#[tokio::test(start_paused = true)]
async fn new_stop_is_not_forced_because_an_earlier_one_was_stuck() {
    let account = stuck().await;
    account.run(&web(resize(NEW))).await;
    account.edit("web-1", |it| it.stuck_stop = false);
    account.run(&named("web-1", power(Power::Start))).await;
    assert_eq!(resume_with_force(&account).await.error, None);
    assert!(!wrote("web-1 force-stop")(&account.sim));
}

#[tokio::test(start_paused = true)]
async fn resume_that_fails_to_stop_again_still_starts_what_the_run_stopped() {
    let account = Account::web(&[""]).await;
    account.sim.edit(|fleet| fleet.timing.stop = 20_000);
    account.crash_after(&web(resize(NEW)), "web-1 stop").await;
    account.sim.inject(Rule::on("StopInstances", Fault::Deny));
    assert_eq!(statuses(&account.resume(Direction::Forward).await), [Status::RolledBack]);
    assert_eq!(account.fleet(), ["t3.small running"]);
}
