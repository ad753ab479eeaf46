//! Finds the resources that an entry is about.

use super::{environment, findings::no_match, instance::fleet, shape::Shape, stack};
use crate::{
    model::{
        Edit, Entry, Environment, ErrorCode, Instance, Known, Lookup, Problem, Resource, ResourceKey, Scope,
        Selector, Target,
    },
    query,
};

pub(super) fn shape<'a>(entry: &Entry, scope: &Scope, lookup: &Lookup<'a>) -> Result<Shape<'a>, Problem> {
    let edit = &entry.edit;
    let mut shape = match &entry.target {
        Target::Matching(selector) => matching(selector, edit, scope, lookup)?,
        Target::Exactly(key) => exactly(key, edit, scope, lookup)?,
        Target::Fleet(described) => fleet::shape(entry, described, scope, lookup)?,
        Target::Stack(name) => stack::named(name, edit, scope, lookup)?,
        Target::Environment(name) => {
            let mut shape = exactly(&Environment::key_for(scope, name), edit, scope, lookup)?;
            shape.creations.extend(shape.missing.pop().map(|key| environment::create(key, edit, lookup)));
            shape
        }
    };
    shape.creations.iter_mut().for_each(|change| change.wait = entry.wait);
    Ok(shape)
}

fn matching<'a>(
    selector: &Selector,
    edit: &Edit,
    scope: &Scope,
    lookup: &Lookup<'a>,
) -> Result<Shape<'a>, Problem> {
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
    Ok(Shape { missing: missing.collect(), ..Shape::alike(found, edit) })
}

fn exactly<'a>(
    key: &ResourceKey,
    edit: &Edit,
    scope: &Scope,
    lookup: &Lookup<'a>,
) -> Result<Shape<'a>, Problem> {
    if key.scope != *scope {
        let Scope { account, region } = &key.scope;
        return Err(Problem::refused(
            ErrorCode::WrongScope,
            format!("{} is in account {account}, region {region}", key.id),
        )
        .cause(format!("these credentials reach account {}, region {}", scope.account, scope.region)));
    }
    match lookup.resource(key) {
        Known::Is(None) => Ok(Shape { missing: vec![key.clone()], ..Shape::default() }),
        Known::Failed(fault) => Err(fault.problem(&format!("read {}", key.id))),
        found => Ok(Shape::alike(found.value().flatten(), edit)),
    }
}
