//! Listing groups and their members.

use crate::sim::{
    Fleet, Instance, ScalingGroup,
    fleet::{derived_id, fingerprint},
    wire::{Answer, Paging, Request, Xml},
};

const MAX_INSTANCES: usize = 50;
const INSTANCE_PAGING: Paging =
    Paging { parameter: Some("MaxRecords"), allowed: 1..=MAX_INSTANCES, default: MAX_INSTANCES };
const GROUP_PAGING: Paging = Paging { parameter: Some("MaxRecords"), allowed: 1..=100, default: 50 };

pub fn instances(request: &Request, fleet: &Fleet) -> Answer {
    let ids = request.list("InstanceIds.member");
    let message = format!("The number of instance ids that may be passed in is limited to {MAX_INSTANCES}");
    request.invalid_if(ids.len() > MAX_INSTANCES, message)?;
    let groups = fleet.visible_groups();
    let members = fleet
        .visible_instances(request.time)
        .filter(|it| ids.is_empty() || ids.contains(&it.id.as_str()))
        .filter_map(|it| Some((groups.iter().find(|group| it.is_member_of(&group.name))?, it)));
    let page = INSTANCE_PAGING.page(request, fleet, members)?;
    page.query_body(request, "AutoScalingInstances", |xml, (group, member)| {
        write_member(xml, group, member);
        xml.text("AutoScalingGroupName", &group.name);
        let is_healthy = fleet.is_healthy_member(group, member, request.time);
        xml.text("HealthStatus", if is_healthy { "HEALTHY" } else { "UNHEALTHY" });
    })
}

/// A name that matches no group is passed over.
pub fn groups(request: &Request, fleet: &Fleet) -> Answer {
    let names = request.list("AutoScalingGroupNames.member");
    let limit = request.number("MaxRecords")?.map_or(GROUP_PAGING.default, |it| it as usize);
    let message = format!("The number of group names that may be passed in is limited to {limit}");
    request.invalid_if(names.len() > limit, message)?;
    let groups =
        fleet.visible_groups().into_iter().filter(|it| names.is_empty() || names.contains(&&*it.name));
    GROUP_PAGING.page(request, fleet, groups)?.query_body(request, "AutoScalingGroups", |xml, group| {
        write_settings(xml, &group, fleet);
        write_launch_source(xml, &group);
        let members = fleet.visible_instances(request.time).filter(|it| it.is_member_of(&group.name));
        xml.members("Instances", members, |xml, member| {
            write_member(xml, &group, member);
            // Unlike the listing of instances, this one does not use capitals.
            let is_healthy = fleet.is_healthy_member(&group, member, request.time);
            xml.text("HealthStatus", if is_healthy { "Healthy" } else { "Unhealthy" });
        });
    })
}

fn write_settings(xml: &mut Xml, group: &ScalingGroup, fleet: &Fleet) {
    let (name, id) = (&group.name, fingerprint(&group.name, 0));
    let prefix = format!("arn:aws:autoscaling:{}:{}", fleet.region, fleet.account);
    xml.text("AutoScalingGroupName", name);
    xml.text(
        "AutoScalingGroupARN",
        format!("{prefix}:autoScalingGroup:{id:016x}:autoScalingGroupName/{name}"),
    );
    xml.text("MinSize", group.min);
    xml.text("MaxSize", group.max);
    xml.text("DesiredCapacity", group.desired_capacity());
    xml.text("DefaultCooldown", 300);
    xml.time("CreatedTime", group.created.unwrap_or_default());
    xml.strings("AvailabilityZones", fleet.zones());
    xml.text("VPCZoneIdentifier", fleet.zones().map(|zone| derived_id("subnet", &zone, 0)).join(","));
    xml.element("LoadBalancerNames", |_| {});
    xml.strings("TargetGroupARNs", group.target_groups.iter().map(|name| fleet.target_group_arn(name)));
    xml.text("HealthCheckType", group.health_check);
    xml.text("HealthCheckGracePeriod", group.grace);
    xml.members("SuspendedProcesses", &group.suspended, |xml, process| xml.text("ProcessName", process));
    xml.members("Tags", &group.tags, |xml, (key, value)| {
        xml.text("ResourceId", name);
        xml.text("ResourceType", "auto-scaling-group");
        xml.text("Key", key);
        xml.text("Value", value);
        xml.text("PropagateAtLaunch", true);
    });
}

/// A group shows exactly one of a launch configuration, a launch template and a mixed instances policy.
fn write_launch_source(xml: &mut Xml, group: &ScalingGroup) {
    match &group.launch_template {
        None => write_configuration(xml, group),
        Some(name) if group.overrides.is_empty() => {
            write_template(xml, "LaunchTemplate", name, &group.version)
        }
        Some(name) => xml.element("MixedInstancesPolicy", |xml| {
            xml.element("LaunchTemplate", |xml| {
                write_template(xml, "LaunchTemplateSpecification", name, &group.version);
                xml.members("Overrides", &group.overrides, |xml, it| {
                    xml.text("InstanceType", it);
                    if let Some((name, version)) = group.override_templates.get(it) {
                        write_template(xml, "LaunchTemplateSpecification", name, version);
                    }
                });
            });
        }),
    }
}

fn write_configuration(xml: &mut Xml, group: &ScalingGroup) {
    xml.text("LaunchConfigurationName", group.launch_configuration.as_ref().unwrap_or(&group.name));
}

fn write_template(xml: &mut Xml, element: &str, name: &str, version: &str) {
    xml.element(element, |xml| {
        xml.text("LaunchTemplateId", derived_id("lt", name, 0));
        xml.text("LaunchTemplateName", name);
        xml.text("Version", version);
    });
}

fn write_member(xml: &mut Xml, group: &ScalingGroup, member: &Instance) {
    xml.text("InstanceId", &member.id);
    xml.text("InstanceType", &member.instance_type);
    xml.text("AvailabilityZone", &member.zone);
    xml.text("LifecycleState", member.group_state());
    xml.text("ProtectedFromScaleIn", false);
    match &member.origin.template {
        Some((name, number)) => write_template(xml, "LaunchTemplate", name, &number.to_string()),
        None if group.launch_template.is_none() => write_configuration(xml, group),
        None => {}
    }
}
