//! Each kind of trouble at each API call of a three-instance resize with tags and protection.

use std::{collections::BTreeMap, time::Duration};

use refit::{
    engine::Preview,
    model::{Direction, Field, Outcome, Report, ResourceKey, RunState, Status, Value},
    sim::{Call, Fault, Rule, Sim},
};

use super::{
    account::{Account, SIGN_IN, error, refusal, statuses},
    requests::{full_refit, web},
};

/// One with an address to lose, one with a tag to overwrite, and one that must stay stopped.
const FLEET: [&str; 3] = ["public_ip = 'auto'", "tags = { Owner = 'search' }", "state = 'stopped'"];

type Settings = BTreeMap<String, BTreeMap<Field, Value>>;

/// The run as it goes when nothing is wrong.
struct Rehearsal {
    preview: Preview,
    /// The calls that made the preview, and those that applied it.
    reads: Vec<Call>,
    calls: Vec<Call>,
    before: Settings,
    after: Settings,
}

impl Rehearsal {
    async fn new() -> Self {
        let account = Account::web(&FLEET).await;
        let before = account.settings();
        let preview = account.preview(&web(full_refit())).await;
        let reads = account.sim.calls().split_off(SIGN_IN);
        assert_eq!(statuses(&account.apply(preview.clone()).await), [Status::Applied; 3]);
        let calls = account.sim.calls().split_off(SIGN_IN + reads.len());
        assert_eq!(calls.iter().filter(|call| call.is_write()).count(), 13);
        Self { preview, reads, calls, before, after: account.settings() }
    }

    /// A fresh account for each chosen call of the apply.
    async fn at_each(&self, chosen: impl Fn(&Call) -> bool, trial: impl AsyncFn(&Account, usize)) {
        for (index, call) in self.calls.iter().enumerate().filter(|(_, call)| chosen(call)) {
            // Shown only if the test fails, and then the last line says where.
            println!("at call {index}: {} {:?}", call.action, call.ids);
            trial(&Account::web(&FLEET).await, index).await;
        }
    }

    /// Every instance is on the old or the new type in its old power state, unless it is reported
    /// as left stopped; and whatever the outcomes and the journal say is so.
    #[track_caller]
    fn check(&self, account: &Account, outcomes: &BTreeMap<ResourceKey, Outcome>) {
        let cloud = account.settings();
        assert_eq!(outcomes.len(), FLEET.len());
        for (key, outcome) in outcomes {
            let (now, before, after) = (&cloud[&*key.id], &self.before[&*key.id], &self.after[&*key.id]);
            let story = format!("{}: {outcome:#?}\n{now:?}\n{:?}", key.id, account.writes());
            let kind = &Field::InstanceType;
            assert!(now[kind] == before[kind] || now[kind] == after[kind], "{story}");
            let is_down = now[&Field::State] != before[&Field::State];
            assert!(outcome.left_stopped || !is_down, "{story}");
            for (field, value) in &outcome.now {
                assert_eq!(now.get(field).unwrap_or(&Value::Absent), value, "{story}");
            }
            match outcome.status {
                Status::Applied => assert_eq!(now, after, "{story}"),
                Status::RolledBack | Status::Skipped | Status::Blocked => assert_eq!(now, before, "{story}"),
                Status::Failed => assert!(now == before || !outcome.now.is_empty(), "{story}"),
                Status::Unknown => assert!(outcome.resumable, "{story}"),
                Status::Planned => panic!("{story}"),
            }
            assert!(outcome.status == Status::Unknown || outcome.left_stopped == is_down, "{story}");
        }
        let stopped = |now: &&BTreeMap<Field, Value>| now[&Field::State] != "running".into();
        assert!(cloud.values().filter(stopped).count() <= 2, "both running instances are down");
    }

    async fn check_report(&self, account: &Account, report: &Report) {
        // Whatever AWS still had under way comes to rest.
        tokio::time::sleep(Duration::from_secs(1)).await;
        self.check(account, &report.outcomes);
        let all_applied = statuses(report) == [Status::Applied; 3];
        assert!(all_applied || report.error.is_some(), "{report:#?}");
        if report.run.is_some() {
            assert_eq!(journalled(account), report.outcomes);
        }
        assert_eq!(account.has_unfinished_run(), report.outcomes.values().any(|it| it.resumable));
    }

    async fn crash_and_resume(&self, fault: Fault, direction: Direction, chosen: impl Fn(&Call) -> bool) {
        self.at_each(chosen, async |account, index| {
            account.crash(self.preview.clone(), Rule::any(fault.clone()).skip(index), reached(index)).await;
            if self.calls[index].dry_run {
                assert!(!account.has_unfinished_run());
                return account.assert_no_writes();
            }
            let finished = journalled(account).len();
            assert_eq!(account.resume(direction).await.error, None);
            assert!(!account.has_unfinished_run());
            self.check(account, &journalled(account));
            for (position, (id, now)) in account.settings().iter().enumerate() {
                let is_new = direction == Direction::Forward || position < finished;
                assert_eq!(now, &if is_new { &self.after } else { &self.before }[id]);
            }
        })
        .await;
    }
}

fn reached(index: usize) -> impl Fn(&Sim) -> bool {
    move |sim| sim.calls().len() > SIGN_IN + index
}

fn journalled(account: &Account) -> BTreeMap<ResourceKey, Outcome> {
    let logs = account.session.run("last").unwrap().logs;
    logs.into_iter().filter_map(|(key, log)| Some((key, log.outcome?))).collect()
}

fn every(_: &Call) -> bool {
    true
}

#[tokio::test(start_paused = true)]
async fn trouble_at_any_call_of_the_preview_writes_nothing_and_plans_nothing_else() {
    let rehearsal = Rehearsal::new().await;
    for index in 0..rehearsal.reads.len() {
        for (fault, times) in [(refusal(), 1), (Fault::Throttle, 4), (Fault::LoseReply, 1), (Fault::Hang, 1)]
        {
            let account = Account::web(&FLEET).await;
            account.sim.inject(Rule::any(fault.clone()).skip(index).times(times));
            match account.session.preview(&web(full_refit())).await {
                Ok(preview) => {
                    assert_eq!(preview.plan.changes.len(), FLEET.len(), "{fault:?} at {index}");
                    for (change, usual) in preview.plan.changes.iter().zip(&rehearsal.preview.plan.changes) {
                        assert!(change.has_blocker() || change.steps == usual.steps, "{fault:?} at {index}");
                    }
                }
                Err(error) => assert_eq!(error.message, "cannot list instances"),
            }
            account.assert_no_writes();
        }
    }
}

#[tokio::test(start_paused = true)]
async fn refusal_of_any_one_call_is_outlasted_or_rolled_back() {
    let rehearsal = Rehearsal::new().await;
    rehearsal
        .at_each(every, async |account, index| {
            account.sim.inject(Rule::any(refusal()).skip(index).times(1));
            let report = account.apply(rehearsal.preview.clone()).await;
            rehearsal.check_report(account, &report).await;
            assert!(report.outcomes.values().all(|it| !it.left_stopped && !it.resumable));
            assert_eq!(report.error.is_some(), rehearsal.calls[index].is_write(), "{report:#?}");
        })
        .await;
}

#[tokio::test(start_paused = true)]
async fn action_refused_for_good_from_any_call_is_reported_truly() {
    let rehearsal = Rehearsal::new().await;
    rehearsal
        .at_each(every, async |account, index| {
            let action = &rehearsal.calls[index].action;
            let earlier = rehearsal.calls[..index].iter().filter(|call| call.action == *action).count();
            account.sim.inject(Rule::on(action, Fault::Deny).skip(earlier));
            let report = account.apply(rehearsal.preview.clone()).await;
            rehearsal.check_report(account, &report).await;
            if action != "StartInstances" {
                let states = account.sim.instances().into_iter().map(|it| it.state.name());
                assert_eq!(Vec::from_iter(states), ["running", "running", "stopped"]);
            }
        })
        .await;
}

#[tokio::test(start_paused = true)]
async fn throttling_at_any_call_only_delays_the_run() {
    let rehearsal = Rehearsal::new().await;
    rehearsal
        .at_each(every, async |account, index| {
            // More than the SDK retries by itself.
            account.sim.inject(Rule::any(Fault::Throttle).skip(index).times(5));
            let report = account.apply(rehearsal.preview.clone()).await;
            rehearsal.check_report(account, &report).await;
            assert_eq!((error(&report), account.settings()), ("", rehearsal.after.clone()));
        })
        .await;
}

#[tokio::test(start_paused = true)]
async fn reply_lost_at_any_call_only_delays_the_run() {
    let rehearsal = Rehearsal::new().await;
    rehearsal
        .at_each(every, async |account, index| {
            account.sim.inject(Rule::any(Fault::LoseReply).skip(index).times(1));
            let report = account.apply(rehearsal.preview.clone()).await;
            rehearsal.check_report(account, &report).await;
            assert_eq!((error(&report), account.settings()), ("", rehearsal.after.clone()));
        })
        .await;
}

#[tokio::test(start_paused = true)]
async fn crash_after_any_call_resumes_to_the_end() {
    Rehearsal::new().await.crash_and_resume(Fault::HangAfter, Direction::Forward, every).await;
}

/// A read that never arrived leaves what an unanswered one does, so this takes only the writes.
#[tokio::test(start_paused = true)]
async fn crash_before_any_write_arrives_resumes_either_way() {
    let rehearsal = Rehearsal::new().await;
    for direction in [Direction::Forward, Direction::Back] {
        rehearsal.crash_and_resume(Fault::Hang, direction, Call::is_write).await;
    }
}

#[tokio::test(start_paused = true)]
async fn crash_after_any_call_can_be_rolled_back() {
    Rehearsal::new().await.crash_and_resume(Fault::HangAfter, Direction::Back, every).await;
}

#[tokio::test(start_paused = true)]
async fn credentials_expiring_at_any_call_leave_a_run_that_resumes() {
    let rehearsal = Rehearsal::new().await;
    rehearsal
        .at_each(every, async |account, index| {
            account.sim.inject(Rule::any(Fault::Expired).skip(index));
            let report = account.apply(rehearsal.preview.clone()).await;
            rehearsal.check_report(account, &report).await;
            account.sim.clear_faults();
            if account.writes().is_empty() {
                return assert!(!account.has_unfinished_run());
            }
            assert_eq!(account.resume(Direction::Forward).await.error, None);
            assert_eq!(account.settings(), rehearsal.after);
            assert_eq!(account.session.run("last").unwrap().state(), RunState::Applied);
        })
        .await;
}

#[tokio::test(start_paused = true)]
async fn interrupt_at_any_call_restores_power_and_starts_nothing_new() {
    let rehearsal = Rehearsal::new().await;
    rehearsal
        .at_each(every, async |account, index| {
            let preview = rehearsal.preview.clone();
            // The last two are the read-back, which the run ends with.
            if index + 2 >= rehearsal.calls.len() {
                return;
            }
            let report =
                account.apply_and(preview, reached(index), async |control| control.interrupt()).await;
            rehearsal.check_report(account, &report).await;
            assert_eq!(error(&report), "interrupted");
            assert!(report.outcomes.values().all(|it| !it.left_stopped && !it.resumable));
            // At most the instance that the call was about has been touched since.
            let newest = rehearsal.calls[..=index]
                .iter()
                .filter(|call| !call.dry_run)
                .flat_map(|call| &call.ids)
                .max();
            assert!(account.sim.writes().iter().all(|call| call.ids.iter().max() <= newest));
        })
        .await;
}
