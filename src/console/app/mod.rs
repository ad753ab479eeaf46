//! The console's state. It changes only on a message, and does no I/O.

mod advice;
mod auth;
mod commands;
mod drift;
mod export;
mod files;
mod header;
mod held;
mod hints;
mod input;
mod loading;
mod notices;
mod recall;
mod replies;
mod running;
mod stacks;
mod staging;
mod toggles;

mod view;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use ratatui::layout::Rect;

use self::{
    auth::Auth, drift::Detections, export::Export, held::Held, notices::Notices, recall::Recall,
    staging::Staging,
};
use super::{
    cache::Cache,
    context::Context,
    dialog::{AppView, Dialog, Intent, Question, menu::Menu},
    keymap::{Command, KeyMap},
    live_run::LiveRun,
    message::{Effect, Keep, Message, Subject, Work},
    pane::{Focus, Panes, ResourcePane, Scene},
    theme::Theme,
};
use crate::engine::ScanProgress;
use crate::model::{ApiCall, Error, Identity, Lookup, Read, Scope};
use crate::store::{Config, LastContext};

const MAX_READS_WANTED: usize = 3000;

/// The data that a [`Scene`] borrows.
#[derive(Default)]
struct AppState {
    keys: KeyMap,
    /// The first to sign in. Empty until one has.
    identity: Identity,
    identities: Vec<Identity>,
    cache: Cache,
    staging: Staging,

    now: Timestamp,
}

impl AppState {
    fn scene<'a>(&'a self, lookup: &'a Lookup<'a>, scope: &Scope) -> Scene<'a> {
        let Self { keys, identities, cache, staging, now, .. } = self;
        let (identity, draft, staged) = (self.identity_of(scope), &staging.draft, &staging.live.plan);
        Scene { lookup, cache, keys, identity, identities, draft, staged, now: *now }
    }

    fn identity_of(&self, scope: &Scope) -> &Identity {
        Identity::for_scope(&self.identities, scope).unwrap_or(&self.identity)
    }
}

pub struct App {
    config: Config,
    theme: Theme,
    context: Context,
    last: LastContext,
    auth: Auth,
    recall: Recall,
    held: Option<Held>,
    /// When the rows in transition were last read again.
    polled: Timestamp,
    state: AppState,
    panes: Panes,
    dialogs: Vec<Box<dyn Dialog>>,
    /// The account and region that the open dialogs are about.
    dialog_scope: Scope,
    /// Where the names of other panes were drawn.
    tabs: Vec<(Command, Rect)>,
    notices: Notices,
    run: Option<LiveRun>,
    /// Counts previews, so that only the newest one reaches the review.
    preview_ticket: u64,
    /// Whether the review is waiting for protection flags to be read.
    review_waits: bool,
    /// The instances' filter before a jump from a stack, and the one that the jump set.
    jump_filters: Option<(String, String)>,
    /// Whether the newest review is of the staged changes, so that applying it unstages them.
    reviews_staged: bool,
    /// Set once the operator has turned draining on or off in the open review.
    review_drains: Option<bool>,
    review_snapshots: bool,
    /// The request file that was last opened or saved.
    last_file: String,
    saved_filters: BTreeMap<String, String>,
    export: Option<Export>,
    detections: Detections,
    calls: Vec<ApiCall>,
    /// While target groups are being scanned, if there are many.
    scan: Option<ScanProgress>,
    /// The reads that the last frame needed and did not have.
    missed: BTreeSet<Read>,
    too_small: bool,
    effects: Vec<Effect>,
}

impl App {
    pub fn new(
        mut config: Config,
        context: Context,
        last: LastContext,
        now: Timestamp,
    ) -> Result<Self, Error> {
        // The review shows every step before `y`, so here the safer way can be the default.
        config.rollout.drain_by_default = true;
        let panes = Panes::new(&config, &last)?;
        let state =
            AppState { keys: KeyMap::new(&config.keys)?, cache: Cache::new(now), now, ..AppState::default() };
        let mut app = Self {
            theme: Theme::new(config.console.theme),
            config,
            context,
            last,
            auth: Auth::default(),
            recall: Recall::default(),
            held: None,
            polled: now,
            state,
            panes,
            dialogs: Vec::new(),
            dialog_scope: Scope::default(),
            tabs: Vec::new(),
            notices: Notices::default(),
            run: None,
            preview_ticket: 0,
            review_waits: false,
            jump_filters: None,
            reviews_staged: false,
            review_drains: None,
            review_snapshots: false,
            last_file: String::new(),

            saved_filters: BTreeMap::new(),
            export: None,
            detections: Detections::default(),
            calls: Vec::new(),
            scan: None,
            missed: BTreeSet::new(),
            too_small: false,
            effects: Vec::new(),
        };
        app.connect();
        app.work(Work::LoadFilters);
        if !app.config.console.cache_rows {
            app.work(Work::Keep(Box::new(Keep::Nothing)));
        }
        Ok(app)
    }

    pub fn update(&mut self, message: Message) {
        match message {
            Message::Terminal(event) => {
                self.recompute();
                self.offer_to_held(event).into_iter().for_each(|event| self.on_event(event));
            }
            Message::LoginEnded(Ok(())) => self.sign_in_again(),
            Message::Tick(now) => self.on_tick(now),
            Message::Reply { connection, reply } if connection == self.auth.connection => {
                self.on_reply(reply)
            }
            Message::Reply { .. } | Message::ShellEnded(Ok(())) => {}
            Message::ShellEnded(Err(error)) | Message::LoginEnded(Err(error)) | Message::Fatal(error) => {
                self.show_error(&error)
            }
        }
    }

    /// Updates derived state. Only input and frames call it, so that a burst of replies costs one pass.
    fn recompute(&mut self) {
        self.recompute_panes();
        self.resolve_toggles();
        self.continue_export();
        if self.review_waits && self.state.staging.toggles.is_empty() {
            self.preview(Subject::Staged);
        }
        let AppState { cache, staging, identities, keys, .. } = &mut self.state;
        if staging.live.catch_up(&staging.draft, self.config.rollout, cache, identities, &self.context, keys)
        {
            self.panes.invalidate();
            self.recompute_panes();
        }
    }

    fn recompute_panes(&mut self) {
        for pane in self.panes.lists.iter_mut() {
            pane.recompute(&self.state.cache, &self.state.staging.draft);
        }
    }

    /// Call it after [`Self::draw`], which decides what to read next.
    pub fn take_effects(&mut self) -> Vec<Effect> {
        if self.auth.signed_in {
            let old_flags = self.flags_to_renew();
            let AppState { cache, staging, .. } = &mut self.state;
            let of_dialogs = self.dialogs.iter().filter_map(|dialog| dialog.needs()).flatten();
            let of_panes = self.panes.lists.iter().flat_map(|pane| &pane.needs);
            let of_plan = staging.live.needs().take(MAX_READS_WANTED);
            let urgent = staging.awaited.iter().chain(&self.missed).chain(of_dialogs);
            let of_export = self.export.iter().flat_map(|export| &export.needs);
            let wanted = urgent.chain(of_plan).chain(of_panes).chain(of_export).chain(self.detections.next());
            let wanted = self.held.iter().flat_map(|held| &held.needs).chain(wanted).chain(&old_flags);
            self.effects.extend(cache.next_batches(wanted).into_iter().map(Work::Read).map(Effect::Work));
            if self.panes.focus == Focus::History
                && let Some(run) = self.panes.history.record_to_read()
            {
                self.work(Work::Record(run.into()));
            }
            if let Some((filter, is_first)) = self.panes.history.search_to_run() {
                self.work(Work::FindRuns { filter, is_first });
            }
        }
        std::mem::take(&mut self.effects)
    }

    /// Whether something on screen moves, or reads are waiting for their turn.
    pub fn is_animated(&self) -> bool {
        let loading = |pane: &ResourcePane| {
            (self.auth.signed_in && pane.listing.is_first_load()) || pane.count.unread > 0
        };
        self.auth.is_signing_in()
            || self.running().is_some()
            || self.state.staging.live.is_behind()
            || self.state.cache.is_busy()
            || self.panes.lists.iter().any(loading)
            || self.dialogs.last().is_some_and(|dialog| dialog.is_waiting())
    }

    /// `None` if it never signed in, so that a context which does not work is not remembered.
    pub fn last_context(&self) -> Option<LastContext> {
        let pane = Some(self.panes.focus.name());
        self.auth.signed_in.then(|| LastContext { pane, ..self.context.remembered_in(self.last.clone()) })
    }

    fn work(&mut self, work: Work) {
        self.effects.push(Effect::Work(work));
    }

    fn open(&mut self, dialog: impl Dialog + 'static) {
        if self.dialogs.is_empty() {
            self.dialog_scope =
                dialog.targets().first().map_or_else(|| self.current_scope(), |key| key.scope.clone());
        }
        self.dialogs.push(Box::new(dialog));
    }

    fn open_with(&mut self, menu: impl FnOnce(AppView<'_>) -> Menu) {
        let menu = self.with_dialogs(|_, app| menu(app));
        self.open(menu);
    }

    fn confirm(&mut self, title: &str, text: impl Into<Vec<String>>, yes: &'static str, intent: Intent) {
        self.open(Question { title: title.to_owned(), text: text.into(), yes, intent });
    }

    /// The key of a command, as messages name it.
    fn key(&self, command: Command) -> String {
        self.state.keys.label(command)
    }

    /// The scope of the row under the cursor.
    fn current_scope(&self) -> Scope {
        self.panes.list().current().map_or(&self.state.identity.scope, |row| &row.key().scope).clone()
    }

    /// Calls `work` with the open dialogs and a view of the app, and records the reads that it missed.
    fn with_dialogs<T>(&mut self, work: impl FnOnce(&mut [Box<dyn Dialog>], AppView<'_>) -> T) -> T {
        let lookup = self.state.cache.lookup();
        let app = AppView {
            scene: self.state.scene(&lookup, &self.dialog_scope),
            context: &self.context,
            panes: &self.panes,
            run: self.run.as_ref(),
            calls: &self.calls,
            scan: self.scan,
        };
        let result = lookup.within(&self.dialog_scope, || work(&mut self.dialogs, app));
        self.missed.extend(lookup.needs());
        result
    }
}
