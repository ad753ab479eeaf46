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
        Checks, Event, Fact, Fault, FaultKind, Identity, Kind, Observation, Problem, Progress, Protection,
        Read, Reading, Resource, ResourceKey, Scope,
    },
};

const RETRY_WHEN_OFFLINE: SignedDuration = SignedDuration::from_secs(10);
const POLL_IN_TRANSITION: SignedDuration = SignedDuration::from_secs(3);
/// The refresh interval is at least a second for this many rows.
const ROWS_PER_SECOND: usize = 50;

pub(super) struct Link {
    /// Counts sign-ins.
    pub connection: u64,
    /// The profiles that have not answered yet.
    signing_in: usize,
    up: bool,
    /// The profiles that could not sign in, and why.
    pub failures: Vec<(Option<String>, Problem)>,
    /// Why the last try got no profile signed in.
    pub problem: Option<Problem>,
    /// The last sign-in, or poll of the rows in transition.
    tried: Timestamp,
}

impl Link {
    pub fn new(now: Timestamp) -> Self {
        Self { connection: 0, signing_in: 0, up: false, failures: Vec::new(), problem: None, tried: now }
    }

    pub fn is_signing_in(&self) -> bool {
        self.signing_in > 0
    }

    pub fn is_up(&self) -> bool {
        self.up
    }
}

impl App {
    pub(super) fn connect(&mut self) {
        let (sources, regions) =
            (self.context.reach.sources(&self.context.source), self.context.reach.regions.clone());
        self.link.connection += 1;
        (self.link.signing_in, self.link.up, self.link.failures) = (sources.len(), false, Vec::new());
        self.known.facts = Facts::new(self.known.now);
        // A preview that is still being made ends with the old connection.
        self.review_waits = false;
        let cut_off = Problem::failed("credentials", "the preview was cut off by a new sign-in");
        self.dialogs.iter_mut().for_each(|dialog| dialog.previewed(Err(cut_off.clone())));
        self.work(Work::Connect { connection: self.link.connection, sources, regions });
    }

    pub(super) fn switch(&mut self, context: Context) {
        (self.context, self.link.problem) = (context, None);
        (self.known.identity, self.known.identities) = Default::default();
        self.known.staging = Staging::default();
        self.panes.lists_mut().into_iter().for_each(|pane| *pane = pane.emptied());
        (self.panes.history, self.run) = (HistoryPane::default(), None);
        self.dialogs.clear();
        self.connect();
    }

    /// Any command in a reply must name the account that it is about.
    fn complete_commands(&self, reply: &mut Reply) {
        let place = |scope: &Scope| self.context.place(self.known.identity_of(scope));
        match reply {
            Reply::History(Ok(runs)) => {
                runs.sound.iter_mut().for_each(|run| place(&run.plan.scope).complete_run(run));
                for run in &mut runs.damaged {
                    run.problem = place(&self.known.identity.scope).problem(&run.problem);
                }
            }
            Reply::Previewed { preview: Err(problem), .. } | Reply::Abandoned(Err(problem)) => {
                *problem = place(&self.dialog_scope).problem(problem)
            }
            Reply::Progress(Progress::Change { key, event: Event::Ended(outcome), .. }) => {
                place(&key.scope).complete_outcome(outcome)
            }
            Reply::RunEnded(report) => {
                report
                    .outcomes
                    .iter_mut()
                    .for_each(|(key, outcome)| place(&key.scope).complete_outcome(outcome));
                // The problem repeats the hint of the change that it is about.
                let scope = report
                    .outcomes
                    .iter()
                    .find(|(_, outcome)| outcome.hint.is_some())
                    .map_or(&self.dialog_scope, |(key, _)| &key.scope);
                report.problem = report.problem.as_ref().map(|problem| place(scope).problem(problem));
            }
            _ => {}
        }
    }

    pub(super) fn on_reply(&mut self, mut reply: Reply) {
        self.complete_commands(&mut reply);
        match reply {
            Reply::Connected(profile, result) => self.on_connected(profile, result),
            Reply::Lapses(lapses) => self.on_lapses(lapses),
            Reply::Profiles(profiles) => self.profiles = profiles,
            Reply::Page { scope, kind, ticket, page }
                if self.panes.of(kind).listing.part(&scope).is_some_and(|part| part.ticket == ticket) =>
            {
                self.on_page(&scope, kind, page)
            }
            Reply::Readings(readings) => {
                readings.into_iter().for_each(|(read, reading)| self.on_reading(read, reading))
            }
            Reply::History(runs) => {
                let before = self.panes.history.alarm().cloned();
                self.panes.history.set(runs);
                if let Some(problem) = self.panes.history.alarm().cloned()
                    && Some(&problem) != before.as_ref()
                {
                    self.complain(&problem);
                }
                let elsewhere =
                    self.known.identities.iter().map(|it| Read::In(it.scope.clone(), Box::new(Read::Claims)));
                self.known.facts.renew(elsewhere.chain([Read::Claims]));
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
            Reply::FileSaved(saved) => self.on_file_saved(saved),
            Reply::Mishap(problem) => self.complain(&problem),
            Reply::Calls(calls) => self.calls = calls,
            Reply::SavedFilters(Ok(filters)) => self.saved_filters = filters,
            Reply::Abandoned(Err(problem)) | Reply::SavedFilters(Err(problem)) => self.complain(&problem),
        }
    }

    fn on_connected(&mut self, profile: Option<String>, result: Result<Vec<Identity>, Problem>) {
        (self.link.signing_in, self.link.tried) = (self.link.signing_in.saturating_sub(1), self.known.now);
        let identities = match result {
            Ok(identities) => identities,
            Err(problem) => {
                self.link.problem = (!self.link.up).then(|| problem.clone());
                return self.link.failures.push((profile, problem));
            }
        };
        // New credentials under the same name can belong to another account.
        let moved = |new: &Identity| {
            self.known
                .identities
                .iter()
                .any(|old| old.profile == new.profile && old.scope.account != new.scope.account)
        };
        if identities.iter().any(moved) {
            self.switch(self.context.clone());
            return self
                .warn("These credentials reach another account, so marks and staged changes were dropped.");
        }
        for identity in identities {
            let identity = self.context.describe(&identity);
            if !std::mem::replace(&mut self.link.up, true) {
                (self.known.identity, self.link.problem) = (identity.clone(), None);
                self.known.facts.observation = Observation::at(&identity.scope);
            }
            Kind::ALL.into_iter().for_each(|kind| self.list(&identity.scope, kind));
            self.known.identities.retain(|old| old.scope != identity.scope);
            self.known.identities.push(identity);
        }
        // Its rows may have been asked about while another profile was already signed in.
        self.known.facts.forget(|_, reading| reading.as_ref().is_err_and(|it| it.kind == FaultKind::SignIn));
        self.known.staging.reconsider(None);
        self.work(Work::History);
    }

    fn scopes(&self) -> Vec<Scope> {
        self.known.identities.iter().map(|identity| identity.scope.clone()).collect()
    }

    pub(super) fn list_everything(&mut self) {
        for scope in self.scopes() {
            Kind::ALL.into_iter().for_each(|kind| self.list(&scope, kind));
        }
        self.work(Work::History);
    }

    fn list(&mut self, scope: &Scope, kind: Kind) {
        let ticket = self.panes.of_mut(kind).listing.begin(scope);
        self.work(Work::List { scope: scope.clone(), kind, ticket });
    }

    pub(super) fn refresh_everything(&mut self) {
        let expired =
            |pane: &ResourcePane| pane.listing.failures().any(|(_, fault)| fault.kind == FaultKind::SignIn);
        // Signing in again picks up credentials that were renewed outside, and keeps what is staged.
        if self.running().is_none()
            && (!self.link.failures.is_empty() || self.panes.lists().into_iter().any(expired))
        {
            return self.connect();
        }
        if self.link.is_up() {
            self.known.facts.start_afresh();
            self.known.staging.reconsider(None);
            self.panes.lists_mut().into_iter().for_each(ResourcePane::reconsider);
            self.list_everything();
        }
    }

    fn on_page(&mut self, scope: &Scope, kind: Kind, page: Result<Option<Vec<Resource>>, Fault>) {
        if let Ok(Some(resources)) = page {
            return resources.into_iter().for_each(|resource| self.put(resource));
        }
        let fault = page.err();
        let pane = self.panes.of_mut(kind);
        // An empty pane tells its own trouble, and a region that never worked is marked under its pane.
        let is_news = pane.len() > 0
            && pane.listing.part(scope).is_some_and(|part| {
                part.completed.is_some()
                    && part.fault.as_ref().map(|it| it.kind) != fault.as_ref().map(|it| it.kind)
            });
        let gone = pane.end_listing(scope, fault.clone(), self.known.now);
        self.on_gone(gone);
        // The banner says it once for all the panes.
        let fault = fault.filter(|it| it.kind != FaultKind::SignIn || self.lapses.is_empty());
        match fault.map(|fault| fault.problem(&format!("list {}s in {}", kind.noun(), scope.region))) {
            Some(problem) if is_news => self.complain(&problem),
            Some(problem) if self.known.identities.len() > 1 => self.notices.log(self.known.now, &problem),
            _ => {}
        }
    }

    pub(super) fn put(&mut self, resource: Resource) {
        let key = resource.key();
        let state = |resource: &Resource| resource.instance().map(|it| it.state);
        let pane = self.panes.of_mut(key.kind);
        if pane.get(key).is_some_and(|old| state(old) != state(&resource)) {
            self.known.facts.renew([Read::Health(key.clone())]);
        }
        // What has not changed is not kept twice.
        if pane.put(&resource) || !self.known.facts.has_resource(key) {
            self.known.staging.reconsider(Some(key));
            self.known.facts.observation.record_resource(resource);
        }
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
        self.known.staging.reconsider(read.key());
        self.panes.lists_mut().into_iter().for_each(ResourcePane::reconsider);
        self.known.facts.record(read, reading);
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
        } else if !self.link.is_signing_in()
            && rested >= RETRY_WHEN_OFFLINE
            && self.link.problem.as_ref().is_some_and(|it| it.code == "unreachable")
        {
            self.connect();
        }
    }

    fn refresh_if_due(&mut self, kind: Kind) {
        let pane = self.panes.of(kind);
        let configured = SignedDuration::try_from(self.config.console.refresh).unwrap_or(SignedDuration::MAX);
        let usual = configured
            .max(SignedDuration::from_secs((pane.len() / ROWS_PER_SECOND).try_into().unwrap_or(i64::MAX)));
        let is_due = |scope: &Scope| {
            let Some(part) = pane.listing.part(scope).filter(|part| !part.loading) else { return false };
            let offline = part.fault.as_ref().is_some_and(|fault| fault.kind == FaultKind::Unreachable);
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
        self.known.facts.age(self.panes.lists().into_iter().any(ResourcePane::is_lazy));
        self.known.staging.reconsider(None);
        self.panes.lists_mut().into_iter().for_each(ResourcePane::reconsider);
        due.iter().for_each(|scope| self.list(scope, kind));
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
        let environments = self.panes.environments.on_screen();
        let environments = environments.iter().filter_map(Resource::environment);
        reads.extend(environments.filter(|it| it.in_transition()).map(|it| Read::Resource(it.key.clone())));
        let stacks = self.panes.of(Kind::Stack).on_screen();
        let stacks = stacks.iter().filter_map(Resource::stack);
        reads.extend(stacks.filter(|stack| stack.is_busy()).map(|stack| Read::Resource(stack.key.clone())));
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
