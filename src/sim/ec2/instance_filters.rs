//! The filters of DescribeInstances. Most are named after the member of the reply that they test.

use super::instance_xml::write_instance;
use crate::sim::{
    Fleet, Instance,
    fleet::{derived_id, group_id, vpc_id},
    wire::Xml,
};

const NAMES: &str = include_str!("../../../assets/instance-filters.txt");

/// The start of a filter's name, and that of its path where the two differ. They apply in turn.
const RENAMED: &[(&str, &str)] = &[
    ("affinity", "placement.affinity"),
    ("host-id", "placement.host-id"),
    ("tenancy", "placement.tenancy"),
    ("placement-", "placement."),
    ("instance-state-", "instance-state."),
    ("monitoring-", "monitoring."),
    ("state-reason-", "state-reason."),
    ("product-code", "product-codes.product-code"),
    ("product-codes.product-code.", "product-codes."),
    ("block-device-mapping.", "block-device-mapping.ebs."),
    ("block-device-mapping.ebs.device-name", "block-device-mapping.device-name"),
    ("network-interface.availability-zone", "placement.availability-zone"),
    ("network-interface.attachment.instance-id", "instance-id"),
    ("network-interface.attachment.instance-owner-id", "network-interface.owner-id"),
    ("network-interface.addresses.", "network-interface.private-ip-addresses-set."),
    ("network-interface.group-", "network-interface.group-set.group-"),
    ("network-interface.ipv6-addresses.", "network-interface.ipv6-addresses-set."),
    ("network-interface.", "network-interface-set."),
];

pub fn names() -> Vec<&'static str> {
    NAMES.lines().chain(["tag:"]).collect()
}

/// None for a setting that the simulator does not have.
pub fn values(instance: &Instance, name: &str, fleet: &Fleet) -> Vec<String> {
    if let Some(key) = name.strip_prefix("tag:") {
        return Vec::from_iter(instance.tags.get(key).cloned());
    }
    // The usual filters skip the reply, which is slow to write for a large fleet.
    vec![match name {
        "architecture" => instance.architecture.clone(),
        "availability-zone" => instance.zone.clone(),
        "availability-zone-id" => super::parts::zone_id(&instance.zone),
        "instance-id" => instance.id.clone(),
        "instance-state-name" => instance.state.name().to_owned(),
        "instance-type" => instance.instance_type.clone(),
        "private-ip-address" => instance.private_ip(0, 0),
        "subnet-id" => instance.subnet_id(),
        "vpc-id" => vpc_id(),
        "client-token" => instance.origin.client_token.clone(),
        "owner-id" => fleet.account.clone(),
        "reservation-id" => derived_id("r", &instance.id, 0),
        "instance.group-name" => return instance.security_groups.clone(),
        "instance.group-id" => return instance.security_groups.iter().map(|name| group_id(name)).collect(),
        "tag-key" => return instance.tags.keys().cloned().collect(),
        "tag-value" => return instance.tags.values().cloned().collect(),
        _ => return in_reply(instance, name, fleet),
    }]
}

fn in_reply(instance: &Instance, name: &str, fleet: &Fleet) -> Vec<String> {
    let rename = |path: String, (old, new): &(&str, &str)| match path.strip_prefix(old) {
        Some(rest) => format!("{new}{rest}"),
        None => path,
    };
    let path = RENAMED.iter().fold(name.to_owned(), rename).replace('-', "");
    let mut xml = Xml::default();
    write_instance(&mut xml, instance, fleet);
    let leaves = xml.leaves().into_iter();
    leaves.filter(|(found, _)| found.eq_ignore_ascii_case(&path)).map(|(_, text)| text).collect()
}
