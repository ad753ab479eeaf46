//! The panes: lists of resources, the history, and the details or diff beside them.

mod cell;
mod column;
pub mod details;
pub mod diff;
mod history;
mod kinds;
mod listing;
mod order;
mod resource_view;
mod resources;
mod rows;
mod scene;

use std::collections::BTreeSet;

use crate::kinds::{Kind, Resource};
use crate::model::ResourceKey;
use crate::render::words;
pub use column::Column;
pub use history::HistoryPane;
pub use kinds::view;
pub use resources::{Count, ResourcePane};
pub use scene::{Focus, Scene};

pub struct Panes {
    /// One for each kind, in their order.
    pub lists: Vec<ResourcePane>,
    /// The kind that has the place under the instances, which all the others share.
    pub lower: Kind,
    pub history: HistoryPane,
    pub focus: Focus,
}

impl Panes {
    pub fn go_to(&mut self, focus: Focus) {
        self.focus = focus;
        if let Focus::Resources(kind) = focus
            && kind != Kind::Instance
        {
            self.lower = kind;
        }
    }

    pub fn of(&self, kind: Kind) -> &ResourcePane {
        &self.lists[kind as usize]
    }

    pub fn of_mut(&mut self, kind: Kind) -> &mut ResourcePane {
        &mut self.lists[kind as usize]
    }

    /// The list that commands about resources go to.
    pub fn list(&self) -> &ResourcePane {
        self.of(self.kind())
    }

    pub fn list_mut(&mut self) -> &mut ResourcePane {
        self.of_mut(self.kind())
    }

    pub fn get(&self, key: &ResourceKey) -> Option<&Resource> {
        self.of(key.kind).get(key)
    }

    /// Those of `keys` that a filter hides.
    pub fn hidden<'a>(&self, keys: impl IntoIterator<Item = &'a ResourceKey>) -> BTreeSet<ResourceKey> {
        keys.into_iter().filter(|key| self.of(key.kind).hides(key)).cloned().collect()
    }

    /// Names them, and says how many of them are out of sight.
    pub fn describe(&self, keys: &[ResourceKey]) -> String {
        let name = name_of(&keys.iter().filter_map(|key| self.get(key)).collect::<Vec<_>>());
        match self.hidden(keys).len() {
            0 => name,
            _ if keys.len() == 1 => format!("{name} (hidden by the filter)"),
            hidden => format!("{name} ({hidden} hidden by the filter)"),
        }
    }

    /// After anything that a lazy filter or order may depend on has changed.
    pub fn invalidate(&mut self) {
        self.lists.iter_mut().for_each(ResourcePane::invalidate);
    }

    fn kind(&self) -> Kind {
        match self.focus {
            Focus::Resources(kind) => kind,
            Focus::History => Kind::Instance,
        }
    }
}

/// "web-1", or "3 instances".
pub fn name_of(targets: &[&Resource]) -> String {
    match targets {
        [] => "nothing".to_owned(),
        [only] => only.label().to_owned(),
        [first, rest @ ..] => {
            let kind = first.key().kind;
            let alike = rest.iter().all(|it| it.key().kind == kind);
            words::count(targets.len(), if alike { kind.noun() } else { "resource" })
        }
    }
}
