//! Batch: describing compute environments and job queues, and tagging environments.

mod writes;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{
    Environment, Fleet,
    wire::{Answer, Paging, Refusal, Request, Service},
};

const PAGING: Paging = Paging { parameter: Some("maxResults"), allowed: 1..=100, default: 100 };
const MAX_NAMES: usize = 100;
const MAX_TAGS: usize = 50;

pub fn answer(request: &Request, fleet: &mut Fleet) -> Answer {
    let reply = match request.action.as_str() {
        "DescribeComputeEnvironments" => describe(request, fleet),
        "DescribeJobQueues" => describe_queues(request, fleet),
        "CreateComputeEnvironment" => writes::create(request, fleet),
        "UpdateComputeEnvironment" => writes::update(request, fleet),
        "DeleteComputeEnvironment" => writes::delete(request, fleet),
        "TagResource" | "UntagResource" => retag(request, fleet),
        _ => Err(Refusal::unknown_action(request)),
    };
    Ok(reply?.to_string().into_bytes())
}

/// An unknown name is no error, and what was deleted is still listed.
fn describe(request: &Request, fleet: &Fleet) -> Result<Value, Refusal> {
    let names = request.list("computeEnvironments");
    let message = format!("computeEnvironments cannot have more than {MAX_NAMES} entries");
    forbid(names.len() > MAX_NAMES, message)?;
    let wanted = |it: &&Environment| names.is_empty() || names.iter().any(|name| name_in(name) == it.name);
    let listed = fleet.environments.iter().map(Environment::visible).filter(wanted);
    let page = PAGING.page(request, fleet, listed)?;
    let details: Vec<_> = page.items.into_iter().map(|it| detail(it, fleet)).collect();
    Ok(json!({ "computeEnvironments": details, "nextToken": page.next_token }))
}

fn describe_queues(request: &Request, fleet: &Fleet) -> Result<Value, Refusal> {
    let names: BTreeSet<_> = fleet.environments.iter().flat_map(|it| &it.queues).collect();
    let page = PAGING.page(request, fleet, names)?;
    let queue = |name: &String| {
        let attached = fleet.environments.iter().filter(|it| it.queues.contains(name));
        let order = (1..).zip(attached).map(|(order, it)| {
            json!({ "order": order, "computeEnvironment": fleet.batch_arn("compute-environment", &it.name) })
        });
        json!({
            "jobQueueName": name,
            "jobQueueArn": fleet.batch_arn("job-queue", name),
            "state": "ENABLED",
            "status": "VALID",
            "priority": 1,
            "computeEnvironmentOrder": order.collect::<Vec<_>>(),
        })
    };
    let queues: Vec<_> = page.items.into_iter().map(queue).collect();
    Ok(json!({ "jobQueues": queues, "nextToken": page.next_token }))
}

fn detail(it: &Environment, fleet: &Fleet) -> Value {
    let mut template = json!(it.launch_template);
    template["overrides"] =
        it.template_overrides.iter().map(|name| json!({ "launchTemplateName": name })).collect();
    let resources = if it.is_fargate() {
        json!({
            "type": it.resource_type,
            "maxvCpus": it.max,
            "subnets": it.subnets,
            "securityGroupIds": it.security_groups,
        })
    } else {
        json!({
            "type": it.resource_type,
            "allocationStrategy": Some(&it.strategy).filter(|strategy| !strategy.is_empty()),
            "minvCpus": it.min,
            "maxvCpus": it.max,
            "desiredvCpus": it.desired,
            "instanceTypes": it.instance_types,
            "subnets": it.subnets,
            "securityGroupIds": it.security_groups,
            "instanceRole": it.instance_role,
            "imageId": it.image,
            "ec2KeyPair": it.key_pair,
            "launchTemplate": (!it.launch_template.is_empty()).then_some(template),
            "bidPercentage": it.bid_percentage,
            "spotIamFleetRole": it.spot_fleet_role,
        })
    };
    json!({
        "computeEnvironmentName": it.name,
        "computeEnvironmentArn": fleet.batch_arn("compute-environment", &it.name),
        "ecsClusterArn": format!("arn:aws:ecs:{}:{}:cluster/AWSBatch-{}", fleet.region, fleet.account, it.name),
        "type": if it.is_managed() { "MANAGED" } else { "UNMANAGED" },
        "state": it.state,
        "status": it.status,
        "statusReason": it.status_reason,
        "computeResources": it.is_managed().then_some(resources),
        "serviceRole": fleet.service_role_arn(it),
        "containerOrchestrationType": "ECS",
        "tags": it.tags,
    })
}

fn retag(request: &Request, fleet: &mut Fleet) -> Result<Value, Refusal> {
    let arn = request.require("resourceArn")?;
    forbid(!arn.starts_with("arn:"), format!("{arn} is not a valid ARN"))?;
    let mut environment = locate(fleet, arn)?;
    let added: BTreeMap<String, String> = member(&request.input, "tags")?.unwrap_or_default();
    let removed = request.list("tagKeys");
    let count = added.len() + removed.len();
    forbid(!(1..=MAX_TAGS).contains(&count), format!("Give from 1 to {MAX_TAGS} tags"))?;
    environment.tags.retain(|key, _| !removed.contains(&key.as_str()));
    add_tags(&mut environment, added)?;
    fleet.write_environment(environment, None, request.time);
    Ok(json!({}))
}

fn add_tags(environment: &mut Environment, tags: BTreeMap<String, String>) -> Result<(), Refusal> {
    let is_reserved = |text: &str| text.to_lowercase().starts_with("aws:");
    for (key, value) in &tags {
        forbid(is_reserved(key) || is_reserved(value), "Tags cannot start with the reserved prefix aws:")?;
        let fits = (1..=128).contains(&key.chars().count()) && value.chars().count() <= 256;
        forbid(!fits, "A tag key takes 1 to 128 characters, and a value up to 256")?;
    }
    environment.tags.extend(tags);
    let own = environment.tags.keys().filter(|key| !is_reserved(key));
    forbid(own.count() > MAX_TAGS, format!("A resource cannot have more than {MAX_TAGS} tags"))
}

fn locate(fleet: &Fleet, name_or_arn: &str) -> Result<Environment, Refusal> {
    let found = fleet.environment(name_in(name_or_arn)).cloned();
    found.ok_or_else(|| refusal(format!("Compute environment {name_or_arn} does not exist")))
}

fn name_in(name_or_arn: &str) -> &str {
    name_or_arn.split_once(":compute-environment/").map_or(name_or_arn, |(_, name)| name)
}

fn member<T: DeserializeOwned>(object: &Value, name: &str) -> Result<Option<T>, Refusal> {
    serde_json::from_value(object[name].clone()).map_err(|error| refusal(format!("{name}: {error}")))
}

fn forbid(broken: bool, message: impl Display) -> Result<(), Refusal> {
    if broken { Err(refusal(message)) } else { Ok(()) }
}

fn refusal(message: impl Display) -> Refusal {
    Refusal::invalid_value(Service::Batch, message)
}
