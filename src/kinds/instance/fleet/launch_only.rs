//! Warns where an existing instance differs from the request in a setting that only a launch can set.

use std::fmt::Display;

use super::location;
use crate::kinds::{
    Resource,
    common::{
        findings::{cannot_check, unchecked},
        overlap::EntryEdit,
    },
    instance::{Blueprint, Instance, Size, State, VolumeSpec, volumes},
};
use crate::model::{Code, Finding, Known, Lookup, Read, Target};

const REMEDY: &str = "refit sets that only at launch and never replaces an instance: change the request, or replace it yourself";

pub(crate) fn differences(asked: &EntryEdit<'_>, resource: &Resource, lookup: &Lookup<'_>) -> Vec<Finding> {
    let stays = |instance: &&Instance| !instance.is_gone() && !asked.edit.removes();
    match (&asked.entry.target, resource.instance().filter(stays)) {
        (Target::Fleet(fleet), Some(instance)) if !matches!(fleet.size, Size::More(_)) => {
            compare(&fleet.blueprint, !asked.edit.instance.volumes.is_empty(), instance, lookup)
        }
        _ => Vec::new(),
    }
}

/// With `modifies_volumes`, their type, size and speed are planned like any other setting.
fn compare(
    blueprint: &Blueprint,
    modifies_volumes: bool,
    instance: &Instance,
    lookup: &Lookup<'_>,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    let (cores, threads) = instance.cpu_options.unzip();
    // A stopped instance has released its public address, so it cannot be compared.
    let public = blueprint.assign_public_ip.filter(|_| instance.state == State::Running);
    let mut messages = vec![
        differs("image", blueprint.ami(), instance.image_id.as_deref()),
        differs("key pair", blueprint.key_name.as_ref(), instance.key_name.as_ref()),
        differs("subnet", blueprint.subnet_id.as_ref(), instance.subnet_id.as_ref()),
        differs("zone", blueprint.availability_zone.as_ref(), instance.zone.as_ref()),
        differs("private address", blueprint.private_ip_address.as_ref(), instance.private_ip.as_ref()),
        differs("core count", blueprint.core_count, cores),
        differs("threads per core", blueprint.threads_per_core, threads),
        differs("placement group", blueprint.placement_group.as_ref(), instance.placement_group.as_ref()),
        differs("tenancy", blueprint.tenancy.as_ref(), instance.tenancy.as_ref()),
        differs("host", blueprint.host_id.as_ref(), instance.host_id.as_ref()),
        differs("partition", blueprint.partition_number, instance.partition_number),
        template(blueprint, instance, lookup),
        match (public, &instance.public_ip) {
            (Some(true), None) => Some("it has no public address, and one is requested".to_owned()),
            (Some(false), Some(address)) => {
                Some(format!("it has the public address {address}, and none is requested"))
            }
            _ => None,
        },
    ];
    for wanted in &blueprint.volumes {
        let device = volumes::find_device(instance, &wanted.device_name).unwrap_or(&wanted.device_name);
        let fixed = VolumeSpec {
            device_name: device.to_owned(),
            volume_type: None,
            volume_size: None,
            iops: None,
            throughput: None,
            ..wanted.clone()
        };
        match volume(if modifies_volumes { &fixed } else { wanted }, instance, lookup) {
            Ok(found) => messages.extend(found),
            Err(finding) => findings.push(finding),
        }
    }
    if let Some(wanted) = &blueprint.user_data {
        match lookup.text(Read::UserDataChecksum(instance.key.clone())) {
            Known::Is(checksum) if checksum != Some(&wanted.checksum) => {
                messages.push(Some("its user data is not what is requested".to_owned()))
            }
            known => findings.extend(known.error().map(|error| unchecked("its user data", error))),
        }
    }
    let messages: Vec<_> = messages.into_iter().flatten().collect();
    if !messages.is_empty() {
        let remedy = match location::filters_against(blueprint, instance) {
            Some(filters) => format!("{REMEDY}; if it is only a namesake, {filters}"),
            None if !modifies_volumes && !blueprint.volumes.is_empty() => {
                format!(
                    "modify_volumes = true changes a volume's type, size and speed in place; otherwise, {REMEDY}"
                )
            }
            None => REMEDY.to_owned(),
        };
        findings.push(Code::NotInPlace.warning(messages.join("; ")).remedy(remedy));
    }
    findings
}

fn differs<T: PartialEq + Display>(what: &str, wanted: Option<T>, has: Option<T>) -> Option<String> {
    let wanted = wanted.filter(|wanted| has.as_ref() != Some(wanted))?;
    Some(match has {
        Some(has) => format!("its {what} is {has}, not {wanted}"),
        None => format!("it shows no {what}, and {wanted} is requested"),
    })
}

/// EC2 tags an instance with the template and version that launched it.
fn template(blueprint: &Blueprint, instance: &Instance, lookup: &Lookup<'_>) -> Option<String> {
    let choice = blueprint.launch_template.as_ref()?;
    let read = lookup.launch_template(choice);
    if let Some(error) = read.error() {
        return Some(format!("its launch template could not be compared: {}", error.brief()));
    }
    let Some(wanted) = read.value()? else {
        return Some(format!("launch template {} has no version {}", choice.label(), choice.version));
    };
    let version = wanted.version.to_string();
    differs("launch template", Some(&*wanted.id), instance.tag("aws:ec2launchtemplate:id")).or_else(|| {
        differs("launch template version", Some(&*version), instance.tag("aws:ec2launchtemplate:version"))
    })
}

fn volume(
    wanted: &VolumeSpec,
    instance: &Instance,
    lookup: &Lookup<'_>,
) -> Result<Vec<Option<String>>, Finding> {
    let device = &wanted.device_name;
    let Some(attachment) = instance.volumes.iter().find(|it| it.device == *device) else {
        return Ok(vec![Some(format!("it has no volume at {device}"))]);
    };
    let has = match lookup.volumes(&instance.key) {
        Known::Unread => return Ok(Vec::new()),
        Known::Failed(error) => return Err(unchecked("its volumes", error)),
        Known::Is(volumes) => volumes.iter().find(|it| it.id == attachment.volume_id),
    };
    let has = has.ok_or_else(|| cannot_check(format!("EC2 did not describe its volume at {device}")))?;
    let of = |what: &str| format!("{device} {what}");
    let is_deleted = attachment.delete_on_termination;
    let gib = |size| format!("{size} GiB");
    // An alias cannot be compared with the key's ARN without KMS.
    let key = wanted.kms_key_id.as_ref().filter(|key| {
        !key.contains("alias/") && has.kms_key.as_ref().is_none_or(|arn| !arn.ends_with(key.as_str()))
    });
    Ok(vec![
        differs(&of("type"), wanted.volume_type.as_ref(), has.volume_type.as_ref()),
        differs(&of("size"), wanted.volume_size.map(gib), has.size.map(gib)),
        differs(&of("IOPS"), wanted.iops, has.iops),
        differs(&of("throughput"), wanted.throughput, has.throughput),
        differs(&of("encryption"), wanted.encrypted, Some(has.encrypted)),
        differs(&of("key"), key, has.kms_key.as_ref()),
        differs(&of("snapshot"), wanted.snapshot_id.as_ref(), has.snapshot_id.as_ref()),
        differs(&of("deletion on termination"), wanted.delete_on_termination, is_deleted),
    ])
}
