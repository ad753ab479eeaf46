//! An instance as DescribeInstances shows it.

use std::collections::BTreeMap;

use crate::sim::{
    Addressing, CpuOptions, Fleet, Instance, Platform, Reservation, RootDevice, State,
    fleet::{derived_id, fingerprint, group_id, vpc_id},
    wire::Xml,
};

pub fn write_instance(xml: &mut Xml, instance: &Instance, fleet: &Fleet) {
    xml.text("instanceId", &instance.id);
    xml.text("instanceType", &instance.instance_type);
    xml.time("launchTime", instance.lifecycle.last_started);
    xml.optional("keyName", instance.key_name.as_ref());
    xml.element("monitoring", |xml| xml.text("state", switch(instance.monitoring)));
    xml.text("clientToken", &instance.origin.client_token);
    write_state(xml, "instanceState", instance.state);
    write_state_reason(xml, instance);
    write_image(xml, instance);
    write_processor(xml, instance);
    write_placement(xml, instance);
    xml.optional("outpostArn", instance.outpost.then(|| fleet.outpost_arn()));
    write_access(xml, instance, fleet);
    write_storage(xml, instance);
    if instance.state != State::Terminated {
        write_network(xml, instance, fleet);
    }
    if !instance.tags.is_empty() {
        write_tags(xml, &instance.tags);
    }
}

pub fn write_tags(xml: &mut Xml, tags: &BTreeMap<String, String>) {
    xml.items("tagSet", tags, |xml, (key, value)| {
        xml.text("key", key);
        xml.text("value", value);
    });
}

fn switch(on: bool) -> &'static str {
    if on { "enabled" } else { "disabled" }
}

pub fn write_state(xml: &mut Xml, name: &str, state: State) {
    xml.element(name, |xml| {
        xml.text("code", state as u8);
        xml.text("name", state.name());
    });
}

fn write_state_reason(xml: &mut Xml, instance: &Instance) {
    let Some(code) = &instance.state_reason else { return xml.text("reason", "") };
    let explanation = match code.as_str() {
        "Client.InternalError" => "Client error on launch",
        "Client.UserInitiatedHibernate" => "User initiated hibernate",
        "Client.UserInitiatedShutdown" => "User initiated shutdown",
        "Client.VolumeLimitExceeded" => "Volume limit exceeded",
        "Server.InsufficientInstanceCapacity" => "Insufficient capacity to satisfy the request",
        _ => "Internal error on launch",
    };
    if code.starts_with("Client.UserInitiated") {
        let time = instance.lifecycle.since.strftime("%Y-%m-%d %H:%M:%S");
        xml.text("reason", format_args!("User initiated ({time} GMT)"));
    } else {
        xml.text("reason", code);
    }
    xml.element("stateReason", |xml| {
        xml.text("code", code);
        xml.text("message", format_args!("{code}: {explanation}"));
    });
}

fn write_image(xml: &mut Xml, instance: &Instance) {
    xml.text("imageId", instance.image_id());
    xml.text("architecture", &instance.architecture);
    xml.text("virtualizationType", &instance.virtualization);
    // Nitro instances say this too.
    xml.text("hypervisor", "xen");
    xml.optional("platform", (instance.platform == Platform::Windows).then_some("windows"));
    xml.text("platformDetails", instance.platform.details());
    xml.text("usageOperation", instance.platform.usage_operation());
    xml.optional("enaSupport", (instance.ena || instance.lifecycle.ena_modified).then_some(instance.ena));
    xml.optional("bootMode", instance.boot_mode.as_ref());
    xml.optional("currentInstanceBootMode", instance.spec().map(|spec| instance.firmware_on(spec)));
    xml.optional("tpmSupport", instance.tpm.then_some("v2.0"));
    xml.items("productCodes", &instance.product_code, |xml, code| {
        xml.text("productCode", code);
        xml.text("type", "marketplace");
    });
}

fn write_processor(xml: &mut Xml, instance: &Instance) {
    let defaults =
        instance.spec().map(|spec| CpuOptions { cores: spec.cores, threads_per_core: spec.threads_per_core });
    if let Some(options) = instance.cpu_options.or(defaults) {
        xml.element("cpuOptions", |xml| {
            xml.text("coreCount", options.cores);
            xml.text("threadsPerCore", options.threads_per_core);
            xml.optional("nestedVirtualization", instance.nested_virtualization.then_some("enabled"));
            xml.optional("amdSevSnp", instance.sev_snp.then_some("enabled"));
        });
    }
    xml.element("hibernationOptions", |xml| xml.text("configured", instance.hibernation));
    xml.element("enclaveOptions", |xml| xml.text("enabled", instance.enclave));
}

fn write_placement(xml: &mut Xml, instance: &Instance) {
    xml.element("placement", |xml| {
        xml.text("availabilityZone", &instance.zone);
        xml.text("availabilityZoneId", super::parts::zone_id(&instance.zone));
        xml.text("groupName", instance.placement_group.as_deref().unwrap_or(""));
        xml.optional("groupId", instance.placement_group.as_ref().map(|name| derived_id("pg", name, 0)));
        xml.text("tenancy", &instance.tenancy);
        xml.optional("hostId", (instance.tenancy == "host").then(|| derived_id("h", &instance.id, 0)));
    });
    if instance.spot {
        xml.text("instanceLifecycle", "spot");
        xml.text("spotInstanceRequestId", derived_id("sir", &instance.id, 0));
    }
    let reservation = || derived_id("cr", &instance.id, 0);
    if instance.capacity_block {
        xml.text("instanceLifecycle", "capacity-block");
        xml.text("capacityBlockId", derived_id("cb", &instance.id, 0));
    }
    let occupies_reservation = instance.capacity_reservation.is_some()
        && instance.state == State::Running
        && instance.instance_type == instance.lifecycle.original_type;
    xml.optional("capacityReservationId", occupies_reservation.then(reservation));
    xml.element("capacityReservationSpecification", |xml| {
        if instance.capacity_reservation == Some(Reservation::Targeted) {
            xml.element("capacityReservationTarget", |xml| xml.text("capacityReservationId", reservation()));
        } else {
            xml.text("capacityReservationPreference", "open");
        }
    });
}

fn write_access(xml: &mut Xml, instance: &Instance, fleet: &Fleet) {
    if let Some(name) = &instance.profile {
        xml.element("iamInstanceProfile", |xml| {
            xml.text("arn", fleet.profile_arn(name));
            xml.text("id", format_args!("AIPA{:017X}", fingerprint(name, 0)));
        });
    }
    xml.element("metadataOptions", |xml| {
        xml.text("state", "applied");
        xml.text("httpTokens", if instance.metadata_tokens { "required" } else { "optional" });
        xml.text("httpEndpoint", switch(instance.metadata_endpoint));
        xml.text("httpProtocolIpv6", switch(instance.metadata_ipv6));
        xml.text("httpPutResponseHopLimit", instance.metadata_hops);
        xml.text("instanceMetadataTags", switch(instance.metadata_tags));
    });
    xml.element("operator", |xml| {
        xml.text("managed", instance.operator.is_some());
        xml.optional("principal", instance.operator.as_ref());
    });
}

fn write_storage(xml: &mut Xml, instance: &Instance) {
    xml.text("ebsOptimized", instance.ebs_optimized);
    let has_ebs_root = instance.root_device == RootDevice::Ebs;
    xml.text("rootDeviceType", if has_ebs_root { "ebs" } else { "instance-store" });
    xml.optional("rootDeviceName", has_ebs_root.then(|| instance.root_device_name()));
    let volumes = instance.attached_volumes().filter(|_| instance.state != State::Terminated);
    xml.items("blockDeviceMapping", volumes, |xml, volume| {
        xml.text("deviceName", &volume.disk.device);
        xml.element("ebs", |xml| {
            xml.text("volumeId", &volume.id);
            write_attachment_state(xml, instance, volume.disk.delete_on_termination);
        });
    });
}

/// The members that end the attachment of a volume or an interface.
pub fn write_attachment_state(xml: &mut Xml, instance: &Instance, delete_on_termination: bool) {
    xml.text("status", "attached");
    xml.time("attachTime", instance.lifecycle.created);
    xml.text("deleteOnTermination", delete_on_termination);
}

fn write_network(xml: &mut Xml, instance: &Instance, fleet: &Fleet) {
    write_subnet(xml, instance);
    write_private_address(xml, &instance.private_ip(0, 0), fleet);
    xml.optional("ipAddress", instance.public_ip.as_ref());
    xml.text("dnsName", instance.public_ip.as_ref().map(|ip| public_dns(ip, fleet)).unwrap_or_default());
    let weighting = &instance.bandwidth_weighting;
    xml.element("networkPerformanceOptions", |xml| xml.text("bandwidthWeighting", weighting));
    xml.items("networkInterfaceSet", instance.device_indexes(), |xml, index| {
        write_interface(xml, instance, index, fleet);
    });
}

fn write_subnet(xml: &mut Xml, instance: &Instance) {
    xml.text("vpcId", vpc_id());
    xml.text("subnetId", instance.subnet_id());
    xml.text("sourceDestCheck", instance.source_dest_check);
    xml.items("groupSet", &instance.security_groups, |xml, name| {
        xml.text("groupId", group_id(name));
        xml.text("groupName", name);
    });
}

fn write_interface(xml: &mut Xml, instance: &Instance, index: u32, fleet: &Fleet) {
    let is_primary = index == 0;
    let (ipv4_count, ipv6_count) =
        if is_primary { (instance.ipv4_addresses, instance.ipv6_addresses) } else { (1, 0) };
    xml.text("networkInterfaceId", instance.interface_id(index));
    xml.text("interfaceType", if is_primary && instance.efa { "efa" } else { "interface" });
    xml.text("ownerId", &fleet.account);
    xml.text("status", "in-use");
    write_subnet(xml, instance);
    write_private_address(xml, &instance.private_ip(index, 0), fleet);
    xml.element("attachment", |xml| {
        xml.text("attachmentId", instance.attachment_id(index));
        xml.text("deviceIndex", index);
        xml.text("networkCardIndex", 0);
        write_attachment_state(xml, instance, is_primary);
        if instance.ena_express {
            xml.element("enaSrdSpecification", |xml| xml.text("enaSrdEnabled", true));
        }
    });
    if is_primary {
        write_association(xml, instance, fleet);
    }
    xml.items("privateIpAddressesSet", 0..ipv4_count, |xml, address| {
        write_private_address(xml, &instance.private_ip(index, address), fleet);
        xml.text("primary", address == 0);
        if is_primary && address == 0 {
            write_association(xml, instance, fleet);
        }
    });
    xml.items("ipv6AddressesSet", 1..=ipv6_count, |xml, address| {
        let serial = instance.lifecycle.serial;
        xml.text("ipv6Address", format_args!("2001:db8:{serial:x}::{address:x}"));
    });
}

fn write_private_address(xml: &mut Xml, ip: &str, fleet: &Fleet) {
    xml.text("privateIpAddress", ip);
    xml.text("privateDnsName", format!("ip-{}.{}.compute.internal", ip.replace('.', "-"), fleet.region));
}

fn write_association(xml: &mut Xml, instance: &Instance, fleet: &Fleet) {
    let Some(ip) = &instance.public_ip else { return };
    let owner = if instance.addressing == Addressing::Elastic { fleet.account.as_str() } else { "amazon" };
    xml.element("association", |xml| {
        xml.text("publicIp", ip);
        xml.text("publicDnsName", public_dns(ip, fleet));
        xml.text("ipOwnerId", owner);
    });
}

fn public_dns(ip: &str, fleet: &Fleet) -> String {
    format!("ec2-{}.{}.compute.amazonaws.com", ip.replace('.', "-"), fleet.region)
}
