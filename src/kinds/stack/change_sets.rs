//! Plans executing or discarding an existing change set, and reports what any change set would destroy.

use super::{
    ChangeSet, Declaration, Execution, Outline, Replacement, ResourceChange, SCRATCH_PREFIX, Stack,
    StackAction, StackField, Template, Waiting, capabilities, fields, status::not_updatable,
};
use crate::kinds::common::findings::unchecked;
use crate::model::{
    Change, Code, Field, FieldChange, Known, Lookup, Remedy, Step, Suggestion, Value, phrase::listed, remedy,
};

pub(super) fn plan(
    change: &mut Change,
    stack: &Stack,
    desired: &Waiting,
    lookup: &Lookup<'_>,
) -> Option<Step> {
    let (Waiting::Execute(name) | Waiting::Discard(name)) = desired;
    let listing = lookup.change_sets(&stack.key);
    let set = lookup.change_set(&stack.key, name);
    let Some(set) = change.required_read(&format!("change set {name}"), set)? else {
        // An undo that finds it gone has nothing left to do.
        if change.edit.undoing.is_some() {
            return None;
        }
        let remedy = match listing.value().unwrap_or_default() {
            [] if listing.error().is_some() => "check the name; its change sets could not be listed".into(),
            [] => "it has none; one that was executed or discarded is gone".into(),
            others => format!("it has {}", listed(others.iter().map(|set| &set.name))),
        };
        let finding = Code::NotFound.blocker(format!("no change set {name} is waiting"));
        return change.give_up(finding.remedy(remedy));
    };
    let field = Field::Stack(StackField::ChangeSet(set.name.clone()));
    if matches!(desired, Waiting::Discard(_)) {
        change.want(field, StackField::WAITING.into(), Value::Absent);
        change.stack_plan().note = Some("only the change set goes: the stack stays as it is".to_owned());
        return Some(Step::one_way(StackAction::Discard(set.name_and_id())));
    }
    change.fields.push(FieldChange { field, before: StackField::WAITING.into(), after: "executed".into() });
    change.findings.extend(not_updatable(stack));
    if !set.can_execute() {
        let reason = set.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        let finding = Code::ChangeSet.blocker(format!("change set {} is {}{reason}", set.name, set.state()));
        let remedy =
            if set.is_being_made() { "wait until it is ready" } else { "discard it, and make a new one" };
        return change.give_up(finding.remedy(remedy));
    }
    describe(change, stack, set, lookup);
    warn_of_deleted_sets(change, listing, &set.name);
    let execution = Execution {
        set: set.name_and_id(),
        from: stack.revision(),
        has_failure_rule: set.has_failure_rule,
        secrets: Vec::new(),
    };
    Some(Step::one_way(StackAction::Execute(execution)))
}

fn describe(change: &mut Change, stack: &Stack, set: &ChangeSet, lookup: &Lookup<'_>) {
    change.want(Field::Stack(StackField::State), stack.state(), Stack::READY.into());
    let mut diff = set.against(stack);
    let old = if stack.is_in_review() { Known::Is("") } else { lookup.template(&stack.key, None) };
    let new = lookup.template(&stack.key, Some(&set.id));
    as_stored(&mut diff, &new.value().and_then(Outline::of).unwrap_or_default());
    match (old, new) {
        (Known::Is(old), Known::Is(new)) if Template::digest(old) != Template::digest(new) => {
            let before = if old.is_empty() { Value::Absent } else { StackField::DEPLOYED.into() };
            diff.push(StackField::Template.change(before, "the change set's".into()));
            change.stack_plan().texts.0 = (!old.is_empty()).then(|| (old.into(), new.into()));
        }
        (Known::Failed(error), _) | (_, Known::Failed(error)) => {
            change.report(unchecked("the template's text", error))
        }
        _ => {}
    }
    fields::add_diff(change, diff);
    let nested_error =
        (set.is_from_refit() && set.skips_nested).then_some("CloudFormation could not look inside");
    report_resources(change, &set.changes_to(stack), false, nested_error);
    capabilities::acknowledge(change, &mut stack.capabilities.clone(), &set.capabilities, None);
}

/// A change set can hold a list as it was typed, but the stack will store it without spaces.
fn as_stored(diff: &mut Vec<FieldChange>, template: &Outline) {
    diff.retain_mut(|it| {
        let Field::Stack(StackField::Parameter(key)) = &it.field else { return true };
        let kind = template.get("Parameters").and_then(|all| all.get(key)?.word("Type")).unwrap_or_default();
        let declared = Declaration { kind: kind.to_owned(), ..Declaration::default() };
        let stored =
            |value: &Value| value.text().map_or(Value::Absent, |text| Value::Text(declared.as_stored(text)));
        it.after = stored(&it.after);
        stored(&it.before) != it.after
    });
}

/// Shows the resource changes. One that is only left for review destroys nothing yet. `nested_error` is
/// why the change set had to be made without reaching into the nested stacks.
pub(super) fn report_resources(
    change: &mut Change,
    changes: &[ResourceChange],
    for_review: bool,
    nested_error: Option<&str>,
) {
    let grade = if for_review { Code::warning } else { Code::risk };
    if let Some(losses) = losses(changes) {
        let remedy = "what such a resource holds is lost, unless its policy retains it or takes a snapshot";
        let (message, remedy) = match for_review {
            true => (format!("once executed, it {losses}"), "tell whoever reviews it"),
            false => (format!("it {losses}"), remedy),
        };
        change.report(grade(Code::Replacement, message).remedy(remedy));
    }
    for (path, resource) in ResourceChange::flattened(changes) {
        let Some(why) = &resource.uninspected else { continue };
        let why = nested_error.unwrap_or(why);
        let message =
            format!("nested stack {path} was not inspected, so anything in it may be replaced: {why}");
        change.report(grade(Code::Replacement, message).remedy("check for yourself what it would replace"));
    }
    let plan = change.stack_plan();
    plan.note = changes.is_empty().then(|| "no resource changes".to_owned());
    plan.resources = changes.to_vec();
}

/// What the change set would destroy, or might. A run refuses these if its preview could not show them.
pub(super) fn hazards(changes: &[ResourceChange]) -> Option<String> {
    let all = ResourceChange::flattened(changes);
    let hidden = all.iter().find(|(_, it)| it.uninspected.is_some());
    losses(changes).or_else(|| Some(format!("may replace anything in nested stack {}", hidden?.0)))
}

/// Such as "replaces Queue; removes Topic".
fn losses(changes: &[ResourceChange]) -> Option<String> {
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

pub(super) fn warn_of_deleted_sets(change: &mut Change, sets: Known<'_, &[ChangeSet]>, own: &str) {
    let sets = change.optional_read("waiting change sets", sets).unwrap_or_default();
    let is_other =
        |set: &&ChangeSet| set.name != own && set.can_execute() && !set.name.starts_with(SCRATCH_PREFIX);
    let others: Vec<_> = sets.iter().filter(is_other).map(|set| &set.name).collect();
    if !others.is_empty() {
        let names = listed(others);
        let finding = Code::ChangeSet
            .warning(format!("CloudFormation will delete the other waiting change sets: {names}"));
        change.report(finding.remedy("execute one of those first if it matters"));
    }
}

/// How to go on with the change set that a change has left for review.
pub fn review_hint(change: &Change) -> Option<Remedy> {
    change.steps.iter().find_map(|step| {
        let StackAction::Propose { name, for_review: true, .. } = step.action.of_stack()? else {
            return None;
        };
        let [show, execute] = [Suggestion::ShowChangeSet, Suggestion::ExecuteChangeSet]
            .map(|it| it(change.label().into(), name.clone()));
        Some(remedy!["left for review: ", show, " shows it, and ", execute, " executes it"])
    })
}
