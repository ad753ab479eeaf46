//! Protection flags, which work alike on instances and stacks.

use super::findings::unknown;
use crate::model::{Action, Change, Field, Known, Lookup, Protection, Step};

/// The step that sets a flag, unless it is set already or cannot be read.
pub(crate) fn plan(change: &mut Change, which: Protection, on: bool, lookup: &Lookup<'_>) -> Option<Step> {
    match lookup.protection(&change.key, which) {
        Known::Is(now) => change
            .want(Field::Protection(which), now.into(), on.into())
            .then(|| Step::reversible(Action::SetProtection(which, on), Action::SetProtection(which, now))),
        Known::Failed(error) => {
            change.findings.push(unknown(which.label(), error));
            None
        }
        Known::Unread => None,
    }
}
