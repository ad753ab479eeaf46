//! Batch's calls.

pub mod writes;

use std::sync::Arc;

use aws_sdk_batch::types as sdk;

use super::{ById, Check, Page, ReadClients};
use crate::aws::{paging::all_pages, present, word};
use crate::kinds::{
    Kind, Resource,
    batch::{Compute, Environment, LaunchTemplate},
};
use crate::model::{AwsError, AwsErrorKind, Fact, Scope};

/// Every environment if `names` is empty. Batch goes on listing deleted ones, which are left out.
pub async fn page(aws: &ReadClients, names: &[String], token: Option<String>) -> Page {
    const ACTION: &str = "batch:DescribeComputeEnvironments";
    let names = (!names.is_empty()).then(|| names.to_vec());
    let request = aws.batch.describe_compute_environments().set_compute_environments(names);
    let reply = aws.caller.call(ACTION, request.set_next_token(token).send()).await?;
    // JSON has no root element to tell Batch's answer from any other object, but Batch always sends the list.
    let garbled = || AwsError::new(AwsErrorKind::Garbled, ACTION, "the reply has no list of environments");
    let found = reply.compute_environments.ok_or_else(garbled)?;
    let live = found.into_iter().filter(|it| it.status != Some(sdk::CeStatus::Deleted));
    Ok((live.filter_map(|it| resource(it, &aws.scope)).collect(), reply.next_token))
}

pub async fn named(aws: &ReadClients, names: &[String]) -> Result<Vec<Resource>, AwsError> {
    let mut found = all_pages(|token| page(aws, names, token)).await?;
    // Filter again, so that what gets changed does not depend on the server's filter alone.
    found.retain(|it| {
        names.is_empty() || names.iter().any(|name| name == it.label() || **name == *it.key().id)
    });
    Ok(found)
}

pub async fn by_id(aws: &ReadClients, ids: Vec<String>) -> ById {
    let names: Vec<_> = ids.iter().map(|id| Environment::name_in(id).to_owned()).collect();
    let found = named(aws, &names).await?;
    let fact = |name: &String| Fact::Resource(found.iter().find(|it| it.label() == name).cloned());
    Ok(ids.into_iter().zip(names.iter().map(fact)).collect())
}

/// Only a queue knows its environments, so every queue is read.
pub async fn queues(aws: &ReadClients, ids: Vec<String>) -> ById {
    let send = |token| aws.batch.describe_job_queues().set_next_token(token).send();
    let queues =
        aws.caller.paginate("batch:DescribeJobQueues", send, |it| (it.job_queues, it.next_token)).await?;
    let live = queues.iter().filter(|queue| queue.status != Some(sdk::JqStatus::Deleted));
    let fact = |id: &String| {
        let attached = live.clone().filter(|queue| {
            let mut environments =
                queue.compute_environment_order().iter().filter_map(|it| it.compute_environment());
            environments.any(|it| Environment::name_in(it) == Environment::name_in(id))
        });
        Fact::Names(attached.filter_map(|queue| queue.job_queue_name.clone()).collect())
    };
    Ok(ids.iter().map(|id| (id.clone(), fact(id))).collect())
}

fn resource(found: sdk::ComputeEnvironmentDetail, scope: &Scope) -> Option<Resource> {
    let policy = found.update_policy.as_ref();
    Some(Resource::Environment(Arc::new(Environment {
        key: scope.key(Kind::Environment, &found.compute_environment_arn?),
        name: found.compute_environment_name?,
        management: word(found.r#type).unwrap_or_default(),
        state: word(found.state).unwrap_or_default(),
        status: word(found.status).unwrap_or_default(),
        status_reason: present(found.status_reason),
        service_role: present(found.service_role),
        orchestrator: word(found.container_orchestration_type),
        cluster_arn: present(found.ecs_cluster_arn),
        compute: found.compute_resources.map(compute).unwrap_or_default(),
        ends_jobs_on_update: policy.and_then(|policy| policy.terminate_jobs_on_update),
        job_timeout_minutes: policy.and_then(|policy| policy.job_execution_timeout_minutes),
        tags: found.tags.into_iter().flatten().collect(),
    })))
}

#[expect(deprecated, reason = "Batch still takes and returns imageId")]
fn compute(found: sdk::ComputeResource) -> Compute {
    let template = found.launch_template.map(|it| LaunchTemplate {
        id: present(it.launch_template_id),
        name: present(it.launch_template_name),
        version: present(it.version),
        overrides: it.overrides.map_or(0, |overrides| overrides.len()),
    });
    Compute {
        resource_type: word(found.r#type),
        min: found.minv_cpus.map(i64::from),
        desired: found.desiredv_cpus.map(i64::from),
        max: found.maxv_cpus.map(i64::from),
        instance_types: found.instance_types.unwrap_or_default(),
        strategy: word(found.allocation_strategy),
        subnets: found.subnets.unwrap_or_default(),
        security_groups: found.security_group_ids.unwrap_or_default(),
        instance_role: present(found.instance_role),
        image: present(found.image_id),
        key_pair: present(found.ec2_key_pair),
        launch_template: template.filter(|it| it.id.is_some() || it.name.is_some()),
        bid_percentage: found.bid_percentage.map(i64::from),
        spot_fleet_role: present(found.spot_iam_fleet_role),
    }
}

#[rustfmt::skip]
pub fn checks(aws: &ReadClients) -> Vec<Check<'_>> {
    vec![
        check!(aws, "batch:DescribeComputeEnvironments", "Batch", aws.batch.describe_compute_environments().max_results(1)),
        check!(aws, "batch:DescribeJobQueues", "Batch", aws.batch.describe_job_queues().max_results(1)),
    ]
}
