//! The one table that every list uses.

use ratatui::layout::Rect;

use super::Canvas;
use crate::render::{Line, Tone};

const GAP: usize = 2;

#[derive(Clone, Debug)]
pub struct Heading {
    pub title: String,
    /// Zero hides the column.
    pub width: usize,
    /// How far it can shrink before a column is dropped.
    pub min_width: usize,
    pub numeric: bool,
    /// Lower ranks are given room first.
    pub rank: usize,
}

impl Heading {
    pub fn new(title: &str, width: usize, rank: usize) -> Self {
        let width = width.max(Line::of(Tone::Plain, title).width());
        Self { title: title.to_owned(), width, min_width: width, numeric: false, rank }
    }

    pub fn numeric(self) -> Self {
        Self { numeric: true, ..self }
    }

    pub fn shrinkable_to(self, min_width: usize) -> Self {
        Self { min_width: min_width.min(self.width), ..self }
    }
}

#[derive(Default)]
pub struct Row {
    /// Marks between the cursor and the first column, as wide in every row.
    pub gutter: Line,
    pub cells: Vec<Line>,
    /// Runs on from the last cell, over any columns that are left.
    pub tail: Option<Line>,
    pub selected: bool,
}

impl Row {
    pub fn new(gutter: Line, cells: Vec<Line>) -> Self {
        Self { gutter, cells, ..Self::default() }
    }
}

/// The width of the widest cell in a column.
pub fn widest(rows: &[Row], column: usize) -> usize {
    rows.iter().map(|row| row.cells[column].width()).max().unwrap_or(0)
}

/// Drops the columns that there is no room for, and gives what is left over to those that shrank.
pub fn fit(headings: &mut [Heading], width: usize) {
    let mut by_rank: Vec<_> = headings.iter_mut().collect();
    by_rank.sort_by_key(|heading| heading.rank);
    let mut room = width + GAP;
    for heading in &mut by_rank {
        match room.checked_sub(heading.min_width + GAP).filter(|_| heading.width > 0) {
            Some(left) => room = left,
            None => heading.width = 0,
        }
    }
    for heading in by_rank.iter_mut().filter(|heading| heading.width > 0) {
        let extra = (heading.width - heading.min_width).min(room);
        (heading.width, room) = (heading.min_width + extra, room - extra);
    }
}

/// The heading takes the first row of `area`. The cursor sits in the padding to its left.
pub fn table(canvas: &mut Canvas<'_>, area: Rect, headings: &[Heading], rows: Vec<Row>, focused: bool) {
    let indent = rows.first().map_or(0, |row| row.gutter.width());
    let titles = headings.iter().map(|heading| Line::of(Tone::Dim, &heading.title)).collect();
    let heading = Row::new(Line::default().pad_to(indent), titles);
    self::rows(canvas, area, headings, [heading].into_iter().chain(rows), focused);
}

/// A table with no heading.
pub fn rows(
    canvas: &mut Canvas<'_>,
    area: Rect,
    headings: &[Heading],
    rows: impl Iterator<Item = Row>,
    focused: bool,
) {
    for (row_area, row) in area.rows().zip(rows) {
        let mut line = row.gutter;
        for (cell, heading) in row.cells.into_iter().zip(headings).filter(|(_, heading)| heading.width > 0) {
            let cell = cell.truncated(heading.width);
            let indent = if heading.numeric { heading.width.saturating_sub(cell.width()) } else { 0 };
            let end = (line.width() + heading.width + GAP).min(row_area.width.into());
            line = line.plain(" ".repeat(indent)).join(cell).pad_to(end);
        }
        canvas.line(row_area, line.join(row.tail.unwrap_or_default()));
        if row.selected {
            let whole = Rect { x: row_area.x.saturating_sub(1), width: row_area.width + 2, ..row_area };
            let pointer = Line::of(if focused { Tone::Accent } else { Tone::Dim }, "›");
            canvas.line(Rect { width: 1, ..whole }, pointer);
            if focused {
                canvas.paint(whole, canvas.theme.selected());
            }
        }
    }
}
