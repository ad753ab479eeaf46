//! The console's state. It changes only on a message, and does no I/O.

mod commands;
mod files;
mod header;
mod hints;
mod input;
mod loading;
mod notices;
mod replies;
mod running;
mod signing_in;
mod stacks;
mod staging;
mod toggles;
mod view;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use ratatui::layout::Rect;
use strum::IntoEnumIterator;

use self::{notices::Notices, signing_in::Link, staging::Staging};
use super::{
    context::Context,
    dialog::{Backdrop, Dialog},
    facts::Facts,
    keymap::{Command, KeyMap},
    live_run::LiveRun,
    message::{Effect, Message, Subject, Work},
    pane::{Column, Focus, HistoryPane, Panes, ResourcePane, Scene},
    theme::Theme,
};
use crate::engine::Profile;
use crate::kinds::Kind;
use crate::model::{ApiCall, Error, Identity, Lookup, Read, Scope, SignedOut};
use crate::store::{Config, LastContext};

const MOST_READS_WANTED: usize = 3000;

/// What a [`Scene`] is a view of.
struct AppState {
    keys: KeyMap,
    /// The first to sign in. Empty until one has.
    identity: Identity,
    identities: Vec<Identity>,
    facts: Facts,
    staging: Staging,
    read_only: bool,
    now: Timestamp,
}

impl AppState {
    fn scene<'a>(&'a self, lookup: &'a Lookup<'a>, scope: &Scope) -> Scene<'a> {
        let Self { keys, identities, facts, staging, read_only, now, .. } = self;
        let (draft, staged) = (&staging.draft, &staging.live.plan);
        Scene {
            lookup,
            facts,
            keys,
            identity: self.identity_of(scope),
            identities,
            draft,
            staged,
            read_only: *read_only,
            now: *now,
        }
    }

    /// A run can be filed under a region that is not in view, and must still get its own account's guard.
    fn identity_of(&self, scope: &Scope) -> &Identity {
        let of_account = || self.identities.iter().filter(|it| it.scope.account == scope.account);
        of_account().find(|it| it.scope == *scope).or_else(|| of_account().next()).unwrap_or(&self.identity)
    }
}

pub struct App {
    config: Config,
    theme: Theme,
    context: Context,
    last: LastContext,
    link: Link,
    /// When the rows in transition were last read again.
    polled: Timestamp,
    known: AppState,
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
    /// A review that waits for protection flags to be read.
    review_waits: bool,
    /// The instances' filter before a jump from a stack, and the one that the jump set.
    jump_filters: Option<(String, String)>,
    /// Whether the newest review is of the staged changes, which applying it then uses up.
    reviews_staged: bool,
    /// The request file that was last opened or saved.
    last_file: String,
    profiles: Vec<Profile>,
    /// The profiles that wait for the operator to sign in again.
    signed_out_profiles: Vec<SignedOut>,
    saved_filters: BTreeMap<String, String>,
    calls: Vec<ApiCall>,
    /// What the last frame could not show, for want of a read.
    missed: BTreeSet<Read>,
    too_small: bool,
    effects: Vec<Effect>,
}

impl App {
    pub fn new(config: Config, context: Context, last: LastContext, now: Timestamp) -> Result<Self, Error> {
        let pane = |kind| {
            let (configured, mut picked) = (config.console.columns(kind), last.columns.clone());
            let parse = |names: &[String]| {
                names.iter().map(|name| Column::parse(kind, name)).collect::<Result<Vec<_>, _>>()
            };
            let configured = parse(configured)?;
            // The config has the last word, or an edit to it would seem to do nothing.
            Ok::<_, Error>(ResourcePane::new(
                kind,
                if configured.is_empty() { parse(picked.of(kind)).unwrap_or_default() } else { configured },
            ))
        };
        let remembered = Focus::all().into_iter().find(|focus| Some(focus.name()) == last.pane);
        let mut panes = Panes {
            lists: Kind::iter().map(pane).collect::<Result<_, _>>()?,
            lower: Kind::Stack,
            history: HistoryPane::default(),
            focus: remembered.unwrap_or(Focus::Resources(Kind::Instance)),
        };
        panes.go_to(panes.focus);
        let known = AppState {
            keys: KeyMap::new(&config.keys)?,
            identity: Identity::default(),
            identities: Vec::new(),
            facts: Facts::new(now),
            staging: Staging::default(),
            read_only: context.read_only,
            now,
        };
        let mut app = Self {
            theme: Theme::new(config.console.theme),
            config,
            context,
            last,
            link: Link::new(now),
            polled: now,
            known,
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
            last_file: String::new(),
            profiles: Vec::new(),
            signed_out_profiles: Vec::new(),
            saved_filters: BTreeMap::new(),
            calls: Vec::new(),
            missed: BTreeSet::new(),
            too_small: false,
            effects: Vec::new(),
        };
        app.connect();
        app.work(Work::LoadFilters);
        Ok(app)
    }

    pub fn update(&mut self, message: Message) {
        match message {
            Message::Terminal(event) => {
                self.recompute();
                self.on_event(event);
            }
            Message::LoginEnded(result) => self.on_login_ended(result),
            Message::Tick(now) => self.on_tick(now),
            Message::Reply { connection, reply } if connection == self.link.connection => {
                self.on_reply(reply)
            }
            Message::Reply { .. } | Message::ShellEnded(Ok(())) => {}
            Message::ShellEnded(Err(error)) | Message::Broken(error) => self.show_error(&error),
        }
    }

    /// Brings what is derived up to date. It is put off until input or a frame needs it, so that
    /// a burst of replies costs one pass.
    fn recompute(&mut self) {
        self.recompute_panes();
        self.resolve_toggles();
        if self.review_waits && self.known.staging.toggles.is_empty() {
            self.preview(Subject::Staged);
        }
        let AppState { facts, staging, identities, keys, .. } = &mut self.known;
        if staging.live.catch_up(&staging.draft, self.config.rollout, facts, identities, &self.context, keys)
        {
            self.panes.invalidate();
            self.recompute_panes();
        }
    }

    fn recompute_panes(&mut self) {
        for pane in self.panes.lists.iter_mut() {
            pane.recompute(&self.known.facts, &self.known.staging.draft);
        }
    }

    /// Call it after [`Self::draw`], which decides what to read next.
    pub fn take_effects(&mut self) -> Vec<Effect> {
        if self.link.is_up() {
            let AppState { facts, staging, .. } = &mut self.known;
            let of_dialogs = self.dialogs.iter().filter_map(|dialog| dialog.needs()).flatten();
            let of_panes = self.panes.lists.iter().flat_map(|pane| &pane.needs);
            let wanted = staging
                .awaited
                .iter()
                .chain(&self.missed)
                .chain(of_dialogs)
                .chain(staging.live.needs().take(MOST_READS_WANTED))
                .chain(of_panes);
            self.effects.extend(facts.next_batches(wanted).into_iter().map(Work::Read).map(Effect::Work));
            if self.panes.focus == Focus::History
                && let Some(run) = self.panes.history.record_to_read()
            {
                self.work(Work::Record { account: run.scope.account, run: run.id });
            }
        }
        std::mem::take(&mut self.effects)
    }

    /// Whether something on screen moves, or reads are waiting for their turn.
    pub fn is_animated(&self) -> bool {
        let loading =
            |pane: &ResourcePane| (self.link.is_up() && pane.listing.is_arriving()) || pane.count.unread > 0;
        self.link.is_signing_in()
            || self.running().is_some()
            || self.known.staging.live.is_behind()
            || self.known.facts.is_busy()
            || self.panes.lists.iter().any(loading)
            || self.dialogs.last().is_some_and(|dialog| dialog.is_waiting())
    }

    /// `None` if it never signed in, so that a context which does not work is not remembered.
    pub fn last_context(&self) -> Option<LastContext> {
        let pane = Some(self.panes.focus.name());
        self.link.is_up().then(|| LastContext { pane, ..self.context.remembered_in(self.last.clone()) })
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

    /// That of the row under the cursor.
    fn current_scope(&self) -> Scope {
        self.panes.list().current().map_or(&self.known.identity.scope, |row| &row.key().scope).clone()
    }

    /// Lends the open dialogs all that lies behind them.
    fn with_backdrop<T>(&mut self, work: impl FnOnce(&mut [Box<dyn Dialog>], Backdrop<'_>) -> T) -> T {
        let lookup = self.known.facts.lookup();
        let behind = Backdrop {
            scene: self.known.scene(&lookup, &self.dialog_scope),
            context: &self.context,
            panes: &self.panes,
            run: self.run.as_ref(),
            calls: &self.calls,
        };
        let result = lookup.within(&self.dialog_scope, || work(&mut self.dialogs, behind));
        self.missed.extend(lookup.needs());
        result
    }
}
