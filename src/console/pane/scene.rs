//! What panes and dialogs are drawn from, and which pane has the focus.

use jiff::Timestamp;
use strum::IntoEnumIterator;

use crate::console::{
    cache::Cache,
    keymap::{Command, KeyMap},
    widget::error_lines,
};
use crate::kinds::Kind;
use crate::model::{Change, Draft, Error, Identity, Lookup, Plan, ResourceKey, Scope};
use crate::render::Line;

/// The read-only state that panes and dialogs are drawn from.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    /// Whatever this misses during a frame is read next.
    pub lookup: &'a Lookup<'a>,
    pub cache: &'a Cache,
    pub keys: &'a KeyMap,
    /// That of the current row or dialog.
    pub identity: &'a Identity,
    /// One for each account and region in view.
    pub identities: &'a [Identity],
    pub draft: &'a Draft,
    /// The draft as planned from what the console has read so far.
    pub staged: &'a Plan,

    pub now: Timestamp,
}

impl<'a> Scene<'a> {
    pub fn identity_of(&self, scope: &Scope) -> &'a Identity {
        Identity::for_scope(self.identities, scope).unwrap_or(self.identity)
    }

    pub fn change(&self, key: &ResourceKey) -> Option<&'a Change> {
        let changes = &self.staged.changes;
        changes.get(changes.binary_search_by(|change| change.key.cmp(key)).ok()?)
    }

    /// Whether its own change has a blocker, or that of the stack which is to resize it.
    pub fn is_blocked(&self, key: &ResourceKey) -> bool {
        let changes = &self.staged.changes;
        let stacks = &changes[changes.partition_point(|change| change.key.kind < Kind::Stack)..];
        self.change(key).is_some_and(Change::has_blocker)
            || stacks.iter().any(|change| change.has_blocker() && change.serves().any(|it| it == *key))
    }

    pub fn retryable_error(&self, error: &Error) -> Vec<Line> {
        error_lines(error, &[self.keys.hint(Command::Refresh, "try again")])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Focus {
    Resources(Kind),
    History,
    /// The list of instances, with other columns.
    Advice,
}

impl Focus {
    pub fn all() -> Vec<Self> {
        Kind::iter().map(Self::Resources).chain([Self::History, Self::Advice]).collect()
    }

    /// The command that goes to it, and its title.
    pub fn tab(self) -> (Command, &'static str) {
        match self {
            Self::Resources(kind) => (Command::Show(kind), super::view(kind).title),
            Self::History => (Command::ShowHistory, "History"),
            Self::Advice => (Command::ShowAdvice, "Advice"),
        }
    }

    /// Its name in the saved `LastContext`.
    pub fn name(self) -> String {
        self.tab().1.to_lowercase()
    }
}
