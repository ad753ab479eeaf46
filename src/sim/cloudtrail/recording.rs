//! Turns a write that the simulator received into an event, with its main parameters as CloudTrail spells them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::sim::{
    Fleet,
    fleet::TrailEvent,
    wire::{Answer, Request, Service},
};

/// Refused calls and dry runs are recorded too.
pub fn record(request: &Request, answer: &Answer, fleet: &mut Fleet) {
    let mut error = answer.as_ref().err().map(|refusal| refusal.code.clone());
    let named = |ids: Vec<String>, kind: &str| ids.into_iter().map(|id| (id, kind.to_owned())).collect();
    let (resources, parameters) = match request.service {
        Service::Ec2 => {
            error = error.map(|code| format!("Client.{code}"));
            let mut ids = request.resource_ids();
            ids.extend(launched(request, answer));
            ids.retain(|id| id.starts_with("i-"));
            (named(ids, "AWS::EC2::Instance"), ec2_parameters(request))
        }
        // A request that fails validation is recorded with no parameters, and so under no stack.
        Service::CloudFormation if error.is_some() => (BTreeMap::new(), Value::Null),
        // It is filed under the name or the ARN, whichever the caller gave.
        Service::CloudFormation => {
            (named(request.resource_ids(), "AWS::CloudFormation::Stack"), stack_parameters(request))
        }
        // Only the parameters say which compute environment it was.
        Service::Batch => (BTreeMap::new(), request.input.clone()),
        _ => return,
    };
    fleet.add_trail_event(TrailEvent {
        action: format!("{}:{}", request.service, request.action),
        time: Some(request.time),
        who: fleet.caller_arn(),
        agent: request.agent.clone(),
        error,
        resources,
        parameters,
        ..TrailEvent::default()
    });
}

fn launched(request: &Request, answer: &Answer) -> Vec<String> {
    let Some(body) = answer.as_ref().ok().filter(|_| request.action == "RunInstances") else {
        return Vec::new();
    };
    let body = String::from_utf8_lossy(body);
    body.split("<instanceId>").skip(1).filter_map(|rest| Some(rest.split_once('<')?.0.to_owned())).collect()
}

fn ec2_parameters(request: &Request) -> Value {
    let mut parameters = json!({});
    for (list, set, key) in
        [("InstanceId", "instancesSet", "instanceId"), ("ResourceId", "resourcesSet", "resourceId")]
    {
        let items: Vec<_> = request.list(list).into_iter().map(|id| json!({ key: id })).collect();
        if !items.is_empty() {
            parameters[set] = json!({ "items": items });
        }
    }
    let tag = |entry: &String| json!({ "key": request.field(entry, "Key"), "value": request.field(entry, "Value") });
    let tags: Vec<_> = request.entries("Tag").iter().map(tag).collect();
    if !tags.is_empty() {
        parameters["tagSet"] = json!({ "items": tags });
    }
    for (name, text) in &request.params {
        let value = text.parse::<bool>().map_or_else(|_| json!(text), Value::Bool);
        match name.split_once('.') {
            _ if name.starts_with("UserData") => parameters["userData"] = "<sensitiveDataRemoved>".into(),
            Some((name, "Value")) => parameters[lower_camel(name)] = json!({ "value": value }),
            Some(_) => {}
            None => parameters[lower_camel(name)] = value,
        }
    }
    parameters
}

/// CloudFormation records the keys of a stack's parameters, and neither their values nor the template.
fn stack_parameters(request: &Request) -> Value {
    let key = |entry: &String| json!({ "parameterKey": request.field(entry, "ParameterKey") });
    let mut parameters = json!({});
    let keys: Vec<_> = request.entries("Parameters.member").iter().map(key).collect();
    if !keys.is_empty() {
        parameters["parameters"] = keys.into();
    }
    for name in ["StackName", "ChangeSetName", "EnableTerminationProtection"] {
        if let Some(text) = request.get(name) {
            parameters[lower_camel(name)] = text.parse::<bool>().map_or_else(|_| json!(text), Value::Bool);
        }
    }
    parameters
}

fn lower_camel(name: &str) -> String {
    let mut letters = name.chars();
    letters.next().map(|first| first.to_ascii_lowercase()).into_iter().chain(letters).collect()
}
