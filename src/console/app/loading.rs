//! Listing, and keeping what is on screen current.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use strum::IntoEnumIterator;

use super::{App, signing_in::RETRY_WHEN_OFFLINE};
use crate::console::{
    message::Work,
    pane::{Focus, ResourcePane, name_of},
};
use crate::kinds::{Kind, Resource, instance::Checks};
use crate::model::{AwsError, AwsErrorKind, Fact, Protection, Read, Reading, ResourceKey, Scope};

const POLL_IN_TRANSITION: SignedDuration = SignedDuration::from_secs(3);
/// The refresh interval is at least a second for this many rows.
const ROWS_PER_SECOND: usize = 50;

impl App {
    fn scopes(&self) -> Vec<Scope> {
        self.known.identities.iter().map(|identity| identity.scope.clone()).collect()
    }

    pub(super) fn list_everything(&mut self) {
        for scope in self.scopes() {
            Kind::iter().for_each(|kind| self.list(&scope, kind));
        }
        self.work(Work::History);
    }

    pub(super) fn list(&mut self, scope: &Scope, kind: Kind) {
        let ticket = self.panes.of_mut(kind).listing.begin(scope);
        self.work(Work::List { scope: scope.clone(), kind, ticket });
    }

    pub(super) fn refresh_everything(&mut self) {
        let expired = |pane: &ResourcePane| {
            pane.listing.failures().any(|(_, error)| error.kind == AwsErrorKind::SignIn)
        };
        // Signing in again picks up credentials that were renewed outside, and keeps what is staged.
        if self.running().is_none()
            && (!self.link.failures.is_empty() || self.panes.lists.iter().any(expired))
        {
            return self.connect();
        }
        if self.link.is_up() {
            self.known.facts.start_afresh();
            self.known.staging.invalidate(None);
            self.panes.invalidate();
            self.list_everything();
        }
    }

    pub(super) fn on_page(
        &mut self,
        scope: &Scope,
        kind: Kind,
        page: Result<Option<Vec<Resource>>, AwsError>,
    ) {
        if let Ok(Some(resources)) = page {
            return resources.into_iter().for_each(|resource| self.put(resource));
        }
        let aws_error = page.err();
        let pane = self.panes.of_mut(kind);
        // An empty pane tells its own trouble, and a region that never worked is marked under its pane.
        let is_news = pane.len() > 0
            && pane.listing.part(scope).is_some_and(|part| {
                part.completed.is_some()
                    && part.error.as_ref().map(|it| it.kind) != aws_error.as_ref().map(|it| it.kind)
            });
        let gone = pane.end_listing(scope, aws_error.clone(), self.known.now);
        self.on_gone(gone);
        // The banner says it once for all the panes.
        let aws_error =
            aws_error.filter(|it| it.kind != AwsErrorKind::SignIn || self.signed_out_profiles.is_empty());
        match aws_error
            .map(|aws_error| aws_error.to_error(&format!("list {}s in {}", kind.noun(), scope.region)))
        {
            Some(error) if is_news => self.show_error(&error),
            Some(error) if self.known.identities.len() > 1 => self.notices.log(self.known.now, &error),
            _ => {}
        }
    }

    fn put(&mut self, resource: Resource) {
        let key = resource.key();
        let state = |resource: &Resource| resource.instance().map(|it| it.state);
        let pane = self.panes.of_mut(key.kind);
        if pane.get(key).is_some_and(|old| state(old) != state(&resource)) {
            self.known.facts.renew([Read::Health(key.clone())]);
        }
        // What has not changed is not kept twice.
        if pane.put(&resource) || !self.known.facts.has_resource(key) {
            self.known.staging.invalidate(Some(key));
            self.known.facts.observation.record_resource(resource);
        }
    }

    /// Nothing that was meant for one of these may land on another row.
    fn on_gone(&mut self, gone: Vec<Resource>) {
        let keys: BTreeSet<_> = gone.iter().map(Resource::key).collect();
        let cancelled =
            self.dialogs.iter().position(|dialog| dialog.targets().iter().any(|key| keys.contains(key)));
        let closed = cancelled.map(|place| self.dialogs.split_off(place)).unwrap_or_default();
        let edited: BTreeSet<_> = closed.iter().flat_map(|dialog| dialog.targets()).collect();
        let missed: Vec<_> = gone
            .iter()
            .filter(|it| self.known.staging.unstage(it.key()) || edited.contains(it.key()))
            .collect();
        for key in keys {
            self.known.facts.record(Read::Resource(key.clone()), Ok(Fact::Resource(None)));
        }
        if !missed.is_empty() {
            self.warn(format!("Gone from AWS, so the edit is cancelled: {}.", name_of(&missed)));
        }
    }

    pub(super) fn on_reading(&mut self, read: Read, reading: Reading) {
        match (&read, &reading) {
            (Read::Protection(key, which), Ok(Fact::Flag(on)))
                if self.known.facts.observation.get(&read).is_none() =>
            {
                self.drop_needless_protection(key, *which, *on);
            }
            (_, Ok(Fact::Resource(Some(resource)))) => self.put(resource.clone()),
            _ => {}
        }
        self.known.staging.invalidate(read.key());
        self.panes.invalidate();
        self.known.facts.record(read, reading);
    }

    pub(super) fn on_tick(&mut self, now: Timestamp) {
        self.known.now = now;
        self.known.facts.tick(now);
        self.notices.expire(now);
        if let Some(intent) = self.dialogs.last().and_then(|dialog| dialog.poll()) {
            self.perform(intent);
        }
        if !self.link.is_up() {
            if self.link.is_due_another_try(now) {
                self.connect();
            }
            return;
        }
        Kind::iter().for_each(|kind| self.refresh_if_due(kind));
        if now.duration_since(self.polled) >= POLL_IN_TRANSITION {
            self.polled = now;
            self.poll_transitions();
            if self.panes.focus == Focus::History
                && self.panes.history.runs().iter().any(|run| run.holder.is_some())
            {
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
            let Some(part) = pane.listing.part(scope).filter(|part| !part.loading) else { return false };
            let offline = part.error.as_ref().is_some_and(|error| error.kind == AwsErrorKind::Unreachable);
            let interval = if offline { RETRY_WHEN_OFFLINE } else { usual };
            (offline || !configured.is_zero())
                && part.ended.is_some_and(|ended| self.known.now.duration_since(ended) >= interval)
        };
        let due: Vec<_> = self.scopes().into_iter().filter(is_due).collect();
        if due.is_empty() {
            return;
        }
        let of_row = |key: &ResourceKey| {
            [
                Read::Protection(key.clone(), Protection::Termination),
                Read::Health(key.clone()),
                Read::JobQueues(key.clone()),
            ]
        };
        self.known.facts.renew(
            pane.on_screen()
                .iter()
                .filter(|row| due.contains(&row.key().scope))
                .flat_map(|row| of_row(row.key())),
        );
        self.known.facts.age(self.panes.lists.iter().any(ResourcePane::is_lazy));
        self.known.staging.invalidate(None);
        self.panes.invalidate();
        due.iter().for_each(|scope| self.list(scope, kind));
        if kind == Kind::Instance {
            self.work(Work::History);
        }
    }

    /// A row that is starting or stopping should not wait for the next refresh.
    fn poll_transitions(&mut self) {
        let lookup = self.known.facts.observation.lookup();
        let mut reads = Vec::new();
        let is_booting = |key: &ResourceKey| {
            lookup.health(key).value().is_some_and(|it| it.checks == Checks::Initializing)
        };
        for row in self.panes.lists.iter().flat_map(ResourcePane::on_screen) {
            let key = row.key();
            if row.in_transition() {
                reads.push(Read::Resource(key.clone()));
            } else if is_booting(key) {
                reads.push(Read::Health(key.clone()));
            }
        }
        reads.extend(self.dialogs.last().into_iter().flat_map(|dialog| dialog.follows()));
        let in_flight = self
            .running()
            .into_iter()
            .flat_map(|run| run.changes())
            .filter(|(_, log)| log.outcome.is_none() && !log.steps.is_empty());
        reads.extend(in_flight.map(|(change, _)| Read::Resource(change.key.clone())));
        self.known.facts.renew(reads);
    }
}
