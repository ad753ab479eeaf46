//! Drift: where a stack's resources are no longer as its template says.

use super::{PAGING, invalid, locate, named, write_resource};
use crate::sim::{
    Fleet, Stack, State,
    clock::after_millis,
    fleet::{NESTED, Resource},
    wire::{Answer, Request, query_body},
};

const DETECTABLE: [&str; 4] =
    ["CREATE_COMPLETE", "UPDATE_COMPLETE", "UPDATE_ROLLBACK_COMPLETE", "UPDATE_ROLLBACK_FAILED"];

struct Difference<'a> {
    property: &'a str,
    expected: &'a str,
    actual: &'a str,
}

pub fn detect(request: &Request, fleet: &mut Fleet) -> Answer {
    let position = locate(fleet, request.require("StackName")?)?;
    let stack = &fleet.stacks[position];
    let Stack { name, status, .. } = stack;
    let message = format!("Stack [{name}] is in {status} state, which does not allow drift detection");
    request.invalid_if(!DETECTABLE.contains(&status.as_str()), message)?;
    let any = |statuses: &[&str]| checked(stack).any(|it| statuses.contains(&drift_of(fleet, stack, it).0));
    let drift = match () {
        () if any(&["MODIFIED", "DELETED"]) => "DRIFTED",
        () if any(&["UNKNOWN"]) => "UNKNOWN",
        () => "IN_SYNC",
    };
    let stack = &mut fleet.stacks[position];
    stack.drift = drift.into();
    stack.record.detection_ends = Some(after_millis(request.time, fleet.timing.change_set));
    Ok(query_body(request, |xml| xml.text("StackDriftDetectionId", detection_id(stack))))
}

pub fn status(request: &Request, fleet: &Fleet) -> Answer {
    let id = request.require("StackDriftDetectionId")?;
    let stack = fleet.stacks.iter().find(|stack| detection_id(stack) == id);
    let found = stack.and_then(|it| Some((it, it.record.detection_ends?)));
    let (stack, ends) = found.ok_or_else(|| invalid(format!("Drift detection {id} does not exist")))?;
    let has_ended = request.time >= ends;
    Ok(query_body(request, |xml| {
        xml.text("StackId", &stack.id);
        xml.text("StackDriftDetectionId", id);
        xml.time("Timestamp", ends);
        xml.text("DetectionStatus", if has_ended { "DETECTION_COMPLETE" } else { "DETECTION_IN_PROGRESS" });
        xml.optional("StackDriftStatus", has_ended.then_some(&stack.drift));
    }))
}

pub fn resources(request: &Request, fleet: &Fleet) -> Answer {
    let stack = named(request, fleet)?;
    let detected = checked(stack).filter(|_| stack.record.detection_ends.is_some());
    PAGING.page(request, fleet, detected)?.query_body(request, "StackResourceDrifts", |xml, resource| {
        let (status, differences) = drift_of(fleet, stack, resource);
        write_resource(xml, resource);
        xml.text("StackId", &stack.id);
        xml.time("Timestamp", request.time);
        xml.text("StackResourceDriftStatus", status);
        xml.optional("DriftStatusReason", stack.undetectable.get(&resource.logical_id));
        xml.members("PropertyDifferences", differences, |xml, it| {
            xml.text("PropertyPath", format_args!("/{}", it.property));
            xml.text("ExpectedValue", it.expected);
            xml.text("ActualValue", it.actual);
            xml.text("DifferenceType", "NOT_EQUAL");
        });
    })
}

fn detection_id(stack: &Stack) -> &str {
    stack.id.rsplit('/').next().unwrap_or_default()
}

fn checked(stack: &Stack) -> impl Iterator<Item = &Resource> {
    stack.record.built.resources.iter().filter(|it| it.kind != NESTED)
}

fn drift_of<'a>(
    fleet: &'a Fleet,
    stack: &'a Stack,
    resource: &'a Resource,
) -> (&'static str, Vec<Difference<'a>>) {
    if stack.undetectable.contains_key(&resource.logical_id) {
        return ("UNKNOWN", Vec::new());
    }
    let instance = fleet.instance(&resource.physical_id);
    if instance.is_some_and(|it| it.state == State::Terminated) {
        return ("DELETED", Vec::new());
    }
    let differences = resource.properties.iter().filter_map(|(property, expected)| {
        let of_instance = instance.filter(|_| property == "InstanceType").map(|it| &it.instance_type);
        let actual = of_instance.or(stack.drifted.get(&format!("{}/{property}", resource.logical_id)))?;
        (actual != expected).then_some(Difference { property, expected, actual })
    });
    let differences: Vec<_> = differences.collect();
    (if differences.is_empty() { "IN_SYNC" } else { "MODIFIED" }, differences)
}
