//! Listing, describing, executing and deleting change sets.

use jiff::Timestamp;

use super::{
    PAGING, change_xml::write_change, check_name, difference::listed, locate, named, operation, validation,
    write_pairs, write_parameters,
};
use crate::sim::{
    Fleet, Stack,
    clock::after_millis,
    fleet::ChangeSet,
    wire::{Answer, Refusal, Request, Xml, query_body, refuse_if},
};

/// Joins the id of a change set to the logical ids of the nested stacks on the way to a child's.
pub const NESTING: char = '~';

/// Also returns the position of its stack. An executed change set is found by name only while it runs.
pub fn find<'a>(request: &Request, fleet: &'a Fleet) -> Result<(usize, &'a ChangeSet), Refusal> {
    let asked = request.require("ChangeSetName")?;
    let root = asked.split(NESTING).next().unwrap_or(asked);
    let found = if root.starts_with("arn:") {
        fleet.stacks.iter().enumerate().find_map(|(position, stack)| {
            let mut sets = stack.change_sets.iter().chain(&stack.record.executed);
            Some((position, sets.find(|set| set.id == root)?))
        })
    } else {
        let position = locate(fleet, request.require("StackName")?)?;
        let stack = &fleet.stacks[position];
        let executing = stack.record.executed.iter().filter(|_| stack.record.operation.is_some());
        stack.change_sets.iter().chain(executing).find(|set| set.name == root).map(|set| (position, set))
    };
    let message = format!("ChangeSet [{asked}] does not exist");
    found.ok_or_else(|| Refusal::with_status(404, "ChangeSetNotFound", message))
}

fn status(set: &ChangeSet, now: Timestamp) -> &'static str {
    match () {
        () if now < set.ready => "CREATE_IN_PROGRESS",
        () if set.failure.is_some() || !set.errors.is_empty() => "FAILED",
        () => "CREATE_COMPLETE",
    }
}

fn execution_status(set: &ChangeSet, stack: &Stack, now: Timestamp) -> &'static str {
    if status(set, now) != "CREATE_COMPLETE" {
        "UNAVAILABLE"
    } else if stack.record.executed.as_ref().is_none_or(|it| it.id != set.id) {
        "AVAILABLE"
    } else if stack.record.operation.is_some() {
        "EXECUTE_IN_PROGRESS"
    } else if matches!(stack.status.as_str(), "CREATE_COMPLETE" | "UPDATE_COMPLETE") {
        "EXECUTE_COMPLETE"
    } else {
        "EXECUTE_FAILED"
    }
}

fn wrong_status(set: &ChangeSet, verb: &str, status: &str) -> Refusal {
    let message = format!("ChangeSet [{}] cannot be {verb} in its current status of [{status}]", set.id);
    Refusal::new("InvalidChangeSetStatus", message)
}

pub fn delete(request: &Request, fleet: &mut Fleet) -> Answer {
    let (position, set) = find(request, fleet)?;
    let statuses = [status(set, request.time), execution_status(set, &fleet.stacks[position], request.time)];
    if let Some(busy) = statuses.iter().find(|status| status.ends_with("_IN_PROGRESS")) {
        return Err(wrong_status(set, "deleted", busy));
    }
    let id = set.id.clone();
    let stack = &mut fleet.stacks[position];
    stack.change_sets.retain(|set| set.id != id);
    stack.record.executed.take_if(|set| set.id == id);
    Ok(query_body(request, |_| {}))
}

pub fn execute(request: &Request, fleet: &mut Fleet) -> Answer {
    let token = request.get("ClientRequestToken");
    if let Some(token) = token {
        check_name("clientRequestToken", token, |first| first.is_ascii_alphanumeric())?;
        let is_used = named(request, fleet).is_ok_and(|stack| stack.record.tokens.contains(token));
        refuse_if(is_used, "TokenAlreadyExistsException", "The client request token has been used")?;
    }
    let (position, set) = find(request, fleet)?;
    match execution_status(set, &fleet.stacks[position], request.time) {
        "AVAILABLE" => {}
        "UNAVAILABLE" => return Err(wrong_status(set, "executed", status(set, request.time))),
        executed => return Err(wrong_status(set, "executed", executed)),
    }
    let set = set.clone();
    let mut proposal = set.proposal.clone();
    let (has_rule, disable_rollback) = (proposal.on_failure.is_some(), request.get("DisableRollback"));
    let message = "Either DisableRollback or OnStackFailure can be specified, not both.";
    request.invalid_if(has_rule && disable_rollback.is_some(), message)?;
    // The API's stated default is not to roll back.
    if !has_rule && matches!(disable_rollback, None | Some("true")) {
        proposal.on_failure = Some("DO_NOTHING".into());
    }
    let begins = after_millis(request.time, fleet.timing.read_lag);
    operation::deploy(fleet, position, proposal, begins);
    let record = &mut fleet.stacks[position].record;
    for event in record.operation.iter_mut().flat_map(|operation| &mut operation.events) {
        event.token = token.map(str::to_owned);
    }
    record.tokens.extend(token.map(str::to_owned));
    record.executed = Some(set);
    Ok(query_body(request, |_| {}))
}

pub fn list(request: &Request, fleet: &Fleet) -> Answer {
    let stack = named(request, fleet)?;
    PAGING.page(request, fleet, &stack.change_sets)?.query_body(request, "Summaries", |xml, set| {
        write_summary(xml, &set.id, set, stack, request.time);
        xml.optional("StatusReason", reason(&set.id, set, request.time));
    })
}

fn write_summary(xml: &mut Xml, id: &str, set: &ChangeSet, stack: &Stack, now: Timestamp) {
    xml.text("StackId", &stack.id);
    xml.text("StackName", &stack.name);
    xml.text("ChangeSetId", id);
    xml.text("ChangeSetName", &set.name);
    xml.optional("Description", set.description.as_ref());
    xml.time("CreationTime", set.created);
    xml.text("Status", status(set, now));
    xml.text("ExecutionStatus", execution_status(set, stack, now));
    xml.text("IncludeNestedStacks", set.includes_nested);
}

fn reason(id: &str, set: &ChangeSet, now: Timestamp) -> Option<String> {
    validation::reason(id, set).or_else(|| set.failure.clone()).filter(|_| status(set, now) == "FAILED")
}

pub fn describe(request: &Request, fleet: &Fleet) -> Answer {
    let (position, set) = find(request, fleet)?;
    let mut built = set.proposal.built.clone();
    let mut all = match status(set, request.time) {
        "CREATE_COMPLETE" => listed(fleet, Some(position), &set.proposal, set.includes_nested),
        _ => Vec::new(),
    };
    let mut id = set.id.clone();
    for name in request.require("ChangeSetName")?.split(NESTING).skip(1) {
        let child = all.into_iter().find(|change| change.resource.logical_id == name);
        (built, all) = child.and_then(|it| Some((*it.after?.nested?, it.nested))).unwrap_or_default();
        id = format!("{id}{NESTING}{name}");
    }
    // With IncludePropertyValues, AWS omits changes whose values it cannot resolve, and the failure reason.
    let with_values = request.flag("IncludePropertyValues");
    let (dropped, all): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|it| with_values && it.has_opaque_values());
    let warning = dropped.first().map(|change| {
        format!(
            "[WARN] --include-property-values option can return incomplete ChangeSet data because: \
             Logical Id: {}, failed property validation",
            change.resource.logical_id
        )
    });
    let page = PAGING.page(request, fleet, &all)?;
    Ok(query_body(request, |xml| {
        write_summary(xml, &id, set, &fleet.stacks[position], request.time);
        xml.optional("StatusReason", if with_values { warning } else { reason(&id, set, request.time) });
        write_parameters(xml, &built.parameters, &built.no_echo);
        write_pairs(xml, "Tags", "", &set.proposal.tags);
        xml.strings("Capabilities", &set.proposal.capabilities);
        xml.optional("OnStackFailure", set.proposal.on_failure.as_ref());
        xml.members("Changes", page.items, |xml, change| {
            xml.text("Type", "Resource");
            xml.element("ResourceChange", |xml| {
                if set.includes_nested && change.after.as_ref().is_some_and(|it| it.nested.is_some()) {
                    xml.text("ChangeSetId", format_args!("{id}{NESTING}{}", change.resource.logical_id));
                }
                write_change(xml, change, with_values);
            });
        });
        xml.optional("NextToken", page.next_token);
    }))
}
