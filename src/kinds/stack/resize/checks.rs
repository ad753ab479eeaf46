//! Checks each instance that a stack's update resizes, in the preview and again just before the update.

use super::reach::Reached;
use crate::kinds::{
    Resource,
    common::{checks::claimed, findings::moved},
    instance::{State, by_stack},
    stack::{Effect, ResizedInstance, StackAction, StackField},
};
use crate::model::{
    Change, Code, Field, Finding, Grade, HookSet, Known, Lookup, Rollout, Suggestion,
    phrase::{listed, moment},
    remedy,
};

pub(super) fn check(change: &mut Change, mut reached: Vec<Reached<'_>>, lookup: &Lookup<'_>) {
    reached.sort_by_key(|it| (it.resource.label(), it.resource.key()));
    let mut findings = Vec::<(Finding, Vec<&str>)>::new();
    for Reached { resource, new_type, effect } in reached {
        let Some(instance) = resource.instance() else { continue };
        let mut own = match effect {
            Effect::Restarted => by_stack::restart(resource, &new_type, lookup),
            Effect::Replaced | Effect::Kept => by_stack::successor(instance, &new_type, lookup),
        };
        if effect != Effect::Kept {
            own.findings.extend(lookup.claim(&instance.key).value().flatten().map(claimed));
        }
        for finding in own.findings {
            match findings.iter_mut().find(|(known, _)| *known == finding) {
                Some((_, names)) => names.push(resource.label()),
                None => findings.push((finding, vec![resource.label()])),
            }
        }
        // The run reads these back, and the rows of the instances show them.
        if effect == Effect::Restarted {
            let field = Field::Stack(StackField::InstanceType(instance.key.id.to_string()));
            change.before.insert(field.clone(), instance.instance_type.as_str().into());
            change.after.insert(field, new_type.as_str().into());
        }
        change.stack_plan().instances.push(ResizedInstance {
            id: instance.key.id.to_string(),
            name: instance.name().map(str::to_owned),
            before: instance.instance_type.clone(),
            after: new_type,
            running: instance.state.settled() == State::Running,
            effect,
            group: instance.scaling_group().map(str::to_owned),
            type_note: own.type_note,
            cost: own.cost.map(|mut cost| {
                cost.billed &= effect != Effect::Kept;
                cost
            }),
        });
    }
    let named = |(finding, names): (Finding, Vec<&str>)| Finding {
        message: format!("{}: {}", listed(names), finding.message),
        ..finding
    };
    change.findings.extend(findings.into_iter().map(named));
    change.findings.extend(outage(change));
    change.findings.extend(unasked(change));
}

fn names<'a>(instances: impl IntoIterator<Item = &'a ResizedInstance>) -> String {
    listed(instances.into_iter().map(ResizedInstance::label))
}

fn outage(change: &Change) -> Vec<Finding> {
    let restarted = change.resized().iter().filter(|it| it.effect == Effect::Restarted);
    let (running, stopped): (Vec<_>, Vec<_>) = restarted.partition(|it| it.running);
    let mut findings = Vec::new();
    if !running.is_empty() {
        let together = if running.len() > 1 { " together" } else { "" };
        let message = format!("CloudFormation takes {} down{together}, undrained", names(running));
        let remedy = "choose a quiet moment; only a resize in place has batches and status checks";
        findings.push(Code::Downtime.risk(message).remedy(remedy));
    }
    if !stopped.is_empty() {
        let finding =
            Code::Stopped.warning(format!("{}: it is stopped, and the update may start it", names(stopped)));
        findings.push(finding.remedy("check its state afterwards"));
    }
    findings
}

/// An undo asks for no instance in particular.
fn unasked(change: &Change) -> Option<Finding> {
    let is_asked = |it: &ResizedInstance| change.edit.stack.resizes.values().any(|ids| ids.contains(&it.id));
    let others = names(change.taken_down().map(|(_, it)| it).filter(|it| !is_asked(it)));
    let parameters = listed(change.edit.stack.resizes.keys());
    let finding = Code::Owner
        .warning(format!("parameter {parameters} also resizes {others}, which you did not select"));
    let finding = finding.remedy("to resize only some, give them a parameter of their own in the template");
    (!others.is_empty() && change.edit.undoing.is_none()).then_some(finding)
}

/// CloudFormation sets the pace, so what the rollout asks for and cannot get is refused or pointed out.
pub(crate) fn check_rollout(change: &mut Change, rollout: Rollout, lookup: &Lookup<'_>) {
    let running: Vec<_> =
        change.taken_down().filter(|(_, it)| it.running).map(|(key, it)| (key, it.effect)).collect();
    let must_drain = rollout.drain == Some(true);
    // Auto Scaling drains the members that it replaces.
    let undrained = running.iter().filter(|(_, effect)| must_drain || *effect == Effect::Restarted);
    let instances: Vec<_> =
        undrained.filter_map(|(key, _)| lookup.resource(key).value()??.instance()).collect();
    let groups = by_stack::target_groups(&instances, lookup);
    let groups = match must_drain {
        true => change.required_read("the target groups of its instances", groups),
        false => change.optional_read("the target groups of its instances", groups),
    };
    if let Some((names, groups)) = groups.flatten() {
        change.report(if must_drain {
            let message =
                format!("refit cannot drain {names} from {groups}, since CloudFormation takes them down");
            Code::Owner
                .blocker(message)
                .remedy(remedy![Suggestion::NoDrain, " goes ahead without; or resize in place"])
        } else {
            let message = format!("nothing drains {names} from {groups}, so requests fail meanwhile");
            Code::LoadBalancer.warning(message).remedy("only a resize in place can be drained")
        });
    }
    if running.is_empty() {
        return;
    }
    if rollout.hooks != HookSet::default() {
        let finding =
            Code::Hook.blocker("refit cannot run your hooks, since CloudFormation takes the instances down");
        change.report(finding.remedy("resize in place, or turn the hooks off"));
    }
    if let Some(deadline) = rollout.not_after {
        let message =
            format!("refit cannot tell whether CloudFormation will be done by {}", moment(deadline));
        change.report(Code::Deadline.blocker(message).remedy("resize in place, or leave out --not-after"));
    }
    if !rollout.rollback {
        let finding =
            Code::Owner.warning("CloudFormation rolls a failed update back, though rollback is off");
        change.report(finding.remedy("only a resize in place can keep a type that fails"));
    }
}

/// What has become of the instances since the preview, if that makes an update stale that is still to begin.
pub(crate) fn what_moved<'a>(change: &Change, lookup: &Lookup<'a>) -> Known<'a, Option<String>> {
    if !change.remaining_steps().any(|step| matches!(step.action.of_stack(), Some(StackAction::Execute(_)))) {
        return Known::Is(None);
    }
    // Those that are to be replaced are read as well, for the guards.
    let each = change.taken_down().map(|(key, planned)| {
        lookup.resource(&key).map(|found| match planned.effect {
            Effect::Restarted => difference(change, planned, found, lookup),
            Effect::Replaced | Effect::Kept => None,
        })
    });
    each.collect::<Known<'a, Vec<_>>>().map(|all| all.into_iter().flatten().next())
}

fn difference(
    change: &Change,
    planned: &ResizedInstance,
    found: Option<&Resource>,
    lookup: &Lookup<'_>,
) -> Option<String> {
    let label = planned.label();
    let Some((resource, instance)) = found.and_then(|it| Some((it, it.instance()?))) else {
        return Some(format!("{label} no longer exists"));
    };
    let was = if planned.running { State::Running } else { State::Stopped };
    if instance.state != was {
        return Some(moved(label, was.name(), instance.state.name()));
    }
    if instance.instance_type != planned.before {
        return Some(moved(label, &planned.before, &instance.instance_type));
    }
    let is_new = |it: &Finding| {
        it.grade != Grade::Warning
            && !change.findings.iter().any(|seen| (seen.grade, seen.code) == (it.grade, it.code))
    };
    let new = by_stack::restart(resource, &planned.after, lookup).findings.into_iter().find(is_new)?;
    Some(format!("since the preview, {label}: {}", new.message))
}
