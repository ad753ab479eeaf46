//! Plans the steps that create or update a stack through a change set.

use super::{
    ChangeSet, Deployment, Execution, ResourceChange, SetName, Stack, StackAction, StackEdit, StackField,
    draft::{Draft, draft, template_row},
    fields::rely_on,
    forecast::{Verdict, forecast, found_empty},
    status::not_updatable,
    waiting,
};
use crate::kinds::common::findings::unknown;
use crate::model::{Change, Code, Edit, Field, Finding, Known, Lookup, Step, Value, digest};

pub(super) fn plan(
    change: &mut Change,
    stack: Option<&Stack>,
    edit: &Edit,
    lookup: &Lookup<'_>,
) -> Vec<Step> {
    let desired = &edit.stack;
    let asks = desired.template.is_some()
        || !desired.parameters.is_empty()
        || desired.role.is_some()
        || desired.topics.is_some();
    if !asks && edit.tags.is_empty() {
        return Vec::new();
    }
    let deployed = stack.filter(|stack| !stack.is_in_review());
    let draft = draft(change, deployed, edit, lookup);
    // The same text can mean something new, through a nested template or anything else that it refers to.
    let Some(mut draft) = draft.filter(|draft| desired.template.is_some() || !draft.looks_unchanged()) else {
        // On paper a stack matches the request that it failed on, or may yet fail on.
        change.findings.extend(stack.filter(|it| it.is_busy() || asks).and_then(not_updatable));
        return Vec::new();
    };
    change.findings.extend(stack.and_then(not_updatable));
    if change.has_blocker() {
        change.fields.extend(draft.diff);
        return Vec::new();
    }
    let verdict = match deployed {
        Some(_) => forecast(change, &mut draft, lookup),
        None => Some(Verdict::Uninspected),
    };
    let expected = match verdict {
        Some(Verdict::Uninspected) => None,
        Some(Verdict::Changes(set, refused)) => Some((set.changes.clone(), refused)),
        Some(Verdict::Empty) => {
            found_empty(change, draft.diff);
            return Vec::new();
        }
        None => {
            change.fields.extend(draft.diff);
            return Vec::new();
        }
    };
    if let Some(template) = desired.template.as_ref().filter(|_| draft.diff.is_empty()) {
        draft.diff.push(template_row(true, template));
    }
    steps(change, stack, desired, draft, expected, lookup)
}

/// `expected` is what the preview's change set showed, if there was one, and why it left out nested stacks.
fn steps(
    change: &mut Change,
    stack: Option<&Stack>,
    desired: &StackEdit,
    Draft { deployment, diff, opaque }: Draft,
    expected: Option<(Vec<ResourceChange>, Option<String>)>,
    lookup: &Lookup<'_>,
) -> Vec<Step> {
    let (expected, refused) = expected.unzip();
    let from = stack.map_or_else(|| "REVIEW_IN_PROGRESS".to_owned(), Stack::revision);
    let name = desired.change_set_name.clone().unwrap_or_else(|| match desired.for_review {
        true => format!("refit-{}", deployment.digest()),
        false => format!("refit-apply-{}", digest(&format!("{} {from}", deployment.digest()))),
    });
    let mut steps = Vec::new();
    let others = stack.map_or(Known::Is(&[][..]), |stack| lookup.change_sets(&stack.key));
    change
        .findings
        .extend(others.error().filter(|_| desired.for_review).map(|error| unknown("its change sets", error)));
    let namesake = others.value().unwrap_or_default().iter().find(|set| set.name == name);
    if let Some(set) = namesake {
        if desired.for_review
            && !opaque
            && set.can_execute()
            && set.description == Some(deployment.description())
            && expected.as_ref().is_none_or(|expected| still_holds(change, set, expected, lookup))
        {
            change.findings.retain(|finding| finding.code != Code::Capabilities);
            change.stack = None;
            return steps;
        }
        change.findings.push(replacing(set));
        steps.push(Step::one_way(StackAction::Discard(SetName {
            name: name.clone(),
            id: Some(set.id.clone()),
        })));
    }
    if let Some(changes) = &expected {
        waiting::consequences(change, changes, desired.for_review, refused.flatten().as_deref());
    }
    let set = SetName { name: name.clone(), id: None };
    let (state, before) = (Field::Stack(StackField::State), stack.map_or(Value::Absent, Stack::state));
    let execution = Execution {
        set: set.clone(),
        from,
        has_failure_rule: deployment.on_failure.is_some(),
        secrets: deployment.secrets().cloned().collect(),
    };
    let back = if stack.is_none() { StackAction::Withdraw(set) } else { StackAction::Discard(set) };
    let propose = StackAction::Propose {
        name: name.clone(),
        deployment: Box::new(deployment),
        expected,
        for_review: desired.for_review,
    };
    steps.push(Step::reversible(propose, back));
    if desired.for_review {
        change.want(
            state,
            before,
            if stack.is_none_or(Stack::is_in_review) { Stack::IN_REVIEW } else { Stack::READY }.into(),
        );
        let was = namesake.map_or(Value::Absent, |_| StackField::WAITING.into());
        change.want(Field::Stack(StackField::ChangeSet(name)), was, StackField::WAITING.into());
        change.fields.extend(diff);
        let note = "left for review: the stack changes only once the change set is executed";
        change.stack_plan().note = Some(note.to_owned());
    } else {
        change.want(state, before, Stack::READY.into());
        rely_on(change, diff);
        waiting::others_go(change, others, &name);
        steps.push(Step::one_way(StackAction::Execute(execution)));
    }
    steps
}

/// A nested template can have changed since the waiting change set was made.
fn still_holds(change: &Change, set: &ChangeSet, expected: &[ResourceChange], lookup: &Lookup<'_>) -> bool {
    let waiting = lookup.change_set(&change.key, &set.name).value().flatten();
    waiting.is_some_and(|waiting| ResourceChange::differing(&waiting.changes, expected).is_empty())
}

fn replacing(set: &ChangeSet) -> Finding {
    if set.description.as_ref().is_some_and(|it| it.starts_with(Deployment::DESCRIBED_AS)) {
        let finding =
            Code::ChangeSet.warning(format!("change set {} from an earlier run is replaced", set.name));
        return finding.remedy("give another changeset_name to keep both");
    }
    let finding =
        Code::ChangeSet.blocker(format!("a change set {} is waiting, and refit did not make it", set.name));
    finding.remedy("choose another name, or discard that one first")
}
