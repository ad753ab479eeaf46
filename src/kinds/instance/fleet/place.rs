//! The place that a table names: its subnet, zone and so on.
//!
//! Such keys only say where to launch, but people expect them to select too, as Ansible's do. So no
//! termination may rest on an instance that is somewhere else.

use crate::kinds::{
    Resource,
    common::findings::{missing, unknown},
    instance::{Blueprint, Instance, TemplateVersion},
};
use crate::model::{Code, Finding, Known, Lookup, ResourceKey};

/// One key that names a place.
struct Place {
    noun: &'static str,
    /// The EC2 filter that selects by it.
    filter: &'static str,
    wanted: String,
    /// What an instance shows for it.
    shown: fn(&Instance) -> Vec<String>,
}

impl Place {
    fn holds(&self, instance: &Instance) -> bool {
        (self.shown)(instance).contains(&self.wanted)
    }
}

fn places(blueprint: &Blueprint) -> Vec<Place> {
    fn one(value: Option<impl ToString>) -> Vec<String> {
        value.iter().map(ToString::to_string).collect()
    }
    let place =
        |noun, filter, wanted: Option<String>, shown| Some(Place { noun, filter, wanted: wanted?, shown });
    let it = blueprint;
    let places = [
        place("subnet", "subnet-id", it.subnet_id.clone(), |it| one(it.subnet_id.as_ref())),
        place("zone", "availability-zone", it.availability_zone.clone(), |it| one(it.zone.as_ref())),
        place("private address", "private-ip-address", it.private_ip_address.clone(), |it| {
            one(it.private_ip.as_ref())
        }),
        place("placement group", "placement-group-name", it.placement_group.clone(), |it| {
            one(it.placement_group.as_ref())
        }),
        place(
            "partition",
            "placement-partition-number",
            it.partition_number.map(|it| it.to_string()),
            |it| one(it.partition_number),
        ),
        place("host", "host-id", it.host_id.clone(), |it| one(it.host_id.as_ref())),
        place("tenancy", "tenancy", it.tenancy.clone(), |it| one(it.tenancy.as_ref())),
        place("interface", "network-interface.network-interface-id", it.interfaces.first().cloned(), |it| {
            it.interfaces.iter().map(|interface| interface.id.clone()).collect()
        }),
    ];
    places.into_iter().flatten().collect()
}

/// The filters that would leave `instance` out, if it is outside the place that the table's own keys name.
pub(super) fn filters_against(blueprint: &Blueprint, instance: &Instance) -> Option<String> {
    let places = places(blueprint);
    let missed: Vec<_> = places.iter().filter(|place| !place.holds(instance)).collect();
    (!missed.is_empty()).then(|| as_filters(&missed))
}

fn as_filters(places: &[&Place]) -> String {
    let filters: Vec<_> = places.iter().map(|it| format!("\"{}\" = \"{}\"", it.filter, it.wanted)).collect();
    format!("add {} to filters", filters.join(", "))
}

fn names_a_network(blueprint: &Blueprint) -> bool {
    blueprint.subnet_id.is_some() || blueprint.availability_zone.is_some() || !blueprint.interfaces.is_empty()
}

/// The table's places and its template's, with a blocker if the template's are unknown.
fn with_template(
    blueprint: &Blueprint,
    template: Known<'_, Option<&TemplateVersion>>,
) -> (Vec<Place>, Option<Finding>) {
    let unread = match template {
        Known::Is(Some(template)) => {
            let interface = template.primary_interface.as_ref();
            let mut places = places(&Blueprint {
                subnet_id: interface.and_then(|it| it.subnet_id.clone()),
                interfaces: interface.and_then(|it| it.id.clone()).into_iter().collect(),
                availability_zone: template.zone.clone(),
                placement_group: blueprint.placement_group.clone().or(template.placement_group.clone()),
                ..blueprint.clone()
            });
            places.extend(template.zone_id.clone().map(|wanted| Place {
                noun: "zone id",
                filter: "availability-zone-id",
                wanted,
                shown: |it| Vec::from_iter(it.zone_id.clone()),
            }));
            return (places, None);
        }
        Known::Is(None) => Some(missing("such launch template, so the place that it names is unknown")),
        Known::Failed(error) => Some(unknown("the place that its launch template names", error)),
        Known::Unread => None,
    };
    (places(blueprint), unread)
}

/// Findings for the terminations of `deleted_volumes`. `kept` are the members that were counted and stay.
pub(super) fn check_terminations(
    blueprint: &Blueprint,
    kept: &[&Resource],
    deleted_volumes: &[&Resource],
    lookup: &Lookup<'_>,
) -> Vec<(ResourceKey, Finding)> {
    if deleted_volumes.is_empty() {
        return Vec::new();
    }
    let (places, unread) = match blueprint.launch_template.as_ref().filter(|_| !names_a_network(blueprint)) {
        Some(choice) => with_template(blueprint, lookup.launch_template(choice)),
        None => (places(blueprint), None),
    };
    let outside = |resource: &Resource, subject: &str| {
        let instance = resource.instance()?;
        let missed: Vec<_> = places.iter().filter(|place| !place.holds(instance)).collect();
        let Place { noun, wanted, shown, .. } = missed.first()?;
        let has = match shown(instance).as_slice() {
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
    deleted_volumes.iter().filter_map(finding).collect()
}
