//! What DescribeInstances leaves out about an instance.

use std::collections::{BTreeSet, HashMap};

use aws_sdk_ec2::types::{InstanceAttributeName, InstanceStatus, InstanceStatusEvent, SummaryStatus};

use super::{filter, word};
use crate::aws::{
    present,
    services::{ById, ReadClients},
    timestamp,
};
use crate::kinds::instance::{Checks, Health};
use crate::model::{AwsError, AwsErrorKind, Fact, Protection};

pub async fn protection(aws: &ReadClients, id: &str, which: Protection) -> Result<bool, AwsError> {
    const ACTION: &str = "ec2:DescribeInstanceAttribute";
    let attribute = match which {
        Protection::Termination => InstanceAttributeName::DisableApiTermination,
        Protection::Stop => InstanceAttributeName::DisableApiStop,
    };
    let request = aws.ec2.describe_instance_attribute().instance_id(id).attribute(attribute);
    let reply = aws.caller.call(ACTION, request.send()).await?;
    let flag = match which {
        Protection::Termination => reply.disable_api_termination,
        Protection::Stop => reply.disable_api_stop,
    };
    flag.and_then(|flag| flag.value)
        .ok_or_else(|| AwsError::new(AwsErrorKind::Refused, ACTION, "the reply leaves the flag out"))
}

pub async fn health(aws: &ReadClients, ids: Vec<String>) -> ById {
    let request = aws.ec2.describe_instance_status().set_instance_ids(Some(ids)).include_all_instances(true);
    let reply = aws.caller.call("ec2:DescribeInstanceStatus", request.send()).await?;
    let health = |status: &InstanceStatus| {
        let events = status.events().iter().filter_map(event).collect();
        Some((status.instance_id.clone()?, Fact::Health(Health { checks: checks(status), events })))
    };
    Ok(reply.instance_statuses().iter().filter_map(health).collect())
}

fn checks(status: &InstanceStatus) -> Checks {
    let both =
        [status.system_status(), status.instance_status()].map(|summary| summary.and_then(|it| it.status()));
    let volumes = status.attached_ebs_status().and_then(|summary| summary.status());
    // Only an instance that has application checks reports them, and they can be suppressed.
    let application = status.application_status().and_then(|summary| summary.status());
    if both.into_iter().chain([volumes, application]).any(|check| check == Some(&SummaryStatus::Impaired)) {
        Checks::Failing
    } else if both.iter().all(|check| *check == Some(&SummaryStatus::Ok))
        && application != Some(&SummaryStatus::Initializing)
    {
        Checks::Passing
    } else if both.iter().flatten().any(|check| **check != SummaryStatus::NotApplicable) {
        Checks::Initializing
    } else {
        Checks::Absent
    }
}

fn event(event: &InstanceStatusEvent) -> Option<String> {
    // EC2 lists a past event for a while, with its outcome in front of the description.
    let description = event.description().unwrap_or_default();
    if description.starts_with("[Completed]") || description.starts_with("[Canceled]") {
        return None;
    }
    let time = event.not_before().and_then(timestamp);
    let when = time.map(|time| time.strftime(" from %Y-%m-%d %H:%M UTC").to_string());
    Some(format!("{}{}", event.code()?, when.unwrap_or_default()))
}

pub async fn elastic_ips(aws: &ReadClients, ids: Vec<String>) -> ById {
    let request = aws.ec2.describe_addresses().filters(filter("instance-id", ids));
    let reply = aws.caller.call("ec2:DescribeAddresses", request.send()).await?;
    let mut held = HashMap::<String, BTreeSet<String>>::new();
    let addresses = reply.addresses.into_iter().flatten();
    for (id, address) in addresses.filter_map(|it| it.instance_id.zip(it.public_ip)) {
        held.entry(id).or_default().insert(address);
    }
    Ok(held.into_iter().map(|(id, addresses)| (id, Fact::Names(addresses))).collect())
}

pub async fn credits(aws: &ReadClients, ids: Vec<String>) -> ById {
    let request = aws.ec2.describe_instance_credit_specifications().set_instance_ids(Some(ids));
    let reply = aws.caller.call("ec2:DescribeInstanceCreditSpecifications", request.send()).await?;
    let found = reply.instance_credit_specifications.into_iter().flatten();
    Ok(found.filter_map(|it| Some((it.instance_id?, Fact::Value(it.cpu_credits.as_ref().into())))).collect())
}

pub async fn placement_strategy(aws: &ReadClients, group: &str) -> Result<Option<String>, AwsError> {
    let request = aws.ec2.describe_placement_groups();
    let digits = group.strip_prefix("pg-").unwrap_or_default();
    let is_id = digits.len() == 17 && digits.bytes().all(|it| it.is_ascii_hexdigit());
    let request = if is_id { request.group_ids(group) } else { request.group_names(group) };
    let reply = aws.caller.call("ec2:DescribePlacementGroups", request.send()).await?;
    Ok(word(reply.placement_groups().first().and_then(|group| group.strategy())))
}

pub async fn console_output(aws: &ReadClients, id: &str) -> Result<Option<String>, AwsError> {
    const ACTION: &str = "ec2:GetConsoleOutput";
    let request = aws.ec2.get_console_output().instance_id(id);
    // Only Nitro can give the latest output. Xen refuses to, and has what it saved at the last boot.
    let reply = match aws.caller.call(ACTION, request.clone().latest(true).send()).await {
        Err(error) if error.kind == AwsErrorKind::Refused => aws.caller.call(ACTION, request.send()).await,
        reply => reply,
    };
    let Some(encoded) = present(reply?.output) else { return Ok(None) };
    let bytes = aws_smithy_types::base64::decode(encoded.trim())
        .map_err(|cause| AwsError::new(AwsErrorKind::Refused, ACTION, cause.to_string()))?;
    Ok(Some(String::from_utf8_lossy(&bytes).into_owned()))
}
