//! CloudFormation: describing stacks and switching their termination protection.

use std::collections::BTreeMap;

use super::clock::{after, days};
use super::wire::{Answer, Paging, Refusal, Request, Service, Xml, query_body};
use super::{Fleet, Stack};

/// The real pages end at 1 MB, and no request can choose their length.
const PAGING: Paging = Paging { parameter: None, allowed: 100..=100, default: 100 };

pub fn answer(request: &Request, fleet: &mut Fleet) -> Answer {
    match request.action.as_str() {
        "DescribeStacks" => describe(request, fleet),
        "UpdateTerminationProtection" => update_protection(request, fleet),
        _ => Err(Refusal::unknown_action(request)),
    }
}

fn describe(request: &Request, fleet: &Fleet) -> Answer {
    let Some(name_or_id) = request.get("StackName") else {
        let live = fleet.stacks.iter().filter(|stack| !is_deleted(stack));
        let page = PAGING.page(request, fleet, live)?;
        // AWS leaves the protection flag out of this form.
        return Ok(query_body(request, |xml| {
            xml.members("Stacks", page.items, |xml, it| write_stack(xml, it, fleet));
            xml.optional("NextToken", page.next_token);
        }));
    };
    let stack = &fleet.stacks[locate(fleet, name_or_id)?];
    let root = fleet.ancestors(stack).last().unwrap_or(stack);
    Ok(query_body(request, |xml| {
        xml.members("Stacks", [stack], |xml, stack| {
            write_stack(xml, stack, fleet);
            xml.text("EnableTerminationProtection", root.termination_protection);
        });
    }))
}

fn update_protection(request: &Request, fleet: &mut Fleet) -> Answer {
    let enable = request.require("EnableTerminationProtection")? == "true";
    let position = locate(fleet, request.require("StackName")?)?;
    let stack = &mut fleet.stacks[position];
    if stack.parent.is_some() {
        return Err(invalid(format!(
            "Termination protection cannot be updated on nested stack [{}]. \
             Update it on the root stack instead.",
            stack.name
        )));
    }
    if is_deleted(stack) || stack.status == "DELETE_IN_PROGRESS" {
        return Err(invalid(format!(
            "Termination protection cannot be updated on stack [{}] in the {} state.",
            stack.name, stack.status
        )));
    }
    stack.termination_protection = enable;
    Ok(query_body(request, |xml| xml.text("StackId", &stack.id)))
}

/// A deleted stack answers only to its id.
fn locate(fleet: &Fleet, name_or_id: &str) -> Result<usize, Refusal> {
    let mut stacks = fleet.stacks.iter();
    stacks
        .position(|it| it.id == name_or_id || (it.name == name_or_id && !is_deleted(it)))
        .ok_or_else(|| invalid(format!("Stack with id {name_or_id} does not exist")))
}

fn is_deleted(stack: &Stack) -> bool {
    stack.status == "DELETE_COMPLETE"
}

fn invalid(message: String) -> Refusal {
    Refusal::invalid_value(Service::CloudFormation, message)
}

fn write_stack(xml: &mut Xml, stack: &Stack, fleet: &Fleet) {
    xml.text("StackId", &stack.id);
    xml.text("StackName", &stack.name);
    xml.optional("Description", stack.description.as_ref());
    xml.text("StackStatus", &stack.status);
    xml.optional("StackStatusReason", stack.status_reason.as_ref());
    let created = stack.created.unwrap_or_default();
    xml.time("CreationTime", created);
    if stack.status.starts_with("UPDATE_") {
        xml.time("LastUpdatedTime", after(created, days(stack.age_days / 10 * 9)));
    }
    xml.text("DisableRollback", false);
    xml.optional("ParentId", fleet.ancestors(stack).next().map(|it| &it.id));
    xml.optional("RootId", fleet.ancestors(stack).last().map(|it| &it.id));
    xml.element("DriftInformation", |xml| {
        xml.text("StackDriftStatus", &stack.drift);
    });
    write_pairs(xml, "Parameters", "Parameter", &stack.parameters);
    write_pairs(xml, "Outputs", "Output", &stack.outputs);
    write_pairs(xml, "Tags", "", &stack.tags);
}

fn write_pairs(xml: &mut Xml, list: &str, prefix: &str, pairs: &BTreeMap<String, String>) {
    xml.members(list, pairs, |xml, (key, value)| {
        xml.text(&format!("{prefix}Key"), key);
        xml.text(&format!("{prefix}Value"), value);
    });
}
