//! Changing an instance's groups, profile, monitoring, credits, metadata options and interfaces.

use super::filter::Filters;
use super::{ensure_self_managed, locate, parts, targets};
use crate::sim::fleet::{NetworkInterface, derived_id};
use crate::sim::wire::{Refusal, Request, Xml};
use crate::sim::{Fleet, Instance, State};

/// The position of an instance that can take a change of setting.
fn editable(request: &Request, fleet: &Fleet, id: &str) -> Result<usize, Refusal> {
    let position = locate(request, fleet, &[id])?[0];
    ensure_self_managed(&fleet.instances[position])?;
    if matches!(fleet.instances[position].state, State::ShuttingDown | State::Terminated) {
        return Err(wrong_state(id));
    }
    Ok(position)
}

fn wrong_state(id: &str) -> Refusal {
    Refusal::new(
        "IncorrectInstanceState",
        format!("The instance '{id}' is not in a valid state for this operation."),
    )
}

pub fn is_of_the_network(request: &Request) -> bool {
    request.get("GroupId.1").or(request.get("SourceDestCheck.Value")).is_some()
}

/// ModifyInstanceAttribute, for the attributes that really belong to an interface.
pub fn modify_network(request: &Request, fleet: &mut Fleet) -> Result<(), Refusal> {
    let id = request.require("InstanceId")?;
    let position = editable(request, fleet, id)?;
    if fleet.instances[position].interface_count() > 1 {
        let message = format!(
            "There are multiple interfaces attached to instance '{id}'. Please specify an interface ID for the operation instead."
        );
        return Err(Refusal::new("InvalidInstanceID", message));
    }
    set_network(request, fleet, position, "GroupId")
}

/// Only a primary interface has settings of its own here.
pub fn modify_interface(request: &Request, fleet: &mut Fleet, _: &mut Xml) -> Result<(), Refusal> {
    let id = request.require("NetworkInterfaceId")?;
    let (position, _) =
        fleet.holder_of(id).filter(|(_, index)| *index == 0).ok_or_else(|| parts::no_such_interface(id))?;
    set_network(request, fleet, position, "SecurityGroupId")
}

fn set_network(request: &Request, fleet: &mut Fleet, position: usize, list: &str) -> Result<(), Refusal> {
    let groups = parts::group_names(fleet, &request.list(list))?;
    // A group outlives its last member.
    fleet.parts.security_groups.extend(fleet.instances[position].security_groups.clone());
    let instance = fleet.write_instance(position, request.time);
    match request.get("SourceDestCheck.Value") {
        Some(on) => instance.source_dest_check = on == "true",
        None => instance.security_groups = groups,
    }
    Ok(())
}

pub fn monitor(request: &Request, fleet: &mut Fleet, _: &mut Xml) -> Result<(), Refusal> {
    for position in targets(request, fleet, "InstanceId")? {
        fleet.write_instance(position, request.time).monitoring = request.action == "MonitorInstances";
    }
    Ok(())
}

/// An instance that is refused does not fail the call.
pub fn modify_credits(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let id = request.require("InstanceCreditSpecification.1.InstanceId")?;
    let position = editable(request, fleet, id)?;
    if fleet.instances[position].spec().is_some_and(|spec| spec.features.has("burstable")) {
        let mode = request.require("InstanceCreditSpecification.1.CpuCredits")?;
        mode.clone_into(&mut fleet.write_instance(position, request.time).credits);
        return Ok(());
    }
    xml.items("unsuccessfulInstanceCreditSpecificationSet", [id], |xml, id| {
        xml.text("instanceId", id);
        xml.element("error", |xml| {
            xml.text("code", "InstanceCreditSpecification.NotSupported");
            xml.text("message", "The instance is not a burstable performance instance.");
        });
    });
    Ok(())
}

pub fn modify_metadata(request: &Request, fleet: &mut Fleet, _: &mut Xml) -> Result<(), Refusal> {
    let position = editable(request, fleet, request.require("InstanceId")?)?;
    let awkward = fleet.instances[position].tags.keys().find(|key| key.contains([' ', '/']));
    if let Some(key) = awkward.filter(|_| request.get("InstanceMetadataTags") == Some("enabled")) {
        return Err(Refusal::invalid_value(request.service, format!("'{key}' is not a valid tag key.")));
    }
    set_metadata(fleet.write_instance(position, request.time), request, "");
    Ok(())
}

pub fn set_metadata(instance: &mut Instance, request: &Request, prefix: &str) {
    let given = |name: &str| request.get(&format!("{prefix}{name}"));
    let switches = [
        ("HttpTokens", "required", &mut instance.metadata_tokens),
        ("HttpEndpoint", "enabled", &mut instance.metadata_endpoint),
        ("HttpProtocolIpv6", "enabled", &mut instance.metadata_ipv6),
        ("InstanceMetadataTags", "enabled", &mut instance.metadata_tags),
    ];
    for (name, on, switch) in switches {
        *switch = given(name).map_or(*switch, |word| word == on);
    }
    instance.metadata_hops =
        given("HttpPutResponseHopLimit").and_then(|it| it.parse().ok()).unwrap_or(instance.metadata_hops);
}

pub fn check_profile(request: &Request, fleet: &Fleet, name: &str) -> Result<(), Refusal> {
    if fleet.missing_roles.iter().any(|missing| missing == name) {
        let message = format!(
            "Value ({name}) for parameter iamInstanceProfile.name is invalid. Invalid IAM Instance Profile name"
        );
        return Err(Refusal::invalid_value(request.service, message));
    }
    Ok(())
}

fn association_id(instance: &Instance) -> Option<String> {
    Some(derived_id("iip-assoc", &format!("{}{}", instance.id, instance.profile.as_ref()?), 0))
}

pub fn describe_profiles(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let filters = Filters::parse(request, &["instance-id"])?;
    let holders = fleet.instances.iter().filter(|it| filters.admit(|_| vec![it.id.clone()]));
    let held = holders.filter_map(|it| Some((it, it.profile.as_ref()?)));
    xml.items("iamInstanceProfileAssociationSet", held, |xml, (instance, name)| {
        xml.optional("associationId", association_id(instance));
        xml.text("instanceId", &instance.id);
        xml.text("state", "associated");
        xml.element("iamInstanceProfile", |xml| {
            xml.text("arn", format!("arn:aws:iam::{}:instance-profile/{name}", fleet.account))
        });
    });
    Ok(())
}

/// Associating, replacing and disassociating.
pub fn change_profile(request: &Request, fleet: &mut Fleet, _: &mut Xml) -> Result<(), Refusal> {
    let name = request.get("IamInstanceProfile.Name");
    name.into_iter().try_for_each(|name| check_profile(request, fleet, name))?;
    let position = match request.get("AssociationId") {
        Some(id) => {
            fleet.instances.iter().position(|it| association_id(it).as_deref() == Some(id)).ok_or_else(
                || {
                    Refusal::new(
                        "InvalidAssociationID.NotFound",
                        format!("An invalid association-id of '{id}' was given"),
                    )
                },
            )?
        }
        None => editable(request, fleet, request.require("InstanceId")?)?,
    };
    let Instance { id, state, profile, .. } = &fleet.instances[position];
    match request.action.as_str() {
        "AssociateIamInstanceProfile" if profile.is_some() => {
            return Err(Refusal::new(
                "IncorrectState",
                format!("There is an existing association for instance {id}"),
            ));
        }
        "ReplaceIamInstanceProfileAssociation" if *state != State::Running => return Err(wrong_state(id)),
        _ if !matches!(state, State::Running | State::Stopped) => return Err(wrong_state(id)),
        _ => {}
    }
    fleet.write_instance(position, request.time).profile = name.map(str::to_owned);
    Ok(())
}

pub fn check_attachable(fleet: &Fleet, id: &str, zone: &str) -> Result<(), Refusal> {
    let subnet = fleet.interface_subnet(id).ok_or_else(|| parts::no_such_interface(id))?;
    if fleet.holder_of(id).is_some() {
        return Err(Refusal::new("InvalidNetworkInterface.InUse", format!("Interface: [{id}] in use.")));
    }
    if subnet.zone != zone {
        let message = "You may not attach a network interface to an instance if they are not in the same availability zone";
        return Err(Refusal::new("InvalidParameterCombination", message));
    }
    Ok(())
}

pub fn attach(request: &Request, fleet: &mut Fleet, _: &mut Xml) -> Result<(), Refusal> {
    let position = editable(request, fleet, request.require("InstanceId")?)?;
    let (id, instance) = (request.require("NetworkInterfaceId")?, &fleet.instances[position]);
    check_attachable(fleet, id, &instance.zone)?;
    let index = request.require("DeviceIndex")?.parse().unwrap_or(0);
    if instance.device_indexes().any(|taken| taken == index) {
        return Err(Refusal::invalid_value(
            request.service,
            format!("Instance already has an interface attached at device index '{index}'."),
        ));
    }
    if instance.spec().is_some_and(|spec| instance.interface_count() >= spec.max_interfaces) {
        return Err(Refusal::new(
            "AttachmentLimitExceeded",
            format!("Interface count exceeds the limit for {}", instance.instance_type),
        ));
    }
    fleet.write_instance(position, request.time).attached.insert(index, id.to_owned());
    Ok(())
}

pub fn detach(request: &Request, fleet: &mut Fleet, _: &mut Xml) -> Result<(), Refusal> {
    let id = request.require("AttachmentId")?;
    let found = fleet.instances.iter().enumerate().find_map(|(position, it)| {
        Some((position, it.device_indexes().find(|index| derived_id("eni-attach", &it.id, *index) == id)?))
    });
    let (position, index) = found.ok_or_else(|| {
        Refusal::new("InvalidAttachmentID.NotFound", format!("Attachment '{id}' does not exist"))
    })?;
    if index == 0 {
        return Err(Refusal::new(
            "OperationNotPermitted",
            "The network interface at device index 0 cannot be detached.",
        ));
    }
    let instance = fleet.write_instance(position, request.time);
    if instance.attached.remove(&index).is_some() {
        return Ok(());
    }
    // Those that were made with the instance become ones that can be without it.
    let made_with_it: Vec<_> =
        (1..instance.interfaces).map(|index| (index, instance.interface_id(index))).collect();
    instance.interfaces = 1;
    instance.attached.extend(made_with_it.clone());
    instance.attached.remove(&index);
    let subnet = instance.subnet_id();
    fleet
        .parts
        .interfaces
        .extend(made_with_it.into_iter().map(|(_, id)| NetworkInterface { id, subnet: subnet.clone() }));
    Ok(())
}
