//! The few building blocks that every pane and dialog is drawn with.

mod area;
mod canvas;
mod chart;
mod cursor;
mod field;
mod hints;
mod scroller;
mod table;

use crate::model::Error;
use crate::render::{Line, Tone};
pub use area::{below_heading, centred, take_rows};
pub use canvas::Canvas;
pub use chart::cpu_chart;
pub use cursor::Cursor;
pub use field::TextField;
pub use hints::{Hint, fixed_hint, hint, hint_line, scroll_hint};
pub use scroller::Scroller;
pub use table::{Heading, Row, fit, rows, table};

pub fn dotted(parts: impl IntoIterator<Item = Line>) -> Line {
    parts.into_iter().reduce(|line, part| line.add(Tone::Dim, " · ").join(part)).unwrap_or_default()
}

pub fn spinner(now: jiff::Timestamp) -> &'static str {
    const FRAMES: [&str; 8] = ["⠋", "⠙", "⠸", "⢰", "⣠", "⣄", "⡆", "⠇"];
    FRAMES[(now.as_millisecond() / 120).rem_euclid(8) as usize]
}

pub fn error_text(text: impl AsRef<str>) -> Line {
    Line::of(Tone::Bad, "✗ ").hang().plain(text)
}

pub fn warning(text: impl AsRef<str>) -> Line {
    Line::of(Tone::Warn, "! ").hang().plain(text)
}

/// An error in a pane or dialog, with what to press about it.
pub fn error_lines(error: &Error, next: &[Hint]) -> Vec<Line> {
    let mut lines = vec![Line::of(Tone::Bad, "✗ ").hang().add(Tone::Strong, &error.message)];
    lines.extend(error.cause.as_ref().map(|cause| Line::of(Tone::Plain, "  ").hang().plain(cause)));
    lines.extend(
        error.hint.as_ref().map(|hint| Line::of(Tone::Accent, "  ↳ ").hang().plain(hint.to_string())),
    );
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

/// A line of the parts that are there, or none if none is.
pub fn text_detail<S: AsRef<str>>(label: &str, parts: impl IntoIterator<Item = Option<S>>) -> Option<Line> {
    let mut parts = parts.into_iter().flatten().map(|part| Line::of(Tone::Plain, part)).peekable();
    parts.peek().is_some().then(|| detail(label, dotted(parts)))
}
