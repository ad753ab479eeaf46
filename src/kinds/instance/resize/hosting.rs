//! Checks on where the instance runs, and on how it is paid for.

use super::Resize;
use crate::kinds::{
    common::findings::{aws_cli, check_read},
    instance::{Attribute, Support, type_checks},
};
use crate::model::{Code, Finding, Known, Read};

pub(super) fn spot(Resize { instance, .. }: &Resize<'_>) -> Option<Finding> {
    let message = "a Spot instance cannot change type";
    instance.is_spot().then(|| Code::Spot.blocker(message).remedy("request a new one of the type you want"))
}

pub(super) fn zone_offering(Resize { instance, new, lookup, .. }: &Resize<'_>) -> Option<Finding> {
    type_checks::zone_offering(instance.zone.as_deref(), instance.outpost_arn.as_deref(), new, lookup)
}

pub(super) fn placement(Resize { instance, new, lookup, .. }: &Resize<'_>) -> Option<Finding> {
    let group = instance.placement_group.as_ref()?;
    let id = instance.placement_group_id.as_deref();
    if let Some(finding) = type_checks::placement(group, id, new, lookup) {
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
    Some(match instance.tenancy.as_deref()? {
        "host" if new.dedicated_hosts == Support::Unsupported => {
            Code::Tenancy.blocker(format!("{name} does not run on Dedicated Hosts"))
        }
        "host" => Code::Tenancy
            .warning(format!("it starts only if a Dedicated Host has room for {name}"))
            .remedy(aws_cli("see ", "ec2 describe-hosts")),
        "dedicated" => Code::Tenancy
            .warning(format!("EC2 does not say whether {name} can be a Dedicated Instance"))
            .remedy("look for it on AWS's Dedicated Instances price list"),
        _ => return None,
    })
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
    let mode = wanted.map_or_else(|| lookup.attribute(&instance.key, Attribute::Credits), Known::Is);
    check_read("CPU credits", mode, |mode| match mode.text()? {
        "unlimited" if on_host => {
            let message = format!("{name} cannot start on a Dedicated Host with unlimited CPU credits");
            let remedy = aws_cli("switch to standard with ", "ec2 modify-instance-credit-specification");
            Some(Code::Credits.blocker(message).remedy(remedy))
        }
        "standard" if !on_host => {
            let message =
                format!("it has standard CPU credits on {name}, so it is throttled when they run out");
            Some(Code::Credits.warning(message).remedy(remedy))
        }
        _ => None,
    })
}

pub(super) fn marketplace(Resize { instance, new, .. }: &Resize<'_>) -> Option<Finding> {
    let (code, name) = (instance.product_codes.first()?, &new.name);
    let message = format!("its Marketplace product {code} may not allow {name}, or may cost more on it");
    Some(Code::Marketplace.warning(message).remedy("see the types on the product's Marketplace page"))
}

pub(super) fn reservation(Resize { instance, new, .. }: &Resize<'_>) -> Option<Finding> {
    let (from, to) = (&instance.instance_type, &new.name);
    Some(if instance.is_in_capacity_block() {
        let message = format!(
            "its Capacity Block is paid for and holds only {from}: as {to} it needs another block to start"
        );
        Code::Reservation.warning(message).remedy("buy a block for that type, and launch into it")
    } else if instance.reservation_bound {
        let message = format!("it starts only inside a capacity reservation, which must be one for {to}");
        let remedy = aws_cli("see ", "ec2 modify-instance-capacity-reservation-attributes");
        Code::Reservation.warning(message).remedy(remedy)
    } else {
        let id = instance.reservation_id.as_ref()?;
        let message = format!("it leaves capacity reservation {id}, which goes on billing");
        Code::Reservation.warning(message).remedy("cancel or shrink the reservation afterwards")
    })
}
