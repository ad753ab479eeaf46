//! DescribeInstances.

use std::sync::Arc;

use aws_sdk_ec2::{
    operation::describe_instances::{DescribeInstancesOutput, builders::DescribeInstancesFluentBuilder},
    types as sdk,
};
use strum::IntoEnumIterator;

use super::{attributes, filter, read_ahead, tag, word};
use crate::aws::{
    present,
    services::{ById, Page, ReadClients},
    timestamp,
};
use crate::kinds::{
    Kind, Resource,
    instance::{
        Attachment, Attribute, Configuration, Instance, Interface, SecurityGroup, State, StateReason,
    },
};
use crate::model::{AwsError, AwsErrorKind, Fact, Filter, Scope};

pub const FIRST_PAGE: i32 = 100;
pub const FULL_PAGE: i32 = 1000;
const ACTION: &str = "ec2:DescribeInstances";

pub async fn page(aws: &ReadClients, size: i32, token: Option<String>) -> Page {
    let request = request(aws, &[], size).set_next_token(token);
    page_of(aws.caller.call(ACTION, request.send()).await?, &aws.scope)
}

pub async fn matching(aws: &ReadClients, filters: &[Filter]) -> Result<Vec<Resource>, AwsError> {
    let (request, caller) = (request(aws, filters, FULL_PAGE), aws.caller.clone());
    read_ahead::pages(move |token, watch| {
        let (request, caller) =
            (request.clone().set_next_token(token).customize().interceptor(watch), caller.clone());
        async move { page_of(caller.call(ACTION, request.send()).await?, &caller.scope) }
    })
    .await
}

fn request(aws: &ReadClients, filters: &[Filter], size: i32) -> DescribeInstancesFluentBuilder {
    let filters = filters.iter().map(|it| filter(&it.name, it.values.clone())).collect();
    aws.ec2.describe_instances().set_filters(Some(filters)).max_results(size)
}

fn page_of(reply: DescribeInstancesOutput, scope: &Scope) -> Page {
    // EC2 sends the list even when it is empty.
    let reservations = reply
        .reservations
        .ok_or_else(|| AwsError::new(AwsErrorKind::Garbled, ACTION, "the reply has no list of instances"))?;
    let found = reservations.into_iter().flat_map(|reservation| reservation.instances.unwrap_or_default());
    let instances =
        found.filter_map(|found| instance(found, scope)).map(|it| Resource::Instance(Arc::new(it)));
    Ok((instances.collect(), reply.next_token))
}

/// By filter, since one unknown id in `InstanceIds` fails the whole call.
pub async fn by_id(aws: &ReadClients, ids: Vec<String>) -> ById {
    let found = matching(aws, &[Filter { name: "instance-id".into(), values: ids }]).await?;
    Ok(found.into_iter().map(|it| (it.key().id.to_string(), Fact::Resource(Some(it)))).collect())
}

fn instance(found: sdk::Instance, scope: &Scope) -> Option<Instance> {
    let attributes = Attribute::iter().filter_map(|it| Some((it, attributes::listed(it, &found)?))).collect();
    let other_addresses = other_addresses(&found);
    let primary_groups = attributes::primary_of_several(&found).map(|it| it.groups.clone());
    let placement = found.placement.unwrap_or_else(|| sdk::Placement::builder().build());
    let interfaces = found.network_interfaces.unwrap_or_default();
    let primary =
        interfaces.iter().filter_map(|it| it.attachment()).find(|it| it.device_index().unwrap_or(0) == 0);
    let groups = primary_groups.unwrap_or(found.security_groups);
    let cpu = found.cpu_options.as_ref();
    let configuration = Configuration {
        instance_type: word(found.instance_type).unwrap_or_default(),
        image_id: present(found.image_id),
        key_name: present(found.key_name),
        profile_arn: found.iam_instance_profile.and_then(|profile| profile.arn),
        architecture: word(found.architecture),
        windows: found.platform.is_some_and(|platform| platform.as_str().eq_ignore_ascii_case("windows")),
        platform_details: present(found.platform_details),
        usage_operation: present(found.usage_operation),
        zone: present(placement.availability_zone),
        zone_id: present(placement.availability_zone_id),
        tenancy: word(placement.tenancy),
        placement_group: present(placement.group_name),
        placement_group_id: present(placement.group_id),
        outpost_arn: present(found.outpost_arn),
        vpc_id: present(found.vpc_id),
        subnet_id: present(found.subnet_id),
        security_groups: collect_exact(groups.into_iter().flatten().filter_map(security_group)),
        lifecycle: word(found.instance_lifecycle),
        root_device_type: word(found.root_device_type),
        root_device: present(found.root_device_name),
        virtualization: word(found.virtualization_type),
        ena_support: found.ena_support,
        ebs_optimized: found.ebs_optimized,
        boot_mode: word(found.boot_mode),
        current_boot_mode: word(found.current_instance_boot_mode),
        tpm: present(found.tpm_support).is_some(),
        hibernation: found.hibernation_options.and_then(|options| options.configured) == Some(true),
        enclave: found.enclave_options.and_then(|options| options.enabled) == Some(true),
        sev_snp: cpu.and_then(|cpu| cpu.amd_sev_snp()) == Some(&sdk::AmdSevSnpSpecification::Enabled),
        nested_virtualization: cpu.and_then(|cpu| cpu.nested_virtualization())
            == Some(&sdk::NestedVirtualizationSpecification::Enabled),
        cpu_options: cpu.and_then(|cpu| cpu.core_count.zip(cpu.threads_per_core)),
        product_codes: found.product_codes.into_iter().flatten().flat_map(|it| it.product_code_id).collect(),
        reservation_id: present(found.capacity_reservation_id),
        reservation_bound: found.capacity_reservation_specification.as_ref().is_some_and(needs_reservation),
        bandwidth_weighting: word(found.network_performance_options.and_then(|it| it.bandwidth_weighting)),
        managed_by: found
            .operator
            .filter(|operator| operator.managed == Some(true))
            .map(|operator| operator.principal.unwrap_or_else(|| "an AWS service".into())),
        attributes,
        host_id: present(placement.host_id),
        partition_number: placement.partition_number,
    };
    Some(Instance {
        key: scope.key(Kind::Instance, &found.instance_id?),
        state: found.state.and_then(|it| it.name).map_or(State::Unknown, |it| State::named(it.as_str())),
        state_reason: found.state_reason.and_then(|reason| {
            let code = present(reason.code)?;
            Some(StateReason { message: present(reason.message).unwrap_or_else(|| code.clone()), code })
        }),
        launch_time: found.launch_time.as_ref().and_then(timestamp),
        created: primary.and_then(|attachment| attachment.attach_time()).and_then(timestamp),
        tags: found.tags.into_iter().flatten().filter_map(tag).collect(),
        private_ip: present(found.private_ip_address),
        other_addresses,
        public_ip: present(found.public_ip_address),
        interfaces: interfaces.iter().map(interface).collect(),
        volumes: collect_exact(found.block_device_mappings.into_iter().flatten().filter_map(attachment)),
        client_token: present(found.client_token),
        configuration: configuration.shared(),
    })
}

/// Whether the instance can start only in a capacity reservation.
fn needs_reservation(spec: &sdk::CapacityReservationSpecificationResponse) -> bool {
    let target = spec.capacity_reservation_target();
    let id =
        target.and_then(|it| it.capacity_reservation_id().or(it.capacity_reservation_resource_group_arn()));
    id.is_some_and(|id| !id.is_empty())
        || spec.capacity_reservation_preference
            == Some(sdk::CapacityReservationPreference::CapacityReservationsOnly)
}

/// Collects with no spare capacity, which would add up over a large fleet.
fn collect_exact<T>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.collect::<Box<[T]>>().into()
}

fn security_group(group: sdk::GroupIdentifier) -> Option<SecurityGroup> {
    Some(SecurityGroup { id: group.group_id?, name: group.group_name.unwrap_or_default() })
}

fn other_addresses(found: &sdk::Instance) -> Box<[String]> {
    let all = found.network_interfaces().iter().flat_map(|it| {
        let ipv4 = it.private_ip_addresses().iter().filter_map(|it| it.private_ip_address());
        ipv4.chain(it.ipv6_addresses().iter().filter_map(|it| it.ipv6_address()))
    });
    all.filter(|it| Some(*it) != found.private_ip_address()).map(str::to_owned).collect()
}

fn interface(found: &sdk::InstanceNetworkInterface) -> Interface {
    let attachment = found.attachment();
    Interface {
        id: found.network_interface_id().unwrap_or_default().to_owned(),
        device_index: attachment.and_then(|it| it.device_index).unwrap_or(0),
        network_card: attachment.and_then(|it| it.network_card_index).unwrap_or(0),
        // A delegated prefix takes the slot of one address.
        ipv4_addresses: found.private_ip_addresses().len() + found.ipv4_prefixes().len(),
        ipv6_addresses: found.ipv6_addresses().len() + found.ipv6_prefixes().len(),
        efa: found.interface_type().is_some_and(|kind| kind.starts_with("efa")),
        ena_express: attachment.and_then(|it| it.ena_srd_specification()?.ena_srd_enabled) == Some(true),
    }
}

fn attachment(mapping: sdk::InstanceBlockDeviceMapping) -> Option<Attachment> {
    let ebs = mapping.ebs?;
    Some(Attachment {
        device: mapping.device_name?,
        volume_id: ebs.volume_id?,
        delete_on_termination: ebs.delete_on_termination,
    })
}
