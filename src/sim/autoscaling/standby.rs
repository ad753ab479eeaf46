//! Entering and leaving standby. The desired capacity changes at once, and the members follow later.

use super::named_group;
use crate::sim::{
    Fleet, ScalingGroup,
    fleet::{ENTERING_STANDBY, IN_SERVICE, PENDING, STANDBY},
    wire::{Answer, Refusal, Request, query_body},
};

const MAX_INSTANCES: usize = 20;

pub fn enter(request: &Request, fleet: &mut Fleet) -> Answer {
    let mut group = named_group(request, fleet)?;
    let decrements = request.require("ShouldDecrementDesiredCapacity")? == "true";
    let members = named_members(request, fleet, &group, IN_SERVICE)?;
    if decrements {
        let desired =
            group.desired_capacity().checked_sub(members.len() as u32).filter(|it| *it >= group.min);
        let refusal = || out_of_bounds(request, &group, "place into standby", members.len());
        group.desired = Some(desired.ok_or_else(refusal)?);
    }
    begin(request, fleet, group, &members, ENTERING_STANDBY)
}

/// It raises the desired capacity, whether or not entering lowered it.
pub fn exit(request: &Request, fleet: &mut Fleet) -> Answer {
    let mut group = named_group(request, fleet)?;
    let members = named_members(request, fleet, &group, STANDBY)?;
    let message = "Cannot move instances out of Standby while the Launch process is suspended.";
    request.invalid_if(group.suspends("Launch"), message)?;
    let desired = group.desired_capacity().saturating_add(members.len() as u32);
    if desired > group.max {
        return Err(out_of_bounds(request, &group, "move out of standby", members.len()));
    }
    group.desired = Some(desired);
    begin(request, fleet, group, &members, PENDING)
}

/// Their positions in the fleet. One that is not in `state` fails the whole call.
fn named_members(
    request: &Request,
    fleet: &Fleet,
    group: &ScalingGroup,
    state: &str,
) -> Result<Vec<usize>, Refusal> {
    request.require("InstanceIds.member.1")?;
    let (ids, name) = (request.list("InstanceIds.member"), &group.name);
    let message = format!("The number of instance ids that may be passed in is limited to {MAX_INSTANCES}");
    request.invalid_if(ids.len() > MAX_INSTANCES, message)?;
    let mut positions = Vec::new();
    for id in ids {
        let stranger =
            || request.invalid(format!("The instance {id} is not part of Auto Scaling group {name}."));
        let position = fleet.instances.iter().position(|it| it.id == id && it.is_member_of(name));
        let position = position.ok_or_else(stranger)?;
        let message = format!("The instance {id} is not in {state}.");
        request.invalid_if(fleet.instances[position].group_state() != state, message)?;
        if !positions.contains(&position) {
            positions.push(position);
        }
    }
    Ok(positions)
}

fn out_of_bounds(request: &Request, group: &ScalingGroup, purpose: &str, count: usize) -> Refusal {
    let ScalingGroup { name, min, max, .. } = group;
    request.invalid(format!(
        "AutoScalingGroup {name} has min-size={min}, max-size={max}, and desired-size={}. \
         To {purpose} {count} instance, please update the AutoScalingGroup sizes appropriately.",
        group.desired_capacity()
    ))
}

fn begin(
    request: &Request,
    fleet: &mut Fleet,
    group: ScalingGroup,
    members: &[usize],
    state: &str,
) -> Answer {
    fleet.write_group(group.clone(), request.time);
    for &position in members {
        fleet.write_instance(position, request.time);
        fleet.move_member(&group, position, state, request.time);
    }
    let (direction, status) =
        if state == PENDING { ("out of", "PreInService") } else { ("to", "InProgress") };
    Ok(query_body(request, |xml| {
        xml.members("Activities", members, |xml, &position| {
            let id = &fleet.instances[position].id;
            xml.text("ActivityId", format!("{}-{position}", request.id));
            xml.text("AutoScalingGroupName", &group.name);
            xml.text("Description", format!("Moving EC2 instance {direction} Standby: {id}"));
            xml.text(
                "Cause",
                format!("Instance {id} was moved {direction} standby in response to a user request."),
            );
            xml.time("StartTime", request.time);
            xml.text("StatusCode", status);
        });
    }))
}
