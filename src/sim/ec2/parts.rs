//! Listings of images, subnets, security groups, key pairs, interfaces and launch templates.

use super::filter::Filters;
use super::{PAGING, write_page};
use crate::sim::fleet::{Image, LaunchTemplate, derived_id};
use crate::sim::wire::{Refusal, Request, Xml};
use crate::sim::{Fleet, Instance, State};

pub fn image(fleet: &Fleet, id: &str) -> Result<Image, Refusal> {
    if !id.starts_with("ami-") {
        return Err(Refusal::new(
            "InvalidAMIID.Malformed",
            format!("Invalid id: \"{id}\" (expecting \"ami-...\")"),
        ));
    }
    let found = fleet.images().into_iter().find(|image| image.id == id);
    found
        .ok_or_else(|| Refusal::new("InvalidAMIID.NotFound", format!("The image id '[{id}]' does not exist")))
}

pub fn describe_images(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let images =
        request.list("ImageId").into_iter().map(|id| image(fleet, id)).collect::<Result<Vec<_>, _>>()?;
    xml.items("imagesSet", images, |xml, image| {
        xml.text("imageId", &image.id);
        xml.text("imageState", "available");
        xml.text("architecture", &image.architecture);
        xml.text("virtualizationType", &image.virtualization);
        xml.text("enaSupport", image.ena);
        xml.text("usageOperation", image.platform.usage_operation());
        xml.items("blockDeviceMapping", [image.instance().root_device_name()], |xml, device| {
            xml.text("deviceName", device);
            xml.element("ebs", |xml| xml.text("volumeSize", Image::ROOT_GIB));
        });
    });
    Ok(())
}

pub fn describe_subnets(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let filters = Filters::parse(request, &["subnet-id", "default-for-az"])?;
    let mut subnets = fleet.subnets();
    subnets.retain(|(it, default)| {
        filters.admit(|name| vec![if name == "subnet-id" { it.id.clone() } else { default.to_string() }])
    });
    xml.items("subnetSet", subnets, |xml, (subnet, default)| {
        let host_bits =
            subnet.cidr.rsplit('/').next().and_then(|length| 32_u32.checked_sub(length.parse().ok()?));
        let used = fleet.instances.iter().filter(|it| it.subnet_id() == subnet.id).count();
        xml.text("subnetId", &subnet.id);
        xml.text("vpcId", Instance::default().vpc_id());
        xml.text("availabilityZone", &subnet.zone);
        xml.text("cidrBlock", &subnet.cidr);
        // AWS keeps five addresses of each subnet.
        xml.optional(
            "availableIpAddressCount",
            host_bits.map(|bits| (1_usize << bits).saturating_sub(5 + used)),
        );
        xml.text("defaultForAz", default);
    });
    Ok(())
}

pub fn describe_groups(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let vpc = Instance::default().vpc_id();
    let in_vpc = Filters::parse(request, &["vpc-id"])?.admit(|_| vec![vpc.clone()]);
    let page = PAGING.page(request, fleet, fleet.security_groups().into_iter().filter(|_| in_vpc))?;
    write_page(xml, "securityGroupInfo", page, |xml, (id, name)| {
        xml.text("groupId", id);
        xml.text("groupName", name);
        xml.text("vpcId", &vpc);
    });
    Ok(())
}

pub fn group_names(fleet: &Fleet, ids: &[&str]) -> Result<Vec<String>, Refusal> {
    let groups = fleet.security_groups();
    let unknown =
        |id| Refusal::new("InvalidGroup.NotFound", format!("The security group '{id}' does not exist"));
    ids.iter().map(|id| groups.get(*id).cloned().ok_or_else(|| unknown(id))).collect()
}

pub fn describe_key_pairs(_: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    xml.items("keySet", fleet.key_pairs(), |xml, name| xml.text("keyName", name));
    Ok(())
}

pub fn no_such_interface(id: &str) -> Refusal {
    Refusal::new(
        "InvalidNetworkInterfaceID.NotFound",
        format!("The networkInterface ID '{id}' does not exist"),
    )
}

pub fn describe_interfaces(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    if request.list("NetworkInterfaceId").is_empty() {
        return describe_primary_interfaces(request, fleet, xml);
    }
    let find =
        |id| fleet.interface_subnet(id).map(|subnet| (id, subnet)).ok_or_else(|| no_such_interface(id));
    let found = request.list("NetworkInterfaceId").into_iter().map(find).collect::<Result<Vec<_>, _>>()?;
    xml.items("networkInterfaceSet", found, |xml, (id, subnet)| {
        let holder = fleet.holder_of(id);
        xml.text("networkInterfaceId", id);
        xml.text("subnetId", subnet.id);
        xml.text("availabilityZone", subnet.zone);
        xml.text("status", if holder.is_some() { "in-use" } else { "available" });
        if let Some((position, index)) = holder {
            xml.element("attachment", |xml| {
                let instance = &fleet.instances[position].id;
                xml.text("attachmentId", derived_id("eni-attach", instance, index));
                xml.text("instanceId", instance);
                xml.text("deviceIndex", index);
            });
        }
    });
    Ok(())
}

/// Only these have an address that a launch could ask for.
fn describe_primary_interfaces(request: &Request, fleet: &Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let filters = Filters::parse(request, &["vpc-id", "addresses.private-ip-address"])?;
    let holders = fleet.instances.iter().filter(|it| {
        it.state != State::Terminated
            && filters.admit(|name| vec![if name == "vpc-id" { it.vpc_id() } else { it.private_ip(0, 0) }])
    });
    xml.items("networkInterfaceSet", holders, |xml, instance| {
        let own = || derived_id("eni", &instance.id, 0);
        xml.text("networkInterfaceId", instance.attached.get(&0).cloned().unwrap_or_else(own));
        xml.text("subnetId", instance.subnet_id());
        xml.text("availabilityZone", &instance.zone);
        xml.text("status", "in-use");
        xml.element("attachment", |xml| xml.text("instanceId", &instance.id));
    });
    Ok(())
}

/// The version's number, and what it holds.
pub fn template<'a>(
    fleet: &'a Fleet,
    id: Option<&str>,
    name: Option<&str>,
    version: &str,
) -> Result<(usize, &'a LaunchTemplate), Refusal> {
    let all = fleet.parts.launch_templates.iter();
    let versions: Vec<_> = all.filter(|it| Some(&*it.name) == name || Some(&*it.id()) == id).collect();
    let number = match version {
        "$Default" => 1,
        "$Latest" => versions.len(),
        number => number.parse().unwrap_or(0),
    };
    let code = match (versions.get(number.wrapping_sub(1)), versions.is_empty(), id) {
        (Some(template), ..) => return Ok((number, template)),
        (_, false, _) => "InvalidLaunchTemplateId.VersionNotFound",
        (_, true, Some(_)) => "InvalidLaunchTemplateId.NotFound",
        (_, true, None) => "InvalidLaunchTemplateName.NotFoundException",
    };
    Err(Refusal::new(code, "The specified launch template or version does not exist."))
}

pub fn describe_template_versions(
    request: &Request,
    fleet: &mut Fleet,
    xml: &mut Xml,
) -> Result<(), Refusal> {
    let (id, name) = (request.get("LaunchTemplateId"), request.get("LaunchTemplateName"));
    let found = template(fleet, id, name, request.require("LaunchTemplateVersion.1")?)?;
    xml.items("launchTemplateVersionSet", [found], |xml, (version, template)| {
        xml.text("launchTemplateId", template.id());
        xml.text("launchTemplateName", &template.name);
        xml.text("versionNumber", version);
        xml.element("launchTemplateData", |xml| {
            xml.optional("imageId", template.image.as_ref());
            xml.optional("instanceType", template.instance_type.as_ref());
            xml.items("networkInterfaceSet", &template.subnet, |xml, subnet| {
                let groups: Vec<_> =
                    template.security_groups.iter().map(|name| derived_id("sg", name, 0)).collect();
                xml.text("deviceIndex", 0);
                xml.text("subnetId", subnet);
                xml.element("groupSet", |xml| groups.iter().for_each(|id| xml.text("groupId", id)));
            });
            xml.items("tagSpecificationSet", [&template.tags], |xml, tags| {
                xml.text("resourceType", "instance");
                xml.items("tagSet", tags, |xml, (key, value)| {
                    xml.text("key", key);
                    xml.text("value", value);
                });
            });
        });
    });
    Ok(())
}
