//! Elastic Load Balancing: target groups and their targets.

use super::{
    Fleet, State,
    fleet::{Target, vpc_id},
    wire::{Answer, Paging, Refusal, Request, query_body, refuse_if},
};

const PAGING: Paging = Paging { parameter: Some("PageSize"), allowed: 1..=400, default: 400 };

pub fn answer(request: &Request, fleet: &mut Fleet) -> Answer {
    match request.action.as_str() {
        "DescribeTargetGroups" => describe_groups(request, fleet),
        "DescribeTargetGroupAttributes" => describe_attributes(request, fleet),
        "DescribeTargetHealth" => describe_health(request, fleet),
        "DeregisterTargets" => deregister(request, fleet),
        "RegisterTargets" => register(request, fleet),
        _ => Err(Refusal::unknown_action(request)),
    }
}

fn locate(request: &Request, fleet: &Fleet) -> Result<usize, Refusal> {
    let arn = request.require("TargetGroupArn")?;
    let position = fleet.target_groups.iter().position(|it| fleet.target_group_arn(&it.name) == arn);
    position.ok_or_else(|| Refusal::new("TargetGroupNotFound", "One or more target groups not found"))
}

fn describe_groups(request: &Request, fleet: &Fleet) -> Answer {
    let page = PAGING.page(request, fleet, &fleet.target_groups)?;
    Ok(query_body(request, |xml| {
        xml.members("TargetGroups", page.items, |xml, group| {
            let arn = fleet.target_group_arn(&group.name);
            xml.strings(
                "LoadBalancerArns",
                group.in_use.then(|| arn.replace("targetgroup", "loadbalancer/app")),
            );
            xml.text("TargetGroupArn", arn);
            xml.text("TargetGroupName", &group.name);
            xml.text("Port", group.port);
            xml.text("VpcId", group.vpc.clone().unwrap_or_else(vpc_id));
            xml.text("TargetType", if group.by_address { "ip" } else { "instance" });
        });
        xml.optional("NextMarker", page.next_token);
    }))
}

fn describe_attributes(request: &Request, fleet: &Fleet) -> Answer {
    let delay = fleet.target_groups[locate(request, fleet)?].delay.to_string();
    let attributes = [("stickiness.enabled", "false"), ("deregistration_delay.timeout_seconds", &delay)];
    Ok(query_body(request, |xml| {
        xml.members("Attributes", attributes, |xml, (key, value)| {
            xml.text("Key", key);
            xml.text("Value", value);
        });
    }))
}

fn describe_health(request: &Request, fleet: &Fleet) -> Answer {
    let group = &fleet.target_groups[locate(request, fleet)?];
    let targets = group.targets.iter().filter_map(|it| fleet.view_target(group, it, request.time));
    Ok(query_body(request, |xml| {
        xml.members("TargetHealthDescriptions", targets, |xml, target| {
            xml.element("Target", |xml| {
                xml.text("Id", &target.id);
                xml.text("Port", target.port);
                xml.optional("AvailabilityZone", group.by_address.then_some(&target.instance.zone));
            });
            xml.element("TargetHealth", |xml| {
                xml.text("State", target.state);
                xml.optional("Reason", target.reason.map(|it| it.0));
                xml.optional("Description", target.reason.map(|it| it.1));
            });
        });
    }))
}

/// Each target that the request names, with its position if the group has ever had it.
fn named(request: &Request, fleet: &Fleet, group: usize) -> Result<Vec<(Target, Option<usize>)>, Refusal> {
    let group = &fleet.target_groups[group];
    let resolve = |entry: String| {
        let id = request.require(&format!("{entry}.Id"))?;
        let port = request.field(&entry, "Port").and_then(|it| it.parse().ok()).unwrap_or(group.port);
        let found = fleet.instances.iter().find_map(|it| match group.by_address {
            true => (0..it.ipv4_addresses)
                .find(|address| it.private_ip(0, *address) == id)
                .map(|address| (it, address)),
            false => (it.id == id).then_some((it, 0)),
        });
        let invalid =
            || Refusal::new("InvalidTarget", format!("The following targets are not valid: '{id}'"));
        let (instance, address) = found.ok_or_else(invalid)?;
        let is_same = |it: &Target| {
            instance.has_name_or_id(&it.instance)
                && (it.address, it.port.unwrap_or(group.port)) == (address, port)
        };
        let target = Target { instance: instance.id.clone(), port: Some(port), address, ..Target::default() };
        Ok((target, group.targets.iter().position(is_same)))
    };
    request.entries("Targets.member").into_iter().map(resolve).collect()
}

/// A target that is not in the group, as with the wrong port, is usually passed over without a word.
fn deregister(request: &Request, fleet: &mut Fleet) -> Answer {
    let group = locate(request, fleet)?;
    let named = named(request, fleet, group)?;
    let table = &fleet.target_groups[group];
    for (Target { instance, .. }, position) in named.iter().filter(|_| table.rejects_unknown) {
        let listed = position.and_then(|it| fleet.view_target(table, &table.targets[it], request.time));
        let message = format!("The following targets are not registered in target group: '{instance}'");
        refuse_if(listed.is_none(), "InvalidTarget", message)?;
    }
    for position in named.into_iter().filter_map(|(_, position)| position) {
        fleet.target_groups[group].targets[position].deregistered.get_or_insert(request.time);
    }
    Ok(query_body(request, |_| {}))
}

fn register(request: &Request, fleet: &mut Fleet) -> Answer {
    let group = locate(request, fleet)?;
    let named = named(request, fleet, group)?;
    for (Target { instance, .. }, _) in named.iter().filter(|_| !fleet.target_groups[group].by_address) {
        let message = format!(
            "The following targets are not in a running state and cannot be registered: '{instance}'"
        );
        refuse_if(
            fleet.instance(instance).is_none_or(|it| it.state != State::Running),
            "InvalidTarget",
            message,
        )?;
    }
    let targets = &mut fleet.target_groups[group].targets;
    for (target, position) in named {
        let target = Target { registered: Some(request.time), ..target };
        match position {
            Some(position) if targets[position].deregistered.is_none() => {}
            Some(position) => targets[position] = target,
            None => targets.push(target),
        }
    }
    Ok(query_body(request, |_| {}))
}
