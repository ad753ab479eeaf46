//! Plans a change of type: the checks, the work to do while stopped, and the price.

mod attachments;
mod hardware;
mod hosting;
mod suggest;

use super::{Instance, InstanceAction, State, Support, TypeSpec, interfaces, type_checks};
use crate::kinds::common::findings::{cannot_check, not_shown};
use crate::model::{
    Change, Code, Cost, Edit, Field, Finding, Grade, Lookup, Power, Step, Suggestion, remedy,
};

/// An instance and a type that it might become.
struct Resize<'a> {
    /// With the interfaces that the edit leaves it.
    instance: &'a Instance,
    edit: &'a Edit,
    /// `None` if EC2 did not describe the present type.
    old: Option<&'a TypeSpec>,
    new: &'a TypeSpec,
    lookup: &'a Lookup<'a>,
}

type Check = fn(&Resize<'_>) -> Option<Finding>;

/// The most fundamental first, since the type picker has room for one reason.
const CHECKS: &[Check] = &[
    hosting::spot,
    hardware::architecture,
    hardware::virtualization,
    hardware::hibernation,
    hardware::ena,
    hardware::boot_mode,
    hardware::tpm,
    hardware::sev_snp,
    hardware::enclave,
    hardware::nested_virtualization,
    hardware::downsize,
    hardware::nvme,
    hardware::network_adapter,
    hardware::cpu_options,
    hosting::zone_offering,
    hosting::placement,
    hosting::tenancy,
    hosting::credits,
    hosting::marketplace,
    hosting::reservation,
    attachments::ena_express,
    attachments::efa,
    attachments::interface_limit,
    attachments::address_limit,
    attachments::volume_limit,
    attachments::volume_encryption,
    attachments::bandwidth_weighting,
];

/// Lazy, so that a caller who stops early asks for no more reads than it needs.
fn findings_for<'a>(
    instance: &'a Instance,
    edit: &'a Edit,
    new: &'a TypeSpec,
    lookup: &'a Lookup<'a>,
) -> impl Iterator<Item = Finding> {
    let old = lookup.instance_type(&instance.instance_type).value().flatten();
    let instance = interfaces::after_edit(instance, edit);
    CHECKS.iter().filter_map(move |check| check(&Resize { instance: &instance, edit, old, new, lookup }))
}

/// Why `instance` cannot become `new` along with the rest of `edit`, if it cannot.
pub fn type_obstacle(
    instance: &Instance,
    edit: &Edit,
    new: &TypeSpec,
    lookup: &Lookup<'_>,
) -> Option<Finding> {
    findings_for(instance, edit, new, lookup).find(|finding| finding.grade == Grade::Blocker)
}

/// The blockers and warnings that apply if `instance` becomes `new`.
pub fn type_findings(instance: &Instance, edit: &Edit, new: &TypeSpec, lookup: &Lookup<'_>) -> Vec<Finding> {
    findings_for(instance, edit, new, lookup).filter(|finding| finding.code != Code::Unchecked).collect()
}

/// The steps to take while the instance is stopped.
pub(super) fn plan(change: &mut Change, instance: &Instance, edit: &Edit, lookup: &Lookup<'_>) -> Vec<Step> {
    let old_name = &instance.instance_type;
    let asked = edit.instance.instance_type.as_ref();
    let new_name =
        asked.filter(|name| change.want(Field::InstanceType, old_name.as_str().into(), name.as_str().into()));
    change.findings.extend(stays_stopped(instance, edit));
    let mut steps = Vec::new();
    let mut ebs_optimized = edit.instance.ebs_optimized;
    if let Some(new_name) = new_name {
        let Some(new) = check(change, instance, edit, new_name, lookup) else { return steps };
        let [set, restore] = [new_name, old_name].map(|name| InstanceAction::SetType(name.clone()));
        steps.extend(change.has_risk(Code::Ena).then(|| set_ena(change, true)));
        steps.push(Step::reversible(set, restore));
        // An undo turns it off again, once the instance is back on a type that does without.
        let was_off = edit.instance.restored.get(&Field::EnaSupport) == Some(&false.into());
        if was_off && instance.ena_support == Some(true) && new.ena != Support::Required {
            steps.push(set_ena(change, false));
        }
        if new.ebs_optimized == Support::Unsupported
            && ebs_optimized.is_none()
            && instance.ebs_optimized == Some(true)
        {
            let message = format!("{new_name} would not start with EBS optimisation, so it is turned off");
            change.report(Code::EbsOptimized.warning(message).remedy("expect less disk throughput"));
            ebs_optimized = Some(false);
        }
        price(change, instance, new_name, lookup);
    }
    let Some(on) = ebs_optimized else { return steps };
    let Some(now) = instance.ebs_optimized else {
        change.report(not_shown(Field::EbsOptimized));
        return steps;
    };
    if on && (!now || new_name.is_some()) {
        change.findings.extend(type_checks::ebs_optimized(new_name.unwrap_or(old_name), lookup));
    }
    if change.want(Field::EbsOptimized, now.into(), on.into()) {
        // The order keeps the flag off while the instance has a type that lacks it.
        let [set, restore] = [on, now].map(InstanceAction::SetEbsOptimized);
        steps.insert(if on { steps.len() } else { 0 }, Step::reversible(set, restore));
    }
    steps
}

fn set_ena(change: &mut Change, on: bool) -> Step {
    change.want(Field::EnaSupport, (!on).into(), on.into());
    Step::reversible(InstanceAction::SetEna(on), InstanceAction::SetEna(!on))
}

/// Warns that the instance stays stopped, since a killed resize whose journal was lost leaves it so.
fn stays_stopped(instance: &Instance, edit: &Edit) -> Option<Finding> {
    let is_resize = edit.instance.instance_type.is_some() || edit.instance.ebs_optimized.is_some();
    let is_left_alone = edit.power.is_none() && edit.undoing.is_none();
    (is_resize && is_left_alone && instance.state.settled() == State::Stopped).then(|| {
        let finding =
            Code::Stopped.warning(format!("it is {}, and will not be started", instance.state.name()));
        let advice = "if it should run, as after an interrupted resize, start it too: ";
        finding.remedy(remedy![advice, Suggestion::AlsoStart])
    })
}

/// Runs every check. Gives the new type unless one of them rules it out.
fn check<'a>(
    change: &mut Change,
    instance: &Instance,
    edit: &Edit,
    new_name: &str,
    lookup: &Lookup<'a>,
) -> Option<&'a TypeSpec> {
    let old_name = &instance.instance_type;
    let old = lookup.instance_type(old_name).value().flatten();
    let fits = |spec: &TypeSpec| type_obstacle(instance, edit, spec, lookup).is_none();
    let Some(new) = change.required_read(&format!("type {new_name}"), lookup.instance_type(new_name))? else {
        return change.give_up(suggest::for_unknown_type(instance, new_name, fits, lookup));
    };
    if old.is_none() {
        let message =
            format!("EC2 did not describe {old_name}, so drivers and CPU options could not be compared");
        change.report(cannot_check(message));
    }
    let mut findings: Vec<_> = findings_for(instance, edit, new, lookup).collect();
    change.type_note = old.map(|old| note(old, new));
    // If the resize is blocked, its warnings are only noise.
    let blocked = findings.iter().any(|finding| finding.grade == Grade::Blocker);
    findings.retain(|finding| !blocked || finding.grade == Grade::Blocker);
    let mut alternatives = None;
    for finding in findings.iter_mut().filter(|finding| finding.remedy.is_none()) {
        let remedy = alternatives.get_or_insert_with(|| suggest::alternatives(instance, new, fits, lookup));
        finding.remedy = Some(remedy.as_str().into());
    }
    change.findings.extend(findings);
    (!blocked).then_some(new)
}

fn note(old: &TypeSpec, new: &TypeSpec) -> String {
    let shift = |old: String, new: String| if old == new { new } else { format!("{old} → {new}") };
    let vcpus = shift(old.vcpus.to_string(), new.vcpus.to_string());
    format!("{vcpus} vCPU, {} GiB", shift(old.memory_gib().to_string(), new.memory_gib().to_string()))
}

fn price(change: &mut Change, instance: &Instance, new_name: &str, lookup: &Lookup<'_>) {
    let platform = instance.platform();
    let billed = match change.edit.power {
        Some(Power::Start) => true,
        Some(Power::Stop | Power::Terminate) => false,
        Some(Power::Reboot | Power::Relocate) | None => instance.state == State::Running,
    };
    // An Outpost and a Capacity Block are paid for as a whole, so list prices say nothing.
    let is_prepaid = instance.outpost_arn.is_some() || instance.is_in_capacity_block();
    let price = |name| if is_prepaid { None } else { lookup.price(&platform, name) };
    let (before, after) = (price(&instance.instance_type), price(new_name));
    change.cost = Some(Cost { before, after, billed });
}
