//! Reading and changing one attribute of one instance.

use super::{compatibility, editable, interfaces, subject};
use crate::sim::{
    Fleet, Instance, RootDevice, State, catalogue,
    wire::{Refusal, Request, Xml},
};

#[derive(Clone, Copy)]
enum Attribute {
    Type,
    EbsOptimized,
    Ena,
    TerminationProtection,
    StopProtection,
    ShutdownBehavior,
    /// The groups or the source and destination check, which really belong to an interface.
    Network,
}

/// Each with the parameter that sets it.
const ATTRIBUTES: [(Attribute, &str); 8] = [
    (Attribute::Type, "InstanceType.Value"),
    (Attribute::EbsOptimized, "EbsOptimized.Value"),
    (Attribute::Ena, "EnaSupport.Value"),
    (Attribute::TerminationProtection, "DisableApiTermination.Value"),
    (Attribute::StopProtection, "DisableApiStop.Value"),
    (Attribute::ShutdownBehavior, "InstanceInitiatedShutdownBehavior.Value"),
    (Attribute::Network, "GroupId.1"),
    (Attribute::Network, "SourceDestCheck.Value"),
];

pub fn describe(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let instance = subject(request, fleet)?;
    let name = request.require("Attribute")?;
    let value = match name {
        "userData" => {
            xml.element(name, |xml| xml.optional("value", instance.origin.user_data.as_ref()));
            return Ok(());
        }
        "disableApiTermination" => instance.termination_protection.to_string(),
        "disableApiStop" => instance.stop_protection.to_string(),
        "instanceInitiatedShutdownBehavior" => {
            let can_stop =
                instance.root_device == RootDevice::Ebs && (!instance.spot || instance.spot_persistent);
            if can_stop && !instance.shutdown_terminates { "stop" } else { "terminate" }.to_owned()
        }
        _ => {
            let message = format!("Value ({name}) for parameter attribute is invalid.");
            return Err(Refusal::invalid_value(request.service, message));
        }
    };
    xml.text("instanceId", &instance.id);
    xml.element(name, |xml| xml.text("value", value));
    Ok(())
}

pub fn modify(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let position = editable(request, fleet, request.require("InstanceId")?)?;
    let (attribute, value) = requested_change(request)?;
    check(&fleet.instances[position], attribute, value)?;
    let (now, on) = (request.time, value == "true");
    match attribute {
        Attribute::Type if fleet.instances[position].instance_type == value => {}
        Attribute::Type => {
            let instance = fleet.write_instance(position, now);
            value.clone_into(&mut instance.instance_type);
            instance.cpu_options = None;
            instance.lifecycle.type_changed = Some(now);
        }
        Attribute::EbsOptimized => fleet.write_instance(position, now).ebs_optimized = on,
        Attribute::Ena => {
            let instance = fleet.write_instance(position, now);
            (instance.ena, instance.lifecycle.ena_modified) = (on, true);
        }
        Attribute::TerminationProtection => fleet.write_instance(position, now).termination_protection = on,
        Attribute::StopProtection => fleet.write_instance(position, now).stop_protection = on,
        Attribute::ShutdownBehavior => {
            fleet.write_instance(position, now).shutdown_terminates = value == "terminate"
        }
        Attribute::Network => interfaces::modify_primary(request, fleet, position, "GroupId")?,
    }
    xml.text("return", true);
    Ok(())
}

fn requested_change(request: &Request) -> Result<(Attribute, &str), Refusal> {
    let mut changes =
        ATTRIBUTES.into_iter().filter_map(|(attribute, name)| Some((attribute, request.get(name)?)));
    let message = match (changes.next(), changes.next()) {
        (Some(change), None) => return Ok(change),
        (None, _) => "No attributes specified.",
        _ => "Fields for multiple attribute types specified.",
    };
    Err(Refusal::new("InvalidParameterCombination", message))
}

fn check(instance: &Instance, attribute: Attribute, value: &str) -> Result<(), Refusal> {
    let id = &instance.id;
    let unsupported = |kind| {
        let message = format!("This attribute cannot be modified for the {kind} instance '{id}'.");
        Err(Refusal::new("UnsupportedOperation", message))
    };
    match attribute {
        Attribute::Type | Attribute::EbsOptimized | Attribute::Ena if instance.state != State::Stopped => {
            let message = format!("The instance '{id}' is not in the 'stopped' state.");
            Err(Refusal::new("IncorrectInstanceState", message))
        }
        Attribute::Type if instance.spot => unsupported("Spot"),
        Attribute::Type => {
            let spec = catalogue::find(value).ok_or_else(|| {
                let message = format!("The following supplied instance types do not exist: [{value}]");
                Refusal::new("InvalidInstanceAttributeValue", message)
            })?;
            compatibility::check_type_change(instance, spec)
        }
        Attribute::Network if instance.interface_count() > 1 => {
            let message = format!(
                "There are multiple interfaces attached to instance '{id}'. \
                 Please specify an interface ID for the operation instead."
            );
            Err(Refusal::new("InvalidInstanceID", message))
        }
        Attribute::ShutdownBehavior if instance.spot => unsupported("Spot"),
        Attribute::ShutdownBehavior if instance.root_device == RootDevice::InstanceStore => {
            let message =
                "The attribute instanceInitiatedShutdownBehavior can only be used for elastic images.";
            Err(Refusal::new("InvalidParameterCombination", message))
        }
        Attribute::EbsOptimized | Attribute::Ena | Attribute::Network | Attribute::ShutdownBehavior => Ok(()),
        _ if value != "true" => Ok(()),
        _ if instance.spot => unsupported("Spot"),
        Attribute::StopProtection if instance.root_device == RootDevice::InstanceStore => {
            unsupported("instance-store")
        }
        Attribute::StopProtection | Attribute::TerminationProtection => Ok(()),
    }
}
