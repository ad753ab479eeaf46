//! Text that wraps and scrolls inside a frame.

use ratatui::layout::Rect;

use super::{Canvas, cursor::moved};
use crate::console::keymap::Command;
use crate::render::{Line, Tone};

#[derive(Clone, Debug, Default)]
pub struct Scroller {
    lines: Vec<Line>,
    /// The lines as wrapped, and the width that they were wrapped to.
    wrapped: Option<(u16, Vec<Line>)>,
    offset: usize,
    height: usize,
}

impl Scroller {
    pub fn set(&mut self, lines: Vec<Line>) {
        if lines != self.lines {
            (self.lines, self.wrapped) = (lines, None);
        }
    }

    /// False if the command is not a movement.
    pub fn step(&mut self, command: Command) -> bool {
        moved(command, self.offset, self.height).map(|offset| self.offset = offset).is_some()
    }

    /// Brings one of the lines that were set to the top, as far as the text allows.
    pub fn show(&mut self, line: usize, width: u16) {
        self.offset = self.lines.iter().take(line).map(|line| line.wrapped(width.into()).len()).sum();
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_>, frame: Rect, area: Rect) {
        self.wrapped.take_if(|(width, _)| *width != area.width);
        let wrap =
            || (area.width, self.lines.iter().flat_map(|line| line.wrapped(area.width.into())).collect());
        let (_, wrapped) = self.wrapped.get_or_insert_with(wrap);
        self.height = area.height.into();
        let last = wrapped.len().saturating_sub(self.height);
        // Text that has not arrived yet must not undo a jump to its end.
        let offset = self.offset.min(last);
        self.offset = if last > 0 { offset } else { self.offset };
        area.rows().zip(wrapped.iter().skip(offset)).for_each(|(row, line)| canvas.line(row, line.clone()));
        match (offset, last - offset) {
            (0, 0) => {}
            (above, 0) => canvas.bottom_note(frame, Line::of(Tone::Dim, format!("↑ {above} above"))),
            (_, below) => canvas.bottom_note(frame, Line::of(Tone::Warn, format!("↓ {below} more"))),
        }
    }
}
