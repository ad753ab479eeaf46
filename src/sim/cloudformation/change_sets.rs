//! Making, describing, executing and deleting change sets.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::difference::{Change, changes, recreation};
use super::{PAGING, given_template, invalid, locate, write_pairs, write_parameters};
use crate::sim::clock::after_millis;
use crate::sim::fleet::{Built, ChangeSet, Proposal};
use crate::sim::wire::{Answer, Refusal, Request, Xml, query_body};
use crate::sim::{Fleet, Stack};

const NO_CHANGES: &str =
    "The submitted information didn't contain changes. Submit different information to create a change set.";
/// Joins the id of a change set to the logical ids of the nested stacks on the way to a child's.
const NESTING: char = '~';

pub fn create(request: &Request, fleet: &mut Fleet) -> Answer {
    let (stack_name, name) = (request.require("StackName")?, request.require("ChangeSetName")?);
    let creates = request.get("ChangeSetType") == Some("CREATE");
    let found = match locate(fleet, stack_name) {
        Err(_) if creates => None,
        Err(_) => return Err(invalid(format!("Stack [{stack_name}] does not exist"))),
        Ok(position) => Some(position),
    };
    let stack = found
        .map_or_else(|| Stack { name: stack_name.into(), ..Stack::default() }, |at| fleet.stacks[at].clone());
    let is_stable = stack.status.ends_with("_COMPLETE")
        && !matches!(&*stack.status, "ROLLBACK_COMPLETE" | "DELETE_COMPLETE");
    if creates && found.is_some() && stack.status != "REVIEW_IN_PROGRESS" {
        return Err(invalid(format!(
            "Stack [{stack_name}] already exists and cannot be created again with the changeSet [{name}]."
        )));
    } else if !creates && (!is_stable || stack.record.operation.is_some()) {
        return Err(invalid(format!(
            "Stack:{} is in {} state and can not be updated.",
            stack.id, stack.status
        )));
    } else if stack.change_sets.iter().any(|set| set.name == name) {
        return Err(Refusal::new("AlreadyExistsException", format!("ChangeSet {name} already exists")));
    }
    let template = match (given_template(request, fleet)?, request.flag("UsePreviousTemplate")) {
        (Some(template), false) => template,
        (None, true) if !creates => super::Template::parse(&stack.template).map_err(invalid)?,
        _ => {
            return Err(invalid(
                "Exactly one of TemplateBody, TemplateURL and UsePreviousTemplate must be specified.".into(),
            ));
        }
    };
    let built =
        template.build(fleet, &stack.name, template.bind(&parameters(request, &stack)?).map_err(invalid)?);
    let list = |name: &str| {
        request.list(&format!("{name}.member")).into_iter().map(str::to_owned).collect::<Vec<_>>()
    };
    let capabilities = list("Capabilities");
    let covered =
        |needed: &&String| capabilities.iter().any(|it| it == *needed || it == "CAPABILITY_NAMED_IAM");
    if let Some(needed) = built.iter().flat_map(|built| &built.needs).find(|needed| !covered(needed)) {
        return Err(Refusal::new(
            "InsufficientCapabilitiesException",
            format!("Requires capabilities : [{needed}]"),
        ));
    }
    let topics = list("NotificationARNs");
    let proposal = Proposal {
        built: built.clone().unwrap_or_default(),
        tags: tags(request)?.unwrap_or_else(|| stack.tags.clone()),
        capabilities,
        role: request.get("RoleARN").map(str::to_owned).or(stack.role.clone()),
        topics: if topics.is_empty() && request.get("NotificationARNs").is_none() {
            stack.topics.clone()
        } else {
            topics
        },
        on_failure: request.get("OnStackFailure").map(str::to_owned),
    };
    let is_empty = !creates
        && changes(fleet, found, &proposal.built, &proposal.tags).is_empty()
        && (&proposal.tags, &proposal.topics) == (&stack.tags, &stack.topics)
        && proposal.built.outputs == stack.record.built.outputs;
    let position = found.unwrap_or_else(|| fleet.add_stack(stack_name, request.time));
    let set = ChangeSet {
        name: name.to_owned(),
        id: fleet.change_set_arn(name, &format!("{} {}", request.id, request.time)),
        description: request.get("Description").map(str::to_owned),
        created: request.time,
        ready: after_millis(request.time, fleet.timing.change_set),
        failure: built.err().or_else(|| is_empty.then(|| NO_CHANGES.to_owned())),
        includes_nested: request.flag("IncludeNestedStacks"),
        proposal,
        ..ChangeSet::default()
    };
    let stack = &mut fleet.stacks[position];
    stack.change_sets.push(set.clone());
    Ok(query_body(request, |xml| {
        xml.text("Id", &set.id);
        xml.text("StackId", &stack.id);
    }))
}

fn parameters(request: &Request, stack: &Stack) -> Result<BTreeMap<String, String>, Refusal> {
    let parameter = |entry: String| {
        let key = request.field(&entry, "ParameterKey").unwrap_or_default();
        let keeps = request.field(&entry, "UsePreviousValue") == Some("true");
        match (request.field(&entry, "ParameterValue"), stack.parameters.get(key)) {
            (Some(value), _) if !keeps => Ok((key.to_owned(), value.to_owned())),
            (None, Some(previous)) if keeps => Ok((key.to_owned(), previous.clone())),
            _ => Err(invalid(format!(
                "Invalid input for parameter key {key}. Give a value, or usePreviousValue for a key of the previous template"
            ))),
        }
    };
    request.entries("Parameters.member").into_iter().map(parameter).collect()
}

/// `None` keeps the stack's, while an empty list removes them.
fn tags(request: &Request) -> Result<Option<BTreeMap<String, String>>, Refusal> {
    let tag =
        |entry: String| match ["Key", "Value"].map(|name| request.field(&entry, name).unwrap_or_default()) {
            [key, value] if value.is_empty() || key.to_lowercase().starts_with("aws:") => {
                Err(invalid(format!("Tag [{key}] is not valid")))
            }
            [key, value] => Ok((key.to_owned(), value.to_owned())),
        };
    let tags: BTreeMap<_, _> =
        request.entries("Tags.member").into_iter().map(tag).collect::<Result<_, _>>()?;
    Ok((!tags.is_empty() || request.get("Tags").is_some()).then_some(tags))
}

/// The places of the stack and of its change set.
pub fn find(request: &Request, fleet: &Fleet) -> Result<(usize, usize), Refusal> {
    let asked = request.require("ChangeSetName")?;
    let root = asked.split(NESTING).next().unwrap_or(asked);
    let named =
        if root.starts_with("arn:") { None } else { Some(locate(fleet, request.require("StackName")?)?) };
    let within = |(position, stack): (usize, &Stack)| {
        Some((
            position,
            stack
                .change_sets
                .iter()
                .position(|set| set.id == root || (named == Some(position) && set.name == root))?,
        ))
    };
    let missing =
        || Refusal::with_status(404, "ChangeSetNotFound", format!("ChangeSet [{asked}] does not exist"));
    fleet.stacks.iter().enumerate().find_map(within).ok_or_else(missing)
}

fn status(set: &ChangeSet, now: Timestamp) -> (&'static str, &'static str) {
    match () {
        () if now < set.ready => ("CREATE_IN_PROGRESS", "UNAVAILABLE"),
        () if set.failure.is_some() => ("FAILED", "UNAVAILABLE"),
        () => ("CREATE_COMPLETE", "AVAILABLE"),
    }
}

fn wrong_status(set: &ChangeSet, verb: &str, status: &str) -> Refusal {
    Refusal::new(
        "InvalidChangeSetStatus",
        format!("ChangeSet [{}] cannot be {verb} in its current status of [{status}]", set.id),
    )
}

pub fn delete(request: &Request, fleet: &mut Fleet) -> Answer {
    let (stack, place) = find(request, fleet)?;
    let sets = &mut fleet.stacks[stack].change_sets;
    if request.time < sets[place].ready {
        return Err(wrong_status(&sets[place], "deleted", "CREATE_IN_PROGRESS"));
    }
    sets.remove(place);
    Ok(query_body(request, |_| {}))
}

pub fn execute(request: &Request, fleet: &mut Fleet) -> Answer {
    let token = request.get("ClientRequestToken").map(str::to_owned);
    let named = request.get("StackName").and_then(|name| locate(fleet, name).ok());
    if named
        .zip(token.as_ref())
        .is_some_and(|(stack, token)| fleet.stacks[stack].record.tokens.contains(token))
    {
        return Err(Refusal::new("TokenAlreadyExistsException", "The client request token has been used"));
    }
    let (stack, place) = find(request, fleet)?;
    let set = fleet.stacks[stack].change_sets[place].clone();
    if let (status, "UNAVAILABLE") = status(&set, request.time) {
        return Err(wrong_status(&set, "executed", status));
    }
    if set.proposal.on_failure.is_some() && request.get("DisableRollback").is_some() {
        return Err(invalid("Either DisableRollback or OnStackFailure can be specified, not both.".into()));
    }
    fleet.stacks[stack].record.tokens.extend(token);
    fleet.deploy(stack, set.proposal, after_millis(request.time, fleet.timing.read_lag));
    Ok(query_body(request, |_| {}))
}

pub fn list(request: &Request, fleet: &Fleet) -> Answer {
    let stack = &fleet.stacks[locate(fleet, request.require("StackName")?)?];
    let page = PAGING.page(request, fleet, &stack.change_sets)?;
    Ok(query_body(request, |xml| {
        xml.members("Summaries", page.items, |xml, set| write_summary(xml, set, stack, request.time));
        xml.optional("NextToken", page.next_token);
    }))
}

fn write_summary(xml: &mut Xml, set: &ChangeSet, stack: &Stack, now: Timestamp) {
    let (status, execution) = status(set, now);
    xml.text("StackId", &stack.id);
    xml.text("StackName", &stack.name);
    xml.text("ChangeSetId", &set.id);
    xml.text("ChangeSetName", &set.name);
    xml.optional("Description", set.description.as_ref());
    xml.time("CreationTime", set.created);
    xml.text("Status", status);
    xml.text("ExecutionStatus", execution);
    xml.optional("StatusReason", set.failure.as_ref().filter(|_| status == "FAILED"));
}

pub fn describe(request: &Request, fleet: &Fleet) -> Answer {
    let (position, place) = find(request, fleet)?;
    let (stack, asked) = (&fleet.stacks[position], request.require("ChangeSetName")?);
    let set = &stack.change_sets[place];
    let mut built: Built = set.proposal.built.clone();
    let mut all = changes(fleet, Some(position), &built, &set.proposal.tags);
    all.retain(|_| status(set, request.time).1 == "AVAILABLE");
    let mut id = set.id.clone();
    for name in asked.split(NESTING).skip(1) {
        let child = all.into_iter().find(|change| change.resource().logical_id == name);
        (built, all) = child.and_then(|it| Some((*it.after?.nested?, it.nested))).unwrap_or_default();
        id = format!("{id}{NESTING}{name}");
    }
    let page = PAGING.page(request, fleet, &all)?;
    Ok(query_body(request, |xml| {
        write_summary(xml, &ChangeSet { id: id.clone(), ..set.clone() }, stack, request.time);
        write_parameters(xml, &built.parameters, &built.no_echo);
        write_pairs(xml, "Tags", "", &set.proposal.tags);
        xml.strings("Capabilities", &set.proposal.capabilities);
        xml.optional("OnStackFailure", set.proposal.on_failure.as_ref());
        xml.members("Changes", page.items, |xml, change| {
            xml.text("Type", "Resource");
            xml.element("ResourceChange", |xml| {
                let has_child =
                    set.includes_nested && change.after.as_ref().is_some_and(|it| it.nested.is_some());
                xml.optional(
                    "ChangeSetId",
                    has_child.then(|| format!("{id}{NESTING}{}", change.resource().logical_id)),
                );
                write_change(xml, change, request.flag("IncludePropertyValues"));
            });
        });
        xml.optional("NextToken", page.next_token);
    }))
}

/// Values that come from NoEcho parameters are in the clear, since AWS does not promise otherwise.
fn write_change(xml: &mut Xml, change: &Change, with_values: bool) {
    xml.text("LogicalResourceId", &change.resource().logical_id);
    xml.text("ResourceType", &change.resource().kind);
    let (before, after) = match (&change.before, &change.after) {
        (Some(before), Some(after)) => (before, after),
        (Some(before), None) => {
            xml.text("PolicyAction", before.deletion_policy.as_deref().unwrap_or("Delete"));
            return xml.text("Action", "Remove");
        }
        (None, _) => return xml.text("Action", "Add"),
    };
    xml.text("Action", "Modify");
    let maybe = change.properties.iter().any(|property| recreation(property) == "Conditionally");
    xml.text(
        "Replacement",
        if change.replaces() {
            "True"
        } else if maybe {
            "Conditional"
        } else {
            "False"
        },
    );
    xml.optional(
        "PolicyAction",
        change
            .replaces()
            .then(|| format!("ReplaceAnd{}", after.replace_policy.as_deref().unwrap_or("Delete"))),
    );
    let mut details = Vec::from_iter(change.retagged.then_some((None, None)));
    for property in &change.properties {
        let causes = after.causes.get(property).into_iter().flatten().map(Some);
        details.extend(causes.chain([None]).map(|cause| (Some(property), cause)));
    }
    xml.members("Details", details, |xml, (property, cause)| {
        xml.text("ChangeSource", if cause.is_some() { "ParameterReference" } else { "DirectModification" });
        xml.optional("CausingEntity", cause);
        xml.element("Target", |xml| {
            xml.text("Attribute", if property.is_some() { "Properties" } else { "Tags" });
            xml.optional("Name", property);
            xml.text("RequiresRecreation", property.map_or("Never", |it| recreation(it)));
            if let Some(property) = property.filter(|_| with_values) {
                xml.text("Path", format!("/Properties/{property}"));
                xml.optional("BeforeValue", before.properties.get(property));
                xml.optional("AfterValue", after.properties.get(property));
            }
        });
    });
}
