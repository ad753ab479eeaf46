//! Plans, runs and errors as styled lines and as commands to paste, for the console and the command
//! line alike.

pub mod advice;
pub mod command;
pub mod diff;
pub mod group;
pub mod launch;
pub mod markdown;
mod natural;
pub mod outcomes;
pub mod record;
pub mod run;
pub mod stack;
pub mod table;
mod text;
pub mod timeline;
mod wording;
pub mod words;

use crate::model::Error;
pub use natural::Natural;
pub use text::{Detail, Line, Span, Tone, column_widths, is_unsafe, text_width, visible};
pub use wording::{Flags, Wording};

pub fn error(error: &Error) -> Vec<Line> {
    error_lines(Line::of(Tone::Bad, "error: "), error)
}

pub fn warning(error: &Error) -> Vec<Line> {
    error_lines(Line::of(Tone::Warn, "warning: "), error)
}

fn error_lines(heading: Line, error: &Error) -> Vec<Line> {
    let row = |label, text: String| Line::of(Tone::Dim, label).hang().plain(text);
    let mut lines = vec![heading.hang().add(Tone::Strong, &error.message)];
    lines.extend(error.causes().map(|cause| row("  cause: ", cause.to_owned())));
    lines.extend(error.hint.as_ref().map(|hint| row("  hint:  ", hint.to_string())));
    lines
}
