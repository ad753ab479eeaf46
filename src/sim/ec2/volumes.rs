//! Listing and modifying volumes, within EBS's limits.

use jiff::Timestamp;

use super::{
    PAGING,
    filter::Filters,
    instance_xml::{write_attachment_state, write_tags},
    write_page,
};
use crate::sim::{
    Fleet, Instance, State,
    clock::{after, after_millis, before, days},
    fleet::{Disk, Modification, Volume, derived_id},
    wire::{Refusal, Request, Xml, refuse_if},
};

const MODIFICATIONS_A_DAY: usize = 4;

fn visible(fleet: &Fleet, now: Timestamp) -> impl Iterator<Item = (&Instance, Volume)> {
    let owners = fleet.visible_instances(now).filter(|it| it.state != State::Terminated);
    owners.flat_map(move |instance| instance.volumes_at(now).map(move |it| (instance, it)))
}

pub fn describe(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let filters = Filters::parse(request, &["attachment.instance-id", "volume-id"])?;
    let matching = visible(fleet, request.time).filter(|(instance, volume)| {
        filters.admit(|name| vec![if name == "volume-id" { &volume.id } else { &instance.id }.clone()])
    });
    let page = PAGING.page(request, fleet, matching)?;
    let key =
        format!("arn:aws:kms:{}:{}:key/1234abcd-12ab-34cd-56ef-1234567890ab", fleet.region, fleet.account);
    write_page(xml, "volumeSet", page, |xml, (instance, volume)| {
        let disk = &volume.disk;
        xml.text("volumeId", &volume.id);
        xml.text("size", disk.size);
        xml.text("volumeType", &disk.volume_type);
        xml.optional("iops", disk.shown_iops());
        xml.optional("throughput", disk.throughput);
        xml.text("availabilityZone", &instance.zone);
        xml.text("status", "in-use");
        xml.time("createTime", instance.lifecycle.created);
        xml.text("encrypted", disk.encrypted);
        xml.optional("kmsKeyId", disk.encrypted.then_some(disk.kms_key.as_ref().unwrap_or(&key)));
        xml.text("multiAttachEnabled", volume.spec.shared);
        write_tags(xml, &instance.origin.volume_tags);
        let other = volume.spec.shared.then(|| derived_id("i", &volume.id, 0));
        xml.items("attachmentSet", [instance.id.clone()].into_iter().chain(other), |xml, holder| {
            xml.text("volumeId", &volume.id);
            xml.text("instanceId", holder);
            xml.text("device", &disk.device);
            write_attachment_state(xml, instance, disk.delete_on_termination);
        });
    });
    Ok(())
}

/// Only each volume's latest. One that is named by id, and was never modified, fails the whole call.
pub fn describe_modifications(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let (filters, ids) = (Filters::parse(request, &["volume-id"])?, request.list("VolumeId"));
    let latest: Vec<_> = visible(fleet, request.time)
        .filter_map(|(instance, volume)| instance.latest_modification(&volume.id))
        .filter(|it| filters.admit(|_| vec![it.volume_id.clone()]))
        .filter(|it| ids.is_empty() || ids.contains(&&*it.volume_id))
        .collect();
    if let Some(id) = ids.iter().find(|id| latest.iter().all(|it| it.volume_id != **id)) {
        let message = format!("Modification for volume '{id}' does not exist.");
        return Err(Refusal::new("InvalidVolumeModification.NotFound", message));
    }
    let page = PAGING.page(request, fleet, latest)?;
    write_page(xml, "volumeModificationSet", page, |xml, it| {
        write_modification(xml, it, it.state(request.time), request.time)
    });
    Ok(())
}

pub fn modify(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let (id, now) = (request.require("VolumeId")?, request.time);
    let mut owners = fleet.instances.iter().enumerate().filter(|(_, it)| it.state != State::Terminated);
    let (position, volume) = owners
        .find_map(|(position, it)| Some((position, it.volumes_at(now).find(|volume| volume.id == id)?)))
        .ok_or_else(|| {
            Refusal::new("InvalidVolume.NotFound", format!("The volume '{id}' does not exist."))
        })?;
    let instance = &fleet.instances[position];
    let target = target(request, &volume.disk)?;
    let is_root = target.device == instance.root_device_name();
    let message = format!("Volume type {} is not supported for root volumes.", target.volume_type);
    request.invalid_if(is_root && matches!(&*target.volume_type, "st1" | "sc1"), message)?;
    check_turn(instance, id, now)?;
    let usable = after_millis(now, fleet.timing.modify);
    let modification = Modification {
        volume_id: volume.id,
        original: volume.disk,
        target,
        started: now,
        usable,
        completed: after_millis(usable, fleet.timing.optimize),
        fails: volume.spec.modification_fails,
    };
    xml.element("volumeModification", |xml| write_modification(xml, &modification, "modifying", now));
    fleet.write_instance(position, now).modifications.push(modification);
    Ok(())
}

/// One modification at a time, and only so many in any 24 hours.
fn check_turn(instance: &Instance, id: &str, now: Timestamp) -> Result<(), Refusal> {
    if let Some(state @ ("modifying" | "optimizing")) =
        instance.latest_modification(id).map(|it| it.state(now))
    {
        let message =
            format!("Volume {id} cannot be modified in modification state {}", state.to_uppercase());
        return Err(Refusal::new("IncorrectModificationState", message));
    }
    let own = instance.modifications.iter().filter(|it| it.volume_id == id);
    let recent: Vec<_> = own.map(|it| it.started).filter(|at| *at > before(now, days(1))).collect();
    let Some(oldest) = recent.first().filter(|_| recent.len() >= MODIFICATIONS_A_DAY) else { return Ok(()) };
    let message = format!(
        "You've reached the maximum modification rate per volume limit. Wait until {} before you modify it again.",
        after(*oldest, days(1)).strftime("%FT%TZ")
    );
    Err(Refusal::new("VolumeModificationRateExceeded", message))
}

fn target(request: &Request, disk: &Disk) -> Result<Disk, Refusal> {
    let (size, iops, throughput) =
        (request.number("Size")?, request.number("Iops")?, request.number("Throughput")?);
    let volume_type = request.get("VolumeType").unwrap_or(&disk.volume_type);
    let (sizes, speeds) = match volume_type {
        "gp3" => (1..=65_536, Some((3000..=80_000, 500))),
        "io1" => (4..=16_384, Some((100..=64_000, 50))),
        "io2" => (4..=65_536, Some((100..=256_000, 1000))),
        "gp2" => (1..=16_384, None),
        "st1" | "sc1" => (125..=16_384, None),
        "standard" => (1..=1024, None),
        other => return Err(request.invalid(format!("Unsupported volume type '{other}'"))),
    };
    let combination = |is_wrong, message: String| refuse_if(is_wrong, "InvalidParameterCombination", message);
    let unsupported = |name| format!("The parameter {name} is not supported for {volume_type} volumes.");
    combination(iops.is_some() && speeds.is_none(), unsupported("iops"))?;
    combination(throughput.is_some() && volume_type != "gp3", unsupported("throughput"))?;
    let kept = (volume_type == disk.volume_type).then_some(disk);
    let iops = iops.or(kept.map(|it| it.iops));
    let message = format!("The parameter iops must be specified for {volume_type} volumes.");
    combination(iops.is_none() && volume_type.starts_with("io"), message)?;
    let throughput = throughput.or(kept.and_then(|it| it.throughput));
    let target = disk.with(volume_type, size.unwrap_or(disk.size), iops, throughput);
    request.invalid_if(target.size < disk.size, "New size cannot be smaller than existing size")?;
    let message = format!("Volume of {}GiB is out of range for {volume_type}.", target.size);
    request.invalid_if(!sizes.contains(&target.size), message)?;
    if let Some((range, per_gib)) = speeds {
        let message = format!("Volume iops of {} is out of range for {volume_type}.", target.iops);
        request.invalid_if(!range.contains(&target.iops), message)?;
        let message = format!("Iops to volume size ratio is too high; maximum is {per_gib}");
        request.invalid_if(target.iops > (target.size * per_gib).max(*range.start()), message)?;
    }
    if let Some(throughput) = target.throughput {
        request.invalid_if(
            !(125..=2000).contains(&throughput),
            format!("Volume throughput of {throughput} is out of range."),
        )?;
        let message = "Throughput (MiBps) to iops ratio is too high; maximum is 0.250000 MiBps per iops";
        request.invalid_if(throughput * 4 > target.iops, message)?;
    }
    Ok(target)
}

fn write_modification(xml: &mut Xml, modification: &Modification, state: &str, now: Timestamp) {
    let Modification { volume_id, original, target, started, usable, completed, .. } = modification;
    xml.text("volumeId", volume_id);
    xml.text("modificationState", state);
    xml.optional("statusMessage", (state == "failed").then_some("The volume could not be modified."));
    for (prefix, disk) in [("original", original), ("target", target)] {
        xml.text(&format!("{prefix}Size"), disk.size);
        xml.text(&format!("{prefix}VolumeType"), &disk.volume_type);
        xml.optional(&format!("{prefix}Iops"), disk.shown_iops());
        xml.optional(&format!("{prefix}Throughput"), disk.throughput);
    }
    let progress = match state {
        "optimizing" => {
            100 * now.duration_since(*usable).as_millis()
                / completed.duration_since(*usable).as_millis().max(1)
        }
        "completed" => 100,
        _ => 0,
    };
    xml.text("progress", progress);
    xml.time("startTime", *started);
    if state == "completed" {
        xml.time("endTime", *completed);
    }
}
