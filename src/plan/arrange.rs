//! What a rollout's changes need because of each other: their order, and gates between them.

use crate::kinds::instance::{InstanceAction, drain, status_checks};
use crate::model::{Gate, Lookup, Plan};

pub(super) fn arrange(plan: &mut Plan, lookup: &Lookup<'_>) {
    gate_starts(plan);
    drain::spread(&mut plan.changes, lookup);
}

/// An instance that needs only a start may be the one that a killed run left stopped. It must be in
/// service before the next is stopped, as it would have been in that run.
pub(super) fn gate_starts(plan: &mut Plan) {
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
