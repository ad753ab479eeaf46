//! Merges the edits of several entries that select the same resource, and finds their conflicts.

use std::collections::{BTreeMap, HashSet};

use crate::kinds::{Kind, Resource};
use crate::model::{Edit, Entry, Error, ErrorCode, Field, ResourceKey, Value, Wait};

/// The most settings that entries may ask of resources which an earlier entry has selected too.
const MAX_OVERLAP: usize = 1_000_000;

/// Counts the overlap, which is the one way for a small request to need a great deal of memory.
#[derive(Default)]
pub(crate) struct Overlap<'a> {
    selected: HashSet<&'a ResourceKey>,
    settings: usize,
}

impl<'a> Overlap<'a> {
    pub fn add(&mut self, entry: &Entry, members: &[(&'a Resource, Edit)]) -> Result<(), Error> {
        let again = members.iter().filter(|(resource, _)| !self.selected.insert(resource.key())).count();
        // An entry costs about as much as ten settings, however few it has.
        self.settings += again * (10 + entry.edit.values().len());
        if self.settings > MAX_OVERLAP {
            let error = Error::bad_input(ErrorCode::Limit, "too many tables select the same resources")
                .cause(format!("they overlap in more than {MAX_OVERLAP} settings"));
            return Err(entry.locate(error.hint("join tables that have one selector, or split the request")));
        }
        Ok(())
    }
}

/// What one entry asks of one resource.
pub(crate) struct EntryEdit<'a> {
    pub entry: &'a Entry,
    pub edit: Edit,
}

/// The edit that does what every one of them asks.
pub(crate) fn merge(resource: &Resource, entry_edits: &[EntryEdit<'_>]) -> Result<Edit, Error> {
    let Some((first, others)) = entry_edits.split_first() else { return Ok(Edit::default()) };
    let mut merged = first.edit.clone();
    if others.iter().all(|other| other.edit == merged) {
        return Ok(merged);
    }
    let check = |one: usize, other: usize| {
        let (earlier, later) = (&entry_edits[one.min(other)], &entry_edits[one.max(other)]);
        let cause = disagreement(resource, earlier, later);
        cause.map_or(Ok(()), |cause| Err(conflict(resource.label(), earlier.entry, later.entry).cause(cause)))
    };
    // Comparing every pair is quadratic. So each field remembers who first asked for it, and a pair
    // is compared only once it is known to disagree.
    let mut asked = BTreeMap::new();
    for (index, EntryEdit { edit, .. }) in entry_edits.iter().enumerate() {
        if resource.key().kind != Kind::Instance || !is_plain(edit) {
            (0..entry_edits.len()).try_for_each(|other| check(index, other))?;
        }
        for (field, value) in edit.values() {
            merged.set(&field, &value);
            let (asker, first_value) = asked.entry(field).or_insert_with(|| (index, value.clone()));
            if *first_value != value {
                check(*asker, index)?;
            }
        }
        merged.tags.purge |= edit.tags.purge;
        merged.instance.through_owner |= edit.instance.through_owner;
        merged.instance.snapshot |= edit.instance.snapshot;
    }
    for (index, EntryEdit { edit, .. }) in entry_edits.iter().enumerate() {
        let lacks_a_tag = edit.tags.set.len() < merged.tags.set.len();
        if (edit.tags.purge && lacks_a_tag) || (edit.removes() && edit.values().len() < asked.len()) {
            asked.values().try_for_each(|(asker, _)| check(*asker, index))?;
        }
    }
    Ok(merged)
}

pub(crate) fn longest_wait(entry_edits: &[EntryEdit<'_>]) -> Wait {
    let waits = || entry_edits.iter().map(|asked| asked.entry.wait);
    let skip = !entry_edits.is_empty() && waits().all(|wait| wait.skip);
    Wait { skip, timeout: waits().filter_map(|wait| wait.timeout).max() }
}

pub(crate) fn conflict(label: &str, one: &Entry, other: &Entry) -> Error {
    let message = format!("{} and {} want different things of {label}", name(one), name(other));
    Error::bad_input(ErrorCode::Conflict, message).hint("make them agree, or narrow a selector")
}

pub(crate) fn name(entry: &Entry) -> &str {
    entry.origin.as_deref().unwrap_or("one entry")
}

fn disagreement(resource: &Resource, one: &EntryEdit<'_>, other: &EntryEdit<'_>) -> Option<String> {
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

/// Whether [`Edit::values`] says all that the edit does, but for a purge, snapshots and the way through an owner.
fn is_plain(edit: &Edit) -> bool {
    let mut rebuilt = Edit::default();
    edit.values().iter().for_each(|(field, value)| rebuilt.set(field, value));
    rebuilt.tags.purge = edit.tags.purge;
    rebuilt.instance.through_owner = edit.instance.through_owner;
    rebuilt.instance.snapshot = edit.instance.snapshot;
    rebuilt == *edit
}
