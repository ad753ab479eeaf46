//! Auto Scaling membership.

use super::{Reader, reader::ById};
use crate::model::Fact;

pub(super) async fn groups(reader: &Reader, ids: Vec<String>) -> ById {
    let request = reader.autoscaling.describe_auto_scaling_instances().set_instance_ids(Some(ids));
    let reply = reader.caller.call("autoscaling:DescribeAutoScalingInstances", request.send()).await?;
    let members = reply.auto_scaling_instances.into_iter().flatten();
    Ok(members
        .filter_map(|member| Some((member.instance_id?, Fact::Text(member.auto_scaling_group_name))))
        .collect())
}
