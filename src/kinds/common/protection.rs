//! Protection flags, which work alike on instances and stacks.

use crate::model::{Action, Change, Field, Lookup, Protection, Step};

/// The step that sets a flag, unless it is set already or cannot be read.
pub(crate) fn plan(change: &mut Change, which: Protection, on: bool, lookup: &Lookup<'_>) -> Option<Step> {
    let now = change.required_read(which.label(), lookup.protection(&change.key, which))?;
    step(change, which, now, on)
}

pub(crate) fn step(change: &mut Change, which: Protection, now: bool, on: bool) -> Option<Step> {
    let set = |on| Action::SetProtection(which, on);
    change.want(Field::Protection(which), now.into(), on.into()).then(|| Step::reversible(set(on), set(now)))
}
