//! Finds the resources that an entry is about.

use crate::kinds::{
    Kind, Resource,
    common::{
        findings::no_match,
        selection::{Selection, exactly},
    },
    instance::Instance,
};
use crate::model::{Edit, Entry, Error, Lookup, Scope, Selector, Target};
use crate::query;

pub(super) fn selection<'a>(
    entry: &Entry,
    scope: &Scope,
    lookup: &Lookup<'a>,
) -> Result<Selection<'a>, Error> {
    let edit = &entry.edit;
    let mut selection = match &entry.target {
        Target::Matching(selector) => matching(selector, edit, scope, lookup)?,
        Target::Exactly(key) => exactly(key, edit, scope, lookup)?,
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
    if found.is_empty() {
        return Err(no_match(selector, scope));
    }
    let missing = query::unmatched(selector, &found).into_iter().map(|(kind, text)| scope.key(kind, &text));
    Ok(Selection { missing: missing.collect(), ..Selection::alike(found, edit) })
}
