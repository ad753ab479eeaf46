//! Cuts areas out of other areas.

use ratatui::layout::{Constraint, Rect};

/// It takes the whole width sooner than leave slivers of the pane at its sides.
pub fn centred(area: Rect, width: usize, height: usize) -> Rect {
    const LEAST_MARGINS: usize = 14;
    let length = |wanted: usize| Constraint::Length(wanted.try_into().unwrap_or(u16::MAX));
    let width = if width + LEAST_MARGINS > area.width.into() { area.width.into() } else { width };
    area.centered(length(width), length(height))
}

/// Takes `count` rows off the top of `area`.
pub fn take_rows(area: &mut Rect, count: usize) -> Rect {
    let height = u16::try_from(count).unwrap_or(u16::MAX).min(area.height);
    let taken = Rect { height, ..*area };
    (area.y, area.height) = (area.y + height, area.height - height);
    taken
}

/// All but the first row.
pub fn below_heading(mut area: Rect) -> Rect {
    take_rows(&mut area, 1);
    area
}
