//! Describing, protecting and deleting stacks.

use super::{PAGING, invalid, locate, named, operation, write_pairs, write_parameters};
use crate::sim::{
    Fleet, Stack,
    clock::after_millis,
    wire::{Answer, Request, Xml, query_body},
};

pub fn describe(request: &Request, fleet: &Fleet) -> Answer {
    if request.get("StackName").is_none() {
        let live = fleet.stacks.iter().filter(|stack| !stack.is_deleted());
        let page = PAGING.page(request, fleet, live)?;
        // AWS leaves the protection flag out of this form.
        return page.query_body(request, "Stacks", |xml, stack| write_stack(xml, stack, fleet));
    }
    let stack = named(request, fleet)?;
    Ok(query_body(request, |xml| {
        xml.members("Stacks", [stack], |xml, stack| {
            write_stack(xml, stack, fleet);
            xml.text("EnableTerminationProtection", fleet.root_of(stack).termination_protection);
        });
    }))
}

pub fn update_protection(request: &Request, fleet: &mut Fleet) -> Answer {
    let enable = request.require("EnableTerminationProtection")? == "true";
    let position = locate(fleet, request.require("StackName")?)?;
    let stack = &mut fleet.stacks[position];
    let Stack { name, status, .. } = &*stack;
    let message = format!(
        "Termination protection cannot be updated on nested stack [{name}]. Update it on the root stack instead."
    );
    request.invalid_if(stack.parent.is_some(), message)?;
    let message =
        format!("Termination protection cannot be updated on stack [{name}] in the {status} state.");
    request.invalid_if(stack.is_deleted() || status == "DELETE_IN_PROGRESS", message)?;
    stack.termination_protection = enable;
    Ok(query_body(request, |xml| xml.text("StackId", &stack.id)))
}

pub fn set_policy(request: &Request, fleet: &mut Fleet) -> Answer {
    let position = locate(fleet, request.require("StackName")?)?;
    fleet.stacks[position].policy = Some(request.require("StackPolicyBody")?.to_owned());
    Ok(query_body(request, |_| {}))
}

pub fn cancel_update(request: &Request, fleet: &mut Fleet) -> Answer {
    let position = locate(fleet, request.require("StackName")?)?;
    let message = "CancelUpdateStack cannot be called from current stack status";
    request.invalid_if(fleet.stacks[position].status != "UPDATE_IN_PROGRESS", message)?;
    operation::cancel(fleet, position, request.time);
    Ok(query_body(request, |_| {}))
}

/// Deleting what is not there succeeds.
pub fn delete(request: &Request, fleet: &mut Fleet) -> Answer {
    let done = Ok(query_body(request, |_| {}));
    let Ok(position) = locate(fleet, request.require("StackName")?) else { return done };
    let stack = &fleet.stacks[position];
    let refuse =
        |condition: &str| Err(invalid(format!("Stack [{}] cannot be deleted while {condition}", stack.name)));
    if fleet.root_of(stack).termination_protection {
        return refuse("TerminationProtection is enabled");
    }
    match stack.record.operation.as_ref().and_then(|operation| operation.events.back()) {
        _ if stack.status == "CREATE_IN_PROGRESS" => _ = operation::delete(fleet, position, request.time),
        Some(last) if !last.status.starts_with("DELETE") => {
            return refuse(&format!("in status {}", stack.status));
        }
        None if !stack.is_deleted() => {
            let begins = after_millis(request.time, fleet.timing.read_lag);
            operation::delete(fleet, position, begins);
        }
        _ => {}
    }
    done
}

fn write_stack(xml: &mut Xml, stack: &Stack, fleet: &Fleet) {
    xml.text("StackId", &stack.id);
    xml.text("StackName", &stack.name);
    xml.optional("Description", stack.description.as_ref());
    xml.text("StackStatus", &stack.status);
    xml.optional("StackStatusReason", stack.status_reason.as_ref());
    xml.time("CreationTime", stack.created.unwrap_or_default());
    xml.optional("LastUpdatedTime", stack.record.updated.map(|at| format!("{at:.3}")));
    xml.optional("RoleARN", stack.role.as_ref());
    xml.strings("Capabilities", &stack.capabilities);
    xml.strings("NotificationARNs", &stack.topics);
    xml.text("DisableRollback", false);
    xml.optional("ParentId", fleet.ancestors(stack).next().map(|it| &it.id));
    xml.optional("RootId", fleet.ancestors(stack).last().map(|it| &it.id));
    xml.element("DriftInformation", |xml| xml.text("StackDriftStatus", &stack.drift));
    write_parameters(xml, &stack.parameters, &stack.record.built.no_echo);
    xml.members("Outputs", &stack.record.built.outputs, |xml, output| {
        xml.text("OutputKey", &output.key);
        xml.text("OutputValue", &output.value);
        xml.optional("Description", output.description.as_ref());
        xml.optional("ExportName", output.export.as_ref());
    });
    write_pairs(xml, "Tags", "", &stack.tags);
}
