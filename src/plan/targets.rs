//! Finds the resources that an entry is about.

use std::collections::BTreeSet;

use crate::kinds::{
    Kind, Resource,
    common::{
        findings::no_match,
        selection::{Selection, exactly},
    },
    instance::{Instance, fleet},
};
use crate::model::{Code, Edit, Entry, Error, Lookup, RowKey, Scope, Selector, Target, cell, phrase};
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
        Target::Like(source, token) => {
            let found = selection(&Entry { target: Target::clone(source), ..entry.clone() }, scope, lookup)?;
            fleet::like(entry, found, token, scope, lookup)?
        }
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
    let text = match key {
        RowKey::Id(text) | RowKey::Name(text) => text,
        RowKey::Both { id, name } => {
            return row(kind, &RowKey::Id(id.clone()), edit, scope, lookup).map(|it| check_name(it, name));
        }
    };
    let mut selector = Selector::default();
    match (kind, key) {
        // Reads by key go out together, and so does one listing for all the names.
        (Kind::Instance, RowKey::Id(id)) => return exactly(&scope.key(kind, id), edit, scope, lookup),
        (Kind::Instance, _) => {}
        (Kind::Stack, _) => selector.stacks.push(text.clone()),
        (Kind::Environment, _) => selector.environments.push(text.clone()),
    }
    let mut found = query::list(kind, &selector, false, lookup)?.matching;
    found.retain(|it| {
        it.instance().is_none_or(|it| it.name().is_some_and(|it| reads_as(it, text)) && !it.is_gone())
    });
    let names: BTreeSet<_> = found.iter().filter_map(|it| it.name()).collect();
    let missing = Vec::from_iter(found.is_empty().then(|| scope.key(kind, text)));
    let mut selection = Selection { missing, ..Selection::alike(found, edit) };
    if names.len() > 1 {
        let names = phrase::listed(names.iter().map(|name| format!("\"{name}\"")));
        let finding = Code::WrongName.blocker(format!("a cell cannot tell these names apart: {names}"));
        let finding = finding.remedy("give the row an id");
        selection
            .findings
            .extend(selection.members.iter().map(|(it, _)| (it.key().clone(), finding.clone())));
    }
    // A nested stack refuses every edit, and a list shows the protection that it has from its root.
    for (stack, edit) in selection.members.iter_mut().filter(|(it, _)| it.stack().is_some()) {
        edit.protection.retain(|which, on| lookup.protection(stack.key(), *which).value() != Some(*on));
    }
    Ok(selection)
}

/// A cell loses the spaces around a value, and some apostrophes.
fn reads_as(value: &str, cell: &str) -> bool {
    // The first test is much the quicker, and each row tries it on every name.
    let counts = |letter: &char| !letter.is_whitespace() && *letter != '\'';
    value.chars().filter(counts).eq(cell.chars().filter(counts))
        && (value == cell || cell::unescape(cell::escape(value, true).trim()) == cell)
}

/// A sort of only some columns puts a row's values beside another resource's id.
fn check_name<'a>(mut selection: Selection<'a>, name: &str) -> Selection<'a> {
    for (resource, edit) in &selection.members {
        let now = resource.name().unwrap_or_default();
        // In a rename, the cell may have either name, and a second run finds the new one.
        let renamed = edit.tags.set.get("Name").filter(|_| resource.instance().is_some());
        let is_rename = renamed.is_some_and(|new| new == name || reads_as(now, new));
        // `list` prints a symbol for a control character, so such a name cannot be compared.
        if !reads_as(now, name) && !is_rename && !now.contains(phrase::is_unsafe) {
            let finding = Code::WrongName.blocker(format!("the row that has its id has the name \"{name}\""));
            let remedy =
                "mend the id or the name, or empty one; to rename an instance, use a column tag:Name";
            selection.findings.push((resource.key().clone(), finding.remedy(remedy)));
        }
    }
    selection
}

/// A cell that is as `list` printed it asks for nothing.
fn keep_unedited_tags(mut selection: Selection<'_>) -> Selection<'_> {
    for (resource, Edit { tags, .. }) in &mut selection.members {
        for (key, value) in tags.set.clone() {
            if let Some(now) = resource.tags().get(&key).filter(|now| reads_as(now, &value)) {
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
