//! The few building blocks that every pane and dialog is drawn with.

mod canvas;
mod chart;
mod cursor;
mod field;
mod scroller;
mod table;

pub use canvas::Canvas;
pub use chart::cpu_chart;
pub use cursor::Cursor;
pub use field::TextField;
pub use scroller::Scroller;
pub use table::{Heading, Row, fit, rows, table};

use super::keymap::{Command, KeyMap};
use crate::render::{Line, Tone};

/// A key, and what it does here.
pub type Hint = (String, String);

pub fn hint(keys: &KeyMap, command: Command, does: &str) -> Hint {
    (keys.label(command), does.to_owned())
}

/// For a key that text entry fixes, so that it is not in the key map.
pub fn fixed_hint(key: &str, does: &str) -> Hint {
    (key.to_owned(), does.to_owned())
}

/// For an editor's text field.
pub fn entry_hints() -> Vec<Hint> {
    vec![fixed_hint("enter", "stage"), fixed_hint("ctrl-u", "clear"), fixed_hint("esc", "cancel")]
}

pub fn scroll_hint(keys: &KeyMap) -> Hint {
    (
        format!("{} {}", keys.label(Command::Down), keys.label(Command::Up)).trim().to_owned(),
        "scroll".to_owned(),
    )
}

/// As many as fit, in order. The last is always kept: it is the way out, or to help.
pub fn hint_line(hints: &[Hint], width: usize) -> Line {
    let piece = |(key, does): &Hint| Line::of(Tone::Accent, key).plain(" ").add(Tone::Dim, does);
    let mut pieces: Vec<_> = hints.iter().filter(|(key, _)| !key.is_empty()).map(piece).collect();
    let last = pieces.pop().unwrap_or_default();
    let mut line = Line::default();
    for piece in pieces {
        if line.width() + piece.width() + 2 + last.width() > width {
            break;
        }
        line = line.join(piece).plain("  ");
    }
    line.join(last)
}

pub fn spinner(now: jiff::Timestamp) -> &'static str {
    const FRAMES: [&str; 8] = ["⠋", "⠙", "⠸", "⢰", "⣠", "⣄", "⡆", "⠇"];
    FRAMES[(now.as_millisecond() / 120).rem_euclid(8) as usize]
}

/// A problem in a pane or dialog, with what to press about it.
pub fn trouble(problem: &crate::model::Problem, next: &[Hint]) -> Vec<Line> {
    let mut lines = vec![Line::of(Tone::Bad, "✗ ").hang().add(Tone::Strong, &problem.message)];
    lines.extend(problem.cause.as_ref().map(|cause| Line::of(Tone::Plain, "  ").hang().plain(cause)));
    lines.extend(problem.hint.as_ref().map(|hint| Line::of(Tone::Accent, "  ↳ ").hang().plain(hint)));
    if !next.is_empty() {
        lines.extend([Line::default(), Line::of(Tone::Plain, "  ").join(hint_line(next, usize::MAX))]);
    }
    lines
}
