//! EBS volumes, their modifications and their snapshots.

use std::collections::HashMap;

use aws_sdk_ec2::types as sdk;

use super::{filter, word};
use crate::aws::{
    present,
    services::{ById, ReadClients},
};
use crate::kinds::instance::Volume;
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
