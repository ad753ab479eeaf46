//! What becomes of a resource that several entries select.

use crate::model::{Edit, Entry, ErrorCode, Field, Kind, Problem, Resource, Value, Wait};

/// One entry's wish for one resource.
pub(super) struct Wish<'a> {
    pub entry: &'a Entry,
    pub edit: Edit,
}

/// The edit that does what every one of them asks.
pub(super) fn merge(resource: &Resource, wishes: &[Wish<'_>]) -> Result<Edit, Problem> {
    let Some((first, others)) = wishes.split_first() else { return Ok(Edit::default()) };
    let mut merged = first.edit.clone();
    for (index, later) in others.iter().enumerate() {
        for earlier in &wishes[..=index] {
            if let Some(cause) = disagreement(resource, earlier, later) {
                return Err(conflict(resource.label(), earlier.entry, later.entry).cause(cause));
            }
        }
        later.edit.values().iter().for_each(|(field, value)| merged.set(field, value));
        merged.tags.purge |= later.edit.tags.purge;
    }
    Ok(merged)
}

pub(super) fn longest_wait(wishes: &[Wish<'_>]) -> Wait {
    let waits = || wishes.iter().map(|wish| wish.entry.wait);
    Wait { skip: waits().all(|wait| wait.skip), timeout: waits().filter_map(|wait| wait.timeout).max() }
}

pub(super) fn conflict(label: &str, one: &Entry, other: &Entry) -> Problem {
    let message = format!("{} and {} want different things of {label}", name(one), name(other));
    Problem::bad_input(ErrorCode::Conflict, message).hint("make them agree, or narrow a selector")
}

pub(super) fn name(entry: &Entry) -> &str {
    entry.origin.as_deref().unwrap_or("one entry")
}

fn disagreement(resource: &Resource, one: &Wish<'_>, other: &Wish<'_>) -> Option<String> {
    if one.edit == other.edit {
        return None;
    }
    if resource.key().kind != Kind::Instance || !is_plain(&one.edit) || !is_plain(&other.edit) {
        return Some("all its changes must be in one entry".into());
    }
    [(one, other), (other, one)].into_iter().find_map(|(one, other)| {
        let (ours, here, there) = (one.edit.values(), name(one.entry), name(other.entry));
        other.edit.values().into_iter().find_map(|(field, theirs)| {
            match ours.iter().find(|(known, _)| *known == field) {
                Some((_, ours)) if *ours == theirs => None,
                Some((_, ours)) => Some(format!("{field} is {ours} in {here}, and {theirs} in {there}")),
                None if one.edit.removes() => {
                    Some(format!("{here} terminates it, and {there} sets its {field}"))
                }
                None if one.edit.tags.purge && matches!(field, Field::Tag(_)) && theirs != Value::Absent => {
                    Some(format!("{here} purges {field}, which {there} sets"))
                }
                None => None,
            }
        })
    })
}

/// Whether [`Edit::values`] says all that the edit does, but for a purge.
fn is_plain(edit: &Edit) -> bool {
    let mut rebuilt = Edit::default();
    edit.values().iter().for_each(|(field, value)| rebuilt.set(field, value));
    rebuilt.tags.purge = edit.tags.purge;
    rebuilt == *edit
}
