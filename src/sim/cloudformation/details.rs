//! Reads about one stack: its template, resources, events, exports and drift.

use super::template::{Template, text};
use super::{PAGING, change_sets, given_template, invalid, locate};
use crate::sim::clock::after_millis;
use crate::sim::fleet::{NESTED, Resource};
use crate::sim::wire::{Answer, Refusal, Request, Xml, query_body};
use crate::sim::{Fleet, Stack, State};

fn named<'a>(request: &Request, fleet: &'a Fleet) -> Result<&'a Stack, Refusal> {
    Ok(&fleet.stacks[locate(fleet, request.require("StackName")?)?])
}

pub fn template(request: &Request, fleet: &Fleet) -> Answer {
    let body = match request.get("ChangeSetName") {
        Some(_) => change_sets::find(request, fleet)
            .map(|(stack, set)| &fleet.stacks[stack].change_sets[set].proposal.built.template)?,
        None => &named(request, fleet)?.template,
    };
    Ok(query_body(request, |xml| xml.text("TemplateBody", body)))
}

pub fn summary(request: &Request, fleet: &Fleet) -> Answer {
    let template = match given_template(request, fleet)? {
        Some(template) => template,
        None => match named(request, fleet)? {
            stack if stack.status == "REVIEW_IN_PROGRESS" => {
                return Err(invalid(
                    "GetTemplateSummary cannot be called on REVIEW_IN_PROGRESS stacks.".into(),
                ));
            }
            stack => Template::parse(&stack.template).map_err(invalid)?,
        },
    };
    Ok(query_body(request, |xml| {
        xml.members("Parameters", template.section("Parameters"), |xml, (key, declared)| {
            xml.text("ParameterKey", key);
            xml.text("ParameterType", text(&declared["Type"]));
            xml.optional("DefaultValue", declared.get("Default").map(text));
            xml.optional("Description", declared["Description"].as_str());
            xml.text("NoEcho", text(&declared["NoEcho"]) == "true");
            let allowed = declared["AllowedValues"].as_array().into_iter().flatten().map(text);
            xml.element("ParameterConstraints", |xml| xml.strings("AllowedValues", allowed));
        });
        if let Some((needed, types)) = template.capability() {
            xml.strings("Capabilities", [needed]);
            let types = Vec::from_iter(types).join(", ");
            xml.text(
                "CapabilitiesReason",
                format!("The following resource(s) require capabilities: [{types}]"),
            );
        }
        xml.strings("DeclaredTransforms", template.transforms());
        xml.strings("ResourceTypes", template.section("Resources").map(|(_, it)| text(&it["Type"])));
    }))
}

pub fn policy(request: &Request, fleet: &Fleet) -> Answer {
    let stack = named(request, fleet)?;
    Ok(query_body(request, |xml| xml.optional("StackPolicyBody", stack.policy.as_ref())))
}

fn write_resource(xml: &mut Xml, resource: &Resource) {
    xml.text("LogicalResourceId", &resource.logical_id);
    xml.text("PhysicalResourceId", &resource.physical_id);
    xml.text("ResourceType", &resource.kind);
}

pub fn resources(request: &Request, fleet: &Fleet) -> Answer {
    let stack = named(request, fleet)?;
    let page = PAGING.page(request, fleet, &stack.record.built.resources)?;
    Ok(query_body(request, |xml| {
        xml.members("StackResourceSummaries", page.items, |xml, resource| {
            // What is deleted after a replacement is the old resource, not this one.
            let mut events = stack
                .record
                .events
                .iter()
                .rev()
                .filter(|it| stack.status.starts_with("DELETE") || !it.status.starts_with("DELETE"));
            let latest = events.find(|event| event.logical_id == resource.logical_id);
            write_resource(xml, resource);
            xml.time("LastUpdatedTimestamp", latest.map_or(request.time, |event| event.at));
            xml.text("ResourceStatus", latest.map_or("CREATE_COMPLETE", |event| &event.status));
            xml.optional("ResourceStatusReason", latest.and_then(|event| event.reason.as_ref()));
        });
        xml.optional("NextToken", page.next_token);
    }))
}

pub fn events(request: &Request, fleet: &Fleet) -> Answer {
    let stack = named(request, fleet)?;
    let page = PAGING.page(request, fleet, stack.record.events.iter().enumerate().rev())?;
    Ok(query_body(request, |xml| {
        xml.members("StackEvents", page.items, |xml, (number, event)| {
            xml.text("StackId", &stack.id);
            xml.text("StackName", &stack.name);
            xml.text("EventId", format!("{}-{number}", event.logical_id));
            xml.text("Timestamp", format!("{:.3}", event.at));
            xml.text("LogicalResourceId", &event.logical_id);
            xml.text("PhysicalResourceId", &event.physical_id);
            xml.text("ResourceType", &event.kind);
            xml.text("ResourceStatus", &event.status);
            xml.optional("ResourceStatusReason", event.reason.as_ref());
        });
        xml.optional("NextToken", page.next_token);
    }))
}

pub fn imports(request: &Request, fleet: &Fleet) -> Answer {
    let export = request.require("ExportName")?;
    let page = PAGING.page(request, fleet, fleet.importers(export))?;
    if page.items.is_empty() {
        return Err(invalid(format!("Export '{export}' is not imported by any stack.")));
    }
    Ok(query_body(request, |xml| {
        xml.strings("Imports", page.items);
        xml.optional("NextToken", page.next_token);
    }))
}

/// Its drift status, and each property with the value expected and the value found.
fn drift_of(fleet: &Fleet, stack: &Stack, resource: &Resource) -> (&'static str, Vec<[String; 3]>) {
    let instance = fleet.instance(&resource.physical_id);
    let difference = |(key, expected): (&String, &String)| {
        let of_instance = instance.filter(|_| key == "InstanceType").map(|it| &it.instance_type);
        let actual = of_instance.or(stack.drifted.get(&format!("{}/{key}", resource.logical_id)))?;
        (actual != expected).then(|| [format!("/{key}"), expected.clone(), actual.clone()])
    };
    let differences: Vec<_> = resource.properties.iter().filter_map(difference).collect();
    match () {
        () if instance.is_some_and(|it| it.state == State::Terminated) => ("DELETED", Vec::new()),
        () if differences.is_empty() => ("IN_SYNC", differences),
        () => ("MODIFIED", differences),
    }
}

pub fn detect_drift(request: &Request, fleet: &mut Fleet) -> Answer {
    let position = locate(fleet, request.require("StackName")?)?;
    let stack = &fleet.stacks[position];
    if !matches!(
        &*stack.status,
        "CREATE_COMPLETE" | "UPDATE_COMPLETE" | "UPDATE_ROLLBACK_COMPLETE" | "UPDATE_ROLLBACK_FAILED"
    ) {
        return Err(invalid(format!(
            "Stack [{}] is in {} state, which does not allow drift detection",
            stack.name, stack.status
        )));
    }
    let in_sync = stack.record.built.resources.iter().all(|it| drift_of(fleet, stack, it).0 == "IN_SYNC");
    let ends = after_millis(request.time, fleet.timing.change_set);
    let stack = &mut fleet.stacks[position];
    (stack.drift, stack.record.detection_ends) =
        (if in_sync { "IN_SYNC" } else { "DRIFTED" }.into(), Some(ends));
    Ok(query_body(request, |xml| {
        xml.text("StackDriftDetectionId", stack.id.rsplit('/').next().unwrap_or_default())
    }))
}

pub fn drift_status(request: &Request, fleet: &Fleet) -> Answer {
    let id = request.require("StackDriftDetectionId")?;
    let found = fleet
        .stacks
        .iter()
        .find(|stack| stack.id.ends_with(id))
        .and_then(|it| Some((it, it.record.detection_ends?)));
    let (stack, ends) = found.ok_or_else(|| invalid(format!("Drift detection {id} does not exist")))?;
    Ok(query_body(request, |xml| {
        xml.text("StackId", &stack.id);
        xml.text("StackDriftDetectionId", id);
        xml.time("Timestamp", ends);
        xml.text(
            "DetectionStatus",
            if request.time < ends { "DETECTION_IN_PROGRESS" } else { "DETECTION_COMPLETE" },
        );
        xml.optional("StackDriftStatus", (request.time >= ends).then_some(&stack.drift));
    }))
}

pub fn drifts(request: &Request, fleet: &Fleet) -> Answer {
    let stack = named(request, fleet)?;
    let checked = stack
        .record
        .built
        .resources
        .iter()
        .filter(|it| it.kind != NESTED && stack.record.detection_ends.is_some());
    let page = PAGING.page(request, fleet, checked)?;
    Ok(query_body(request, |xml| {
        xml.members("StackResourceDrifts", page.items, |xml, resource| {
            let (status, differences) = drift_of(fleet, stack, resource);
            write_resource(xml, resource);
            xml.text("StackId", &stack.id);
            xml.time("Timestamp", request.time);
            xml.text("StackResourceDriftStatus", status);
            xml.members("PropertyDifferences", differences, |xml, [path, expected, actual]| {
                xml.text("PropertyPath", path);
                xml.text("ExpectedValue", expected);
                xml.text("ActualValue", actual);
                xml.text("DifferenceType", "NOT_EQUAL");
            });
        });
        xml.optional("NextToken", page.next_token);
    }))
}
