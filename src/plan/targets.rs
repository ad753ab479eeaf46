//! Finds the resources that an entry is about.

use crate::kinds::{
    Kind, Resource,
    common::{
        findings::no_match,
        selection::{Selection, exactly},
    },
    instance::Instance,
};
use crate::model::{Code, Edit, Entry, Error, Lookup, RowKey, Scope, Selector, Target, cell};
use crate::query::{self, Purpose};

pub(super) fn selection<'a>(
    entry: &Entry,
    scope: &Scope,
    lookup: &Lookup<'a>,
) -> Result<Selection<'a>, Error> {
    let edit = &entry.edit;
    let mut selection = match &entry.target {
        Target::Matching(selector) => matching(selector, edit, scope, lookup)?,
        Target::Exactly(key) => exactly(key, edit, scope, lookup)?,
        Target::Row(kind, key) => warn_of_tag_case(keep_unedited_tags(row(*kind, key, edit, scope, lookup)?)),
        own => own.named().map_or(Kind::Instance, |(kind, _)| kind).rules().select(entry, scope, lookup)?,
    };
    selection.creations.iter_mut().for_each(|change| change.wait = entry.wait);
    Ok(selection)
}

fn matching<'a>(
    selector: &Selector,
    edit: &Edit,
    scope: &Scope,
    lookup: &Lookup<'a>,
) -> Result<Selection<'a>, Error> {
    let mut found = query::select(selector, lookup)?;
    // EC2 lists a terminated instance for an hour, often beside its replacement of the same name.
    if !edit.removes() {
        let by_id = |resource: &Resource| selector.ids.iter().any(|id| **id == *resource.key().id);
        found.retain(|resource| by_id(resource) || !resource.instance().is_some_and(Instance::is_gone));
    }
    let missing = query::unmatched(selector, &found).into_iter().map(|(kind, text)| scope.key(kind, &text));
    let missing = missing.collect();
    let narrowed = query::narrow(selector, found, Purpose::Write, lookup);
    if let Some(error) = narrowed.error {
        return Err(error);
    }
    if narrowed.matching.is_empty() {
        return Err(no_match(selector, scope));
    }
    Ok(Selection { missing, ..Selection::alike(narrowed.matching, edit) })
}

/// A row that matches nothing is blocked by itself, so that the other rows can go ahead.
fn row<'a>(
    kind: Kind,
    key: &RowKey,
    edit: &Edit,
    scope: &Scope,
    lookup: &Lookup<'a>,
) -> Result<Selection<'a>, Error> {
    let (RowKey::Id(text) | RowKey::Name(text)) = key;
    let mut selector = Selector::default();
    match (kind, key) {
        // Reads by key go out together, and so does one listing for all the names.
        (Kind::Instance, RowKey::Id(id)) => return exactly(&scope.key(kind, id), edit, scope, lookup),
        (Kind::Instance, RowKey::Name(_)) => {}
        (Kind::Stack, _) => selector.stacks.push(text.clone()),
        (Kind::Environment, _) => selector.environments.push(text.clone()),
    }
    let mut found = query::list(kind, &selector, false, lookup)?.matching;
    found.retain(|it| it.instance().is_none_or(|it| it.name() == Some(text) && !it.is_gone()));
    let missing = Vec::from_iter(found.is_empty().then(|| scope.key(kind, text)));
    let mut selection = Selection { missing, ..Selection::alike(found, edit) };
    // A nested stack refuses every edit, and a list shows the protection that it has from its root.
    for (stack, edit) in selection.members.iter_mut().filter(|(it, _)| it.stack().is_some()) {
        edit.protection.retain(|which, on| lookup.protection(stack.key(), *which).value() != Some(*on));
    }
    Ok(selection)
}

/// A cell loses the spaces around a value, and some apostrophes. One that is as `list` printed it asks for nothing.
fn keep_unedited_tags(mut selection: Selection<'_>) -> Selection<'_> {
    for (resource, Edit { tags, .. }) in &mut selection.members {
        for (key, value) in tags.set.clone() {
            let is_unedited = |now: &&String| cell::unescape(cell::escape(now, true).trim()) == value;
            if let Some(now) = resource.tags().get(&key).filter(is_unedited) {
                tags.set.insert(key, now.clone());
            }
        }
    }
    selection
}

/// A heading may be in any case, so it is easy to miss that a tag's key may not.
fn warn_of_tag_case(mut selection: Selection<'_>) -> Selection<'_> {
    for (resource, Edit { tags, .. }) in &selection.members {
        for new in tags.set.keys().filter(|key| !resource.tags().contains_key(*key)) {
            let mut kept = resource.tags().keys().filter(|key| !tags.remove.contains(*key));
            if let Some(old) = kept.find(|key| key.eq_ignore_ascii_case(new)) {
                let finding = Code::TagCase.warning(format!("it would have both the tags {old} and {new}"));
                let remedy = format!("to change {old}, head the column tag:{old}");
                selection.findings.push((resource.key().clone(), finding.remedy(remedy)));
            }
        }
    }
    selection
}
