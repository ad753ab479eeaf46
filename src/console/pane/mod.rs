//! The panes: lists of resources, the history, and the details or diff beside them.

mod advice;
mod column;
mod filtering;
mod history;
mod kinds;
mod listing;
mod order;
mod recall;
mod resource_view;
mod resources;
mod rows;
mod scene;

use std::collections::BTreeSet;

use ratatui::layout::{Position, Rect};
use strum::IntoEnumIterator;

use crate::kinds::{Kind, Resource};
use crate::model::{Error, ResourceKey};
use crate::render::words;
use crate::store::{Config, LastContext};
pub use advice::is_due;
pub use column::Column;
pub use filtering::Count;
pub use history::HistoryPane;
pub use kinds::{details, view};
pub use resources::ResourcePane;
pub use scene::{Focus, Scene};

pub struct Panes {
    /// One for each kind, in their order.
    pub lists: Vec<ResourcePane>,
    /// The kind that shows in the area under the instances, which all other kinds share.
    pub lower: Kind,
    pub history: HistoryPane,
    pub focus: Focus,
}

impl Panes {
    pub fn new(config: &Config, last: &LastContext) -> Result<Self, Error> {
        let pane = |kind| -> Result<_, Error> {
            let parse = |names: &[String]| -> Result<Vec<_>, _> {
                names.iter().map(|name| Column::parse(kind, name)).collect()
            };
            let configured = parse(config.console.columns(kind))?;
            let picked = parse(last.columns.clone().of(kind)).unwrap_or_default();
            // The config wins over columns picked in the console, or editing it would seem to do nothing.
            Ok(ResourcePane::new(kind, if configured.is_empty() { picked } else { configured }))
        };
        let lists = Kind::iter().map(pane).collect::<Result<_, _>>()?;
        let remembered = Focus::all().into_iter().find(|focus| Some(focus.name()) == last.pane);
        let focus = remembered.unwrap_or(Focus::Resources(Kind::Instance));
        let mut panes = Self { lists, lower: Kind::Stack, history: HistoryPane::default(), focus };
        panes.go_to(focus);
        Ok(panes)
    }

    /// The pane that was drawn at `position`.
    pub fn at(&self, position: Position) -> Option<Focus> {
        match self.lists.iter().find(|pane| pane.area.contains(position)) {
            Some(pane) if pane.is_advising => Some(Focus::Advice),
            Some(pane) => Some(Focus::Resources(pane.kind)),
            None => self.history.area.contains(position).then_some(Focus::History),
        }
    }

    /// Each pane counts as hidden until it is drawn again.
    pub fn hide(&mut self) {
        self.lists.iter_mut().for_each(|pane| pane.area = Rect::default());
        self.history.area = Rect::default();
    }

    pub fn go_to(&mut self, focus: Focus) {
        self.focus = focus;
        self.of_mut(Kind::Instance).show_advice(focus == Focus::Advice);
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
            Focus::History | Focus::Advice => Kind::Instance,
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
