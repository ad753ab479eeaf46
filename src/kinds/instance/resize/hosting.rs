//! Checks on where the instance runs, and on how it is paid for.

use super::Resize;
use crate::kinds::{
    common::findings::unchecked,
    instance::{Attribute, Support, suitability},
};
use crate::model::{Code, Finding, Known, Read, Suggestion, Value, remedy};

pub(super) fn spot(Resize { instance, .. }: &Resize<'_>) -> Option<Finding> {
    instance.is_spot().then(|| {
        Code::Spot
            .blocker("a Spot instance cannot change type")
            .remedy("request a new one of the type you want")
    })
}

pub(super) fn zone_offering(Resize { instance, new, lookup, .. }: &Resize<'_>) -> Option<Finding> {
    suitability::zone_offering(instance.zone.as_deref(), instance.outpost_arn.as_deref(), new, lookup)
}

pub(super) fn placement(Resize { instance, new, lookup, .. }: &Resize<'_>) -> Option<Finding> {
    let group = instance.placement_group.as_ref()?;
    let id = instance.placement_group_id.as_deref();
    if let Some(finding) = suitability::placement(group, id, new, lookup) {
        return Some(finding);
    }
    (lookup.text(Read::PlacementStrategy(id.unwrap_or(group).to_owned())).value()?? == "cluster").then(|| {
        Code::Placement
            .warning(format!("cluster placement group {group} is more likely than most to have no capacity"))
            .remedy("if the start fails, stop and start the whole group together")
    })
}

pub(super) fn tenancy(Resize { instance, new, .. }: &Resize<'_>) -> Option<Finding> {
    let name = &new.name;
    match instance.tenancy.as_deref()? {
        "host" if new.dedicated_hosts == Support::Unsupported => {
            Some(Code::Tenancy.blocker(format!("{name} does not run on Dedicated Hosts")))
        }
        "host" => Some(
            Code::Tenancy
                .warning(format!("it starts only if a Dedicated Host has room for {name}"))
                .remedy(remedy!["see ", Suggestion::Aws("ec2 describe-hosts".into())]),
        ),
        "dedicated" => Some(
            Code::Tenancy
                .warning(format!("EC2 does not say whether {name} can be a Dedicated Instance"))
                .remedy("look for it on AWS's Dedicated Instances price list"),
        ),
        _ => None,
    }
}

pub(super) fn credits(Resize { instance, old, new, edit, lookup }: &Resize<'_>) -> Option<Finding> {
    let old = old.filter(|_| new.burstable)?;
    let name = &new.name;
    let remedy = "compare its CPU history with the baseline of that type";
    if !old.burstable {
        let message = format!("{name} is burstable: load above its baseline is throttled or billed extra");
        return Some(Code::Credits.warning(message).remedy(remedy));
    }
    let on_host = instance.tenancy.as_deref() == Some("host");
    if old.family() == new.family() && !on_host {
        return None;
    }
    let wanted = edit.instance.attributes.get(&Attribute::Credits).filter(|mode| mode.text().is_some());
    match wanted
        .map_or_else(|| lookup.attribute(&instance.key, Attribute::Credits), Known::Is)
        .map(Value::text)
    {
        Known::Is(Some("unlimited")) if on_host => Some(
            Code::Credits
                .blocker(format!("{name} cannot start on a Dedicated Host with unlimited CPU credits"))
                .remedy(remedy![
                    "switch to standard with ",
                    Suggestion::Aws("ec2 modify-instance-credit-specification".into())
                ]),
        ),
        Known::Is(Some("standard")) if !on_host => Some(
            Code::Credits
                .warning(format!(
                    "it has standard CPU credits on {name}, so it is throttled when they run out"
                ))
                .remedy(remedy),
        ),
        Known::Failed(error) => Some(unchecked("CPU credits", error)),
        Known::Is(_) | Known::Unread => None,
    }
}

pub(super) fn marketplace(Resize { instance, new, .. }: &Resize<'_>) -> Option<Finding> {
    let code = instance.product_codes.first()?;
    let finding = Code::Marketplace.warning(format!(
        "its Marketplace product {code} may not allow {}, or may cost more on it",
        new.name
    ));
    Some(finding.remedy("see the types on the product's Marketplace page"))
}

pub(super) fn reservation(Resize { instance, new, .. }: &Resize<'_>) -> Option<Finding> {
    if instance.is_in_capacity_block() {
        let message = format!(
            "its Capacity Block is paid for and holds only {}: as {} it needs another block to start",
            instance.instance_type, new.name
        );
        return Some(
            Code::Reservation.warning(message).remedy("buy a block for that type, and launch into it"),
        );
    }
    if instance.reservation_bound {
        let message =
            format!("it starts only inside a capacity reservation, which must be one for {}", new.name);
        return Some(Code::Reservation.warning(message).remedy(remedy![
            "see ",
            Suggestion::Aws("ec2 modify-instance-capacity-reservation-attributes".into())
        ]));
    }
    let id = instance.reservation_id.as_ref()?;
    let finding =
        Code::Reservation.warning(format!("it leaves capacity reservation {id}, which goes on billing"));
    Some(finding.remedy("cancel or shrink the reservation afterwards"))
}
