//! Snapshots of an instance's volumes. The call has no client token, so each repeat makes more.

use jiff::Timestamp;

use super::{
    PAGING, filter::Filters, instance_xml::write_tags, invalid_state, launch::tags_for, locate, tags,
    write_page,
};
use crate::sim::{
    Fleet,
    clock::after_millis,
    fleet::{Snapshot, derived_id},
    wire::{Refusal, Request, Xml, refuse_if},
};

/// A volume takes one snapshot in this time.
const INTERVAL_MILLIS: u64 = 15_000;
const MAX_EXCLUDED: usize = 40;
const MAX_PENDING: usize = 5;

pub fn create(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let now = request.time;
    let position = locate(request, fleet, &[request.require("InstanceSpecification.InstanceId")?])?[0];
    let instance = &fleet.instances[position];
    if instance.state.is_ended() {
        return Err(invalid_state(instance));
    }
    let mut volumes: Vec<_> = instance.volumes_at(now).collect();
    let excluded = request.list("InstanceSpecification.ExcludeDataVolumeId");
    request.invalid_if(
        excluded.len() > MAX_EXCLUDED,
        format!("At most {MAX_EXCLUDED} volumes can be excluded."),
    )?;
    let root =
        volumes.iter().find(|it| it.disk.device == instance.root_device_name()).map(|it| it.id.clone());
    let message = "The root volume cannot be excluded by its id. Use ExcludeBootVolume.";
    request.invalid_if(root.as_deref().is_some_and(|id| excluded.contains(&id)), message)?;
    let excluded_root = root.filter(|_| request.flag("InstanceSpecification.ExcludeBootVolume"));
    volumes.retain(|it| !excluded.contains(&&*it.id) && excluded_root.as_ref() != Some(&it.id));
    request.invalid_if(volumes.is_empty(), "The instance has no volume to take a snapshot of.")?;
    let mut recent = instance.snapshots.iter().filter(|it| now < after_millis(it.started, INTERVAL_MILLIS));
    refuse_if(
        recent.any(|it| volumes.iter().any(|volume| volume.id == it.volume_id)),
        "SnapshotCreationPerVolumeRateExceeded",
        "The maximum per volume CreateSnapshot request rate has been exceeded. Use an increasing or variable sleep interval between requests.",
    )?;
    let pending =
        |id: &str| instance.snapshots.iter().filter(|it| it.volume_id == id && now < it.completed).count();
    let message = "Maximum allowed in-progress snapshots for a single volume exceeded.";
    refuse_if(
        volumes.iter().any(|it| pending(&it.id) >= MAX_PENDING),
        "ConcurrentSnapshotLimitExceeded",
        message,
    )?;
    let copies = request.get("CopyTagsFromSource") == Some("volume");
    let mut tags = if copies { instance.origin.volume_tags.clone() } else { Default::default() };
    tags::put(&mut tags, &tags_for(request, "snapshot")?);
    let numbered = volumes.into_iter().zip(instance.snapshots.len() as u32..);
    let taken: Vec<_> = numbered
        .map(|(volume, number)| Snapshot {
            id: derived_id("snap", &instance.id, number),
            volume_id: volume.id,
            disk: volume.disk,
            description: request.get("Description").unwrap_or_default().to_owned(),
            tags: tags.clone(),
            started: now,
            completed: after_millis(now, fleet.timing.snapshot),
            fails: volume.spec.snapshot_fails,
        })
        .collect();
    xml.items("snapshotSet", &taken, |xml, it| {
        write_snapshot(xml, it, &fleet.account);
        xml.text("state", "pending");
    });
    fleet.write_instance(position, now).snapshots.extend(taken);
    Ok(())
}

pub fn describe(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let filters = Filters::parse(request, &["volume-id", "tag:"])?;
    let all = fleet.visible_instances(request.time).flat_map(|it| &it.snapshots);
    let matching = all.filter(|it| {
        filters.admit(|name| {
            Vec::from_iter(
                name.strip_prefix("tag:").map_or(Some(&it.volume_id), |key| it.tags.get(key)).cloned(),
            )
        })
    });
    write_page(xml, "snapshotSet", PAGING.page(request, fleet, matching)?, |xml, it| {
        write_snapshot(xml, it, &fleet.account);
        let state = state(it, request.time);
        xml.text("status", state);
        xml.optional("statusMessage", (state == "error").then_some("The volume's key is not accessible."));
    });
    Ok(())
}

fn state(snapshot: &Snapshot, now: Timestamp) -> &'static str {
    match () {
        () if now < snapshot.completed => "pending",
        () if snapshot.fails => "error",
        () => "completed",
    }
}

fn write_snapshot(xml: &mut Xml, snapshot: &Snapshot, account: &str) {
    xml.text("snapshotId", &snapshot.id);
    xml.text("volumeId", &snapshot.volume_id);
    xml.text("volumeSize", snapshot.disk.size);
    xml.text("encrypted", snapshot.disk.encrypted);
    xml.text("description", &snapshot.description);
    xml.text("ownerId", account);
    xml.time("startTime", snapshot.started);
    write_tags(xml, &snapshot.tags);
}
