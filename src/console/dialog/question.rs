//! A question that only `y` answers with yes.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::Rect;

use super::{Backdrop, Dialog, Input, Intent, Response};
use crate::console::{
    keymap::{Command, Place},
    widget::{Canvas, Hint, centred, fixed_hint, hint_line},
};
use crate::render::{Line, Tone};

const WIDTH: usize = 66;

pub struct Question {
    title: String,
    text: Vec<String>,
    /// What `y` does, in a word or two.
    yes: &'static str,
    intent: Intent,
}

impl Question {
    pub fn new(title: impl Into<String>, text: Vec<String>, yes: &'static str, intent: Intent) -> Self {
        Self { title: title.into(), text, yes, intent }
    }
}

impl Dialog for Question {
    fn place(&self) -> Option<Place> {
        None
    }

    fn input(&mut self, input: Input, _: Backdrop<'_>) -> Response {
        match input {
            Input::Key(KeyEvent { code: KeyCode::Char('y'), modifiers: KeyModifiers::NONE, .. }) => {
                Response::CloseAnd(self.intent.clone())
            }
            Input::Key(KeyEvent { code: KeyCode::Char('n'), .. }) | Input::Command(Command::Back) => {
                Response::Close
            }
            _ => Response::Stay,
        }
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, behind: Backdrop<'_>) {
        let width = WIDTH.min(area.width.into()).saturating_sub(4);
        let mut lines = vec![Line::default()];
        for paragraph in &self.text {
            lines.extend(Line::of(Tone::Plain, paragraph).wrapped(width));
            lines.push(Line::default());
        }
        lines.push(hint_line(&self.hints(behind), width));
        let inner =
            canvas.frame(centred(area, WIDTH, lines.len() + 2), Line::of(Tone::Strong, &self.title), true);
        canvas.lines(inner, lines);
    }

    fn hints(&self, _: Backdrop<'_>) -> Vec<Hint> {
        vec![fixed_hint("y", self.yes), fixed_hint("n", "go back")]
    }

    fn asks_to_quit(&self) -> bool {
        matches!(self.intent, Intent::Quit)
    }
}
