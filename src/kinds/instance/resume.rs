//! Resumes a change to an instance: which power steps remain, and what a stop would now lose.

use super::{
    InstanceAction::{AwaitChecks, AwaitHealthy, Drain, Reboot, Register, Start, Stop, Terminate},
    State, drain,
    stop_checks::of_stop,
    watch,
};
use crate::kinds::common::{findings::start_or_abandon, resume::mark_set_values};
use crate::model::{Change, ChangeLog, Code, Direction, Finding, Lookup, StepState, Suggestion, remedy};

/// Adds what is specific to instances to `change`, which is what remains of `original`.
pub(super) fn finish(change: &mut Change, original: &Change, log: &ChangeLog, lookup: &Lookup<'_>) {
    let last_power = log.steps.iter().rev().find(|step| step.action.is_power());
    let may_be_stopping = last_power.is_some_and(|step| step.action != Start);
    let was_up = last_power.is_some_and(|step| step.action == Start && step.state == StepState::Settled);
    if was_up && watch::instance(&change.key, lookup).is_some_and(watch::was_stopped_by_hand) {
        let finding = Code::Moved.blocker("somebody else has stopped it since this run started it");
        change.report(finding.remedy(start_or_abandon(&change.key)));
    }
    let (mut restarts, mut registers) = (false, false);
    for step in &mut change.steps {
        match step.action.of_instance() {
            // `running` may be an old read, and starting what runs does no harm.
            Some(Start) => {
                step.done &= !may_be_stopping;
                restarts = !step.done;
            }
            Some(AwaitChecks) => step.done = !restarts && log.has_settled(&step.action),
            Some(Reboot) => step.done = log.has_settled(&step.action),
            // `registered` may be an old read too, and registering again does no harm.
            Some(Register(_)) => {
                step.done &= !log.has_unpaid(original);
                registers = !step.done;
            }
            Some(AwaitHealthy(_)) => step.done = !registers && !restarts && log.has_settled(&step.action),
            _ => {}
        }
    }
    let stops = change.remaining_steps().any(|step| step.action == Stop);
    if stops || change.remaining_steps().any(|step| step.action == Terminate) {
        // The run may be days old, so what a stop costs is worked out afresh.
        let fresh = if stops { stop_findings(original, lookup) } else { Vec::new() };
        // Downtime is among the fresh findings if the instance still runs.
        let is_forward = change.resumed == Some(Direction::Forward);
        let still_holds = |old: &&Finding| {
            is_forward && old.code != Code::Downtime && !fresh.iter().any(|it| it.code == old.code)
        };
        change.findings.extend(original.findings.iter().filter(still_holds).cloned());
        change.findings.extend(fresh);
        change.findings.sort_by_key(|finding| (finding.grade, finding.code));
    }
    // Only a warning: waiting needs no consent, and the stop is forced only if that is allowed.
    if log.stuck && watch::can_force(&change.key, lookup) {
        let finding =
            Code::ForceStop.warning("its stop is stuck, and refit goes on waiting unless you force it");
        let allow = Suggestion::Allow([Code::ForceStop].into());
        change.report(finding.remedy(remedy![allow, " forces it, which can lose unsaved data"]));
    }
}

/// What it costs to stop an instance that is still running, or running again on another type.
fn stop_findings(original: &Change, lookup: &Lookup<'_>) -> Vec<Finding> {
    let running = watch::instance(&original.key, lookup).filter(|it| it.state.settled() == State::Running);
    let Some(running) = running else { return Vec::new() };
    let downtime = original.findings.iter().filter(|finding| finding.code == Code::Downtime).cloned();
    downtime.chain(of_stop(running, lookup)).collect()
}

pub(super) fn mark_done(change: &mut Change, lookup: &Lookup<'_>) {
    let state = watch::instance(&change.key, lookup).map_or(State::Unknown, |instance| instance.state);
    mark_set_values(change, lookup);
    let must_stop = change.remaining_steps().any(|step| step.action.needs_outage())
        || !change.steps.iter().any(|step| step.action == Start);
    let mut stops = false;
    for step in &mut change.steps {
        match step.action.of_instance() {
            Some(Stop) => {
                step.done = state == State::Stopped || (!must_stop && state != State::Stopping);
                stops = !step.done;
            }
            Some(Start) => step.done = state == State::Running && !stops,
            Some(Terminate) => step.done = state == State::Terminated,
            _ => {}
        }
    }
    // A stop that has reached the instance is past saving by a drain.
    let needs_drain = stops && state == State::Running;
    for step in &mut change.steps {
        let Some(action @ (Drain(_) | Register(_))) = step.action.of_instance() else { continue };
        let Some(all) = drain::read_groups(&change.key, action.targets(), lookup).value() else { continue };
        let mut listed = all.existing(action.targets()).into_iter().map(|it| all.find(&it));
        step.done = match action {
            Drain(_) => !needs_drain || listed.all(|it| it.is_none()),
            _ => !needs_drain && listed.all(|it| it.is_some_and(|it| it.is_registered())),
        };
    }
}
