//! Reserved Instances. The listing has no pages, and includes those that have ended.

use jiff::SignedDuration;

use super::filter::Filters;
use crate::sim::{
    Fleet,
    fleet::{ReservedInstances, derived_id},
    wire::{Refusal, Request, Xml},
};

pub fn describe(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let filters = Filters::parse(request, &["state"])?;
    let state = |it: &ReservedInstances| if it.days_left < 0 { "retired" } else { "active" };
    let matching =
        (0..).zip(&fleet.reserved_instances).filter(|(_, it)| filters.admit(|_| vec![state(it).into()]));
    xml.items("reservedInstancesSet", matching, |xml, (index, it)| {
        let end = request.time.checked_add(SignedDuration::from_hours(24 * i64::from(it.days_left)));
        xml.text("reservedInstancesId", derived_id("reserved", &it.instance_type, index));
        xml.text("instanceType", &it.instance_type);
        xml.text("instanceCount", it.count);
        xml.text("scope", if it.zone.is_some() { "Availability Zone" } else { "Region" });
        xml.optional("availabilityZone", it.zone.as_ref());
        xml.text("productDescription", it.product.as_deref().unwrap_or("Linux/UNIX (Amazon VPC)"));
        xml.text("instanceTenancy", "default");
        xml.text("state", state(it));
        xml.optional("end", end.ok().map(|end| end.strftime("%FT%T.000Z").to_string()));
    });
    Ok(())
}
