//! Scrolling: a cursor in a list, and text that wraps inside a frame.

use std::ops::Range;

use ratatui::layout::{Position, Rect};

use super::Canvas;
use crate::console::keymap::Command;
use crate::render::{Line, Tone};

/// A position in a list, and the window onto the list that keeps it in view.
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
        let row = self.area.contains(position).then(|| self.offset + usize::from(position.y - self.area.y));
        let row = row.filter(|row| *row < len);
        self.index = row.unwrap_or(self.index);
        row.is_some()
    }

    /// The rows to draw in `area`.
    pub fn window(&mut self, area: Rect, len: usize) -> Range<usize> {
        let height = usize::from(area.height);
        self.area = area;
        self.index = self.index.min(len.saturating_sub(1));
        let (first, last) = ((self.index + 1).saturating_sub(height), len.saturating_sub(height));
        self.offset = self.offset.max(first).min(self.index).min(last);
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

fn moved(command: Command, from: usize, height: usize) -> Option<usize> {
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

/// Text that wraps and scrolls inside a frame.
#[derive(Clone, Debug, Default)]
pub struct Scroller {
    lines: Vec<Line>,
    /// The lines as wrapped, and the width that they were wrapped to.
    wrapped: Option<(u16, Vec<Line>)>,
    offset: usize,
    height: usize,
    /// The line that is highlighted.
    selected: Option<usize>,
    /// Its first row as wrapped. `None` until the next frame finds it and scrolls to it.
    selected_row: Option<usize>,
}

impl Scroller {
    pub fn set(&mut self, lines: Vec<Line>) {
        if lines != self.lines {
            (self.lines, self.wrapped, self.selected_row) = (lines, None, None);
        }
    }

    /// Highlights one of the lines that were set, and brings it into view.
    pub fn select(&mut self, line: Option<usize>) {
        (self.selected, self.selected_row) = (line, None);
    }

    pub fn shows_selection(&self) -> bool {
        let in_view = |row| (self.offset..self.offset + self.height).contains(&row);
        self.selected.is_some() && self.selected_row.is_none_or(in_view)
    }

    fn row_of(&self, line: usize, width: u16) -> usize {
        let rows =
            |line: &Line| if line.width() <= width.into() { 1 } else { line.wrapped(width.into()).len() };
        self.lines.iter().take(line).map(rows).sum()
    }

    /// False if the command is not a movement.
    pub fn step(&mut self, command: Command) -> bool {
        moved(command, self.offset, self.height).map(|offset| self.offset = offset).is_some()
    }

    /// Brings one of the lines that were set to the top, as far as the text allows.
    pub fn show(&mut self, line: usize, width: u16) {
        self.offset = self.row_of(line, width);
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_>, frame: Rect, area: Rect) {
        if let Some(line) = self.selected.filter(|_| self.selected_row.is_none()) {
            // The rows below it stay in view too, since they say what a selected heading is about.
            let (row, half) = (self.row_of(line, area.width), usize::from(area.height) / 2);
            self.offset = self.offset.clamp(row.saturating_sub(half), row);
            self.selected_row = Some(row);
        }
        self.wrapped.take_if(|(width, _)| *width != area.width);
        let wrap =
            || (area.width, self.lines.iter().flat_map(|line| line.wrapped(area.width.into())).collect());
        let (_, wrapped) = self.wrapped.get_or_insert_with(wrap);
        self.height = area.height.into();
        let last = wrapped.len().saturating_sub(self.height);
        // Text that has not arrived yet must not undo a jump to its end.
        let offset = self.offset.min(last);
        self.offset = if last > 0 { offset } else { self.offset };
        canvas.rows(area, wrapped.iter().skip(offset).cloned());
        if let Some(row) = self.selected_row.and_then(|row| area.rows().nth(row.checked_sub(offset)?)) {
            let whole = Rect { x: row.x.saturating_sub(1), width: row.width + 2, ..row };
            canvas.line(Rect { width: 1, ..whole }, Line::of(Tone::Accent, "›"));
            canvas.paint(whole, canvas.theme.selected());
        }
        match (offset, last - offset) {
            (0, 0) => {}
            (above, 0) => canvas.bottom_note(frame, Line::of(Tone::Dim, format!("↑ {above} above"))),
            (_, below) => canvas.bottom_note(frame, Line::of(Tone::Warn, format!("↓ {below} more"))),
        }
    }
}
