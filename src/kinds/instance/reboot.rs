//! Waits for a reboot. The state stays `running`, and the status checks can go on passing throughout.

use std::time::Duration;

use super::{Checks, InstanceAction, status_checks};
use crate::kinds::{Watch, WatchStart, common::evidence::Sighting};
use crate::model::{Change, Gate, Known, Lookup, ResourceKey, Role, Rollout, Step, phrase::span};

/// For a reboot that something waits for: its own later steps, or the next instance.
pub fn await_reboot(change: &mut Change, rollout: Rollout, lookup: &Lookup<'_>) {
    let position = |action| change.steps.iter().position(|step| step.action == action);
    let (Some(reboot), None) = (position(InstanceAction::Reboot), position(InstanceAction::AwaitReboot))
    else {
        return;
    };
    // Not even an interrupt may put it back in service before it has gone down.
    let role = if change.debts().next().is_some() { Role::PointOfNoReturn } else { Role::Gate };
    let wait = Step::one_way(InstanceAction::AwaitReboot).marked(role);
    // Rebooting an instance that is failing is a try, and the command has done its part either way.
    let is_failing = || lookup.health(&change.key).value().is_some_and(|it| it.checks == Checks::Failing);
    let checks = (rollout.gate == Gate::StatusChecks && !is_failing()).then(status_checks);
    let steps = [wait].into_iter().chain(checks.map(|it| it.keep_on_failure(true)));
    change.steps.splice(reboot + 1..reboot + 1, steps);
}

pub(super) fn watch(start: &WatchStart<'_>) -> Box<dyn Watch> {
    let has_checks = start.change.steps.iter().any(|step| step.action == InstanceAction::AwaitChecks);
    Box::new(RebootWatch { key: start.change.key.clone(), pause: start.timeouts.reboot, has_checks })
}

struct RebootWatch {
    key: ResourceKey,
    pause: Duration,
    /// If the checks are awaited next, the wait can end as soon as they show the reboot.
    has_checks: bool,
}

impl Watch for RebootWatch {
    fn judge<'a>(&mut self, lookup: &Lookup<'a>, waited: Duration) -> Known<'a, Sighting> {
        let checks = || lookup.health(&self.key).value().map(|it| it.checks);
        let shows = || self.has_checks && matches!(checks(), Some(Checks::Initializing | Checks::Failing));
        Known::Is(if waited >= self.pause || shows() { Sighting::done() } else { Sighting::not_yet() })
    }

    fn status(&self) -> Option<String> {
        Some(format!("giving it {}, since EC2 does not show a reboot", span(self.pause)))
    }
}
