//! What the tag editor and the settings editor share: a table of the targets' values, over a line
//! of text entry and a message.

use std::ops::ControlFlow;

use ratatui::layout::Rect;

use super::{AppView, Input, Intent, Response};
use crate::console::{
    keymap::Command,
    pane::Scene,
    widget::{
        Canvas, Cursor, Heading, Hint, Row, TextField, below_heading, centred, fit, fixed_hints, table,
        take_rows, take_rows_but,
    },
};
use crate::model::{Change, Finding, ResourceKey};
use crate::render::{Line, Tone};

pub const WIDTH: usize = 92;
pub const MAX_KEY_WIDTH: usize = 36;
const GUTTER: usize = 3;
const MIN_ROWS: usize = 6;
/// A blank row, one for text entry, and two for a message.
const ENTRY_ROWS: usize = 4;

/// `EntryFor` says what the text being typed is for.
pub struct Editor<EntryFor> {
    pub targets: Vec<ResourceKey>,
    pub cursor: Cursor,
    pub entry: Option<(EntryFor, TextField)>,
    /// Lasts until the next key.
    pub error_text: Option<String>,
}

impl<EntryFor> Editor<EntryFor> {
    pub fn new(targets: Vec<ResourceKey>) -> Self {
        Self { targets, cursor: Cursor::default(), entry: None, error_text: None }
    }

    pub fn fail(&mut self, error_text: String) {
        self.error_text = Some(error_text);
    }

    pub fn ask(&mut self, purpose: EntryFor, text: &str) {
        self.entry = Some((purpose, TextField::new(text)));
    }

    /// Handles moving, typing and closing. Any other command, Enter included, is left to the caller.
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

    /// The planner's findings on the targets as they are staged.
    pub fn findings<'a>(&self, scene: Scene<'a>) -> impl Iterator<Item = (&'a Change, &'a Finding)> {
        let changes = self.targets.iter().filter_map(move |key| scene.change(key));
        changes.flat_map(|change| change.findings.iter().map(move |finding| (change, finding)))
    }

    /// Returns the rows under the table, for the entry and the message.
    pub fn draw_table(
        &mut self,
        canvas: &mut Canvas<'_>,
        area: Rect,
        app: AppView<'_>,
        what: &str,
        headings: &mut [Heading],
        mut rows: Vec<Row>,
    ) -> Rect {
        let frame = centred(area, WIDTH, rows.len().max(MIN_ROWS) + ENTRY_ROWS + 3);
        let mut inner = canvas.dialog(frame, format!("{what} of {}", app.panes.describe(&self.targets)));
        let list = take_rows_but(&mut inner, ENTRY_ROWS);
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

    pub fn hints(&self, app: AppView<'_>, commands: &[(Command, &str)]) -> Vec<Hint> {
        if self.entry.is_some() {
            return fixed_hints(&[("enter", "stage"), ("ctrl-u", "clear"), ("esc", "cancel")]);
        }
        let commands = commands.iter().chain(&[(Command::Back, "done")]);
        commands.map(|(command, does)| app.scene.keys.hint(*command, does)).collect()
    }
}

pub fn blocked(change: &Change, finding: &Finding) -> String {
    format!("{} is blocked: {}", change.label(), finding.message)
}
