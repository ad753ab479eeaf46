//! Styled text that is safe to print: every span passes through [`visible`].

use std::borrow::Cow;

use unicode_truncate::UnicodeTruncateStr;
use unicode_width::UnicodeWidthStr;

pub use crate::model::phrase::is_unsafe;

/// What a piece of text means. Each front end chooses how that looks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Dim,
    Strong,
    Accent,
    Changed,
    Good,
    Warn,
    Bad,
}

/// How much of a change is shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Fields and findings.
    Brief,
    /// Steps and remedies too.
    Full,
}

/// In columns. A fleet's cells are nearly all ASCII, which needs no tables.
pub fn text_width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.width() }
}

/// The text with each unsafe character replaced by a symbol for it.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut shown = String::new();
    for letter in text.chars() {
        match u32::from(letter) {
            code @ 0..0x20 => shown.extend(char::from_u32(0x2400 + code)),
            code if is_unsafe(letter) => shown.push_str(&format!("‹{code:04X}›")),
            _ => shown.push(letter),
        }
    }
    shown.into()
}

#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    text: String,
    pub tone: Tone,
}

impl Span {
    pub fn text(&self) -> &str {
        &self.text
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line {
    spans: Vec<Span>,
    /// The hanging indent: the column at which wrapped lines start.
    hang: usize,
}

impl Line {
    pub fn of(tone: Tone, text: impl AsRef<str>) -> Self {
        Self::default().add(tone, text)
    }

    /// A line that starts at this column, and wraps to it.
    pub fn indent(columns: usize) -> Self {
        Self::default().pad_to(columns).hang()
    }

    pub fn add(mut self, tone: Tone, text: impl AsRef<str>) -> Self {
        if !text.as_ref().is_empty() {
            self.spans.push(Span { text: visible(text.as_ref()).into_owned(), tone });
        }
        self
    }

    pub fn plain(self, text: impl AsRef<str>) -> Self {
        self.add(Tone::Plain, text)
    }

    pub fn dim(self, text: impl AsRef<str>) -> Self {
        self.add(Tone::Dim, text)
    }

    /// Adds the text in dim brackets, unless it is empty.
    pub fn aside(self, text: &str) -> Self {
        if text.is_empty() { self } else { self.dim(format!(" ({text})")) }
    }

    /// Adds the text after a separating dot, if there is any.
    pub fn detail(self, text: Option<impl AsRef<str>>) -> Self {
        text.into_iter().fold(self, |line, text| line.dim(" · ").plain(text))
    }

    pub fn join(mut self, other: Self) -> Self {
        self.spans.extend(other.spans);
        self
    }

    /// Wrapped text will line up with whatever is added next.
    pub fn hang(mut self) -> Self {
        self.hang = self.width();
        self
    }

    pub fn pad_to(self, width: usize) -> Self {
        let missing = width.saturating_sub(self.width());
        self.plain(" ".repeat(missing))
    }

    pub fn toned(mut self, tone: Tone) -> Self {
        self.spans.iter_mut().for_each(|span| span.tone = tone);
        self
    }

    pub fn spans(&self) -> &[Span] {
        &self.spans
    }

    pub fn width(&self) -> usize {
        self.spans.iter().map(|span| text_width(&span.text)).sum()
    }

    pub fn text(&self) -> String {
        self.spans.iter().map(Span::text).collect()
    }

    /// At most `width` columns, ending in an ellipsis if anything was cut.
    pub fn truncated(self, width: usize) -> Self {
        if self.width() <= width {
            return self;
        }
        let mut cut = Self::default();
        for span in self.spans.iter().filter(|_| width > 0) {
            let (kept, _) = span.text.unicode_truncate((width - 1).saturating_sub(cut.width()));
            cut = cut.add(span.tone, kept);
            if kept.len() < span.text.len() {
                return cut.add(span.tone, "…");
            }
        }
        cut
    }

    /// Breaks at spaces, and inside a word only if it is longer than a whole line.
    pub fn wrapped(&self, width: usize) -> Vec<Self> {
        if self.width() <= width || width < 8 {
            return vec![self.clone()];
        }
        let hang = self.hang.min(width / 2);
        let (mut lines, mut line, mut used) = (Vec::new(), Self::default(), 0);
        for (tone, mut word) in
            self.spans.iter().flat_map(|span| span.text.split_inclusive(' ').map(|word| (span.tone, word)))
        {
            while used + word.trim_end().width() > width {
                if word.trim_end().width() > width - hang {
                    let (start, _) = word.unicode_truncate(width.saturating_sub(used));
                    if start.is_empty() && used <= hang {
                        break;
                    }
                    line = line.add(tone, start);
                    word = word.get(start.len()..).unwrap_or_default();
                }
                lines.push(std::mem::replace(&mut line, Self::default().pad_to(hang)).trimmed());
                used = hang;
            }
            used += word.width();
            line = line.add(tone, word);
        }
        lines.push(line.trimmed());
        lines
    }

    pub fn trimmed(mut self) -> Self {
        while self.spans.pop_if(|span| span.text.trim_end().is_empty()).is_some() {}
        if let Some(last) = self.spans.last_mut() {
            last.text.truncate(last.text.trim_end().len());
        }
        self
    }
}

/// The width of the widest cell in each column.
pub fn column_widths(rows: &[Vec<Line>]) -> Vec<usize> {
    let width =
        |index: usize| rows.iter().filter_map(|row| row.get(index)).map(Line::width).max().unwrap_or(0);
    (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect()
}

/// `before → after`
pub fn shift(before: &str, after: &str) -> Line {
    Line::of(Tone::Plain, before).dim(" → ").add(Tone::Changed, after)
}
