//! Lists resources, and refreshes what is on screen.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use strum::IntoEnumIterator;

use super::{App, auth::RETRY_WHEN_OFFLINE};
use crate::console::{
    message::{ListingId, Work},
    pane::{Focus, ResourcePane, name_of},
};
use crate::kinds::{Kind, Resource, instance::Checks, stack::StackRead};
use crate::model::{AwsError, AwsErrorKind, Fact, Protection, Read, Reading, Scope};

const POLL_IN_TRANSITION: SignedDuration = SignedDuration::from_secs(3);
/// The refresh interval is at least a second for this many rows.
const ROWS_PER_SECOND: usize = 50;

impl App {
    fn scopes(&self) -> Vec<Scope> {
        let scopes = self.state.identities.iter().map(|identity| identity.scope.clone());
        scopes.filter(|scope| !self.recall.presumed.contains(scope)).collect()
    }

    pub(super) fn list_everything(&mut self) {
        for scope in self.scopes() {
            Kind::iter().for_each(|kind| self.list(&scope, kind));
        }
        self.work(Work::History);
    }

    pub(super) fn list(&mut self, scope: &Scope, kind: Kind) {
        let ticket = self.panes.of_mut(kind).listing.begin(scope);
        self.work(Work::List(ListingId { scope: scope.clone(), kind, ticket }));
    }

    pub(super) fn refresh_everything(&mut self) {
        let failures = self.panes.lists.iter().flat_map(|pane| pane.listing.failures());
        let expired = failures.map(|(_, error)| error.kind).any(|kind| kind == AwsErrorKind::SignIn);
        // Signing in again picks up credentials that were renewed outside, and keeps what is staged.
        if self.running().is_none() && (!self.auth.failures.is_empty() || expired) {
            return self.connect();
        }
        if self.auth.signed_in {
            self.state.cache.invalidate();
            self.state.staging.invalidate(None);
            self.panes.invalidate();
            self.list_everything();
        }
    }

    pub(super) fn on_page(&mut self, id: &ListingId, page: Result<Option<Vec<Resource>>, AwsError>) {
        let ListingId { scope, kind, ticket } = id;
        if self.panes.of(*kind).listing.region(scope).is_none_or(|region| region.ticket != *ticket) {
            return;
        }
        if let Ok(Some(resources)) = page {
            return resources.into_iter().for_each(|resource| self.put(resource));
        }
        let (error, pane) = (page.err(), self.panes.of_mut(*kind));
        // An empty pane shows its own error, and a region that never listed is noted under its pane.
        let listed = pane.listing.region(scope).filter(|it| pane.len() > 0 && it.completed.is_some());
        let kind_of = |error: &Option<AwsError>| error.as_ref().map(|it| it.kind);
        let is_new_error = listed.is_some_and(|region| kind_of(&region.error) != kind_of(&error));
        let gone = pane.end_listing(scope, error.clone(), self.state.now);
        self.on_gone(gone);
        if error.is_none() {
            self.save_rows(scope, *kind);
        }
        // The banner reports a sign-out once for all the panes.
        let error = error.filter(|it| it.kind != AwsErrorKind::SignIn || self.auth.signed_out.is_empty());
        let Some(error) = error else { return };
        let worded = error.to_error(&format!("list {}s in {}", kind.noun(), scope.region));
        if is_new_error {
            self.show_error(&worded);
        } else if self.state.identities.len() > 1 {
            self.log_error(&worded);
        }
    }

    fn put(&mut self, resource: Resource) {
        let key = resource.key();
        let state = |resource: &Resource| resource.instance().map(|it| it.state);
        let pane = self.panes.of_mut(key.kind);
        if pane.get(key).is_some_and(|old| state(old) != state(&resource)) {
            self.state.cache.reread([Read::Health(key.clone())]);
        }
        if pane.get(key).is_some_and(|old| *old != resource) {
            self.state.cache.reread([Read::Advice(key.clone()), Read::Stack(key.clone(), StackRead::Events)]);
        }
        // An unchanged resource is not cached again.
        if pane.put(&resource) || !self.state.cache.has_resource(key) {
            self.state.staging.invalidate(Some(key));
            self.state.cache.observation.record_resource(resource);
        }
    }

    /// Cancels the edits and dialogs of deleted resources, so that no edit lands on another row.
    pub(super) fn on_gone(&mut self, gone: Vec<Resource>) {
        let keys: BTreeSet<_> = gone.iter().map(Resource::key).collect();
        let cancelled =
            self.dialogs.iter().position(|dialog| dialog.targets().iter().any(|key| keys.contains(key)));
        let closed = cancelled.map(|index| self.dialogs.split_off(index)).unwrap_or_default();
        let edited: BTreeSet<_> = closed.iter().flat_map(|dialog| dialog.targets()).collect();
        let was_edited = |it: &&Resource| self.state.staging.unstage(it.key()) || edited.contains(it.key());
        let missed: Vec<_> = gone.iter().filter(was_edited).collect();
        for key in keys {
            self.state.cache.record(Read::Resource(key.clone()), Ok(Fact::Resource(None)));
        }
        if !missed.is_empty() {
            self.warn(format!("Gone from AWS, so the edit is cancelled: {}.", name_of(&missed)));
        }
    }

    pub(super) fn on_reading(&mut self, read: Read, reading: Reading) {
        match (&read, &reading) {
            (Read::Protection(key, which), Ok(Fact::Flag(on)))
                if self.state.cache.observation.get(&read).is_none() =>
            {
                self.drop_needless_protection(key, *which, *on);
            }
            (_, Ok(Fact::Resource(Some(resource)))) => self.put(resource.clone()),
            (Read::Stack(key, StackRead::Drift), _) => self.on_drift(key, &reading),
            _ => {}
        }
        self.state.staging.invalidate(read.key());
        self.panes.invalidate();
        self.state.cache.record(read, reading);
    }

    pub(super) fn on_tick(&mut self, now: Timestamp) {
        self.state.now = now;
        self.state.cache.tick(now);
        self.save_flags_if_due();
        self.notices.current.take_if(|(_, expiry)| expiry.is_some_and(|expiry| expiry <= now));
        if let Some(intent) = self.dialogs.last().and_then(|dialog| dialog.poll()) {
            self.perform(intent);
        }
        if !self.auth.signed_in {
            if self.auth.should_retry(now) {
                self.connect();
            }
            return;
        }
        Kind::iter().for_each(|kind| self.refresh_if_due(kind));
        if now.duration_since(self.polled) >= POLL_IN_TRANSITION {
            self.polled = now;
            self.poll_transitions();
            let is_any_running = self.panes.history.runs().iter().any(|run| run.holder.is_some());
            if self.panes.focus == Focus::History && is_any_running {
                self.work(Work::History);
            }
        }
    }

    fn refresh_if_due(&mut self, kind: Kind) {
        let pane = self.panes.of(kind);
        let configured = SignedDuration::try_from(self.config.console.refresh).unwrap_or(SignedDuration::MAX);
        let usual = configured
            .max(SignedDuration::from_secs((pane.len() / ROWS_PER_SECOND).try_into().unwrap_or(i64::MAX)));
        let is_due = |scope: &Scope| {
            let Some(region) = pane.listing.region(scope).filter(|region| !region.loading) else {
                return false;
            };
            let offline = region.error.as_ref().is_some_and(|error| error.kind == AwsErrorKind::Unreachable);
            let interval = if offline { RETRY_WHEN_OFFLINE } else { usual };
            (offline || !configured.is_zero())
                && region.ended.is_some_and(|ended| self.state.now.duration_since(ended) >= interval)
        };
        let due: Vec<_> = self.scopes().into_iter().filter(is_due).collect();
        if due.is_empty() {
            return;
        }
        for key in pane.on_screen().map(Resource::key).filter(|key| due.contains(&key.scope)) {
            let protection = Read::Protection(key.clone(), Protection::Termination);
            self.state.cache.reread([protection, Read::Health(key.clone()), Read::JobQueues(key.clone())]);
        }
        self.state.cache.expire(self.panes.lists.iter().any(ResourcePane::is_lazy));
        self.state.staging.invalidate(None);
        self.panes.invalidate();
        due.iter().for_each(|scope| self.list(scope, kind));
        if kind == Kind::Instance {
            self.work(Work::History);
        }
    }

    /// A row that is starting or stopping should not wait for the next refresh.
    fn poll_transitions(&mut self) {
        let lookup = self.state.cache.observation.lookup();
        let mut reads = Vec::new();

        for row in self.panes.lists.iter().flat_map(ResourcePane::on_screen) {
            let key = row.key();
            if row.in_transition() {
                reads.push(Read::Resource(key.clone()));
            } else if lookup.health(key).value().is_some_and(|it| it.checks == Checks::Initializing) {
                reads.push(Read::Health(key.clone()));
            }
        }
        reads.extend(self.dialogs.last().into_iter().flat_map(|dialog| dialog.follows()));
        let changes = self.running().into_iter().flat_map(|run| run.changes());
        let in_flight = changes.filter(|(_, log)| log.outcome.is_none() && !log.steps.is_empty());
        reads.extend(in_flight.map(|(change, _)| Read::Resource(change.key.clone())));
        self.state.cache.reread(reads);
    }
}
