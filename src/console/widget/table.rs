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
    /// What it can be squeezed to before another column has to go.
    pub least: usize,
    pub numeric: bool,
    /// Lower ranks are given room first.
    pub rank: usize,
}

impl Heading {
    pub fn new(title: &str, width: usize, rank: usize) -> Self {
        let width = width.max(Line::of(Tone::Plain, title).width());
        Self { title: title.to_owned(), width, least: width, numeric: false, rank }
    }

    pub fn numeric(self) -> Self {
        Self { numeric: true, ..self }
    }

    pub fn squeezable_to(self, least: usize) -> Self {
        Self { least: least.min(self.width), ..self }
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

/// Drops the columns that there is no room for, and gives what is left over to squeezed ones.
pub fn fit(headings: &mut [Heading], width: usize) {
    let mut by_rank: Vec<_> = headings.iter_mut().collect();
    by_rank.sort_by_key(|heading| heading.rank);
    let mut room = width + GAP;
    for heading in &mut by_rank {
        match room.checked_sub(heading.least + GAP).filter(|_| heading.width > 0) {
            Some(left) => room = left,
            None => heading.width = 0,
        }
    }
    for heading in by_rank.iter_mut().filter(|heading| heading.width > 0) {
        let extra = (heading.width - heading.least).min(room);
        (heading.width, room) = (heading.least + extra, room - extra);
    }
}

/// The heading takes the first row of `area`. The cursor sits in the padding to its left.
pub fn table(canvas: &mut Canvas<'_>, area: Rect, headings: &[Heading], rows: Vec<Row>, focused: bool) {
    let indent = rows.first().map_or(0, |row| row.gutter.width());
    let titles = headings.iter().map(|heading| Line::of(Tone::Dim, &heading.title)).collect();
    let heading = Row { gutter: Line::default().pad_to(indent), cells: titles, ..Row::default() };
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
    for (place, row) in area.rows().zip(rows) {
        let mut line = row.gutter;
        for (cell, heading) in row.cells.into_iter().zip(headings).filter(|(_, heading)| heading.width > 0) {
            let cell = cell.truncated(heading.width);
            let lead = Line::default().pad_to(if heading.numeric {
                heading.width.saturating_sub(cell.width())
            } else {
                0
            });
            let end = (line.width() + heading.width + GAP).min(place.width.into());
            line = line.join(lead).join(cell).pad_to(end);
        }
        canvas.line(place, line.join(row.tail.unwrap_or_default()));
        if row.selected {
            let whole = Rect { x: place.x.saturating_sub(1), width: place.width + 2, ..place };
            canvas.line(
                Rect { width: 1, ..whole },
                Line::of(if focused { Tone::Accent } else { Tone::Dim }, "›"),
            );
            if focused {
                canvas.paint(whole, canvas.theme.selected());
            }
        }
    }
}
