//! Auto Scaling membership.

use aws_sdk_autoscaling::types::AutoScalingInstanceDetails as Member;

use super::{ById, ReadClients};
use crate::model::Fact;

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
