//! An instance as JSON, and as a row.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Serialize, Serializer};

use crate::cli::json::{object::object, spec};
use crate::kinds::instance::{Attribute, Instance};

/// Turned into JSON only as it is written, since a fleet can be very large.
pub(super) struct InstanceEntry {
    pub instance: Arc<Instance>,
    pub termination: Option<bool>,
    pub stop: Option<bool>,
}

impl Serialize for InstanceEntry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let it = &self.instance;
        let reason = it.state_reason.as_ref().map(|it| object!({ "code": &it.code, "message": &it.message }));
        let groups =
            it.security_groups.iter().map(|it| object!({ "group_id": &it.id, "group_name": &it.name }));
        let volumes = it.volumes.iter().map(|it| {
            let ebs =
                object!({ "volume_id": &it.volume_id, "delete_on_termination": &it.delete_on_termination });
            object!({ "device_name": &it.device, "ebs": ebs })
        });
        let interfaces = it.interfaces.iter().map(|it| {
            let attachment = object!({ "device_index": it.device_index });
            object!({ "network_interface_id": &it.id, "attachment": attachment })
        });
        let monitoring =
            it.attribute(Attribute::Monitoring).flag().map(|on| if on { "enabled" } else { "disabled" });
        let metadata = it
            .attributes
            .iter()
            .filter(|(it, _)| it.is_metadata())
            .filter_map(|(option, value)| Some((option, spec::option(&value.as_typed()?))));
        let cpu = it
            .cpu_options
            .map(|(cores, threads)| object!({ "core_count": cores, "threads_per_core": threads }));
        object!({
            "instance_id": &it.key.id,
            "account": &it.key.scope.account,
            "region": &it.key.scope.region,
            "instance_type": &it.instance_type,
            "state": object!({ "name": it.state.name() }),
            "state_reason": reason,
            "launch_time": &it.launch_time,
            "image_id": &it.image_id,
            "architecture": &it.architecture,
            "platform_details": &it.platform_details,
            "instance_lifecycle": &it.lifecycle,
            "key_name": &it.key_name,
            "iam_instance_profile": it.profile_arn.as_ref().map(|arn| object!({ "arn": arn })),
            "placement": object!({
                "availability_zone": &it.zone,
                "tenancy": &it.tenancy,
                "group_name": &it.placement_group,
            }),
            "vpc_id": &it.vpc_id,
            "subnet_id": &it.subnet_id,
            "private_ip_address": &it.private_ip,
            "public_ip_address": &it.public_ip,
            "security_groups": groups.collect::<Vec<_>>(),
            "root_device_type": &it.root_device_type,
            "block_device_mappings": volumes.collect::<Vec<_>>(),
            "ebs_optimized": &it.ebs_optimized,
            "ena_support": &it.ena_support,
            "source_dest_check": it.attribute(Attribute::SourceDestCheck).flag(),
            "monitoring": monitoring.map(|state| object!({ "state": state })),
            "metadata_options": metadata.collect::<BTreeMap<_, _>>(),
            "cpu_options": cpu,
            "network_interfaces": interfaces.collect::<Vec<_>>(),
            "disable_api_termination": self.termination,
            "disable_api_stop": self.stop,
            "tags": &it.tags,
        })
        .serialize(serializer)
    }
}

pub(super) const HEADINGS: &[&str] = &["name", "id", "state", "type", "zone", "private_ip", "public_ip"];

pub(super) fn row(it: &Instance) -> Vec<String> {
    let known = [&*it.key.id, it.state.name(), &it.instance_type].map(Some);
    let places = [&it.zone, &it.private_ip, &it.public_ip].map(Option::as_deref);
    [it.name()]
        .into_iter()
        .chain(known)
        .chain(places)
        .map(|text| text.unwrap_or_default().to_owned())
        .collect()
}
