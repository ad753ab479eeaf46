//! More about the row under the cursor: its details, its boot log, or a run's record.

use super::{Page, READING_WIDTH};
use crate::console::{
    dialog::{AppView, Intent},
    keymap::Command,
    pane,
};
use crate::kinds::Resource;
use crate::model::{Known, Read};
use crate::render::{Line, Tone};

pub fn details(resource: &Resource) -> Page {
    let key = resource.key().clone();
    let page = Page::new(resource.label(), move |app, _| {
        match app.scene.lookup.resource(&key).value().unwrap_or(app.panes.get(&key)) {
            Some(resource) => pane::details(resource, app.scene),
            None => vec![Line::of(Tone::Warn, format!("This {} is gone.", key.kind.noun()))],
        }
    });
    Page { width: Some(READING_WIDTH), row: Some(resource.key().clone()), ..page }
}

/// All the reasons of the row under the cursor, which cannot move while this is open.
pub fn advice(resource: &Resource) -> Page {
    let page =
        Page::new(format!("Advice for {}", resource.label()), |app, _| app.panes.list().reasons(app.scene));
    Page { width: Some(READING_WIDTH), row: Some(resource.key().clone()), ..page }
}

pub fn run(id: String) -> Page {
    Page::new("Run", move |app, _| app.panes.history.record(&id, app.scene))
}

pub fn console_output(resource: &Resource) -> Page {
    let read = Read::ConsoleOutput(resource.key().clone());
    let refresh = Some(Intent::Reread(read.clone()));
    let text = move |app: AppView<'_>, _| match app.scene.lookup.text(read.clone()) {
        Known::Unread => vec![Line::of(Tone::Dim, "Reading…")],
        Known::Failed(error) => app.scene.retryable_error(&error.to_error("read the console output")),
        Known::Is(None) => {
            let text = "There is no output yet. It can take a few minutes to appear after a start.";
            vec![Line::of(Tone::Plain, text)]
        }
        Known::Is(Some(text)) => {
            text.lines().map(|line| Line::of(Tone::Plain, line.trim_end().replace('\t', "    "))).collect()
        }
    };
    let mut page = Page { refresh, ..Page::new(format!("Console output of {}", resource.label()), text) };
    page.scroller.step(Command::Bottom);
    page
}
