//! EBS volumes, their modifications and their snapshots.

use std::collections::HashMap;

use aws_sdk_ec2::types as sdk;
use jiff::{SignedDuration, Timestamp};

use super::{filter, word};
use crate::aws::{
    present,
    services::{ById, ReadClients, WriteClients},
    timestamp,
};
use crate::kinds::instance::{Modification, Snapshot, SnapshotSet, Volume, VolumeChange};
use crate::model::{AwsError, Fact};

/// By the id of the instance.
pub async fn attached(aws: &ReadClients, ids: Vec<String>) -> ById {
    let mut attached = HashMap::<String, Vec<Volume>>::new();
    for found in describe(aws, "attachment.instance-id", ids).await? {
        for attachment in found.attachments() {
            let Some(id) = attachment.instance_id.clone() else { continue };
            attached.entry(id).or_default().push(volume(&found, Some(attachment)));
        }
    }
    Ok(attached.into_iter().map(|(id, volumes)| (id, Fact::Volumes(volumes))).collect())
}

/// By filter, since one unknown id in `VolumeIds` fails the whole call.
async fn describe(aws: &ReadClients, by: &str, ids: Vec<String>) -> Result<Vec<sdk::Volume>, AwsError> {
    let request = aws.ec2.describe_volumes().filters(filter(by, ids));
    let send = |token| request.clone().set_next_token(token).send();
    aws.caller.paginate("ec2:DescribeVolumes", send, |it| (it.volumes, it.next_token)).await
}

fn volume(found: &sdk::Volume, attachment: Option<&sdk::VolumeAttachment>) -> Volume {
    Volume {
        id: found.volume_id.clone().unwrap_or_default(),
        device: attachment.and_then(|it| it.device.clone()).unwrap_or_default(),
        encrypted: found.encrypted == Some(true),
        kms_key: present(found.kms_key_id.clone()),
        volume_type: word(found.volume_type()),
        size: found.size,
        iops: found.iops,
        throughput: found.throughput,
        snapshot_id: present(found.snapshot_id.clone()),
        is_shared: found.attachments().len() > 1,
    }
}

/// The latest of each volume, by its id. By filter, since a volume in `VolumeIds` that was never
/// modified fails the whole call.
pub async fn modifications(aws: &ReadClients, ids: Vec<String>) -> ById {
    let request = aws.ec2.describe_volumes_modifications().filters(filter("volume-id", ids));
    let send = |token| request.clone().set_next_token(token).send();
    let action = "ec2:DescribeVolumesModifications";
    let mut found = aws.caller.paginate(action, send, |it| (it.volumes_modifications, it.next_token)).await?;
    // If a volume is listed twice, the later entry replaces the earlier.
    found.sort_by_key(|it| it.start_time);
    let entry = |it: sdk::VolumeModification| {
        Some((it.volume_id.clone()?, Fact::Modification(Some(modification(it).into()))))
    };
    Ok(found.into_iter().filter_map(entry).collect())
}

fn modification(found: sdk::VolumeModification) -> Modification {
    let started = found.start_time.as_ref().and_then(timestamp);
    Modification {
        state: word(found.modification_state()).and_then(|it| it.parse().ok()).unwrap_or_default(),
        progress: found.progress,
        started,
        is_recent: started
            .is_some_and(|it| Timestamp::now().duration_since(it) < SignedDuration::from_hours(24)),
        volume_type: word(found.target_volume_type()),
        size: found.target_size,
        iops: found.target_iops,
        throughput: found.target_throughput,
        message: present(found.status_message),
    }
}

pub async fn modify(aws: &WriteClients, change: &VolumeChange) -> Result<(), AwsError> {
    let VolumeChange { volume_id, from, to, .. } = change;
    let request = (aws.ec2.modify_volume().volume_id(volume_id))
        .set_volume_type((to.volume_type != from.volume_type).then(|| to.volume_type.as_str().into()))
        .set_size(change.grows().then_some(to.size))
        .set_iops(to.iops)
        .set_throughput(to.throughput);
    aws.caller.call("ec2:ModifyVolume", request.send()).await.map(drop).map_err(|mut error| {
        if error.code == "VolumeModificationRateExceeded" {
            error.message.insert_str(0, "EC2 allows a volume four modifications in any 24 hours. ");
        }
        error
    })
}

pub async fn snapshots(aws: &ReadClients, instance: &str, run: &str) -> Result<Vec<Snapshot>, AwsError> {
    let tags =
        snapshot_tags(instance, run).map(|(key, value)| filter(&format!("tag:{key}"), vec![value.into()]));
    // With no owner, EC2 searches every public snapshot too.
    let request = aws.ec2.describe_snapshots().owner_ids("self").set_filters(Some(tags.into()));
    let send = |token| request.clone().set_next_token(token).send();
    let found =
        aws.caller.paginate("ec2:DescribeSnapshots", send, |it| (it.snapshots, it.next_token)).await?;
    let snapshot = |it: sdk::Snapshot| {
        let has_failed = it.state == Some(sdk::SnapshotState::Error);
        let failure =
            has_failed.then(|| present(it.state_message).unwrap_or_else(|| "no reason given".into()));
        Some(Snapshot { id: it.snapshot_id?, volume_id: it.volume_id?, failure })
    };
    Ok(found.into_iter().filter_map(snapshot).collect())
}

/// The volumes' own tags are not copied: a backup policy that selects by them could then delete these.
pub async fn take_snapshots(aws: &WriteClients, instance: &str, set: &SnapshotSet) -> Result<(), AwsError> {
    let volumes = sdk::InstanceSpecification::builder()
        .instance_id(instance)
        .exclude_boot_volume(set.excludes_root)
        .set_exclude_data_volume_ids(Some(set.excluded.clone()).filter(|it| !it.is_empty()));
    let tags = snapshot_tags(instance, &aws.run)
        .map(|(key, value)| sdk::Tag::builder().key(key).value(value).build());
    let tags = sdk::TagSpecification::builder()
        .resource_type(sdk::ResourceType::Snapshot)
        .set_tags(Some(tags.into()));
    let request = (aws.ec2.create_snapshots().instance_specification(volumes.build()))
        .description(format!("{instance} before refit run {}", aws.run))
        .tag_specifications(tags.build());
    aws.caller.call("ec2:CreateSnapshots", request.send()).await.map(drop)
}

fn snapshot_tags<'a>(instance: &'a str, run: &'a str) -> [(&'static str, &'a str); 2] {
    [(SnapshotSet::RUN_TAG, run), (SnapshotSet::INSTANCE_TAG, instance)]
}
