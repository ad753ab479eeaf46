//! Network interfaces: listing, attaching and detaching them, and the settings of a primary one.

use super::{editable, ensure_editable, filter::Filters, parts};
use crate::sim::{
    Fleet, Instance, State,
    fleet::{NetworkInterface, Subnet, vpc_id},
    wire::{Refusal, Request, Xml, refuse_if},
};

pub fn subnet_of(fleet: &Fleet, id: &str) -> Result<Subnet, Refusal> {
    fleet.interface_subnet(id).ok_or_else(|| no_such_interface(id))
}

fn no_such_interface(id: &str) -> Refusal {
    let message = format!("The networkInterface ID '{id}' does not exist");
    Refusal::new("InvalidNetworkInterfaceID.NotFound", message)
}

pub fn describe(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let mut ids = request.owned_list("NetworkInterfaceId");
    if ids.is_empty() {
        ids = matching_primaries(request, fleet)?;
    }
    let subnets: Vec<_> = ids.iter().map(|id| subnet_of(fleet, id)).collect::<Result<_, _>>()?;
    xml.items("networkInterfaceSet", ids.iter().zip(subnets), |xml, (id, subnet)| {
        let holder = fleet.holder_of(id);
        xml.text("networkInterfaceId", id);
        xml.text("subnetId", subnet.id);
        xml.text("availabilityZone", subnet.zone);
        xml.text("status", if holder.is_some() { "in-use" } else { "available" });
        if let Some((position, index)) = holder {
            xml.element("attachment", |xml| {
                let instance = &fleet.instances[position];
                xml.text("attachmentId", instance.attachment_id(index));
                xml.text("instanceId", &instance.id);
                xml.text("deviceIndex", index);
            });
        }
    });
    Ok(())
}

/// Only a primary interface has an address that a launch could ask for.
fn matching_primaries(request: &Request, fleet: &Fleet) -> Result<Vec<String>, Refusal> {
    let filters = Filters::parse(request, &["vpc-id", "addresses.private-ip-address"])?;
    let holders = fleet.instances.iter().filter(|it| {
        it.state != State::Terminated
            && filters.admit(|name| vec![if name == "vpc-id" { vpc_id() } else { it.private_ip(0, 0) }])
    });
    Ok(holders.map(|it| it.interface_id(0)).collect())
}

/// Only a primary interface has settings of its own here.
pub fn modify(request: &Request, fleet: &mut Fleet, _: &mut Xml) -> Result<(), Refusal> {
    let id = request.require("NetworkInterfaceId")?;
    let Some((position, 0)) = fleet.holder_of(id) else { return Err(no_such_interface(id)) };
    ensure_editable(&fleet.instances[position])?;
    modify_primary(request, fleet, position, "SecurityGroupId")
}

/// Sets the source and destination check, or the security groups in the parameter `list`.
pub fn modify_primary(
    request: &Request,
    fleet: &mut Fleet,
    position: usize,
    list: &str,
) -> Result<(), Refusal> {
    let groups = parts::group_names(fleet, &request.list(list))?;
    let check = request.get("SourceDestCheck.Value");
    let has_groups = !groups.is_empty();
    let message = "Exactly one attribute must be specified.";
    refuse_if(check.is_some() == has_groups, "InvalidParameterCombination", message)?;
    let instance = fleet.write_instance(position, request.time);
    if let Some(on) = check {
        instance.source_dest_check = on == "true";
    } else {
        // A group still exists after its last member has left.
        let previous = std::mem::replace(&mut instance.security_groups, groups);
        fleet.parts.security_groups.extend(previous);
    }
    Ok(())
}

pub fn check_attachable(fleet: &Fleet, id: &str, zone: &str) -> Result<(), Refusal> {
    let subnet = subnet_of(fleet, id)?;
    let in_use = fleet.holder_of(id).is_some();
    refuse_if(in_use, "InvalidNetworkInterface.InUse", format!("Interface: [{id}] in use."))?;
    let message = "You may not attach a network interface to an instance if they are not \
                   in the same availability zone";
    refuse_if(subnet.zone != zone, "InvalidParameterCombination", message)
}

pub fn attach(request: &Request, fleet: &mut Fleet, _: &mut Xml) -> Result<(), Refusal> {
    let position = editable(request, fleet, request.require("InstanceId")?)?;
    let (id, instance) = (request.require("NetworkInterfaceId")?, &fleet.instances[position]);
    check_attachable(fleet, id, &instance.zone)?;
    let index = request.require("DeviceIndex")?.parse::<u32>();
    let index = index.map_err(|_| request.invalid("The device index is invalid."))?;
    let message = format!("Instance already has an interface attached at device index '{index}'.");
    request.invalid_if(instance.device_indexes().any(|taken| taken == index), message)?;
    let is_full = instance.spec().is_some_and(|spec| instance.interface_count() >= spec.max_interfaces);
    let message = format!("Interface count exceeds the limit for {}", instance.instance_type);
    refuse_if(is_full, "AttachmentLimitExceeded", message)?;
    fleet.write_instance(position, request.time).attached.insert(index, id.to_owned());
    Ok(())
}

pub fn detach(request: &Request, fleet: &mut Fleet, _: &mut Xml) -> Result<(), Refusal> {
    let id = request.require("AttachmentId")?;
    let index_in = |it: &Instance| it.device_indexes().find(|index| it.attachment_id(*index) == id);
    let found = fleet.instances.iter().enumerate().find_map(|(position, it)| Some((position, index_in(it)?)));
    let message = format!("Attachment '{id}' does not exist");
    let (position, index) = found.ok_or_else(|| Refusal::new("InvalidAttachmentID.NotFound", message))?;
    let message = "The network interface at device index 0 cannot be detached.";
    refuse_if(index == 0, "OperationNotPermitted", message)?;
    let instance = fleet.write_instance(position, request.time);
    if instance.attached.remove(&index).is_some() {
        return Ok(());
    }
    // Interfaces made with the instance exist only as a count, so list them before one is detached.
    let mut freed = Vec::new();
    for made_with_it in 1..std::mem::replace(&mut instance.interfaces, 1) {
        let id = instance.interface_id(made_with_it);
        instance.attached.insert(made_with_it, id.clone());
        freed.push(NetworkInterface { id, subnet: instance.subnet_id() });
    }
    instance.attached.remove(&index);
    fleet.parts.interfaces.extend(freed);
    Ok(())
}
