//! What a launch can name: images, subnets, security and placement groups, and key pairs.

use std::collections::BTreeMap;

use super::{PAGING, filter::Filters, write_page};
use crate::sim::{
    Fleet, Instance,
    fleet::{Image, derived_id, vpc_id},
    wire::{Refusal, Request, Xml, refuse_if},
};

pub fn image(fleet: &Fleet, id: &str) -> Result<Image, Refusal> {
    let message = format!("Invalid id: \"{id}\" (expecting \"ami-...\")");
    refuse_if(!id.starts_with("ami-"), "InvalidAMIID.Malformed", message)?;
    let missing = || Refusal::new("InvalidAMIID.NotFound", format!("The image id '[{id}]' does not exist"));
    fleet.images().into_iter().find(|image| image.id == id).ok_or_else(missing)
}

pub fn describe_images(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let images =
        request.list("ImageId").into_iter().map(|id| image(fleet, id)).collect::<Result<Vec<_>, _>>()?;
    xml.items("imagesSet", images, |xml, image| {
        xml.text("imageId", &image.id);
        xml.text("imageState", "available");
        xml.text("architecture", &image.architecture);
        xml.text("virtualizationType", &image.virtualization);
        xml.optional("enaSupport", image.ena.then_some(true));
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
        let used = fleet.instances.iter().filter(|it| it.subnet_id() == subnet.id).count();
        xml.text("subnetId", &subnet.id);
        xml.text("vpcId", vpc_id());
        xml.text("availabilityZone", &subnet.zone);
        xml.optional("outpostArn", subnet.outpost.then(|| fleet.outpost_arn()));
        xml.text("cidrBlock", &subnet.cidr);
        let free =
            subnet.usable_addresses().map(|usable| usable.end.saturating_sub(usable.start + used as u64));
        xml.optional("availableIpAddressCount", free);
        xml.text("mapPublicIpOnLaunch", subnet.public);
        xml.text("defaultForAz", default);
    });
    Ok(())
}

pub fn describe_groups(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let vpc = vpc_id();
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

/// Such as `euw1-az2` for `eu-west-1b`. A real account has an order of its own.
pub fn zone_id(zone: &str) -> String {
    let (area, rest) = zone.split_once('-').unwrap_or((zone, ""));
    let initial = rest.chars().take(1).chain(rest.chars().filter(char::is_ascii_digit));
    let number = zone.chars().last().and_then(|letter| letter.to_digit(36)).unwrap_or(10).saturating_sub(9);
    format!("{area}{}-az{number}", initial.collect::<String>())
}

/// A placement group exists for as long as an instance names it. One that is shared is known only by its id.
pub fn placement_member<'a>(fleet: &'a Fleet, group: &str, by_id: bool) -> Result<&'a Instance, Refusal> {
    let is_in = |it: &&Instance| match &it.placement_group {
        Some(name) if by_id => derived_id("pg", name, 0) == group,
        name => name.as_deref() == Some(group) && !it.placement_shared,
    };
    fleet.instances.iter().find(is_in).ok_or_else(|| {
        Refusal::new("InvalidPlacementGroup.Unknown", format!("The placement group '{group}' is unknown."))
    })
}

pub fn describe_placement_groups(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let named = request.list("GroupName").into_iter().map(|name| placement_member(fleet, name, false));
    let by_id = request.list("GroupId").into_iter().map(|id| placement_member(fleet, id, true));
    let mut members = named.chain(by_id).collect::<Result<Vec<_>, _>>()?;
    if members.is_empty() {
        members.extend(&fleet.instances);
    }
    let groups = members.iter().filter_map(|it| Some((it.placement_group.as_ref()?, &it.placement_strategy)));
    xml.items("placementGroupSet", BTreeMap::from_iter(groups), |xml, (name, strategy)| {
        xml.text("groupName", name);
        xml.text("groupId", derived_id("pg", name, 0));
        xml.text("state", "available");
        xml.text("strategy", strategy);
    });
    Ok(())
}
