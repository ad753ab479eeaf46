//! Changing an instance's monitoring, credits and metadata options.

use super::{editable, ensure_editable, tags, targets};
use crate::sim::{
    Fleet, Instance,
    wire::{Refusal, Request, Xml},
};

pub fn monitor(request: &Request, fleet: &mut Fleet, _: &mut Xml) -> Result<(), Refusal> {
    let positions = targets(request, fleet, "InstanceId")?;
    positions.iter().try_for_each(|&position| ensure_editable(&fleet.instances[position]))?;
    for position in positions {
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
    if request.get("InstanceMetadataTags") == Some("enabled") {
        tags::check_keys_for_metadata(fleet.instances[position].tags.keys().map(String::as_str))?;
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
