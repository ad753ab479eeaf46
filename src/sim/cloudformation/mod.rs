//! CloudFormation. It knows the rules of stacks and change sets, and little about any one type of
//! resource. A stack policy is kept, and not enforced.

mod change_sets;
mod details;
mod difference;
mod operation;
mod template;
mod yaml;

use std::collections::{BTreeMap, BTreeSet};

use self::template::Template;
use super::clock::after_millis;
use super::wire::{Answer, Paging, Refusal, Request, Service, Xml, query_body};
use super::{Fleet, Stack};

/// The real pages end at 1 MB, and no request can choose their length.
const PAGING: Paging = Paging { parameter: None, allowed: 100..=100, default: 100 };
const MAX_TEMPLATE_BYTES: usize = 51_200;

pub fn answer(request: &Request, fleet: &mut Fleet) -> Answer {
    match request.action.as_str() {
        "DescribeStacks" => describe(request, fleet),
        "CreateChangeSet" => change_sets::create(request, fleet),
        "DeleteChangeSet" => change_sets::delete(request, fleet),
        "DeleteStack" => delete(request, fleet),
        "DescribeChangeSet" => change_sets::describe(request, fleet),
        "DescribeStackDriftDetectionStatus" => details::drift_status(request, fleet),
        "DescribeStackEvents" => details::events(request, fleet),
        "DescribeStackResourceDrifts" => details::drifts(request, fleet),
        "DetectStackDrift" => details::detect_drift(request, fleet),
        "ExecuteChangeSet" => change_sets::execute(request, fleet),
        "GetStackPolicy" => details::policy(request, fleet),
        "GetTemplate" => details::template(request, fleet),
        "GetTemplateSummary" => details::summary(request, fleet),
        "ListChangeSets" => change_sets::list(request, fleet),
        "ListImports" => details::imports(request, fleet),
        "ListStackResources" => details::resources(request, fleet),
        "SetStackPolicy" => set_policy(request, fleet),
        "UpdateTerminationProtection" => update_protection(request, fleet),
        _ => Err(Refusal::unknown_action(request)),
    }
}

fn describe(request: &Request, fleet: &Fleet) -> Answer {
    let Some(name_or_id) = request.get("StackName") else {
        let live = fleet.stacks.iter().filter(|stack| !stack.is_deleted());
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
    if stack.is_deleted() || stack.status == "DELETE_IN_PROGRESS" {
        return Err(invalid(format!(
            "Termination protection cannot be updated on stack [{}] in the {} state.",
            stack.name, stack.status
        )));
    }
    stack.termination_protection = enable;
    Ok(query_body(request, |xml| xml.text("StackId", &stack.id)))
}

fn set_policy(request: &Request, fleet: &mut Fleet) -> Answer {
    let position = locate(fleet, request.require("StackName")?)?;
    fleet.stacks[position].policy = Some(request.require("StackPolicyBody")?.to_owned());
    Ok(query_body(request, |_| {}))
}

/// Deleting what is not there succeeds.
fn delete(request: &Request, fleet: &mut Fleet) -> Answer {
    if let Ok(position) = locate(fleet, request.require("StackName")?) {
        let stack = &fleet.stacks[position];
        if fleet.ancestors(stack).last().unwrap_or(stack).termination_protection {
            return Err(invalid(format!(
                "Stack [{}] cannot be deleted while TerminationProtection is enabled",
                stack.name
            )));
        }
        let ending = stack.record.operation.as_ref().and_then(|operation| operation.events.back());
        match ending.map(|event| event.status.starts_with("DELETE")) {
            Some(false) => {
                return Err(invalid(format!(
                    "Stack [{}] cannot be deleted while in status {}",
                    stack.name, stack.status
                )));
            }
            None if !stack.is_deleted() => {
                _ = fleet.delete_stack(position, after_millis(request.time, fleet.timing.read_lag))
            }
            _ => {}
        }
    }
    Ok(query_body(request, |_| {}))
}

fn given_template(request: &Request, fleet: &Fleet) -> Result<Option<Template>, Refusal> {
    let body = match (request.get("TemplateBody"), request.get("TemplateURL")) {
        (Some(body), _) if body.len() > MAX_TEMPLATE_BYTES => {
            return Err(invalid(format!(
                "Value at 'templateBody' must have length less than or equal to {MAX_TEMPLATE_BYTES}"
            )));
        }
        (Some(body), _) => body,
        (None, Some(url)) => {
            fleet.templates.get(url).ok_or_else(|| invalid("S3 error: Access Denied".into()))?
        }
        (None, None) => return Ok(None),
    };
    Template::parse(body).map(Some).map_err(invalid)
}

/// A deleted stack answers only to its id.
fn locate(fleet: &Fleet, name_or_id: &str) -> Result<usize, Refusal> {
    let mut stacks = fleet.stacks.iter();
    stacks
        .position(|it| it.id == name_or_id || (it.name == name_or_id && !it.is_deleted()))
        .ok_or_else(|| invalid(format!("Stack with id {name_or_id} does not exist")))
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
    xml.optional("LastUpdatedTime", stack.record.updated.map(|at| format!("{at:.3}")));
    xml.optional("RoleARN", stack.role.as_ref());
    xml.strings("Capabilities", &stack.capabilities);
    xml.strings("NotificationARNs", &stack.topics);
    xml.text("DisableRollback", false);
    xml.optional("ParentId", fleet.ancestors(stack).next().map(|it| &it.id));
    xml.optional("RootId", fleet.ancestors(stack).last().map(|it| &it.id));
    xml.element("DriftInformation", |xml| {
        xml.text("StackDriftStatus", &stack.drift);
    });
    write_parameters(xml, &stack.parameters, &stack.record.built.no_echo);
    xml.members("Outputs", &stack.record.built.outputs, |xml, output| {
        xml.text("OutputKey", &output.key);
        xml.text("OutputValue", &output.value);
        xml.optional("Description", output.description.as_ref());
        xml.optional("ExportName", output.export.as_ref());
    });
    write_pairs(xml, "Tags", "", &stack.tags);
}

fn write_parameters(xml: &mut Xml, parameters: &BTreeMap<String, String>, no_echo: &BTreeSet<String>) {
    let shown = |(key, value): (&String, &String)| {
        (key.clone(), if no_echo.contains(key) { "****".into() } else { value.clone() })
    };
    write_pairs(xml, "Parameters", "Parameter", &parameters.iter().map(shown).collect());
}

fn write_pairs(xml: &mut Xml, list: &str, prefix: &str, pairs: &BTreeMap<String, String>) {
    xml.members(list, pairs, |xml, (key, value)| {
        xml.text(&format!("{prefix}Key"), key);
        xml.text(&format!("{prefix}Value"), value);
    });
}
