//! Runs the changes of a plan wave by wave, and halts the rollout when one goes wrong.

use std::collections::BTreeMap;

use futures_util::future::join_all;

use super::{runner::Runner, shared::Shared};
use crate::model::{Change, Finding, Grade, Observation, Outcome, Report, ResourceKey, Run, Status};

/// As many as one poll can cover.
const CHANGES_AT_ONCE: usize = 200;

/// What an earlier attempt touched, then all that needs no rollout, then the rollout's batches.
fn waves(run: &Run) -> Vec<Vec<&Change>> {
    let (touched, fresh): (Vec<_>, Vec<_>) =
        run.plan.changes.iter().partition(|change| change.resumed.is_some());
    let (rolling, at_once): (Vec<_>, Vec<_>) = fresh.into_iter().partition(|change| change.is_rolling());
    let waves = touched.chunks(CHANGES_AT_ONCE).chain(at_once.chunks(CHANGES_AT_ONCE));
    waves.chain(rolling.chunks(run.plan.rollout.batch.get())).map(<[_]>::to_vec).collect()
}

/// Gives the outcome that the remaining changes got, if the run halted.
pub(super) async fn run_waves(
    shared: &Shared<'_>,
    probed: &BTreeMap<ResourceKey, Finding>,
    report: &mut Report,
) -> Option<Outcome> {
    let mut halt: Option<Outcome> = None;
    let mut failures = 0;
    for wave in waves(shared.run) {
        let runs: Vec<_> = wave
            .iter()
            .map(|change| run_change(shared, change, probed.get(&change.key), halt.clone()))
            .collect();
        for (change, (outcome, seen)) in wave.into_iter().zip(join_all(runs).await) {
            let skipped = |why: &str| {
                Outcome::new(Status::Skipped, format!("not started, since {} {why}", change.label()))
            };
            if outcome.resumable && halt.as_ref().is_none_or(|halt| !halt.resumable) {
                let why = if outcome.status == Status::Unknown { "is in doubt" } else { "did not finish" };
                halt = Some(Outcome { resumable: true, ..skipped(why) });
            } else if change.is_rolling()
                && matches!(outcome.status, Status::Failed | Status::RolledBack)
                && !outcome.is_as_planned(change)
            {
                failures += 1;
                let clean = outcome.status == Status::RolledBack
                    || (outcome.now == change.before && outcome.downtime_seconds.is_none());
                if !clean || failures > shared.run.plan.rollout.max_failures {
                    halt = halt.or_else(|| Some(skipped("failed")));
                }
            }
            report.outcomes.insert(change.key.clone(), outcome);
            report.after.get_or_insert_default().extend(seen);
        }
    }
    halt
}

async fn run_change(
    shared: &Shared<'_>,
    change: &Change,
    probed: Option<&Finding>,
    halt: Option<Outcome>,
) -> (Outcome, Observation) {
    let runner = Runner::new(shared, change, probed.cloned().into_iter().collect());
    let not_started = |why: &str| Outcome::new(Status::Skipped, format!("not started, since {why}"));
    let outcome = match (probed, halt, runner.reason_to_halt()) {
        _ if change.resumed.is_some() => return runner.run().await,
        _ if change.steps.is_empty() => not_started("it was dropped from the run"),
        (Some(finding), ..) if finding.grade == Grade::Blocker => Outcome::blocked_by(finding.clone()),
        // An interrupt rolls back what is in flight, which is no failure of that instance.
        (_, Some(halt), reason) if halt.resumable || reason.is_none() => halt,
        (_, _, Some(reason)) => not_started(reason),
        (_, _, None) => return runner.run().await,
    };
    runner.end(outcome).await
}
