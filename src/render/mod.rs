//! Plans, runs and errors as styled lines and as commands to paste, for the console and the command
//! line alike.

pub mod command;
pub mod diff;
pub mod launch;
pub mod run;
pub mod stack;
mod text;
mod wording;
pub mod words;

use crate::model::{Error, Remedy};
pub use text::{Detail, Line, Span, Tone, is_unsafe, visible};
pub use wording::{Flags, Wording};

pub fn error(error: &Error) -> Vec<Line> {
    error_lines(Line::of(Tone::Bad, "error: "), error)
}

pub fn warning(error: &Error) -> Vec<Line> {
    error_lines(Line::of(Tone::Warn, "warning: "), error)
}

fn error_lines(heading: Line, error: &Error) -> Vec<Line> {
    let mut lines = vec![heading.hang().add(Tone::Strong, &error.message)];
    for (label, text) in
        [("  cause: ", error.cause.clone()), ("  hint:  ", error.hint.as_ref().map(Remedy::to_string))]
    {
        lines.extend(text.as_ref().map(|text| Line::of(Tone::Dim, label).hang().plain(text)));
    }
    lines
}
