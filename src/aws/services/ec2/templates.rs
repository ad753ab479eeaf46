//! New versions of launch templates.

use aws_sdk_ec2::types as sdk;

use crate::aws::services::WriteClients;
use crate::kinds::instance::TemplateChoice;
use crate::model::{AwsError, AwsErrorKind, checksum};

const CREATE: &str = "ec2:CreateLaunchTemplateVersion";

/// Returns the number of a version that differs from `source` in its type alone.
pub async fn copy_with_type(
    aws: &WriteClients,
    template: &TemplateChoice,
    source: i64,
    instance_type: &str,
    group: &str,
) -> Result<i64, AwsError> {
    let mut wanted = read(aws, template, source).await?;
    wanted.instance_type = Some(instance_type.into());
    // A copy inherits all but the snapshots of its volumes, so volumes that have one are given again.
    let has_snapshot =
        wanted.block_device_mappings().iter().any(|it| it.ebs().is_some_and(|it| it.snapshot_id.is_some()));
    let volumes = has_snapshot.then(|| wanted.block_device_mappings().iter().cloned().map(volume).collect());
    let data = sdk::RequestLaunchTemplateData::builder().instance_type(instance_type.into());
    // With the same token, a retry or a resume gets the version that the first try made.
    let token = checksum(format!("{:?} {source} {instance_type} {group}", template.id).as_bytes());
    let request = (aws.ec2.create_launch_template_version())
        .set_launch_template_id(template.id.clone())
        .source_version(source.to_string())
        .version_description(format!("Version {source} on {instance_type}, by refit"))
        .client_token(format!("refit-{token}"))
        .launch_template_data(data.set_block_device_mappings(volumes).build());
    let made = aws
        .caller
        .call(CREATE, request.send())
        .await?
        .launch_template_version
        .and_then(|it| it.version_number);
    let made =
        made.ok_or_else(|| AwsError::new(AwsErrorKind::Garbled, CREATE, "the reply names no version"))?;
    if read(aws, template, made).await? == wanted {
        return Ok(made);
    }
    // Whatever follows the latest version would launch from it.
    let request = aws.ec2.delete_launch_template_versions().set_launch_template_id(template.id.clone());
    let reply =
        aws.caller.call("ec2:DeleteLaunchTemplateVersions", request.versions(made.to_string()).send()).await;
    let is_deleted = reply.is_ok_and(|it| !it.successfully_deleted_launch_template_versions().is_empty());
    let fate = if is_deleted { "so refit deleted it" } else { "and could not be deleted" };
    Err(AwsError::new(
        AwsErrorKind::Refused,
        CREATE,
        format!("the new version {made} differs from version {source} in more than its type, {fate}"),
    ))
}

pub async fn set_default(
    aws: &WriteClients,
    template: &TemplateChoice,
    version: i64,
) -> Result<(), AwsError> {
    let request = aws.ec2.modify_launch_template().set_launch_template_id(template.id.clone());
    aws.caller
        .call("ec2:ModifyLaunchTemplate", request.default_version(version.to_string()).send())
        .await
        .map(drop)
}

async fn read(
    aws: &WriteClients,
    template: &TemplateChoice,
    version: i64,
) -> Result<sdk::ResponseLaunchTemplateData, AwsError> {
    const ACTION: &str = "ec2:DescribeLaunchTemplateVersions";
    let request = aws.ec2.describe_launch_template_versions().set_launch_template_id(template.id.clone());
    let found = match aws.caller.call(ACTION, request.versions(version.to_string()).send()).await {
        Err(error) if error.kind == AwsErrorKind::NotFound => None,
        reply => reply?.launch_template_versions.into_iter().flatten().next(),
    };
    // A version that has just been made may not show yet.
    let missing = || {
        AwsError::new(
            AwsErrorKind::Lagging,
            ACTION,
            format!("EC2 does not show version {version} of the template"),
        )
    };
    found.and_then(|it| it.launch_template_data).ok_or_else(missing)
}

fn volume(found: sdk::LaunchTemplateBlockDeviceMapping) -> sdk::LaunchTemplateBlockDeviceMappingRequest {
    let ebs = found.ebs.map(|it| {
        sdk::LaunchTemplateEbsBlockDeviceRequest::builder()
            .set_encrypted(it.encrypted)
            .set_delete_on_termination(it.delete_on_termination)
            .set_iops(it.iops)
            .set_kms_key_id(it.kms_key_id)
            .set_snapshot_id(it.snapshot_id)
            .set_volume_size(it.volume_size)
            .set_volume_type(it.volume_type)
            .set_throughput(it.throughput)
            .set_volume_initialization_rate(it.volume_initialization_rate)
            .set_ebs_card_index(it.ebs_card_index)
            .build()
    });
    sdk::LaunchTemplateBlockDeviceMappingRequest::builder()
        .set_device_name(found.device_name)
        .set_virtual_name(found.virtual_name)
        .set_no_device(found.no_device)
        .set_ebs(ebs)
        .build()
}
