//! Plans, runs and problems as styled lines, for the console and the command line alike.

pub mod command;
pub mod diff;
pub mod launch;
mod place;
pub mod run;
pub mod stack;
mod text;
pub mod words;

pub use place::Place;
pub use text::{Line, Span, Tone, is_unsafe, visible};

use crate::model::Problem;

/// `heading` is "error" or "warning".
pub fn problem(heading: &str, problem: &Problem) -> Vec<Line> {
    let tone = if heading == "error" { Tone::Bad } else { Tone::Warn };
    let mut lines = vec![Line::of(tone, format!("{heading}: ")).hang().add(Tone::Strong, &problem.message)];
    for (label, text) in [("  cause: ", &problem.cause), ("  hint:  ", &problem.hint)] {
        lines.extend(text.as_ref().map(|text| Line::of(Tone::Dim, label).hang().plain(text)));
    }
    lines
}
