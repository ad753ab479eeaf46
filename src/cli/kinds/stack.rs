//! A stack as JSON.

use serde_json::{Value, json};

use crate::kinds::stack::{ChangeSet, Stack, StackResource};
use crate::model::Lookup;
use crate::render::stack::Part;

pub(super) fn json(stack: &Stack, protection: Option<bool>) -> Value {
    json!({
        "stack_id": stack.key.id,
        "account": stack.key.scope.account,
        "region": stack.key.scope.region,
        "stack_name": stack.name,
        "stack_status": stack.status,
        "stack_status_reason": stack.status_reason,
        "description": stack.description,
        "creation_time": stack.created,
        "last_updated_time": stack.updated,
        "parent_id": stack.parent_id,
        "root_id": stack.root_id,
        "role_arn": stack.role_arn,
        "enable_termination_protection": protection,
        "capabilities": stack.capabilities,
        "notification_arns": stack.topics,
        "parameters": stack.parameters,
        "tags": stack.tags,
    })
}

pub(in crate::cli) fn change_set(set: &ChangeSet, stack: &Stack) -> Value {
    json!({ "change_set": {
        "change_set_name": set.name,
        "status": set.status,
        "fields": set.against(stack),
        "resource_changes": set.changes_to(stack),
    } })
}

/// The keys that a part adds to its stack.
pub(in crate::cli) fn details(part: Part, stack: &Stack, lookup: &Lookup<'_>) -> Option<Value> {
    let key = &stack.key;
    let resource = |it: &StackResource| {
        json!({
            "logical_resource_id": it.logical_id, "physical_resource_id": it.physical_id, "resource_type": it.resource_type,
            "resource_status": it.status, "resource_status_reason": it.reason,
        })
    };
    Some(match part {
        Part::Overview | Part::Parameters => return None,
        Part::Outputs => {
            json!({ "outputs": Value::from_iter(stack.outputs.iter().map(|it| (it.key.clone(), it.value.clone()))) })
        }
        Part::Resources => {
            json!({ "resources": Value::from_iter(lookup.stack_resources(key).value()?.iter().map(resource)) })
        }
        Part::Events => {
            let events = lookup.stack_events(key).value()?.iter().map(|event| {
                let mut entry = resource(&event.resource);
                entry["timestamp"] = json!(event.at);
                entry
            });
            json!({ "events": Value::from_iter(events) })
        }
        Part::Template => json!({ "template_body": lookup.template(key, None).value()? }),
        Part::ChangeSets => {
            let sets = lookup.change_sets(key).value()?.iter().map(|it| {
                json!({
                    "change_set_name": it.name, "change_set_id": it.id, "description": it.description, "creation_time": it.created,
                    "status": it.status, "status_reason": it.reason, "execution_status": it.execution,
                })
            });
            json!({ "change_sets": Value::from_iter(sets) })
        }
        Part::Drift => {
            let drift = lookup.drift(key).value()?;
            let resources = drift.resources.iter().map(|it| {
                let differences = (it.differences.iter())
                    .map(|it| json!({ "property_path": it.path, "expected_value": it.expected, "actual_value": it.actual }));
                json!({
                    "logical_resource_id": it.logical_id, "resource_type": it.resource_type, "stack_resource_drift_status": it.status,
                    "drift_status_reason": it.reason, "property_differences": Value::from_iter(differences),
                })
            });
            json!({ "drift": { "status": drift.status, "incomplete": drift.incomplete, "resources": Value::from_iter(resources) } })
        }
    })
}
