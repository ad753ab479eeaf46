//! RunInstances.

use aws_sdk_ec2::types as sdk;

use crate::aws::services::WriteClients;
use crate::kinds::instance::{Attribute, Launch, VolumeSpec, Wiring};
use crate::model::{AwsError, AwsErrorKind};

const ACTION: &str = "ec2:RunInstances";

/// Returns the instance's id. For a client token that was used before, that is the earlier instance's.
pub async fn send(aws: &WriteClients, launch: &Launch, user_data: Option<&[u8]>) -> Result<String, AwsError> {
    let Launch { blueprint, tags, .. } = launch;
    let template = blueprint.launch_template.as_ref().map(|it| {
        let template = sdk::LaunchTemplateSpecification::builder().set_launch_template_id(it.id.clone());
        template.version(&it.version).build()
    });
    let cpu = blueprint.core_count.or(blueprint.threads_per_core).map(|_| {
        let options = sdk::CpuOptionsRequest::builder().set_core_count(blueprint.core_count);
        options.set_threads_per_core(blueprint.threads_per_core).build()
    });
    let tags = [
        (sdk::ResourceType::Instance, Some(tags.clone()).filter(|tags| !tags.is_empty())),
        (sdk::ResourceType::Volume, launch.volume_tags()),
    ];
    let tags = tags.into_iter().filter_map(|(kind, tags)| {
        let tags = tags?.into_iter().map(|(key, value)| sdk::Tag::builder().key(key).value(value).build());
        Some(sdk::TagSpecification::builder().resource_type(kind).set_tags(Some(tags.collect())).build())
    });
    let placement = sdk::Placement::builder()
        .set_availability_zone(blueprint.availability_zone.clone())
        .set_group_name(blueprint.placement_group.clone())
        .set_tenancy(blueprint.tenancy.as_deref().map(Into::into))
        .set_host_id(blueprint.host_id.clone())
        .set_partition_number(blueprint.partition_number);
    let credits = |mode| sdk::CreditSpecificationRequest::builder().cpu_credits(mode).build();
    let profile = |name| sdk::IamInstanceProfileSpecification::builder().name(name).build();
    let monitoring = |on| sdk::RunInstancesMonitoringEnabled::builder().enabled(on).build();
    let request = aws
        .ec2
        .run_instances()
        .client_token(&launch.client_token)
        .min_count(1)
        .max_count(1)
        .set_launch_template(template)
        .set_image_id(blueprint.image_id.clone())
        .instance_type(launch.instance_type.as_str().into())
        .set_key_name(blueprint.key_name.clone())
        .placement(placement.build())
        .set_block_device_mappings(Some(blueprint.volumes.iter().map(mapping).collect()))
        .set_cpu_options(cpu)
        .set_credit_specification(launch.credits.as_ref().map(credits))
        .set_iam_instance_profile(launch.profile.as_ref().map(profile))
        .set_user_data(user_data.map(aws_smithy_types::base64::encode))
        .set_ebs_optimized(launch.ebs_optimized)
        .set_metadata_options((!launch.metadata.is_empty()).then(|| metadata(launch)))
        .set_monitoring(launch.monitoring.map(monitoring))
        .set_disable_api_termination(launch.termination_protection)
        .set_disable_api_stop(launch.stop_protection)
        .set_tag_specifications(Some(tags.collect()));
    let groups = Some(launch.security_groups.iter().map(|group| group.id.clone()).collect());
    let interface = |index| sdk::InstanceNetworkInterfaceSpecification::builder().device_index(index);
    let request = match launch.wiring {
        Wiring::Template => request,
        Wiring::Plain => request
            .set_subnet_id(blueprint.subnet_id.clone())
            .set_security_group_ids(groups)
            .set_private_ip_address(blueprint.private_ip_address.clone()),
        Wiring::NewInterface => request.network_interfaces(
            interface(0)
                .set_subnet_id(blueprint.subnet_id.clone())
                .set_groups(groups)
                .set_private_ip_address(blueprint.private_ip_address.clone())
                .set_associate_public_ip_address(blueprint.assign_public_ip)
                .delete_on_termination(true)
                .build(),
        ),
        Wiring::ExistingInterfaces => {
            (0..).zip(&blueprint.interfaces).fold(request, |request, (index, id)| {
                request.network_interfaces(interface(index).network_interface_id(id).build())
            })
        }
    };
    aws.caller.pace_instances(ACTION, 1).await;
    let reply = aws.caller.call(ACTION, request.send()).await?;
    let id = reply.instances.into_iter().flatten().find_map(|instance| instance.instance_id);
    id.ok_or_else(|| AwsError::new(AwsErrorKind::Unavailable, ACTION, "the reply names no instance"))
}

fn mapping(volume: &VolumeSpec) -> sdk::BlockDeviceMapping {
    let ebs = sdk::EbsBlockDevice::builder()
        .set_volume_type(volume.volume_type.as_deref().map(Into::into))
        .set_volume_size(volume.volume_size)
        .set_iops(volume.iops)
        .set_throughput(volume.throughput)
        .set_encrypted(volume.encrypted)
        .set_kms_key_id(volume.kms_key_id.clone())
        .set_snapshot_id(volume.snapshot_id.clone())
        .set_delete_on_termination(volume.delete_on_termination);
    sdk::BlockDeviceMapping::builder().device_name(&volume.device_name).ebs(ebs.build()).build()
}

fn metadata(launch: &Launch) -> sdk::InstanceMetadataOptionsRequest {
    let option = |attribute| launch.metadata.get(&attribute).map(String::as_str);
    sdk::InstanceMetadataOptionsRequest::builder()
        .set_http_tokens(option(Attribute::HttpTokens).map(Into::into))
        .set_http_endpoint(option(Attribute::HttpEndpoint).map(Into::into))
        .set_http_put_response_hop_limit(
            option(Attribute::HttpPutResponseHopLimit).and_then(|it| it.parse().ok()),
        )
        .set_http_protocol_ipv6(option(Attribute::HttpProtocolIpv6).map(Into::into))
        .set_instance_metadata_tags(option(Attribute::InstanceMetadataTags).map(Into::into))
        .build()
}
