//! Plans a change to a stack, and puts its steps in order.

mod create;
mod delete;
mod deploy;
mod inputs;
mod parameters;
mod progress;
mod resume;
mod undo;
mod validate;
mod waiting;

use std::collections::{BTreeMap, BTreeSet};

pub(super) use progress::StackWatch;
pub(super) use resume::{other_proposal, recheck, touched};
pub(super) use undo::inverse;
pub(super) use validate::validate;
pub use waiting::review_hint;

use super::{guards, protection, unknown, want};
use crate::model::{
    Action, Change, Code, Edit, Entry, Field, Finding, Form, Kind, Known, Lookup, Parameter, Plan, Power,
    Problem, Protection, Read, Resource, ResourceKey, Setting, Stack, StackAction, StackEdit, StackField,
    StackPlan, Step, TagEdit, Template, Value, Withheld,
};

pub(super) const WHAT_IT_TAKES: &str =
    "a stack takes tags, parameters, a template, termination protection and deletion";

pub(super) fn can_take(edit: &Edit) -> bool {
    let mut rest =
        Edit { undoing: None, tags: TagEdit::default(), stack: StackEdit::default(), ..edit.clone() };
    rest.protection.remove(&Protection::Termination);
    rest.power.take_if(|power| *power == Power::Terminate);
    rest.is_empty()
}

/// The stack of that name. If there is none, the change that creates it goes into the plan.
pub(super) fn named<'a>(
    name: &str,
    entry: &Entry,
    plan: &mut Plan,
    lookup: &Lookup<'a>,
) -> Result<Vec<&'a Resource>, Problem> {
    let edit = &entry.edit;
    match lookup.listing(Read::StackNamed(name.to_owned())) {
        Known::Unread => return Ok(Vec::new()),
        Known::Failed(fault) => return Err(fault.problem(&format!("read stack {name}"))),
        Known::Is([found, ..]) if !found.stack().is_some_and(Stack::is_gone) => return Ok(vec![found]),
        Known::Is(_) => {}
    }
    let key = plan.scope.key(Kind::Stack, name);
    if plan.matched.contains(&key) {
        return Err(Problem::bad_input("conflict", format!("stack {name} is named twice"))
            .hint("put all its changes in one entry"));
    }
    plan.matched.push(key.clone());
    let mut change = Change {
        key,
        name: Some(name.to_owned()),
        edit: edit.clone(),
        wait: entry.wait,
        ..Change::default()
    };
    if edit.stack.template.is_some() && !name.starts_with("arn:") {
        alter(&mut change, None, edit, lookup);
        change.fields.sort_by(|a, b| a.field.cmp(&b.field));
    } else if edit.power != Some(Power::Terminate) {
        let finding = Code::NotFound.blocker(format!("there is no such stack in {}", plan.scope.region));
        change
            .findings
            .push(finding.remedy("check the name and the region, or give a template to create it"));
    }
    super::add(plan, change, lookup);
    Ok(Vec::new())
}

/// What `e` offers: each parameter in the form that the template gives it, and the template itself.
/// A template that is staged brings its own parameters.
pub(super) fn settings(stack: &Stack, staged: Option<&Template>, lookup: &Lookup<'_>) -> Vec<Setting> {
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

pub(super) fn plan(change: &mut Change, stack: &Stack, edit: &Edit, lookup: &Lookup<'_>) {
    let deletes = edit.power == Some(Power::Terminate);
    let asks_nothing = Edit { undoing: None, ..edit.clone() }.is_empty();
    if asks_nothing || (deletes && stack.is_gone()) {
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
    } else if stack.is_gone() || stack.status == "DELETE_IN_PROGRESS" {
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
    // The run that creates a stack holds it by its name.
    let mut by_name = Change {
        key: ResourceKey { id: stack.name.as_str().into(), ..stack.key.clone() },
        ..Change::default()
    };
    guards::unfinished_run(&mut by_name, lookup);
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
        (Some(wish), Some(stack)) => waiting::plan(change, stack, wish, lookup),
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
        detail(change).revision = stack.map(Stack::revision);
    }
}

fn protect(change: &mut Change, stack: Option<&Stack>, edit: &Edit, lookup: &Lookup<'_>) -> Option<Step> {
    let which = Protection::Termination;
    let on = *edit.protection.get(&which)?;
    if stack.is_some() {
        return protection::plan(change, which, on, lookup);
    }
    want(change, Field::Protection(which), false.into(), on.into())
        .then(|| Step::reversible(Action::SetProtection(which, true), Action::SetProtection(which, false)))
}

fn policy(change: &mut Change, stack: Option<&Stack>, edit: &Edit, lookup: &Lookup<'_>) -> Option<Step> {
    let (wanted, field) = (edit.stack.policy.as_ref()?, Field::Stack(StackField::Policy));
    let now = match stack.map_or(Known::Is(Value::Absent), |stack| lookup.value(&stack.key, &field)) {
        Known::Is(now) => now,
        Known::Unread => return None,
        Known::Failed(fault) => {
            change.findings.push(unknown("the stack policy", fault));
            return None;
        }
    };
    let back = StackAction::SetPolicy(now.text().unwrap_or(StackEdit::ALLOW_ALL).to_owned());
    want(change, field, now, StackField::policy(wanted))
        .then(|| Step::reversible(StackAction::SetPolicy(wanted.clone()).into(), back.into()))
}

fn detail(change: &mut Change) -> &mut StackPlan {
    change.stack.get_or_insert_default()
}

/// Why its status allows no update, if that is so.
fn not_updatable(stack: &Stack) -> Option<Finding> {
    let remedy = match stack.status.as_str() {
        _ if stack.is_ready() || stack.is_in_review() => return None,
        _ if stack.is_busy() => "wait for that to end".to_owned(),
        "UPDATE_ROLLBACK_FAILED" => {
            format!(
                "mend the cause, then run `aws cloudformation continue-update-rollback --stack-name {}`",
                stack.name
            )
        }
        "UPDATE_FAILED" | "CREATE_FAILED" => {
            format!(
                "take it back to its last stable state with `aws cloudformation rollback-stack --stack-name {}`",
                stack.name
            )
        }
        _ => format!("it can only be deleted: `refit terminate --stack {}`", stack.name),
    };
    Some(Code::WrongState.blocker(format!("it is {}, which allows no update", stack.status)).remedy(remedy))
}

/// "a, b and 3 more".
fn listed<S: AsRef<str>>(items: impl IntoIterator<Item = S>) -> String {
    const MOST: usize = 8;
    let items: Vec<_> = items.into_iter().map(|item| item.as_ref().to_owned()).collect();
    match items.split_at_checked(MOST) {
        Some((first, rest)) if !rest.is_empty() => format!("{} and {} more", first.join(", "), rest.len()),
        _ => items.join(", "),
    }
}

fn secrets(parameters: &mut BTreeMap<String, Parameter>) -> impl Iterator<Item = (&String, &mut Withheld)> {
    parameters.iter_mut().filter_map(|(key, parameter)| match parameter {
        Parameter::Withheld(secret) => Some((key, secret)),
        Parameter::Plain(_) | Parameter::Previous => None,
    })
}
