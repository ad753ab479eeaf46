//! Plans a change to a stack, and puts its steps in order.

mod capabilities;
mod create;
mod data;
mod delete;
mod deploy;
mod deployed;
mod draft;
mod fields;
mod forecast;
mod inputs;
mod operation;
mod owner;
mod parameters;
mod resume;
mod rules;
mod status;
mod undo;
mod validate;
mod waiting;
mod watch;

use std::collections::BTreeSet;

use super::{
    Kind,
    common::{checks, findings::unknown, protection, selection::Selection},
};
use crate::model::{
    Action, Change, Code, Edit, Error, Field, Form, Known, Lookup, Power, Protection, Read, ResourceKey,
    Scope, Setting, Step, TagEdit, Value,
};
pub use data::*;
pub(crate) use resume::other_proposal;
pub(super) use rules::StackRules;

pub(crate) const WHAT_IT_TAKES: &str =
    "a stack takes tags, parameters, a template, termination protection and deletion";

pub(crate) fn can_take(edit: &Edit) -> bool {
    let mut rest =
        Edit { undoing: None, tags: TagEdit::default(), stack: StackEdit::default(), ..edit.clone() };
    rest.protection.remove(&Protection::Termination);
    rest.power.take_if(|power| *power == Power::Terminate);
    rest.is_empty()
}

/// The stack of that name, or else the change that creates it.
pub(crate) fn named<'a>(
    name: &str,
    edit: &Edit,
    scope: &Scope,
    lookup: &Lookup<'a>,
) -> Result<Selection<'a>, Error> {
    match lookup.listing(Read::StackNamed(name.to_owned())) {
        Known::Unread => return Ok(Selection::default()),
        Known::Failed(error) => return Err(error.to_error(&format!("read stack {name}"))),
        Known::Is([found, ..]) if !found.stack().is_some_and(Stack::is_gone) => {
            return Ok(Selection::alike([found], edit));
        }
        Known::Is(_) => {}
    }
    let key = scope.key(Kind::Stack, name);
    let mut change = Change { key, name: Some(name.to_owned()), edit: edit.clone(), ..Change::default() };
    if edit.stack.template.is_some() && !name.starts_with("arn:") {
        alter(&mut change, None, edit, lookup);
        change.fields.sort_by(|a, b| a.field.cmp(&b.field));
    } else if !edit.removes() {
        let finding = Code::NotFound.blocker(format!("there is no such stack in {}", scope.region));
        change
            .findings
            .push(finding.remedy("check the name and the region, or give a template to create it"));
    }
    Ok(Selection { creations: vec![change], ..Selection::default() })
}

/// What `e` offers: each parameter in the form that the template gives it, and the template itself.
/// A template that is staged brings its own parameters.
pub(crate) fn settings(stack: &Stack, staged: Option<&Template>, lookup: &Lookup<'_>) -> Vec<Setting> {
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

pub(crate) fn plan(change: &mut Change, stack: &Stack, edit: &Edit, lookup: &Lookup<'_>) {
    let deletes = edit.removes();
    let is_going = stack.is_gone() || stack.status == "DELETE_IN_PROGRESS";
    let asks_nothing = Edit { undoing: None, ..edit.clone() }.is_empty();
    if asks_nothing || (deletes && is_going) {
        return;
    }
    if !can_take(edit) {
        change
            .findings
            .push(Code::Unsupported.blocker(WHAT_IT_TAKES).remedy("change its instances, or its template"));
    } else if let Some(root) = stack.root_name() {
        let finding = Code::NestedStack
            .blocker(format!("it is nested, and changes only through the root stack {root}"));
        change.findings.push(finding.remedy(format!("change {root} instead")));
    } else if is_going {
        change
            .findings
            .push(Code::WrongState.blocker(format!("it is {}", stack.status)).remedy("leave it out"));
    } else if deletes {
        let step = protect(change, Some(stack), edit, lookup);
        change.steps.extend(step);
        delete::plan(change, stack, edit, lookup);
    } else {
        alter(change, Some(stack), edit, lookup);
    }
    if !change.steps.is_empty() {
        change.findings.extend(owner::warning(change, stack, lookup));
    }
    // The run that creates a stack holds it by its name.
    let mut by_name = Change {
        key: ResourceKey { id: stack.name.as_str().into(), ..stack.key.clone() },
        ..Change::default()
    };
    checks::unfinished_run(&mut by_name, lookup);
    change.findings.extend(by_name.findings.into_iter().filter(|finding| finding.code != Code::Unchecked));
}

/// Protection and the policy are steps of their own, whatever becomes of the change set.
fn alter(change: &mut Change, stack: Option<&Stack>, edit: &Edit, lookup: &Lookup<'_>) {
    let settings = [protect(change, stack, edit, lookup), policy(change, stack, edit, lookup)];
    let mut steps = match (&edit.stack.waiting, stack) {
        (Some(_), _)
            if !edit.tags.is_empty()
                || edit.stack
                    != (StackEdit { waiting: edit.stack.waiting.clone(), ..StackEdit::default() })
                    && edit.undoing.is_none() =>
        {
            let finding =
                Code::Unsupported.blocker("a waiting change set cannot be handled together with other edits");
            change.findings.push(finding.remedy("apply one, then the other"));
            Vec::new()
        }
        (Some(desired), Some(stack)) => waiting::plan(change, stack, desired, lookup),
        _ => deploy::plan(change, stack, edit, lookup),
    };
    // On a new stack they come last, or one that failed to come up could not be cleared away.
    let is_new = stack.is_none_or(Stack::is_in_review);
    let execution =
        steps.iter().position(|step| step.action.of_stack().is_some_and(StackAction::is_operation));
    let place = execution.filter(|_| !is_new).unwrap_or(steps.len());
    let keep = is_new && execution.is_some();
    steps.splice(place..place, settings.into_iter().flatten().map(|step| step.keeping(keep)));
    change.steps = steps;
    if change.steps.iter().any(|step| step.action.of_stack().is_some()) {
        change.stack_plan().revision = stack.map(Stack::revision);
    }
}

fn protect(change: &mut Change, stack: Option<&Stack>, edit: &Edit, lookup: &Lookup<'_>) -> Option<Step> {
    let which = Protection::Termination;
    let on = *edit.protection.get(&which)?;
    if stack.is_some() {
        return protection::plan(change, which, on, lookup);
    }
    change
        .want(Field::Protection(which), false.into(), on.into())
        .then(|| Step::reversible(Action::SetProtection(which, true), Action::SetProtection(which, false)))
}

fn policy(change: &mut Change, stack: Option<&Stack>, edit: &Edit, lookup: &Lookup<'_>) -> Option<Step> {
    let (wanted, field) = (edit.stack.policy.as_ref()?, Field::Stack(StackField::Policy));
    let now = match stack.map_or(Known::Is(Value::Absent), |stack| lookup.value(&stack.key, &field)) {
        Known::Is(now) => now,
        Known::Unread => return None,
        Known::Failed(error) => {
            change.findings.push(unknown("the stack policy", error));
            return None;
        }
    };
    let back = StackAction::SetPolicy(now.text().unwrap_or(StackEdit::ALLOW_ALL).to_owned());
    change
        .want(field, now, StackField::policy(wanted))
        .then(|| Step::reversible(StackAction::SetPolicy(wanted.clone()), back))
}
