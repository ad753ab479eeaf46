//! A compute environment as JSON.

use serde_json::{Value, json};

use crate::kinds::batch::Environment;
use crate::model::Lookup;

pub(super) fn json(environment: &Environment, lookup: &Lookup<'_>) -> Value {
    let it = &environment.compute;
    let template = it.launch_template.as_ref().map(
        |it| json!({ "launch_template_id": it.id, "launch_template_name": it.name, "version": it.version }),
    );
    let resources = json!({
        "type": it.resource_type,
        "minv_cpus": it.min,
        "desiredv_cpus": it.desired,
        "maxv_cpus": it.max,
        "instance_types": it.instance_types,
        "allocation_strategy": it.strategy,
        "subnets": it.subnets,
        "security_group_ids": it.security_groups,
        "instance_role": it.instance_role,
        "image_id": it.image,
        "ec2_key_pair": it.key_pair,
        "launch_template": template,
        "bid_percentage": it.bid_percentage,
        "spot_iam_fleet_role": it.spot_fleet_role,
    });
    json!({
        "account": environment.key.scope.account,
        "region": environment.key.scope.region,
        "compute_environment_name": environment.name,
        "compute_environment_arn": environment.key.id,
        "type": environment.management,
        "state": environment.state,
        "status": environment.status,
        "status_reason": environment.status_reason,
        "compute_resources": it.resource_type.is_some().then_some(resources),
        "service_role": environment.service_role,
        "container_orchestration_type": environment.orchestrator,
        "ecs_cluster_arn": environment.cluster_arn,
        "job_queues": lookup.job_queues(&environment.key).value(),
        "tags": environment.tags,
    })
}
