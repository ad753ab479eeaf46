//! How far an action has got, as reads show it.

use std::time::Duration;

use crate::model::{Action, Known, Lookup, ResourceKey};

/// A read can lag behind a write, but not for this long.
pub(crate) const MUST_SHOW_WITHIN: Duration = Duration::from_mins(1);

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Done,
    NotYet,
    Broken(String),
    /// Failed for lack of capacity, which is worth a retry.
    NoCapacity(String),
    /// It worked, and shows that the plan is out of date.
    Stale(String),
    /// Somebody else has changed the resource, so a rollback would overwrite their work.
    Overtaken(String),
}

impl Verdict {
    pub(crate) fn cause(&self) -> Option<&str> {
        match self {
            Self::Done | Self::NotYet => None,
            Self::Broken(cause) | Self::NoCapacity(cause) | Self::Stale(cause) | Self::Overtaken(cause) => {
                Some(cause)
            }
        }
    }
}

/// Whether the settings that `action` writes have its values. False for one that does more than set values.
pub fn shows_values<'a>(action: &Action, key: &ResourceKey, lookup: &Lookup<'a>) -> Known<'a, bool> {
    let Some(wanted) = action.values() else { return Known::Is(false) };
    lookup.values(key, &wanted).map(|now| now == wanted)
}
