//! Auto Scaling: the table of actions, and how an action finds its group.

mod describe;
mod standby;
mod update;

use super::{
    Fleet, ScalingGroup,
    wire::{Answer, Refusal, Request},
};

pub fn answer(request: &Request, fleet: &mut Fleet) -> Answer {
    match request.action.as_str() {
        "DescribeAutoScalingGroups" => describe::groups(request, fleet),
        "DescribeAutoScalingInstances" => describe::instances(request, fleet),
        "EnterStandby" => standby::enter(request, fleet),
        "ExitStandby" => standby::exit(request, fleet),
        "UpdateAutoScalingGroup" => update::update(request, fleet),
        _ => Err(Refusal::unknown_action(request)),
    }
}

/// A copy of the group that a write names.
fn named_group(request: &Request, fleet: &Fleet) -> Result<ScalingGroup, Refusal> {
    let name = request.require("AutoScalingGroupName")?;
    let missing = || request.invalid(format!("AutoScalingGroup name not found - no such group: {name}"));
    fleet.scaling_group(name).ok_or_else(missing)
}
