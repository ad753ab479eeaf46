//! Checks for what is lost when an instance is stopped or terminated.

use super::{Attachment, Instance, Volume};
use crate::kinds::common::findings::{cannot_check, check_read, unchecked};
use crate::model::{Code, Finding, Known, Lookup, Read, Suggestion, remedy};

type Check = fn(&Instance, &Lookup<'_>) -> Option<Finding>;

const STOP_CHECKS: &[Check] = &[instance_store, spot, auto_scaling, public_ip, encrypted_volumes];

pub(crate) fn of_stop(instance: &Instance, lookup: &Lookup<'_>) -> Vec<Finding> {
    STOP_CHECKS.iter().filter_map(|check| check(instance, lookup)).collect()
}

pub(super) fn deleted_volumes(instance: &Instance) -> impl Iterator<Item = &Attachment> {
    instance.volumes.iter().filter(|volume| volume.delete_on_termination == Some(true))
}

pub(super) fn of_termination(instance: &Instance, lookup: &Lookup<'_>) -> Vec<Finding> {
    let deleted_volumes: Vec<_> =
        deleted_volumes(instance).map(|volume| format!("{} ({})", volume.volume_id, volume.device)).collect();
    let message = match deleted_volumes.as_slice() {
        [] => "it will be gone for good".to_owned(),
        volumes => format!("it will be gone for good, with {}", volumes.join(", ")),
    };
    let risk = Code::Terminate.risk(message).remedy("to keep its disks, make an image of it first");
    let Some(group) = instance.scaling_group() else { return vec![risk] };
    let warning = if scaling_state(instance, lookup) == Some("Standby") {
        let message =
            format!("it is on standby in Auto Scaling group {group}, which cannot then take it back");
        Code::AutoScaling.warning(message).remedy("check the group's desired capacity afterwards")
    } else {
        let message = format!("Auto Scaling group {group} will launch a replacement");
        Code::AutoScaling.warning(message).remedy("to shrink the group, lower its desired capacity instead")
    };
    vec![risk, warning]
}

fn instance_store(instance: &Instance, lookup: &Lookup<'_>) -> Option<Finding> {
    if instance.has_instance_store_root() {
        let finding =
            Code::InstanceStoreRoot.blocker("it boots from instance store, so it cannot be stopped");
        return Some(finding.remedy("launch a replacement from an EBS-backed image"));
    }
    let name = &instance.instance_type;
    check_read("local disks", lookup.instance_type(name), |spec| {
        let Some(spec) = spec else {
            return Some(cannot_check(format!("EC2 no longer describes {name}; any local disks are erased")));
        };
        let name = spec.instance_store.then_some(&spec.name)?;
        let message =
            format!("the stop erases the local disks of this {name}, and no rollback restores them");
        let remedy = "copy what matters to EBS or S3 first; `lsblk -o NAME,MODEL,MOUNTPOINT` shows them";
        Some(Code::InstanceStore.risk(message).remedy(remedy))
    })
}

fn spot(instance: &Instance, _: &Lookup<'_>) -> Option<Finding> {
    let message = "a Spot instance stops only if its request is persistent, and may find no capacity later";
    instance.is_spot().then(|| Code::Spot.warning(message).remedy("check the type of its Spot request"))
}

fn auto_scaling(instance: &Instance, lookup: &Lookup<'_>) -> Option<Finding> {
    let group = match instance.scaling_group() {
        Some(group) => group,
        None => match lookup.text(Read::ScalingGroup(instance.key.clone())) {
            Known::Failed(error) => return Some(unchecked("Auto Scaling membership", error)),
            known => known.value()??,
        },
    };
    let remedy = match scaling_state(instance, lookup) {
        // The group runs no health checks on an instance in these states.
        Some("Standby" | "Detached") => return None,
        Some("EnteringStandby") => "it is still entering standby: wait until it is there".into(),
        None | Some("InService") => {
            remedy![
                Suggestion::Drain,
                " puts it on standby for a resize or a relocation; for a stop, do that first"
            ]
        }
        Some(state) => format!("it is {state}, and only one that is InService can go on standby").into(),
    };
    let finding =
        Code::AutoScaling.risk(format!("Auto Scaling group {group} may terminate it while it is stopped"));
    Some(finding.remedy(remedy))
}

/// `None` if it cannot be read, and the instance is then taken to be in service.
fn scaling_state<'a>(instance: &Instance, lookup: &Lookup<'a>) -> Option<&'a str> {
    lookup.text(Read::ScalingState(instance.key.clone())).value()?
}

fn public_ip(instance: &Instance, lookup: &Lookup<'_>) -> Option<Finding> {
    let address = instance.public_ip.as_ref()?;
    let elastic = lookup.names(Read::ElasticIps(instance.key.clone()));
    check_read(format_args!("whether public IP {address} will change"), elastic, |elastic| {
        let message = match instance.interfaces.len() > 1 || !elastic.is_empty() {
            true => format!("public IP {address} will be released, and EC2 will assign no new one"),
            false => format!("public IP {address} will change"),
        };
        (!elastic.contains(address))
            .then(|| Code::PublicIp.warning(message).remedy("an Elastic IP survives a stop"))
    })
}

fn encrypted_volumes(instance: &Instance, lookup: &Lookup<'_>) -> Option<Finding> {
    if instance.volumes.is_empty() {
        return None;
    }
    check_read("volume encryption", lookup.volumes(&instance.key), |volumes| {
        let Volume { id, kms_key, .. } = volumes.iter().find(|volume| volume.encrypted)?;
        let key = kms_key.as_deref().unwrap_or("its key");
        let message =
            format!("{id} is encrypted: without rights to its key, you cannot start it again on any type");
        let remedy = format!("unless AWS manages the key, check that you have kms:CreateGrant on {key}");
        Some(Code::EncryptedVolumes.warning(message).remedy(remedy))
    })
}
