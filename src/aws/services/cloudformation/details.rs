//! Reads about one stack: its template, resources, events, change sets, exports and drift.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use aws_sdk_cloudformation::types as sdk;
use tokio::time::Instant;

use super::{capabilities, change_sets::ChangeSets, word};
use crate::aws::{paging::Tokens, present, services::ReadClients, timestamp};
use crate::kinds::stack::{
    Declaration, Difference, Drift, DriftedResource, StackEvent, StackFact, StackRead, StackResource,
    Summary, Template,
};
use crate::model::{AwsError, AwsErrorKind, Fact, MASK, Reading};

/// Enough for five hundred resources, each with a few events for an update and its rollback.
const MAX_EVENTS: usize = 4000;
const DRIFT_POLL: Duration = Duration::from_secs(1);
const DRIFT_LIMIT: Duration = Duration::from_mins(15);

pub async fn read(aws: &ReadClients, stack: &str, read: StackRead) -> Reading {
    let sets = ChangeSets { client: &aws.cloudformation, caller: &aws.caller, stack };
    let fact = match read {
        StackRead::Template(set) => return sets.template(set.as_deref()).await.map(Fact::Text),
        StackRead::Policy => {
            let request = aws.cloudformation.get_stack_policy().stack_name(stack);
            let reply = aws.caller.call("cloudformation:GetStackPolicy", request.send()).await?;
            return Ok(Fact::Text(present(reply.stack_policy_body)));
        }
        StackRead::Importers(export) => return importers(aws, &export).await.map(Fact::Names),
        StackRead::Summary(template) => StackFact::Summary(summary(aws, stack, template).await?),
        StackRead::Resources => StackFact::Resources(resources(aws, stack).await?),
        StackRead::Events => StackFact::Events(events(aws, stack).await?),
        StackRead::ChangeSets => StackFact::ChangeSets(sets.list().await?),
        StackRead::ChangeSet(name) => StackFact::ChangeSet(sets.describe(&name).await?),
        StackRead::Drift => StackFact::Drift(drift(aws, stack).await?),
        StackRead::Forecast(_) => StackFact::Forecast(None),
    };
    Ok(Fact::Stack(Arc::new(fact)))
}

async fn summary(aws: &ReadClients, stack: &str, template: Option<Template>) -> Result<Summary, AwsError> {
    let request = aws.cloudformation.get_template_summary();
    let request = match &template {
        None => request.stack_name(stack),
        Some(Template::Url(url)) => request.template_url(url),
        Some(body) => request.template_body(body.text().unwrap_or_default()),
    };
    let reply = aws.caller.call("cloudformation:GetTemplateSummary", request.send()).await?;
    let declaration = |it: sdk::ParameterDeclaration| {
        let declaration = Declaration {
            kind: it.parameter_type.unwrap_or_default(),
            default: it.default_value,
            description: present(it.description),
            no_echo: it.no_echo.unwrap_or(false),
            allowed: it.parameter_constraints.and_then(|it| it.allowed_values).unwrap_or_default(),
        };
        Some((it.parameter_key?, declaration))
    };
    Ok(Summary {
        parameters: reply.parameters.into_iter().flatten().filter_map(declaration).collect(),
        capabilities: capabilities(reply.capabilities).collect(),
        capabilities_reason: present(reply.capabilities_reason),
        transforms: reply.declared_transforms.unwrap_or_default(),
        resource_types: reply.resource_types.unwrap_or_default(),
    })
}

async fn resources(aws: &ReadClients, stack: &str) -> Result<Vec<StackResource>, AwsError> {
    let send =
        |token| aws.cloudformation.list_stack_resources().stack_name(stack).set_next_token(token).send();
    let found = aws.caller.paginate("cloudformation:ListStackResources", send, |it| {
        (it.stack_resource_summaries, it.next_token)
    });
    let resource = |it: sdk::StackResourceSummary| StackResource {
        logical_id: it.logical_resource_id.unwrap_or_default(),
        physical_id: present(it.physical_resource_id),
        resource_type: it.resource_type.unwrap_or_default(),
        status: word(it.resource_status),
        reason: present(it.resource_status_reason),
    };
    Ok(found.await?.into_iter().map(resource).collect())
}

async fn events(aws: &ReadClients, stack: &str) -> Result<Vec<StackEvent>, AwsError> {
    let event = |it: sdk::StackEvent| StackEvent {
        id: it.event_id.unwrap_or_default(),
        at: it.timestamp.as_ref().and_then(timestamp).unwrap_or_default(),
        token: present(it.client_request_token),
        of_stack: it.physical_resource_id == it.stack_id,
        resource: StackResource {
            logical_id: it.logical_resource_id.unwrap_or_default(),
            physical_id: present(it.physical_resource_id),
            resource_type: it.resource_type.unwrap_or_default(),
            status: word(it.resource_status),
            reason: present(it.resource_status_reason),
        },
    };
    let (mut events, mut token, mut tokens) = (Vec::new(), None, Tokens::default());
    loop {
        let request = aws.cloudformation.describe_stack_events().stack_name(stack).set_next_token(token);
        let reply = aws.caller.call("cloudformation:DescribeStackEvents", request.send()).await?;
        events.extend(reply.stack_events.into_iter().flatten().map(event));
        token = tokens.next(reply.next_token)?;
        // The event before the start of the latest operation says how the previous one ended.
        let is_enough = events.iter().rev().skip(1).any(StackEvent::begins_operation);
        if token.is_none() || events.len() >= MAX_EVENTS || is_enough {
            return Ok(events);
        }
    }
}

async fn importers(aws: &ReadClients, export: &str) -> Result<BTreeSet<String>, AwsError> {
    let send = |token| aws.cloudformation.list_imports().export_name(export).set_next_token(token).send();
    let found = aws.caller.paginate("cloudformation:ListImports", send, |it| (it.imports, it.next_token));
    match found.await {
        Err(error) if error.message.contains("is not imported by any stack") => Ok(BTreeSet::new()),
        found => found.map(BTreeSet::from_iter),
    }
}

async fn drift(aws: &ReadClients, stack: &str) -> Result<Drift, AwsError> {
    const STATUS: &str = "cloudformation:DescribeStackDriftDetectionStatus";
    let ReadClients { cloudformation: client, caller, .. } = aws;
    let request = client.detect_stack_drift().stack_name(stack);
    let id = caller.call("cloudformation:DetectStackDrift", request.send()).await?.stack_drift_detection_id;
    let began = Instant::now();
    let detection = loop {
        let request = client.describe_stack_drift_detection_status().set_stack_drift_detection_id(id.clone());
        let reply = caller.call(STATUS, request.send()).await?;
        if reply.detection_status != Some(sdk::StackDriftDetectionStatus::DetectionInProgress) {
            break reply;
        }
        if began.elapsed() >= DRIFT_LIMIT {
            let message = "the detection has not finished in 15m";
            return Err(AwsError::new(AwsErrorKind::Unavailable, STATUS, message));
        }
        tokio::time::sleep(DRIFT_POLL + began.elapsed() / 10).await;
    };
    let send = |token| client.describe_stack_resource_drifts().stack_name(stack).set_next_token(token).send();
    let found = caller.paginate("cloudformation:DescribeStackResourceDrifts", send, |it| {
        (it.stack_resource_drifts, it.next_token)
    });
    let difference = |it: sdk::PropertyDifference| {
        let path = it.property_path.unwrap_or_default().trim_start_matches('/').to_owned();
        let shown = |value: Option<String>| {
            if path.contains("UserData") { MASK.into() } else { value.unwrap_or_default() }
        };
        Difference { expected: shown(it.expected_value), actual: shown(it.actual_value), path }
    };
    let resource = |it: sdk::StackResourceDrift| DriftedResource {
        logical_id: it.logical_resource_id.unwrap_or_default(),
        resource_type: it.resource_type.unwrap_or_default(),
        status: word(it.stack_resource_drift_status),
        reason: present(it.drift_status_reason),
        differences: it.property_differences.into_iter().flatten().map(difference).collect(),
    };
    let failed = detection.detection_status == Some(sdk::StackDriftDetectionStatus::DetectionFailed);
    Ok(Drift {
        status: word(detection.stack_drift_status),
        incomplete: failed.then(|| detection.detection_status_reason.unwrap_or_default()),
        resources: found.await?.into_iter().map(resource).collect(),
    })
}
