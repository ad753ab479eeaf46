//! What the tag editor and the settings editor share: a table of the targets' values, over a line
//! of text entry and a message.

use std::ops::ControlFlow;

use ratatui::layout::Rect;

use super::{Backdrop, Input, Intent, Response};
use crate::console::{
    keymap::Command,
    pane::Scene,
    widget::{
        Canvas, Cursor, Heading, Hint, Row, TextField, below_heading, centred, fit, fixed_hint, hint, table,
        take_rows,
    },
};
use crate::model::{Change, Finding, ResourceKey};
use crate::render::{Line, Tone};

pub const WIDTH: usize = 92;
pub const WIDEST_KEY: usize = 36;
const GUTTER: usize = 3;
const FEWEST_ROWS: usize = 6;
/// A blank row, one for text entry, and two for a message.
const ENTRY_ROWS: usize = 4;

/// `Asking` says what the text being typed is for.
pub struct Editor<Asking> {
    pub targets: Vec<ResourceKey>,
    pub cursor: Cursor,
    pub entry: Option<(Asking, TextField)>,
    /// Lasts until the next key.
    pub error_text: Option<String>,
}

impl<Asking> Editor<Asking> {
    pub fn new(targets: Vec<ResourceKey>) -> Self {
        Self { targets, cursor: Cursor::default(), entry: None, error_text: None }
    }

    pub fn ask(&mut self, asking: Asking, text: &str) {
        self.entry = Some((asking, TextField::new(text)));
    }

    /// Moves, types and closes. Any other command is handed back, Enter included.
    pub fn input(&mut self, input: Input, rows: usize) -> ControlFlow<Response, Command> {
        self.error_text = None;
        match (input, &mut self.entry) {
            (Input::Command(Command::Open), _) => return ControlFlow::Continue(Command::Open),
            (Input::Command(Command::Back), Some(_)) => self.entry = None,
            (input, Some((_, field))) => _ = input.type_into(field),
            (Input::Command(Command::Back | Command::Quit), None) => {
                return ControlFlow::Break(Response::Close);
            }
            (Input::Command(Command::Help), None) => {
                return ControlFlow::Break(Response::Do(Intent::Command(Command::Help)));
            }
            (Input::Command(command), None) if !self.cursor.step(command, rows) => {
                return ControlFlow::Continue(command);
            }
            (Input::Click(position), None) => _ = self.cursor.click(position, rows),
            _ => {}
        }
        ControlFlow::Break(Response::Stay)
    }

    /// What the planner holds against the targets as they are staged.
    pub fn findings<'a>(&self, scene: Scene<'a>) -> impl Iterator<Item = (&'a Change, &'a Finding)> {
        let changes = self.targets.iter().filter_map(move |key| scene.change(key));
        changes.flat_map(|change| change.findings.iter().map(move |finding| (change, finding)))
    }

    /// Gives the rows under the table, for the entry and the message.
    pub fn draw_table(
        &mut self,
        canvas: &mut Canvas<'_>,
        area: Rect,
        behind: Backdrop<'_>,
        what: &str,
        headings: &mut [Heading],
        mut rows: Vec<Row>,
    ) -> Rect {
        let frame = centred(area, WIDTH, rows.len().max(FEWEST_ROWS) + ENTRY_ROWS + 3);
        let title = Line::of(Tone::Strong, format!("{what} of {}", behind.panes.describe(&self.targets)));
        let mut inner = canvas.frame(frame, title, true);
        let list_rows = usize::from(inner.height).saturating_sub(ENTRY_ROWS);
        let list = take_rows(&mut inner, list_rows);
        let window = self.cursor.window(below_heading(list), rows.len());
        canvas.bottom_note(frame, self.cursor.note(rows.len()));
        match rows.get_mut(self.cursor.index) {
            Some(row) => {
                row.selected = true;
                fit(headings, usize::from(list.width).saturating_sub(GUTTER));
                table(canvas, list, headings, rows.drain(window).collect(), self.entry.is_none());
            }
            None => canvas.line(list, Line::of(Tone::Dim, format!("No {} yet.", what.to_lowercase()))),
        }
        take_rows(&mut inner, 1);
        inner
    }

    pub fn hints(&self, behind: Backdrop<'_>, commands: &[(Command, &str)]) -> Vec<Hint> {
        if self.entry.is_some() {
            return vec![
                fixed_hint("enter", "stage"),
                fixed_hint("ctrl-u", "clear"),
                fixed_hint("esc", "cancel"),
            ];
        }
        let commands = commands.iter().chain(&[(Command::Back, "done")]);
        commands.map(|(command, does)| hint(behind.scene.keys, *command, does)).collect()
    }
}

pub fn blocked(change: &Change, finding: &Finding) -> String {
    format!("{} is blocked: {}", change.label(), finding.message)
}
