//! Listings of instances and of what belongs to them: status, credits and addresses.

use jiff::Timestamp;

use super::{
    PAGING,
    filter::Filters,
    instance_filters,
    instance_xml::{write_instance, write_state},
    locate, write_page,
};
use crate::sim::{
    Addressing, Fleet, Instance, State,
    clock::{after, after_millis, days},
    fleet::derived_id,
    wire::{Page, Refusal, Request, Xml, refuse_if},
};

const MAX_STATUS_IDS: usize = 100;

pub fn describe(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let page = select(request, fleet, &instance_filters::names(), |_| true)?;
    write_page(xml, "reservationSet", page, |xml, instance| {
        xml.text("reservationId", derived_id("r", &instance.id, 0));
        xml.text("ownerId", &fleet.account);
        xml.items("instancesSet", [instance], |xml, instance| write_instance(xml, instance, fleet));
    });
    Ok(())
}

pub fn describe_status(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let count = request.list("InstanceId").len();
    let message = format!(
        "{count} exceeds the maximum number of instance IDs that can be specified ({MAX_STATUS_IDS})."
    );
    request.invalid_if(count > MAX_STATUS_IDS, message)?;
    let include_all = request.flag("IncludeAllInstances");
    let filters = ["availability-zone", "instance-state-name"];
    let page = select(request, fleet, &filters, |instance| include_all || instance.state == State::Running)?;
    write_page(xml, "instanceStatusSet", page, |xml, instance| {
        let checked = after_millis(instance.lifecycle.since, fleet.timing.checks);
        let (system, guest) = match instance.state {
            State::Running if request.time < checked => ("initializing", "initializing"),
            State::Running if !instance.passes_checks() => ("ok", "impaired"),
            State::Running => ("ok", "ok"),
            _ => ("not-applicable", "not-applicable"),
        };
        xml.text("instanceId", &instance.id);
        xml.text("availabilityZone", &instance.zone);
        write_state(xml, "instanceState", instance.state);
        write_check(xml, "systemStatus", system);
        write_check(xml, "instanceStatus", guest);
        if let Some(status) = &instance.application_status {
            let status = if system == "ok" { status.as_str() } else { system };
            xml.element("applicationStatus", |xml| xml.text("status", status));
        }
        write_event(xml, instance, request.time);
    });
    Ok(())
}

pub fn describe_credits(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let by_id = !request.list("InstanceId").is_empty();
    let page = select(request, fleet, &["instance-id"], |instance| by_id || instance.credits == "unlimited")?;
    write_page(xml, "instanceCreditSpecificationSet", page, |xml, it| {
        xml.text("instanceId", &it.id);
        xml.text("cpuCredits", &it.credits);
    });
    Ok(())
}

pub fn describe_addresses(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let holders = filtered(request, fleet, &["instance-id"])?
        .filter(|it| it.addressing == Addressing::Elastic && it.public_ip.is_some());
    xml.items("addressesSet", holders, |xml, instance| {
        xml.optional("publicIp", instance.public_ip.as_ref());
        xml.text("allocationId", derived_id("eipalloc", &instance.id, 0));
        xml.text("associationId", derived_id("eipassoc", &instance.id, 0));
        xml.text("domain", "vpc");
        xml.text("instanceId", &instance.id);
        xml.text("networkInterfaceId", instance.interface_id(0));
        xml.text("privateIpAddress", instance.private_ip(0, 0));
    });
    Ok(())
}

/// The instances that a listing asks for by id, by filter or both. Lists of ids are not paged.
fn select<'a>(
    request: &'a Request,
    fleet: &'a Fleet,
    known_filters: &[&str],
    keep: impl Fn(&Instance) -> bool,
) -> Result<Page<&'a Instance>, Refusal> {
    let ids = request.list("InstanceId");
    let matching = filtered(request, fleet, known_filters)?.filter(|instance| keep(instance));
    if ids.is_empty() {
        return PAGING.page(request, fleet, matching);
    }
    let message = "The parameter instancesSet cannot be used with the parameter maxResults";
    refuse_if(request.get("MaxResults").is_some(), "InvalidParameterCombination", message)?;
    locate(request, fleet, &ids)?;
    Ok(Page { items: matching.filter(|it| ids.contains(&&*it.id)).collect(), next_token: None })
}

fn filtered<'a>(
    request: &'a Request,
    fleet: &'a Fleet,
    known_filters: &[&str],
) -> Result<impl Iterator<Item = &'a Instance> + use<'a>, Refusal> {
    let filters = Filters::parse(request, known_filters)?;
    let visible = fleet.visible_instances(request.time);
    Ok(visible.filter(move |instance| filters.admit(|name| instance_filters::values(instance, name, fleet))))
}

fn write_check(xml: &mut Xml, name: &str, status: &str) {
    let reachability = match status {
        "ok" => Some("passed"),
        "impaired" => Some("failed"),
        "initializing" => Some("initializing"),
        _ => None,
    };
    xml.element(name, |xml| {
        xml.text("status", status);
        xml.items("details", reachability, |xml, result| {
            xml.text("name", "reachability");
            xml.text("status", result);
        });
    });
}

fn write_event(xml: &mut Xml, instance: &Instance, now: Timestamp) {
    let midnight = Timestamp::from_second(now.as_second() / 86_400 * 86_400).unwrap_or(now);
    xml.items("eventsSet", &instance.scheduled_event, |xml, code| {
        let description = match code.as_str() {
            "instance-stop" | "instance-retirement" => "The instance is running on degraded hardware",
            _ => "Scheduled maintenance of the underlying host",
        };
        xml.text("instanceEventId", derived_id("instance-event", &instance.id, 0));
        xml.text("code", code);
        xml.text("description", description);
        xml.time("notBefore", after(midnight, days(7)));
    });
}
