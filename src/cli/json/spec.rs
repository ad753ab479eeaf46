//! A planned launch as `-o json` shows it, with a request file's keys.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::kinds::instance::{Attribute, VolumeSpec};
use crate::model::{Change, Field, Protection};

pub(in crate::cli) fn of(change: &Change) -> Option<Value> {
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
        "metadata_options": BTreeMap::from_iter(launch.metadata.iter().map(|(name, text)| (name, option(text)))),
        "detailed_monitoring": launch.monitoring,
        "placement": { "group_name": it.placement_group, "partition_number": it.partition_number, "tenancy": it.tenancy, "host_id": it.host_id },
        "termination_protection": flag(Field::Protection(Protection::Termination)),
        "stop_protection": flag(Field::Protection(Protection::Stop)),
        "tags": launch.tags,
        "volume_tags": launch.volume_tags().as_ref().unwrap_or(&launch.template_volume_tags),
    }))
}

/// A metadata option, of which the hop limit is a number.
pub(in crate::cli) fn option(text: &str) -> Value {
    text.parse::<u32>().map_or_else(|_| text.into(), Value::from)
}
