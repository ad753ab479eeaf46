//! What remains of an unfinished run, going by its journal and by what the cloud shows now.

use super::{environment, instance, recheck, settle, unknown};
use crate::model::{
    Action, Change, ChangeLog, Code, Direction, Field, FieldChange, Finding, Known, Lookup, Outcome, Plan,
    Purpose, Rollout, Run, State, Status, Step, Values,
};

pub(super) const LET_GO: &str = "`refit resume --abandon` lets go of it";

pub fn resume(run: &Run, direction: Direction, lookup: &Lookup<'_>) -> Plan {
    let failed = |log: &ChangeLog| {
        let for_good =
            |it: &Outcome| !it.resumable && matches!(it.status, Status::Failed | Status::RolledBack);
        log.rolling_back || log.outcome.as_ref().is_some_and(for_good)
    };
    let failures = run.changes().filter(|(change, log)| change.is_rolling() && failed(log)).count();
    let halted = failures > run.plan.rollout.max_failures
        || run.outcomes().any(|outcome| outcome.left_stopped && !outcome.resumable);
    let remaining = |(change, log): (&Change, &ChangeLog)| {
        if !log.steps.is_empty() && change.launch().is_some() {
            instance::fleet::resumed(change, log, direction)
        } else if !log.steps.is_empty() {
            // What had begun to roll back did so for a reason, and carries on that way.
            touched(change, log, if log.rolling_back { Direction::Back } else { direction }, lookup)
        } else if direction == Direction::Back || (halted && change.is_rolling()) {
            Change { key: change.key.clone(), name: change.name.clone(), ..Change::default() }
        } else {
            let mut change = change.clone();
            let stale = recheck(&change, run.plan.rollout, lookup).value().and_then(Result::err);
            // A new preview is no remedy here: this run would block it.
            change.findings.splice(..0, stale.map(|stale| stale.remedy(LET_GO)));
            change
        }
    };
    let mut changes: Vec<_> = run
        .changes()
        .filter(|(_, log)| log.is_open())
        .map(|open| lookup.within(&open.0.key.scope, || remaining(open)))
        .collect();
    // What may be down comes first.
    changes.sort_by_key(|change| change.resumed.is_none());
    hold_rollout(&mut changes, lookup);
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

/// No more instances are stopped while one that cannot be resumed is still down.
fn hold_rollout(changes: &mut [Change], lookup: &Lookup<'_>) {
    let is_stranded = |change: &&Change| {
        change.resumed.is_some()
            && change.has_blocker()
            && change.steps.iter().any(Step::owes_a_start)
            && lookup.value(&change.key, &Field::State).value() != Some(State::Running.into())
    };
    let Some(down) = changes.iter().find(is_stranded) else { return };
    let finding = Code::UnfinishedRun
        .blocker(format!("{} is still down, so the rollout goes no further", down.label()))
        .remedy("start that one first, or abandon the run");
    for change in changes.iter_mut().filter(|change| change.resumed.is_none() && change.is_rolling()) {
        change.findings.insert(0, finding.clone());
    }
}

fn touched(original: &Change, log: &ChangeLog, direction: Direction, lookup: &Lookup<'_>) -> Change {
    if original.stack.is_some() {
        return super::stack::touched(original, log, direction, lookup);
    }
    let mut change =
        Change { resumed: Some(direction), fields: Vec::new(), findings: Vec::new(), ..original.clone() };
    if direction == Direction::Back {
        change.steps = way_back(&original.steps);
        change.after = original.before.clone();
        (change.cost, change.type_note) = (None, None);
    }
    if lookup.resource(&change.key) == Known::Is(None) && !environment::comes_or_goes(original) {
        change.findings.push(Code::NotFound.blocker("it no longer exists").remedy(LET_GO));
        return change;
    }
    let now = match lookup.values(&change.key, &original.before) {
        Known::Is(now) => now,
        Known::Unread => return change,
        Known::Failed(fault) => {
            change.findings.push(unknown("its present state", fault));
            return change;
        }
    };
    let exact = lookup.exact_values(&change.key, &original.before).value().unwrap_or_default();
    change.fields = FieldChange::between(&exact, &change.after);
    if change.field(&Field::InstanceType).is_none() {
        (change.cost, change.type_note) = (None, None);
    }
    change.findings.extend(moved(original, &change.after, &now));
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
    if change.remaining_steps().any(|step| matches!(step.action, Action::Stop | Action::Terminate)) {
        // The run may be days old, so what a stop costs is worked out afresh.
        let stops = change.remaining_steps().any(|step| step.action == Action::Stop);
        let fresh = if stops { outage(original, lookup) } else { Vec::new() };
        // Only what runs has downtime still to come.
        let standing = |old: &&Finding| {
            direction == Direction::Forward
                && old.code != Code::Downtime
                && !fresh.iter().any(|it| it.code == old.code)
        };
        change.findings.extend(original.findings.iter().filter(standing).cloned());
        change.findings.extend(fresh);
        change.findings.sort_by_key(|finding| (finding.grade, finding.code));
    }
    change.findings.extend(environment::on_resume(original, &change, lookup));
    // Only a warning: waiting needs no consent, and the stop is forced only if that is allowed.
    if log.stuck && settle::in_transition(&change.key, lookup).value() == Some(true) {
        let finding =
            Code::ForceStop.warning("its stop is stuck, and refit goes on waiting unless you force it");
        change.findings.push(finding.remedy("--allow force-stop forces it, which can lose unsaved data"));
    }
    change
}

/// A value that is neither what the run found nor what it was to leave.
fn moved(original: &Change, goal: &Values, now: &Values) -> Option<Finding> {
    let (field, value) = now.iter().find(|(field, value)| match field {
        Field::State => **value == State::Terminated.into() && goal.get(field) != Some(value),
        _ => original.before.get(field) != Some(value) && original.after.get(field) != Some(value),
    })?;
    if original.after.get(field) == Some(value) {
        let finding = Code::Irreversible.blocker("a terminated instance cannot come back");
        return Some(finding.remedy("resume without --rollback to close the run"));
    }
    let finding = Code::Moved.blocker(format!("{field} is now {value}, which this run did not set"));
    Some(match field {
        Field::State => finding.remedy(LET_GO),
        _ => finding.remedy(format!("`refit start` still works on it, and {LET_GO}")),
    })
}

/// What it costs to stop an instance that is still running, or running again on another type.
fn outage(original: &Change, lookup: &Lookup<'_>) -> Vec<Finding> {
    let running = settle::instance(&original.key, lookup).filter(|it| it.state.heading() == State::Running);
    let Some(running) = running else { return Vec::new() };
    let downtime = original.findings.iter().filter(|finding| finding.code == Code::Downtime).cloned();
    downtime.chain(instance::of_stop(running, lookup)).collect()
}

/// The steps that reverse `forward`. Only the outage among them is itself reversed if it fails, so
/// that what was running runs on one type or the other. Any other failure holds nothing up.
fn way_back(forward: &[Step]) -> Vec<Step> {
    let was_running = forward.iter().any(Step::owes_a_start);
    let mirrored = |step: &Step| match (&step.action, &step.compensation) {
        (action, Some(back)) if was_running && (action.is_power() || action.needs_stopped()) => {
            Some(Step::reversible(back.clone(), action.clone()))
        }
        (action, Some(back)) => Some(Step::one_way(back.clone()).keeping(!action.is_power())),
        (Action::Start, None) => Some(Step::one_way(Action::Stop)),
        (Action::Stop, None) => Some(Step::one_way(Action::Start)),
        _ => None,
    };
    let mut steps: Vec<_> = forward.iter().rev().filter_map(mirrored).collect();
    // A resize that was to end stopped has no start to mirror, yet its way back owes one all the same.
    if was_running
        && !steps.iter().any(Step::owes_a_start)
        && let Some(position) = steps.iter().position(|step| step.action.needs_stopped())
    {
        steps.insert(position, Step::reversible(Action::Stop, Action::Start));
    }
    steps
}

/// Marks the steps whose effect the cloud shows. The journal only says what was attempted.
fn mark_done(change: &mut Change, lookup: &Lookup<'_>) {
    let state = settle::instance(&change.key, lookup).map_or(State::Unknown, |instance| instance.state);
    for step in &mut change.steps {
        step.done = settle::shows(&step.action, &change.key, lookup).value() == Some(true);
    }
    environment::reopen_after_create(&mut change.steps);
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

/// The confirmed steps less any that have been done since. `None` if more has become necessary, or
/// if somebody has set a value that the preview did not show.
pub(super) fn still_remaining(confirmed: &Change, values: &Values, lookup: &Lookup<'_>) -> Option<Vec<Step>> {
    let unforeseen = |short: &FieldChange| match short.field {
        Field::State => short.before == State::Terminated.into(),
        _ => !confirmed.fields.contains(short),
    };
    if FieldChange::between(values, &confirmed.after).iter().any(unforeseen) {
        return None;
    }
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
