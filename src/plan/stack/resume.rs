//! Whether a confirmed change to a stack still stands, and what remains of one that was cut short.

use super::inputs;
use crate::{
    model::{
        Action, Change, ChangeLog, Code, Deployment, Direction, FieldChange, Finding, Known, Lookup,
        ResourceChange, Stack, StackAction, Step, phrase::listed,
    },
    plan::{
        findings::{self, LET_GO, moved, unknown},
        settling::shows_values,
    },
};

type Verdict = Result<Vec<Step>, Finding>;

/// `None` leaves the question to the rule for all resources, which plans the change again. That
/// will not do for a change set: the run makes its own, and holds that against the confirmed one.
pub(in crate::plan) fn recheck<'a>(change: &Change, lookup: &Lookup<'a>) -> Option<Known<'a, Verdict>> {
    let plan = change.stack.as_ref()?;
    let stale = |what: String| Known::Is(Err(findings::stale(what)));
    let values = lookup.values(&change.key, &change.before);
    let revision = match lookup.stack(&change.key) {
        Known::Is(stack) => stack.map(Stack::revision),
        unknown => return Some(unknown.and_then(|_| Known::Unread)),
    };
    let proposes =
        change.steps.iter().any(|step| matches!(step.action.of_stack(), Some(StackAction::Propose { .. })));
    match (&plan.revision, &revision) {
        _ if change.resumed.is_some() => Some(fetched(change, lookup)),
        (None, Some(_)) => Some(stale("a stack of that name has been created since the preview".into())),
        (Some(_), None) => Some(stale("it no longer exists".into())),
        (Some(was), Some(is)) if was != is => Some(stale(moved("it", was, is))),
        _ if !proposes => None,
        _ => Some(values.and_then(|now| match FieldChange::between(&change.before, &now).first() {
            Some(it) => stale(moved(&it.field, &it.before, &it.after)),
            None => fetched(change, lookup),
        })),
    }
}

/// The steps, with the template and the secrets that a stored plan leaves out.
fn fetched<'a>(change: &Change, lookup: &Lookup<'a>) -> Known<'a, Verdict> {
    let mut steps = change.steps.clone();
    for step in steps.iter_mut().filter(|step| !step.done) {
        let Action::Stack(action) = &mut step.action else { continue };
        match &mut **action {
            StackAction::Propose { deployment, .. } => {
                match inputs::fetch(&change.key, &mut deployment.template, &mut deployment.parameters, lookup)
                {
                    Ok(true) => {}
                    Ok(false) => return Known::Unread,
                    Err(finding) => return Known::Is(Err(finding)),
                }
            }
            // These only mask what AWS quotes back, so one that is out of reach stops nothing.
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

pub(in crate::plan) fn touched(
    original: &Change,
    log: &ChangeLog,
    direction: Direction,
    lookup: &Lookup<'_>,
) -> Change {
    let mut change = Change { resumed: Some(direction), findings: Vec::new(), ..original.clone() };
    let (stack, now) = match (lookup.stack(&change.key), lookup.values(&change.key, &change.before)) {
        (Known::Is(stack), Known::Is(now)) => (stack, now),
        (Known::Failed(fault), _) | (_, Known::Failed(fault)) => {
            change.findings.push(unknown("its present state", fault));
            return change;
        }
        _ => return change,
    };
    let was_sent = |step: &Step| log.steps.iter().any(|record| record.action == step.action);
    let confirmed = original.stack.as_ref().and_then(|plan| plan.revision.as_ref());
    let has_moved = match (stack, confirmed) {
        (Some(stack), Some(confirmed)) => stack.revision() != *confirmed,
        (Some(stack), None) => !stack.is_in_review(),
        (None, confirmed) => confirmed.is_some(),
    };
    let is_operation = |step: &Step| step.action.of_stack().is_some_and(StackAction::is_operation);
    let under_way = original.steps.iter().position(|step| has_moved && is_operation(step) && was_sent(step));
    if direction == Direction::Back {
        if under_way.is_some() && !log.rolling_back {
            let finding =
                Code::Irreversible.blocker("CloudFormation has begun on it, and sees that through by itself");
            change.findings.push(finding.remedy("resume without --rollback, then undo the run"));
            return change;
        }
        let back = original
            .steps
            .iter()
            .rev()
            .filter(|step| was_sent(step))
            .filter_map(|step| step.compensation.clone());
        change.steps = back.map(|action| Step::one_way(action).keeping(true)).collect();
        change.after = original.before.clone();
        change.fields = FieldChange::between(&now, &change.after);
        change.stack = Some(Box::default());
    } else if has_moved && under_way.is_none() {
        let status = stack.map_or("gone", |stack| &stack.status);
        let finding = Code::Moved.blocker(format!("it is now {status}, which this run did not bring about"));
        change.findings.push(finding.remedy(LET_GO));
        return change;
    }
    for (place, step) in change.steps.iter_mut().enumerate() {
        let behind = direction == Direction::Forward && under_way.is_some_and(|operation| place < operation);
        step.done = behind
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
    if let Known::Is(Err(finding)) = fetched(&change, lookup) {
        change.findings.insert(
            0,
            finding.remedy("`refit resume --rollback` closes the run; then make the change again"),
        );
    }
    change
}

/// How the change set that a request needs now differs from the one that was confirmed.
pub(in crate::plan) fn other_proposal(confirmed: &Change, fresh: &Change) -> Option<String> {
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
