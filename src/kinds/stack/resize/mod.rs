//! Resizes instances through the stack that owns them, by changing the parameter that holds their type.
//!
//! `route` turns the edits of instances into edits of stacks. The stack's planner then calls [`plan`], which
//! finds every instance that the parameter reaches, asked for or not, and checks each.

mod checks;
mod deployed;
mod owner;
mod reach;
mod route;
mod source;

use std::collections::BTreeMap;

use super::{ResourceChange, Stack, change_sets};
use crate::model::{Change, Lookup};
pub(super) use checks::{check_rollout, what_moved};
pub(crate) use route::Routes;

/// Reports an update's instances and resources. `changes` are the preview's change set's, if it made one.
pub(super) fn plan(
    change: &mut Change,
    stack: &Stack,
    changes: Option<&[ResourceChange]>,
    nested_error: Option<&str>,
    lookup: &Lookup<'_>,
) {
    let new_type = |key: &String| {
        let wanted = change.edit.stack.parameters.get(key)?.text()?;
        let is_new = stack.parameters.get(key).is_none_or(|now| now != wanted);
        is_new.then(|| (key.clone(), wanted.to_owned()))
    };
    let types: BTreeMap<_, _> = change.edit.stack.resizes.keys().filter_map(new_type).collect();
    let mut shown = changes.map(<[_]>::to_vec);
    let reach = reach::of(&stack.key, &types, shown.as_deref_mut(), lookup);
    if let Some(shown) = shown {
        change_sets::report_resources(change, &reach::holding_data(&shown), false, nested_error);
        change.stack_plan().resources = shown;
    }
    change.findings.extend(reach.findings);
    checks::check(change, reach.instances, lookup);
}
