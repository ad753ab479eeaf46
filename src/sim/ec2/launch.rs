//! RunInstances, for one instance a call.

use super::instance_xml::write_instance;
use super::{compatibility, parts, settings, tags};
use crate::sim::clock::after_millis;
use crate::sim::fleet::{Disk, Image, LaunchTemplate, Origin, Subnet, derived_id, fingerprint};
use crate::sim::wire::{Refusal, Request, Xml};
use crate::sim::{Addressing, CpuOptions, Fleet, Instance, State, catalogue};

const PRIMARY: &str = "NetworkInterface.1";

pub fn run(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    if (request.require("MinCount")?, request.require("MaxCount")?) != ("1", "1") {
        return Err(Refusal::invalid_value(request.service, "The simulator launches one instance a call."));
    }
    let token = request.get("ClientToken").unwrap_or_default();
    let parameters = fingerprint(&format!("{:?}", request.params), 0);
    let earlier = fleet.instances.iter().position(|it| !token.is_empty() && it.origin.client_token == token);
    let position = match earlier {
        Some(position) if fleet.instances[position].origin.fingerprint == parameters => position,
        Some(_) => {
            let message = "Arguments on this idempotent request are inconsistent with arguments used in previous request(s).";
            return Err(Refusal::new("IdempotentParameterMismatch", message));
        }
        None => {
            let mut instance = build(request, fleet)?;
            instance.origin = Origin {
                client_token: token.to_owned(),
                fingerprint: parameters,
                user_data: request.get("UserData").map(str::to_owned),
                hidden_until: Some(after_millis(request.time, fleet.timing.read_lag)),
                ..instance.origin
            };
            fleet.instances.push(instance);
            fleet.launch_new_instances(request.time);
            fleet.instances.len() - 1
        }
    };
    let instance = &fleet.instances[position];
    xml.text("reservationId", derived_id("r", &instance.id, 0));
    xml.items("instancesSet", [instance], |xml, instance| write_instance(xml, instance, fleet));
    Ok(())
}

fn build(request: &Request, fleet: &Fleet) -> Result<Instance, Refusal> {
    let of_template = |name| request.field("LaunchTemplate", name);
    let (id, name) = (of_template("LaunchTemplateId"), of_template("LaunchTemplateName"));
    let chosen = id
        .or(name)
        .map(|_| parts::template(fleet, id, name, of_template("Version").unwrap_or("$Default")))
        .transpose()?;
    let template = chosen.map(|(_, template)| template.clone()).unwrap_or_default();
    let image = request.get("ImageId").or(template.image.as_deref());
    let image =
        parts::image(fleet, image.ok_or_else(|| Refusal::missing_parameter(request.service, "ImageId"))?)?;
    let type_name = request.get("InstanceType").or(template.instance_type.as_deref()).unwrap_or("m1.small");
    let spec = catalogue::find(type_name).ok_or_else(|| {
        Refusal::invalid_value(request.service, format!("Invalid value '{type_name}' for InstanceType."))
    })?;
    let text = |name| request.get(name).map(str::to_owned);
    let number = |name| request.get(name)?.parse().ok();
    let mut instance = Instance {
        instance_type: type_name.to_owned(),
        state: State::Pending,
        age_days: 0,
        key_name: text("KeyName"),
        profile: text("IamInstanceProfile.Name"),
        termination_protection: request.flag("DisableApiTermination"),
        stop_protection: request.flag("DisableApiStop"),
        ebs_optimized: request.flag("EbsOptimized"),
        monitoring: request.flag("Monitoring.Enabled"),
        credits: text("CreditSpecification.CpuCredits").unwrap_or_default(),
        cpu_options: number("CpuOptions.CoreCount")
            .zip(number("CpuOptions.ThreadsPerCore"))
            .map(|(cores, threads_per_core)| CpuOptions { cores, threads_per_core }),
        tenancy: text("Placement.Tenancy").unwrap_or_else(|| "default".into()),
        placement_group: text("Placement.GroupName"),
        tags: template.tags.clone(),
        ..image.instance()
    };
    settings::set_metadata(&mut instance, request, "MetadataOptions.");
    let given = tags::requested_tags(request, "TagSpecification.1.Tag")?;
    tags::check_fit(&instance, &given)?;
    instance
        .tags
        .extend(given.iter().map(|(key, value)| ((*key).to_owned(), value.unwrap_or_default().to_owned())));
    if let Some((version, template)) = chosen {
        instance.tags.insert("aws:ec2launchtemplate:id".into(), template.id());
        instance.tags.insert("aws:ec2launchtemplate:version".into(), version.to_string());
    }
    if let Some(name) = instance.key_name.as_ref().filter(|name| !fleet.key_pairs().contains(name)) {
        return Err(Refusal::new("InvalidKeyPair.NotFound", format!("The key pair '{name}' does not exist")));
    }
    instance.profile.iter().try_for_each(|name| settings::check_profile(request, fleet, name))?;
    if let Some(name) = &instance.placement_group {
        let member = fleet.instances.iter().find(|it| it.placement_group.as_ref() == Some(name));
        let unknown = || {
            Refusal::new("InvalidPlacementGroup.Unknown", format!("The placement group '{name}' is unknown."))
        };
        instance.placement_strategy = member.ok_or_else(unknown)?.placement_strategy.clone();
    }
    let too_many = |cpu: CpuOptions| cpu.cores > spec.cores || cpu.threads_per_core > spec.threads_per_core;
    if instance.cpu_options.is_some_and(too_many)
        || (!instance.credits.is_empty() && !spec.features.has("burstable"))
    {
        return Err(Refusal::new(
            "InvalidParameterCombination",
            format!("{type_name} does not take these CPU settings."),
        ));
    }
    wire(&mut instance, request, fleet, &template)?;
    instance.origin.disks = disks(request, &instance)?;
    instance.volumes = instance.origin.disks.len() as u32;
    compatibility::check_type_change(&instance, spec)?;
    compatibility::check_start(&instance, fleet)?;
    Ok(instance)
}

fn wire(
    instance: &mut Instance,
    request: &Request,
    fleet: &Fleet,
    template: &LaunchTemplate,
) -> Result<(), Refusal> {
    let entries = request.entries("NetworkInterface");
    let has_interface = !entries.is_empty() || template.subnet.is_some();
    if has_interface
        && ["SubnetId", "SecurityGroupId.1", "PrivateIpAddress"]
            .iter()
            .any(|name| request.get(name).is_some())
    {
        let message = "Network interfaces and an instance-level subnet, address or security groups may not be specified on the same request";
        return Err(Refusal::new("InvalidParameterCombination", message));
    }
    let either = |name| request.field(PRIMARY, name).or(request.get(name));
    let existing = request.field(PRIMARY, "NetworkInterfaceId");
    let subnet = match (existing, either("SubnetId").or(template.subnet.as_deref())) {
        (Some(id), _) => fleet.interface_subnet(id).ok_or_else(|| parts::no_such_interface(id))?,
        (_, Some(id)) => fleet.subnet(id).ok_or_else(|| {
            Refusal::new("InvalidSubnetID.NotFound", format!("The subnet ID '{id}' does not exist"))
        })?,
        (None, None) => default_subnet(request, fleet)?,
    };
    if let Some(zone) = request.get("Placement.AvailabilityZone").filter(|zone| *zone != subnet.zone) {
        let message = format!(
            "Value ({zone}) for parameter availabilityZone is invalid. Subnet '{}' is in {}",
            subnet.id, subnet.zone
        );
        return Err(Refusal::invalid_value(request.service, message));
    }
    let is_public = request
        .field(PRIMARY, "AssociatePublicIpAddress")
        .map_or(subnet.public && existing.is_none(), |it| it == "true");
    instance.addressing = if is_public { Addressing::Auto } else { Addressing::None };
    (instance.zone, instance.subnet) = (subnet.zone, Some(subnet.id));
    for (index, entry) in (0..).zip(&entries) {
        if let Some(id) = request.field(entry, "NetworkInterfaceId") {
            settings::check_attachable(fleet, id, &instance.zone)?;
            instance.attached.insert(index, id.to_owned());
        }
    }
    let ids = [request.list("SecurityGroupId"), request.list(&format!("{PRIMARY}.SecurityGroupId"))].concat();
    if !ids.is_empty() {
        instance.security_groups = parts::group_names(fleet, &ids)?;
    } else if entries.is_empty() && !template.security_groups.is_empty() {
        instance.security_groups.clone_from(&template.security_groups);
    }
    if let Some(address) = either("PrivateIpAddress") {
        if is_usable(address, &subnet.cidr) != Some(true) {
            let message = format!("Address {address} is outside the subnet's address range, or reserved.");
            return Err(Refusal::invalid_value(request.service, message));
        }
        if fleet.instances.iter().any(|it| it.state != State::Terminated && it.private_ip(0, 0) == address) {
            return Err(Refusal::new("InvalidIPAddress.InUse", format!("Address {address} is in use.")));
        }
        instance.origin.private_ip = Some(address.to_owned());
    }
    Ok(())
}

/// AWS keeps the first four addresses of a subnet, and the last.
fn is_usable(address: &str, cidr: &str) -> Option<bool> {
    let number = |text: &str| text.parse::<std::net::Ipv4Addr>().ok().map(|it| u64::from(it.to_bits()));
    let (network, length) = cidr.split_once('/')?;
    let (first, size) = (number(network)?, 1_u64 << 32_u32.checked_sub(length.parse().ok()?)?);
    Some((first + 4..first + size - 1).contains(&number(address)?))
}

fn default_subnet(request: &Request, fleet: &Fleet) -> Result<Subnet, Refusal> {
    let zone = request.get("Placement.AvailabilityZone");
    let mut subnets = fleet.subnets().into_iter();
    let found = subnets.find(|(subnet, default)| *default && zone.is_none_or(|zone| zone == subnet.zone));
    found
        .map(|(subnet, _)| subnet)
        .ok_or_else(|| Refusal::new("VPCIdNotSpecified", "No default VPC for this user"))
}

/// The root first, whether or not the call names it.
fn disks(request: &Request, instance: &Instance) -> Result<Vec<Disk>, Refusal> {
    let root = instance.root_device_name();
    let mut entries = request.entries("BlockDeviceMapping");
    match entries.iter().position(|entry| request.field(entry, "DeviceName") == Some(root)) {
        Some(position) => entries[..=position].rotate_right(1),
        None => entries.insert(0, String::new()),
    }
    let disk = |entry: &String| {
        let ebs = |name: &str| request.field(entry, &format!("Ebs.{name}"));
        let number = |name| ebs(name)?.parse().ok();
        let device = request.field(entry, "DeviceName").unwrap_or(root);
        let least = if device == root { Image::ROOT_GIB } else { 1 };
        let size = number("VolumeSize").or((device == root).then_some(least)).filter(|size| *size >= least);
        let volume_type = ebs("VolumeType").unwrap_or("gp3");
        let (sizes, iops) = match volume_type {
            "gp3" => (1..=65_536, 3000..=80_000),
            "io1" => (4..=16_384, 100..=64_000),
            "io2" => (4..=65_536, 100..=256_000),
            "gp2" => (1..=16_384, 0..=0),
            "st1" | "sc1" => (125..=16_384, 0..=0),
            _ => (1..=1024, 0..=0),
        };
        for (name, range) in [("VolumeSize", sizes), ("Iops", iops), ("Throughput", 125..=2000)] {
            if ebs(name).is_some_and(|text| !text.parse::<u32>().is_ok_and(|it| range.contains(&it))) {
                let message = format!("{name} of {device} is out of range for {volume_type}.");
                return Err(Refusal::invalid_value(request.service, message));
            }
        }
        Ok(Disk {
            device: device.to_owned(),
            size: size.ok_or_else(|| {
                Refusal::new(
                    "InvalidBlockDeviceMapping",
                    format!("{device} needs a size of at least {least}GB"),
                )
            })?,
            volume_type: volume_type.to_owned(),
            iops: number("Iops").unwrap_or(3000),
            throughput: number("Throughput").or((volume_type == "gp3").then_some(125)),
            encrypted: ebs("Encrypted") == Some("true"),
            kms_key: ebs("KmsKeyId").map(str::to_owned),
            delete_on_termination: ebs("DeleteOnTermination") != Some("false"),
        })
    };
    entries.iter().map(disk).collect()
}
