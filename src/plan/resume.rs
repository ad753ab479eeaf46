//! What remains of an unfinished run, going by its journal and by what the cloud shows now.

use std::collections::BTreeMap;

use crate::kinds::{
    common::findings::abandon,
    instance::{InstanceAction, State, floor},
    stack::StackAction,
};
use crate::model::{
    Action, Change, ChangeLog, Code, Direction, Field, Finding, Lookup, MinHealthy, Plan, Purpose, Rollout,
    Run,
};

pub fn resume<'a>(run: &'a Run, direction: Direction, lookup: &Lookup<'_>) -> Plan {
    let failures = run.rollout_failures();
    let halted = failures > run.plan.rollout.max_failures
        || run.outcomes().any(|outcome| outcome.left_stopped && !outcome.resumable);
    let is_disturbed =
        |group| run.changes().any(|(it, log)| it.standby() == Some(group) && log.has_unpaid(it));
    let remaining = |(change, log): (&'a Change, &ChangeLog)| {
        if !log.steps.is_empty() {
            // A change that had begun to roll back carries on rolling back.
            let direction = if log.rolling_back { Direction::Back } else { direction };
            change.key.kind.rules().resume(change, log, direction, lookup)
        } else if direction == Direction::Back || (halted && change.is_rolling()) {
            Change { key: change.key.clone(), name: change.name.clone(), ..Change::default() }
        } else if change.standby().is_some_and(is_disturbed) {
            // Its group's sizes are not back yet, so it can be checked only when its turn comes.
            change.clone()
        } else {
            let mut change = change.clone();
            // What this run has drained is not back yet. The floor is checked again before each batch.
            let rollout = Rollout { min_healthy: MinHealthy::Count(0), ..run.plan.rollout };
            let rechecked = change.key.kind.rules().recheck(&change, rollout, lookup);
            let stale = rechecked.value().and_then(Result::err);
            // A new preview is no remedy here: this run would block it.
            change.findings.splice(..0, stale.map(|stale| stale.remedy(abandon())));
            change
        }
    };
    let originals: BTreeMap<_, _> = run.plan.changes.iter().map(|it| (&it.key, it)).collect();
    let mut changes: Vec<_> = run
        .changes()
        .filter(|(_, log)| log.is_open())
        .map(|open| lookup.within(&open.0.key.scope, || remaining(open)))
        .collect();
    for change in &mut changes {
        let original = originals.get(&change.key).filter(|_| !change.steps.is_empty());
        change.findings.splice(..0, original.and_then(|it| unexplained_step(it)));
    }
    // What may be down comes first.
    changes.sort_by_key(|change| change.resumed.is_none());
    hold_rollout(&mut changes, lookup);
    floor::check_resumed(&mut changes, run.plan.rollout.min_healthy, lookup);
    // The failures before the break still count.
    let max_failures = run.plan.rollout.max_failures.saturating_sub(failures);
    Plan {
        scope: run.plan.scope.clone(),
        purpose: Purpose::Resume { run: run.id.clone(), accepted: run.consent.clone() },
        rollout: Rollout { max_failures, ..run.plan.rollout },
        matched: run.changes().filter_map(|(change, log)| log.subject(change)).collect(),
        changes,
        ..Plan::default()
    }
}

/// A stored plan can come from a team's bucket, where others write. Its diff and risks must account for its steps.
fn unexplained_step(change: &Change) -> Option<Finding> {
    let is_unexplained = |action: &&Action| {
        let destroys =
            **action == InstanceAction::Terminate || action.of_stack() == Some(&StackAction::Delete);
        let sets_more =
            || action.values().iter().flatten().any(|(field, _)| !change.after.contains_key(field));
        (destroys && !change.has_risk(Code::Terminate)) || (change.launch().is_none() && sets_more())
    };
    let says_so = change.has_risk(Code::Downtime)
        || change.launch().is_some()
        || change.field(&Field::State).is_some()
        || change
            .before
            .get(&Field::State)
            .is_some_and(|it| *it != State::Running.into() || change.only_restarts());
    let outage = change.steps.iter().map(|step| &step.action).find(|it| it.interrupts_service() && !says_so);
    let compensations = change.steps.iter().filter_map(|step| step.compensation.as_ref());
    let action =
        change.steps.iter().map(|step| &step.action).chain(compensations).find(is_unexplained).or(outage)?;
    let message = format!("the stored plan would {action}, which its own diff does not account for");
    Some(Code::Mismatch.blocker(message).remedy(abandon()))
}

/// No more instances are stopped while one that cannot be resumed is still down.
fn hold_rollout(changes: &mut [Change], lookup: &Lookup<'_>) {
    let is_stranded = |change: &&Change| {
        change.resumed.is_some()
            && change.has_blocker()
            && change.has_debt()
            && !super::is_in_service(&change.key, lookup)
    };
    let Some(down) = changes.iter().find(is_stranded) else { return };
    let finding = Code::UnfinishedRun
        .blocker(format!("{} is still down, so the rollout goes no further", down.label()))
        .remedy("start that one first, or abandon the run");
    for change in changes.iter_mut().filter(|change| change.resumed.is_none() && change.is_rolling()) {
        change.findings.insert(0, finding.clone());
    }
}
