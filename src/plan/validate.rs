//! Errors in a request that need no read to find.

use std::collections::{BTreeSet, HashMap};

use strum::IntoEnumIterator;

use crate::kinds::{Kind, common::overlap};
use crate::model::{Entry, Error, ErrorCode, Request, Suggestion, TagEdit, Target, remedy, validate_tag};
use crate::query;

pub fn validate(request: &Request) -> Result<(), Error> {
    named_once(request)?;
    request.entries.iter().try_for_each(|entry| validate_entry(entry).map_err(|it| entry.locate(it)))
}

fn validate_entry(entry: &Entry) -> Result<(), Error> {
    let target = if let Target::Like(source, _) = &entry.target { source } else { &entry.target };
    if let Target::Matching(selector) = target {
        if selector.is_empty() {
            let message = "no selector was given, and refit never assumes everything";
            let hint = remedy!["choose with ", Suggestion::Select(Kind::Instance)];
            return Err(Error::bad_input(ErrorCode::Selector, message).hint(hint));
        }
        query::validate_selector(selector)?;
    }
    Kind::iter().try_for_each(|kind| kind.rules().validate(entry))?;
    validate_tag_edit(&entry.edit.tags)
}

fn validate_tag_edit(edit: &TagEdit) -> Result<(), Error> {
    edit.set.iter().try_for_each(|(key, value)| validate_tag(key, value))?;
    // Several keys may merge into one.
    let renamed = edit.rename.keys().chain(BTreeSet::from_iter(edit.rename.values()));
    let mut mentioned: Vec<_> = edit.set.keys().chain(&edit.remove).chain(renamed).collect();
    mentioned.iter().try_for_each(|key| validate_tag(key, ""))?;
    // One edit for each key keeps the result independent of order, and a second run a no-op.
    mentioned.sort();
    match mentioned.windows(2).find(|pair| pair[0] == pair[1]) {
        Some(pair) => {
            Err(Error::bad_input(ErrorCode::Tag, format!("tag {} is named more than once", pair[0]))
                .hint("set, remove or rename each key once"))
        }
        None => Ok(()),
    }
}

/// Two entries for one name could each create it.
fn named_once(request: &Request) -> Result<(), Error> {
    let mut first = HashMap::new();
    for entry in &request.entries {
        let Some(named) = entry.target.named() else { continue };
        if let Some(earlier) = first.insert(named, entry) {
            return Err(overlap::conflict(named.1, earlier, entry).hint("put all its settings in one table"));
        }
    }
    Ok(())
}
