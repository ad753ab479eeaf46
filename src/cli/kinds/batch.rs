//! A compute environment as JSON, and as a row.

use serde_json::{Value, json};

use crate::cli::columns::{Source, text};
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

pub(in crate::cli) const COLUMNS: &[(&str, Source)] = &[
    ("state", |it, _, _| text(&it.environment()?.state)),
    ("status", |it, _, _| text(&it.environment()?.status)),
    ("type", |it, _, _| text(it.environment()?.type_name())),
    ("min", |it, _, _| text(it.environment()?.compute.min?)),
    ("desired", |it, _, _| text(it.environment()?.compute.desired?)),
    ("max", |it, _, _| text(it.environment()?.compute.max?)),
    ("vcpus", |it, _, _| {
        let it = &it.environment()?.compute;
        text(
            Vec::from_iter([it.min, it.desired, it.max].into_iter().flatten().map(|it| it.to_string()))
                .join(" ≤ "),
        )
    }),
    ("instance_types", |it, _, _| text(it.environment()?.compute.instance_types.join(","))),
    ("queues", |it, lookup, _| {
        let queues = lookup.job_queues(it.key()).value();
        text(queues.map_or("unknown".to_owned(), |names| Vec::from_iter(names.iter().cloned()).join(",")))
    }),
    ("strategy", |it, _, _| text(it.environment()?.compute.strategy.as_ref()?)),
    ("reason", |it, _, _| text(it.environment().filter(|it| it.status != "VALID")?.status_reason.as_ref()?)),
];
