//! Plans a change to an instance, and puts its steps in order.

mod attributes;
pub(crate) mod by_stack;
mod data;
pub(crate) mod drain;
pub(crate) mod fleet;
pub(crate) mod floor;
pub(crate) mod group;
pub(crate) mod hints;
mod hooks;
mod interfaces;
mod outage;
mod power;
mod reboot;
mod resize;
mod resume;
mod rules;
mod stop_checks;
mod target_watch;
mod type_checks;
mod undo;
pub(crate) mod volumes;
pub(crate) mod watch;

use super::common::{findings::stack_owned, protection, tags};
use crate::model::{
    Change, Code, Edit, Field, Finding, Lookup, Power, Protection, Rollout, Suggestion, remedy,
};
pub use data::*;
pub use hooks::hook_facts;
pub(crate) use power::{status_checks, stop_for_outage};
pub(crate) use reboot::await_reboot;
pub use resize::{type_findings, type_obstacle};
pub(super) use rules::InstanceRules;
pub use volumes::{snapshots::can_precede as can_snapshot, volume_settings};

fn plan(change: &mut Change, instance: &Instance, edit: &Edit, rollout: Rollout, lookup: &Lookup<'_>) {
    if instance.is_gone() {
        let mut others = Edit { undoing: None, ..edit.clone() };
        if others.power.take_if(|power| *power == Power::Terminate).is_some() {
            // Protection was lifted only to allow the termination.
            others.protection.retain(|_, on| *on);
        }
        if !others.is_empty() {
            let finding = Code::Terminated.blocker(format!("it is {}", instance.state.name()));
            change.report(finding.remedy("leave it out; if it was replaced, select the replacement"));
        }
        return;
    }
    // What is cheap to reverse comes first, so that its failure costs no downtime.
    let added = tags::retag(change, &instance.tags, &edit.tags, "EC2");
    let mut after_resize = Vec::from_iter(attributes::plan(change, instance, edit, lookup));
    if instance.attribute(Attribute::InstanceMetadataTags).text() == Some("enabled")
        && let Some(unfit) = attributes::check_metadata_keys(added.keys())
    {
        // The key is fine once this same change has stopped serving tags.
        let stop_serving =
            InstanceAction::Adjust(Adjustment::Set(Attribute::InstanceMetadataTags, "disabled".into()));
        match change.steps.iter().position(|step| step.action == stop_serving) {
            Some(position) => change.steps[..=position].rotate_right(1),
            None => change.report(unfit),
        }
    }
    after_resize.extend(interfaces::plan(change, instance, edit, lookup));
    let mut stop_protection = None;
    for (which, on) in &edit.protection {
        let step = protection::plan(change, *which, *on, lookup);
        if step.is_some() && *on {
            change.findings.extend(check_protection(instance, *which));
        }
        if (*which, *on) == (Protection::Stop, true) {
            stop_protection = step;
        } else {
            change.steps.extend(step);
        }
    }
    let while_stopped = resize::plan(change, instance, edit, lookup);
    power::plan(change, instance, edit, while_stopped, rollout, lookup);
    outage::surround(change, instance, rollout, lookup);
    drain::restore(change, instance, lookup);
    group::standby::restore(change, instance, lookup);
    group::template::plan(change, instance, lookup);
    change.steps.extend(after_resize);
    // Stop protection would block the stop that a rollback needs, so it goes on at the very end.
    let after_outage = change.steps.iter().any(|step| step.action.is_power());
    change.steps.extend(stop_protection.map(|step| step.keep_on_failure(after_outage)));
    volumes::plan(change, instance, edit, lookup);
    volumes::snapshots::plan(change, instance);
    if !change.steps.is_empty() {
        check_owners(change, instance);
    }
}

/// Why turning this protection on would fail, or would not protect the instance.
fn check_protection(instance: &Instance, which: Protection) -> Option<Finding> {
    if instance.is_spot() {
        let finding = Code::Spot.blocker(format!("a Spot instance cannot have {}", which.label()));
        return Some(finding.remedy("run what must not be interrupted on demand"));
    }
    if which == Protection::Stop && instance.has_instance_store_root() {
        let message = "it boots from instance store, so it can never be stopped anyway";
        return Some(Code::InstanceStoreRoot.blocker(message).remedy("use termination protection instead"));
    }
    let group = instance.scaling_group()?;
    let finding = Code::AutoScaling.warning(format!("Auto Scaling group {group} can still terminate it"));
    Some(finding.remedy("use the group's scale-in protection as well"))
}

/// Warns if a stack or another service manages the instance.
fn check_owners(change: &mut Change, instance: &Instance) {
    const SERVICES: [(&str, &str); 5] = [
        ("aws:ec2:fleet-id", "an EC2 Fleet"),
        ("aws:ec2spot:fleet-request-id", "a Spot Fleet"),
        ("aws:eks:cluster-name", "EKS"),
        ("aws:elasticmapreduce:job-flow-id", "EMR"),
        ("AWSBatchServiceTag", "AWS Batch"),
    ];
    let lasting = change.steps.iter().any(|step| !step.action.is_power()) || change.edit.removes();
    let mut owned = stack_owned(&instance.tags).filter(|_| lasting);
    if change.field(&Field::InstanceType).is_some() && change.edit.undoing.is_none() {
        let through = remedy![Suggestion::ThroughOwner, " changes the stack instead; or edit its template"];
        owned = owned.map(|finding| finding.remedy(through));
    }
    change.findings.extend(owned);
    let tagged = SERVICES.iter().find(|(tag, _)| instance.tag(tag).is_some()).map(|(_, service)| *service);
    if let Some(service) = instance.managed_by.as_deref().or(tagged) {
        let finding =
            Code::Managed.warning(format!("{service} manages it, and may refuse the change or replace it"));
        change.report(finding.remedy("make the change through that service"));
    }
}
