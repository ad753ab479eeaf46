//! The panes: lists of resources, the history, and the details or diff beside them.

mod column;
pub mod details;
pub mod diff;
mod environment;
mod history;
mod listing;
mod order;
mod resource_view;
mod resources;
mod rows;

pub use column::Column;
pub use history::HistoryPane;
use jiff::Timestamp;
pub use listing::Listing;
pub use resources::{Count, ResourcePane};

use super::{facts::Facts, keymap::KeyMap};
use crate::model::{Change, Draft, Identity, Kind, Lookup, Plan, ResourceKey};

/// What panes and dialogs may look at. They change none of it.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    /// Whatever this misses during a frame is read next.
    pub lookup: &'a Lookup<'a>,
    pub facts: &'a Facts,
    pub keys: &'a KeyMap,
    /// That of the row or dialog in hand.
    pub identity: &'a Identity,
    /// One for each account and region in view.
    pub identities: &'a [Identity],
    pub draft: &'a Draft,
    /// The draft as planned from what the console has read so far.
    pub staged: &'a Plan,
    pub read_only: bool,
    pub now: Timestamp,
}

impl<'a> Scene<'a> {
    pub fn change(&self, key: &ResourceKey) -> Option<&'a Change> {
        let changes = &self.staged.changes;
        changes.get(changes.binary_search_by(|change| change.key.cmp(key)).ok()?)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Focus {
    Resources(Kind),
    History,
}

impl Focus {
    /// Each with the name that it is remembered by.
    pub const ALL: [(Self, &str); 4] = [
        (Self::Resources(Kind::Instance), "instances"),
        (Self::Resources(Kind::Stack), "stacks"),
        (Self::Resources(Kind::Environment), "batch"),
        (Self::History, "history"),
    ];
}

pub struct Panes {
    pub instances: ResourcePane,
    pub stacks: ResourcePane,
    pub environments: ResourcePane,
    /// Which of stacks and environments has the place that they share under the instances.
    pub lower: Kind,
    pub history: HistoryPane,
    pub focus: Focus,
}

impl Panes {
    pub fn go_to(&mut self, focus: Focus) {
        self.focus = focus;
        if let Focus::Resources(kind @ (Kind::Stack | Kind::Environment)) = focus {
            self.lower = kind;
        }
    }

    pub fn of(&self, kind: Kind) -> &ResourcePane {
        match kind {
            Kind::Instance => &self.instances,
            Kind::Stack => &self.stacks,
            Kind::Environment => &self.environments,
        }
    }

    pub fn of_mut(&mut self, kind: Kind) -> &mut ResourcePane {
        match kind {
            Kind::Instance => &mut self.instances,
            Kind::Stack => &mut self.stacks,
            Kind::Environment => &mut self.environments,
        }
    }

    pub fn lists(&self) -> [&ResourcePane; 3] {
        [&self.instances, &self.stacks, &self.environments]
    }

    pub fn lists_mut(&mut self) -> [&mut ResourcePane; 3] {
        [&mut self.instances, &mut self.stacks, &mut self.environments]
    }

    /// The list that commands about resources go to.
    pub fn list(&self) -> &ResourcePane {
        self.of(self.kind())
    }

    pub fn list_mut(&mut self) -> &mut ResourcePane {
        self.of_mut(self.kind())
    }

    fn kind(&self) -> Kind {
        match self.focus {
            Focus::Resources(kind) => kind,
            Focus::History => Kind::Instance,
        }
    }
}
