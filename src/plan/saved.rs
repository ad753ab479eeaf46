//! Compares a saved plan with the plan that its request gives now.

use std::collections::{BTreeMap, BTreeSet};

use crate::kinds::{
    common::{findings::stale_plan, recheck::what_moved},
    instance::InstanceAction,
};
use crate::model::{Change, Error, Lookup, Plan, ResourceKey};

const MOST_NAMED: usize = 5;

/// Refuses unless `fresh` does exactly what `saved` does, from the same starting point.
pub fn same_as_saved(saved: &Plan, fresh: &Plan, lookup: &Lookup<'_>) -> Result<(), Error> {
    let title = |key: &ResourceKey| match lookup.resource(key).value().flatten() {
        Some(resource) => resource.label().to_owned(),
        None => {
            saved.changes.iter().find(|change| change.key == *key).map_or(&*key.id, Change::label).to_owned()
        }
    };
    let (was, is): (BTreeSet<_>, BTreeSet<_>) =
        (saved.matched.iter().collect(), fresh.matched.iter().collect());
    let mut moved: Vec<_> =
        is.difference(&was).map(|key| format!("{} now matches too", title(key))).collect();
    moved.extend(was.difference(&is).map(|key| format!("{} no longer matches", title(key))));

    let mut now: BTreeMap<_, _> = fresh.changes.iter().map(|change| (&change.key, change)).collect();
    for change in &saved.changes {
        let difference = match now.remove(&change.key) {
            Some(fresh) => difference(change, fresh),
            None if was.contains(&change.key) && !is.contains(&change.key) => None,
            None => Some("its change is no longer needed".to_owned()),
        };
        moved.extend(difference.map(|what| format!("{}: {what}", change.label())));
    }
    for change in now.values().filter(|change| was.contains(&change.key) || !is.contains(&change.key)) {
        moved.push(format!("{} would now have to change too", change.label()));
    }
    if moved.is_empty() {
        return Ok(());
    }
    let others = moved.len().saturating_sub(MOST_NAMED);
    moved.truncate(MOST_NAMED);
    moved.extend((others > 0).then(|| format!("and {others} more")));
    Err(stale_plan(moved.join("; ")))
}

/// Hooks come from whoever applies the plan, and a reboot that was saved without its waits is still the same reboot.
fn essentials(change: &Change) -> Change {
    let reboots = change.steps.iter().any(|step| step.action == InstanceAction::Reboot);
    let mut change = change.clone();
    change.steps.retain(|step| !step.action.is_hook() && (step.action.writes() || !reboots));
    change
}

fn difference(saved: &Change, fresh: &Change) -> Option<String> {
    let (saved, fresh) = (&essentials(saved), &essentials(fresh));
    let present = |(field, was): (&_, &crate::model::Value)| {
        (Clone::clone(field), fresh.before.get(field).unwrap_or(was).clone())
    };
    let actions = |change: &Change| change.steps.iter().map(|step| step.action.clone()).collect::<Vec<_>>();
    what_moved(saved, fresh, &saved.before.iter().map(present).collect())
        .or_else(|| (saved.has_blocker() && !fresh.has_blocker()).then(|| "it is no longer blocked".into()))
        .or_else(|| (actions(saved) != actions(fresh)).then(|| "its steps would now be different".into()))
}
