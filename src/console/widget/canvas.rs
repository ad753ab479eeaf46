//! Draws lines and frames into areas of the screen. It takes only [`Line`]s, so no control character can
//! reach the terminal.

use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Flex, Layout, Margin, Position, Rect},
    style::Style,
    widgets::{Block, BorderType, Clear, Widget},
};
use unicode_width::UnicodeWidthStr;

use crate::console::theme::Theme;
use crate::render::{Line, Tone};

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
        self.rows(area, wrapped.by_ref());
        wrapped.next().is_none()
    }

    /// Wrapped, on as many rows as that takes off the top of `area`.
    pub fn lines_above(&mut self, area: &mut Rect, lines: &[Line]) {
        let wrapped: Vec<_> = lines.iter().flat_map(|line| line.wrapped(area.width.into())).collect();
        self.lines(take_rows(area, wrapped.len()), wrapped);
    }

    /// Lines that are already as wide as they should be, one on each row.
    pub fn rows(&mut self, area: Rect, lines: impl IntoIterator<Item = Line>) {
        area.rows().zip(lines).for_each(|(row, line)| self.line(row, line));
    }

    pub fn paint(&mut self, area: Rect, style: Style) {
        self.buffer.set_style(area, style);
    }

    pub fn clear(&mut self, area: Rect) {
        // A wide character that straddles the left edge would otherwise spill into the area.
        for y in (area.top()..area.bottom()).filter(|_| area.x > 0) {
            if let Some(cell) = self.buffer.cell_mut((area.x - 1, y)).filter(|it| it.symbol().width() > 1) {
                cell.set_symbol(" ");
            }
        }
        Clear.render(area, self.buffer);
        self.paint(area, self.theme.background());
    }

    /// Returns the space inside, less a column of padding on each side.
    pub fn frame(&mut self, area: Rect, title: Line, focused: bool) -> Rect {
        self.clear(area);
        let border = Block::bordered().border_type(BorderType::Rounded);
        border.border_style(self.theme.border(focused)).render(area, self.buffer);
        let edge = area.inner(Margin::new(1, 0));
        self.caption(edge, Flex::Start, padded(title.truncated(edge.width.saturating_sub(2).into())));
        area.inner(Margin::new(2, 1))
    }

    /// The frame of a dialog.
    pub fn dialog(&mut self, area: Rect, title: impl AsRef<str>) -> Rect {
        self.frame(area, Line::of(Tone::Strong, title), true)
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

/// Takes the whole width if only slivers would be left at the sides.
pub fn centred(area: Rect, width: usize, height: usize) -> Rect {
    const MIN_MARGINS: usize = 14;
    let length = |wanted: usize| Constraint::Length(wanted.try_into().unwrap_or(u16::MAX));
    let width = if width + MIN_MARGINS > area.width.into() { area.width.into() } else { width };
    area.centered(length(width), length(height))
}

/// Takes `count` rows off the top of `area`.
pub fn take_rows(area: &mut Rect, count: usize) -> Rect {
    let height = u16::try_from(count).unwrap_or(u16::MAX).min(area.height);
    let taken = Rect { height, ..*area };
    (area.y, area.height) = (area.y + height, area.height - height);
    taken
}

/// Takes all but the last `count` rows off the top of `area`.
pub fn take_rows_but(area: &mut Rect, count: usize) -> Rect {
    take_rows(area, usize::from(area.height).saturating_sub(count))
}

/// All but the first row.
pub fn below_heading(mut area: Rect) -> Rect {
    take_rows(&mut area, 1);
    area
}
