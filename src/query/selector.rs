//! Resolves a selector to resources.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{Narrowed, Purpose, condition, narrow};
use crate::kinds::{Kind, Resource, instance::Instance};
use crate::model::{Error, ErrorCode, Filter, Known, Lookup, Read, Selector};

/// EC2 takes 200 filter values in a call; the other half is left for tags and filters.
const VALUES_PER_SEARCH: usize = 100;

pub const NO_WILDCARDS: &str =
    "a name has no wildcards; for a pattern, use --where, as in --where 'name:web-*'";

pub fn validate_selector(selector: &Selector) -> Result<(), Error> {
    let named =
        selector.ids.iter().chain(&selector.names).chain(selector.named().flat_map(|(_, names)| names));
    let keys = selector.tags.iter().chain(&selector.filters).map(|(key, _)| key);
    if named.chain(keys).any(|text| text.trim().is_empty()) {
        return Err(Error::bad_input(ErrorCode::Selector, "the selector has an empty id, name or key")
            .hint("if it comes from a shell variable, check that the variable is set"));
    }
    let alternatives: usize = selector.any_of.iter().map(|filter| filter.values.len()).sum();
    if selector.tags.len() + selector.filters.len() + alternatives > VALUES_PER_SEARCH {
        let message = format!("a selector takes at most {VALUES_PER_SEARCH} tags and filters");
        return Err(Error::bad_input(ErrorCode::Selector, message));
    }
    condition::validate(selector)
}

/// The selector as it would be typed.
pub fn describe(selector: &Selector) -> String {
    let named = selector.named().map(|(kind, names)| (kind.row().flag, names));
    let plain = [("--id", &selector.ids), ("--name", &selector.names)].into_iter().chain(named);
    let pairs = [("tag", &selector.tags), ("filter", &selector.filters)];
    let plain = plain.flat_map(|(flag, values)| values.iter().map(move |value| format!("{flag} {value}")));
    let pairs = pairs
        .into_iter()
        .flat_map(|(flag, pairs)| pairs.iter().map(move |(key, value)| format!("--{flag} {key}={value}")));
    let any_of = selector.any_of.iter().map(|it| format!("--filter {}={}", it.name, it.values.join("|")));
    let conditions = selector.conditions.iter().map(|text| format!("--where '{text}'"));
    plain.chain(pairs).chain(any_of).chain(conditions).collect::<Vec<_>>().join(" ")
}

/// Why the selector may match nothing, where the way it is written gives a reason.
pub fn no_match_hint(selector: &Selector, purpose: Purpose) -> Option<&'static str> {
    let mut names = selector.names.iter().chain(selector.named().flat_map(|(_, names)| names));
    if selector.ids == ["-"] {
        Some("standard input held no ids")
    } else if names.any(|name| name.contains('*')) {
        Some(NO_WILDCARDS)
    } else if purpose == Purpose::Write && super::Filter::parse(&selector.conditions.join(" ")).has_text() {
        Some(
            "in a command that writes, a bare word must be a whole name or id; name:web matches part of a name",
        )
    } else {
        None
    }
}

/// The resources of one kind that the selector matches; all of them if it is empty. It also asks
/// for what their rows show: job queues, and protection flags if those are wanted.
pub fn list<'a>(
    kind: Kind,
    selector: &Selector,
    protection: bool,
    lookup: &Lookup<'a>,
) -> Result<Narrowed<'a>, Error> {
    let found = if selector.is_empty() { all(kind, lookup)? } else { select(selector, lookup)? };
    let narrowed = narrow(selector, found, Purpose::Read, lookup);
    let found = &narrowed.matching;
    for environment in found.iter().filter_map(|it| it.environment()) {
        lookup.job_queues(&environment.key);
    }
    for resource in found.iter().filter(|_| protection) {
        for which in kind.row().protections {
            lookup.protection(resource.key(), *which);
        }
    }
    Ok(narrowed)
}

fn all<'a>(kind: Kind, lookup: &Lookup<'a>) -> Result<Vec<&'a Resource>, Error> {
    match lookup.listing(Read::all(kind)) {
        Known::Failed(error) => Err(error.to_error(&format!("list {}s", kind.noun()))),
        all => Ok(all.value().unwrap_or_default().iter().collect()),
    }
}

/// What the selector matches before [`narrow`], as far as it has been read. A failed read is an error, since a
/// partial list must never be taken for a complete one.
pub fn select<'a>(selector: &Selector, lookup: &Lookup<'a>) -> Result<Vec<&'a Resource>, Error> {
    if let Some(kind) = selector.searched_kind() {
        return all(kind, lookup);
    }
    let listing = |read: Read, doing: &str| match lookup.listing(read) {
        Known::Is(resources) => Ok(resources),
        Known::Unread => Ok(&[][..]),
        Known::Failed(error) => Err(error.to_error(doing)),
    };
    let mut selection = Vec::new();
    if selector.selects_instances() {
        let (conditions, repeated) = conditions(selector);
        for search in searches(selector, &conditions) {
            let found = listing(Read::Instances(search), "list instances")?.iter();
            selection.extend(found.filter(|it| it.instance().is_some_and(|it| matches(selector, it))));
        }
        for filter in repeated {
            let passing: HashSet<_> =
                listing(Read::Instances(vec![filter]), "list instances")?.iter().map(Resource::key).collect();
            selection.retain(|resource| passing.contains(resource.key()));
        }
    }
    for (kind, names) in selector.named() {
        for (read, what) in Read::named(kind, names) {
            selection.extend(listing(read, &what)?);
        }
    }
    let mut seen = HashSet::new();
    selection.retain(|resource| seen.insert(resource.key()));
    Ok(selection)
}

/// The filters that every search carries, and those whose name is already taken. EC2 does not
/// say how it combines two filters of one name, so those are searched for on their own.
fn conditions(selector: &Selector) -> (Vec<Filter>, Vec<Filter>) {
    let mut first = BTreeMap::new();
    let mut repeated = Vec::new();
    let tags = selector.tags.iter().map(|(key, value)| (format!("tag:{key}"), escape_wildcards(value)));
    let single = tags.chain(selector.filters.iter().cloned());
    let single = single.map(|(name, value)| Filter { name, values: vec![value] });
    for filter in single.chain(selector.any_of.iter().cloned()) {
        let name = filter.name.clone();
        let taken = (name == "tag:Name" && !selector.names.is_empty())
            || (name == "instance-id" && !selector.ids.is_empty());
        if taken || first.contains_key(&name) {
            repeated.push(filter);
        } else {
            first.insert(name, filter);
        }
    }
    (first.into_values().collect(), repeated)
}

fn searches(selector: &Selector, conditions: &[Filter]) -> Vec<Vec<Filter>> {
    let mut searches = Vec::new();
    for Filter { name, values } in by_id_and_name(selector) {
        for chunk in values.chunks(VALUES_PER_SEARCH) {
            let alternatives = Filter { name: name.clone(), values: chunk.to_vec() };
            searches.push([alternatives].into_iter().chain(conditions.iter().cloned()).collect());
        }
    }
    if searches.is_empty() {
        searches.push(conditions.to_vec());
    }
    searches
}

/// Conditions that must all hold, for a selector that does not mix ids with names.
pub fn as_filters(selector: &Selector) -> Vec<Filter> {
    let (first, repeated) = conditions(selector);
    by_id_and_name(selector).chain(first).chain(repeated).collect()
}

fn by_id_and_name(selector: &Selector) -> impl Iterator<Item = Filter> {
    let named = [("instance-id", &selector.ids), ("tag:Name", &selector.names)];
    let given = named.into_iter().filter(|(_, values)| !values.is_empty());
    given.map(|(name, values)| Filter {
        name: name.to_owned(),
        values: values.iter().map(|it| escape_wildcards(it)).collect(),
    })
}

fn escape_wildcards(text: &str) -> String {
    text.replace('\\', r"\\").replace('*', r"\*").replace('?', r"\?")
}

/// The server's filters only narrow the reply. What gets changed is decided here.
fn matches(selector: &Selector, instance: &Instance) -> bool {
    let by_id = selector.ids.iter().any(|id| **id == *instance.key.id);
    let by_name = selector.names.iter().any(|name| instance.name() == Some(name));
    let unnamed = selector.ids.is_empty() && selector.names.is_empty();
    (unnamed || by_id || by_name) && selector.tags.iter().all(|(key, value)| instance.tag(key) == Some(value))
}

/// The ids and names in the selector that match none of `found`.
pub fn unmatched(selector: &Selector, found: &[&Resource]) -> Vec<(Kind, String)> {
    let ids: HashSet<_> = found.iter().map(|it| (it.key().kind, &*it.key().id)).collect();
    let names: HashSet<_> = found.iter().filter_map(|it| Some((it.key().kind, it.name()?))).collect();
    let of = |kind: Kind| move |text: &'_ String| (kind, text.clone());
    let lacks =
        |known: &HashSet<(Kind, &str)>, (kind, text): &(Kind, String)| !known.contains(&(*kind, text));
    let mut missing = BTreeSet::new();
    // With tags or filters as well, a name that matches nothing may just have been narrowed out.
    if selector.tags.is_empty() && selector.filters.is_empty() && selector.any_of.is_empty() {
        missing.extend(selector.ids.iter().map(of(Kind::Instance)).filter(|it| lacks(&ids, it)));
        missing.extend(selector.names.iter().map(of(Kind::Instance)).filter(|it| lacks(&names, it)));
    }
    let named = selector.named().flat_map(|(kind, names)| names.iter().map(of(kind)));
    missing.extend(named.filter(|it| lacks(&names, it) && lacks(&ids, it)));
    missing.into_iter().collect()
}
