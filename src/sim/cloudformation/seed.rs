//! Seeds a stack from a fleet file with its resources, change sets and past events.

use jiff::Timestamp;
use serde_json::{Map, json};

use super::{
    Pairs, evaluation,
    operation::{BY_USER, Timeline},
    outcome,
    template::Template,
};
use crate::sim::{
    Fleet, Stack,
    clock::{after, before, days},
    fleet::{Built, Event, Proposal, Record},
};

const MILLIS_PER_RESOURCE: u64 = 4000;

pub fn build(fleet: &mut Fleet, position: usize, now: Timestamp) {
    let mut stack = fleet.stacks[position].clone();
    let (text, given) = match passed_to(fleet, &stack) {
        Some(passed) => passed,
        None if stack.template.is_empty() => (plain_template(&stack), stack.parameters.clone()),
        None => (stack.template.clone(), stack.parameters.clone()),
    };
    stack.template = text;
    complete_change_sets(fleet, &mut stack, now);
    let mut built = evaluate(fleet, &stack.name, &stack.template, &given).unwrap_or_else(|cause| {
        tracing::warn!(stack = stack.name, cause, "the simulated stack has no resources");
        Built::default()
    });
    built.forget_nested();
    outcome::link(fleet, position, &mut built, now);

    let created = stack.created.unwrap_or(now);
    let updated = stack.status.starts_with("UPDATE_").then(|| after(created, days(stack.age_days / 10 * 9)));
    let events = history(&stack, &built, created, updated);
    if was_rolled_back(&stack) {
        built.resources.clear();
    }
    stack.parameters.extend(built.parameters.clone());
    stack.record = Record { is_built: true, built, events, updated, ..Record::default() };
    fleet.stacks[position] = stack;
}

fn evaluate(fleet: &Fleet, stack: &str, text: &str, given: &Pairs) -> Result<Built, String> {
    let template = Template::parse(text)?;
    evaluation::build(&template, fleet, stack, template.bind(given)?)
}

/// The template and parameters that a nested stack gets from its parent, which comes first in the file.
fn passed_to(fleet: &Fleet, child: &Stack) -> Option<(String, Pairs)> {
    let properties = &fleet.ancestors(child).next()?.record.built.resource(&child.logical_id)?.properties;
    let given = properties.get("Parameters").and_then(|text| serde_json::from_str(text).ok());
    Some((fleet.templates.get(properties.get("TemplateURL")?)?.clone(), given.unwrap_or_default()))
}

fn plain_template(stack: &Stack) -> String {
    let each = |make: fn(&String) -> _| {
        stack.parameters.keys().map(|key| (key.clone(), make(key))).collect::<Map<_, _>>()
    };
    let outputs: Map<_, _> =
        stack.outputs.iter().map(|(key, value)| (key.clone(), json!({ "Value": value }))).collect();
    let queue = json!({ "Type": "AWS::SQS::Queue", "Properties": each(|key| json!({ "Ref": key })) });
    let template = json!({
        "Description": stack.description,
        "Parameters": each(|_| json!({ "Type": "String" })),
        "Resources": { "Queue": queue },
        "Outputs": outputs,
    });
    format!("{template:#}\n")
}

fn complete_change_sets(fleet: &Fleet, stack: &mut Stack, now: Timestamp) {
    for set in &mut stack.change_sets {
        let parameters = stack.parameters.clone().into_iter().chain(set.parameters.clone()).collect();
        let built =
            evaluate(fleet, &stack.name, set.template.as_ref().unwrap_or(&stack.template), &parameters);
        set.id = fleet.change_set_arn(&set.name, &stack.id);
        set.created = before(now, days(1));
        set.failure = built.as_ref().err().cloned();
        set.proposal = Proposal {
            built: built.unwrap_or_default(),
            tags: stack.tags.clone(),
            capabilities: stack.capabilities.clone(),
            role: stack.role.clone(),
            topics: stack.topics.clone(),
            on_failure: None,
        };
    }
}

fn history(stack: &Stack, built: &Built, created: Timestamp, updated: Option<Timestamp>) -> Vec<Event> {
    let failure = was_rolled_back(stack).then_some("Resource creation was refused by the service.");
    let mut timeline = Timeline::new(stack, created, MILLIS_PER_RESOURCE);
    timeline.status("CREATE_IN_PROGRESS", BY_USER);
    for resource in &built.resources {
        timeline.change(resource, "CREATE", failure);
    }
    if let Some(updated) = updated {
        timeline.status("CREATE_COMPLETE", None);
        timeline.at = updated;
        timeline.status("UPDATE_IN_PROGRESS", BY_USER);
        if let Some(resource) = built.resources.last().filter(|_| stack.status.starts_with("UPDATE_ROLLBACK"))
        {
            timeline.change(resource, "UPDATE", Some("The update was refused by the service."));
            let reason = format!("The following resource(s) failed to update: [{}].", resource.logical_id);
            timeline.status("UPDATE_ROLLBACK_IN_PROGRESS", Some(&reason));
        }
    }
    timeline.status(&stack.status, stack.status_reason.as_deref());
    timeline.events
}

fn was_rolled_back(stack: &Stack) -> bool {
    stack.status == "ROLLBACK_COMPLETE"
}
