//! Prints lines and tables. Results go to stdout, and everything else to stderr.
//!
//! Printing never fails a step: an error is remembered, and reported once the work is done.

use std::{
    cell::RefCell,
    io::{self, IsTerminal, Write},
    sync::OnceLock,
};

use anstream::AutoStream;
use clap::builder::styling::{AnsiColor, Style};

use super::Format;
use crate::model::{Error, ErrorCode};
use crate::render;
use crate::render::{Flags, Line, Tone, Wording};

pub struct Output {
    pub format: Format,
    pub(super) flags: Flags,
    failure: OnceLock<io::Error>,
    warnings: RefCell<Vec<Error>>,
}

impl Output {
    pub fn new(format: Format, flags: Flags) -> Self {
        Self { format, flags, failure: OnceLock::new(), warnings: RefCell::default() }
    }

    /// Prints to stdout, unless the format is JSON or CSV.
    pub(super) fn result(&self, lines: &[Line]) {
        match self.format {
            Format::Table => self.print_result(&to_ansi(lines, io::stdout().is_terminal())),
            Format::Markdown => self.result_text(&render::markdown::block(lines)),
            Format::Json | Format::Csv => {}
        }
    }

    /// A result that has a heading in Markdown. The heading must hold no names or tags.
    pub(super) fn section(&self, heading: &str, lines: &[Line]) {
        match self.format {
            Format::Markdown => self.result_text(&render::markdown::section(heading, lines)),
            _ => self.result(lines),
        }
    }

    pub(super) fn result_text(&self, text: &str) {
        self.record_failure(io::stdout().lock().write_all(text.as_bytes()));
    }

    pub(super) fn result_json(&self, document: &impl serde::Serialize) {
        let mut out = io::BufWriter::with_capacity(1 << 16, Escaping(io::stdout().lock()));
        let written = serde_json::to_writer_pretty(&mut out, document).map_err(io::Error::from);
        self.record_failure(written.and_then(|()| writeln!(out)).and_then(|()| out.flush()));
    }

    /// A table is never wrapped, so that each row stays one line.
    pub(super) fn table(&self, headings: &[&str], rows: impl Iterator<Item = Vec<Line>>) {
        let title = |name: &str| {
            name.strip_prefix("tag:").map_or_else(|| name.replace('_', " ").to_uppercase(), str::to_owned)
        };
        let headings = headings.iter().map(|name| Line::of(Tone::Dim, title(name)));
        let rows: Vec<Vec<_>> = [headings.collect()].into_iter().chain(rows).collect();
        let widths = render::column_widths(&rows);
        let join = |row: Vec<Line>| {
            let cells = row.into_iter().zip(&widths).map(|(cell, width)| cell.pad_to(width + 2));
            cells.fold(Line::default(), Line::join)
        };
        self.print_result(&to_ansi(&rows.into_iter().map(join).collect::<Vec<_>>(), false));
    }

    fn print_result(&self, text: &str) {
        self.record_failure(AutoStream::auto(io::stdout().lock()).write_all(text.as_bytes()));
    }

    /// Prints one line to stderr.
    pub(super) fn note(&self, tone: Tone, text: impl AsRef<str>) {
        self.say(&[Line::of(tone, text)]);
    }

    /// Prints to stderr.
    pub fn say(&self, lines: &[Line]) {
        write_stderr(&to_ansi(lines, io::stderr().is_terminal()));
    }

    /// Leaves the cursor after the question.
    pub(super) fn prompt(&self, question: Line) {
        write_stderr(&format!("{} ", to_ansi(&[question], false).trim_end()));
    }

    pub fn warn(&self, error: &Error) {
        let error = self.flags.error(error);
        self.say(&render::warning(&error));
        self.warnings.borrow_mut().push(error);
    }

    /// The warnings that have been printed.
    pub(super) fn take_warnings(&self) -> Vec<Error> {
        self.warnings.take()
    }

    /// A closed pipe is not a failure: the reader has all that it wants.
    fn record_failure(&self, result: io::Result<()>) {
        if let Err(error) = result
            && error.kind() != io::ErrorKind::BrokenPipe
        {
            let _ = self.failure.set(error);
        }
    }

    pub(super) fn failure(&self) -> Option<Error> {
        Some(Error::failed(ErrorCode::Output, "cannot print the result").cause(self.failure.get()?))
    }
}

fn write_stderr(text: &str) {
    let _ = AutoStream::auto(io::stderr().lock()).write_all(text.as_bytes());
}

fn to_ansi(lines: &[Line], wrap: bool) -> String {
    let size = wrap.then(crossterm::terminal::size).and_then(Result::ok);
    let width = size.map_or(usize::MAX, |(columns, _)| columns.into());
    let mut text = String::new();
    for line in lines.iter().flat_map(|line| line.wrapped(width)) {
        for span in line.spans() {
            let style = style(span.tone);
            text.push_str(&format!("{style}{}{style:#}", span.text()));
        }
        text.truncate(text.trim_end_matches(' ').len());
        text.push('\n');
    }
    text
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Dim => Style::new().dimmed(),
        Tone::Strong => Style::new().bold(),
        Tone::Accent => AnsiColor::Cyan.on_default(),
        Tone::Changed => AnsiColor::Magenta.on_default().bold(),
        Tone::Good => AnsiColor::Green.on_default(),
        Tone::Warn => AnsiColor::Yellow.on_default(),
        Tone::Bad => AnsiColor::Red.on_default().bold(),
    }
}

/// Escapes the control characters that serde_json does not. That changes no value.
/// Neither serde_json nor a `BufWriter` splits a character between two writes.
struct Escaping<W>(W);

impl<W: Write> Write for Escaping<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.is_ascii() && !bytes.contains(&0x7f) {
            return self.0.write_all(bytes).map(|()| bytes.len());
        }
        let mut safe = String::with_capacity(bytes.len());
        for letter in String::from_utf8_lossy(bytes).chars() {
            match letter >= '\u{7f}' && render::is_unsafe(letter) {
                true => safe.push_str(&format!("\\u{:04x}", u32::from(letter))),
                false => safe.push(letter),
            }
        }
        self.0.write_all(safe.as_bytes()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
