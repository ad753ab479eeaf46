//! Draws lines and frames. It takes only [`Line`]s, so nothing unsafe can reach the terminal.

use ratatui::{
    buffer::Buffer,
    layout::{Flex, Layout, Margin, Position, Rect},
    style::Style,
    widgets::{Block, BorderType, Clear, Widget},
};

use super::take_rows;
use crate::console::theme::Theme;
use crate::render::Line;

pub struct Canvas<'a> {
    buffer: &'a mut Buffer,
    pub theme: Theme,
    /// Where the text cursor shows, if anything takes text.
    pub caret: Option<Position>,
}

impl<'a> Canvas<'a> {
    pub fn new(buffer: &'a mut Buffer, theme: Theme) -> Self {
        Self { buffer, theme, caret: None }
    }

    /// On the first row of `area`.
    pub fn line(&mut self, area: Rect, line: Line) {
        let area = area.intersection(self.buffer.area);
        let mut x = area.x;
        for span in line.truncated(area.width.into()).spans().iter().filter(|_| !area.is_empty()) {
            let room = area.right().saturating_sub(x).into();
            x = self.buffer.set_stringn(x, area.y, span.text(), room, self.theme.tone(span.tone)).0;
        }
    }

    pub fn line_right(&mut self, area: Rect, line: Line) {
        let width = u16::try_from(line.width()).unwrap_or(u16::MAX).min(area.width);
        self.line(Rect { x: area.right() - width, width, ..area }, line);
    }

    /// Wrapped, and cut off at the bottom. True if all of it fits.
    pub fn lines(&mut self, area: Rect, lines: impl IntoIterator<Item = Line>) -> bool {
        let mut wrapped = lines.into_iter().flat_map(|line| line.wrapped(area.width.into()));
        area.rows().zip(wrapped.by_ref()).for_each(|(row, line)| self.line(row, line));
        wrapped.next().is_none()
    }

    /// Wrapped, on as many rows as that takes off the top of `area`.
    pub fn lines_above(&mut self, area: &mut Rect, lines: &[Line]) {
        let wrapped: Vec<_> = lines.iter().flat_map(|line| line.wrapped(area.width.into())).collect();
        self.lines(take_rows(area, wrapped.len()), wrapped);
    }

    pub fn paint(&mut self, area: Rect, style: Style) {
        self.buffer.set_style(area, style);
    }

    pub fn clear(&mut self, area: Rect) {
        // A wide character that straddles the left edge would otherwise spill into the area.
        for y in (area.top()..area.bottom()).filter(|_| area.x > 0) {
            if let Some(cell) = self
                .buffer
                .cell_mut((area.x - 1, y))
                .filter(|cell| unicode_width::UnicodeWidthStr::width(cell.symbol()) > 1)
            {
                cell.set_symbol(" ");
            }
        }
        Clear.render(area, self.buffer);
        self.paint(area, self.theme.background());
    }

    /// Gives the space inside, less a column of padding on each side.
    pub fn frame(&mut self, area: Rect, title: Line, focused: bool) -> Rect {
        self.clear(area);
        Block::bordered()
            .border_type(BorderType::Rounded)
            .border_style(self.theme.border(focused))
            .render(area, self.buffer);
        let edge = area.inner(Margin::new(1, 0));
        self.caption(edge, Flex::Start, padded(title.truncated(edge.width.saturating_sub(2).into())));
        area.inner(Margin::new(2, 1))
    }

    /// At the right of a frame's top edge, if it leaves `taken` columns for the title.
    pub fn top_note(&mut self, frame: Rect, taken: usize, note: Line) {
        if taken + note.width() + 7 <= frame.width.into() {
            self.caption(frame.inner(Margin::new(1, 0)), Flex::End, padded(note));
        }
    }

    pub fn bottom_note(&mut self, frame: Rect, note: impl Into<Option<Line>>) {
        let Some(note) = note.into() else { return };
        let edge = Rect { y: frame.bottom().saturating_sub(1), height: 1, ..frame.inner(Margin::new(1, 0)) };
        self.caption(edge, Flex::End, padded(note.truncated(edge.width.saturating_sub(2).into())));
    }

    /// Text on a border, whose faint colour it must not inherit.
    fn caption(&mut self, edge: Rect, side: Flex, line: Line) {
        let width = u16::try_from(line.width()).unwrap_or(u16::MAX);
        let [area] =
            Layout::horizontal([width]).flex(side).areas(Rect { height: edge.height.min(1), ..edge });
        self.paint(area, self.theme.background());
        self.line(area, line);
    }
}

fn padded(line: Line) -> Line {
    if line.width() == 0 { line } else { Line::default().plain(" ").join(line).plain(" ") }
}
