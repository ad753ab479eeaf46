//! CloudFormation's calls.

mod change_sets;
mod description;
mod details;
mod scratch;
mod writes;

use std::{collections::BTreeMap, sync::Arc};

use aws_sdk_cloudformation::types as sdk;

use super::{Check, Page, ReadClients};
use crate::aws::{present, timestamp};
use crate::kinds::{
    Kind, Resource,
    stack::{Stack, StackOutput},
};
use crate::model::{AwsError, AwsErrorKind, Scope, Tags};
pub use details::read;
pub use scratch::{Scratch, scratch_sets, scratch_sets_deleted};
pub use writes::send;

const DESCRIBE: &str = "cloudformation:DescribeStacks";

pub async fn page(aws: &ReadClients, token: Option<String>) -> Page {
    let request = aws.cloudformation.describe_stacks().set_next_token(token);
    let reply = aws.caller.call(DESCRIBE, request.send()).await?;
    let stacks = reply.stacks.into_iter().flatten().filter_map(|found| resource(found, &aws.scope));
    Ok((stacks.collect(), reply.next_token))
}

pub async fn stack(aws: &ReadClients, name_or_id: &str) -> Result<Option<Resource>, AwsError> {
    let request = aws.cloudformation.describe_stacks().stack_name(name_or_id);
    match aws.caller.call(DESCRIBE, request.send()).await {
        Ok(reply) => Ok(reply.stacks.into_iter().flatten().find_map(|found| resource(found, &aws.scope))),
        Err(error) if error.kind == AwsErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

/// A listing leaves the flag out, so this describes the one stack.
pub async fn protection(aws: &ReadClients, id: &str) -> Result<bool, AwsError> {
    let found = stack(aws, id).await?;
    let Some(stack) = found.as_ref().and_then(Resource::stack) else { return Ok(false) };
    let flag = stack.termination_protection.or((stack.is_gone() || stack.is_in_review()).then_some(false));
    flag.ok_or_else(|| AwsError::new(AwsErrorKind::Refused, DESCRIBE, "the reply leaves the flag out"))
}

fn resource(found: sdk::Stack, scope: &Scope) -> Option<Resource> {
    Some(Resource::Stack(Arc::new(Stack {
        key: scope.key(Kind::Stack, &found.stack_id?),
        name: found.stack_name?,
        status: word(found.stack_status),
        status_reason: present(found.stack_status_reason),
        description: present(found.description),
        created: found.creation_time.as_ref().and_then(timestamp),
        updated: found.last_updated_time.as_ref().and_then(timestamp),
        tags: tags(found.tags.unwrap_or_default()),
        termination_protection: found.enable_termination_protection,
        parent_id: present(found.parent_id),
        root_id: present(found.root_id),
        role_arn: present(found.role_arn),
        drift: found.drift_information.and_then(|it| Some(it.stack_drift_status?.as_str().to_owned())),
        parameters: parameters(found.parameters),
        outputs: found.outputs.into_iter().flatten().filter_map(output).collect(),
        capabilities: capabilities(found.capabilities).collect(),
        topics: found.notification_arns.into_iter().flatten().collect(),
    })))
}

fn output(found: sdk::Output) -> Option<StackOutput> {
    Some(StackOutput {
        key: found.output_key?,
        value: found.output_value.unwrap_or_default(),
        description: present(found.description),
        export: present(found.export_name),
    })
}

fn parameters(found: Option<Vec<sdk::Parameter>>) -> BTreeMap<String, String> {
    let pair = |it: sdk::Parameter| Some((it.parameter_key?, it.parameter_value.unwrap_or_default()));
    found.into_iter().flatten().filter_map(pair).collect()
}

fn tags(found: Vec<sdk::Tag>) -> Tags {
    found.into_iter().filter_map(|tag| tag.key.zip(tag.value)).collect()
}

fn capabilities(found: Option<Vec<sdk::Capability>>) -> impl Iterator<Item = String> {
    found.into_iter().flatten().map(|it| it.as_str().to_owned())
}

/// Empty if it was left out.
fn word(value: Option<impl AsRef<str>>) -> String {
    crate::aws::word(value).unwrap_or_default()
}

#[rustfmt::skip]
pub fn checks<'a>(aws: &'a ReadClients, stack: Option<&'a str>) -> Vec<Check<'a>> {
    // AWS checks permission before it looks for a thing, so a name that matches nothing will do.
    const NOTHING: &str = "refit-doctor";
    const NO_DETECTION: &str = "00000000-0000-0000-0000-000000000000";
    let (stacks, stack) = (&aws.cloudformation, stack.unwrap_or(NOTHING));
    vec![
        check!(aws, "cloudformation:DescribeStacks", "stacks", stacks.describe_stacks()),
        check!(aws, "cloudformation:DescribeStackEvents", "stack events", stacks.describe_stack_events().stack_name(stack)),
        check!(aws, "cloudformation:ListStackResources", "stack resources", stacks.list_stack_resources().stack_name(stack)),
        check!(aws, "cloudformation:GetTemplate", "templates", stacks.get_template().stack_name(stack)),
        check!(aws, "cloudformation:GetTemplateSummary", "stack updates", stacks.get_template_summary().stack_name(stack)),
        check!(aws, "cloudformation:GetStackPolicy", "stack policies", stacks.get_stack_policy().stack_name(stack)),
        check!(aws, "cloudformation:ListChangeSets", "change sets", stacks.list_change_sets().stack_name(stack)),
        check!(aws, "cloudformation:DescribeChangeSet", "change sets", stacks.describe_change_set().stack_name(stack).change_set_name(NOTHING)),
        check!(aws, "cloudformation:DescribeEvents", "validation errors", stacks.describe_events().stack_name(stack)),
        check!(aws, "cloudformation:ListImports", "stack deletions", stacks.list_imports().export_name(NOTHING)),
        check!(aws, "cloudformation:DescribeStackResourceDrifts", "drift", stacks.describe_stack_resource_drifts().stack_name(stack)),
        check!(aws, "cloudformation:DescribeStackDriftDetectionStatus", "drift", stacks.describe_stack_drift_detection_status().stack_drift_detection_id(NO_DETECTION)),
    ]
}
