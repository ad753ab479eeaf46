//! How far the listing of each region has got. Each goes, and fails, by itself.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::model::{AwsError, Scope};

#[derive(Default)]
pub struct Part {
    pub ticket: u64,
    pub loading: bool,
    pub ended: Option<Timestamp>,
    /// When it last reached its end.
    pub completed: Option<Timestamp>,
    pub error: Option<AwsError>,
}

#[derive(Default)]
pub struct Listing {
    parts: BTreeMap<Scope, Part>,
}

impl Listing {
    pub fn begin(&mut self, scope: &Scope) -> u64 {
        let part = self.parts.entry(scope.clone()).or_default();
        (part.ticket, part.loading) = (part.ticket + 1, true);
        part.ticket
    }

    pub fn end(&mut self, scope: &Scope, error: Option<AwsError>, now: Timestamp) {
        let part = self.parts.entry(scope.clone()).or_default();
        part.completed = if error.is_none() { Some(now) } else { part.completed };
        (part.loading, part.ended, part.error) = (false, Some(now), error);
    }

    pub fn part(&self, scope: &Scope) -> Option<&Part> {
        self.parts.get(scope)
    }

    pub fn is_loading(&self) -> bool {
        self.parts.values().any(|part| part.loading)
    }

    /// Whether some region has neither ended nor failed yet.
    pub fn is_arriving(&self) -> bool {
        self.parts.is_empty() || self.parts.values().any(|part| part.ended.is_none())
    }

    /// Whether every region has reached its end at least once.
    pub fn is_whole(&self) -> bool {
        !self.parts.is_empty() && self.parts.values().all(|part| part.completed.is_some())
    }

    /// The age of the oldest rows.
    pub fn completed(&self) -> Option<Timestamp> {
        self.parts.values().filter_map(|part| part.completed).min().filter(|_| !self.is_arriving())
    }

    pub fn failures(&self) -> impl Iterator<Item = (&Scope, &AwsError)> {
        self.parts.iter().filter_map(|(scope, part)| Some((scope, part.error.as_ref()?)))
    }

    /// An error, if no region is without one.
    pub fn total_failure(&self) -> Option<&AwsError> {
        self.failures().next().filter(|_| self.failures().count() == self.parts.len()).map(|(_, error)| error)
    }

    pub fn accounts_and_regions(&self) -> (usize, usize) {
        let distinct = |part: fn(&Scope) -> &str| {
            self.parts.keys().map(part).collect::<std::collections::BTreeSet<_>>().len()
        };
        (distinct(|scope| &scope.account), distinct(|scope| &scope.region))
    }
}
