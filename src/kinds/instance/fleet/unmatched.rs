//! The error or warning for an entry that matches no instance, worded with the keys of a request file.

use std::collections::BTreeSet;

use super::match_at_launch::condition;
use crate::kinds::common::{findings::no_match, overlap};
use crate::model::{
    Code, Entry, Error, Finding, Lookup, Read, Remedy, Scope, Selector, Suggestion, remedy,
    spelling::did_you_mean,
};

const WILDCARDS: &str = "name has no wildcards; for a pattern, use \"tag:Name\" in filters";

pub(super) fn error(selector: &Selector, scope: &Scope, lookup: &Lookup<'_>) -> Error {
    let advice =
        " shows what is there; to launch one, select by name or filters and give image_id or launch_template";
    let hint = suggestion(selector, lookup, |_, _| true)
        .map_or_else(|| remedy![Suggestion::List, advice], Remedy::from);
    let message = format!("nothing matches {}", describe(selector));
    Error { message, ..no_match(selector, scope) }.hint(hint)
}

/// For a table that wants its instances absent, where a mistyped selector looks like a finished teardown.
pub(super) fn warning(entry: &Entry, selector: &Selector, lookup: &Lookup<'_>) -> Finding {
    // Only a difference in case is suggested: once web-1 is gone, nobody should be pointed at web-2.
    let remedy = suggestion(selector, lookup, str::eq_ignore_ascii_case);
    let fallback = "if something should still be there, check the spelling and the region";
    let message = format!("{}: nothing matches {}", overlap::name(entry), describe(selector));
    Code::Selector.warning(message).remedy(remedy.as_deref().unwrap_or(fallback))
}

/// For a launch under a name that was probably meant as a pattern.
pub(super) fn literal_name(selector: &Selector) -> Option<Finding> {
    let name = selector.names.iter().find(|name| name.contains(['*', '?']))?;
    Some(Code::Selector.warning(format!("the new instance will be named {name}, exactly")).remedy(WILDCARDS))
}

fn describe(selector: &Selector) -> String {
    let ids = (!selector.ids.is_empty()).then(|| format!("instance_ids {}", selector.ids.join(", ")));
    let names = selector.names.iter().map(|name| format!("name \"{name}\""));
    let tags = selector.tags.iter().map(|(key, value)| format!("tag:{key}={value}"));
    let all: Vec<_> =
        ids.into_iter().chain(names).chain(tags).chain(selector.any_of.iter().map(condition)).collect();
    all.join(" and ")
}

/// A name or a tag that some instance has, close to one that none has.
fn suggestion(selector: &Selector, lookup: &Lookup<'_>, may_mean: fn(&str, &str) -> bool) -> Option<String> {
    if literal_name(selector).is_some() {
        return Some(WILDCARDS.into());
    }
    if selector.names.is_empty() && selector.tags.is_empty() {
        return None;
    }
    let all = lookup.listing(Read::Instances(Vec::new())).value()?;
    let live = || all.iter().filter_map(|it| it.instance()).filter(|it| !it.is_gone());
    let pair = |key: &str, value: &str| format!("tag:{key}={value}");
    let names: BTreeSet<_> = live().filter_map(|it| it.name()).map(str::to_owned).collect();
    let tags: BTreeSet<_> = live().flat_map(|it| &it.tags).map(|(key, value)| pair(key, value)).collect();
    let typed = selector.names.iter().map(|name| (name.clone(), &names));
    let typed = typed.chain(selector.tags.iter().map(|(key, value)| (pair(key, value), &tags)));
    typed.filter(|(typed, known)| !known.contains(typed)).find_map(|(typed, known)| {
        did_you_mean(&typed, known.iter().map(String::as_str).filter(|it| may_mean(&typed, it)))
    })
}
