//! The row where a filter is typed. The list follows each key.

use crossterm::event::{KeyCode, KeyModifiers};
use ratatui::layout::Rect;

use super::{Backdrop, Dialog, Input, Intent, Response};
use crate::console::{
    keymap::{Command, Place},
    pane::view,
    widget::{Canvas, Hint, TextField, fixed_hint},
};
use crate::render::{Line, Tone};

pub struct FilterBar {
    field: TextField,
    /// The filter in force, until the first key: typing replaces it, and a space or an edit keeps it.
    standing: Option<String>,
}

impl FilterBar {
    pub fn new(standing: &str) -> Self {
        Self {
            field: TextField::default(),
            standing: Some(standing.trim().to_owned()).filter(|text| !text.is_empty()),
        }
    }
}

impl Dialog for FilterBar {
    fn place(&self) -> Option<Place> {
        None
    }

    fn input(&mut self, input: Input, _: Backdrop<'_>) -> Response {
        match input {
            Input::Command(Command::Open) | Input::Click(_) => return Response::Close,
            Input::Command(Command::Back) => return Response::CloseAnd(Intent::Filter(String::new())),
            Input::Command(command) => return Response::Do(Intent::Command(command)),
            Input::Paste(text) => {
                self.standing = None;
                self.field.paste(&text);
            }
            Input::Key(key) => {
                let replaces = matches!(key.code, KeyCode::Char(letter) if letter != ' ')
                    && !key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT);
                if let Some(text) = self.standing.take().filter(|_| !replaces) {
                    self.field = TextField::new(&text);
                }
                if !self.field.key(key) {
                    return Response::Stay;
                }
            }
        }
        Response::Do(Intent::Filter(self.field.text().to_owned()))
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, behind: Backdrop<'_>) {
        let example = view(behind.panes.list().kind).filter_example;
        self.field.draw(
            canvas,
            area,
            Line::of(Tone::Accent, "/"),
            self.standing.as_deref().unwrap_or(example),
        );
    }

    fn hints(&self, _: Backdrop<'_>) -> Vec<Hint> {
        let adds = self.standing.as_ref().map(|_| fixed_hint("space", "add to it"));
        adds.into_iter()
            .chain([
                fixed_hint("enter", "keep"),
                fixed_hint("↑↓", "move"),
                fixed_hint("tag:K=V state: type: is: !", "terms"),
                fixed_hint("esc", "clear"),
            ])
            .collect()
    }

    fn is_bar(&self) -> bool {
        true
    }
}
