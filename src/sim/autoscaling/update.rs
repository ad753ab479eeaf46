//! UpdateAutoScalingGroup: a group's sizes, and what it launches from. Its members stay as they are.

use super::named_group;
use crate::sim::{
    Fleet, LaunchTemplate, ScalingGroup, catalogue,
    ec2::find_template,
    wire::{Answer, Refusal, Request, query_body},
};

const PLAIN: &str = "LaunchTemplate";
const MIXED: &str = "MixedInstancesPolicy.LaunchTemplate.LaunchTemplateSpecification";
const OVERRIDES: &str = "MixedInstancesPolicy.LaunchTemplate.Overrides.member";

pub fn update(request: &Request, fleet: &mut Fleet) -> Answer {
    let mut group = named_group(request, fleet)?;
    set_sizes(&mut group, request)?;
    set_template(&mut group, request, fleet)?;
    fleet.write_group(group, request.time);
    Ok(query_body(request, |_| {}))
}

/// Unless the call gives a desired capacity, new bounds move it.
fn set_sizes(group: &mut ScalingGroup, request: &Request) -> Result<(), Refusal> {
    let min = request.number("MinSize")?.unwrap_or(group.min);
    let max = request.number("MaxSize")?.unwrap_or(group.max);
    let message = format!("Max bound, {max}, must be greater than or equal to min bound, {min}");
    request.invalid_if(min > max, message)?;
    let desired = request.number("DesiredCapacity")?.unwrap_or(group.desired_capacity().clamp(min, max));
    let message =
        format!("Desired capacity:{desired} must be between the specified min size:{min} and max size:{max}");
    request.invalid_if(!(min..=max).contains(&desired), message)?;
    (group.min, group.max, group.desired) = (min, max, Some(desired));
    Ok(())
}

/// A plain template takes the place of a mixed instances policy, and of its overrides.
fn set_template(group: &mut ScalingGroup, request: &Request, fleet: &Fleet) -> Result<(), Refusal> {
    let named =
        |entry| (request.field(entry, "LaunchTemplateId"), request.field(entry, "LaunchTemplateName"));
    let overrides = request.entries(OVERRIDES);
    if !overrides.is_empty() {
        let types = overrides.iter().filter_map(|it| request.field(it, "InstanceType"));
        group.overrides = types.map(str::to_owned).collect();
    }
    let Some(entry) = [PLAIN, MIXED].into_iter().find(|it| named(*it) != (None, None)) else { return Ok(()) };
    if entry == PLAIN {
        group.overrides.clear();
    }
    let ((id, name), version) = (named(entry), request.field(entry, "Version").unwrap_or("$Default"));
    let malformed =
        |reason| request.invalid(format!("You must use a valid fully-formed launch template. {reason}"));
    let (_, template) = find_template(fleet, id, name, version).map_err(|it| malformed(it.message))?;
    if fleet.parts.template_use_denied {
        let message = format!("You are not authorized to use launch template: {}", template.id());
        return Err(Refusal::with_status(403, "AccessDenied", message));
    }
    check_launch(template, group, fleet).map_err(malformed)?;
    (group.launch_template, group.launch_configuration) = (Some(template.name.clone()), None);
    version.clone_into(&mut group.version);
    Ok(())
}

/// Auto Scaling tries the template in a dry run of RunInstances.
fn check_launch(template: &LaunchTemplate, group: &ScalingGroup, fleet: &Fleet) -> Result<(), String> {
    // A fleet file may leave the image out, so only a version that loses it is refused.
    if template.image.is_none() && fleet.group_template(group).is_some_and(|(_, it)| it.image.is_some()) {
        return Err("The request must contain the parameter ImageId".into());
    }
    let Some(name) = group.overrides.first().or(template.instance_type.as_ref()) else { return Ok(()) };
    let spec = catalogue::find(name).ok_or_else(|| format!("Invalid value '{name}' for InstanceType."))?;
    let image = fleet.images().into_iter().find(|it| Some(&it.id) == template.image.as_ref());
    if let Some(image) = image.filter(|it| !spec.architectures.has(&it.architecture)) {
        return Err(format!(
            "The instance type '{name}' does not match the AMI's architecture '{}'.",
            image.architecture
        ));
    }
    if template
        .cpu_options
        .is_some_and(|it| it.cores > spec.cores || it.threads_per_core > spec.threads_per_core)
    {
        return Err(format!("{name} does not take these CPU settings."));
    }
    if !fleet.zones().iter().any(|zone| fleet.offers(name, zone)) {
        return Err(format!(
            "Your requested instance type ({name}) is not supported in your requested Availability Zone."
        ));
    }
    Ok(())
}
