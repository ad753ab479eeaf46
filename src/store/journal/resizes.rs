//! When refit last changed the type of each instance.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rusqlite::params;

use super::{Journal, ids};
use crate::model::{Error, Field, ResourceKey, Status};

impl Journal {
    /// Of the runs that began after `since`. A damaged one is skipped.
    pub fn resizes(&self, since: Timestamp) -> Result<BTreeMap<ResourceKey, Timestamp>, Error> {
        self.read(|database| {
            let values = params![self.account, self.endpoint, since.to_string()];
            let mut resizes = BTreeMap::new();
            for id in ids(database, "AND started > ?3 ORDER BY seq", values)? {
                let Ok(run) = self.load(database, &id) else { continue };
                for (change, log) in run.changes().filter(|(change, _)| change.launch().is_none()) {
                    let is_undone = log.outcome.as_ref().is_some_and(|it| it.status == Status::RolledBack);
                    let Some(step) = log.steps.last().filter(|_| !is_undone) else { continue };
                    // A stack's change serves the instances that it resizes, after the stack itself.
                    let resized = change.serves().skip(change.field(&Field::InstanceType).is_none().into());
                    resizes.extend(resized.map(|key| (key, step.ended.unwrap_or(step.began))));
                }
            }
            Ok(resizes)
        })
    }
}
