//! Attaches and detaches network interfaces, within the limits of the type at each moment.

use std::borrow::Cow;

use super::{Adjustment, Instance, Interface};
use crate::kinds::common::findings::check_read;
use crate::model::{Change, Code, Edit, Field, Finding, Lookup, Step};

/// The interfaces that the edit wants attached, or else detached.
fn asked(edit: &Edit, attached: bool) -> impl Iterator<Item = &String> {
    edit.instance.interfaces.iter().filter(move |(_, on)| **on == attached).map(|(id, _)| id)
}

/// The instance with the interfaces that it will have after the edit.
pub(super) fn after_edit<'a>(instance: &'a Instance, edit: &Edit) -> Cow<'a, Instance> {
    let mut after = Cow::Borrowed(instance);
    for id in asked(edit, false) {
        after.to_mut().interfaces.retain(|it| it.id != *id || it.device_index == 0);
    }
    for id in asked(edit, true).filter(|id| instance.interfaces.iter().all(|it| it.id != **id)) {
        let is_free = |index: &i32| {
            instance.interfaces.iter().chain(&after.interfaces).all(|it| it.device_index != *index)
        };
        let device_index = (1..).find(is_free).unwrap_or(1);
        after.to_mut().interfaces.push(Interface { id: id.clone(), device_index, ..Interface::default() });
    }
    after
}

/// Adds the steps to the change, except attachments that fit only on the new type, which it returns.
pub(super) fn plan(change: &mut Change, instance: &Instance, edit: &Edit, lookup: &Lookup<'_>) -> Vec<Step> {
    let attach =
        |it: &Interface| Adjustment::Attach { interface: it.id.clone(), device_index: it.device_index };
    let detach = |it: &Interface| Adjustment::Detach { interface: it.id.clone() };
    let present = |id: &str| instance.interfaces.iter().find(|it| it.id == id);
    // Detaching comes first, since it makes room.
    for id in asked(edit, false) {
        if present(id).is_some_and(|it| it.device_index == 0) {
            let finding = Code::Unsupported.blocker(format!("{id} is its primary interface"));
            change.report(finding.remedy("leave it attached"));
            continue;
        }
        change.want(Field::Interface(id.clone()), present(id).is_some().into(), false.into());
        change.steps.extend(present(id).map(|it| Step::reversible(detach(it), attach(it))));
    }
    let after = after_edit(instance, edit);
    let mut steps = Vec::new();
    for id in asked(edit, true) {
        if change.want(Field::Interface(id.clone()), present(id).is_some().into(), true.into()) {
            change.findings.extend(interface_finding(id, instance.zone.as_deref(), lookup));
            let added = after.interfaces.iter().find(|it| it.id == *id);
            steps.extend(added.map(|it| Step::reversible(attach(it), detach(it))));
        }
    }
    if steps.is_empty() {
        return steps;
    }
    // The resize checks the new type's limit.
    let is_resized = edit.instance.instance_type.as_ref().is_some_and(|name| *name != instance.instance_type);
    match too_many(after.interfaces.len(), &instance.instance_type, lookup) {
        Some(_) if is_resized => return steps.into_iter().map(|step| step.keep_on_failure(true)).collect(),
        limit => change.findings.extend(limit),
    }
    change.steps.extend(steps);
    Vec::new()
}

/// Why an instance in `zone` cannot take this interface.
pub(super) fn interface_finding(id: &str, zone: Option<&str>, lookup: &Lookup<'_>) -> Option<Finding> {
    check_read(format_args!("network interface {id}"), lookup.network_interface(id), |found| {
        let Some(found) = found else {
            let finding = Code::NotFound.blocker(format!("there is no network interface {id}"));
            return Some(finding.remedy("check the id and the region"));
        };
        if let Some(holder) = &found.holder {
            let finding = Code::Mismatch.blocker(format!("{id} is attached to {holder}"));
            return Some(finding.remedy("detach it first"));
        }
        let (theirs, ours) = found.zone.as_deref().zip(zone).filter(|(theirs, ours)| theirs != ours)?;
        let finding = Code::Mismatch.blocker(format!("{id} is in {theirs}, and the instance in {ours}"));
        Some(finding.remedy("an interface attaches only within its zone"))
    })
}

pub(super) fn too_many(interfaces: usize, type_name: &str, lookup: &Lookup<'_>) -> Option<Finding> {
    check_read(
        format_args!("how many interfaces {type_name} takes"),
        lookup.instance_type(type_name),
        |spec| {
            let most = usize::try_from(spec?.max_interfaces?).ok().filter(|most| interfaces > *most)?;
            let message =
                format!("it would have {interfaces} network interfaces, and {type_name} takes {most}");
            Some(Code::InterfaceLimit.blocker(message).remedy("choose a larger type"))
        },
    )
}
