//! Checks of a type that a resize and a launch share.

use super::{Support, TypeSpec};
use crate::kinds::common::findings::{cannot_check, check_read};
use crate::model::{Code, Finding, Lookup, Read};

/// An Outpost has only the types that were ordered for it, whatever its zone offers.
pub(super) fn zone_offering(
    zone: Option<&str>,
    outpost_arn: Option<&str>,
    spec: &TypeSpec,
    lookup: &Lookup<'_>,
) -> Option<Finding> {
    let (name, location) = (&spec.name, outpost_arn.or(zone)?);
    let zone =
        location.split_once(":outpost/").map_or(location.to_owned(), |(_, id)| format!("Outpost {id}"));
    let offered = lookup.names(Read::Offerings(location.to_owned()));
    check_read(format_args!("whether {zone} offers {name}"), offered, |offered| {
        if offered.is_empty() {
            return Some(cannot_check(format!("EC2 listed no types at all for {zone}")));
        }
        (!offered.contains(name)).then(|| Code::ZoneOffering.blocker(format!("{zone} does not offer {name}")))
    })
}

/// `id` is asked for where there is one, since EC2 does not know a shared group by its name.
pub(super) fn placement(
    group: &str,
    id: Option<&str>,
    spec: &TypeSpec,
    lookup: &Lookup<'_>,
) -> Option<Finding> {
    let strategy = lookup.text(Read::PlacementStrategy(id.unwrap_or(group).to_owned()));
    check_read(format_args!("placement group {group}"), strategy, |strategy| {
        let strategy = strategy.filter(|it| excludes(&spec.placement_strategies, it))?;
        let message = format!("{} cannot run in the {strategy} placement group {group}", spec.name);
        Some(Code::Placement.blocker(message))
    })
}

/// Why an instance of this type cannot have EBS optimisation on.
pub(super) fn ebs_optimized(name: &str, lookup: &Lookup<'_>) -> Option<Finding> {
    check_read(format_args!("whether {name} has EBS optimisation"), lookup.instance_type(name), |spec| {
        spec.filter(|spec| spec.ebs_optimized == Support::Unsupported)?;
        let message = format!("{name} has no EBS optimisation, and would not start with it");
        Some(Code::EbsOptimized.blocker(message).remedy("leave out ebs_optimized"))
    })
}

/// Whether `list` rules `value` out. An empty list says nothing.
pub(super) fn excludes(list: &[String], value: &str) -> bool {
    !list.is_empty() && !list.iter().any(|entry| entry == value)
}
