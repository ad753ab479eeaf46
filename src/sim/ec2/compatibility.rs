//! Why an instance cannot be a given type. EC2 notices some causes when the type is changed,
//! and the rest only at the next start.

use crate::sim::{
    Fleet, Instance, Reservation, State,
    catalogue::{self, InstanceType},
    wire::{Refusal, refuse_if},
};

pub fn check_type_change(instance: &Instance, spec: &InstanceType) -> Result<(), Refusal> {
    let (id, name) = (&instance.id, &spec.name);
    let (architecture, virtualization) = (&instance.architecture, &instance.virtualization);
    let message = format!(
        "'{name}' is not a valid instance type for instance '{id}' of architecture '{architecture}'."
    );
    refuse_if(!spec.architectures.has(architecture), "InvalidInstanceAttributeValue", message)?;
    let message = unsupported(spec, &format!("the virtualization type '{virtualization}'"));
    refuse_if(!spec.virtualization.has(virtualization), "InvalidParameterCombination", message)?;
    let message = format!("The type of instance '{id}' cannot be changed: it is enabled for hibernation.");
    refuse_if(instance.hibernation, "UnsupportedOperation", message)?;
    let features = [
        (instance.tpm, "tpm", "NitroTPM"),
        (instance.sev_snp, "sev-snp", "AMD SEV-SNP"),
        (instance.enclave, "enclaves", "Nitro Enclaves"),
        (instance.ena_express, "ena-express", "ENA Express"),
        (instance.efa, "efa", "Elastic Fabric Adapter"),
    ];
    for (in_use, feature, title) in features {
        refuse_if(in_use && !spec.features.has(feature), "UnsupportedOperation", unsupported(spec, title))?;
    }
    let weighting = &instance.bandwidth_weighting;
    let lacks_weighting = weighting != "default" && !spec.bandwidth_weightings.has(weighting);
    let message = unsupported(spec, &format!("the bandwidth weighting '{weighting}'"));
    refuse_if(lacks_weighting, "InvalidParameterCombination", message)
}

pub fn check_start(instance: &Instance, fleet: &Fleet) -> Result<(), Refusal> {
    let Some(spec) = instance.spec() else { return Ok(()) };
    check_image(instance, spec)?;
    check_storage(instance, spec)?;
    check_network(instance, spec)?;
    check_placement(instance, spec, fleet)?;
    check_capacity(instance, spec, fleet)
}

fn check_image(instance: &Instance, spec: &InstanceType) -> Result<(), Refusal> {
    let (id, name) = (&instance.id, &spec.name);
    // Having been launched on a type that requires ENA proves it, until somebody sets the flag.
    let original = catalogue::find(&instance.lifecycle.original_type);
    let has_ena =
        instance.ena || (!instance.lifecycle.ena_modified && original.is_some_and(|it| it.ena == "required"));
    let message = format!(
        "Enhanced networking with the Elastic Network Adapter (ENA) is required for the \
         '{name}' instance type. Ensure that your instance '{id}' is enabled for ENA."
    );
    refuse_if(spec.ena == "required" && !has_ena, "InvalidParameterCombination", message)?;
    let firmware = instance.firmware_on(spec);
    let message = unsupported(spec, &format!("the boot mode '{firmware}'"));
    refuse_if(!spec.boot_modes.has(firmware), "InvalidParameterValue", message)?;
    let product_allows = instance.product_types.is_empty() || instance.product_types.contains(name);
    let message = format!("The instance type '{name}' is not supported for this AWS Marketplace product.");
    refuse_if(!product_allows, "UnsupportedOperation", message)
}

fn check_storage(instance: &Instance, spec: &InstanceType) -> Result<(), Refusal> {
    let message = "The requested configuration is currently not supported. \
                   Please check the documentation for supported configurations.";
    refuse_if(instance.ebs_optimized && spec.ebs_optimized == "unsupported", "Unsupported", message)?;
    let lacks_encryption = instance.encrypted && !spec.features.has("encryption");
    refuse_if(lacks_encryption, "EncryptedVolumesNotSupported", unsupported(spec, "encrypted volumes"))?;
    let slots_for_interfaces = match spec.volume_limit.as_str() {
        "shared" => instance.interface_count().saturating_sub(1),
        _ => 0,
    };
    let slots = instance.volumes.saturating_add(slots_for_interfaces);
    let message = format!("Volume count {} exceeds the limit for {}", instance.volumes, spec.name);
    refuse_if(slots > spec.max_volumes, "AttachmentLimitExceeded", message)
}

fn check_network(instance: &Instance, spec: &InstanceType) -> Result<(), Refusal> {
    let (name, interfaces) = (&spec.name, instance.interface_count());
    let message = format!("Interface count {interfaces} exceeds the limit for {name}");
    refuse_if(interfaces > spec.max_interfaces, "AttachmentLimitExceeded", message)?;
    let too_many_addresses = instance.ipv4_addresses > spec.ipv4_per_interface
        || instance.ipv6_addresses > spec.ipv6_per_interface;
    let message = format!("Number of addresses on an interface exceeds the limit for {name}");
    refuse_if(too_many_addresses, "PrivateIpAddressLimitExceeded", message)
}

fn check_placement(instance: &Instance, spec: &InstanceType, fleet: &Fleet) -> Result<(), Refusal> {
    let (name, zone, strategy) = (&spec.name, &instance.zone, &instance.placement_strategy);
    let outpost_lacks_type = instance.outpost && !fleet.parts.outpost_types.contains(name);
    let message = "There is not enough capacity on the Outpost to launch or start the instance.";
    refuse_if(outpost_lacks_type, "InsufficientCapacityOnOutpost", message)?;
    let message = format!(
        "Your requested instance type ({name}) is not supported in your requested Availability Zone ({zone})."
    );
    refuse_if(!instance.outpost && !fleet.offers(name, zone), "Unsupported", message)?;
    let lacks_strategy = instance.placement_group.is_some() && !spec.placement_strategies.has(strategy);
    let message = format!("The instance type '{name}' is not supported in {strategy} placement groups.");
    refuse_if(lacks_strategy, "InvalidParameterCombination", message)?;
    let is_unlimited = spec.features.has("burstable") && instance.credits == "unlimited";
    let fits_host = spec.features.has("hosts") && !is_unlimited;
    let message = format!("This configuration of '{name}' is not supported on Dedicated Hosts.");
    refuse_if(instance.tenancy == "host" && !fits_host, "UnsupportedInstanceTypeOnHost", message)
}

fn check_capacity(instance: &Instance, spec: &InstanceType, fleet: &Fleet) -> Result<(), Refusal> {
    let (name, zone) = (&spec.name, &instance.zone);
    let is_targeted = instance.capacity_reservation == Some(Reservation::Targeted);
    let is_retyped = *name != instance.lifecycle.original_type;
    let message = format!("The targeted Capacity Reservation has no capacity for '{name}'.");
    refuse_if(is_targeted && is_retyped, "ReservationCapacityExceeded", message)?;
    if fleet.sold_out.contains(name) {
        let message = format!(
            "We currently do not have sufficient {name} capacity in the Availability Zone you requested ({zone})."
        );
        return Err(Refusal::with_status(500, "InsufficientInstanceCapacity", message));
    }
    Ok(())
}

/// The instances of one call count together.
pub fn check_quota<'a>(
    starting: impl IntoIterator<Item = &'a Instance>,
    fleet: &Fleet,
) -> Result<(), Refusal> {
    let Some(limit) = fleet.vcpu_limit else { return Ok(()) };
    let vcpus = |instance: &Instance| instance.spec().map_or(0, InstanceType::vcpus);
    let wanted: u32 = starting.into_iter().map(vcpus).sum();
    let running = fleet.instances.iter().filter(|it| matches!(it.state, State::Pending | State::Running));
    let message = format!(
        "You have requested more vCPU capacity than your current vCPU limit of {limit} \
         allows for the instance bucket that the specified instance type belongs to."
    );
    refuse_if(wanted > limit.saturating_sub(running.map(vcpus).sum()), "VcpuLimitExceeded", message)
}

fn unsupported(spec: &InstanceType, feature: &str) -> String {
    format!("The instance type '{}' does not support {feature}.", spec.name)
}
