//! Checks of a type that a resize and a launch share.

use crate::{
    model::{Code, Finding, Known, Lookup, Read, Support, TypeSpec},
    plan::findings::{BY_HAND, unchecked},
};

pub(super) fn zone_offering(zone: &str, spec: &TypeSpec, lookup: &Lookup<'_>) -> Option<Finding> {
    let name = &spec.name;
    match lookup.names(Read::Offerings(zone.to_owned())) {
        Known::Is(offered) if offered.is_empty() => {
            Some(Code::Unchecked.warning(format!("EC2 listed no types at all for {zone}")).remedy(BY_HAND))
        }
        Known::Is(offered) if !offered.contains(name) => {
            Some(Code::ZoneOffering.blocker(format!("{zone} does not offer {name}")))
        }
        known => known.fault().map(|fault| unchecked(&format!("whether {zone} offers {name}"), fault)),
    }
}

pub(super) fn placement(group: &str, spec: &TypeSpec, lookup: &Lookup<'_>) -> Option<Finding> {
    match lookup.text(Read::PlacementStrategy(group.to_owned())) {
        Known::Is(Some(strategy)) if excludes(&spec.placement_strategies, strategy) => Some(
            Code::Placement
                .blocker(format!("{} cannot run in the {strategy} placement group {group}", spec.name)),
        ),
        known => known.fault().map(|fault| unchecked(&format!("placement group {group}"), fault)),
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
        known => known.fault().map(|fault| unchecked(&format!("whether {name} has EBS optimisation"), fault)),
    }
}

/// Whether `list` rules `value` out. An empty list says nothing.
pub(super) fn excludes(list: &[String], value: &str) -> bool {
    !list.is_empty() && !list.iter().any(|entry| entry == value)
}
