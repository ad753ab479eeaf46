//! Lists of names, packed into lines.

use std::collections::HashSet;

use crate::model::Change;
use crate::render::{Line, Tone};

pub struct Name {
    pub label: String,
    /// Only where it adds to the label.
    pub id: Option<String>,
    /// A filter keeps its row off the screen.
    pub hidden: bool,
}

impl Name {
    pub fn of(change: &Change, hidden: bool) -> Self {
        let id = change.extra_id().filter(|_| change.launch().is_none()).map(str::to_owned);
        Self { label: change.label().to_owned(), id, hidden }
    }

    /// In quotes if it could be read as several names, or as a name and a remark.
    pub fn listed(&self) -> String {
        match self.label.contains(|it: char| it.is_whitespace() || matches!(it, ',' | '"')) {
            true => format!("\"{}\"", self.label.replace('\\', r"\\").replace('"', "\\\"")),
            false => self.label.clone(),
        }
    }
}

/// How the names of one plan are listed.
pub struct Names {
    /// The labels that several resources have.
    ambiguous: HashSet<String>,
    pub width: usize,
    /// A list counts the names past this many.
    pub most: usize,
}

impl Names {
    pub fn new<'a>(labels: impl IntoIterator<Item = &'a str>, width: usize, most: usize) -> Self {
        let mut seen = HashSet::new();
        let ambiguous = labels.into_iter().filter(|label| !seen.insert(*label)).map(str::to_owned).collect();
        Self { ambiguous, width, most }
    }

    pub fn one(&self, name: &Name) -> Line {
        let id = name.id.as_deref().filter(|_| self.ambiguous.contains(&name.label));
        let hidden = if name.hidden { " (hidden)" } else { "" };
        Line::of(Tone::Plain, name.listed()).aside(id.unwrap_or_default()).add(Tone::Warn, hidden)
    }

    /// Carries on from `start`. A line breaks only between names, and the next begins at `indent`.
    pub fn list<'a>(
        &self,
        start: Line,
        indent: usize,
        names: impl ExactSizeIterator<Item = &'a Name>,
    ) -> Vec<Line> {
        let (shown, more) = (names.len().min(self.most), names.len().saturating_sub(self.most));
        let comma = |index: usize| if index + 1 < shown { "," } else { "" };
        let items = names.take(shown).enumerate().map(|(index, name)| self.one(name).dim(comma(index)));
        let rest = (more > 0).then(|| Line::of(Tone::Dim, format!("and {more} more")));
        let (mut lines, mut line) = (Vec::new(), start);
        for (index, item) in items.chain(rest).enumerate() {
            line = match index {
                0 => line,
                _ if line.width() + 1 + item.width() <= self.width => line.plain(" "),
                _ => {
                    lines.push(line);
                    Line::indent(indent)
                }
            }
            .join(item);
        }
        lines.push(line);
        lines
    }
}
