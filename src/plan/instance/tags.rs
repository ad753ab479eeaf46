//! Plans tag edits within EC2's limits.

use crate::{
    model::{Action, Change, Code, Field, Finding, Instance, Resource, Step, TagEdit, Tags, is_reserved_tag},
    plan::{guards, want},
};

pub const MAX_TAGS: usize = 50;

pub(super) fn plan(change: &mut Change, instance: &Instance, edit: &TagEdit) {
    let added = retag(change, &instance.tags, edit, "EC2");
    if let Some(key) = added.keys().find(|key| instance.tags_in_metadata && key.contains([' ', '/'])) {
        let message =
            format!("its tags are served in instance metadata, where the key \"{key}\" is not allowed");
        change.findings.push(Code::TagKey.blocker(message).remedy("use a key without spaces or /"));
    }
}

/// For any `service` that sets and removes tags key by key. It gives the tags that are new.
pub(in crate::plan) fn retag(change: &mut Change, before: &Tags, edit: &TagEdit, service: &str) -> Tags {
    if edit.is_empty() {
        return Tags::new();
    }
    let after = edit.applied_to(before);
    let asked = edit.set.keys().chain(&edit.remove).chain(edit.rename.keys()).chain(edit.rename.values());
    let purged = before.keys().filter(|key| !after.contains_key(*key));
    for key in asked.chain(purged).collect::<std::collections::BTreeSet<_>>() {
        want(change, Field::Tag(key.clone()), before.get(key).into(), after.get(key).into());
    }
    let added = select(&after, |key, _| !before.contains_key(key));
    let removed = select(before, |key, _| !after.contains_key(key));
    let altered = select(&after, |key, value| before.get(key).is_some_and(|old| old != value));
    let overwritten = select(before, |key, _| altered.contains_key(key));

    let count = |tags: &Tags| tags.keys().filter(|key| !is_reserved_tag(key)).count();
    if count(&after) > MAX_TAGS {
        let finding = Code::TagLimit
            .blocker(format!("it would have {} tags, and {service} allows {MAX_TAGS}", count(&after)));
        change
            .findings
            .push(finding.remedy(format!("remove {} in the same change", count(&after) - MAX_TAGS)));
    }
    change.findings.extend(guards::rename_conflicts(edit, before));

    let step = |tags: &Tags, action, compensation| {
        (!tags.is_empty()).then(|| Step::reversible(action, compensation))
    };
    let removal = |tags: &Tags| Action::RemoveTags(tags.keys().cloned().collect());
    let alter = step(&altered, Action::SetTags(altered.clone()), Action::SetTags(overwritten));
    let add = step(&added, Action::SetTags(added.clone()), removal(&added));
    let remove = step(&removed, removal(&removed), Action::SetTags(removed.clone()));
    // Adding first means that a renamed value is always somewhere, but it needs the room.
    let ordered =
        if count(before) + added.len() <= MAX_TAGS { [alter, add, remove] } else { [alter, remove, add] };
    change.steps.extend(ordered.into_iter().flatten());
    added
}

/// A rename that finds neither of its keys anywhere is probably a slip, and not one already made.
pub(in crate::plan) fn absent_keys(edit: &TagEdit, matched: &[&Resource]) -> Vec<Finding> {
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
    tags.iter()
        .filter(|(key, value)| keep(key, value))
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}
