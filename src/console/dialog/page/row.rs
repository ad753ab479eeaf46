//! More about the row under the cursor: its details, its boot log, or a run's record.

use super::{Page, READING_WIDTH};
use crate::console::{
    dialog::{Backdrop, Intent},
    keymap::Command,
    pane,
    widget::{error_lines, hint},
};
use crate::kinds::Resource;
use crate::model::{Known, Read};
use crate::render::{Line, Tone};

pub fn details(resource: &Resource) -> Page {
    let key = resource.key().clone();
    let page = Page::new(resource.label(), move |behind, _| {
        match behind.scene.lookup.resource(&key).value().flatten() {
            Some(resource) => pane::details::lines(resource, behind.scene),
            None => vec![Line::of(Tone::Warn, format!("This {} is gone.", key.kind.noun()))],
        }
    });
    page.snug(READING_WIDTH).of_row(resource.key().clone())
}

pub fn run(id: String) -> Page {
    Page::new("Run", move |behind, _| behind.panes.history.record(&id, behind.scene))
}

pub fn console_output(resource: &Resource) -> Page {
    let read = Read::ConsoleOutput(resource.key().clone());
    let refresh = Intent::Reread(read.clone());
    let text = move |behind: Backdrop<'_>, _| match behind.scene.lookup.text(read.clone()) {
        Known::Unread => vec![Line::of(Tone::Dim, "Reading…")],
        Known::Failed(error) => error_lines(
            &error.to_error("read the console output"),
            &[hint(behind.scene.keys, Command::Refresh, "try again")],
        ),
        Known::Is(None) => vec![Line::of(
            Tone::Plain,
            "There is no output yet. It can take a few minutes to appear after a start.",
        )],
        Known::Is(Some(text)) => {
            text.lines().map(|line| Line::of(Tone::Plain, line.trim_end().replace('\t', "    "))).collect()
        }
    };
    Page::new(format!("Console output of {}", resource.label()), text).refreshed_by(refresh).at_its_end()
}
