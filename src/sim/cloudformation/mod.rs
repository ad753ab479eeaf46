//! CloudFormation. It knows the rules of stacks and change sets, and little about any one type of
//! resource. A stack policy is kept, and not enforced.

mod change_sets;
mod change_xml;
mod compute;
mod details;
mod difference;
mod drift;
mod evaluation;
mod operation;
mod outcome;
mod proposal;
mod seed;
mod stacks;
mod template;
mod transforms;
mod validation;
mod yaml;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
};

use jiff::Timestamp;

use self::template::Template;
use super::{
    Fleet, Stack,
    fleet::Resource,
    wire::{Answer, Paging, Refusal, Request, Service, Xml},
};

/// The real pages end at 1 MB, and no request can choose their length.
const PAGING: Paging = Paging { parameter: None, allowed: 100..=100, default: 100 };
const MAX_TEMPLATE_BYTES: usize = 51_200;
const MAX_NAME_LEN: usize = 128;

/// Parameters or tags, by key.
type Pairs = BTreeMap<String, String>;

pub fn answer(request: &Request, fleet: &mut Fleet) -> Answer {
    match request.action.as_str() {
        "DescribeStacks" => stacks::describe(request, fleet),
        "CancelUpdateStack" => stacks::cancel_update(request, fleet),
        "CreateChangeSet" => proposal::create_change_set(request, fleet),
        "DeleteChangeSet" => change_sets::delete(request, fleet),
        "DeleteStack" => stacks::delete(request, fleet),
        "DescribeChangeSet" => change_sets::describe(request, fleet),
        "DescribeEvents" => validation::events(request, fleet),
        "DescribeStackDriftDetectionStatus" => drift::status(request, fleet),
        "DescribeStackEvents" => details::events(request, fleet),
        "DescribeStackResourceDrifts" => drift::resources(request, fleet),
        "DetectStackDrift" => drift::detect(request, fleet),
        "ExecuteChangeSet" => change_sets::execute(request, fleet),
        "GetStackPolicy" => details::policy(request, fleet),
        "GetTemplate" => details::template(request, fleet),
        "GetTemplateSummary" => details::summary(request, fleet),
        "ListChangeSets" => change_sets::list(request, fleet),
        "ListImports" => details::imports(request, fleet),
        "ListStackResources" => details::resources(request, fleet),
        "SetStackPolicy" => stacks::set_policy(request, fleet),
        "UpdateTerminationProtection" => stacks::update_protection(request, fleet),
        _ => Err(Refusal::unknown_action(request)),
    }
}

/// Builds the stacks of a fleet file, and applies the events that are due.
pub fn advance(fleet: &mut Fleet, now: Timestamp) {
    for stack in 0..fleet.stacks.len() {
        if !fleet.stacks[stack].record.is_built {
            seed::build(fleet, stack, now);
        }
        outcome::advance(fleet, stack, now);
    }
}

fn given_template(request: &Request, fleet: &Fleet) -> Result<Option<Template>, Refusal> {
    let body = match (request.get("TemplateBody"), request.get("TemplateURL")) {
        (Some(body), _) if body.len() > MAX_TEMPLATE_BYTES => {
            return Err(invalid(format!(
                "Value '{body}' at 'templateBody' must have length less than or equal to {MAX_TEMPLATE_BYTES}"
            )));
        }
        (Some(body), _) => body,
        (None, Some(url)) => fleet.templates.get(url).ok_or_else(|| invalid("S3 error: Access Denied"))?,
        (None, None) => return Ok(None),
    };
    Template::parse(body).map(Some).map_err(invalid)
}

/// A deleted stack is found only by its id.
fn locate(fleet: &Fleet, name_or_id: &str) -> Result<usize, Refusal> {
    let matches = |it: &Stack| it.id == name_or_id || (it.name == name_or_id && !it.is_deleted());
    let missing = || invalid(format!("Stack with id {name_or_id} does not exist"));
    fleet.stacks.iter().position(matches).ok_or_else(missing)
}

fn named<'a>(request: &Request, fleet: &'a Fleet) -> Result<&'a Stack, Refusal> {
    Ok(&fleet.stacks[locate(fleet, request.require("StackName")?)?])
}

/// For the names of stacks and change sets, and for request tokens.
fn check_name(parameter: &str, name: &str, first: fn(char) -> bool) -> Result<(), Refusal> {
    let is_plain = name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-');
    if is_plain && name.starts_with(first) && name.len() <= MAX_NAME_LEN {
        return Ok(());
    }
    Err(invalid(format!("Value '{name}' at '{parameter}' failed to satisfy constraint")))
}

fn invalid(message: impl Display) -> Refusal {
    Refusal::invalid_value(Service::CloudFormation, message)
}

fn write_parameters(xml: &mut Xml, parameters: &Pairs, no_echo: &BTreeSet<String>) {
    let shown = |(key, value): (&String, &String)| {
        (key.clone(), if no_echo.contains(key) { "****".into() } else { value.clone() })
    };
    write_pairs(xml, "Parameters", "Parameter", &parameters.iter().map(shown).collect());
}

fn write_pairs(xml: &mut Xml, list: &str, prefix: &str, pairs: &Pairs) {
    xml.members(list, pairs, |xml, (key, value)| {
        xml.text(&format!("{prefix}Key"), key);
        xml.text(&format!("{prefix}Value"), value);
    });
}

fn write_resource(xml: &mut Xml, resource: &Resource) {
    xml.text("LogicalResourceId", &resource.logical_id);
    xml.text("PhysicalResourceId", &resource.physical_id);
    xml.text("ResourceType", &resource.kind);
}
