//! One line of text entry.

use crossterm::event::{Event, KeyEvent};
use ratatui::layout::{Position, Rect};
use tui_input::{Input, InputRequest, backend::crossterm::to_input_request};
use unicode_truncate::UnicodeTruncateStr;
use unicode_width::UnicodeWidthStr;

use super::Canvas;
use crate::render::{Line, Tone, is_unsafe, visible};

/// Longer than any tag, so that AWS's limits get their own message.
const MAX_CHARACTERS: usize = 1000;

#[derive(Clone, Debug, Default)]
pub struct TextField(Input);

impl TextField {
    pub fn new(text: &str) -> Self {
        Self(Input::new(text.to_owned()))
    }

    pub fn text(&self) -> &str {
        self.0.value()
    }

    /// True if the text changed.
    pub fn key(&mut self, key: KeyEvent) -> bool {
        to_input_request(&Event::Key(key)).is_some_and(|request| self.edit(request))
    }

    /// The line break that a copy often ends in is dropped, and any inside become spaces.
    pub fn paste(&mut self, text: &str) -> bool {
        let one_line = text.trim_matches(['\r', '\n']).replace("\r\n", " ").replace(['\r', '\n', '\t'], " ");
        let mut changed = false;
        for letter in one_line.chars().take(MAX_CHARACTERS) {
            changed |= self.edit(InputRequest::InsertChar(letter));
        }
        changed
    }

    fn edit(&mut self, request: InputRequest) -> bool {
        let is_full = self.text().chars().count() >= MAX_CHARACTERS;
        let refused = matches!(request, InputRequest::InsertChar(letter) if is_full || is_unsafe(letter));
        !refused && self.0.handle(request).is_some_and(|changed| changed.value)
    }

    /// The same with a dot for each letter.
    pub fn masked(&self) -> Self {
        Self(Input::new("•".repeat(self.text().chars().count())).with_cursor(self.0.cursor()))
    }

    /// `placeholder` shows while the field is empty.
    pub fn draw(&self, canvas: &mut Canvas<'_>, area: Rect, prompt: &str, placeholder: &str) {
        let prompt = Line::of(Tone::Accent, prompt).truncated(usize::from(area.width) / 2);
        let before: String = self.text().chars().take(self.0.cursor()).collect();
        let after: String = self.text().chars().skip(self.0.cursor()).collect();
        let before = visible(&before);
        let (before, _) =
            before.unicode_truncate_start(usize::from(area.width).saturating_sub(prompt.width() + 1));
        let column = u16::try_from(prompt.width() + before.width()).unwrap_or(0);
        canvas.caret = Some(Position::new(area.x + column, area.y));
        let placeholder = if self.text().is_empty() { placeholder } else { "" };
        canvas.line(area, prompt.plain(before).plain(after).add(Tone::Dim, placeholder));
    }
}
