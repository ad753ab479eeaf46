//! RunInstances, for one instance a call.

mod network;
mod volumes;

use super::{compatibility, instance_xml::write_instance, parts, profiles, settings, tags, templates};
use crate::sim::{
    CpuOptions, Fleet, Instance, State,
    catalogue::{self, InstanceType},
    clock::after_millis,
    fleet::{LaunchTemplate, Origin, derived_id, fingerprint},
    wire::{Refusal, Request, Xml, refuse_if},
};

pub fn run(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let counts = (request.require("MinCount")?, request.require("MaxCount")?);
    request.invalid_if(counts != ("1", "1"), "The simulator launches one instance a call.")?;
    let template = launch_template(request, fleet)?;
    let volume_tags = volumes::authorized_tags(request, fleet, &template)?;
    let position = match launched_before(request, fleet)? {
        Some(position) => position,
        None => {
            let mut instance = build(request, fleet, &template)?;
            instance.origin.volume_tags = volume_tags;
            fleet.add_instance(instance, request.time)
        }
    };
    let instance = &fleet.instances[position];
    xml.text("reservationId", derived_id("r", &instance.id, 0));
    xml.items("instancesSet", [instance], |xml, instance| write_instance(xml, instance, fleet));
    Ok(())
}

/// A client token holds for the region, or only for the zone if the call chooses one.
fn launched_before(request: &Request, fleet: &Fleet) -> Result<Option<usize>, Refusal> {
    let Some(token) = request.get("ClientToken").filter(|token| !token.is_empty()) else { return Ok(None) };
    let zone = network::chosen_zone(request, fleet);
    let in_zone = |it: &Instance| zone.as_ref().is_none_or(|zone| *zone == it.zone);
    let found = fleet.instances.iter().position(|it| it.origin.client_token == token && in_zone(it));
    let differs = found.is_some_and(|it| fleet.instances[it].origin.fingerprint != fingerprint_of(request));
    let message =
        "Arguments on this idempotent request are inconsistent with arguments used in previous request(s).";
    refuse_if(differs, "IdempotentParameterMismatch", message)?;
    Ok(found)
}

pub(super) fn tags_for<'a>(request: &'a Request, resource_type: &str) -> Result<Vec<tags::Tag<'a>>, Refusal> {
    let entries = request.entries("TagSpecification");
    let entry = entries.iter().find(|entry| request.field(entry, "ResourceType") == Some(resource_type));
    entry.map_or(Ok(Vec::new()), |entry| tags::requested_tags(request, &format!("{entry}.Tag")))
}

fn fingerprint_of(request: &Request) -> u64 {
    fingerprint(&format!("{:?}", request.params), 0)
}

fn build(request: &Request, fleet: &Fleet, template: &LaunchTemplate) -> Result<Instance, Refusal> {
    let image = request.get("ImageId").or(template.image.as_deref());
    let image = image.ok_or_else(|| Refusal::missing_parameter(request.service, "ImageId"))?;
    let image = parts::image(fleet, image)?;
    let type_name = request.get("InstanceType").or(template.instance_type.as_deref()).unwrap_or("m1.small");
    let unknown_type = || request.invalid(format!("Invalid value '{type_name}' for InstanceType."));
    let spec = catalogue::find(type_name).ok_or_else(unknown_type)?;
    let text = |name| request.get(name).map(str::to_owned);
    let key_name = text("KeyName");
    if let Some(name) = key_name.as_ref().filter(|name| !fleet.key_pairs().contains(name)) {
        return Err(Refusal::new("InvalidKeyPair.NotFound", format!("The key pair '{name}' does not exist")));
    }
    let mut instance = Instance {
        instance_type: type_name.to_owned(),
        state: State::Pending,
        age_days: 0,
        key_name,
        profile: profiles::requested(request, fleet)?,
        termination_protection: request.flag("DisableApiTermination"),
        stop_protection: request.flag("DisableApiStop"),
        ebs_optimized: request.flag("EbsOptimized"),
        monitoring: request.flag("Monitoring.Enabled"),
        tenancy: text("Placement.Tenancy").unwrap_or_else(|| "default".into()),
        placement_group: text("Placement.GroupName").or(template.placement_group.clone()),
        metadata_tags: template.metadata_tags,
        tags: template.tags.clone(),
        origin: Origin {
            client_token: text("ClientToken").unwrap_or_default(),
            fingerprint: fingerprint_of(request),
            user_data: text("UserData"),
            hidden_until: Some(after_millis(request.time, fleet.timing.read_lag)),
            ..Origin::default()
        },
        ..image.instance()
    };
    settings::set_metadata(&mut instance, request, "MetadataOptions.");
    let given = tags_for(request, "instance")?;
    tags::check_fit(&instance, &given)?;
    tags::put(&mut instance.tags, &given);
    if let Some(group) = &instance.placement_group {
        instance.placement_strategy =
            parts::placement_member(fleet, group, false)?.placement_strategy.clone();
    }
    set_processor(&mut instance, request, spec)?;
    network::connect(&mut instance, request, fleet, template)?;
    volumes::attach(&mut instance, request)?;
    compatibility::check_type_change(&instance, spec)?;
    compatibility::check_start(&instance, fleet)?;
    compatibility::check_quota([&instance], fleet)?;
    Ok(instance)
}

/// With the tags that EC2 adds for it. Empty if the call names none.
fn launch_template(request: &Request, fleet: &Fleet) -> Result<LaunchTemplate, Refusal> {
    let given = |name| request.field("LaunchTemplate", name);
    let (id, name) = (given("LaunchTemplateId"), given("LaunchTemplateName"));
    if id.or(name).is_none() {
        return Ok(LaunchTemplate::default());
    }
    let (version, found) = templates::find(fleet, id, name, given("Version").unwrap_or("$Default"))?;
    let mut template = found.clone();
    template.tags.insert("aws:ec2launchtemplate:id".into(), found.id());
    template.tags.insert("aws:ec2launchtemplate:version".into(), version.to_string());
    Ok(template)
}

fn set_processor(instance: &mut Instance, request: &Request, spec: &InstanceType) -> Result<(), Refusal> {
    let number = |name| request.field("CpuOptions", name)?.parse().ok();
    let options = number("CoreCount").zip(number("ThreadsPerCore"));
    let credits = request.get("CreditSpecification.CpuCredits");
    let too_many =
        options.is_some_and(|(cores, threads)| cores > spec.cores || threads > spec.threads_per_core);
    let is_unfit = too_many || (credits.is_some() && !spec.features.has("burstable"));
    let message = format!("{} does not take these CPU settings.", spec.name);
    refuse_if(is_unfit, "InvalidParameterCombination", message)?;
    instance.cpu_options = options.map(|(cores, threads_per_core)| CpuOptions { cores, threads_per_core });
    instance.credits = credits.unwrap_or_default().to_owned();
    Ok(())
}
