//! What remains of an unfinished run, going by its journal and by what the cloud shows now.

use super::{recheck, settle, unknown};
use crate::model::{
    Action, Change, ChangeLog, Code, Direction, Field, FieldChange, Known, Lookup, Plan, Purpose, Run, State,
    Status, Step,
};

pub fn resume(run: &Run, direction: Direction, lookup: &Lookup<'_>) -> Plan {
    let failed = |log: &ChangeLog| {
        log.rolling_back
            || log.outcome.as_ref().is_some_and(|it| matches!(it.status, Status::Failed | Status::RolledBack))
    };
    let failures = run.changes().filter(|(change, log)| change.is_rolling() && failed(log)).count();
    let halted = failures > run.plan.rollout.max_failures;
    let remaining = |(change, log): (&Change, &ChangeLog)| {
        if !log.steps.is_empty() {
            // What had begun to roll back did so for a reason, and carries on that way.
            touched(change, log, if log.rolling_back { Direction::Back } else { direction }, lookup)
        } else if direction == Direction::Back || (halted && change.is_rolling()) {
            Change { key: change.key.clone(), name: change.name.clone(), ..Change::default() }
        } else {
            let mut change = change.clone();
            let stale = recheck(&change, run.plan.rollout, lookup).value().and_then(Result::err);
            change.findings.splice(..0, stale);
            change
        }
    };
    let mut changes: Vec<_> = run.changes().filter(|(_, log)| log.is_open()).map(remaining).collect();
    // What may be down comes first.
    changes.sort_by_key(|change| change.resumed.is_none());
    Plan {
        scope: run.plan.scope.clone(),
        purpose: Purpose::Resume { run: run.id.clone(), accepted: run.consent.clone() },
        rollout: run.plan.rollout,
        matched: run.plan.changes.iter().map(|change| change.key.clone()).collect(),
        changes,
    }
}

fn touched(original: &Change, log: &ChangeLog, direction: Direction, lookup: &Lookup<'_>) -> Change {
    let mut change =
        Change { resumed: Some(direction), fields: Vec::new(), findings: Vec::new(), ..original.clone() };
    if direction == Direction::Back {
        change.steps = original.steps.iter().rev().filter_map(mirrored).collect();
        change.after = original.before.clone();
        (change.cost, change.type_note) = (None, None);
    }
    let now = match lookup.values(&change.key, &original.before) {
        Known::Is(now) => now,
        Known::Unread => return change,
        Known::Failed(fault) => {
            change.findings.push(unknown("its present state", fault));
            return change;
        }
    };
    change.fields = FieldChange::between(&now, &change.after);
    if change.field(&Field::InstanceType).is_none() {
        (change.cost, change.type_note) = (None, None);
    }
    let moved = now.iter().find(|(field, value)| match field {
        Field::State => **value == State::Terminated.into() && change.after.get(field) != Some(value),
        _ => original.before.get(field) != Some(value) && original.after.get(field) != Some(value),
    });
    if let Some((field, value)) = moved {
        let finding = Code::Moved.blocker(format!("{field} is now {value}, which this run did not set"));
        change.findings.push(
            finding.remedy("`refit start` still works on it, and `refit resume --abandon` lets go of it"),
        );
    }
    mark_done(&mut change, lookup);
    let last_power = log.steps.iter().rev().find(|step| step.action.is_power());
    let may_be_stopping = last_power.is_some_and(|step| step.action != Action::Start);
    let mut restarts = false;
    for step in &mut change.steps {
        match step.action {
            // `running` may be an old read, and starting what runs does no harm.
            Action::Start => {
                step.done &= !may_be_stopping;
                restarts = !step.done;
            }
            Action::AwaitChecks => step.done = !restarts && log.has_settled(&step.action),
            Action::Reboot => step.done = log.has_settled(&step.action),
            _ => {}
        }
    }
    if direction == Direction::Forward
        && change.remaining_steps().any(|step| matches!(step.action, Action::Stop | Action::Terminate))
    {
        change.findings.extend(original.findings.iter().cloned());
    }
    change
}

/// The step that reverses `step`, which is itself reversed if the way back fails.
fn mirrored(step: &Step) -> Option<Step> {
    match (&step.action, &step.compensation) {
        (action, Some(compensation)) => Some(Step::reversible(compensation.clone(), action.clone())),
        (Action::Start, None) => Some(Step::one_way(Action::Stop)),
        (Action::Stop, None) => Some(Step::one_way(Action::Start)),
        _ => None,
    }
}

/// Marks the steps whose effect the cloud shows. The journal only says what was attempted.
fn mark_done(change: &mut Change, lookup: &Lookup<'_>) {
    let state = settle::instance(&change.key, lookup).map_or(State::Unknown, |instance| instance.state);
    for step in &mut change.steps {
        step.done = settle::shows(&step.action, &change.key, lookup).value() == Some(true);
    }
    let must_stop = change.remaining_steps().any(|step| step.action.needs_stopped())
        || !change.steps.iter().any(|step| step.action == Action::Start);
    let mut stops = false;
    for step in &mut change.steps {
        match step.action {
            Action::Stop => {
                step.done = state == State::Stopped || (!must_stop && state != State::Stopping);
                stops = !step.done;
            }
            Action::Start => step.done = state == State::Running && !stops,
            Action::Terminate => step.done = state == State::Terminated,
            _ => {}
        }
    }
}

/// The confirmed steps less any that have been done since. `None` if more has become necessary.
pub(super) fn still_remaining(confirmed: &Change, lookup: &Lookup<'_>) -> Option<Vec<Step>> {
    let mut now = confirmed.clone();
    mark_done(&mut now, lookup);
    let merge = |(confirmed, now): (&Step, Step)| match now.action {
        Action::AwaitChecks | Action::Reboot => Some(confirmed.clone()),
        _ if confirmed.done && !now.done => None,
        Action::Start => Some(confirmed.clone()),
        _ => Some(now),
    };
    confirmed.steps.iter().zip(now.steps).map(merge).collect()
}
