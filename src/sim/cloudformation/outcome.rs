//! Applies an operation's events and outcome to its stack, and to the stack's instances.

use jiff::Timestamp;

use super::{Pairs, compute};
use crate::sim::{
    Fleet, Instance, Stack, State,
    clock::after_millis,
    fleet::{Built, Event, GROUP, INSTANCE, Proposal, Resource},
};

const LOGICAL_ID: &str = "aws:cloudformation:logical-id";

pub fn advance(fleet: &mut Fleet, position: usize, now: Timestamp) {
    let Some(mut operation) = fleet.stacks[position].record.operation.take() else { return };
    compute::advance(fleet, &mut operation.restarts, now);
    let stack = &mut fleet.stacks[position];
    while let Some(event) = operation.events.pop_front_if(|event| event.at <= now) {
        apply_event(stack, event);
    }
    if !operation.events.is_empty() {
        stack.record.operation = Some(operation);
    } else if let Some(outcome) = operation.outcome {
        apply_outcome(fleet, position, outcome, now);
    }
}

fn apply_event(stack: &mut Stack, event: Event) {
    if event.physical_id == stack.id {
        if event.status == "UPDATE_IN_PROGRESS" {
            // Each update gets a later time than the last, even when all timings are zero.
            let earliest = after_millis(stack.record.updated.or(stack.created).unwrap_or_default(), 1);
            stack.record.updated = Some(event.at.max(earliest));
        }
        stack.status.clone_from(&event.status);
        stack.status_reason.clone_from(&event.reason);
    }
    stack.record.events.push(event);
}

fn apply_outcome(fleet: &mut Fleet, position: usize, outcome: Proposal, now: Timestamp) {
    let Proposal { mut built, tags, capabilities, role, topics, .. } = outcome;
    let old = fleet.stacks[position].clone();
    compute::replace(fleet, &old.record.built, &built, now);
    link(fleet, position, &mut built, now);
    update_instances(fleet, &old, &built, &tags);
    let stack = &mut fleet.stacks[position];
    if !stack.is_deleted() {
        stack.template.clone_from(&built.template);
        stack.parameters.clone_from(&built.parameters);
        stack.description.clone_from(&built.description);
        (stack.tags, stack.capabilities, stack.role, stack.topics) = (tags, capabilities, role, topics);
    }
    stack.record.built = built;
}

fn update_instances(fleet: &mut Fleet, old: &Stack, built: &Built, tags: &Pairs) {
    for resource in &old.record.built.resources {
        let stays = resource.deletion_policy.as_deref() == Some("Retain")
            || built.resources.iter().any(|it| it.physical_id == resource.physical_id);
        let instance = fleet.instance_mut(&resource.physical_id).filter(|it| !stays && !it.state.is_ended());
        if let Some(instance) = instance {
            instance.state = State::ShuttingDown;
        }
    }
    let type_of = |resource: &Resource| resource.properties.get("InstanceType").cloned();
    for resource in &built.resources {
        let instance = fleet.instance_mut(&resource.physical_id).filter(|_| resource.kind == INSTANCE);
        let Some(instance) = instance else { continue };
        // An update that does not change the template's type leaves a drifted type as it is.
        let was = old.record.built.resource(&resource.logical_id).and_then(type_of);
        if let Some(wanted) = type_of(resource).filter(|wanted| was.as_ref() != Some(wanted)) {
            instance.instance_type = wanted;
        }
        instance.tags.retain(|key, _| !old.tags.contains_key(key));
        instance.tags.extend(tags.clone());
    }
}

/// Gives nested stacks, instances and groups their real ids, and launches an instance that has none.
pub fn link(fleet: &mut Fleet, stack: usize, built: &mut Built, now: Timestamp) {
    let name = fleet.stacks[stack].name.clone();
    let logical_ids: Vec<_> = built.resources.iter().map(|it| it.logical_id.clone()).collect();
    let is_seeded = !fleet.stacks[stack].record.is_built;
    for resource in &mut built.resources {
        if let Some(child) = fleet.child(&name, &resource.logical_id) {
            resource.physical_id.clone_from(&fleet.stacks[child].id);
        } else if resource.kind == INSTANCE {
            let is_this_resource = |it: &Instance| {
                let tag = it.tags.get(LOGICAL_ID);
                // A fleet file names an instance's stack, but not which of its resources it is.
                let is_unassigned = is_seeded && tag.is_none_or(|tag| !logical_ids.contains(tag));
                let is_member = it.stack.as_ref() == Some(&name) && !it.state.is_ended();
                is_member
                    && it.auto_scaling_group.is_none()
                    && (is_unassigned || tag == Some(&resource.logical_id))
            };
            let new = || Instance { stack: Some(name.clone()), age_days: 0, ..Instance::default() };
            let found = fleet.instances.iter().position(is_this_resource);
            let position = found.unwrap_or_else(|| fleet.add_instance(new(), now));
            let instance = &mut fleet.instances[position];
            instance.tags.insert(LOGICAL_ID.into(), resource.logical_id.clone());
            resource.physical_id.clone_from(&instance.id);
        } else if resource.kind == GROUP {
            link_group(fleet, &name, resource, &logical_ids);
        }
    }
}

/// A group is known only by its members, to which it passes on the stack's tags.
fn link_group(fleet: &mut Fleet, stack: &str, group: &mut Resource, logical_ids: &[String]) {
    let is_free = |it: &&Instance| {
        let tag = it.tags.get(LOGICAL_ID);
        it.stack.as_deref() == Some(stack)
            && tag.is_none_or(|tag| *tag == group.logical_id || !logical_ids.contains(tag))
    };
    let name = fleet.instances.iter().filter(is_free).find_map(|it| it.auto_scaling_group.clone());
    let Some(name) = name else { return };
    for member in fleet.instances.iter_mut().filter(|it| it.auto_scaling_group.as_ref() == Some(&name)) {
        member.tags.insert(LOGICAL_ID.into(), group.logical_id.clone());
    }
    group.physical_id = name;
}
