//! Whether an instance that a table counts will still match it once it has been changed.

use super::match_at_launch::{STATE_FILTER, condition, final_state, passes};
use crate::kinds::{
    Resource,
    common::overlap::{self, EntryEdit},
    instance::{Attribute, Instance, Size, attributes::resolve_groups, group_names},
};
use crate::model::{Edit, Error, ErrorCode, Field, Lookup, Tags, Target};
use crate::query;

/// Refuses an edit after which an instance no longer matches the entry that counts it, since the next run
/// would launch a replacement. `merged` combines all the `entry_edits`.
pub(crate) fn check_stays(
    resource: &Resource,
    entry_edits: &[EntryEdit<'_>],
    merged: &Edit,
    lookup: &Lookup<'_>,
) -> Result<(), Error> {
    let Some(instance) = resource.instance() else { return Ok(()) };
    let remover = entry_edits.iter().find(|other| other.edit.removes());
    let merged_tags = merged.tags.applied_to(&instance.tags);
    for asked in entry_edits.iter().filter(|asked| !asked.edit.removes()) {
        let Target::Fleet(fleet) = &asked.entry.target else { continue };
        if !(matches!(fleet.size, Size::Exactly(_)) || (fleet.size == Size::Any && fleet.can_launch())) {
            continue;
        }
        if let Some(other) = remover {
            let [counter, terminator] = [asked.entry, other.entry].map(overlap::name);
            let cause = format!("{counter} counts it, and {terminator} terminates it");
            return Err(overlap::conflict(resource.label(), asked.entry, other.entry).cause(cause));
        }
        for filter in query::as_filters(&fleet.selector) {
            let fails = |edit: &Edit, tags: &Tags| {
                values_after(&filter.name, instance, edit, tags, lookup)
                    .is_some_and(|values| !values.iter().any(|value| passes(&filter, value)))
            };
            if fails(merged, &merged_tags) {
                let is_cause =
                    |it: &&EntryEdit<'_>| fails(&it.edit, &it.edit.tags.applied_to(&instance.tags));
                let name = overlap::name(entry_edits.iter().find(is_cause).unwrap_or(asked).entry);
                let message = format!("{} would no longer match {}", resource.label(), condition(&filter));
                let error = Error::bad_input(ErrorCode::Selector, message)
                    .cause(format!("{name} changes that, so the next run would launch another"));
                let hint = "select by something that stays, or make this change in a request with no count and no image";
                return Err(asked.entry.locate(error.hint(hint)));
            }
        }
    }
    Ok(())
}

/// What the filter will see after the edit, which leaves these `tags`. `None` if the edit leaves that alone.
fn values_after(
    filter: &str,
    instance: &Instance,
    edit: &Edit,
    tags: &Tags,
    lookup: &Lookup<'_>,
) -> Option<Vec<String>> {
    let setting = |attribute| edit.get(&Field::Attribute(attribute));
    let tags = || Some(tags).filter(|tags| **tags != instance.tags);
    let groups = || {
        let asked = setting(Attribute::SecurityGroups)?;
        resolve_groups(&group_names(&asked), instance.vpc_id.as_deref()?, lookup).ok()?
    };
    let value = match filter {
        "tag-key" => return Some(tags()?.keys().cloned().collect()),
        "tag-value" => return Some(tags()?.values().cloned().collect()),
        "instance.group-id" => return Some(groups()?.into_iter().map(|it| it.id).collect()),
        "instance.group-name" => return Some(groups()?.into_iter().map(|it| it.name).collect()),
        "network-interface.network-interface-id" => {
            let kept = |id: &String| edit.get(&Field::Interface(id.clone())) != Some(false.into());
            let ids: Vec<_> = instance.interfaces.iter().map(|it| it.id.clone()).filter(kept).collect();
            return (ids.len() < instance.interfaces.len()).then_some(ids);
        }
        STATE_FILTER => edit.power.map(|_| final_state(edit).name().to_owned())?,
        "instance-type" => edit.instance.instance_type.clone()?,
        "ebs-optimized" => edit.instance.ebs_optimized?.to_string(),
        "source-dest-check" => setting(Attribute::SourceDestCheck)?.flag()?.to_string(),
        "monitoring-state" => {
            if setting(Attribute::Monitoring)?.flag()? { "enabled" } else { "disabled" }.to_owned()
        }
        _ if filter.starts_with("metadata-options.") => {
            edit.get(&Field::try_from(filter.replace('-', "_")).ok()?)?.as_typed()?.into_owned()
        }
        _ => return Some(Vec::from_iter(tags()?.get(filter.strip_prefix("tag:")?).cloned())),
    };
    Some(vec![value])
}
