//! Plans a change to a stack, and puts its steps in order.

mod capabilities;
mod change_sets;
mod create;
mod data;
mod delete;
mod deploy;
mod desired;
mod failure;
mod fields;
mod inputs;
mod managed_by;
mod operation;
mod parameters;
mod resend_template;
mod resize;
mod resume;
mod rules;
mod scratch_change_set;
mod status;
mod undo;
mod validate;
mod watch;

use std::collections::BTreeSet;

use super::{
    Kind,
    common::{checks, protection, selection::Selection},
};
use crate::model::{
    Change, Code, Edit, Error, Field, Form, Known, Lookup, Power, Protection, Read, ResourceKey, Scope,
    Setting, Step, TagEdit, Value,
};
pub use data::*;
pub use failure::failure_cause;
pub(crate) use resize::Routes;
pub(crate) use resume::other_proposal;
pub(super) use rules::StackRules;

const SUPPORTED_EDITS: &str =
    "a stack takes only tags, parameters, a template, termination protection and deletion";

fn supports(edit: &Edit) -> bool {
    let mut rest =
        Edit { undoing: None, tags: TagEdit::default(), stack: StackEdit::default(), ..edit.clone() };
    rest.protection.remove(&Protection::Termination);
    rest.power.take_if(|power| *power == Power::Terminate);
    rest.is_empty()
}

/// The stack of that name, or else the change that creates it.
fn named<'a>(name: &str, edit: &Edit, scope: &Scope, lookup: &Lookup<'a>) -> Result<Selection<'a>, Error> {
    match lookup.listing(Read::StackNamed(name.to_owned())) {
        Known::Unread => return Ok(Selection::default()),
        Known::Failed(error) => return Err(error.to_error(&format!("read stack {name}"))),
        Known::Is([found, ..]) if !found.is_gone() => {
            return Ok(Selection::alike([found], edit));
        }
        Known::Is(_) => {}
    }
    let key = scope.key(Kind::Stack, name);
    let mut change = Change { key, name: Some(name.to_owned()), edit: edit.clone(), ..Change::default() };
    if edit.stack.template.is_some() && !name.starts_with("arn:") {
        create_or_update(&mut change, None, edit, lookup);
        change.fields.sort_by(|a, b| a.field.cmp(&b.field));
    } else if !edit.removes() {
        let finding = Code::NotFound.blocker(format!("there is no such stack in {}", scope.region));
        change.report(finding.remedy("check the name and the region, or give a template to create it"));
    }
    Ok(Selection { creations: vec![change], ..Selection::default() })
}

/// What an editor offers: each parameter, in the form that the template declares, and the template itself. A
/// staged template adds its own parameters.
fn settings(stack: &Stack, staged: Option<&Template>, lookup: &Lookup<'_>) -> Vec<Setting> {
    let mut staged = staged.cloned();
    let is_read = inputs::fetch(&stack.key, &mut staged, &mut Default::default(), lookup) == Ok(true);
    let summary =
        (stack.is_ready() && is_read).then(|| lookup.summary(&stack.key, staged.as_ref()).value()).flatten();
    let parameter = |key: &String| {
        let declared = summary.and_then(|summary| summary.parameters.get(key));
        let form = match declared {
            _ if stack.no_echo().any(|it| it == key) || declared.is_some_and(|it| it.no_echo) => Form::Secret,
            Some(it) if !it.allowed.is_empty() && !it.is_list() => Form::Choice(it.allowed.clone()),
            _ => Form::Text,
        };
        Setting { field: Field::Stack(StackField::Parameter(key.clone())), form }
    };
    let keys: BTreeSet<_> =
        stack.parameters.keys().chain(summary.iter().flat_map(|it| it.parameters.keys())).collect();
    let template = Setting { field: Field::Stack(StackField::Template), form: Form::Path };
    keys.into_iter().map(parameter).chain([template]).collect()
}

fn plan(change: &mut Change, stack: &Stack, edit: &Edit, lookup: &Lookup<'_>) {
    let deletes = edit.removes();
    let is_deleted = stack.is_gone() || stack.status == "DELETE_IN_PROGRESS";
    let asks_nothing = Edit { undoing: None, ..edit.clone() }.is_empty();
    if asks_nothing || (deletes && is_deleted) {
        return;
    }
    if !supports(edit) {
        let finding = Code::Unsupported.blocker(SUPPORTED_EDITS);
        change.report(finding.remedy("change its instances, or its template"));
    } else if let Some(root) = stack.root_name() {
        let finding = Code::NestedStack
            .blocker(format!("it is nested, and changes only through the root stack {root}"));
        change.report(finding.remedy(format!("change {root} instead")));
    } else if is_deleted {
        change.report(Code::WrongState.blocker(format!("it is {}", stack.status)).remedy("leave it out"));
    } else if deletes {
        let step = protect(change, Some(stack), edit, lookup);
        change.steps.extend(step);
        delete::plan(change, stack, edit, lookup);
    } else {
        create_or_update(change, Some(stack), edit, lookup);
    }
    if !change.steps.is_empty() {
        change.findings.extend(managed_by::warning(change, stack, lookup));
    }
    // The run that creates a stack holds it by its name.
    let by_name = ResourceKey { id: stack.name.as_str().into(), ..stack.key.clone() };
    change.findings.extend(lookup.claim(&by_name).value().flatten().map(checks::claimed));
}

/// Plans a creation or an update. Protection and the policy are separate steps from the change set.
fn create_or_update(change: &mut Change, stack: Option<&Stack>, edit: &Edit, lookup: &Lookup<'_>) {
    let settings = [protect(change, stack, edit, lookup), policy(change, stack, edit, lookup)];
    let only_waiting = StackEdit { waiting: edit.stack.waiting.clone(), ..StackEdit::default() };
    let has_other_edits = !edit.tags.is_empty() || (edit.stack != only_waiting && edit.undoing.is_none());
    let mut steps = match (&edit.stack.waiting, stack) {
        (Some(_), _) if has_other_edits => {
            let finding =
                Code::Unsupported.blocker("a waiting change set cannot be handled together with other edits");
            change.report(finding.remedy("apply one, then the other"));
            Vec::new()
        }
        (Some(desired), Some(stack)) => Vec::from_iter(change_sets::plan(change, stack, desired, lookup)),
        _ => deploy::plan(change, stack, edit, lookup),
    };
    // On a new stack these settings come last, or a failed creation could not be deleted.
    let is_new = stack.is_none_or(Stack::is_in_review);
    let execution =
        steps.iter().position(|step| step.action.of_stack().is_some_and(StackAction::is_operation));
    let position = execution.filter(|_| !is_new).unwrap_or(steps.len());
    let keep = is_new && execution.is_some();
    steps.splice(position..position, settings.into_iter().flatten().map(|step| step.keep_on_failure(keep)));
    change.steps = steps;
    if change.steps.iter().any(|step| step.action.of_stack().is_some()) {
        change.stack_plan().revision = stack.map(Stack::revision);
    }
}

fn protect(change: &mut Change, stack: Option<&Stack>, edit: &Edit, lookup: &Lookup<'_>) -> Option<Step> {
    let which = Protection::Termination;
    let on = *edit.protection.get(&which)?;
    match stack {
        Some(_) => protection::plan(change, which, on, lookup),
        None => protection::step(change, which, false, on),
    }
}

fn policy(change: &mut Change, stack: Option<&Stack>, edit: &Edit, lookup: &Lookup<'_>) -> Option<Step> {
    let (wanted, field) = (edit.stack.policy.as_ref()?, Field::Stack(StackField::Policy));
    let now = stack.map_or(Known::Is(Value::Absent), |stack| lookup.value(&stack.key, &field));
    let now = change.required_read("the stack policy", now)?;
    let back = StackAction::SetPolicy(now.text().unwrap_or(StackEdit::ALLOW_ALL).to_owned());
    let step = Step::reversible(StackAction::SetPolicy(wanted.clone()), back);
    change.want(field, now, StackField::policy(wanted)).then_some(step)
}
