//! Searches the history, and puts together who changed one resource.

use futures_util::future::join_all;

use super::Session;
use crate::kinds::Kind;
use crate::model::{
    Error, NamedResource, ResourceMatch, RunFilter, Scope, Selector, Timeline, TimelineEntry, Trail,
};
use crate::store::Runs;

impl Session {
    /// Summaries of the newest runs that pass. `verify` is for a caller that will go on to read each one.
    pub fn find_runs(&self, filter: &RunFilter, limit: usize, verify: bool) -> Result<Runs, Error> {
        self.journal.search(filter, limit, verify)
    }

    /// The resources that match now, in each of the session's regions.
    pub async fn live_matches(&self, wanted: &ResourceMatch) -> Vec<Result<Vec<NamedResource>, Error>> {
        let mut selector = Selector::default();
        let (kind, names, name) = match wanted {
            ResourceMatch::Exactly(it) => {
                let is_here = it.key.scope.account == self.identity.scope.account;
                return vec![Ok(Vec::from_iter(is_here.then(|| it.clone())))];
            }
            ResourceMatch::Id(id) => (Kind::Instance, &mut selector.ids, id),
            ResourceMatch::Name(kind @ Kind::Instance, name) => (*kind, &mut selector.names, name),
            ResourceMatch::Name(kind @ Kind::Stack, name) => (*kind, &mut selector.stacks, name),
            ResourceMatch::Name(kind @ Kind::Environment, name) => (*kind, &mut selector.environments, name),
        };
        names.push(name.clone());
        let list = async |scope: &Scope| {
            let there = self.elsewhere(scope)?;
            let (found, _) = there.as_deref().unwrap_or(self).list(kind, &selector, false).await?;
            let named = found
                .iter()
                .map(|it| NamedResource { key: it.key().clone(), name: it.name().map(str::to_owned) });
            Ok(named.collect())
        };
        join_all(self.scopes.iter().map(list)).await
    }

    /// The resources that match in the journal, in any region.
    pub fn past_matches(&self, wanted: &ResourceMatch) -> Result<Vec<NamedResource>, Error> {
        let filter = RunFilter { resources: vec![wanted.clone()], ..RunFilter::default() };
        let mut found = self.journal.resources_of(&self.find_runs(&filter, usize::MAX, false)?.sound)?;
        // A launch that never happened has only a placeholder for an id.
        found.retain(|it| {
            wanted.matches(it) && (it.key.kind != Kind::Instance || it.key.id.starts_with("i-"))
        });
        Ok(found)
    }

    /// refit's own part of the timeline. [`Timeline::merge`] adds [`Self::trail`] to it.
    pub fn own_timeline(&self, resource: &NamedResource, filter: &RunFilter, limit: usize) -> Timeline {
        let filter =
            RunFilter { resources: vec![ResourceMatch::Exactly(resource.clone())], ..filter.clone() };
        let (mut entries, mut journal_errors) = (Vec::new(), Vec::new());
        // One more shows whether the limit leaves any out.
        let Runs { sound, damaged } =
            self.find_runs(&filter, limit.saturating_add(1), false).unwrap_or_else(|error| {
                journal_errors.push(error);
                Runs::default()
            });
        journal_errors.extend(damaged.into_iter().map(|run| run.error));
        for summary in sound {
            match self.run(&summary.id) {
                Ok(run) => entries.extend(run.part_for(resource).map(TimelineEntry::Run)),
                Err(error) => journal_errors.push(error),
            }
        }
        Timeline { resource: resource.clone(), entries, has_more: false, journal_errors, trail: None }
    }

    /// Asks CloudTrail in the resource's own region.
    pub async fn trail(&self, resource: &NamedResource, filter: &RunFilter) -> Trail {
        match self.elsewhere(&resource.key.scope) {
            Ok(there) => there.as_deref().unwrap_or(self).reader.trail(resource, filter).await,
            Err(error) => Trail { error: Some(error), ..Trail::default() },
        }
    }
}
