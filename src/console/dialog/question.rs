//! A yes-or-no question. Only `y` means yes.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::Rect;

use super::{AppView, Dialog, Input, Intent, Response};
use crate::console::{
    keymap::Command,
    widget::{Canvas, Hint, centred, fixed_hints, hint_line},
};
use crate::render::{Line, Tone};

const WIDTH: usize = 66;

pub struct Question {
    pub title: String,
    pub text: Vec<String>,
    /// What `y` does, in a word or two.
    pub yes: &'static str,
    pub intent: Intent,
}

impl Dialog for Question {
    fn input(&mut self, input: Input, _: AppView<'_>) -> Response {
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

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, app: AppView<'_>) {
        let width = WIDTH.min(area.width.into()).saturating_sub(4);
        let mut lines = vec![Line::default()];
        for paragraph in &self.text {
            lines.extend(Line::of(Tone::Plain, paragraph).wrapped(width));
            lines.push(Line::default());
        }
        lines.push(hint_line(&self.hints(app), width));
        let inner = canvas.dialog(centred(area, WIDTH, lines.len() + 2), &self.title);
        canvas.lines(inner, lines);
    }

    fn hints(&self, _: AppView<'_>) -> Vec<Hint> {
        fixed_hints(&[("y", self.yes), ("n", "go back")])
    }

    fn asks_to_quit(&self) -> bool {
        matches!(self.intent, Intent::Quit)
    }
}
