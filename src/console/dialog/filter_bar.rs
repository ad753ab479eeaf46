//! The row where a filter is typed. The list follows each key.

use crossterm::event::{KeyCode, KeyModifiers};
use ratatui::layout::Rect;

use super::{AppView, Dialog, Input, Intent, Response};
use crate::console::{
    keymap::Command,
    pane::{Focus, view},
    widget::{Canvas, Hint, TextField, fixed_hints},
};

pub struct FilterBar {
    field: TextField,
    /// The active filter, until the first key: typing replaces it, and a space or an edit keeps it.
    active: Option<String>,
}

impl FilterBar {
    pub fn new(active: &str) -> Self {
        let active = Some(active.trim().to_owned()).filter(|text| !text.is_empty());
        Self { field: TextField::default(), active }
    }
}

impl Dialog for FilterBar {
    fn input(&mut self, input: Input, _: AppView<'_>) -> Response {
        match input {
            Input::Command(Command::Open) | Input::Click(_) => return Response::Close,
            Input::Command(Command::Back) => return Response::CloseAnd(Intent::Filter(String::new())),
            Input::Command(command) => return Response::Do(Intent::Command(command)),
            Input::Paste(text) => {
                self.active = None;
                self.field.paste(&text);
            }
            Input::Key(key) => {
                let replaces = matches!(key.code, KeyCode::Char(letter) if letter != ' ')
                    && !key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT);
                if let Some(text) = self.active.take().filter(|_| !replaces) {
                    self.field = TextField::new(&text);
                }
                if !self.field.key(key) {
                    return Response::Stay;
                }
            }
        }
        Response::Do(Intent::Filter(self.field.text().to_owned()))
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, app: AppView<'_>) {
        let example = match app.panes.focus {
            Focus::History => "web-1 by:maria since:7d",
            Focus::Resources(_) | Focus::Advice => view(app.panes.list().kind).filter_example,
        };
        self.field.draw(canvas, area, "/", self.active.as_deref().unwrap_or(example));
    }

    fn hints(&self, app: AppView<'_>) -> Vec<Hint> {
        let add = (if self.active.is_some() { "space" } else { "" }, "add to it");
        let terms = match app.panes.focus {
            Focus::History => ("by: since: until: id: stack:", "terms"),
            Focus::Resources(_) | Focus::Advice => ("tag:K=V type: is: cpu<5 ! or", "terms"),
        };
        fixed_hints(&[add, ("enter", "keep"), ("↑↓", "move"), terms, ("esc", "clear")])
    }

    fn is_bar(&self) -> bool {
        true
    }
}
