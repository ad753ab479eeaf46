//! Creating, updating and deleting a stack. All of an operation's events and their times are computed
//! when it begins, and each is applied when the clock reaches it.

use jiff::Timestamp;

use super::{
    compute,
    difference::{Change, changes},
};
use crate::sim::{
    Fleet, Stack,
    clock::after_millis,
    fleet::{Event, NESTED, Operation, Proposal, Resource, Restart},
};

pub const BY_USER: Option<&str> = Some("User Initiated");

/// Builds the events of one stack's operation.
pub struct Timeline {
    pub at: Timestamp,
    pub events: Vec<Event>,
    restarts: Vec<Restart>,
    /// The instances whose update has begun, ahead of their turn or not.
    retyped: Vec<Resource>,
    millis_per_resource: u64,
    /// The stack as its own events name it.
    stack: Resource,
}

impl Timeline {
    pub fn new(stack: &Stack, at: Timestamp, millis_per_resource: u64) -> Timeline {
        let (logical_id, physical_id) = (stack.name.clone(), stack.id.clone());
        let stack = Resource { logical_id, physical_id, kind: NESTED.into(), ..Resource::default() };
        Timeline {
            at,
            events: Vec::new(),
            restarts: Vec::new(),
            retyped: Vec::new(),
            millis_per_resource,
            stack,
        }
    }

    pub fn status(&mut self, status: &str, reason: Option<&str>) {
        self.push(&self.stack.clone(), status, reason);
    }

    pub fn change(&mut self, resource: &Resource, verb: &str, failure: Option<&str>) {
        self.change_until(after_millis(self.at, self.millis_per_resource), resource, verb, failure);
    }

    fn change_until(&mut self, ends: Timestamp, resource: &Resource, verb: &str, failure: Option<&str>) {
        self.push(resource, &format!("{verb}_IN_PROGRESS"), None);
        self.at = ends;
        let result = if failure.is_some() { "FAILED" } else { "COMPLETE" };
        self.push(resource, &format!("{verb}_{result}"), failure);
    }

    fn push(&mut self, resource: &Resource, status: &str, reason: Option<&str>) {
        let Resource { logical_id, physical_id, kind, .. } = resource.clone();
        let (status, reason) = (status.to_owned(), reason.map(str::to_owned));
        self.events.push(Event { at: self.at, logical_id, physical_id, kind, status, reason, token: None });
    }

    /// Nothing orders the instances of a stack, so CloudFormation changes the types of all at once.
    fn retype(&mut self, fleet: &Fleet, changes: &[&Change]) {
        for change in changes {
            self.push(&change.resource, "UPDATE_IN_PROGRESS", None);
            self.retyped.push(change.resource.clone());
            let stopped = compute::retyped(fleet, change).filter(|(instance, _)| !instance.stop_protection);
            self.restarts
                .extend(stopped.map(|(it, new_type)| compute::restart(fleet, it, new_type, self.at)));
        }
        self.at = after_millis(self.at, self.millis_per_resource.max(fleet.timing.stop + fleet.timing.start));
        for change in changes {
            let failure = failure(fleet, change);
            let status = if failure.is_some() { "UPDATE_FAILED" } else { "UPDATE_COMPLETE" };
            self.push(&change.resource, status, failure.as_deref());
        }
    }

    /// Gives the instances of `restarts` their old types again.
    fn restore(&mut self, fleet: &Fleet, restarts: &[Restart]) {
        self.restarts.extend(restarts.iter().map(|it| compute::reversed(fleet, it, self.at)));
        if !restarts.is_empty() {
            self.at = after_millis(self.at, fleet.timing.stop + fleet.timing.start);
        }
    }

    /// Ends an operation in which the last change of `reached` failed.
    fn fail(&mut self, fleet: &Fleet, verb: &str, reached: &[Change], on_failure: Option<&str>) {
        let failed = reached.last().map_or("", |change| &change.resource.logical_id);
        let reason = format!("The following resource(s) failed to {}: [{failed}].", verb.to_lowercase());
        let phase = match (verb, on_failure) {
            (_, Some("DO_NOTHING")) => return self.status(&format!("{verb}_FAILED"), Some(&reason)),
            ("UPDATE", _) => "UPDATE_ROLLBACK",
            (_, Some("DELETE")) => "DELETE",
            _ => "ROLLBACK",
        };
        self.status(&format!("{phase}_IN_PROGRESS"), Some(&reason));
        self.restore(fleet, &self.restarts.clone());
        for resource in std::mem::take(&mut self.retyped) {
            if reached.iter().all(|change| change.resource.logical_id != resource.logical_id) {
                self.change_until(self.at, &resource, "UPDATE", None);
            }
        }
        for change in reached.iter().rev().filter(|change| change.after.is_some()) {
            self.change(&change.resource, if change.before.is_some() { "UPDATE" } else { "DELETE" }, None);
        }
        self.status(&format!("{phase}_COMPLETE"), None);
    }

    /// Returns the time at which the operation ends.
    fn schedule(self, stack: &mut Stack, outcome: Option<Proposal>) -> Timestamp {
        stack.change_sets.clear();
        stack.record.executed = None;
        stack.record.operation =
            Some(Operation { events: self.events.into(), outcome, restarts: self.restarts });
        self.at
    }
}

/// Returns the time at which the operation ends.
pub fn deploy(fleet: &mut Fleet, stack: usize, mut proposal: Proposal, at: Timestamp) -> Timestamp {
    let creates = fleet.stacks[stack].status == "REVIEW_IN_PROGRESS";
    let verb = if creates { "CREATE" } else { "UPDATE" };
    let all = changes(fleet, Some(stack), &proposal.built, &proposal.tags);
    let first_failure = all.iter().position(|change| failure(fleet, change).is_some());
    let reached = &all[..first_failure.map_or(all.len(), |position| position + 1)];
    let mut retyped: Vec<_> = all.iter().filter(|change| compute::retyped(fleet, change).is_some()).collect();

    let mut timeline = Timeline::new(&fleet.stacks[stack], at, fleet.timing.resource);
    timeline.status(&format!("{verb}_IN_PROGRESS"), BY_USER);
    for change in reached {
        if compute::retyped(fleet, change).is_some() {
            if !retyped.is_empty() {
                timeline.retype(fleet, &std::mem::take(&mut retyped));
            }
            continue;
        }
        let Some(mut resource) = change.after.clone() else { continue };
        let failure = failure(fleet, change);
        // In an operation that fails, only the nested stack that causes the failure is deployed.
        let Some(built) = resource.nested.take_if(|_| first_failure.is_none() || failure.is_some()) else {
            timeline.change(&resource, change.verb(), failure.as_deref());
            continue;
        };
        let child = child_for(fleet, stack, &resource, at);
        resource.physical_id.clone_from(&fleet.stacks[child].id);
        let inner = Proposal { built: *built, on_failure: Some("DELETE".into()), ..proposal.clone() };
        let ends = deploy(fleet, child, inner, timeline.at);
        timeline.change_until(ends, &resource, change.verb(), failure.as_deref());
    }
    if first_failure.is_some() {
        timeline.fail(fleet, verb, reached, proposal.on_failure.as_deref());
        return timeline.schedule(&mut fleet.stacks[stack], None);
    }
    if !creates {
        timeline.status("UPDATE_COMPLETE_CLEANUP_IN_PROGRESS", None);
        clean_up(fleet, &all, &mut timeline);
    }
    timeline.status(&format!("{verb}_COMPLETE"), None);
    proposal.built.forget_nested();
    timeline.schedule(&mut fleet.stacks[stack], Some(proposal))
}

/// Fails the resource that is being updated, and rolls back.
pub fn cancel(fleet: &mut Fleet, stack: usize, at: Timestamp) {
    let mut timeline = Timeline::new(&fleet.stacks[stack], at, fleet.timing.resource);
    timeline.status("UPDATE_ROLLBACK_IN_PROGRESS", BY_USER);
    let record = &fleet.stacks[stack].record;
    if let Some(resource) = record.events.last().and_then(|event| record.built.resource(&event.logical_id)) {
        timeline.push(resource, "UPDATE_FAILED", Some("Resource update cancelled"));
        timeline.change(resource, "UPDATE", None);
    }
    let restarts = record.operation.iter().flat_map(|operation| &operation.restarts);
    timeline.restore(fleet, &Vec::from_iter(restarts.filter(|it| it.has_stopped).cloned()));
    timeline.status("UPDATE_ROLLBACK_COMPLETE", None);
    timeline.schedule(&mut fleet.stacks[stack], None);
}

/// Returns the time at which the operation ends.
pub fn delete(fleet: &mut Fleet, stack: usize, at: Timestamp) -> Timestamp {
    let mut timeline = Timeline::new(&fleet.stacks[stack], at, fleet.timing.resource);
    timeline.status("DELETE_IN_PROGRESS", BY_USER);
    let Stack { name, status, record, .. } = fleet.stacks[stack].clone();
    let mut exports = record.built.outputs.iter().filter_map(|output| output.export.as_ref());
    if let Some((export, user)) = exports.find_map(|export| Some((export, fleet.importers(export).next()?))) {
        let reason = format!("Delete canceled. Cannot delete export {export} as it is in use by {user}.");
        timeline.at = after_millis(at, timeline.millis_per_resource);
        timeline.status(&status, Some(&reason));
        return timeline.schedule(&mut fleet.stacks[stack], None);
    }
    for resource in record.built.resources.iter().rev() {
        if let Some(reason) = fleet.rejected.get(&format!("{name}/{}", resource.logical_id)) {
            timeline.change(resource, "DELETE", Some(reason));
            let reason = format!("The following resource(s) failed to delete: [{}].", resource.logical_id);
            timeline.status("DELETE_FAILED", Some(&reason));
            return timeline.schedule(&mut fleet.stacks[stack], None);
        }
        remove(fleet, resource, resource.deletion_policy.as_deref(), &mut timeline);
    }
    timeline.status("DELETE_COMPLETE", None);
    timeline.schedule(&mut fleet.stacks[stack], Some(Proposal::default()))
}

/// Why the resource, or one inside it, would fail to be created or updated.
fn failure(fleet: &Fleet, change: &Change) -> Option<String> {
    let resource = change.after.as_ref()?;
    if resource.nested.is_some() {
        let failed = change.nested.iter().find(|inner| failure(fleet, inner).is_some())?;
        return Some(format!(
            "Embedded stack {} was not successfully updated. \
             The following resource(s) failed to update: [{}].",
            resource.physical_id, failed.resource.logical_id
        ));
    }
    if let Some((instance, _)) = compute::retyped(fleet, change).filter(|(it, _)| it.stop_protection) {
        return Some(format!("The instance '{}' may not be stopped.", instance.id));
    }
    resource.properties.iter().filter(|(key, _)| change.touches(key)).find_map(|(_, value)| {
        if fleet.sold_out.contains(value) {
            return Some(format!(
                "We currently do not have sufficient {value} capacity in the Availability Zone you requested."
            ));
        }
        fleet.rejected.get(value).cloned()
    })
}

/// Removes what an update has dropped or replaced, each by the policy for that case.
fn clean_up(fleet: &mut Fleet, changes: &[Change], timeline: &mut Timeline) {
    for change in changes {
        let policy = match &change.after {
            None => &change.resource.deletion_policy,
            Some(after) if change.replaces() => &after.replace_policy,
            Some(_) => continue,
        };
        remove(fleet, &change.resource, policy.as_deref(), timeline);
    }
}

fn remove(fleet: &mut Fleet, resource: &Resource, policy: Option<&str>, timeline: &mut Timeline) {
    if policy == Some("Retain") {
        return timeline.push(resource, "DELETE_SKIPPED", None);
    }
    if let Some(child) = fleet.child(&timeline.stack.logical_id, &resource.logical_id) {
        timeline.at = delete(fleet, child, timeline.at);
    }
    timeline.change(resource, "DELETE", None);
}

fn child_for(fleet: &mut Fleet, stack: usize, resource: &Resource, now: Timestamp) -> usize {
    let parent = fleet.stacks[stack].name.clone();
    fleet.child(&parent, &resource.logical_id).unwrap_or_else(|| {
        let position = fleet.add_stack(&resource.physical_id, now);
        let child = &mut fleet.stacks[position];
        child.parent = Some(parent);
        child.logical_id.clone_from(&resource.logical_id);
        position
    })
}
