//! A position in a list, and the window onto the list that keeps it in view.

use std::ops::Range;

use ratatui::layout::{Position, Rect};

use crate::console::keymap::Command;
use crate::render::{Line, Tone};

#[derive(Clone, Debug, Default)]
pub struct Cursor {
    pub index: usize,
    offset: usize,
    /// Where the rows were last drawn.
    area: Rect,
}

impl Cursor {
    /// False if the command is not a movement.
    pub fn step(&mut self, command: Command, len: usize) -> bool {
        let target = moved(command, self.index, self.area.height.into());
        self.index = target.unwrap_or(self.index).min(len.saturating_sub(1));
        target.is_some()
    }

    /// Scrolls the row to the middle, so that its neighbours show.
    pub fn centre(&mut self) {
        self.offset = self.index.saturating_sub(usize::from(self.area.height) / 2);
    }

    /// Moves to the row at `position`, if there is one.
    pub fn click(&mut self, position: Position, len: usize) -> bool {
        let row = self
            .area
            .contains(position)
            .then(|| self.offset + usize::from(position.y - self.area.y))
            .filter(|row| *row < len);
        self.index = row.unwrap_or(self.index);
        row.is_some()
    }

    /// The rows to draw in `area`.
    pub fn window(&mut self, area: Rect, len: usize) -> Range<usize> {
        let height = usize::from(area.height);
        self.area = area;
        self.index = self.index.min(len.saturating_sub(1));
        self.offset = self
            .offset
            .max((self.index + 1).saturating_sub(height))
            .min(self.index)
            .min(len.saturating_sub(height));
        self.visible(len)
    }

    /// "3 of 40", or nothing if every row was drawn.
    pub fn note(&self, len: usize) -> Option<Line> {
        (self.visible(len).len() < len).then(|| Line::of(Tone::Dim, format!("{} of {len}", self.index + 1)))
    }

    pub fn visible(&self, len: usize) -> Range<usize> {
        self.offset.min(len)..(self.offset + usize::from(self.area.height)).min(len)
    }
}

pub(super) fn moved(command: Command, from: usize, height: usize) -> Option<usize> {
    let page = height.saturating_sub(1).max(1);
    match command {
        Command::Up => Some(from.saturating_sub(1)),
        Command::Down => Some(from.saturating_add(1)),
        Command::PageUp => Some(from.saturating_sub(page)),
        Command::PageDown => Some(from.saturating_add(page)),
        Command::Top => Some(0),
        Command::Bottom => Some(usize::MAX),
        _ => None,
    }
}
