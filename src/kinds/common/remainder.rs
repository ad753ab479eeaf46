//! What remains of a change to an instance or a compute environment that was cut short.

use super::{
    findings::{ABANDON, unknown},
    watch,
};
use crate::kinds::{
    batch,
    instance::{self, State},
};
use crate::model::{
    Action, Change, ChangeLog, Code, Direction, Field, FieldChange, Finding, Known, Lookup, Outage, Role,
    Step, StepState, Values,
};

pub(crate) fn resume_change(
    original: &Change,
    log: &ChangeLog,
    direction: Direction,
    lookup: &Lookup<'_>,
) -> Change {
    let mut change =
        Change { resumed: Some(direction), fields: Vec::new(), findings: Vec::new(), ..original.clone() };
    if direction == Direction::Back {
        change.steps = rollback_steps(&original.steps);
        change.after = original.before.clone();
        (change.cost, change.type_note) = (None, None);
    }
    if lookup.resource(&change.key) == Known::Is(None) && !batch::creates_or_deletes(original) {
        change.findings.push(Code::NotFound.blocker("it no longer exists").remedy(ABANDON));
        return change;
    }
    let now = match lookup.values(&change.key, &original.before) {
        Known::Is(now) => now,
        Known::Unread => return change,
        Known::Failed(error) => {
            change.findings.push(unknown("its present state", error));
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
    let was_up =
        last_power.is_some_and(|step| step.action == Action::Start && step.state == StepState::Settled);
    if was_up
        && instance::watch::instance(&change.key, lookup).is_some_and(instance::watch::was_stopped_by_hand)
    {
        let finding = Code::Moved.blocker("somebody else has stopped it since this run started it");
        change.findings.push(finding.remedy(format!("`refit start` still works on it, and {ABANDON}")));
    }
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
    change.findings.extend(batch::on_resume(original, &change, lookup));
    // Only a warning: waiting needs no consent, and the stop is forced only if that is allowed.
    if log.stuck && watch::can_force(&change.key, lookup) {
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
        Field::State => finding.remedy(ABANDON),
        _ => finding.remedy(format!("`refit start` still works on it, and {ABANDON}")),
    })
}

/// What it costs to stop an instance that is still running, or running again on another type.
fn outage(original: &Change, lookup: &Lookup<'_>) -> Vec<Finding> {
    let running =
        instance::watch::instance(&original.key, lookup).filter(|it| it.state.heading() == State::Running);
    let Some(running) = running else { return Vec::new() };
    let downtime = original.findings.iter().filter(|finding| finding.code == Code::Downtime).cloned();
    downtime.chain(instance::of_stop(running, lookup)).collect()
}

/// The steps that reverse `forward`. Only the outage among them is itself reversed if it fails, so
/// that what was running runs on one type or the other. Any other failure holds nothing up.
fn rollback_steps(forward: &[Step]) -> Vec<Step> {
    let was_running = forward.iter().any(|step| step.role == Role::Debt);
    let mirrored = |step: &Step| match (&step.action, &step.compensation) {
        (action, Some(back)) if was_running && (action.is_power() || action.needs_outage()) => {
            let role = match back.policy().outage {
                Outage::Begins => Role::Debt,
                Outage::Ends => Role::PointOfNoReturn,
                Outage::Required | Outage::Unrelated => Role::Reversible,
            };
            Some(Step::reversible(back.clone(), action.clone()).marked(role))
        }
        (action, Some(back)) => Some(Step::one_way(back.clone()).keeping(!action.is_power())),
        (Action::Start, None) => Some(Step::one_way(Action::Stop)),
        (Action::Stop, None) => Some(Step::one_way(Action::Start)),
        _ => None,
    };
    let mut steps: Vec<_> = forward.iter().rev().filter_map(mirrored).collect();
    // A resize that was to end stopped has no start to mirror, yet its rollback owes one all the same.
    if was_running
        && !steps.iter().any(|step| step.role == Role::Debt)
        && let Some(position) = steps.iter().position(|step| step.action.needs_outage())
    {
        steps.insert(position, instance::stop_for_outage());
    }
    steps
}

/// Marks the steps whose effect the cloud shows. The journal only says what was attempted.
fn mark_done(change: &mut Change, lookup: &Lookup<'_>) {
    let state =
        instance::watch::instance(&change.key, lookup).map_or(State::Unknown, |instance| instance.state);
    for step in &mut change.steps {
        step.done = watch::shows(&step.action, &change.key, lookup).value() == Some(true);
    }
    batch::reopen_after_create(&mut change.steps);
    let must_stop = change.remaining_steps().any(|step| step.action.needs_outage())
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
pub(crate) fn still_remaining(confirmed: &Change, values: &Values, lookup: &Lookup<'_>) -> Option<Vec<Step>> {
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
