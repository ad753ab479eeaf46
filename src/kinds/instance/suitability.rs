//! Checks of a type that a resize and a launch share.

use super::{Support, TypeSpec};
use crate::kinds::common::findings::{BY_HAND, unchecked};
use crate::model::{Code, Finding, Known, Lookup, Read};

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
    match lookup.names(Read::Offerings(location.to_owned())) {
        Known::Is(offered) if offered.is_empty() => {
            Some(Code::Unchecked.warning(format!("EC2 listed no types at all for {zone}")).remedy(BY_HAND))
        }
        Known::Is(offered) if !offered.contains(name) => {
            Some(Code::ZoneOffering.blocker(format!("{zone} does not offer {name}")))
        }
        known => known.error().map(|error| unchecked(&format!("whether {zone} offers {name}"), error)),
    }
}

/// `id` is asked for where there is one, since EC2 does not know a shared group by its name.
pub(super) fn placement(
    group: &str,
    id: Option<&str>,
    spec: &TypeSpec,
    lookup: &Lookup<'_>,
) -> Option<Finding> {
    match lookup.text(Read::PlacementStrategy(id.unwrap_or(group).to_owned())) {
        Known::Is(Some(strategy)) if excludes(&spec.placement_strategies, strategy) => Some(
            Code::Placement
                .blocker(format!("{} cannot run in the {strategy} placement group {group}", spec.name)),
        ),
        known => known.error().map(|error| unchecked(&format!("placement group {group}"), error)),
    }
}

/// Why an instance of this type cannot have EBS optimisation on.
pub(super) fn ebs_optimized(name: &str, lookup: &Lookup<'_>) -> Option<Finding> {
    match lookup.instance_type(name) {
        Known::Is(Some(spec)) if spec.ebs_optimized == Support::Unsupported => {
            let finding = Code::EbsOptimized
                .blocker(format!("{name} has no EBS optimisation, and would not start with it"));
            Some(finding.remedy("leave out ebs_optimized"))
        }
        known => known.error().map(|error| unchecked(&format!("whether {name} has EBS optimisation"), error)),
    }
}

/// Whether `list` rules `value` out. An empty list says nothing.
pub(super) fn excludes(list: &[String], value: &str) -> bool {
    !list.is_empty() && !list.iter().any(|entry| entry == value)
}
