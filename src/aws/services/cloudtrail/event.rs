//! Reads one of CloudTrail's records. Values are taken only from the places named here, so that no user
//! data, stack parameter or access key gets any further.

use aws_sdk_cloudtrail::types::Event;
use serde_json::Value;

use crate::aws::timestamp;
use crate::kinds::{Kind, stack::SCRATCH_PREFIX};
use crate::model::{NamedResource, TrailEvent};

/// A run's writes have `lib/refit-run/ID` in their user agent.
pub const RUN_MARK: &str = "refit-run";

/// Where a harmless value is among the parameters, and what to call it.
const SHOWN: [(&str, &str); 14] = [
    ("/instanceType/value", "type"),
    ("/instanceType", "type"),
    ("/disableApiTermination/value", "termination protection"),
    ("/disableApiStop/value", "stop protection"),
    ("/ebsOptimized/value", "EBS-optimized"),
    ("/sourceDestCheck/value", "source check"),
    ("/volumeId", "volume"),
    ("/ModifyInstanceMetadataOptionsRequest/HttpTokens", "IMDSv2"),
    ("/enableTerminationProtection", "termination protection"),
    ("/changeSetName", "change set"),
    ("/state", "state"),
    ("/computeResources/minvCpus", "min vCPUs"),
    ("/computeResources/desiredvCpus", "desired vCPUs"),
    ("/computeResources/maxvCpus", "max vCPUs"),
];

/// A part of a user agent, and the tool that it stands for.
const TOOLS: [(&str, &str); 8] = [
    ("OpenTofu", "OpenTofu"),
    ("pulumi", "Pulumi"),
    ("Terraform", "Terraform"),
    ("Ansible", "Ansible"),
    ("aws-cdk", "CDK"),
    ("aws-cli", "AWS CLI"),
    ("Boto3", "Boto3"),
    ("aws-sdk-", "AWS SDK"),
];

/// `None` for a read, a dry run, a preview's change set, or a call about something else.
pub fn write_to(resource: &NamedResource, event: &Event) -> Option<TrailEvent> {
    // An event whose record is unreadable still says who did what.
    let record: Value =
        event.cloud_trail_event().and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default();
    let (action, parameters) = (event.event_name()?, &record["requestParameters"]);
    let error = record["errorCode"].as_str().map(|code| code.trim_start_matches("Client."));
    let is_scratch = ["CreateChangeSet", "DeleteChangeSet"].contains(&action)
        && parameters["changeSetName"].as_str().is_some_and(|it| short_name(it).starts_with(SCRATCH_PREFIX));
    let changes_nothing = is_read(event, &record) || error == Some("DryRunOperation") || is_scratch;
    if changes_nothing || !is_about(resource, event, parameters) {
        return None;
    }
    let (identity, agent) = (&record["userIdentity"], record["userAgent"].as_str().unwrap_or_default());
    let service = identity["invokedBy"].as_str();
    let who = identity["arn"].as_str().or(service).or(event.username()).or(identity["accountId"].as_str());
    let run = agent
        .split(' ')
        .find_map(|part| part.strip_prefix("lib/")?.strip_prefix(RUN_MARK)?.strip_prefix('/'));
    let is_console = record["sessionCredentialFromConsole"] == "true" || agent.contains("console.");
    let tool = TOOLS.iter().find(|(part, _)| agent.contains(part)).map(|(_, tool)| *tool);
    // The console's own calls are "invoked by AWS Internal".
    let service = service.filter(|name| name.contains('.'));
    let via = service.or(run.map(|_| "refit")).or(tool).or(is_console.then_some("AWS console"));
    Some(TrailEvent {
        id: event.event_id()?.to_owned(),
        at: timestamp(event.event_time()?)?,
        action: action.to_owned(),
        who: who.unwrap_or("unknown").to_owned(),
        via: via.map(str::to_owned),
        run: run.map(str::to_owned),
        details: details(action, parameters),
        error: error.map(str::to_owned),
    })
}

/// Some events have no flag, and an instance is named in each `AssumeRole` that renews its credentials.
fn is_read(event: &Event, record: &Value) -> bool {
    let name = event.event_name().unwrap_or_default();
    event.read_only() == Some("true")
        || record["readOnly"] == true
        || ["Describe", "Get", "List", "AssumeRole"].iter().any(|verb| name.starts_with(verb))
}

fn is_about(resource: &NamedResource, event: &Event, parameters: &Value) -> bool {
    let source = event.event_source().unwrap_or_default();
    match resource.key.kind {
        Kind::Instance => true,
        // A bucket or a role can have the same name.
        Kind::Stack => source.starts_with("cloudformation."),
        Kind::Environment => {
            let names = ["computeEnvironment", "computeEnvironmentName", "resourceArn"];
            // The ARN of a tagging call is part of its path, and can be recorded still encoded.
            let is_it = |text: &str| {
                let text = text.replace("%3A", ":").replace("%2F", "/");
                text.rsplit(":compute-environment/").next() == Some(resource.handle())
            };
            source.starts_with("batch.")
                && names.iter().filter_map(|name| parameters[name].as_str()).any(is_it)
        }
    }
}

/// The name in a change set's ARN.
fn short_name(text: &str) -> &str {
    text.split('/').nth(1).filter(|_| text.starts_with("arn:")).unwrap_or(text)
}

fn details(action: &str, parameters: &Value) -> Vec<String> {
    let shown = |(place, label): &(&str, &str)| match parameters.pointer(place)? {
        Value::String(text) => Some(format!("{label} {}", short_name(text))),
        Value::Bool(on) => Some(format!("{label} {}", if *on { "on" } else { "off" })),
        Value::Number(number) => Some(format!("{label} {number}")),
        _ => None,
    };
    let mut details: Vec<_> = SHOWN.iter().filter_map(shown).collect();
    let tag = |key: &str, value: &Value| match value.as_str() {
        Some(value) => format!("{key}={value}"),
        None => key.to_owned(),
    };
    let ec2_tags = parameters["tagSet"]["items"].as_array().into_iter().flatten();
    details.extend(ec2_tags.filter_map(|it| Some(tag(it["key"].as_str()?, &it["value"]))));
    details.extend(parameters["tags"].as_object().into_iter().flatten().map(|(key, value)| tag(key, value)));
    let removed = &parameters["tagKeys"];
    let removed = removed.as_array().map_or(std::slice::from_ref(removed), Vec::as_slice);
    details.extend(removed.iter().filter_map(Value::as_str).map(str::to_owned));
    // Of any other attribute, such as user data, only the name is safe.
    if action == "ModifyInstanceAttribute" && details.is_empty() {
        let names = parameters.as_object().into_iter().flatten().map(|(name, _)| name.as_str());
        let names = names.filter(|name| !["instanceId", "attribute", "value"].contains(name));
        details.extend(parameters["attribute"].as_str().into_iter().chain(names).map(str::to_owned));
    }
    details
}
