//! Resumes a change to an instance: which power steps remain, and what a stop would now lose.

use super::{
    InstanceAction::{AwaitReboot, Drain, Group, Reboot, Register, Start, Stop, Terminate},
    State, drain,
    group::standby,
    stop_checks::of_stop,
    volumes::{self, snapshots::is_snapshot},
    watch,
};
use crate::kinds::common::{findings::start_or_abandon, verdict::shows_values};
use crate::model::{
    Action, Change, ChangeLog, Code, Direction, Field, Finding, Hook, Lookup, Needs, Step, StepState,
    Suggestion, remedy,
};

/// The state does not show that a reboot or a relocation's stop has happened, so those go by the journal.
/// So do snapshots.
pub(super) fn mark_logged(steps: &mut [Step], log: &ChangeLog, direction: Direction, has_restarted: bool) {
    for step in steps.iter_mut().filter(|step| step.action.interrupts_service()) {
        step.done = direction == Direction::Back || has_restarted || log.has_settled(&step.action);
    }
    for step in steps.iter_mut().filter(|step| is_snapshot(&step.action)) {
        step.done = log.has_settled(&step.action);
    }
}

/// Adds what is specific to instances to `change`, which is what remains of `original`.
pub(super) fn finish(change: &mut Change, original: &Change, log: &ChangeLog, lookup: &Lookup<'_>) {
    let last_power = log.steps.iter().rev().find(|step| step.action.is_power());
    let may_be_stopping = last_power.is_some_and(|step| step.action != Start);
    let was_up = last_power.is_some_and(|step| step.action == Start && step.state == StepState::Settled);
    if was_up && watch::instance(&change.key, lookup).is_some_and(watch::was_stopped_by_hand) {
        let finding = Code::Moved.blocker("somebody else has stopped it since this run started it");
        change.report(finding.remedy(start_or_abandon(&change.key)));
    }
    if change.resumed == Some(Direction::Back) {
        change.findings.extend(volumes::check_rollback(change, log));
    }
    let Change { volume_costs, fields, resumed, .. } = change;
    volume_costs.retain(|device, _| {
        *resumed == Some(Direction::Forward)
            && fields.iter().any(|it| matches!(&it.field, Field::Volume(own, _) if **own == **device))
    });
    mark_unreadable(change, original, log, may_be_stopping, lookup);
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
        // Whatever the member's state now, the steps that remain have it on standby when it stops.
        change.findings.retain(|it| it.code != Code::AutoScaling || original.standby().is_none());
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

/// Decides the steps whose effect no read shows, or only a read that may be old.
fn mark_unreadable(
    change: &mut Change,
    original: &Change,
    log: &ChangeLog,
    may_be_stopping: bool,
    lookup: &Lookup<'_>,
) {
    let is_owed = |action: &Action| log.unpaid(original).any(|it| it == action);
    let goes_back = log.rolling_back || change.resumed == Some(Direction::Back);
    // On the way back, a change that took nothing out of service has nothing to wait for or to put back.
    let is_needless = change.resumed == Some(Direction::Back) && !log.has_unpaid(original);
    let goes_down = goes_down(change, lookup);
    let latest_hook = log.steps.iter().rfind(|it| it.action.is_hook() && it.action.writes());
    let has_left = latest_hook
        .is_some_and(|it| it.action == Action::Hook(Hook::Before) && it.state == StepState::Settled);
    let was_rebooted = log.steps.iter().any(|it| it.action == Reboot);
    // Whether an earlier step that remains makes the later ones necessary again.
    let mut again = false;
    for step in &mut change.steps {
        let has_passed = !again && (is_needless || log.has_settled_since_outage(&step.action));
        match (&step.action, step.action.of_instance()) {
            (Action::Hook(Hook::Before), _) => step.done = !goes_down || has_left,
            (Action::Hook(Hook::After), _) => {
                step.done = !is_owed(&step.action) && (has_passed || (!again && goes_back))
            }
            // `running` may be an old read, and starting what runs does no harm.
            (_, Some(Start)) => step.done &= !may_be_stopping,
            // `registered` may be an old read too, and registering again does no harm.
            (_, Some(Register(_))) => step.done &= !is_owed(&step.action),
            (action, Some(Group(..))) if action.policy().needs == Needs::Health => {
                step.done &= !is_owed(action)
            }
            (_, Some(Reboot)) => {}
            (_, Some(AwaitReboot)) => step.done = has_passed || (!again && !was_rebooted),
            (action, _) if !action.writes() => step.done = has_passed,
            _ => continue,
        }
        again |= !step.done && step.action.writes();
    }
}

/// Whether an outage is still to come. One that has reached the instance is past saving by a drain.
fn goes_down(change: &Change, lookup: &Lookup<'_>) -> bool {
    watch::instance(&change.key, lookup).is_some_and(|it| it.state == State::Running)
        && change.remaining_steps().any(|step| step.action.interrupts_service())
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
    for step in change.steps.iter_mut().filter(|step| step.action.values().is_some()) {
        step.done = match step.action.of_instance().and_then(|it| it.of_volume()) {
            Some(modification) => volumes::watch::is_usable(&change.key, modification, lookup),
            None => shows_values(&step.action, &change.key, lookup).value() == Some(true),
        };
    }
    let must_stop = change.remaining_steps().any(|step| step.action.needs_outage())
        || (change.only_restarts() && change.remaining_steps().any(|step| step.action == Stop))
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
    let needs_drain = goes_down(change, lookup);
    standby::mark_done(change, needs_drain, lookup);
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
