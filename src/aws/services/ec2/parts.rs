//! Reads what an instance is built from.

use aws_sdk_ec2::types as sdk;

use super::{filter, tag, word};
use crate::aws::{present, services::ReadClients};
use crate::kinds::instance::{
    Image, NetworkInterface, Part, PartRead, SecurityGroup, Subnet, TemplateChoice, TemplateInterface,
    TemplateVersion,
};
use crate::model::{AwsError, AwsErrorKind, Fact, Reading, checksum};

pub async fn read(aws: &ReadClients, read: PartRead) -> Reading {
    let part = match read {
        PartRead::Image(id) => Part::Image(or_none(image(aws, id).await)?),
        PartRead::Subnet(id) => Part::Subnets(subnets(aws, filter("subnet-id", vec![id])).await?),
        PartRead::DefaultSubnets => {
            Part::Subnets(subnets(aws, filter("default-for-az", vec!["true".into()])).await?)
        }
        PartRead::Groups(vpc_id) => Part::Groups(groups(aws, vpc_id).await?),
        PartRead::Interface(id) => Part::Interface(or_none(interface(aws, Some(vec![id]), None).await)?),
        PartRead::InterfaceAt { vpc_id, address } => {
            let filters =
                vec![filter("vpc-id", vec![vpc_id]), filter("addresses.private-ip-address", vec![address])];
            Part::Interface(interface(aws, None, Some(filters)).await?)
        }
        PartRead::Template(choice) => Part::Template(or_none(template(aws, choice).await)?.map(Box::new)),
        PartRead::KeyPairs => {
            let reply = aws.caller.call("ec2:DescribeKeyPairs", aws.ec2.describe_key_pairs().send()).await?;
            let names = reply.key_pairs.into_iter().flatten().filter_map(|it| it.key_name);
            return Ok(Fact::Names(names.collect()));
        }
    };
    Ok(Fact::Part(Box::new(part)))
}

/// An unknown or malformed id means that the thing does not exist, which is not a failure.
fn or_none<T>(found: Result<Option<T>, AwsError>) -> Result<Option<T>, AwsError> {
    match found {
        Err(error) if error.kind == AwsErrorKind::NotFound || error.code.contains("Malformed") => Ok(None),
        found => found,
    }
}

async fn image(aws: &ReadClients, id: String) -> Result<Option<Image>, AwsError> {
    let reply = aws.caller.call("ec2:DescribeImages", aws.ec2.describe_images().image_ids(id).send()).await?;
    let volume = |it: sdk::BlockDeviceMapping| it.device_name.zip(it.ebs?.volume_size);
    Ok(reply.images.into_iter().flatten().next().map(|found| Image {
        state: word(found.state),
        architecture: word(found.architecture),
        virtualization: word(found.virtualization_type),
        boot_mode: word(found.boot_mode),
        ena_support: found.ena_support,
        usage_operation: present(found.usage_operation),
        volumes: found.block_device_mappings.into_iter().flatten().filter_map(volume).collect(),
    }))
}

async fn subnets(aws: &ReadClients, filter: sdk::Filter) -> Result<Vec<Subnet>, AwsError> {
    let request = aws.ec2.describe_subnets().filters(filter);
    let reply = aws.caller.call("ec2:DescribeSubnets", request.send()).await?;
    let subnet = |found: sdk::Subnet| {
        Some(Subnet {
            id: found.subnet_id?,
            vpc_id: found.vpc_id?,
            zone: found.availability_zone?,
            outpost_arn: present(found.outpost_arn),
            cidr: present(found.cidr_block),
            free_addresses: found.available_ip_address_count,
            assigns_public_ip: found.map_public_ip_on_launch,
        })
    };
    Ok(reply.subnets.into_iter().flatten().filter_map(subnet).collect())
}

async fn groups(aws: &ReadClients, vpc_id: String) -> Result<Vec<SecurityGroup>, AwsError> {
    let request = aws.ec2.describe_security_groups().filters(filter("vpc-id", vec![vpc_id]));
    let send = |token| request.clone().max_results(1000).set_next_token(token).send();
    let found =
        aws.caller.paginate("ec2:DescribeSecurityGroups", send, |it| (it.security_groups, it.next_token));
    let group = |it: sdk::SecurityGroup| Some(SecurityGroup { id: it.group_id?, name: it.group_name? });
    Ok(found.await?.into_iter().filter_map(group).collect())
}

async fn interface(
    aws: &ReadClients,
    ids: Option<Vec<String>>,
    filters: Option<Vec<sdk::Filter>>,
) -> Result<Option<NetworkInterface>, AwsError> {
    let request = aws.ec2.describe_network_interfaces().set_network_interface_ids(ids).set_filters(filters);
    let reply = aws.caller.call("ec2:DescribeNetworkInterfaces", request.send()).await?;
    Ok(reply.network_interfaces.into_iter().flatten().next().map(|found| NetworkInterface {
        holder: (found.status == Some(sdk::NetworkInterfaceStatus::InUse)).then(|| {
            present(found.attachment.and_then(|it| it.instance_id)).unwrap_or_else(|| "an AWS service".into())
        }),
        subnet_id: found.subnet_id.unwrap_or_default(),
        zone: present(found.availability_zone),
    }))
}

async fn template(aws: &ReadClients, choice: TemplateChoice) -> Result<Option<TemplateVersion>, AwsError> {
    let request = aws.ec2.describe_launch_template_versions().versions(choice.version);
    let request = request.set_launch_template_id(choice.id).set_launch_template_name(choice.name);
    let reply = aws.caller.call("ec2:DescribeLaunchTemplateVersions", request.send()).await?;
    Ok(reply.launch_template_versions.into_iter().flatten().next().and_then(|found| {
        let data = found.launch_template_data?;
        let tags_for = |kind| {
            let lists = data.tag_specifications().iter().filter(|it| it.resource_type() == Some(&kind));
            lists.flat_map(|it| it.tags()).cloned().filter_map(tag).collect()
        };
        let primary = data.network_interfaces().iter().find(|it| it.device_index.unwrap_or(0) == 0);
        Some(TemplateVersion {
            id: found.launch_template_id?,
            name: found.launch_template_name?,
            version: found.version_number?,
            tags: tags_for(sdk::ResourceType::Instance),
            volume_tags: tags_for(sdk::ResourceType::Volume),
            metadata_tags: data.metadata_options().and_then(|it| it.instance_metadata_tags())
                == Some(&sdk::LaunchTemplateInstanceMetadataTagsState::Enabled),
            has_cpu_options: data
                .cpu_options()
                .is_some_and(|it| it.core_count.or(it.threads_per_core).is_some()),
            has_credits: data.credit_specification().is_some_and(|it| it.cpu_credits.is_some()),
            has_requirements: data.instance_requirements.is_some(),
            group_ids: data.security_group_ids().to_vec(),
            group_names: data.security_groups().to_vec(),
            primary_interface: primary.map(|it| TemplateInterface {
                id: present(it.network_interface_id.clone()),
                subnet_id: present(it.subnet_id.clone()),
                group_ids: it.groups().to_vec(),
                assign_public_ip: it.associate_public_ip_address,
            }),
            zone_id: present(data.placement().and_then(|it| it.availability_zone_id.clone())),
            placement_group: present(data.placement().and_then(|it| it.group_name.clone())),
            image_id: present(data.image_id),
            instance_type: word(data.instance_type),
            key_name: present(data.key_name),
            zone: present(data.placement.and_then(|it| it.availability_zone)),
        })
    }))
}

/// Only a checksum is returned, since user data may hold secrets.
pub async fn user_data_checksum(aws: &ReadClients, id: &str) -> Result<Option<String>, AwsError> {
    const ACTION: &str = "ec2:DescribeInstanceAttribute";
    let request =
        aws.ec2.describe_instance_attribute().instance_id(id).attribute(sdk::InstanceAttributeName::UserData);
    let encoded = aws.caller.call(ACTION, request.send()).await?.user_data.and_then(|it| it.value);
    let bytes = aws_smithy_types::base64::decode(encoded.unwrap_or_default().trim())
        .map_err(|error| AwsError::new(AwsErrorKind::Refused, ACTION, error.to_string()))?;
    Ok(Some(checksum(&bytes)))
}
