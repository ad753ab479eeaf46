//! Reading and changing one attribute of one instance.

use super::{compatibility, ensure_self_managed, locate, settings, subject};
use crate::sim::wire::{Refusal, Request, Xml};
use crate::sim::{Fleet, Instance, RootDevice, State, catalogue};

#[derive(Clone, Copy)]
enum Attribute {
    Type,
    EbsOptimized,
    TerminationProtection,
    StopProtection,
}

const ATTRIBUTES: [(Attribute, &str); 4] = [
    (Attribute::Type, "InstanceType"),
    (Attribute::EbsOptimized, "EbsOptimized"),
    (Attribute::TerminationProtection, "DisableApiTermination"),
    (Attribute::StopProtection, "DisableApiStop"),
];

pub fn describe(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let instance = subject(request, fleet)?;
    let name = request.require("Attribute")?;
    let value = match name {
        "userData" => {
            xml.element(name, |xml| xml.optional("value", instance.origin.user_data.as_ref()));
            return Ok(());
        }
        "disableApiTermination" => instance.termination_protection,
        "disableApiStop" => instance.stop_protection,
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
    if settings::is_of_the_network(request) {
        return settings::modify_network(request, fleet);
    }
    let position = locate(request, fleet, &[request.require("InstanceId")?])?[0];
    let (attribute, value) = requested_change(request)?;
    check(&fleet.instances[position], attribute, value)?;
    let instance = fleet.write_instance(position, request.time);
    match attribute {
        Attribute::Type if instance.instance_type == value => {}
        Attribute::Type => {
            value.clone_into(&mut instance.instance_type);
            instance.cpu_options = None;
            instance.lifecycle.type_changed = Some(request.time);
        }
        Attribute::EbsOptimized => instance.ebs_optimized = value == "true",
        Attribute::TerminationProtection => instance.termination_protection = value == "true",
        Attribute::StopProtection => instance.stop_protection = value == "true",
    }
    xml.text("return", true);
    Ok(())
}

/// A change is spelt `InstanceType.Value=…`, or `Attribute=instanceType&Value=…`.
fn requested_change(request: &Request) -> Result<(Attribute, &str), Refusal> {
    let named = request.get("Attribute").unwrap_or_default();
    let mut changes = ATTRIBUTES.into_iter().filter_map(|(attribute, name)| {
        let generic = request.get("Value").filter(|_| named.eq_ignore_ascii_case(name));
        Some((attribute, request.field(name, "Value").or(generic)?))
    });
    let message = match (changes.next(), changes.next()) {
        (Some(change), None) => return Ok(change),
        (None, _) => "No attributes specified.",
        _ => "Fields for multiple attribute types specified.",
    };
    Err(Refusal::new("InvalidParameterCombination", message))
}

fn check(instance: &Instance, attribute: Attribute, value: &str) -> Result<(), Refusal> {
    ensure_self_managed(instance)?;
    let id = &instance.id;
    let wrong_state = |message| Err(Refusal::new("IncorrectInstanceState", message));
    let unsupported = |kind| {
        let message = format!("This attribute cannot be modified for the {kind} instance '{id}'.");
        Err(Refusal::new("UnsupportedOperation", message))
    };
    match attribute {
        Attribute::Type | Attribute::EbsOptimized if instance.state != State::Stopped => {
            wrong_state(format!("The instance '{id}' is not in the 'stopped' state."))
        }
        _ if matches!(instance.state, State::ShuttingDown | State::Terminated) => {
            wrong_state(format!("The instance '{id}' is not in a valid state for this operation."))
        }
        Attribute::Type if instance.spot => unsupported("Spot"),
        Attribute::Type => {
            let spec = catalogue::find(value).ok_or_else(|| {
                let message = format!("The following supplied instance types do not exist: [{value}]");
                Refusal::new("InvalidInstanceAttributeValue", message)
            })?;
            compatibility::check_type_change(instance, spec)
        }
        Attribute::EbsOptimized => Ok(()),
        _ if value != "true" => Ok(()),
        _ if instance.spot => unsupported("Spot"),
        Attribute::StopProtection if instance.root_device == RootDevice::InstanceStore => {
            unsupported("instance-store")
        }
        Attribute::StopProtection | Attribute::TerminationProtection => Ok(()),
    }
}
