//! Auto Scaling groups: their members, standby, and what they launch.

use aws_sdk_autoscaling::types::{self as sdk, AutoScalingInstanceDetails as Member};

use super::{ById, ReadClients, WriteClients, ec2::templates};
use crate::aws::{paging::all_pages, present};
use crate::kinds::instance::{GroupAction, GroupMember, Lifecycle, ScalingGroup, TemplateChoice};
use crate::model::{AwsError, AwsErrorKind, Fact};

const GROUPS_PER_PAGE: i32 = 100;

pub async fn groups(aws: &ReadClients, ids: Vec<String>) -> ById {
    members(aws, ids, |member| member.auto_scaling_group_name).await
}

pub async fn states(aws: &ReadClients, ids: Vec<String>) -> ById {
    members(aws, ids, |member| member.lifecycle_state).await
}

async fn members(aws: &ReadClients, ids: Vec<String>, text: fn(Member) -> Option<String>) -> ById {
    let request = aws.autoscaling.describe_auto_scaling_instances().set_instance_ids(Some(ids));
    let reply = aws.caller.call("autoscaling:DescribeAutoScalingInstances", request.send()).await?;
    let members = reply.auto_scaling_instances.into_iter().flatten();
    Ok(members.filter_map(|member| Some((member.instance_id.clone()?, Fact::Text(text(member))))).collect())
}

/// The group with this name, or all of them.
pub async fn describe(aws: &ReadClients, name: Option<String>) -> Result<Vec<ScalingGroup>, AwsError> {
    const ACTION: &str = "autoscaling:DescribeAutoScalingGroups";
    let names = &name.map(|it| vec![it]);
    let page = |token| async move {
        let request =
            aws.autoscaling.describe_auto_scaling_groups().set_auto_scaling_group_names(names.clone());
        let reply = aws
            .caller
            .call(ACTION, request.max_records(GROUPS_PER_PAGE).set_next_token(token).send())
            .await?;
        // What is left out would pass for a group that is gone, or that has no such member.
        let groups = reply.auto_scaling_groups.and_then(|all| all.into_iter().map(group).collect());
        let incomplete =
            || AwsError::new(AwsErrorKind::Garbled, ACTION, "the reply leaves part of a group out");
        Ok((groups.ok_or_else(incomplete)?, reply.next_token))
    };
    all_pages(page).await
}

fn group(found: sdk::AutoScalingGroup) -> Option<ScalingGroup> {
    let policy = found.mixed_instances_policy.and_then(|it| it.launch_template);
    let (mixed, overrides) =
        policy.map(|it| (it.launch_template_specification, it.overrides)).unwrap_or_default();
    let overrides = overrides.into_iter().flatten().filter_map(|it| it.launch_template_specification);
    let choice = |it: sdk::LaunchTemplateSpecification| {
        let id = present(it.launch_template_id);
        // EC2 refuses a request that gives both.
        let name = it.launch_template_name.filter(|_| id.is_none());
        TemplateChoice { id, name, version: present(it.version).unwrap_or_else(|| "$Default".into()) }
    };
    Some(ScalingGroup {
        name: present(found.auto_scaling_group_name)?,
        min_size: found.min_size?.into(),
        desired: found.desired_capacity?.into(),
        members: found.instances.into_iter().flatten().map(member).collect::<Option<_>>()?,
        zones: found.availability_zones.unwrap_or_default(),
        suspended: found.suspended_processes.into_iter().flatten().filter_map(|it| it.process_name).collect(),
        target_groups: found.target_group_arns.unwrap_or_default(),
        is_mixed: mixed.is_some(),
        override_templates: overrides.map(choice).collect(),
        template: mixed.or(found.launch_template).map(choice),
        tags: found
            .tags
            .into_iter()
            .flatten()
            .filter_map(|it| Some((it.key?, it.value.unwrap_or_default())))
            .collect(),
    })
}

fn member(found: sdk::Instance) -> Option<GroupMember> {
    Some(GroupMember {
        id: present(found.instance_id)?,
        state: Lifecycle::from(found.lifecycle_state?.as_str()),
        zone: found.availability_zone.unwrap_or_default(),
        instance_type: found.instance_type,
        weight: found.weighted_capacity.and_then(|it| it.parse().ok()).unwrap_or(1),
    })
}

pub async fn send(aws: &WriteClients, id: &str, group: &str, action: &GroupAction) -> Result<(), AwsError> {
    const UPDATE: &str = "autoscaling:UpdateAutoScalingGroup";
    let WriteClients { autoscaling, caller, .. } = aws;
    let update = autoscaling.update_auto_scaling_group().auto_scaling_group_name(group);
    match action {
        GroupAction::EnterStandby { .. } => {
            let request = autoscaling.enter_standby().auto_scaling_group_name(group).instance_ids(id);
            let request = request.should_decrement_desired_capacity(true);
            caller.call("autoscaling:EnterStandby", request.send()).await.map(drop)
        }
        GroupAction::ExitStandby => {
            let request = autoscaling.exit_standby().auto_scaling_group_name(group).instance_ids(id);
            caller.call("autoscaling:ExitStandby", request.send()).await.map(drop)
        }
        GroupAction::SetMinSize { to, .. } => {
            caller.call(UPDATE, update.set_min_size(i32::try_from(*to).ok()).send()).await.map(drop)
        }
        GroupAction::SetType { template, source, instance_type } => {
            let version = templates::copy_with_type(aws, template, *source, instance_type, group).await?;
            let moved = match template.version.as_str() {
                "$Latest" => Ok(()),
                "$Default" => templates::set_default(aws, template, version).await,
                _ => {
                    let pinned = sdk::LaunchTemplateSpecification::builder()
                        .set_launch_template_id(template.id.clone());
                    let request = update.launch_template(pinned.version(version.to_string()).build());
                    caller.call(UPDATE, request.send()).await.map(drop)
                }
            };
            moved.map_err(|error| match error.kind {
                AwsErrorKind::Denied | AwsErrorKind::Refused => {
                    let message =
                        format!("{error}; the new version {version} stays in the template, as its $Latest");
                    AwsError::new(AwsErrorKind::Refused, error.action, message)
                }
                _ => error,
            })
        }
    }
}
