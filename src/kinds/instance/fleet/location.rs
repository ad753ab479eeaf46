//! Blocks a termination that depends on an instance outside the subnet, zone or host that the request names.
//!
//! Those keys only say where to launch, but people expect them to select too, as Ansible's do.

use crate::kinds::{
    Resource,
    common::findings::{missing, unknown},
    instance::{Blueprint, Instance, TemplateVersion},
};
use crate::model::{Code, Finding, Known, Lookup, ResourceKey};

/// A key of the request, such as its subnet, that an instance does not match.
struct Mismatch {
    noun: &'static str,
    /// The EC2 filter that selects by this key.
    filter: &'static str,
    wanted: String,
    actual: Vec<String>,
}

fn compare<T: ToString>(
    noun: &'static str,
    filter: &'static str,
    wanted: Option<T>,
    actual: impl IntoIterator<Item = T>,
) -> Option<Mismatch> {
    let wanted = wanted?.to_string();
    let actual: Vec<_> = actual.into_iter().map(|it| it.to_string()).collect();
    (!actual.contains(&wanted)).then_some(Mismatch { noun, filter, wanted, actual })
}

/// `template` is given only if the request leaves the subnet, zone and interfaces to it.
fn mismatches(asked: &Blueprint, template: Option<&TemplateVersion>, it: &Instance) -> Vec<Mismatch> {
    let primary = template.and_then(|it| it.primary_interface.as_ref());
    let subnet = asked.subnet_id.as_ref().or_else(|| primary?.subnet_id.as_ref());
    let zone = asked.availability_zone.as_ref().or_else(|| template?.zone.as_ref());
    let group = asked.placement_group.as_ref().or_else(|| template?.placement_group.as_ref());
    let interface = asked.interfaces.first().or_else(|| primary?.id.as_ref());
    let attached = it.interfaces.iter().map(|interface| &interface.id);
    let all = [
        compare("subnet", "subnet-id", subnet, &it.subnet_id),
        compare("zone", "availability-zone", zone, &it.zone),
        compare("private address", "private-ip-address", asked.private_ip_address.as_ref(), &it.private_ip),
        compare("placement group", "placement-group-name", group, &it.placement_group),
        compare("partition", "placement-partition-number", asked.partition_number, it.partition_number),
        compare("host", "host-id", asked.host_id.as_ref(), &it.host_id),
        compare("tenancy", "tenancy", asked.tenancy.as_ref(), &it.tenancy),
        compare("interface", "network-interface.network-interface-id", interface, attached),
        compare("zone id", "availability-zone-id", template.and_then(|it| it.zone_id.as_ref()), &it.zone_id),
    ];
    all.into_iter().flatten().collect()
}

/// Advice on the filters that would leave `instance` out, if it is not where the request itself says.
pub(super) fn filters_against(blueprint: &Blueprint, instance: &Instance) -> Option<String> {
    let missed = mismatches(blueprint, None, instance);
    (!missed.is_empty()).then(|| as_filters(&missed))
}

fn as_filters(missed: &[Mismatch]) -> String {
    let filters: Vec<_> = missed.iter().map(|it| format!("\"{}\" = \"{}\"", it.filter, it.wanted)).collect();
    format!("add {} to filters", filters.join(", "))
}

/// Blockers for the instances in `to_terminate`. `kept` are the members that were counted and stay.
pub(super) fn check_terminations(
    blueprint: &Blueprint,
    kept: &[&Resource],
    to_terminate: &[&Resource],
    lookup: &Lookup<'_>,
) -> Vec<(ResourceKey, Finding)> {
    if to_terminate.is_empty() {
        return Vec::new();
    }
    let choice = blueprint.launch_template.as_ref().filter(|_| !blueprint.names_a_network());
    let (template, unread) = match choice.map(|choice| lookup.launch_template(choice)) {
        Some(Known::Is(Some(template))) => (Some(template), None),
        Some(Known::Is(None)) => {
            (None, Some(missing("such launch template, so the place that it names is unknown")))
        }
        Some(Known::Failed(error)) => {
            (None, Some(unknown("the place that its launch template names", error)))
        }
        Some(Known::Unread) | None => (None, None),
    };
    let outside = |resource: &Resource, subject: &str| {
        let missed = mismatches(blueprint, template, resource.instance()?);
        let Mismatch { noun, wanted, actual, .. } = missed.first()?;
        let has = match actual.as_slice() {
            [] => format!("no {noun}"),
            values => format!("the {noun} {}", values.join(", ")),
        };
        let message = format!("{subject} has {has}, and the table names {wanted}");
        let remedy = format!("to select only instances there, {}", as_filters(&missed));
        Some(Code::Selector.blocker(message).remedy(remedy))
    };
    // One that is counted by mistake makes another look like surplus.
    let miscounted =
        kept.iter().find_map(|it| outside(it, &format!("the count includes {}, which", it.key().id)));
    let finding = |it: &&Resource| {
        let finding = outside(it, "it").or_else(|| miscounted.clone()).or_else(|| unread.clone())?;
        Some((it.key().clone(), finding))
    };
    to_terminate.iter().filter_map(finding).collect()
}
