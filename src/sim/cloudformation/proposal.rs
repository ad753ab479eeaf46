//! CreateChangeSet: what a request proposes for a stack, and why it may be refused.

use super::{
    Pairs, check_name, difference::listed, evaluation, given_template, invalid, locate, transforms,
    validation,
};
use crate::sim::{
    Fleet, Stack,
    clock::after_millis,
    fleet::{Built, ChangeSet, Proposal},
    wire::{Answer, Refusal, Request, query_body, refuse_if},
};

const NO_CHANGES: &str =
    "The submitted information didn't contain changes. Submit different information to create a change set.";
const NO_CHANGES_WITH_TRANSFORM: &str = "No updates are to be performed.";
const MAX_TAGS: usize = 50;

pub fn create_change_set(request: &Request, fleet: &mut Fleet) -> Answer {
    let (stack_name, name) = (request.require("StackName")?, request.require("ChangeSetName")?);
    let creates = request.get("ChangeSetType") == Some("CREATE");
    check_name("changeSetName", name, |first| first.is_ascii_alphabetic())?;
    let found = locate(fleet, stack_name).ok();
    let blank = Stack { name: stack_name.into(), ..Stack::default() };
    let stack = found.map_or(&blank, |position| &fleet.stacks[position]);
    match found {
        Some(_) => check_ready(request, stack, name, creates)?,
        None if creates => check_name("stackName", stack_name, |first| first.is_ascii_alphabetic())?,
        None => return Err(invalid(format!("Stack [{stack_name}] does not exist"))),
    }
    let template = match (given_template(request, fleet)?, request.flag("UsePreviousTemplate")) {
        (Some(template), false) => template,
        (None, true) if !creates => {
            transforms::previous(&stack.template, &stack.parameters).map_err(invalid)?
        }
        _ => {
            let message =
                "Exactly one of TemplateBody, TemplateURL and UsePreviousTemplate must be specified.";
            return Err(invalid(message));
        }
    };
    let values = template.bind(&parameters(request, stack)?).map_err(invalid)?;
    let includes_nested = request.flag("IncludeNestedStacks");
    let mut errors = if includes_nested { validation::placeholders(fleet, &template)? } else { Vec::new() };
    let built = evaluation::build(&template, fleet, &stack.name, values);
    let mut failure = built.as_ref().err().cloned();
    let proposal = propose(request, stack, built.unwrap_or_default())?;
    if let Some(message) = lacking_capability(&proposal) {
        // A transform runs after the call has returned, so then the change set fails and not the call.
        refuse_if(template.transforms().is_empty(), "InsufficientCapabilitiesException", &message)?;
        failure = Some(message);
    }
    let changes = listed(fleet, found, &proposal, includes_nested);
    errors.extend(validation::name_conflicts(fleet, &changes, includes_nested));
    let is_empty = !creates
        && changes.is_empty()
        && (&proposal.tags, &proposal.topics) == (&stack.tags, &stack.topics)
        && proposal.built.outputs == stack.record.built.outputs;
    let no_changes = if template.transforms().is_empty() { NO_CHANGES } else { NO_CHANGES_WITH_TRANSFORM };
    let set = ChangeSet {
        name: name.to_owned(),
        id: fleet.change_set_arn(name, &format!("{} {}", request.id, request.time)),
        description: request.get("Description").map(str::to_owned),
        created: request.time,
        ready: after_millis(request.time, fleet.timing.change_set),
        failure: failure.or_else(|| is_empty.then(|| no_changes.to_owned())),
        errors,
        includes_nested,
        proposal,
        ..ChangeSet::default()
    };
    let position = found.unwrap_or_else(|| fleet.add_stack(stack_name, request.time));
    let stack = &mut fleet.stacks[position];
    let body = query_body(request, |xml| {
        xml.text("Id", &set.id);
        xml.text("StackId", &stack.id);
    });
    stack.change_sets.push(set);
    Ok(body)
}

fn check_ready(request: &Request, stack: &Stack, set_name: &str, creates: bool) -> Result<(), Refusal> {
    let Stack { name, id, status, .. } = stack;
    let is_stable = status.ends_with("_COMPLETE")
        && !matches!(status.as_str(), "ROLLBACK_COMPLETE" | "DELETE_COMPLETE")
        && stack.record.operation.is_none();
    let message =
        format!("Stack [{name}] already exists and cannot be created again with the changeSet [{set_name}].");
    request.invalid_if(creates && status != "REVIEW_IN_PROGRESS", message)?;
    let message = format!("Stack:{id} is in {status} state and can not be updated.");
    request.invalid_if(!creates && !is_stable, message)?;
    let exists = stack.change_sets.iter().any(|set| set.name == set_name);
    refuse_if(exists, "AlreadyExistsException", format!("ChangeSet {set_name} already exists"))
}

fn lacking_capability(proposal: &Proposal) -> Option<String> {
    let is_granted =
        |needed: &str| proposal.capabilities.iter().any(|it| it == needed || it == "CAPABILITY_NAMED_IAM");
    let needed = proposal.built.needs.iter().find(|needed| !is_granted(needed))?;
    Some(format!("Requires capabilities : [{needed}]"))
}

/// Tags, topics and the role stay if they are left out. An empty list removes them.
fn propose(request: &Request, stack: &Stack, built: Built) -> Result<Proposal, Refusal> {
    let (mut tags, topics) = (tags(request)?, request.owned_list("NotificationARNs.member"));
    let keeps_tags = tags.is_empty() && request.get("Tags").is_none();
    // No request can remove the tags that AWS reserves.
    tags.extend(stack.tags.clone().into_iter().filter(|(key, _)| key.starts_with("aws:")));
    let keeps_topics = topics.is_empty() && request.get("NotificationARNs").is_none();
    Ok(Proposal {
        built,
        tags: if keeps_tags { stack.tags.clone() } else { tags },
        topics: if keeps_topics { stack.topics.clone() } else { topics },
        capabilities: request.owned_list("Capabilities.member"),
        role: request.get("RoleARN").map(str::to_owned).or(stack.role.clone()),
        on_failure: request.get("OnStackFailure").map(str::to_owned),
    })
}

fn parameters(request: &Request, stack: &Stack) -> Result<Pairs, Refusal> {
    let parameter = |entry: String| {
        let key = request.field(&entry, "ParameterKey").unwrap_or_default();
        let keeps = request.field(&entry, "UsePreviousValue") == Some("true");
        match (request.field(&entry, "ParameterValue"), stack.parameters.get(key)) {
            (Some(value), _) if !keeps => Ok((key.to_owned(), value.to_owned())),
            (None, Some(previous)) if keeps => Ok((key.to_owned(), previous.clone())),
            _ => Err(invalid(format!(
                "Invalid input for parameter key {key}. Give a value, \
                 or usePreviousValue for a key of the previous template"
            ))),
        }
    };
    request.entries("Parameters.member").into_iter().map(parameter).collect()
}

fn tags(request: &Request) -> Result<Pairs, Refusal> {
    let fits = |text: &str, longest| {
        (1..=longest).contains(&text.chars().count()) && !text.to_lowercase().starts_with("aws:")
    };
    let tag = |entry: &String| {
        let [key, value] = ["Key", "Value"].map(|name| request.field(entry, name).unwrap_or_default());
        request.invalid_if(!fits(key, 128) || !fits(value, 256), format!("Tag [{key}] is not valid"))?;
        Ok((key.to_owned(), value.to_owned()))
    };
    let entries = request.entries("Tags.member");
    let message = format!("Value at 'tags' must have length less than or equal to {MAX_TAGS}");
    request.invalid_if(entries.len() > MAX_TAGS, message)?;
    entries.iter().map(tag).collect()
}
