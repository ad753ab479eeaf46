//! Finds the resources that an entry is about.

use crate::kinds::{
    Resource,
    batch::{self, Environment},
    common::{findings::no_match, selection::Selection},
    instance::{Instance, fleet},
    stack,
};
use crate::model::{Edit, Entry, Error, ErrorCode, Known, Lookup, ResourceKey, Scope, Selector, Target};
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
        Target::Fleet(described) => fleet::selection(entry, described, scope, lookup)?,
        Target::Stack(name) => stack::named(name, edit, scope, lookup)?,
        Target::Environment(name) => {
            let mut selection = exactly(&Environment::key_for(scope, name), edit, scope, lookup)?;
            selection.creations.extend(selection.missing.pop().map(|key| batch::create(key, edit, lookup)));
            selection
        }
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

fn exactly<'a>(
    key: &ResourceKey,
    edit: &Edit,
    scope: &Scope,
    lookup: &Lookup<'a>,
) -> Result<Selection<'a>, Error> {
    if key.scope != *scope {
        let Scope { account, region } = &key.scope;
        return Err(Error::refused(
            ErrorCode::WrongScope,
            format!("{} is in account {account}, region {region}", key.id),
        )
        .cause(format!("these credentials reach account {}, region {}", scope.account, scope.region)));
    }
    match lookup.resource(key) {
        Known::Is(None) => Ok(Selection { missing: vec![key.clone()], ..Selection::default() }),
        Known::Failed(error) => Err(error.to_error(&format!("read {}", key.id))),
        found => Ok(Selection::alike(found.value().flatten(), edit)),
    }
}
