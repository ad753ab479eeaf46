//! A new instance's subnet, interfaces, security groups and addresses.

use std::net::Ipv4Addr;

use crate::sim::{
    Addressing, Fleet, Instance, State,
    ec2::{interfaces, parts},
    fleet::{LaunchTemplate, Subnet},
    wire::{Refusal, Request, refuse_if},
};

const PRIMARY: &str = "NetworkInterface.1";
const ZONE: &str = "Placement.AvailabilityZone";

/// The zone that the call itself names, outright or by a subnet.
pub fn chosen_zone(request: &Request, fleet: &Fleet) -> Option<String> {
    let by_subnet = given(request, "SubnetId").and_then(|id| fleet.subnet(id));
    by_subnet.map(|subnet| subnet.zone).or(request.get(ZONE).map(str::to_owned))
}

pub fn connect(
    instance: &mut Instance,
    request: &Request,
    fleet: &Fleet,
    template: &LaunchTemplate,
) -> Result<(), Refusal> {
    let entries = request.entries("NetworkInterface");
    let has_interface = !entries.is_empty() || template.has_interface();
    let outside = ["SubnetId", "SecurityGroupId.1", "PrivateIpAddress"];
    let ids = [request.list("SecurityGroupId"), request.list(&format!("{PRIMARY}.SecurityGroupId"))].concat();
    // Groups in the call take the place of those that the template holds outside an interface.
    let inherited = match ids.is_empty() {
        true => [&template.groups_by_id[..], &template.groups_by_name[..]].concat(),
        false => Vec::new(),
    };
    let has_outside = !inherited.is_empty() || outside.iter().any(|name| request.get(name).is_some());
    let message = "Network interfaces and an instance-level subnet, address or security groups may not \
                   be specified on the same request";
    refuse_if(has_interface && has_outside, "InvalidParameterCombination", message)?;
    let names_groups = ids.is_empty() && !template.groups_by_name.is_empty();
    let message = "The parameter groupName cannot be used with the parameter subnet";
    refuse_if(names_groups && request.get("SubnetId").is_some(), "InvalidParameterCombination", message)?;
    let subnet = subnet(request, fleet, template)?;
    for (index, entry) in (0..).zip(&entries) {
        if let Some(id) = request.field(entry, "NetworkInterfaceId") {
            interfaces::check_attachable(fleet, id, &subnet.zone)?;
            instance.attached.insert(index, id.to_owned());
        }
    }
    if let Some(id) = template.interface.as_ref().filter(|_| entries.is_empty()) {
        interfaces::check_attachable(fleet, id, &subnet.zone)?;
        instance.attached.insert(0, id.clone());
    }
    if !ids.is_empty() {
        instance.security_groups = parts::group_names(fleet, &ids)?;
    } else if !inherited.is_empty() {
        instance.security_groups = inherited;
    } else if entries.is_empty() && !template.security_groups.is_empty() {
        instance.security_groups.clone_from(&template.security_groups);
    }
    if let Some(address) = given(request, "PrivateIpAddress") {
        check_address(request, fleet, &subnet, address)?;
        instance.origin.private_ip = Some(address.to_owned());
    }
    let is_public = match request.field(PRIMARY, "AssociatePublicIpAddress") {
        Some(asked) => asked == "true",
        None => subnet.public && !instance.attached.contains_key(&0),
    };
    instance.addressing = if is_public { Addressing::Auto } else { Addressing::None };
    instance.outpost = subnet.outpost;
    (instance.zone, instance.subnet) = (subnet.zone, Some(subnet.id));
    Ok(())
}

/// A parameter that can stand inside the primary interface or outside it.
fn given<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
    request.field(PRIMARY, name).or(request.get(name))
}

fn subnet(request: &Request, fleet: &Fleet, template: &LaunchTemplate) -> Result<Subnet, Refusal> {
    let zone = request.get(ZONE).or(template.zone.as_deref());
    let subnet =
        if let Some(id) = request.field(PRIMARY, "NetworkInterfaceId").or(template.interface.as_deref()) {
            interfaces::subnet_of(fleet, id)?
        } else if let Some(id) = given(request, "SubnetId").or(template.subnet.as_deref()) {
            let message = format!("The subnet ID '{id}' does not exist");
            fleet.subnet(id).ok_or_else(|| Refusal::new("InvalidSubnetID.NotFound", message))?
        } else {
            let mut defaults = fleet.subnets().into_iter().filter_map(|(it, default)| default.then_some(it));
            let found = defaults.find(|it| zone.is_none_or(|zone| zone == it.zone));
            found.ok_or_else(|| Refusal::new("VPCIdNotSpecified", "No default VPC for this user"))?
        };
    if let Some(zone) = zone.filter(|zone| *zone != subnet.zone) {
        return Err(request.invalid(format!(
            "Value ({zone}) for parameter availabilityZone is invalid. Subnet '{}' is in {}",
            subnet.id, subnet.zone
        )));
    }
    Ok(subnet)
}

fn check_address(request: &Request, fleet: &Fleet, subnet: &Subnet, address: &str) -> Result<(), Refusal> {
    let number = address.parse::<Ipv4Addr>().ok().map(|it| u64::from(it.to_bits()));
    let is_usable = subnet.usable_addresses().zip(number).is_some_and(|(usable, it)| usable.contains(&it));
    let message = format!("Address {address} is outside the subnet's address range, or reserved.");
    request.invalid_if(!is_usable, message)?;
    let has_it = |it: &Instance| it.state != State::Terminated && it.private_ip(0, 0) == address;
    let message = format!("Address {address} is in use.");
    refuse_if(fleet.instances.iter().any(has_it), "InvalidIPAddress.InUse", message)
}
