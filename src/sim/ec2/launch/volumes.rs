//! A new instance's volumes, within the limits of each volume type.

use std::collections::BTreeMap;

use super::{tags, tags_for};
use crate::sim::{
    Fleet, Instance,
    fleet::{Disk, Image, LaunchTemplate},
    wire::{Refusal, Request},
};

/// The tags that the volumes are to have, if the account's policies allow a launch with them.
pub fn authorized_tags(
    request: &Request,
    fleet: &Fleet,
    template: &LaunchTemplate,
) -> Result<BTreeMap<String, String>, Refusal> {
    let mut tags = template.volume_tags.clone();
    tags::put(&mut tags, &tags_for(request, "volume")?);
    let (action, reason) = if fleet.parts.volume_tags_denied && !tags.is_empty() {
        ("CreateTags", "because no identity-based policy allows the ec2:CreateTags action")
    } else if fleet.parts.required_volume_tags.iter().any(|key| !tags.contains_key(key)) {
        ("RunInstances", "with an explicit deny in a service control policy")
    } else {
        return Ok(tags);
    };
    let message = format!(
        "You are not authorized to perform this operation. User: {} is not authorized to perform: \
         ec2:{action} on resource: arn:aws:ec2:{}:{}:volume/* {reason}.",
        fleet.caller_arn(),
        fleet.region,
        fleet.account
    );
    Err(Refusal::with_status(403, "UnauthorizedOperation", message))
}

/// The root comes first, whether or not the call names it.
pub fn attach(instance: &mut Instance, request: &Request) -> Result<(), Refusal> {
    let root = instance.root_device_name();
    let mut entries = request.entries("BlockDeviceMapping");
    match entries.iter().position(|entry| request.field(entry, "DeviceName") == Some(root)) {
        Some(position) => entries[..=position].rotate_right(1),
        None => entries.insert(0, String::new()),
    }
    instance.origin.disks =
        entries.iter().map(|entry| disk(request, entry, root)).collect::<Result<_, _>>()?;
    instance.volumes = entries.len() as u32;
    Ok(())
}

fn disk(request: &Request, entry: &str, root: &str) -> Result<Disk, Refusal> {
    let ebs = |name: &str| request.field(entry, &format!("Ebs.{name}"));
    let number = |name| ebs(name)?.parse::<u32>().ok();
    let device = request.field(entry, "DeviceName").unwrap_or(root);
    let volume_type = ebs("VolumeType").unwrap_or("gp3");
    let (sizes, iops) = match volume_type {
        "gp3" => (1..=65_536, 3000..=80_000),
        "io1" => (4..=16_384, 100..=64_000),
        "io2" => (4..=65_536, 100..=256_000),
        "gp2" => (1..=16_384, 0..=0),
        "st1" | "sc1" => (125..=16_384, 0..=0),
        _ => (1..=1024, 0..=0),
    };
    for (name, range) in [("VolumeSize", sizes), ("Iops", iops), ("Throughput", 125..=2000)] {
        let is_out_of_range = ebs(name).is_some() && !number(name).is_some_and(|it| range.contains(&it));
        let message = format!("{name} of {device} is out of range for {volume_type}.");
        request.invalid_if(is_out_of_range, message)?;
    }
    let snapshot_size = (device == root).then_some(Image::ROOT_GIB);
    let least = snapshot_size.unwrap_or(1);
    let Some(size) = number("VolumeSize").or(snapshot_size).filter(|size| *size >= least) else {
        let message = format!("{device} needs a size of at least {least}GB");
        return Err(Refusal::new("InvalidBlockDeviceMapping", message));
    };
    Ok(Disk {
        device: device.to_owned(),
        size,
        volume_type: volume_type.to_owned(),
        iops: number("Iops").unwrap_or(3000),
        throughput: number("Throughput").or((volume_type == "gp3").then_some(125)),
        encrypted: ebs("Encrypted") == Some("true"),
        kms_key: ebs("KmsKeyId").map(str::to_owned),
        delete_on_termination: ebs("DeleteOnTermination") != Some("false"),
    })
}
