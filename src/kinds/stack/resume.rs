//! Rechecks a confirmed change to a stack, and works out what remains of an interrupted one.

use super::{Deployment, ResourceChange, Stack, StackAction, inputs};
use crate::kinds::Rechecked;
use crate::kinds::common::{
    findings::{self, abandon, moved, resume_instead, unknown},
    verdict::shows_values,
};
use crate::model::{
    Action, Change, ChangeLog, Code, Direction, FieldChange, Known, Lookup, Step, Suggestion, phrase::listed,
    remedy,
};

/// `None` falls back to the shared recheck, which plans the change again. That cannot work for a change that
/// needs a change set, so the run makes its own and compares it with the confirmed one.
pub(crate) fn recheck<'a>(change: &Change, lookup: &Lookup<'a>) -> Option<Known<'a, Rechecked>> {
    let desired = &change.edit.stack;
    let took_a_change_set =
        proposal(change).is_some() || desired.template.is_some() || !desired.parameters.is_empty();
    if change.stack.is_none() && (!took_a_change_set || change.resumed.is_some()) {
        return None;
    }
    let stale = |what: &str| Known::Is(Err(findings::stale(what)));
    let values = lookup.values(&change.key, &change.before);
    let stack = match lookup.stack(&change.key) {
        Known::Is(stack) => stack,
        unknown => return Some(unknown.and_then(|_| Known::Unread)),
    };
    match (change.stack.as_ref().map(|plan| &plan.revision), stack.map(Stack::revision)) {
        _ if change.resumed == Some(Direction::Forward) && is_overtaken(change, stack) => {
            Some(stale("somebody else has changed it since the preview"))
        }
        _ if change.resumed.is_some() => Some(steps_with_inputs(change, lookup)),
        (Some(None), Some(_)) => Some(stale("a stack of that name has been created since the preview")),
        (None | Some(Some(_)), None) => Some(stale("it no longer exists")),
        (Some(Some(was)), Some(is)) if *was != is => Some(stale(&moved("it", was, is))),
        _ if !took_a_change_set => None,
        _ => Some(values.and_then(|now| match FieldChange::between(&change.before, &now).first() {
            Some(it) => stale(&moved(&it.field, &it.before, &it.after)),
            None => steps_with_inputs(change, lookup),
        })),
    }
}

/// Whether any operation has begun on the stack since the change was confirmed.
fn has_moved(change: &Change, stack: Option<&Stack>) -> bool {
    match (stack, change.stack.as_ref().and_then(|plan| plan.revision.as_ref())) {
        (Some(stack), Some(confirmed)) => stack.revision() != *confirmed && !stack.predates(confirmed),
        (Some(stack), None) => !stack.is_in_review(),
        (None, confirmed) => confirmed.is_some(),
    }
}

fn is_deleted(stack: Option<&Stack>) -> bool {
    stack.is_none_or(|stack| stack.status.starts_with("DELETE"))
}

/// Whether the stack has moved, though the operation of this resumed change is still to be sent.
fn is_overtaken(change: &Change, stack: Option<&Stack>) -> bool {
    let is_unsent = |step: &Step| match step.action.of_stack() {
        Some(StackAction::Propose { .. } | StackAction::Execute(_)) => true,
        Some(StackAction::Delete) => !is_deleted(stack),
        _ => false,
    };
    has_moved(change, stack) && change.remaining_steps().any(is_unsent)
}

/// Whether CloudFormation has begun on a call that was sent, and that may never have arrived.
fn has_begun(change: &Change, action: &StackAction, stack: Option<&Stack>, lookup: &Lookup<'_>) -> bool {
    let has_moved = has_moved(change, stack);
    match action {
        StackAction::Delete => has_moved && is_deleted(stack),
        StackAction::Execute(execution) => {
            let set = lookup.change_set(&change.key, execution.set.address()).value();
            let events = stack.and_then(|it| lookup.stack_events(&it.key).value()).unwrap_or_default();
            let token = Some(execution.token(&change.key.id));
            let latest = events.iter().find(|event| event.begins_operation());
            let is_foreign = set.flatten().is_some_and(|set| set.execution == "OBSOLETE")
                || latest.is_some_and(|start| start.token.is_some());
            // The change set stops waiting before the stack shows the update.
            events.iter().any(|event| event.token == token)
                || if has_moved { !is_foreign } else { set == Some(None) }
        }
        _ => false,
    }
}

/// The steps, with the template and the secrets that a stored plan leaves out.
fn steps_with_inputs<'a>(change: &Change, lookup: &Lookup<'a>) -> Known<'a, Rechecked> {
    let mut steps = change.steps.clone();
    for step in steps.iter_mut().filter(|step| !step.done) {
        let Action::Stack(action) = &mut step.action else { continue };
        match &mut **action {
            StackAction::Propose { deployment, .. } => {
                let Deployment { template, parameters, .. } = &mut **deployment;
                match inputs::fetch(&change.key, template, parameters, lookup) {
                    Ok(true) => {}
                    Ok(false) => return Known::Unread,
                    Err(finding) => return Known::Is(Err(finding)),
                }
            }
            // These are needed only to mask what AWS quotes back, so an unreadable one blocks nothing.
            StackAction::Execute(execution) | StackAction::Follow(execution) => {
                for secret in &mut execution.secrets {
                    *secret = lookup.withheld(secret).value().unwrap_or_else(|| secret.clone());
                }
            }
            _ => {}
        }
    }
    Known::Is(Ok(steps))
}

pub(super) fn remaining(
    original: &Change,
    log: &ChangeLog,
    direction: Direction,
    lookup: &Lookup<'_>,
) -> Change {
    let mut change = Change { resumed: Some(direction), findings: Vec::new(), ..original.clone() };
    let (stack, now) = match (lookup.stack(&change.key), lookup.values(&change.key, &change.before)) {
        (Known::Is(stack), Known::Is(now)) => (stack, now),
        (Known::Failed(error), _) | (_, Known::Failed(error)) => {
            change.report(unknown("its present state", error));
            return change;
        }
        _ => return change,
    };
    let was_sent = |step: &Step| log.steps.iter().any(|record| record.action == step.action);
    let has_moved = has_moved(original, stack);
    let under_way = original.steps.iter().position(|step| {
        was_sent(step) && step.action.of_stack().is_some_and(|it| has_begun(original, it, stack, lookup))
    });
    if direction == Direction::Back {
        if under_way.is_some() && !log.rolling_back {
            let finding =
                Code::Irreversible.blocker("CloudFormation has begun on it, and sees that through by itself");
            change.report(finding.remedy(resume_instead("; then undo it")));
            return change;
        }
        let sent = original.steps.iter().rev().filter(|step| was_sent(step));
        let back = sent.filter_map(|step| step.compensation.clone());
        change.steps = back.map(|action| Step::one_way(action).keep_on_failure(true)).collect();
        change.after = original.before.clone();
        change.fields = FieldChange::between(&now, &change.after);
        change.stack = Some(Box::default());
    } else if has_moved && under_way.is_none() {
        let status = stack.map_or("gone", |stack| &stack.status);
        let finding = Code::Moved.blocker(format!("it is now {status}, which this run did not bring about"));
        change.report(finding.remedy(abandon()));
        return change;
    }
    for (position, step) in change.steps.iter_mut().enumerate() {
        let is_before_operation =
            direction == Direction::Forward && under_way.is_some_and(|operation| position < operation);
        step.done = is_before_operation
            || match step.action.of_stack() {
                None => shows_values(&step.action, &original.key, lookup).value() == Some(true),
                Some(StackAction::Propose { name, .. }) => {
                    lookup.change_set(&original.key, name).value().flatten().is_some()
                        && log.has_settled(&step.action)
                }
                Some(StackAction::Discard(_)) => log.has_settled(&step.action),
                Some(_) => false,
            };
        if let Some(StackAction::Execute(execution)) = step.action.of_stack().filter(|_| under_way.is_some())
        {
            step.action = StackAction::Follow(execution.clone()).into();
        }
    }
    if direction == Direction::Forward && under_way.is_none() {
        change.findings.clone_from(&original.findings);
    }
    if let Known::Is(Err(finding)) = steps_with_inputs(&change, lookup) {
        let remedy =
            remedy![Suggestion::RollBack(String::new()), " closes the run; then make the change again"];
        change.findings.insert(0, finding.remedy(remedy));
    }
    change
}

/// How the change set that a request needs now differs from the one that was confirmed.
pub(crate) fn other_proposal(confirmed: &Change, fresh: &Change) -> Option<String> {
    let [(was, expected), (is, found)] = [proposal(confirmed)?, proposal(fresh)?];
    let text =
        |it: &Deployment| Deployment { template: it.template.clone(), ..Deployment::default() }.digest();
    let parts = [
        ("tags", was.tags != is.tags),
        ("parameters", was.parameters != is.parameters),
        ("template", text(was) != text(is)),
        ("capabilities", was.capabilities != is.capabilities),
    ];
    let moved: Vec<_> = parts.into_iter().filter(|(_, differs)| *differs).map(|(part, _)| part).collect();
    let revision = |change: &Change| change.stack.as_ref().and_then(|plan| plan.revision.clone());
    match () {
        () if !moved.is_empty() => Some(format!("its {} changed since the plan", listed(moved))),
        () if revision(confirmed) != revision(fresh) => Some("it has been updated since the plan".to_owned()),
        () => (expected != found).then(|| "its resources would now change in another way".to_owned()),
    }
}

fn proposal(change: &Change) -> Option<(&Deployment, Option<&[ResourceChange]>)> {
    change.steps.iter().find_map(|step| match step.action.of_stack()? {
        StackAction::Propose { deployment, expected, .. } => Some((&**deployment, expected.as_deref())),
        _ => None,
    })
}
