//! Works out what remains of an interrupted change. These are the parts that all kinds share.

use super::{
    findings::{abandon, resume_instead, start_or_abandon},
    verdict::shows_values,
};
use crate::kinds::{
    Kind,
    instance::{self, GroupField, InstanceAction, State, volumes::snapshots::is_snapshot},
};
use crate::model::{
    Action, Change, Code, Direction, Field, FieldChange, Finding, Known, Lookup, Needs, Outage, Role, Step,
    Values,
};

/// Compares the change with the resource as it is now. `finish` then adds what only its kind knows.
pub(crate) fn remaining(
    original: &Change,
    direction: Direction,
    lookup: &Lookup<'_>,
    finish: impl FnOnce(&mut Change),
) -> Change {
    remaining_after(original, direction, lookup, |_| {}, finish)
}

/// Like [`remaining`], where `known` first marks the steps that only the journal can tell about.
pub(crate) fn remaining_after(
    original: &Change,
    direction: Direction,
    lookup: &Lookup<'_>,
    known: impl FnOnce(&mut [Step]),
    finish: impl FnOnce(&mut Change),
) -> Change {
    let rules = original.key.kind.rules();
    let mut change =
        Change { resumed: Some(direction), fields: Vec::new(), findings: Vec::new(), ..original.clone() };
    if direction == Direction::Back {
        change.steps = rollback_steps(&original.steps);
        change.after = original.before.clone();
        (change.cost, change.type_note) = (None, None);
    }
    if lookup.resource(&change.key) == Known::Is(None) && !rules.may_be_missing(original) {
        change.report(Code::NotFound.blocker("it no longer exists").remedy(abandon()));
        return change;
    }
    let now = lookup.values(&change.key, &original.before);
    let Some(now) = change.required_read("its present state", now) else { return change };
    let exact = lookup.exact_values(&change.key, &original.before).value().unwrap_or_default();
    change.fields = FieldChange::between(&exact, &change.after);
    if change.field(&Field::InstanceType).is_none() {
        (change.cost, change.type_note) = (None, None);
    }
    change.findings.extend(moved(original, &change.after, &now));
    known(&mut change.steps);
    rules.mark_done(&mut change, lookup);
    finish(&mut change);
    change
}

/// A blocker for a value that is neither what the run found nor what it was to leave.
fn moved(original: &Change, goal: &Values, now: &Values) -> Option<Finding> {
    let (field, value) = now.iter().find(|(field, value)| match field {
        Field::State => **value == State::Terminated.into() && goal.get(field) != Some(value),
        // The run itself moves these for a while.
        Field::Target(_) | Field::Group(GroupField::Standby | GroupField::MinSize, _) => false,
        _ => original.before.get(field) != Some(value) && original.after.get(field) != Some(value),
    })?;
    if original.after.get(field) == Some(value) {
        let finding = Code::Irreversible.blocker("a terminated instance cannot come back");
        return Some(finding.remedy(resume_instead("")));
    }
    let finding = Code::Moved.blocker(format!("{field} is now {value}, which this run did not set"));
    let can_start = *field != Field::State && original.key.kind == Kind::Instance;
    Some(finding.remedy(if can_start { start_or_abandon(&original.key) } else { abandon() }))
}

/// The steps that reverse `forward`. Only those of the outage are themselves reversed on failure, so that an
/// instance that was running ends up running on one of the two types. The failure of any other step rolls
/// nothing back.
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
        (action, Some(back)) => Some(Step::one_way(back.clone()).keep_on_failure(!action.is_power())),
        (Action::Instance(InstanceAction::Start), None) => Some(Step::one_way(InstanceAction::Stop)),
        (Action::Instance(InstanceAction::Stop), None) => Some(Step::one_way(InstanceAction::Start)),
        (_, None) => None,
    };
    let (opening, closing) = surroundings(forward);
    let inner = forward.iter().filter(|step| !opening.contains(step) && !closing.contains(step));
    let mut steps: Vec<_> = inner.rev().filter_map(mirrored).collect();
    // A resize that was to end stopped has no start to mirror, but its rollback still needs a stop.
    if was_running
        && !steps.iter().any(|step| step.role == Role::Debt)
        && let Some(position) = steps.iter().position(|step| step.action.needs_outage())
    {
        steps.insert(position, instance::stop_for_outage());
    }
    // A rollback waits only where that makes it safe to put the instance back.
    let waits =
        closing.iter().any(|step| step.action.is_hook() || step.action.policy().needs != Needs::Nothing);
    let closing = closing.into_iter().filter(|step| waits || step.role != Role::Gate);
    let up = steps.iter().rposition(|step| step.action.is_power()).map_or(0, |start| start + 1);
    steps.splice(up..up, closing.map(|step| step.clone().keep_on_failure(true)));
    let down = steps.iter().position(|step| step.action.is_power()).unwrap_or(0);
    steps.splice(down..down, opening.into_iter().cloned());
    steps
}

/// The steps that take an instance out of service before its outage, and those that put it back afterwards.
/// They are the same in both directions.
fn surroundings(steps: &[Step]) -> (Vec<&Step>, Vec<&Step>) {
    let comes_up =
        |step: &Step| step.action == InstanceAction::Start || step.action == InstanceAction::Reboot;
    let down = steps.iter().position(|step| step.action.interrupts_service());
    let Some((down, up)) = down.zip(steps.iter().position(comes_up)) else { return Default::default() };
    let surrounds = |step: &&Step| {
        step.action.values().is_none() && !step.action.is_power() && !is_snapshot(&step.action)
    };
    (steps[..down].iter().filter(surrounds).collect(), steps[up..].iter().filter(surrounds).collect())
}

pub(crate) fn mark_set_values(change: &mut Change, lookup: &Lookup<'_>) {
    for step in &mut change.steps {
        step.done = shows_values(&step.action, &change.key, lookup).value() == Some(true);
    }
}

/// The confirmed steps less any that have been done since. `None` if more has become necessary, or
/// if somebody has set a value that the preview did not show.
pub(crate) fn still_remaining(confirmed: &Change, values: &Values, lookup: &Lookup<'_>) -> Option<Vec<Step>> {
    let is_unexpected = |difference: &FieldChange| match difference.field {
        Field::State => difference.before == State::Terminated.into(),
        _ => !confirmed.fields.contains(difference),
    };
    if FieldChange::between(values, &confirmed.after).iter().any(is_unexpected) {
        return None;
    }
    let mut now = confirmed.clone();
    confirmed.key.kind.rules().mark_done(&mut now, lookup);
    let merge = |(confirmed, now): (&Step, Step)| match now.action.of_instance() {
        _ if confirmed.done && !now.done => None,
        Some(InstanceAction::Start | InstanceAction::Register(_) | InstanceAction::Group(..)) => {
            Some(confirmed.clone())
        }
        _ => Some(now),
    };
    confirmed.steps.iter().zip(now.steps).map(merge).collect()
}
