//! EC2: the table of actions, and how an action finds the instances it names.

mod attribute;
mod compatibility;
mod console;
mod filter;
mod instance_filters;
mod instance_xml;
mod instances;
mod interfaces;
mod launch;
mod parts;
mod power;
mod profiles;
mod reserved;
mod settings;
mod snapshots;
mod tags;
mod templates;
mod types;
mod volumes;

pub use templates::find as find_template;

use super::{
    Fleet, Instance,
    wire::{Answer, Page, Paging, Refusal, Request, Xml},
};

type Action = fn(&Request, &mut Fleet, &mut Xml) -> Result<(), Refusal>;

/// For most listings. Without `MaxResults` they return everything.
const PAGING: Paging = Paging { parameter: Some("MaxResults"), allowed: 5..=1000, default: usize::MAX };

pub fn answer(request: &Request, fleet: &mut Fleet) -> Answer {
    let action: Action = match request.action.as_str() {
        "AssociateIamInstanceProfile" => profiles::associate,
        "AttachNetworkInterface" => interfaces::attach,
        "CreateLaunchTemplateVersion" => templates::create_version,
        "CreateSnapshots" => snapshots::create,
        "CreateTags" => tags::create,
        "DeleteLaunchTemplateVersions" => templates::delete_versions,
        "DeleteTags" => tags::delete,
        "DescribeAddresses" => instances::describe_addresses,
        "DescribeIamInstanceProfileAssociations" => profiles::describe,
        "DescribeImages" => parts::describe_images,
        "DescribeInstanceAttribute" => attribute::describe,
        "DescribeInstanceCreditSpecifications" => instances::describe_credits,
        "DescribeInstances" => instances::describe,
        "DescribeInstanceStatus" => instances::describe_status,
        "DescribeInstanceTypeOfferings" => types::describe_offerings,
        "DescribeInstanceTypes" => types::describe,
        "DescribeKeyPairs" => parts::describe_key_pairs,
        "DescribeLaunchTemplateVersions" => templates::describe,
        "DescribeNetworkInterfaces" => interfaces::describe,
        "DescribePlacementGroups" => parts::describe_placement_groups,
        "DescribeRegions" => describe_regions,
        "DescribeReservedInstances" => reserved::describe,
        "DescribeSecurityGroups" => parts::describe_groups,
        "DescribeSnapshots" => snapshots::describe,
        "DescribeSubnets" => parts::describe_subnets,
        "DescribeVolumes" => volumes::describe,
        "DescribeVolumesModifications" => volumes::describe_modifications,
        "DetachNetworkInterface" => interfaces::detach,
        "DisassociateIamInstanceProfile" => profiles::disassociate,
        "GetConsoleOutput" => console::output,
        "ModifyInstanceAttribute" => attribute::modify,
        "ModifyInstanceCreditSpecification" => settings::modify_credits,
        "ModifyInstanceMetadataOptions" => settings::modify_metadata,
        "ModifyLaunchTemplate" => templates::modify,
        "ModifyNetworkInterfaceAttribute" => interfaces::modify,
        "ModifyVolume" => volumes::modify,
        "MonitorInstances" | "UnmonitorInstances" => settings::monitor,
        "RebootInstances" => power::reboot,
        "ReplaceIamInstanceProfileAssociation" => profiles::replace,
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
        match fleet.instances.iter().position(|it| it.id == id && it.is_listed(request.time)) {
            Some(position) if positions.contains(&position) => {}
            Some(position) => positions.push(position),
            None => missing.push(id),
        }
    }
    if missing.is_empty() { Ok(positions) } else { Err(no_such_instances(&missing)) }
}

fn no_such_instances(ids: &[&str]) -> Refusal {
    if let Some(id) = ids.iter().find(|id| !is_well_formed(id)) {
        return Refusal::new("InvalidInstanceID.Malformed", format!("Invalid id: \"{id}\""));
    }
    let message = match ids {
        [id] => format!("The instance ID '{id}' does not exist"),
        _ => format!("The instance IDs '{}' do not exist", ids.join(", ")),
    };
    Refusal::new("InvalidInstanceID.NotFound", message)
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
    Ok(fleet.visible_instances(request.time).find(|it| it.id == id).unwrap_or(current))
}

fn write_page<T>(xml: &mut Xml, name: &str, page: Page<T>, each: impl FnMut(&mut Xml, T)) {
    xml.items(name, page.items, each);
    xml.optional("nextToken", page.next_token);
}

fn ensure_self_managed(instance: &Instance) -> Result<(), Refusal> {
    let Some(operator) = &instance.operator else { return Ok(()) };
    let message = format!("The instance '{}' is managed by {operator} and cannot be changed.", instance.id);
    Err(Refusal::new("OperationNotPermitted", message))
}

fn ensure_editable(instance: &Instance) -> Result<(), Refusal> {
    ensure_self_managed(instance)?;
    if instance.state.is_ended() { Err(invalid_state(instance)) } else { Ok(()) }
}

/// The position of an instance that can take a change of setting.
fn editable(request: &Request, fleet: &Fleet, id: &str) -> Result<usize, Refusal> {
    let position = locate(request, fleet, &[id])?[0];
    ensure_editable(&fleet.instances[position])?;
    Ok(position)
}

fn invalid_state(instance: &Instance) -> Refusal {
    let message = format!("The instance '{}' is not in a valid state for this operation.", instance.id);
    Refusal::new("IncorrectInstanceState", message)
}
