//! CloudFormation's calls.

use std::sync::Arc;

use aws_sdk_cloudformation::types as sdk;

use super::{Reader, Writer, present, timestamp, writer::no_such_write};
use crate::model::{Action, Fault, FaultKind, Kind, Protection, Resource, Scope, Stack};

const DESCRIBE: &str = "cloudformation:DescribeStacks";

pub(super) async fn page(
    reader: &Reader,
    token: Option<String>,
) -> Result<(Vec<Resource>, Option<String>), Fault> {
    let reply = reader
        .caller
        .call(DESCRIBE, reader.cloudformation.describe_stacks().set_next_token(token).send())
        .await?;
    Ok((
        reply.stacks.into_iter().flatten().filter_map(|found| resource(found, &reader.scope)).collect(),
        reply.next_token,
    ))
}

pub(super) async fn stack(reader: &Reader, name_or_id: &str) -> Result<Option<Resource>, Fault> {
    match reader
        .caller
        .call(DESCRIBE, reader.cloudformation.describe_stacks().stack_name(name_or_id).send())
        .await
    {
        Ok(reply) => Ok(reply.stacks.into_iter().flatten().find_map(|found| resource(found, &reader.scope))),
        Err(fault) if fault.kind == FaultKind::NotFound => Ok(None),
        Err(fault) => Err(fault),
    }
}

/// A listing leaves the flag out, so this describes the one stack.
pub(super) async fn protection(reader: &Reader, id: &str) -> Result<bool, Fault> {
    let flag = stack(reader, id).await?.and_then(|found| found.stack()?.termination_protection);
    flag.ok_or_else(|| Fault::new(FaultKind::Refused, DESCRIBE, "the reply leaves the flag out"))
}

pub(super) async fn send(writer: &Writer, ids: &[String], action: &Action) -> Result<(), Fault> {
    let (Action::SetProtection(Protection::Termination, on), [id]) = (action, ids) else {
        return Err(no_such_write(action));
    };
    let request = writer
        .cloudformation
        .update_termination_protection()
        .stack_name(id)
        .enable_termination_protection(*on);
    writer.caller.call("cloudformation:UpdateTerminationProtection", request.send()).await.map(drop)
}

fn resource(found: sdk::Stack, scope: &Scope) -> Option<Resource> {
    Some(Resource::Stack(Arc::new(Stack {
        key: scope.key(Kind::Stack, &found.stack_id?),
        name: found.stack_name?,
        status: found.stack_status.map(|status| status.as_str().to_owned()).unwrap_or_default(),
        status_reason: present(found.stack_status_reason),
        description: present(found.description),
        created: found.creation_time.as_ref().and_then(timestamp),
        updated: found.last_updated_time.as_ref().and_then(timestamp),
        tags: found.tags.into_iter().flatten().filter_map(|tag| tag.key.zip(tag.value)).collect(),
        termination_protection: found.enable_termination_protection,
        parent_id: present(found.parent_id),
        root_id: present(found.root_id),
        role_arn: present(found.role_arn),
        drift: found
            .drift_information
            .and_then(|drift| drift.stack_drift_status)
            .map(|status| status.as_str().to_owned()),
    })))
}
