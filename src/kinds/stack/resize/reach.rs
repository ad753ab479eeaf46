//! Finds every instance that new values of type parameters reach, from the root stack down.
//!
//! The templates say which those are. The change set, where there is one, must agree.

use std::collections::BTreeMap;

use super::{
    deployed::{Deployed, Unresolved, required},
    source::{GROUP, INSTANCE, LAUNCH_CONFIGURATION, Source, UpdatePolicy},
};
use crate::kinds::{
    Kind, Resource,
    instance::Instance,
    stack::{Effect, NESTED_STACK, Replacement, ResourceChange, Stack, StackResource},
};
use crate::model::{Code, Filter, Finding, Lookup, MASK, Read, ResourceKey, phrase::listed};

/// The properties of a group that say what it launches.
const LAUNCH_PROPERTIES: [&str; 3] = ["LaunchTemplate", "LaunchConfigurationName", "MixedInstancesPolicy"];
const BY_HAND: &str = "change the stack's parameter yourself, or resize it only in place";

/// The new type that each parameter of a stack is to hold.
type Types = BTreeMap<String, String>;

pub(super) struct Reached<'a> {
    pub resource: &'a Resource,
    pub new_type: String,
    pub effect: Effect,
}

#[derive(Default)]
pub(super) struct Reach<'a> {
    pub instances: Vec<Reached<'a>>,
    pub findings: Vec<Finding>,
}

/// Where `changes` say that a resource may be replaced, this settles it as far as the template can.
pub(super) fn of<'a>(
    root: &ResourceKey,
    types: &Types,
    changes: Option<&mut [ResourceChange]>,
    lookup: &Lookup<'a>,
) -> Reach<'a> {
    let mut walk = Walk { reach: Reach::default(), lookup };
    let walked = walk.stack(root, types, changes, 0);
    walk.note(walked);
    walk.reach
}

/// Without the launch configurations. Each change replaces one, and nothing is lost with it.
pub(super) fn holding_data(changes: &[ResourceChange]) -> Vec<ResourceChange> {
    let kept = changes.iter().filter(|it| it.resource_type != LAUNCH_CONFIGURATION || it.is_removal());
    kept.map(|it| ResourceChange { nested: holding_data(&it.nested), ..it.clone() }).collect()
}

struct Walk<'a, 'l> {
    reach: Reach<'a>,
    lookup: &'l Lookup<'a>,
}

impl<'a> Walk<'a, '_> {
    fn note(&mut self, result: Result<(), Unresolved>) {
        if let Err(Unresolved::Blocked(finding)) = result {
            self.reach.findings.push(finding);
        }
    }

    fn stack(
        &mut self,
        key: &ResourceKey,
        types: &Types,
        mut changes: Option<&mut [ResourceChange]>,
        depth: usize,
    ) -> Result<(), Unresolved> {
        let Some(stack) = Deployed::read(key, self.lookup)? else { return Ok(()) };
        let is_inspected = changes.is_some();
        let type_from = |source| if let Source::Parameter(name) = source { types.get(name) } else { None };
        for resource in stack.resources {
            let Some(id) = &resource.physical_id else { continue };
            let change = changes
                .as_deref_mut()
                .and_then(|all| all.iter_mut().find(|it| it.logical_id == resource.logical_id));
            let result = match resource.resource_type.as_str() {
                kind @ (INSTANCE | GROUP) => match type_from(stack.type_of(resource).1) {
                    Some(_) if is_inspected && change.is_none() => Err(left_out(&stack, resource)),
                    new_type if kind == GROUP => self.group(&stack, resource, id, new_type, change),
                    new_type => self.instance(&stack, resource, id, new_type, change),
                },
                NESTED_STACK if depth < Stack::MAX_NESTING => {
                    let passed = |name: &String| {
                        Some((name.clone(), type_from(stack.passed(resource, name).1)?.clone()))
                    };
                    let inner: Types = stack.passed_names(resource).filter_map(passed).collect();
                    let nested = change.filter(|it| it.uninspected.is_none()).map(|it| &mut it.nested[..]);
                    if inner.is_empty() && nested.as_ref().is_none_or(|it| it.is_empty()) {
                        continue;
                    }
                    self.stack(&key.scope.key(Kind::Stack, id), &inner, nested, depth + 1)
                }
                _ => continue,
            };
            self.note(result);
        }
        Ok(())
    }

    fn instance(
        &mut self,
        stack: &Deployed<'_>,
        resource: &StackResource,
        id: &str,
        traced: Option<&String>,
        change: Option<&mut ResourceChange>,
    ) -> Result<(), Unresolved> {
        let name = &resource.logical_id;
        // Only the change set shows a type that follows from the parameter through a mapping or a transform.
        let shown = change.as_ref().and_then(|it| it.properties.iter().find(|it| it.name == "InstanceType"));
        let new_type = match (traced, shown) {
            (Some(new_type), _) => new_type.clone(),
            (None, None) => return Ok(()),
            (None, Some(shown)) => {
                shown.after.clone().filter(|it| it != MASK && !it.contains("{{")).ok_or_else(|| {
                    let message =
                        format!("the type of {name} changes too, and the change set does not say to what");
                    Code::Owner.blocker(message).remedy(BY_HAND)
                })?
            }
        };
        let found = self.lookup.resource(&stack.stack.key.scope.key(Kind::Instance, id));
        let found = required(&format!("instance {id}"), found)?;
        let Some((found, instance)) =
            found.and_then(|it| Some((it, it.instance().filter(|it| !it.is_gone())?)))
        else {
            let message =
                format!("{name} ({id}) shares the parameter and is terminated, so the update would fail");
            return Err(Code::Owner.blocker(message).remedy("take it out of the template first").into());
        };
        let is_replaced = instance.has_instance_store_root()
            || stack.has_type_from_launch_template(resource)
            || change.as_ref().is_some_and(|it| it.replacement == Replacement::Yes);
        if is_replaced {
            let message = format!("CloudFormation replaces {} with a new instance", found.label());
            let finding = Code::Replacement.risk(message);
            self.reach.findings.push(finding.remedy("its disks and addresses do not carry over"));
        } else if instance.root_device_type.as_deref() == Some("ebs") {
            // A change set says "Conditional" of any type change, and the condition is an instance-store root.
            change.into_iter().for_each(|it| rule_out_replacement(it, &["InstanceType"]));
        }
        let effect = if is_replaced { Effect::Replaced } else { Effect::Restarted };
        self.reach.instances.push(Reached { resource: found, new_type, effect });
        Ok(())
    }

    fn group(
        &mut self,
        stack: &Deployed<'_>,
        resource: &StackResource,
        name: &str,
        traced: Option<&String>,
        change: Option<&mut ResourceChange>,
    ) -> Result<(), Unresolved> {
        let policy = stack.update_policy(resource);
        let Some(new_type) = traced else {
            let mut properties = change.iter().flat_map(|it| &it.properties);
            if policy == UpdatePolicy::Keep || !properties.any(|it| LAUNCH_PROPERTIES.contains(&it.root())) {
                return Ok(());
            }
            let message =
                format!("the members of group {name} may be replaced too, and refit cannot tell by what");
            return Err(Code::Owner.blocker(message).remedy(BY_HAND).into());
        };
        let filter = Filter { name: "tag:aws:autoscaling:groupName".into(), values: vec![name.to_owned()] };
        let listing = self.lookup.listing(Read::Instances(vec![filter]));
        let is_member = |it: &Instance| !it.is_gone() && it.scaling_group() == Some(name);
        let members = required(&format!("the members of group {name}"), listing)?.iter();
        let members: Vec<_> = members.filter(|it| it.instance().is_some_and(is_member)).collect();
        let is_replaced = change.as_ref().is_some_and(|it| it.replacement == Replacement::Yes);
        let how = match policy {
            _ if is_replaced => Some("replaces the group, and with it"),
            UpdatePolicy::Keep => None,
            UpdatePolicy::RollingUpdate => Some("replaces, in a rolling update,"),
            UpdatePolicy::InstanceRefresh => Some("replaces, in an instance refresh,"),
            UpdatePolicy::ReplaceGroup => Some("replaces the group, and with it"),
            UpdatePolicy::Computed => Some("may replace, by a computed UpdatePolicy,"),
        };
        if !matches!(policy, UpdatePolicy::ReplaceGroup | UpdatePolicy::Computed) {
            change.into_iter().for_each(|it| rule_out_replacement(it, &LAUNCH_PROPERTIES));
        }
        let is_behind = |it: &&&Resource| it.type_name() != Some(new_type);
        let behind = listed(members.iter().filter(is_behind).map(|it| it.label()));
        self.reach.findings.extend(match how {
            Some(how) if !members.is_empty() => {
                let names = listed(members.iter().map(|it| it.label()));
                let finding = Code::Replacement.risk(format!("for group {name}, CloudFormation {how} {names}"));
                Some(finding.remedy("the group's UpdatePolicy sets the pace; their disks do not carry over"))
            }
            None if !behind.is_empty() => {
                let message = format!(
                    "group {name} has no UpdatePolicy that replaces members, so only new ones are {new_type}, and not {behind}"
                );
                Some(Code::NotInPlace.warning(message).remedy("resize them in place afterwards"))
            }
            _ => None,
        });
        let effect = if how.is_some() { Effect::Replaced } else { Effect::Kept };
        let reached = |resource| Reached { resource, new_type: new_type.clone(), effect };
        self.reach.instances.extend(members.into_iter().map(reached));
        Ok(())
    }
}

fn left_out(stack: &Deployed<'_>, resource: &StackResource) -> Unresolved {
    let (stack, name) = (&stack.stack.name, &resource.logical_id);
    let message =
        format!("the template of stack {stack} gives {name} the parameter, but the change set leaves it out");
    Code::Owner.blocker(message).remedy("see what its transforms do, or resize it only in place").into()
}

/// Takes back "may be replaced", if only these properties gave cause for it.
fn rule_out_replacement(change: &mut ResourceChange, harmless: &[&str]) {
    let mut causes = change.properties.iter().filter(|it| it.replacement != Replacement::No).peekable();
    let is_explained = causes.peek().is_some() && causes.all(|it| harmless.contains(&it.root()));
    if change.replacement == Replacement::Maybe && is_explained {
        (change.replacement, change.policy) = (Replacement::No, None);
        change.properties.iter_mut().for_each(|it| it.replacement = Replacement::No);
    }
}
