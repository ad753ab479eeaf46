//! The few building blocks that every pane and dialog is drawn with.

mod canvas;
mod chart;
mod field;
mod hints;
mod scroll;
mod table;

use crate::model::Error;
use crate::render::{Line, Tone};
pub use canvas::{Canvas, below_heading, centred, take_rows, take_rows_but};
pub use chart::{chart_key, usage_charts};
pub use field::TextField;
pub use hints::{Hint, fixed_hints, hint_line, number_hint};
pub use scroll::{Cursor, Scroller};
pub use table::{Heading, Row, fit, rows, table, widest};

pub fn dotted(parts: impl IntoIterator<Item = Line>) -> Line {
    parts.into_iter().reduce(|line, part| line.add(Tone::Dim, " · ").join(part)).unwrap_or_default()
}

pub fn spinner(now: jiff::Timestamp) -> &'static str {
    const FRAMES: [&str; 8] = ["⠋", "⠙", "⠸", "⢰", "⣠", "⣄", "⡆", "⠇"];
    FRAMES[(now.as_millisecond() / 120).rem_euclid(8) as usize]
}

/// A spinner, and then the text.
pub fn busy(now: jiff::Timestamp, text: impl AsRef<str>) -> Line {
    Line::of(Tone::Accent, spinner(now)).plain(text)
}

pub fn error_text(text: impl AsRef<str>) -> Line {
    Line::of(Tone::Bad, "✗ ").hang().plain(text)
}

pub fn warning(text: impl AsRef<str>) -> Line {
    Line::of(Tone::Warn, "! ").hang().plain(text)
}

/// Text in the tone of the sign that leads it.
pub fn alert(tone: Tone, sign: &str, text: impl AsRef<str>) -> Line {
    Line::of(tone, sign).hang().add(tone, text)
}

/// An error in a pane or dialog, with what to press about it.
pub fn error_lines(error: &Error, next: &[Hint]) -> Vec<Line> {
    let mut lines = vec![Line::of(Tone::Bad, "✗ ").hang().add(Tone::Strong, &error.message)];
    lines.extend(error.causes().map(|cause| Line::of(Tone::Plain, "  ").hang().plain(cause)));
    lines.extend(error.hint.as_ref().map(|it| Line::of(Tone::Accent, "  ↳ ").hang().plain(it.to_string())));
    if !next.is_empty() {
        lines.extend([Line::default(), Line::of(Tone::Plain, "  ").join(hint_line(next, usize::MAX))]);
    }
    lines
}

const LABEL_WIDTH: usize = 12;

/// A labelled line of a resource's details.
pub fn detail(label: &str, value: Line) -> Line {
    Line::of(Tone::Dim, label).pad_to(LABEL_WIDTH).hang().join(value)
}

/// Joins the parts that are `Some`. `None` if there are none.
pub fn text_detail<S: AsRef<str>>(label: &str, parts: impl IntoIterator<Item = Option<S>>) -> Option<Line> {
    let mut parts = parts.into_iter().flatten().map(|part| Line::of(Tone::Plain, part)).peekable();
    parts.peek().is_some().then(|| detail(label, dotted(parts)))
}
