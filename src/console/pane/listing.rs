//! The progress of a pane's listing in each region. Each region loads and fails separately.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::model::{AwsError, Scope};

#[derive(Default)]
pub struct RegionListing {
    pub ticket: u64,
    pub loading: bool,
    pub ended: Option<Timestamp>,
    /// When it last succeeded.
    pub completed: Option<Timestamp>,
    pub error: Option<AwsError>,
    /// When its cached rows were listed, until a listing succeeds.
    recalled: Option<Timestamp>,
}

#[derive(Default)]
pub struct Listing {
    regions: BTreeMap<Scope, RegionListing>,
}

impl Listing {
    pub fn begin(&mut self, scope: &Scope) -> u64 {
        let region = self.regions.entry(scope.clone()).or_default();
        // Before its first listing, a region can only have failed to sign in.
        if region.ticket == 0 {
            (region.ended, region.error) = (None, None);
        }
        (region.ticket, region.loading) = (region.ticket + 1, true);
        region.ticket
    }

    pub fn end(&mut self, scope: &Scope, error: Option<AwsError>, now: Timestamp) {
        let region = self.regions.entry(scope.clone()).or_default();
        region.completed = if error.is_none() { Some(now) } else { region.completed };
        region.recalled.take_if(|_| error.is_none());
        (region.loading, region.ended, region.error) = (false, Some(now), error);
    }

    pub fn recall(&mut self, scope: &Scope, at: Timestamp) {
        self.regions.entry(scope.clone()).or_default().recalled = Some(at);
    }

    pub fn forget(&mut self, scope: &Scope) {
        self.regions.remove(scope);
    }

    /// The time of the oldest cached rows.
    pub fn recalled(&self) -> Option<Timestamp> {
        self.regions.values().filter_map(|region| region.recalled).min()
    }

    pub fn region(&self, scope: &Scope) -> Option<&RegionListing> {
        self.regions.get(scope)
    }

    pub fn is_loading(&self) -> bool {
        self.regions.values().any(|region| region.loading)
    }

    /// Whether some region's first listing is still under way.
    pub fn is_first_load(&self) -> bool {
        self.regions.is_empty() || self.regions.values().any(|region| region.ended.is_none())
    }

    /// Whether every region has succeeded at least once.
    pub fn is_complete(&self) -> bool {
        !self.regions.is_empty() && self.regions.values().all(|region| region.completed.is_some())
    }

    /// The age of the oldest rows.
    pub fn completed(&self) -> Option<Timestamp> {
        self.regions.values().filter_map(|region| region.completed).min().filter(|_| !self.is_first_load())
    }

    pub fn failures(&self) -> impl Iterator<Item = (&Scope, &AwsError)> {
        self.regions.iter().filter_map(|(scope, region)| Some((scope, region.error.as_ref()?)))
    }

    /// The first error, if every region failed.
    pub fn total_failure(&self) -> Option<&AwsError> {
        self.failures()
            .next()
            .filter(|_| self.failures().count() == self.regions.len())
            .map(|(_, error)| error)
    }

    pub fn accounts_and_regions(&self) -> (usize, usize) {
        let distinct =
            |name: fn(&Scope) -> &str| self.regions.keys().map(name).collect::<BTreeSet<_>>().len();
        (distinct(|scope| &scope.account), distinct(|scope| &scope.region))
    }
}
