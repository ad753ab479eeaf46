//! Holds a command back until AWS has confirmed the cached rows that it would act on.

use std::collections::HashSet;

use crossterm::event::{Event, KeyCode, KeyEventKind};

use super::App;
use crate::console::{
    keymap::{Command, is_interrupt, is_suspend},
    message::Message,
    pane::ResourcePane,
    widget::alert,
};
use crate::kinds::Resource;
use crate::model::{AwsError, Error, Fact, Read, ResourceKey};
use crate::render::{Tone, words};

/// With more targets than this, the listing under way is as quick as asking for them by id.
const MOST_READ_BY_ID: usize = 1000;

pub(super) struct Held {
    command: Command,
    /// The row under the cursor, or `None` if it acts on the marks or on all that show.
    row: Option<ResourceKey>,
    had_marks: bool,
    dialogs: usize,
    /// Keys that came meanwhile are meant for the dialog that the command opens.
    typed: Vec<Event>,
    pub needs: Vec<Read>,
}

/// What a command takes from the rows.
#[derive(Clone, Copy)]
enum Basis {
    Cursor,
    MarkedOrCursor,
    MarkedOrShown,
    MetricsTargets,
}

fn basis(command: Command) -> Option<Basis> {
    match command {
        Command::Protect
        | Command::ProtectStop
        | Command::DetectDrift
        | Command::Resize
        | Command::StageAdvice
        | Command::EditTags
        | Command::EditSettings
        | Command::EditVolumes
        | Command::Power
        | Command::LaunchLike
        | Command::Copy => Some(Basis::MarkedOrCursor),
        Command::Shell => Some(Basis::Cursor),
        Command::MergeTagKeys | Command::Export => Some(Basis::MarkedOrShown),
        Command::ReadMetrics => Some(Basis::MetricsTargets),
        _ => None,
    }
}

fn rows_of(command: Command, pane: &ResourcePane) -> Vec<&Resource> {
    match basis(command) {
        Some(Basis::Cursor) => pane.current().into_iter().collect(),
        Some(Basis::MarkedOrCursor) => pane.targets(),
        Some(Basis::MarkedOrShown) => pane.marked_or_shown(),
        Some(Basis::MetricsTargets) => pane.metrics_targets(),
        None => Vec::new(),
    }
}

pub(super) fn cannot_confirm(cause: &AwsError) -> Error {
    cause.to_error("confirm the cached rows, so nothing was done")
}

impl App {
    /// The rows that `command` must wait for.
    fn unconfirmed(&self, command: Command) -> Vec<ResourceKey> {
        let pane = self.panes.list();
        // `p` follows the marks while they settle, so it need not wait for them.
        let follows_marks = matches!(command, Command::Protect | Command::ProtectStop) && pane.is_marking();
        let rests_on_cache =
            |key| pane.is_recalled(key) || pane.is_marked_for_now(key) || pane.shows_by_cached_flag(key);
        let keys = rows_of(command, pane).into_iter().map(Resource::key);
        keys.filter(|key| {
            self.recall.presumed.contains(&key.scope) || (!follows_marks && rests_on_cache(*key))
        })
        .cloned()
        .collect()
    }

    /// True if the command has to wait.
    pub(super) fn hold(&mut self, command: Command) -> bool {
        let waiting = HashSet::<_>::from_iter(self.unconfirmed(command));
        if waiting.is_empty() {
            return false;
        }
        // A read that failed gets another try, now that something depends on it.
        self.state
            .cache
            .forget(|read, reading| reading.is_err() && read.key().is_some_and(|key| waiting.contains(key)));
        let pane = self.panes.list_mut();
        pane.hold_cursor();
        let had_marks = pane.has_marks();
        let takes_cursor = match basis(command) {
            Some(Basis::Cursor) => true,
            Some(Basis::MarkedOrCursor) => !had_marks,
            Some(Basis::MarkedOrShown | Basis::MetricsTargets) | None => false,
        };
        let row = pane.current().filter(|_| takes_cursor).map(|it| it.key().clone());
        let dialogs = self.dialogs.len();
        self.held = Some(Held { command, row, had_marks, dialogs, typed: Vec::new(), needs: Vec::new() });
        true
    }

    /// Gives the event back, unless it was for the command that waits.
    pub(super) fn offer_to_held(&mut self, event: Event) -> Option<Event> {
        let Some(held) = &mut self.held else { return Some(event) };
        match &event {
            Event::Key(key) if key.kind == KeyEventKind::Release => {}
            Event::Key(key) if key.code == KeyCode::Esc || is_interrupt(*key) || is_suspend(*key) => {
                let is_escape = key.code == KeyCode::Esc;
                (self.held, self.notices.current) = (None, None);
                return (!is_escape).then_some(event);
            }
            Event::Key(_) | Event::Paste(_) => held.typed.push(event),
            _ => {}
        }
        None
    }

    /// Runs the command that waits, or gives it up, or says what it still waits for.
    pub(super) fn continue_held(&mut self) {
        let Some(mut held) = self.held.take() else { return };
        self.notices.current = None;
        self.drop_deleted_rows();
        let pane = self.panes.list();
        // With its rows gone, the command would land on whichever row the cursor came to.
        let has_moved = held.row.as_ref().is_some_and(|key| pane.current().map(Resource::key) != Some(key));
        let (cache, draft) = (&self.state.cache, &self.state.staging.draft);
        if has_moved && let Err(cause) = pane.reads_to_judge(&held.row, cache, draft) {
            return self.show_error(&cannot_confirm(&cause));
        }
        if has_moved || (held.had_marks && !pane.has_marks()) {
            return self.warn(
                "What you chose is gone from AWS or no longer matches the filter, so nothing was done.",
            );
        }
        if held.dialogs != self.dialogs.len() {
            return;
        }
        let waiting = self.unconfirmed(held.command);
        if waiting.is_empty() {
            self.command(held.command);
            // An export that cannot begin yet must not leave a file's name to be taken for commands.
            held.typed.retain(|_| held.command != Command::Export || self.dialogs.len() > held.dialogs);
            held.typed.into_iter().for_each(|event| self.update(Message::Terminal(event)));
            return self.recompute();
        }
        let (presumed, reachable): (Vec<_>, Vec<_>) =
            waiting.iter().partition(|key| self.recall.presumed.contains(&key.scope));
        if !self.auth.is_signing_in() && (!presumed.is_empty() || !self.auth.signed_in) {
            return self.warn_signed_out();
        }
        let by_id = waiting.len() <= MOST_READ_BY_ID || !pane.listing.is_loading();
        let unread = reachable.into_iter().filter(|key| by_id && pane.is_recalled(key));
        held.needs = unread.take(MOST_READ_BY_ID).cloned().map(Read::Resource).collect();
        let failure = held.needs.iter().find_map(|read| cache.observation.get(read)?.as_ref().err());
        if let Some(error) = failure.or(pane.mark_failure.as_ref()).map(cannot_confirm) {
            return self.show_error(&error);
        }
        match pane.reads_to_judge(waiting.iter().filter(|key| pane.shows_by_cached_flag(key)), cache, draft) {
            Ok(flags) => held.needs.extend(flags),
            Err(cause) => return self.show_error(&cannot_confirm(&cause)),
        }
        let text =
            format!("Asking AWS about {} first. Esc cancels.", words::count(waiting.len(), "cached row"));
        self.notices.current = Some((alert(Tone::Accent, "… ", text), None));
        self.held = Some(held);
    }

    /// Removes the cached rows that a read by id did not find.
    fn drop_deleted_rows(&mut self) {
        let fresh = &self.state.cache.observation;
        let is_deleted = |key: &ResourceKey| {
            matches!(fresh.get(&Read::Resource(key.clone())), Some(Ok(Fact::Resource(None))))
        };
        let gone = self.panes.list_mut().remove_recalled(is_deleted);
        if !gone.is_empty() {
            self.on_gone(gone);
            self.recompute_panes();
        }
    }
}
