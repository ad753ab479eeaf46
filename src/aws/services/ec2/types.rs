//! The instance type catalogue, and which zone offers what.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_ec2::types as sdk;

use super::{filter, word};
use crate::aws::services::ReadClients;
use crate::kinds::instance::{Support, TypeSpec};
use crate::model::{AwsError, AwsErrorKind};

/// One type, or all of the region's. One name a call, since an unknown one fails the call.
pub async fn describe(
    aws: &ReadClients,
    name: Option<String>,
) -> Result<BTreeMap<String, TypeSpec>, AwsError> {
    let request = match &name {
        Some(name) => aws.ec2.describe_instance_types().instance_types(name.as_str().into()),
        None => aws.ec2.describe_instance_types().max_results(100),
    };
    let send = |token| request.clone().set_next_token(token).send();
    let specs = aws.caller.paginate("ec2:DescribeInstanceTypes", send, |reply| {
        (Some(reply.instance_types().iter().filter_map(spec).collect()), reply.next_token)
    });
    let is_unknown =
        |error: &AwsError| error.kind == AwsErrorKind::NotFound || error.code == "InvalidParameterValue";
    match specs.await {
        Err(error) if name.is_some() && is_unknown(&error) => Ok(BTreeMap::new()),
        specs => Ok(specs?.into_iter().map(|spec: TypeSpec| (spec.name.clone(), spec)).collect()),
    }
}

pub async fn offerings(aws: &ReadClients, location: &str) -> Result<BTreeSet<String>, AwsError> {
    use sdk::LocationType::{AvailabilityZone, Outpost};
    let kind = if location.starts_with("arn:") { Outpost } else { AvailabilityZone };
    let request = aws.ec2.describe_instance_type_offerings().location_type(kind);
    let request = request.filters(filter("location", vec![location.to_owned()])).max_results(1000);
    let send = |token| request.clone().set_next_token(token).send();
    let found = aws.caller.paginate("ec2:DescribeInstanceTypeOfferings", send, |it| {
        (it.instance_type_offerings, it.next_token)
    });
    Ok(found.await?.into_iter().filter_map(|offering| word(offering.instance_type)).collect())
}

fn spec(info: &sdk::InstanceTypeInfo) -> Option<TypeSpec> {
    use sdk::SupportedAdditionalProcessorFeature::{AmdSevSnp, NestedVirtualization};
    let (cpu, network, ebs, processor) =
        (info.v_cpu_info(), info.network_info(), info.ebs_info(), info.processor_info());
    let optimized = ebs.and_then(|it| it.ebs_optimized_info());
    Some(TypeSpec {
        name: word(info.instance_type())?,
        vcpus: cpu.and_then(|cpu| cpu.default_v_cpus).unwrap_or(0),
        memory_mib: info.memory_info().and_then(|memory| memory.size_in_mib).unwrap_or(0),
        network: network.and_then(|it| it.network_performance()).unwrap_or_default().to_owned(),
        current_generation: info.current_generation,
        architectures: words(processor.map(|it| it.supported_architectures())),
        virtualization: words(Some(info.supported_virtualization_types())),
        hypervisor: word(info.hypervisor()),
        boot_modes: words(Some(info.supported_boot_modes())),
        placement_strategies: words(info.placement_group_info().map(|it| it.supported_strategies())),
        bandwidth_weightings: words(network.map(|it| it.bandwidth_weightings())),
        default_cpu_options: cpu.and_then(|cpu| cpu.default_cores.zip(cpu.default_threads_per_core)),
        burstable: info.burstable_performance_supported == Some(true),
        instance_store: info.instance_storage_supported == Some(true),
        sev_snp: processor.is_some_and(|it| it.supported_features().contains(&AmdSevSnp)),
        nested_virtualization: flag(
            processor.map(|it| it.supported_features().contains(&NestedVirtualization)),
        ),
        ena: level(network.and_then(|it| it.ena_support())),
        ena_express: flag(network.and_then(|it| it.ena_srd_supported)),
        efa: flag(network.and_then(|it| it.efa_supported)),
        nvme: level(ebs.and_then(|it| it.nvme_support())),
        ebs_optimized: level(ebs.and_then(|it| it.ebs_optimized_support())),
        ebs_encryption: level(ebs.and_then(|it| it.encryption_support())),
        tpm: level(info.nitro_tpm_support()),
        enclaves: level(info.nitro_enclaves_support()),
        dedicated_hosts: flag(info.dedicated_hosts_supported),
        max_interfaces: network.and_then(|it| it.maximum_network_interfaces),
        max_network_cards: network.and_then(|it| it.maximum_network_cards),
        ipv4_per_interface: network.and_then(|it| it.ipv4_addresses_per_interface),
        ipv6_per_interface: network.and_then(|it| it.ipv6_addresses_per_interface),
        max_volumes: ebs.and_then(|it| it.maximum_ebs_attachments),
        shared_attachments: ebs.and_then(|it| it.attachment_limit_type())
            == Some(&sdk::AttachmentLimitType::Shared),
        instance_store_gb: info.instance_storage_info().and_then(|it| it.total_size_in_gb),
        baseline_gbps: network.and_then(|it| it.network_cards().first()?.baseline_bandwidth_in_gbps),
        baseline_iops: optimized.and_then(|it| it.baseline_iops),
        baseline_mbps: optimized.and_then(|it| it.baseline_throughput_in_m_bps),
    })
}

fn words(values: Option<&[impl AsRef<str>]>) -> Vec<String> {
    values.into_iter().flatten().map(|value| value.as_ref().to_owned()).collect()
}

fn level(value: Option<impl AsRef<str>>) -> Support {
    match value.as_ref().map(AsRef::as_ref) {
        Some("unsupported") => Support::Unsupported,
        Some("supported" | "default") => Support::Supported,
        Some("required") => Support::Required,
        _ => Support::Unknown,
    }
}

fn flag(supported: Option<bool>) -> Support {
    supported.map_or(Support::Unknown, |yes| if yes { Support::Supported } else { Support::Unsupported })
}
