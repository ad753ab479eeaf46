//! Creating, updating and deleting a stack. An operation is worked out whole when it begins, as
//! events with their times, and then comes to pass with the clock.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::difference::{Change, changes};
use super::template::Template;
use crate::sim::clock::{after, after_millis, days};
use crate::sim::fleet::{Built, Event, INSTANCE, NESTED, Operation, Proposal, Resource};
use crate::sim::{Fleet, Instance, Stack, State};

/// Writes down the events of one stack.
struct Script {
    at: Timestamp,
    pace: u64,
    events: Vec<Event>,
    itself: Resource,
}

impl Script {
    fn new(fleet: &Fleet, stack: usize, at: Timestamp) -> Script {
        let stack = &fleet.stacks[stack];
        let itself = Resource {
            logical_id: stack.name.clone(),
            physical_id: stack.id.clone(),
            kind: NESTED.into(),
            ..Resource::default()
        };
        Script { at, pace: fleet.timing.resource, events: Vec::new(), itself }
    }

    fn tell(&mut self, resource: &Resource, status: &str, reason: Option<&str>) {
        let Resource { logical_id, physical_id, kind, .. } = resource.clone();
        let (status, reason) = (status.to_owned(), reason.map(str::to_owned));
        self.events.push(Event { at: self.at, logical_id, physical_id, kind, status, reason });
    }

    fn status(&mut self, status: &str, reason: Option<&str>) {
        self.tell(&self.itself.clone(), status, reason);
    }

    fn work(&mut self, resource: &Resource, verb: &str, failure: Option<&str>) {
        self.tell(resource, &format!("{verb}_IN_PROGRESS"), None);
        self.at = after_millis(self.at, self.pace);
        self.tell(
            resource,
            &format!("{verb}_{}", if failure.is_some() { "FAILED" } else { "COMPLETE" }),
            failure,
        );
    }
}

impl Fleet {
    /// Why the resource, or one inside it, would fail to be created or updated.
    fn failure(&self, change: &Change) -> Option<String> {
        let resource = change.after.as_ref()?;
        if resource.nested.is_some() {
            let failed = change.nested.iter().find(|inner| self.failure(inner).is_some())?;
            return Some(format!(
                "Embedded stack {} was not successfully updated. The following resource(s) failed to update: [{}].",
                resource.physical_id,
                failed.resource().logical_id
            ));
        }
        let mut values =
            resource.properties.iter().filter(|(key, _)| change.touches(key)).map(|(_, value)| value);
        values.find_map(|value| match self.sold_out.contains(value) {
            true => Some(format!(
                "We currently do not have sufficient {value} capacity in the Availability Zone you requested."
            )),
            false => self.rejected.get(value).cloned(),
        })
    }

    /// Gives the time at which it ends.
    pub(super) fn deploy(&mut self, stack: usize, mut proposal: Proposal, at: Timestamp) -> Timestamp {
        let creates = self.stacks[stack].status == "REVIEW_IN_PROGRESS";
        let verb = if creates { "CREATE" } else { "UPDATE" };
        let all = changes(self, Some(stack), &proposal.built, &proposal.tags);
        let doomed = all.iter().position(|change| self.failure(change).is_some());
        let mut script = Script::new(self, stack, at);
        script.status(&format!("{verb}_IN_PROGRESS"), Some("User Initiated"));
        let reached = &all[..doomed.map_or(all.len(), |place| place + 1)];
        for change in reached {
            let Some(mut resource) = change.after.clone() else { continue };
            let failure = self.failure(change);
            // Of a run that fails, only the nested stack at fault is worked through.
            if let Some(built) = resource.nested.take().filter(|_| doomed.is_none() || failure.is_some()) {
                let child = self.child_for(stack, &resource, at);
                resource.physical_id.clone_from(&self.stacks[child].id);
                let inner = Proposal { built: *built, on_failure: Some("DELETE".into()), ..proposal.clone() };
                let ends = self.deploy(child, inner, script.at);
                script.pace = ends.duration_since(script.at).as_millis().try_into().unwrap_or_default();
            }
            script.work(
                &resource,
                if change.before.is_some() { "UPDATE" } else { "CREATE" },
                failure.as_deref(),
            );
            script.pace = self.timing.resource;
        }
        let Some(failed) = doomed.map(|place| &all[place].resource().logical_id) else {
            if !creates {
                script.status("UPDATE_COMPLETE_CLEANUP_IN_PROGRESS", None);
            }
            let going = all.iter().filter(|change| change.after.is_none() || change.replaces());
            going
                .filter_map(|change| change.before.as_ref())
                .for_each(|old| self.remove(stack, old, &mut script));
            script.status(&format!("{verb}_COMPLETE"), None);
            proposal.built.resources.iter_mut().for_each(|resource| resource.nested = None);
            return self.schedule(stack, script, Some(proposal));
        };
        let reason = format!("The following resource(s) failed to {}: [{failed}].", verb.to_lowercase());
        let (begins, ends) = match (creates, proposal.on_failure.as_deref()) {
            (false, _) => ("UPDATE_ROLLBACK_IN_PROGRESS", "UPDATE_ROLLBACK_COMPLETE"),
            (true, Some("DELETE")) => ("DELETE_IN_PROGRESS", "DELETE_COMPLETE"),
            (true, Some("DO_NOTHING")) => {
                script.status("CREATE_FAILED", Some(&reason));
                return self.schedule(stack, script, None);
            }
            (true, _) => ("ROLLBACK_IN_PROGRESS", "ROLLBACK_COMPLETE"),
        };
        script.status(begins, Some(&reason));
        for change in reached.iter().rev().filter(|change| change.after.is_some()) {
            script.work(change.resource(), if change.before.is_some() { "UPDATE" } else { "DELETE" }, None);
        }
        script.status(ends, None);
        self.schedule(stack, script, None)
    }

    pub(super) fn delete_stack(&mut self, stack: usize, at: Timestamp) -> Timestamp {
        let mut script = Script::new(self, stack, at);
        script.status("DELETE_IN_PROGRESS", Some("User Initiated"));
        let Stack { name, record, .. } = self.stacks[stack].clone();
        let mut exports = record.built.outputs.iter().filter_map(|output| output.export.as_ref());
        if let Some((export, user)) =
            exports.find_map(|export| Some((export, self.importers(export).next()?.clone())))
        {
            let reason = format!("Delete canceled. Cannot delete export {export} as it is in use by {user}.");
            script.at = after_millis(at, script.pace);
            script.status(&self.stacks[stack].status.clone(), Some(&reason));
            return self.schedule(stack, script, None);
        }
        for resource in record.built.resources.iter().rev() {
            if let Some(reason) = self.rejected.get(&format!("{name}/{}", resource.logical_id)) {
                script.work(resource, "DELETE", Some(reason));
                let reason =
                    format!("The following resource(s) failed to delete: [{}].", resource.logical_id);
                script.status("DELETE_FAILED", Some(&reason));
                return self.schedule(stack, script, None);
            }
            self.remove(stack, resource, &mut script);
        }
        script.status("DELETE_COMPLETE", None);
        self.schedule(stack, script, Some(Proposal::default()))
    }

    fn remove(&mut self, stack: usize, resource: &Resource, script: &mut Script) {
        if resource.deletion_policy.as_deref() == Some("Retain") {
            return script.tell(resource, "DELETE_SKIPPED", None);
        }
        if let Some(child) = self.child(&self.stacks[stack].name, &resource.logical_id) {
            script.at = self.delete_stack(child, script.at);
        }
        script.work(resource, "DELETE", None);
    }

    fn child_for(&mut self, stack: usize, resource: &Resource, now: Timestamp) -> usize {
        let parent = self.stacks[stack].name.clone();
        self.child(&parent, &resource.logical_id).unwrap_or_else(|| {
            let child = self.add_stack(&resource.physical_id, now);
            (self.stacks[child].parent, self.stacks[child].logical_id) =
                (Some(parent), resource.logical_id.clone());
            child
        })
    }

    fn schedule(&mut self, stack: usize, script: Script, outcome: Option<Proposal>) -> Timestamp {
        let stack = &mut self.stacks[stack];
        stack.change_sets.clear();
        stack.record.operation = Some(Operation { events: script.events.into(), outcome });
        script.at
    }

    /// Builds the stacks of a fleet file, and lets the events that are due come to pass.
    pub(in crate::sim) fn advance_stacks(&mut self, now: Timestamp) {
        for stack in 0..self.stacks.len() {
            if !self.stacks[stack].record.is_built {
                self.build_given(stack, now);
            }
            let Some(mut operation) = self.stacks[stack].record.operation.take() else { continue };
            while let Some(event) = operation.events.pop_front_if(|event| event.at <= now) {
                self.stacks[stack].undergo(event);
            }
            match operation.outcome {
                _ if !operation.events.is_empty() => self.stacks[stack].record.operation = Some(operation),
                Some(outcome) => self.adopt(stack, outcome, now),
                None => {}
            }
        }
    }

    fn adopt(
        &mut self,
        position: usize,
        Proposal { mut built, tags, capabilities, role, topics, .. }: Proposal,
        now: Timestamp,
    ) {
        let old = self.stacks[position].clone();
        self.link(position, &mut built, now);
        for resource in
            old.record.built.resources.iter().filter(|it| it.deletion_policy.as_deref() != Some("Retain"))
        {
            let is_kept = built.resources.iter().any(|it| it.physical_id == resource.physical_id);
            self.instance_mut(&resource.physical_id)
                .filter(|_| !is_kept)
                .into_iter()
                .for_each(|it| it.state = State::ShuttingDown);
        }
        for resource in &built.resources {
            let Some(instance) = self.instance_mut(&resource.physical_id) else { continue };
            let was = old
                .record
                .built
                .resource(&resource.logical_id)
                .and_then(|it| it.properties.get("InstanceType"));
            if let Some(wanted) = resource.properties.get("InstanceType").filter(|wanted| was != Some(wanted))
            {
                instance.instance_type.clone_from(wanted);
            }
            instance.tags.retain(|key, _| tags.contains_key(key) || !old.tags.contains_key(key));
            instance.tags.extend(tags.clone());
        }
        let stack = &mut self.stacks[position];
        if !stack.is_deleted() {
            (stack.template, stack.parameters) = (built.template.clone(), built.parameters.clone());
            (stack.tags, stack.capabilities, stack.role, stack.topics) = (tags, capabilities, role, topics);
            stack.description.clone_from(&built.description);
        }
        stack.record.built = built;
    }

    /// Gives nested stacks and instances their real ids, and launches an instance that has none.
    fn link(&mut self, stack: usize, built: &mut Built, now: Timestamp) {
        const LOGICAL_ID: &str = "aws:cloudformation:logical-id";
        let name = self.stacks[stack].name.clone();
        let names: Vec<_> = built.resources.iter().map(|it| it.logical_id.clone()).collect();
        let is_given = !self.stacks[stack].record.is_built;
        for resource in &mut built.resources {
            if let Some(child) = self.child(&name, &resource.logical_id) {
                resource.physical_id.clone_from(&self.stacks[child].id);
            } else if resource.kind == INSTANCE {
                let stands_for = |it: &Instance| {
                    let tag = it.tags.get(LOGICAL_ID);
                    it.stack.as_ref() == Some(&name)
                        && !matches!(it.state, State::ShuttingDown | State::Terminated)
                        && (tag == Some(&resource.logical_id)
                            || (is_given && tag.is_none_or(|tag| !names.contains(tag))))
                };
                let place = self.instances.iter().position(stands_for).unwrap_or_else(|| {
                    self.instances.push(Instance {
                        stack: Some(name.clone()),
                        age_days: 0,
                        ..Instance::default()
                    });
                    self.launch_new_instances(now);
                    self.instances.len() - 1
                });
                self.instances[place].tags.insert(LOGICAL_ID.into(), resource.logical_id.clone());
                resource.physical_id.clone_from(&self.instances[place].id);
            }
        }
    }

    /// The template and parameters that a nested stack gets from its parent, which comes first in the file.
    fn passed_to(&self, child: &Stack) -> Option<(String, BTreeMap<String, String>)> {
        let properties = &self.ancestors(child).next()?.record.built.resource(&child.logical_id)?.properties;
        let given = properties.get("Parameters").and_then(|text| serde_json::from_str(text).ok());
        Some((self.templates.get(properties.get("TemplateURL")?)?.clone(), given.unwrap_or_default()))
    }

    fn build_given(&mut self, position: usize, now: Timestamp) {
        let stack = self.stacks[position].clone();
        let build = |text: &str, given: &BTreeMap<String, String>| {
            let template = Template::parse(text)?;
            template.build(self, &stack.name, template.bind(given)?)
        };
        let (text, given) = match self.passed_to(&stack) {
            Some(passed) => passed,
            None if stack.template.is_empty() => (stack.plain_template(), stack.parameters.clone()),
            None => (stack.template.clone(), stack.parameters.clone()),
        };
        let mut change_sets = stack.change_sets.clone();
        for set in &mut change_sets {
            let parameters = stack.parameters.clone().into_iter().chain(set.parameters.clone()).collect();
            let built = build(set.template.as_ref().unwrap_or(&text), &parameters);
            set.id = self.change_set_arn(&set.name, &stack.id);
            set.created = crate::sim::clock::before(now, days(1));
            set.failure = built.as_ref().err().cloned();
            set.proposal = Proposal { built: built.unwrap_or_default(), ..stack.as_proposal() };
        }
        let mut built = build(&text, &given).unwrap_or_else(|cause| {
            tracing::warn!(stack = stack.name, cause, "the simulated stack has no resources");
            Built::default()
        });
        built.resources.iter_mut().for_each(|resource| resource.nested = None);
        self.link(position, &mut built, now);
        let created = stack.created.unwrap_or(now);
        let mut script = Script { pace: 4000, ..Script::new(self, position, created) };
        let failed = stack.status == "ROLLBACK_COMPLETE";
        script.status("CREATE_IN_PROGRESS", Some("User Initiated"));
        for resource in &built.resources {
            script.work(
                resource,
                "CREATE",
                failed.then_some("Resource creation was refused by the service."),
            );
        }
        let updated =
            stack.status.starts_with("UPDATE_").then(|| after(created, days(stack.age_days / 10 * 9)));
        if let Some(updated) = updated {
            script.status("CREATE_COMPLETE", None);
            script.at = updated;
            script.status("UPDATE_IN_PROGRESS", Some("User Initiated"));
        }
        script.status(&stack.status, stack.status_reason.as_deref());
        built.resources.retain(|_| !failed);
        let stack = &mut self.stacks[position];
        (stack.template, stack.change_sets) = (text, change_sets);
        stack.parameters.extend(built.parameters.clone());
        (stack.record.is_built, stack.record.built, stack.record.events, stack.record.updated) =
            (true, built, script.events, updated);
    }
}

impl Stack {
    fn undergo(&mut self, event: Event) {
        if event.physical_id == self.id {
            if event.status == "UPDATE_IN_PROGRESS" {
                // Never the same twice, however fast the simulator is told to be.
                let earliest = after_millis(self.record.updated.or(self.created).unwrap_or_default(), 1);
                self.record.updated = Some(event.at.max(earliest));
            }
            (self.status, self.status_reason) = (event.status.clone(), event.reason.clone());
        }
        self.record.events.push(event);
    }
}
