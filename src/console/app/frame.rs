//! What surrounds the panes: the header, the banner of an unfinished run, and the hints.

use std::collections::BTreeSet;

use super::App;
use crate::{
    console::{
        keymap::{Command, Place},
        pane::Focus,
        widget::{Hint, hint, spinner},
    },
    model::{Change, FaultKind, Guard, Identity, Kind, RunState},
    render::{Line, Tone, words},
};

fn dotted(parts: impl IntoIterator<Item = Line>) -> Line {
    parts.into_iter().reduce(|line, part| line.add(Tone::Dim, " · ").join(part)).unwrap_or_default()
}

impl App {
    /// The left and the right of the header. A long profile name gives way to account and region.
    pub(super) fn header(&self, width: usize) -> (Line, Line) {
        let identity = &self.known.identity;
        let guard = self.guard_in_hand();
        let mode =
            Line::of(Tone::Warn, if self.known.read_only || guard.read_only { "  READ-ONLY" } else { "" });
        let label = guard.label.as_deref().map(|label| format!("{label}  ")).unwrap_or_default();
        let name = Line::of(Tone::Accent, "refit").plain("  ").add(Tone::Warn, label);
        if identity.scope.account.is_empty() {
            let state = if self.link.is_signing_in() { "signing in…" } else { "not signed in" };
            return (name.add(Tone::Dim, state).join(mode), Line::default());
        }
        // Each is named if it is the only one, and counted if not.
        let one_or_many = |noun: &str, part: fn(&Identity) -> &str| {
            let names: BTreeSet<_> = self.known.identities.iter().map(part).collect();
            Line::of(
                Tone::Strong,
                if names.len() > 1 { words::count(names.len(), noun) } else { part(identity).to_owned() },
            )
        };
        let place = dotted([
            one_or_many("account", |it| &it.scope.account),
            one_or_many("region", |it| &it.scope.region),
        ])
        .join(mode);
        let profiles: BTreeSet<_> = self.known.identities.iter().map(|it| it.profile.as_str()).collect();
        let profile = Line::of(Tone::Strong, Vec::from_iter(profiles).join(", "))
            .truncated(width.saturating_sub(name.width() + place.width() + 16).max(8));
        let mut left = name.join(dotted([profile, place]));
        let mut news = self.news();
        while !news.is_empty() && left.width() + dotted(news.clone()).width() + 2 > width {
            news.pop();
        }
        let right = dotted(news);
        if !identity.endpoint.is_empty()
            && left.width() + right.width() + identity.endpoint.len() + 5 <= width
        {
            left = left.add(Tone::Dim, format!(" · {}", identity.endpoint));
        }
        (left, right)
    }

    /// That of the account which the next key would act on. Another's label there would mislead.
    pub(super) fn guard_in_hand(&self) -> &Guard {
        let scope = if self.dialogs.is_empty() { self.scope_in_hand() } else { self.dialog_scope.clone() };
        &self.known.identity_of(&scope).guard
    }

    /// The most important first.
    fn news(&self) -> Vec<Line> {
        let (now, staging) = (self.known.now, &self.known.staging);
        let listing = &self.panes.list().listing;
        let freshness = match (listing.total_failure(), listing.completed()) {
            (Some(fault), Some(at)) if fault.is_loss_of_contact() => {
                let state = match fault.kind {
                    FaultKind::SignIn => "not signed in",
                    FaultKind::Throttled => "throttled",
                    _ => "offline",
                };
                Some(Line::of(Tone::Bad, format!("{state}, read {}", words::ago(at, now))))
            }
            (_, Some(_)) if listing.is_loading() => Some(Line::of(Tone::Dim, "refreshing…")),
            (_, at) => at.map(|at| Line::of(Tone::Dim, format!("refreshed {}", words::ago(at, now)))),
        };
        let run = self.run.as_ref().filter(|live| live.is_going());
        [
            run.map(|live| Line::of(Tone::Accent, format!("{} run: ", spinner(now))).join(live.tally())),
            (!staging.draft.is_empty())
                .then(|| Line::of(Tone::Changed, format!("{} staged", staging.draft.len()))),
            (!staging.awaited.is_empty()).then(|| {
                Line::of(Tone::Warn, format!("reading {}", words::count(staging.awaited.len(), "flag")))
            }),
            self.panes.list().is_marking().then(|| Line::of(Tone::Warn, "marking as rows are read")),
            freshness,
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    pub(super) fn banner(&self) -> Option<Line> {
        // The line above already tells of this one, and has the better offer.
        let lapsed = self.lapses.first().map(|lapse| &lapse.profile);
        let untold: Vec<_> = self
            .link
            .failures
            .iter()
            .filter(|(profile, _)| lapsed.is_none() || profile.as_ref() != lapsed)
            .collect();
        let failure = untold.first().filter(|_| self.link.is_up()).map(|(profile, problem)| {
            let others =
                if untold.len() > 1 { format!(" and {} more", untold.len() - 1) } else { String::new() };
            let line = Line::of(Tone::Bad, "✗ ").hang().add(
                Tone::Bad,
                format!("Profile {}{others} is left out: ", profile.as_deref().unwrap_or("default")),
            );
            line.plain(format!(
                "{}. {} tries again.",
                problem.cause.as_ref().unwrap_or(&problem.message),
                self.known.keys.label(Command::Refresh)
            ))
        });
        self.unfinished_banner().or(failure)
    }

    fn unfinished_banner(&self) -> Option<Line> {
        if matches!(self.place(), Some(Place::Review | Place::Run)) {
            return None;
        }
        let own = self.running().map(|run| &run.id);
        let run = self.panes.history.unfinished().find(|run| Some(&run.id) != own)?;
        let down: Vec<_> = run.down().map(Change::label).collect();
        let harm = if down.is_empty() {
            String::new()
        } else {
            format!(" and may have left {} stopped", down.join(", "))
        };
        let (history, resume) =
            (self.known.keys.label(Command::ShowHistory), self.known.keys.label(Command::Resume));
        let line =
            Line::of(Tone::Bad, "! ").hang().add(Tone::Bad, format!("Run {} did not finish{harm}. ", run.id));
        Some(line.plain(format!("Press {history}, then {resume}, to resume it.")))
    }

    pub(super) fn hints(&mut self) -> Vec<Hint> {
        if let Some(hints) = self.with_backdrop(|dialogs, behind| Some(dialogs.last()?.hints(behind))) {
            return hints;
        }
        let (list, history) = (self.panes.list(), &self.panes.history);
        let (staged, unseen) =
            (!self.known.staging.is_empty(), self.run.as_ref().is_some_and(|live| live.unseen));
        let undoable = self.running().is_none()
            && history
                .runs()
                .first()
                .is_some_and(|run| run.state() != RunState::Unfinished && run.plan.is_reversible());
        let filtered = !list.filter_text().is_empty();
        let instances = self.panes.focus == Focus::Resources(Kind::Instance);
        let batch = self.panes.focus == Focus::Resources(Kind::Environment);
        // In order of importance, since a narrow window shows only the first few.
        let mut hints = vec![
            (self.running().is_some(), Command::Review, "watch the run"),
            (unseen, Command::Review, "see the run"),
            (self.running().is_none() && !unseen && staged, Command::Review, "review & apply"),
        ];
        match self.panes.focus {
            _ if !self.link.is_up() => hints.extend([
                (!self.lapses.is_empty(), Command::SignIn, "sign in"),
                (true, Command::Refresh, "try again"),
                (true, Command::Switch, "profile or region"),
                (true, Command::Quit, "quit"),
            ]),
            Focus::History => {
                let state = history.current().map(|run| run.state());
                let open = state == Some(RunState::Unfinished);
                hints.extend([
                    (open, Command::Resume, "resume"),
                    (open, Command::RollBack, "take back"),
                    (open, Command::Abandon, "abandon"),
                    (state.is_some() && !open && self.running().is_none(), Command::Undo, "undo"),
                    (state.is_some(), Command::Open, "details"),
                    (true, Command::ShowInstances, "instances"),
                    (true, Command::Quit, "quit"),
                ]);
            }
            Focus::Resources(_) => hints.extend([
                (!filtered && !list.has_marks(), Command::Filter, "filter"),
                (!list.has_marks() && !staged, Command::Audits, "audit"),
                (
                    filtered && !list.has_marks() && list.count.shown + list.count.unread > 1,
                    Command::MarkAll,
                    "mark all",
                ),
                (instances, Command::Resize, "resize"),
                (batch, Command::EditSettings, "edit"),
                (true, Command::EditTags, "tags"),
                (batch, Command::Power, "enable, disable, delete"),
                (!list.kind.protections().is_empty(), Command::Protect, "protect"),
                (staged, Command::Unstage, "unstage"),
                (undoable && !staged, Command::Undo, "undo"),
                (instances, Command::Power, "power"),
                (!batch, Command::EditSettings, "edit"),
                (true, Command::Mark, "mark"),
                (filtered || list.has_marks(), Command::Back, if filtered { "clear" } else { "unmark" }),
                (filtered || list.has_marks(), Command::Filter, "filter"),
                (true, Command::Open, "details"),
                (true, Command::Palette, "commands"),
                (instances, Command::Output, "boot log"),
                (list.kind == Kind::Stack, Command::Output, "events"),
                (list.kind == Kind::Stack, Command::Power, "delete"),
                (list.kind == Kind::Stack, Command::Jump, "instances"),
                (list.current().and_then(|it| it.instance()?.stack_name()).is_some(), Command::Jump, "stack"),
                (true, Command::Copy, "copy"),
                (true, Command::Sort, "sort"),
                (true, Command::Switch, "context"),
                (true, Command::Quit, "quit"),
            ]),
        }
        hints.push((true, Command::Help, "help"));
        hints
            .into_iter()
            .filter(|(applies, ..)| *applies)
            .map(|(_, command, does)| hint(&self.known.keys, command, does))
            .collect()
    }
}
