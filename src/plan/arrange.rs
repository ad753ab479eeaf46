//! What a rollout's changes need because of each other: their order, and gates between them.

use crate::kinds::instance::{InstanceAction, await_reboot, drain, group::template, status_checks};
use crate::model::{Gate, Lookup, Plan};

pub(super) fn arrange(plan: &mut Plan, lookup: &Lookup<'_>) {
    add_gates(plan, lookup);
    drain::spread(&mut plan.changes, lookup);
    template::once_for_each_group(&mut plan.changes, lookup);
}

/// A rollout runs across regions, so their plans get this again once they are joined.
pub(super) fn add_gates(plan: &mut Plan, lookup: &Lookup<'_>) {
    gate_starts(plan);
    gate_reboots(plan, lookup);
}

/// A reboot on its own ends once AWS has accepted it. Among others, it must be over before the next.
fn gate_reboots(plan: &mut Plan, lookup: &Lookup<'_>) {
    let rolling = plan.changes.iter().filter(|it| it.takes_down() && !it.has_blocker()).count();
    if plan.rollout.gate == Gate::StatusChecks && rolling > 1 {
        let waiting = plan.changes.iter_mut().filter(|it| !it.wait.skip);
        waiting.for_each(|change| await_reboot(change, plan.rollout, lookup));
    }
}

/// An instance that needs only a start may be the one that a killed run left stopped. It must be in
/// service before the next is stopped, as it would have been in that run.
fn gate_starts(plan: &mut Plan) {
    let stops_any = plan.changes.iter().any(|it| it.has_debt() && !it.has_blocker());
    if plan.rollout.gate != Gate::StatusChecks || !stops_any {
        return;
    }
    let ungated = plan.changes.iter_mut().filter(|it| !it.gates_rollout() && !it.has_blocker());
    for change in ungated.filter(|it| it.edit.instance.instance_type.is_some()) {
        if let Some(start) = change.steps.iter().position(|step| step.action == InstanceAction::Start) {
            change.steps.insert(start + 1, status_checks().keep_on_failure(true));
        }
    }
}
