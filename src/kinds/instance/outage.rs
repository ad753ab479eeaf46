//! Surrounds an outage with what takes the instance out of service, and puts it back.
//!
//! From the outside in: the group's minimum, standby, the drain, the hooks.

use super::{
    Instance,
    InstanceAction::{Reboot, Start, Terminate},
    State, await_reboot, drain,
    group::standby,
    hooks,
};
use crate::model::{Change, Lookup, Role, Rollout, Step};

/// Call it once the power steps are planned.
pub(super) fn surround(change: &mut Change, instance: &Instance, rollout: Rollout, lookup: &Lookup<'_>) {
    let goes_down = |step: &Step| step.action.interrupts_service() || step.action == Terminate;
    let down = change.steps.iter().position(goes_down).filter(|_| instance.state == State::Running);
    let comes_back = change.steps.iter().any(|step| step.action == Start || step.action == Reboot);
    let bare = change.steps.len();
    hooks::plan(change, down, rollout);
    if let Some(down) = down {
        let group = (comes_back && rollout.drains())
            .then(|| standby::group_for(change, instance, rollout, lookup))
            .flatten();
        drain::plan(change, down, comes_back, group, instance, rollout, lookup);
        group.into_iter().for_each(|group| standby::plan(change, down, group, lookup));
    }
    if change.steps.len() > bare {
        await_reboot(change, rollout, lookup);
    }
    if change.only_restarts() {
        change.last_started = instance.launch_time;
        // There is nothing to go back to, so a second outage could not help.
        change.steps.iter_mut().filter(|it| it.role == Role::Gate).for_each(|it| it.keep_on_failure = true);
    }
}
