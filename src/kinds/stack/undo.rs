//! The edit that reverses what a run did to a stack.

use jiff::SignedDuration;

use super::{Stack, StackAction, StackField, fields::is_comparable};
use crate::model::{Change, ChangeLog, Code, Edit, Field, FieldChange, Power, Status, Undoing, Value};

/// AWS's clock and this machine's need not agree.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(1);

pub(crate) fn inverse(change: &Change, log: &ChangeLog, mut changed: Vec<FieldChange>) -> Edit {
    let mut edit = Edit::default();
    let mut lost = Vec::new();
    let state = changed.iter().find(|it| it.field == Field::Stack(StackField::State)).cloned();
    let executed = log.outcome.as_ref().is_none_or(|it| it.status == Status::Applied || it.resumable)
        && log.steps.iter().any(|step| matches!(step.action.of_stack(), Some(StackAction::Execute(_))));
    match state {
        Some(state) if state.after == Value::Absent => {
            changed.clear();
            lost.push(("a deleted stack cannot come back".to_owned(), "create it again from its template"));
        }
        Some(state)
            if state.before == Value::Absent || (executed && state.before == Stack::IN_REVIEW.into()) =>
        {
            changed.retain(|it| matches!(it.field, Field::Protection(_)));
            edit.power = Some(Power::Terminate);
            edit.stack.created_by =
                log.steps.last().and_then(|step| step.ended?.checked_add(CLOCK_SKEW).ok());
        }
        _ => {
            for it in change.fields.iter().filter(|it| executed && !is_comparable(it)) {
                lost.push(match it.field {
                    Field::Stack(StackField::Template) => (
                        "the template stays, since refit stores none".to_owned(),
                        "apply the old template from its file",
                    ),
                    _ => (
                        format!("{} stays, since refit stores no secret", it.field),
                        "supply the old value yourself",
                    ),
                });
            }
            changed.retain(|it| match (&it.field, &it.before, &it.after) {
                (Field::Stack(StackField::ChangeSet(_)), _, Value::Absent) => {
                    lost.push((format!("{} cannot come back", it.field), "make it again"));
                    false
                }
                (Field::Stack(StackField::Role), Value::Absent, _) => {
                    let what = "a stack that has a role cannot be left without one";
                    lost.push((what.to_owned(), "give it another role"));
                    false
                }
                // These came or went with the template.
                (Field::Stack(StackField::Parameter(_)), Value::Absent, _)
                | (Field::Stack(StackField::Parameter(_)), _, Value::Absent)
                | (Field::Stack(StackField::State), ..) => false,
                _ => true,
            });
        }
    }
    changed.iter().for_each(|it| edit.set(&it.field, &it.before));
    edit.stack.resizes.clone_from(&change.edit.stack.resizes);
    edit.stack.resizes.retain(|key, _| edit.stack.parameters.contains_key(key));
    let grade = if edit.is_empty() { Code::blocker } else { Code::warning };
    let lost =
        lost.into_iter().map(|(what, remedy)| grade(Code::Irreversible, what).remedy(remedy)).collect();
    Edit { undoing: Some(Undoing { changed, lost, ..Undoing::default() }), ..edit }
}
