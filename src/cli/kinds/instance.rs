//! An instance as JSON, and a planned launch as JSON.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::cli::json::object::object;
use crate::kinds::instance::{Attribute, Instance, VolumeSpec};
use crate::model::{Change, Field, Protection};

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
        let metadata = it.attributes.iter().filter(|(it, _)| it.is_metadata());
        let metadata = metadata.filter_map(|(name, value)| Some((name, metadata_option(&value.as_typed()?))));
        let cpu = |(cores, threads)| object!({ "core_count": cores, "threads_per_core": threads });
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
            "cpu_options": it.cpu_options.map(cpu),
            "network_interfaces": interfaces.collect::<Vec<_>>(),
            "disable_api_termination": self.termination,
            "disable_api_stop": self.stop,
            "tags": &it.tags,
        })
        .serialize(serializer)
    }
}

/// The `spec` of a change, with a request file's keys.
pub(in crate::cli) fn launch_json(change: &Change) -> Option<Value> {
    let launch = change.launch()?;
    let it = &launch.blueprint;
    let flag = |field| change.after.get(&field).and_then(|value| value.flag());
    let volume = |volume: &VolumeSpec| {
        let mut ebs = json!(volume);
        let device_name = ebs.as_object_mut().and_then(|keys| keys.shift_remove("device_name"));
        json!({ "device_name": device_name, "ebs": ebs })
    };
    Some(json!({
        "client_token": launch.client_token,
        "instance_type": launch.instance_type,
        "image_id": it.image_id,
        "launch_template": it.launch_template,
        "key_name": it.key_name,
        "vpc_id": launch.vpc_id,
        "vpc_subnet_id": it.subnet_id,
        "availability_zone": it.availability_zone,
        "security_groups": launch.security_groups.iter().map(|group| json!({ "group_id": group.id, "group_name": group.name })).collect::<Vec<_>>(),
        "network": {
            "assign_public_ip": it.assign_public_ip,
            "private_ip_address": it.private_ip_address,
            "source_dest_check": flag(Field::Attribute(Attribute::SourceDestCheck)),
            "interfaces": it.interfaces,
        },
        "volumes": it.volumes.iter().map(volume).collect::<Vec<_>>(),
        "cpu_options": it.core_count.map(|cores| json!({ "core_count": cores, "threads_per_core": it.threads_per_core })),
        "cpu_credit_specification": launch.credits,
        "iam_instance_profile": launch.profile,
        "user_data": it.user_data.as_ref().map(|data| json!({ "file": data.file.display().to_string(), "bytes": data.bytes })),
        "ebs_optimized": launch.ebs_optimized,
        "metadata_options": BTreeMap::from_iter(launch.metadata.iter().map(|(name, text)| (name, metadata_option(text)))),
        "detailed_monitoring": launch.monitoring,
        "placement": { "group_name": it.placement_group, "partition_number": it.partition_number, "tenancy": it.tenancy, "host_id": it.host_id },
        "termination_protection": flag(Field::Protection(Protection::Termination)),
        "stop_protection": flag(Field::Protection(Protection::Stop)),
        "tags": launch.tags,
        "volume_tags": launch.volume_tags().as_ref().unwrap_or(&launch.template_volume_tags),
    }))
}

/// The hop limit is a number, and the other options are text.
fn metadata_option(text: &str) -> Value {
    text.parse::<u32>().map_or_else(|_| text.into(), Value::from)
}
