//! Holds a plan to the config's guards. They ask nothing of a resource but its tags, so they hold
//! for every kind.

use crate::kinds::instance::{InstanceAction, State};
use crate::model::{
    Action, Change, ChangeLog, Code, Fate, Field, Finding, Guard, Lookup, Outcome, Plan, ResourceKey, Status,
    StepState, once_settled,
};

const FROM_GUARDS: [Code; 3] = [Code::OffLimits, Code::TooMany, Code::Restart];

/// Replaces the findings that come from guards, so a plan can be held to them again at any time.
pub fn enforce(
    plan: &mut Plan,
    guard: &Guard,
    lookup: &Lookup<'_>,
    refit_stopped: impl Fn(&ResourceKey) -> bool,
) {
    for change in &mut plan.changes {
        change.findings.retain(|finding| !FROM_GUARDS.contains(&finding.code));
    }
    let most = guard.max_resources.map_or(usize::MAX, usize::from);
    let guards_all =
        guard.read_only || guard.confirm.is_some() || plan.changes.iter().map(size).sum::<usize>() > most;
    let mut counted = Vec::new();
    for change in plan.changes.iter_mut().filter(|change| !change.steps.is_empty()) {
        let excluded = off_limits(change, guard, lookup);
        if (guards_all || excluded.is_some()) && is_restart(change, guard, lookup, &refit_stopped) {
            let finding = Code::Restart.warning("refit stopped it, so no guard keeps it from starting");
            change.findings.push(finding);
            continue;
        }
        change.findings.splice(..0, excluded);
        if !change.has_blocker() {
            counted.push(change);
        }
    }
    // All are blocked, since leaving some out would apply a part that nobody chose.
    let total: usize = counted.iter().map(|change| size(change)).sum();
    if total > most {
        let finding = Code::TooMany
            .blocker(format!("the plan changes {total} resources, and a guard allows {most}"))
            .remedy("change fewer at a time, or raise `max_resources` in the config");
        counted.into_iter().for_each(|change| change.findings.insert(0, finding.clone()));
    }
}

/// A stack's update counts as the instances that it takes down.
fn size(change: &Change) -> usize {
    change.taken_down().count().max(1)
}

/// The blocker for a resource that has one of the guard's tags.
pub fn off_limits(change: &Change, guard: &Guard, lookup: &Lookup<'_>) -> Option<Finding> {
    if change.findings.iter().any(|finding| finding.code == Code::Restart) {
        return None;
    }
    for (key, instance) in change.taken_down() {
        if let Some(tag) = lookup.resource(&key).value().flatten().and_then(|it| guard.excluding(it.tags())) {
            let message = format!("it would resize {}, whose tag {tag} puts it off limits", instance.label());
            return Some(Code::OffLimits.blocker(message).remedy("see `off_limits` in the config"));
        }
    }
    let tag = guard.excluding(match change.launch() {
        Some(launch) => &launch.tags,
        None if change.fate() == Some(Fate::Created) => &change.edit.tags.set,
        None => lookup.resource(&change.key).value()??.tags(),
    })?;
    let finding = Code::OffLimits.blocker(format!("its tag {tag} puts it off limits"));
    Some(finding.remedy("leave it out, or see `off_limits` in the config"))
}

fn is_restart(
    change: &Change,
    guard: &Guard,
    lookup: &Lookup<'_>,
    refit_stopped: impl Fn(&ResourceKey) -> bool,
) -> bool {
    let writes = || change.remaining_steps().map(|step| &step.action).filter(|action| action.writes());
    let registers = |action: &Action| matches!(action, Action::Instance(InstanceAction::Register(_)));
    // A resume may always put back what its run took out.
    if change.resumed.is_some()
        && writes().any(registers)
        && writes().all(|it| registers(it) || *it == InstanceAction::Start)
    {
        return true;
    }
    if !writes().any(|action| *action == InstanceAction::Start) {
        return false;
    }
    if writes().all(|action| *action == InstanceAction::Start) {
        return refit_stopped(&change.key);
    }
    // An outage that is under way may be seen through, unless nothing may be changed at all.
    let is_up = super::is_in_service(&change.key, lookup);
    change.resumed.is_some() && change.has_debt() && !is_up && !guard.read_only
}

/// Whether the last that these logs, newest first, did to their resource's power was to stop it.
pub fn last_stopped(logs: &[ChangeLog]) -> bool {
    let mut steps = logs.iter().flat_map(|log| log.steps.iter().rev().map(move |step| (log, step)));
    let stopped = steps.find_map(|(log, step)| match (step.action.of_instance()?, &step.state) {
        (InstanceAction::Stop | InstanceAction::ForceStop, StepState::Failed(_))
            if !log.has_settled(&InstanceAction::Stop.into()) =>
        {
            log.outcome.as_ref().map_or(Some(true), failed_stop_acted)
        }
        (InstanceAction::Stop | InstanceAction::ForceStop, _) => Some(true),
        (InstanceAction::Start, StepState::Settled) => Some(false),
        _ => None,
    });
    stopped == Some(true)
}

/// A stop can fail and still take effect. `None` if the outcome tells nothing of the instance's power.
fn failed_stop_acted(outcome: &Outcome) -> Option<bool> {
    match (outcome.status, once_settled(&outcome.now).get(&Field::State)) {
        _ if outcome.left_stopped => Some(true),
        (Status::Unknown, _) => Some(true),
        (Status::Blocked, _) | (_, None) => None,
        (_, Some(state)) => Some(*state == State::Stopped.into()),
    }
}
