//! Starts the watch for an action. An action that only sets values is watched alike for every kind.

use std::time::Duration;

use super::{evidence::Sighting, verdict::shows_values};
use crate::kinds::{Watch, WatchStart};
use crate::model::{Action, Known, Lookup, ResourceKey};

pub fn watch(start: &WatchStart<'_>) -> Box<dyn Watch> {
    let (key, action) = (start.change.key.clone(), start.action.clone());
    let own = key.kind.rules().watch(start);
    own.unwrap_or_else(|| Box::new(ValueWatch { key, action, rolling_back: start.rolling_back }))
}

struct ValueWatch {
    key: ResourceKey,
    action: Action,
    rolling_back: bool,
}

impl Watch for ValueWatch {
    fn judge<'a>(&mut self, lookup: &Lookup<'a>, _: Duration) -> Known<'a, Sighting> {
        let shown = shows_values(&self.action, &self.key, lookup);
        shown.map(|shown| if shown { Sighting::done() } else { Sighting::behind() })
    }

    fn shows_write<'a>(&self, lookup: &Lookup<'a>, is_recent: bool) -> Known<'a, bool> {
        // In a rollback, an old read shows the very values that are to be written.
        if self.rolling_back && is_recent {
            return Known::Is(false);
        }
        shows_values(&self.action, &self.key, lookup)
    }
}
