//! Plans the steps that create or update a stack through a change set.

use super::{
    ChangeSet, Execution, ResourceChange, SetName, Stack, StackAction, StackEdit, StackField, change_sets,
    desired::{DesiredStack, resolve, template_diff},
    fields::add_diff,
    resize,
    scratch_change_set::{Preview, preview, report_empty},
    status::not_updatable,
};
use crate::model::{Change, Code, Edit, Field, Finding, Known, Lookup, Step, Value, digest};

pub(super) fn plan(
    change: &mut Change,
    stack: Option<&Stack>,
    edit: &Edit,
    lookup: &Lookup<'_>,
) -> Vec<Step> {
    let desired = &edit.stack;
    let changes_settings = desired.template.is_some()
        || !desired.parameters.is_empty()
        || desired.role.is_some()
        || desired.topics.is_some();
    if !changes_settings && edit.tags.is_empty() {
        return Vec::new();
    }
    let deployed = stack.filter(|stack| !stack.is_in_review());
    let draft = resolve(change, deployed, edit, lookup);
    // An unchanged template can still change the stack, through a nested template or another reference.
    let Some(mut draft) = draft.filter(|draft| desired.template.is_some() || !draft.looks_unchanged()) else {
        // A stack shows the requested values even while that update is running or after it has failed.
        change.findings.extend(stack.filter(|it| it.is_busy() || changes_settings).and_then(not_updatable));
        return Vec::new();
    };
    change.findings.extend(stack.and_then(not_updatable));
    let previewed = match deployed {
        _ if change.has_blocker() => None,
        Some(_) => preview(change, &mut draft, lookup),
        None => Some(Preview::Uninspected),
    };
    let expected = match previewed {
        Some(Preview::Uninspected) => None,
        Some(Preview::Changes(set)) => Some(set.changes.clone()),
        Some(Preview::Empty) => {
            report_empty(change, draft.diff);
            return Vec::new();
        }
        None => {
            change.fields.extend(draft.diff);
            return Vec::new();
        }
    };
    if let Some(template) = desired.template.as_ref().filter(|_| draft.diff.is_empty()) {
        draft.diff.push(template_diff(true, template));
    }
    steps(change, stack, desired, draft, expected, lookup)
}

/// `expected` is what the preview's change set showed, if there was one.
fn steps(
    change: &mut Change,
    stack: Option<&Stack>,
    desired: &StackEdit,
    DesiredStack { deployment, diff, needs_change_set, nested_error }: DesiredStack,
    expected: Option<Vec<ResourceChange>>,
    lookup: &Lookup<'_>,
) -> Vec<Step> {
    let from = stack.map_or_else(|| "REVIEW_IN_PROGRESS".to_owned(), Stack::revision);
    let name = desired.change_set_name.clone().unwrap_or_else(|| match desired.for_review {
        true => format!("refit-{}", deployment.digest()),
        false => format!("refit-apply-{}", digest(&format!("{} {from}", deployment.digest()))),
    });
    let mut steps = Vec::new();
    let others = stack.map_or(Known::Is(&[][..]), |stack| lookup.change_sets(&stack.key));
    if desired.for_review {
        change.required_read("its change sets", others);
    }
    let same_name = others.value().unwrap_or_default().iter().find(|set| set.name == name);
    if let Some(set) = same_name {
        if desired.for_review
            && !needs_change_set
            && set.can_execute()
            && set.description == Some(deployment.description())
            && expected.as_ref().is_none_or(|expected| still_holds(change, set, expected, lookup))
        {
            change.findings.retain(|finding| finding.code != Code::Capabilities);
            change.stack = None;
            return steps;
        }
        change.report(name_taken(set));
        steps.push(Step::one_way(StackAction::Discard(set.name_and_id())));
    }
    if let Some(stack) = stack.filter(|_| !desired.resizes.is_empty()) {
        resize::plan(change, stack, expected.as_deref(), nested_error.as_deref(), lookup);
    } else if let Some(changes) = &expected {
        change_sets::report_resources(change, changes, desired.for_review, nested_error.as_deref());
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
        let after = if stack.is_none_or(Stack::is_in_review) { Stack::IN_REVIEW } else { Stack::READY };
        change.want(state, before, after.into());
        let was = same_name.map_or(Value::Absent, |_| StackField::WAITING.into());
        change.want(Field::Stack(StackField::ChangeSet(name)), was, StackField::WAITING.into());
        change.fields.extend(diff);
        let note = "left for review: the stack changes only once the change set is executed";
        change.stack_plan().note = Some(note.to_owned());
    } else {
        change.want(state, before, Stack::READY.into());
        add_diff(change, diff);
        change_sets::warn_of_deleted_sets(change, others, &name);
        steps.push(Step::one_way(StackAction::Execute(execution)));
    }
    steps
}

/// A nested template can have changed since the waiting change set was made.
fn still_holds(change: &Change, set: &ChangeSet, expected: &[ResourceChange], lookup: &Lookup<'_>) -> bool {
    let waiting = lookup.change_set(&change.key, &set.name).value().flatten();
    waiting.is_some_and(|waiting| ResourceChange::differing(&waiting.changes, expected).is_empty())
}

fn name_taken(set: &ChangeSet) -> Finding {
    let name = &set.name;
    if set.is_from_refit() {
        let finding = Code::ChangeSet.warning(format!("change set {name} from an earlier run is replaced"));
        return finding.remedy("give another changeset_name to keep both");
    }
    let finding =
        Code::ChangeSet.blocker(format!("a change set {name} is waiting, and refit did not make it"));
    finding.remedy("choose another name, or discard that one first")
}
