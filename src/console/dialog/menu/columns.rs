//! Choosing a list's columns, and the one that it is sorted by.

use super::{Item, Menu};
use crate::console::{
    dialog::{AppView, Intent},
    pane::{Column, ResourcePane},
};
use crate::render::{Line, Tone};

fn every_column(pane: &ResourcePane) -> impl Iterator<Item = Column> {
    let tags = pane.tag_keys().map(|key| Column::Tag(key.to_owned()));
    let all: Vec<_> = Column::all(pane.kind).chain(tags).collect();
    let absent: Vec<_> = pane.chosen.iter().filter(|column| !all.contains(column)).cloned().collect();
    all.into_iter().chain(absent)
}

pub fn sort() -> Menu {
    Menu::searched("Sort by", |_, app| {
        let pane = app.panes.list();
        let item = |column: Column| {
            let note = if column == pane.sort.0 { "pick it again to reverse" } else { "" };
            Item::new(column.to_string(), Intent::Sort(column)).note(Line::of(Tone::Dim, note))
        };
        every_column(pane).map(item).collect()
    })
}

pub fn columns() -> Menu {
    let items = |_: &str, app: AppView<'_>| {
        let pane = app.panes.list();
        let on_screen = pane.columns_on_screen(app.scene);
        let chosen = if pane.chosen.is_empty() { &on_screen } else { &pane.chosen };
        let item = |column: Column| {
            let is_on = chosen.contains(&column);
            let mut after: Vec<_> = chosen.iter().filter(|other| **other != column).cloned().collect();
            after.extend((!is_on).then(|| column.clone()));
            let is_dropped = is_on && !on_screen.contains(&column);
            let note = if is_dropped { "no room: hide another, or widen the window" } else { "" };
            Item::new(column.to_string(), Intent::Columns(after)).tick(is_on).note(Line::of(Tone::Warn, note))
        };
        let reset = Item::new("automatic", Intent::Columns(Vec::new())).tick(pane.chosen.is_empty());
        let reset = reset.note(Line::of(Tone::Dim, "as many as fit the window"));
        every_column(pane).map(item).chain([reset]).collect()
    };
    Menu { toggles: Some("show or hide"), ..Menu::searched("Columns", items) }
}
