//! Resolves the network settings of a launch: its subnet, its security groups and its interfaces.

use super::launch_checks;
use crate::kinds::{
    common::findings::{missing, unchecked, unknown},
    instance::{
        Blueprint, Launch, SecurityGroup, Subnet, TemplateVersion, Wiring, attributes::resolve_groups,
        interfaces::interface_finding,
    },
};
use crate::model::{Code, Finding, Grade, Known, Lookup, Read, Scope};

/// `count` is how many instances are launched alike.
pub(super) fn resolve(
    launch: &mut Launch,
    groups: &[&str],
    count: usize,
    scope: &Scope,
    lookup: &Lookup<'_>,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    if !launch.blueprint.interfaces.is_empty() {
        launch.wiring = Wiring::ExistingInterfaces;
    } else if launch.wiring == Wiring::Plain && launch.blueprint.assign_public_ip.is_some() {
        launch.wiring = Wiring::NewInterface;
    }
    let subnet = subnet(launch, lookup).unwrap_or_else(|finding| {
        findings.push(finding);
        None
    });
    if let Some(subnet) = subnet {
        findings.extend(launch_checks::subnet(&launch.blueprint, subnet, count));
        let address = launch.blueprint.private_ip_address.as_deref();
        findings.extend(address.and_then(|address| launch_checks::address(address, subnet, scope, lookup)));
        launch.blueprint.subnet_id = Some(subnet.id.clone());
        launch.blueprint.availability_zone = Some(subnet.zone.clone());
        launch.vpc_id = Some(subnet.vpc_id.clone());
        launch.outpost_arn.clone_from(&subnet.outpost_arn);
    }
    match subnet {
        _ if groups.is_empty() => {}
        Some(subnet) => match resolve_groups(groups, &subnet.vpc_id, lookup) {
            Ok(groups) => launch.security_groups = groups.unwrap_or_default(),
            Err(finding) => findings.push(finding),
        },
        None if findings.iter().any(|finding| finding.grade == Grade::Blocker) => {}
        // Launching into the default group instead would drop a requested setting.
        None => findings.push(
            Code::Unknown
                .blocker("its security groups cannot be looked up, since its subnet could not be read")
                .remedy("mend what the other findings name, or leave out security_groups"),
        ),
    }
    let zone = launch.blueprint.availability_zone.as_deref();
    findings.extend(launch.blueprint.interfaces.iter().filter_map(|id| interface_finding(id, zone, lookup)));
    findings
}

/// Deals with the groups that a template holds outside any interface. EC2 refuses those beside an
/// interface, and their names beside a subnet, so the call names neither unless it must.
/// `asked` is what the request itself says, and `inherit` is whether it leaves the groups open.
pub(super) fn template_groups(
    launch: &mut Launch,
    asked: &Blueprint,
    template: &TemplateVersion,
    inherit: bool,
    lookup: &Lookup<'_>,
) -> Vec<Finding> {
    const REMEDY: &str = "make a version of the template that has its groups in a network interface, or none";
    let TemplateVersion { name, group_ids, group_names, .. } = template;
    let groups: Vec<_> = group_ids.iter().chain(group_names).map(String::as_str).collect();
    if groups.is_empty() {
        return Vec::new();
    }
    if launch.wiring == Wiring::ExistingInterfaces {
        let message =
            format!("template {name} has security groups, which EC2 refuses beside existing interfaces");
        return vec![Code::Mismatch.blocker(message).remedy(REMEDY)];
    }
    let subnet = launch.blueprint.subnet_id.as_ref().and_then(|id| lookup.subnet(id).value()?);
    if launch.wiring == Wiring::NewInterface
        && template.primary_interface.is_none()
        && subnet.is_some_and(|subnet| subnet.assigns_public_ip == asked.assign_public_ip)
    {
        launch.wiring = Wiring::Plain;
    }
    // The zone alone leads EC2 to the same default subnet.
    let is_default = asked.subnet_id.is_none() && asked.private_ip_address.is_none();
    if launch.wiring == Wiring::Plain && inherit && is_default && !group_names.is_empty() {
        launch.wiring = Wiring::Template;
    }
    let mut findings = Vec::new();
    if inherit {
        let found = launch.vpc_id.as_ref().map_or(Ok(None), |vpc| resolve_groups(&groups, vpc, lookup));
        // Only a warning, since the groups may be unreadable or shared from another VPC, and EC2 checks them.
        let found = found.unwrap_or_else(|finding| {
            let code = if finding.code == Code::Unknown { Code::Unchecked } else { finding.code };
            findings.push(Finding { grade: Grade::Warning, code, ..finding });
            None
        });
        let by_id = |id: &String| SecurityGroup { id: id.clone(), name: String::new() };
        launch.security_groups =
            found.unwrap_or_else(|| group_ids.iter().filter(|_| group_names.is_empty()).map(by_id).collect());
    }
    let clash = match launch.wiring {
        Wiring::NewInterface => Some("its groups outside an interface, and this launch needs one"),
        Wiring::Plain if !group_names.is_empty() => {
            Some("its groups by name, and this launch needs their ids")
        }
        _ => None,
    };
    if let Some(clash) = clash {
        let message =
            format!("template {name} has {clash}: refit sends them that way, but EC2 may refuse the mix");
        findings.push(Code::Mismatch.warning(message).remedy(format!("if it does, {REMEDY}")));
    }
    findings
}

/// The plan always names a subnet: a client token holds only within one zone, so EC2 must not be
/// left to choose another on a retry.
fn subnet<'a>(launch: &Launch, lookup: &Lookup<'a>) -> Result<Option<&'a Subnet>, Finding> {
    let blueprint = &launch.blueprint;
    let id = match blueprint.interfaces.first().map(|id| lookup.network_interface(id)) {
        Some(Known::Is(Some(interface))) => Some(&interface.subnet_id),
        Some(_) => return Ok(None),
        None => blueprint.subnet_id.as_ref(),
    };
    if let Some(id) = id {
        return match lookup.subnet(id) {
            Known::Is(None) => Err(missing(&format!("subnet {id}"))),
            Known::Failed(error) => Err(unchecked(format!("subnet {id}"), error)),
            known => Ok(known.value().flatten()),
        };
    }
    let zone = blueprint.availability_zone.as_ref();
    let mut defaults: Vec<_> = match lookup.default_subnets() {
        Known::Unread => return Ok(None),
        Known::Failed(error) => return Err(unknown("the default VPC", error)),
        Known::Is(subnets) => subnets.iter().filter(|it| zone.is_none_or(|zone| it.zone == *zone)).collect(),
    };
    defaults.sort_by_key(|subnet| &subnet.zone);
    let offers = |subnet: &&Subnet| {
        let offered = lookup.names(Read::Offerings(subnet.zone.clone())).value();
        offered.is_none_or(|types| types.contains(&launch.instance_type))
    };
    defaults.iter().copied().find(offers).or(defaults.first().copied()).map(Some).ok_or_else(|| {
        let lacking =
            zone.map_or("there is no default VPC".to_owned(), |zone| format!("{zone} has no default subnet"));
        Code::NotFound.blocker(lacking).remedy("give vpc_subnet_id")
    })
}
