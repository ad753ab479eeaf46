//! Previews an update by making a scratch change set, and reads its result.

use super::{
    ChangeSet, NESTED_STACK, StackField,
    capabilities::acknowledge,
    desired::{DesiredStack, is_refusal, template_change},
    fields::is_comparable,
};
use crate::kinds::common::findings::{cannot_check, unknown};
use crate::model::{
    AwsError, AwsErrorKind, Change, Code, Field, FieldChange, Known, Lookup, Suggestion, is_reserved_tag,
    phrase::listed, remedy,
};

pub(super) enum Preview<'a> {
    Changes(&'a ChangeSet),
    Empty,
    Uninspected,
}

/// `None` while it is unread, or after a blocker. It retries with more capabilities, or without the nested
/// stacks, where that may help.
pub(super) fn preview<'a>(
    change: &mut Change,
    draft: &mut DesiredStack,

    lookup: &Lookup<'a>,
) -> Option<Preview<'a>> {
    let scratch = match lookup.forecast(&change.key, &draft.deployment) {
        Known::Is(Some(scratch)) => scratch,
        Known::Unread => return None,
        Known::Is(None) => {
            change.stack_plan().note = Some("the review shows what this does to its resources".to_owned());
            return Some(Preview::Uninspected);
        }
        Known::Failed(error) => return uninspected(change, draft, &error.message, error),
    };
    if let Some((name, error)) = &scratch.left_behind {
        let finding = Code::ChangeSet
            .warning(format!("the scratch change set {name} could not be deleted: {}", error.brief()));
        let remedy =
            remedy![Suggestion::DiscardChangeSet(change.label().into(), name.clone()), " deletes it"];
        change.report(finding.remedy(remedy));
    }
    if let (Some(text), Some(template)) = (&scratch.template, &draft.deployment.template) {
        let stack = lookup.stack(&change.key).value().flatten();
        draft.diff.retain(|it| it.field != Field::Stack(StackField::Template));
        draft.diff.extend(template_change(change, stack, template, Some(text), lookup));
    }
    let reason = match &scratch.set {
        Ok(set) if set.is_empty() => {
            if let Some(why) = &draft.nested_error {
                change.report(cannot_check(format!("its nested stacks were not inspected: {why}")));
            }
            return Some(Preview::Empty);
        }
        Ok(set) if set.status == "CREATE_COMPLETE" => {
            let held = set.tags.as_ref().map(|tags| tags.iter().filter(|(key, _)| !is_reserved_tag(key)));
            if held.is_some_and(|held| held.ne(&draft.deployment.tags)) {
                let finding = Code::ChangeSet
                    .blocker("CloudFormation's change set does not hold the tags that were asked for");
                return change.give_up(finding.remedy("keep at least one tag on the stack"));
            }
            return Some(Preview::Changes(set));
        }
        Ok(set) => set.reason.clone().unwrap_or_else(|| set.state()),
        Err(error) if ChangeSet::says_no_changes(&error.message) => return Some(Preview::Empty),
        Err(error) if is_refusal(error) => error.message.clone(),
        Err(error) if draft.nested_error.is_some() => {
            return change.give_up(unknown("its change set", error));
        }
        Err(error) => return uninspected(change, draft, &error.brief(), error),
    };
    // A summary does not look into nested templates, so what those need shows only now.
    let words = reason.split(|letter: char| !letter.is_ascii_uppercase() && letter != '_');
    let needed = words.filter(|word| word.starts_with("CAPABILITY_")).map(str::to_owned).collect();
    if acknowledge(change, &mut draft.deployment.capabilities, &needed, None) {
        return preview(change, draft, lookup);
    }
    // CloudFormation cannot work out imports and outputs on the way into a nested stack, and fails on them.
    if draft.nested_error.is_none()
        && !scratch.set.as_ref().is_ok_and(ChangeSet::failed_validation)
        && may_nest(change, draft, lookup)
    {
        draft.deployment.skips_nested = true;
        draft.nested_error = Some(reason);
        return preview(change, draft, lookup);
    }
    let finding = Code::ChangeSet.blocker(format!("CloudFormation refuses the change: {reason}"));
    change.give_up(finding.remedy("correct the template or the parameters, and preview again"))
}

/// Only the summary of a template with no transforms can rule nested stacks out.
fn may_nest(change: &Change, draft: &DesiredStack, lookup: &Lookup<'_>) -> bool {
    let given = draft.deployment.template.as_ref().filter(|_| change.edit.stack.template.is_some());
    lookup.summary(&change.key, given).value().is_none_or(|summary| {
        let types = &summary.resource_types;
        !summary.transforms.is_empty() || types.is_empty() || types.iter().any(|it| it == NESTED_STACK)
    })
}

fn uninspected<'a>(
    change: &mut Change,
    draft: &DesiredStack,
    why: &str,
    error: &AwsError,
) -> Option<Preview<'a>> {
    if draft.looks_unchanged() {
        // A retry may succeed, unless the call is denied or is not made at all.
        if error.kind != AwsErrorKind::Denied && !error.action.is_empty() {
            return change.give_up(unknown("whether its template changes anything", error));
        }
        let finding = Code::Unchecked.warning(format!(
            "the template reads as deployed, but what it refers to, such as a nested template, \
             was not checked: {why}"
        ));
        change.report(finding.remedy("preview it where refit may make a change set"));
        return Some(Preview::Empty);
    }
    let finding = Code::Unchecked.warning(format!("resources were not inspected: {why}"));
    let safeguard = "apply refuses if its change set would replace or remove one";
    let remedy = error.hint.clone().map_or(safeguard.into(), |hint| remedy![hint, "; ", safeguard]);
    change.report(finding.remedy(remedy));
    Some(Preview::Uninspected)
}

/// Handles an empty change set. An unchanged secret or an edited comment is no change. Any other difference
/// is a blocker, since CloudFormation stores nothing unless a resource changes.
pub(super) fn report_empty(change: &mut Change, diff: Vec<FieldChange>) {
    change.findings.retain(|finding| !matches!(finding.code, Code::Capabilities | Code::Secret));
    let texts = change.stack.take().and_then(|plan| plan.texts.0);
    let is_rewritten = texts.as_ref().is_some_and(|(old, new)| normalised(old) != normalised(new));
    if is_rewritten {
        change.stack_plan().texts.0 = texts;
    } else if texts.is_some() {
        let message =
            "the template differs only in comments or layout, which CloudFormation does not store alone";
        let remedy = "they are stored with the next change to a resource";
        change.report(Code::ChangeSet.warning(message).remedy(remedy));
    }
    let is_lost = |it: &FieldChange| {
        is_comparable(it) || (is_rewritten && it.field == Field::Stack(StackField::Template))
    };
    let lost: Vec<_> = diff.into_iter().filter(is_lost).collect();
    if !lost.is_empty() {
        let names = listed(lost.iter().map(|it| it.field.to_string()));
        let finding = Code::ChangeSet
            .blocker(format!("CloudFormation finds nothing to change, and so would not store {names}"));
        change.report(finding.remedy("make it together with a change to a resource"));
        change.fields.extend(lost);
    }
}

/// Without comments and layout, or the letters outside ASCII that AWS can give back as `?`.
fn normalised(template: &str) -> String {
    let lines = template.lines().filter(|line| !line.trim_start().starts_with('#'));
    let letters = lines.flat_map(|line| line.split(" #").next().unwrap_or(line).chars());
    letters.filter(|letter| letter.is_ascii_graphic() && *letter != '?').collect()
}
