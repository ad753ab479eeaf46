//! EC2: the table of actions, and how an action finds the instances it names.

mod attribute;
mod compatibility;
mod console;
mod filter;
mod instance_xml;
mod instances;
mod launch;
mod parts;
mod power;
mod settings;
mod tags;
mod throttle;
mod types;

pub use throttle::Buckets;

use super::wire::{Answer, Page, Paging, Refusal, Request, Xml};
use super::{Fleet, Instance};

type Action = fn(&Request, &mut Fleet, &mut Xml) -> Result<(), Refusal>;

/// For most listings. Without `MaxResults` they return everything.
const PAGING: Paging = Paging { parameter: Some("MaxResults"), allowed: 5..=1000, default: usize::MAX };

pub fn answer(request: &Request, fleet: &mut Fleet) -> Answer {
    let action: Action = match request.action.as_str() {
        "AssociateIamInstanceProfile"
        | "DisassociateIamInstanceProfile"
        | "ReplaceIamInstanceProfileAssociation" => settings::change_profile,
        "AttachNetworkInterface" => settings::attach,
        "CreateTags" => tags::create,
        "DeleteTags" => tags::delete,
        "DescribeAddresses" => instances::describe_addresses,
        "DescribeIamInstanceProfileAssociations" => settings::describe_profiles,
        "DescribeImages" => parts::describe_images,
        "DescribeInstanceAttribute" => attribute::describe,
        "DescribeInstanceCreditSpecifications" => instances::describe_credits,
        "DescribeInstances" => instances::describe,
        "DescribeInstanceStatus" => instances::describe_status,
        "DescribeInstanceTypeOfferings" => types::describe_offerings,
        "DescribeInstanceTypes" => types::describe,
        "DescribeKeyPairs" => parts::describe_key_pairs,
        "DescribeLaunchTemplateVersions" => parts::describe_template_versions,
        "DescribeNetworkInterfaces" => parts::describe_interfaces,
        "DescribePlacementGroups" => instances::describe_placement_groups,
        "DescribeRegions" => describe_regions,
        "DescribeSecurityGroups" => parts::describe_groups,
        "DescribeSubnets" => parts::describe_subnets,
        "DescribeVolumes" => instances::describe_volumes,
        "DetachNetworkInterface" => settings::detach,
        "GetConsoleOutput" => console::output,
        "ModifyInstanceAttribute" => attribute::modify,
        "ModifyInstanceCreditSpecification" => settings::modify_credits,
        "ModifyInstanceMetadataOptions" => settings::modify_metadata,
        "ModifyNetworkInterfaceAttribute" => settings::modify_interface,
        "MonitorInstances" | "UnmonitorInstances" => settings::monitor,
        "RebootInstances" => power::reboot,
        "RunInstances" => launch::run,
        "StartInstances" => power::start,
        "StopInstances" => power::stop,
        "TerminateInstances" => power::terminate,
        _ => return Err(Refusal::unknown_action(request)),
    };
    // A dry run checks permission and nothing else, and a denial has come earlier, as a fault.
    if request.flag("DryRun") {
        let message = "Request would have succeeded, but DryRun flag is set.";
        return Err(Refusal::with_status(412, "DryRunOperation", message));
    }
    let mut xml = Xml::default();
    xml.element(&format!("{}Response", request.action), |xml| {
        xml.text("requestId", &request.id);
        action(request, fleet, xml)
    })?;
    Ok(xml.into_bytes())
}

fn describe_regions(_: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    xml.items("regionInfo", &fleet.regions, |xml, region| {
        xml.text("regionName", region);
        xml.text("regionEndpoint", format!("ec2.{region}.amazonaws.com"));
        xml.text("optInStatus", "opt-in-not-required");
    });
    Ok(())
}

/// The positions in the fleet of the instances that a write names in the list `parameter`.
fn targets(request: &Request, fleet: &Fleet, parameter: &str) -> Result<Vec<usize>, Refusal> {
    let ids = request.list(parameter);
    if ids.is_empty() {
        return Err(Refusal::missing_parameter(request.service, parameter));
    }
    locate(request, fleet, &ids)
}

/// One bad id fails the whole call.
fn locate(request: &Request, fleet: &Fleet, ids: &[&str]) -> Result<Vec<usize>, Refusal> {
    let (mut positions, mut missing) = (Vec::new(), Vec::new());
    for &id in ids {
        let mut instances = fleet.instances.iter();
        match instances.position(|it| it.id == id && it.is_listed(request.time)) {
            Some(position) if positions.contains(&position) => {}
            Some(position) => positions.push(position),
            None if is_well_formed(id) => missing.push(id),
            None => {
                let message = format!("Invalid id: \"{id}\"");
                return Err(Refusal::new("InvalidInstanceID.Malformed", message));
            }
        }
    }
    let message = match missing.as_slice() {
        [] => return Ok(positions),
        [id] => format!("The instance ID '{id}' does not exist"),
        ids => format!("The instance IDs '{}' do not exist", ids.join(", ")),
    };
    Err(Refusal::new("InvalidInstanceID.NotFound", message))
}

fn is_well_formed(id: &str) -> bool {
    id.strip_prefix("i-").is_some_and(|digits| {
        matches!(digits.len(), 8 | 17) && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
    })
}

/// The one instance that a read names, as reads show it.
fn subject<'a>(request: &Request, fleet: &'a Fleet) -> Result<&'a Instance, Refusal> {
    let id = request.require("InstanceId")?;
    let current = &fleet.instances[locate(request, fleet, &[id])?[0]];
    let mut visible = fleet.visible_instances(request.time);
    Ok(visible.find(|it| it.id == id).unwrap_or(current))
}

fn write_page<T>(xml: &mut Xml, name: &str, page: Page<T>, each: impl FnMut(&mut Xml, T)) {
    xml.items(name, page.items, each);
    xml.optional("nextToken", page.next_token);
}

fn ensure_self_managed(instance: &Instance) -> Result<(), Refusal> {
    let Some(operator) = &instance.operator else {
        return Ok(());
    };
    let id = &instance.id;
    let message = format!("The instance '{id}' is managed by {operator} and cannot be changed.");
    Err(Refusal::new("OperationNotPermitted", message))
}
