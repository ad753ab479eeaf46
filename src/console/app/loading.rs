//! Signing in, listing, and keeping what is on screen current.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use super::{App, staging::Staging};
use crate::{
    console::{
        context::Context,
        dialog::name_of,
        facts::Facts,
        message::{Reply, Work},
        pane::{Focus, HistoryPane, ResourcePane},
    },
    model::{
        Checks, Fact, Fault, FaultKind, Identity, Kind, Problem, Protection, Read, Reading, Resource,
        ResourceKey,
    },
};

const RETRY_WHEN_OFFLINE: SignedDuration = SignedDuration::from_secs(10);
const POLL_IN_TRANSITION: SignedDuration = SignedDuration::from_secs(3);
/// The refresh interval is at least a second for this many rows.
const ROWS_PER_SECOND: usize = 50;

pub(super) struct Link {
    /// Counts sign-ins.
    pub connection: u64,
    signing_in: bool,
    /// Why the last sign-in failed.
    pub problem: Option<Problem>,
    /// The last sign-in, or poll of the rows in transition.
    tried: Timestamp,
}

impl Link {
    pub fn new(now: Timestamp) -> Self {
        Self { connection: 0, signing_in: false, problem: None, tried: now }
    }

    pub fn is_signing_in(&self) -> bool {
        self.signing_in
    }

    pub fn is_up(&self) -> bool {
        !self.signing_in && self.problem.is_none()
    }
}

impl App {
    pub(super) fn connect(&mut self) {
        self.link.connection += 1;
        self.link.signing_in = true;
        self.known.facts = Facts::new(self.known.now);
        self.work(Work::Connect { connection: self.link.connection, source: self.context.source.clone() });
    }

    pub(super) fn switch(&mut self, context: Context) {
        (self.context, self.link.problem) = (context, None);
        self.forget_account();
        self.connect();
    }

    fn forget_account(&mut self) {
        (self.known.identity, self.known.staging) = (Identity::default(), Staging::default());
        self.panes.lists_mut().into_iter().for_each(|pane| *pane = pane.emptied());
        (self.panes.history, self.run, self.review_waits) = (HistoryPane::default(), None, false);
        self.dialogs.clear();
    }

    pub(super) fn on_reply(&mut self, reply: Reply) {
        match reply {
            Reply::Connected(result) => self.on_connected(result),
            Reply::Lapses(lapses) => self.on_lapses(lapses),
            Reply::Profiles(profiles) => self.profiles = profiles,
            Reply::Page { kind, ticket, page } if ticket == self.panes.of(kind).listing.ticket => {
                self.on_page(kind, page)
            }
            Reply::Readings(readings) => {
                readings.into_iter().for_each(|(read, reading)| self.on_reading(read, reading))
            }
            Reply::History(runs) => {
                self.panes.history.set(runs);
                self.known.facts.renew([Read::Claims]);
            }
            Reply::Previewed { ticket, preview } if ticket == self.preview_ticket => {
                self.on_previewed(preview)
            }
            Reply::Page { .. } | Reply::Previewed { .. } => {}
            Reply::RunBegan(run) => self.run.iter_mut().for_each(|live| live.run = (*run).clone()),
            Reply::Progress(progress) => self.on_progress(&progress),
            Reply::RunEnded(report) => self.on_run_ended(&report),
            Reply::Abandoned(Ok(id)) => {
                self.tell(format!("Run {id} is abandoned. Its resources are as it left them."));
                self.work(Work::History);
            }
            Reply::Calls(calls) => self.calls = calls,
            Reply::SavedFilters(Ok(filters)) => self.saved_filters = filters,
            Reply::Abandoned(Err(problem)) | Reply::SavedFilters(Err(problem)) => self.complain(&problem),
        }
    }

    fn on_connected(&mut self, result: Result<Identity, Problem>) {
        (self.link.signing_in, self.link.tried, self.link.problem) =
            (false, self.known.now, result.clone().err());
        let Ok(identity) = result else { return };
        // New credentials under the same name can belong to another account.
        if !self.known.identity.scope.account.is_empty() && self.known.identity.scope != identity.scope {
            self.forget_account();
            self.warn("These credentials reach another account, so marks and staged changes were dropped.");
        }
        self.known.identity = self.context.describe(&identity);
        self.known.staging.outdated = true;
        self.list_everything();
    }

    pub(super) fn list_everything(&mut self) {
        Kind::ALL.into_iter().for_each(|kind| self.list(kind));
        self.work(Work::History);
    }

    fn list(&mut self, kind: Kind) {
        let ticket = self.panes.of_mut(kind).begin_listing();
        self.work(Work::List { kind, ticket });
    }

    pub(super) fn refresh_everything(&mut self) {
        let expired = |pane: &ResourcePane| {
            pane.listing.fault.as_ref().is_some_and(|fault| fault.kind == FaultKind::SignIn)
        };
        // Signing in again picks up credentials that were renewed outside, and keeps what is staged.
        if self.running().is_none()
            && (self.link.problem.is_some() || self.panes.lists().into_iter().any(expired))
        {
            return self.connect();
        }
        if self.link.is_up() {
            self.known.facts.start_afresh();
            self.known.staging.outdated = true;
            self.list_everything();
        }
    }

    fn on_page(&mut self, kind: Kind, page: Result<Option<Vec<Resource>>, Fault>) {
        if let Ok(Some(resources)) = page {
            self.panes.of_mut(kind).count_as_listed(&resources);
            return resources.into_iter().for_each(|resource| self.put(resource));
        }
        let fault = page.err();
        let pane = self.panes.of_mut(kind);
        let is_news = pane.len() > 0
            && pane.listing.fault.as_ref().map(|it| it.kind) != fault.as_ref().map(|it| it.kind);
        let gone = pane.end_listing(fault.clone(), self.known.now);
        self.on_gone(gone);
        // The banner says it once for all the panes.
        if let Some(fault) =
            fault.filter(|it| is_news && (it.kind != FaultKind::SignIn || self.lapses.is_empty()))
        {
            self.complain(&fault.problem(&format!("list {}s", kind.noun())));
        }
    }

    pub(super) fn put(&mut self, resource: Resource) {
        let key = resource.key().clone();
        let state = |resource: &Resource| resource.instance().map(|it| it.state);
        if self.panes.of(key.kind).get(&key).is_some_and(|old| state(old) != state(&resource)) {
            self.known.facts.renew([Read::Health(key.clone())]);
        }
        self.known.staging.outdated |= self.known.staging.draft.get(&key).is_some();
        self.known.facts.observation.record_resource(resource.clone());
        self.panes.of_mut(key.kind).put(resource);
    }

    /// Nothing that was meant for one of these may land on another row.
    fn on_gone(&mut self, gone: Vec<Resource>) {
        let keys: BTreeSet<_> = gone.iter().map(Resource::key).collect();
        let cancelled =
            self.dialogs.iter().position(|dialog| dialog.targets().iter().any(|key| keys.contains(key)));
        let mut missed: Vec<_> = gone.iter().filter(|it| self.known.staging.unstage(it.key())).collect();
        if let Some(place) = cancelled {
            missed.extend(
                gone.iter()
                    .filter(|it| self.dialogs[place].targets().contains(it.key()) && !missed.contains(it))
                    .collect::<Vec<_>>(),
            );
            self.dialogs.truncate(place);
        }
        keys.into_iter()
            .for_each(|key| self.known.facts.record(Read::Resource(key.clone()), Ok(Fact::Resource(None))));
        if !missed.is_empty() {
            self.warn(format!("Gone from AWS, so the edit is cancelled: {}.", name_of(&missed)));
        }
    }

    pub(super) fn on_reading(&mut self, read: Read, reading: Reading) {
        match (&read, &reading) {
            (Read::Protection(key, which), Ok(Fact::Flag(on)))
                if self.known.facts.observation.get(&read).is_none() =>
            {
                self.drop_moot_protection(key, *which, *on);
            }
            (_, Ok(Fact::Resource(Some(resource)))) => self.put(resource.clone()),
            _ => {}
        }
        self.known.facts.record(read, reading);
        self.known.staging.outdated = true;
    }

    pub(super) fn on_tick(&mut self, now: Timestamp) {
        self.known.now = now;
        self.known.facts.tick(now);
        self.notices.expire(now);
        if let Some(intent) = self.dialogs.last().and_then(|dialog| dialog.poll()) {
            self.carry_out(intent);
        }
        let rested = now.duration_since(self.link.tried);
        if self.link.is_up() {
            Kind::ALL.into_iter().for_each(|kind| self.refresh_if_due(kind));
            if rested >= POLL_IN_TRANSITION {
                self.link.tried = now;
                self.poll_transitions();
                if self.panes.focus == Focus::History && self.panes.history.runs().iter().any(|run| run.live)
                {
                    self.work(Work::History);
                }
            }
        } else if !self.link.signing_in
            && rested >= RETRY_WHEN_OFFLINE
            && self.link.problem.as_ref().is_some_and(|it| it.code == "unreachable")
        {
            self.connect();
        }
    }

    fn refresh_if_due(&mut self, kind: Kind) {
        let pane = self.panes.of(kind);
        let configured = SignedDuration::try_from(self.config.console.refresh).unwrap_or(SignedDuration::MAX);
        let interval = match &pane.listing.fault {
            Some(fault) if fault.kind == FaultKind::Unreachable => RETRY_WHEN_OFFLINE,
            _ if configured.is_zero() => return,
            _ => configured.max(SignedDuration::from_secs(
                (pane.len() / ROWS_PER_SECOND).try_into().unwrap_or(i64::MAX),
            )),
        };
        if pane.listing.is_loading()
            || pane.listing.ended.is_none_or(|ended| self.known.now.duration_since(ended) < interval)
        {
            return;
        }
        let of_row = |key: &ResourceKey| {
            [
                Read::Protection(key.clone(), Protection::Termination),
                Read::Health(key.clone()),
                Read::JobQueues(key.clone()),
            ]
        };
        self.known.facts.renew(pane.on_screen().iter().flat_map(|row| of_row(row.key())));
        self.known.facts.age(self.panes.lists().into_iter().any(ResourcePane::is_lazy));
        self.known.staging.outdated = true;
        self.list(kind);
        if kind == Kind::Instance {
            self.work(Work::History);
        }
    }

    /// A row that is starting or stopping should not wait for the next refresh.
    fn poll_transitions(&mut self) {
        let lookup = self.known.facts.observation.lookup();
        let mut reads = Vec::new();
        for instance in self.panes.instances.on_screen().iter().filter_map(Resource::instance) {
            if instance.state.in_transition() {
                reads.push(Read::Resource(instance.key.clone()));
            } else if lookup
                .health(&instance.key)
                .value()
                .is_some_and(|health| health.checks == Checks::Initializing)
            {
                reads.push(Read::Health(instance.key.clone()));
            }
        }
        let environments = self.panes.environments.on_screen().iter().filter_map(Resource::environment);
        reads.extend(environments.filter(|it| it.in_transition()).map(|it| Read::Resource(it.key.clone())));
        let in_flight = self
            .running()
            .into_iter()
            .flat_map(|run| run.changes())
            .filter(|(_, log)| log.outcome.is_none() && !log.steps.is_empty());
        reads.extend(in_flight.map(|(change, _)| Read::Resource(change.key.clone())));
        self.known.facts.renew(reads);
    }
}
