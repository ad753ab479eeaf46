//! What a change set would do, and executing or discarding one that is waiting.

use std::collections::BTreeSet;

use super::{fields, status::not_updatable};
use crate::{
    model::{
        Change, ChangeSet, Code, Execution, Field, FieldChange, Known, Lookup, Replacement, ResourceChange,
        SCRATCH_PREFIX, SetName, Stack, StackAction, StackField, Step, Template, Value, Waiting,
        phrase::listed,
    },
    plan::findings::{unchecked, unknown},
};

pub(super) fn plan(change: &mut Change, stack: &Stack, wish: &Waiting, lookup: &Lookup<'_>) -> Vec<Step> {
    let (Waiting::Execute(name) | Waiting::Discard(name)) = wish;
    let listing = lookup.change_sets(&stack.key);
    let others = listing.value().unwrap_or_default();
    let set = match lookup.change_set(&stack.key, name) {
        Known::Is(Some(set)) => set,
        Known::Unread => return Vec::new(),
        Known::Failed(fault) => {
            change.findings.push(unknown(&format!("change set {name}"), fault));
            return Vec::new();
        }
        // An undo that finds it gone has nothing left to do.
        Known::Is(None) if change.edit.undoing.is_some() => return Vec::new(),
        Known::Is(None) => {
            let remedy = match others {
                [] if listing.fault().is_some() => {
                    "check the name; its change sets could not be listed".to_owned()
                }
                [] => "it has none; one that was executed or discarded is gone".to_owned(),
                _ => format!("it has {}", listed(others.iter().map(|set| &set.name))),
            };
            change
                .findings
                .push(Code::NotFound.blocker(format!("no change set {name} is waiting")).remedy(remedy));
            return Vec::new();
        }
    };
    let address = SetName { name: set.name.clone(), id: Some(set.id.clone()) };
    let field = Field::Stack(StackField::ChangeSet(set.name.clone()));
    if matches!(wish, Waiting::Discard(_)) {
        change.want(field, StackField::WAITING.into(), Value::Absent);
        change.stack_plan().note = Some("only the change set goes: the stack stays as it is".to_owned());
        return vec![Step::one_way(StackAction::Discard(address).into())];
    }
    change.fields.push(FieldChange { field, before: StackField::WAITING.into(), after: "executed".into() });
    change.findings.extend(not_updatable(stack));
    if !set.can_execute() {
        let reason = set.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        let finding = Code::ChangeSet.blocker(format!("change set {} is {}{reason}", set.name, set.state()));
        let remedy =
            if set.is_being_made() { "wait until it is ready" } else { "discard it, and make a new one" };
        change.findings.push(finding.remedy(remedy));
        return Vec::new();
    }
    contents(change, stack, set, lookup);
    others_go(change, listing, &set.name);
    let execution = Execution {
        set: address,
        from: stack.revision(),
        has_failure_rule: set.has_failure_rule,
        secrets: Vec::new(),
    };
    vec![Step::one_way(StackAction::Execute(execution).into())]
}

fn contents(change: &mut Change, stack: &Stack, set: &ChangeSet, lookup: &Lookup<'_>) {
    change.want(Field::Stack(StackField::State), stack.state(), Stack::READY.into());
    let mut diff = set.against(stack);
    let old = if stack.is_in_review() { Known::Is("") } else { lookup.template(&stack.key, None) };
    match (old, lookup.template(&stack.key, Some(&set.id))) {
        (Known::Is(old), Known::Is(new)) if Template::digest(old) != Template::digest(new) => {
            let before = if old.is_empty() { Value::Absent } else { StackField::DEPLOYED.into() };
            diff.push(FieldChange {
                field: Field::Stack(StackField::Template),
                before,
                after: "the change set's".into(),
            });
            change.stack_plan().texts.0 = (!old.is_empty()).then(|| (old.into(), new.into()));
        }
        (Known::Failed(fault), _) | (_, Known::Failed(fault)) => {
            change.findings.push(unchecked("the template's text", fault))
        }
        _ => {}
    }
    fields::rely_on(change, diff);
    consequences(change, &set.changes_to(stack), false);
    capabilities(change, &stack.capabilities, &set.capabilities, None);
}

/// Shows the resource changes. One that is only left for review destroys nothing yet.
pub(super) fn consequences(change: &mut Change, changes: &[ResourceChange], for_review: bool) {
    let all = ResourceChange::flattened(changes);
    if let Some(losses) = losses(changes) {
        change.findings.push(match for_review {
            true => Code::Replacement
                .warning(format!("once executed, it {losses}"))
                .remedy("tell whoever reviews it"),
            false => Code::Replacement.risk(format!("it {losses}")).remedy(
                "what such a resource holds is lost, unless its policy retains it or takes a snapshot",
            ),
        });
    }
    for (path, why) in all.iter().filter_map(|(path, it)| Some((path, it.uninspected.as_ref()?))) {
        let finding = Code::Unchecked.warning(format!("nested stack {path} was not inspected: {why}"));
        change.findings.push(finding.remedy("check for yourself what it would replace"));
    }
    let plan = change.stack_plan();
    plan.note = changes.is_empty().then(|| "no resource changes".to_owned());
    plan.resources = changes.to_vec();
}

/// Such as "replaces Queue; removes Topic".
pub(super) fn losses(changes: &[ResourceChange]) -> Option<String> {
    let all = ResourceChange::flattened(changes);
    let verb = |it: &ResourceChange| match it.replacement {
        _ if it.is_removal() => "removes",
        Replacement::Maybe => "may replace",
        _ => "replaces",
    };
    let clause = |wanted: &str| {
        let paths: Vec<_> =
            all.iter().filter(|(_, it)| it.destroys() && verb(it) == wanted).map(|(path, _)| path).collect();
        (!paths.is_empty()).then(|| format!("{wanted} {}", listed(paths)))
    };
    ["replaces", "may replace", "removes"].into_iter().filter_map(clause).reduce(|a, b| format!("{a}; {b}"))
}

/// Gives those of `needed` that `granted` does not cover, and makes a risk of them.
pub(super) fn capabilities(
    change: &mut Change,
    granted: &BTreeSet<String>,
    needed: &BTreeSet<String>,
    why: Option<&str>,
) -> Vec<String> {
    let covered = |it: &String| {
        granted.contains(it) || (it == "CAPABILITY_IAM" && granted.contains("CAPABILITY_NAMED_IAM"))
    };
    let missing: Vec<_> = needed.iter().filter(|it| !covered(it)).cloned().collect();
    if !missing.is_empty() {
        let why = why.map(|why| format!(" ({why})")).unwrap_or_default();
        let finding = Code::Capabilities
            .risk(format!("it needs {}, which the stack does not have{why}", listed(&missing)));
        change.findings.push(
            finding.remedy("read what the template grants; `capabilities` in a request accepts it for good"),
        );
    }
    missing
}

pub(super) fn others_go(change: &mut Change, sets: Known<'_, &[ChangeSet]>, own: &str) {
    change.findings.extend(sets.fault().map(|fault| unchecked("waiting change sets", fault)));
    let sets = sets.value().unwrap_or_default();
    let others: Vec<_> = sets
        .iter()
        .filter(|set| set.name != own && set.can_execute() && !set.name.starts_with(SCRATCH_PREFIX))
        .collect();
    if !others.is_empty() {
        let names = listed(others.iter().map(|set| &set.name));
        let finding = Code::ChangeSet
            .warning(format!("CloudFormation will delete the other waiting change sets: {names}"));
        change.findings.push(finding.remedy("execute one of those first if it matters"));
    }
}

/// How to go on with the change set that a change has left for review.
pub fn review_hint(change: &Change) -> Option<String> {
    change.steps.iter().find_map(|step| match step.action.of_stack()? {
        StackAction::Propose { name, for_review: true, .. } => Some(format!(
            "left for review: `refit stack {stack} --change-set {name}` shows it, and \
             `refit execute --stack {stack} --change-set {name}` executes it",
            stack = change.label()
        )),
        _ => None,
    })
}
