//! Tag edits, and the limits that every service puts on tags.

use crate::kinds::Resource;
use crate::model::{Action, Change, Code, Field, Finding, Step, TagEdit, Tags, is_reserved_tag};

const MAX_TAGS: usize = 50;

/// Plans a tag edit for a `service` that sets and removes tags key by key. Returns the added tags.
pub(crate) fn retag(change: &mut Change, before: &Tags, edit: &TagEdit, service: &str) -> Tags {
    if edit.is_empty() {
        return Tags::new();
    }
    let after = edit.applied_to(before);
    let asked = edit.set.keys().chain(&edit.remove).chain(edit.rename.keys()).chain(edit.rename.values());
    let purged = before.keys().filter(|key| !after.contains_key(*key));
    for key in asked.chain(purged).collect::<std::collections::BTreeSet<_>>() {
        change.want(Field::Tag(key.clone()), before.get(key).into(), after.get(key).into());
    }
    let added = select(&after, |key, _| !before.contains_key(key));
    let removed = select(before, |key, _| !after.contains_key(key));
    let altered = select(&after, |key, value| before.get(key).is_some_and(|old| old != value));
    let overwritten = select(before, |key, _| altered.contains_key(key));

    change.findings.extend(over_the_limit(&after, service));
    change.findings.extend(rename_conflicts(edit, before));

    let step = |tags: &Tags, action, compensation| {
        (!tags.is_empty()).then(|| Step::reversible(action, compensation))
    };
    let removal = |tags: &Tags| Action::RemoveTags(tags.keys().cloned().collect());
    let alter = step(&altered, Action::SetTags(altered.clone()), Action::SetTags(overwritten));
    let add = step(&added, Action::SetTags(added.clone()), removal(&added));
    let remove = step(&removed, removal(&removed), Action::SetTags(removed.clone()));
    // Adding first means that a renamed value is never lost, but it needs room under the limit.
    let has_room = count(before) + added.len() <= MAX_TAGS;
    if !has_room && count(&after) <= MAX_TAGS && edit.rename.keys().any(|old| removed.contains_key(old)) {
        let message = format!(
            "there is no room for more than {MAX_TAGS} tags, so the old key goes first: if the new one is refused, it has neither"
        );
        change.findings.push(Code::TagLimit.warning(message).remedy("to be safe, remove another tag first"));
    }
    let ordered = if has_room { [alter, add, remove] } else { [alter, remove, add] };
    change.steps.extend(ordered.into_iter().flatten());
    added
}

/// A rename that finds neither its old nor its new key on any resource is probably a typo.
pub(crate) fn absent_keys(edit: &TagEdit, matched: &[&Resource]) -> Vec<Finding> {
    let keys = || matched.iter().flat_map(|resource| resource.tags().keys());
    let absent = edit.rename.iter().filter(|(old, new)| !keys().any(|key| key == *old || key == *new));
    let warn = |(old, _): (&String, _)| {
        let remedy = match keys().find(|key| key.trim().eq_ignore_ascii_case(old.trim())) {
            Some(near) => format!("did you mean {}?", Field::Tag(near.clone())),
            None => "check the spelling; keys match exactly".to_owned(),
        };
        let message = format!("nothing that matched has a {} to rename", Field::Tag(old.clone()));
        Code::TagMissing.warning(message).remedy(remedy)
    };
    absent.filter(|_| !matched.is_empty()).map(warn).collect()
}

fn select(tags: &Tags, keep: impl Fn(&String, &String) -> bool) -> Tags {
    let kept = tags.iter().filter(|(key, value)| keep(key, value));
    kept.map(|(key, value)| (key.clone(), value.clone())).collect()
}

/// A rename must not overwrite another value.
pub(crate) fn rename_conflicts(edit: &TagEdit, tags: &Tags) -> Vec<Finding> {
    let blocker = |message| Code::TagConflict.blocker(message).remedy("remove the one that is wrong first");
    edit.conflicts(tags).into_iter().map(blocker).collect()
}

fn count(tags: &Tags) -> usize {
    tags.keys().filter(|key| !is_reserved_tag(key)).count()
}

pub(crate) fn over_the_limit(tags: &Tags, service: &str) -> Option<Finding> {
    let excess = count(tags).checked_sub(MAX_TAGS).filter(|excess| *excess > 0)?;
    let finding = Code::TagLimit
        .blocker(format!("it would have {} tags, and {service} allows {MAX_TAGS}", count(tags)));
    Some(finding.remedy(format!("remove {excess} in the same change")))
}

/// EC2 reserves the prefix only in keys. The other services do in values too.
pub(crate) fn reserved_values(edit: &TagEdit, service: &str) -> Vec<Finding> {
    let blocker = |(key, _)| {
        let finding = Code::TagKey
            .blocker(format!("the value of tag {key} begins with aws:, which {service} reserves"));
        finding.remedy("use another prefix")
    };
    edit.set.iter().filter(|(_, value)| is_reserved_tag(value)).map(blocker).collect()
}
