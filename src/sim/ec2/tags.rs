//! Setting and removing instance tags, within EC2's limits.

use std::collections::{BTreeMap, BTreeSet};

use super::targets;
use crate::sim::{
    Fleet, Instance,
    wire::{Refusal, Request, Service, Xml, refuse_if},
};

const MAX_TAGS: usize = 50;
const MAX_KEY_LEN: usize = 128;
const MAX_VALUE_LEN: usize = 256;

pub type Tag<'a> = (&'a str, Option<&'a str>);

pub fn create(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let positions = targets(request, fleet, "ResourceId")?;
    let tags = requested_tags(request, "Tag")?;
    if tags.is_empty() {
        return Err(Refusal::missing_parameter(request.service, "tagSet"));
    }
    positions.iter().try_for_each(|&position| check_fit(&fleet.instances[position], &tags))?;
    for position in positions {
        put(&mut fleet.write_instance(position, request.time).tags, &tags);
    }
    xml.text("return", true);
    Ok(())
}

/// With no tags named, every user tag goes. A tag named with a value goes only if it matches.
pub fn delete(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let positions = targets(request, fleet, "ResourceId")?;
    let tags = requested_tags(request, "Tag")?;
    let is_named = |key: &str, value: &str| {
        let names_it = |tag: &Tag| tag.0 == key && tag.1.is_none_or(|wanted| wanted == value);
        tags.is_empty() || tags.iter().any(names_it)
    };
    for position in positions {
        let current = &mut fleet.write_instance(position, request.time).tags;
        current.retain(|key, value| is_reserved(key) || !is_named(key, value));
    }
    xml.text("return", true);
    Ok(())
}

pub fn requested_tags<'a>(request: &'a Request, list: &str) -> Result<Vec<Tag<'a>>, Refusal> {
    let tag = |entry: &String| {
        let key = request.field(entry, "Key").unwrap_or_default();
        let value = request.field(entry, "Value");
        let problem = if key.is_empty() {
            "Tag key cannot be empty".to_owned()
        } else if is_reserved(key) {
            "Tag keys starting with 'aws:' are reserved for internal use".to_owned()
        } else if key.chars().count() > MAX_KEY_LEN {
            format!("Tag key exceeds the maximum length of {MAX_KEY_LEN} characters")
        } else if value.is_some_and(|value| value.chars().count() > MAX_VALUE_LEN) {
            format!("Tag value exceeds the maximum length of {MAX_VALUE_LEN} characters")
        } else {
            return Ok((key, value));
        };
        Err(request.invalid(problem))
    };
    request.entries(list).iter().map(tag).collect()
}

pub fn check_fit(instance: &Instance, tags: &[Tag]) -> Result<(), Refusal> {
    let added = || tags.iter().map(|&(key, _)| key);
    if instance.metadata_tags {
        check_keys_for_metadata(added())?;
    }
    let present = instance.tags.keys().map(String::as_str);
    let keys: BTreeSet<&str> = present.chain(added()).filter(|key| !is_reserved(key)).collect();
    let message = "The maximum number of Tags for a resource has been reached.";
    refuse_if(keys.len() > MAX_TAGS, "TagLimitExceeded", message)
}

pub fn check_keys_for_metadata<'a>(mut keys: impl Iterator<Item = &'a str>) -> Result<(), Refusal> {
    let matches_pattern =
        |key: &str| key.chars().all(|it| it.is_ascii_alphanumeric() || "-_+=,.@:".contains(it));
    let Some(key) = keys.find(|key| !matches_pattern(key) || matches!(*key, "." | ".." | "_index")) else {
        return Ok(());
    };
    let message = format!(
        "'{key}' is not a valid tag key. Tag keys must match pattern ([0-9a-zA-Z\\-_+=,.@:]{{1,255}}), \
         and must not be a reserved name ('.', '..', '_index')"
    );
    Err(Refusal::invalid_value(Service::Ec2, message))
}

pub fn put(current: &mut BTreeMap<String, String>, tags: &[Tag]) {
    current.extend(tags.iter().map(|&(key, value)| (key.to_owned(), value.unwrap_or_default().to_owned())));
}

fn is_reserved(key: &str) -> bool {
    key.starts_with("aws:")
}
