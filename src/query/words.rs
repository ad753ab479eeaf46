//! The searchable text of a row, and how a filter's plain words match it.

use std::cell::Cell;

use crate::kinds::Resource;

/// These come before each value, and before each tag's key. [`folded`] keeps both out of the text.
const SEPARATOR: char = '\0';
const KEY_SEPARATOR: char = '\u{1}';

/// One lower-case string, since every key press searches the whole fleet.
pub struct Words {
    /// The label, the id, other values, and then the tags.
    text: Box<str>,
    label_end: usize,
    id_end: usize,
}

impl Words {
    pub fn of(resource: &Resource) -> Self {
        let mut text = String::with_capacity(256);
        push_folded(&mut text, resource.label());
        let label_end = text.len();
        let mut add = |separator, value: &str| {
            text.push(separator);
            push_folded(&mut text, value);
            text.len()
        };
        let id_end = add(SEPARATOR, resource.instance().map_or("", |instance| &instance.key.id));
        resource.search_words().into_iter().for_each(|value| _ = add(SEPARATOR, value));
        for (key, value) in resource.tags() {
            add(KEY_SEPARATOR, key);
            add(SEPARATOR, value);
        }
        Self { text: text.as_str().into(), label_end, id_end }
    }

    pub(super) fn label(&self) -> &str {
        &self.text[..self.label_end]
    }

    pub(super) fn id(&self) -> &str {
        &self.text[self.label_end + 1..self.id_end]
    }

    pub(super) fn matches(&self, word: &Word, mode: MatchMode) -> bool {
        let (label, wanted) = (self.label(), word.text());
        let starts_a_value = || self.text.contains(&word.after_separator);
        let is_boundary = |(at, _)| !label[..at].ends_with(char::is_alphanumeric);
        let starts_a_word = || label.starts_with(wanted) || label.match_indices(wanted).any(is_boundary);
        // A short word would be found in almost any id.
        let is_in_id = || wanted.len() >= 4 && self.id().contains(wanted);
        match mode {
            MatchMode::Whole => label == wanted || self.id() == wanted,
            // Most rows have the word nowhere, and that search is much the quickest.
            MatchMode::WordStart => self.text.contains(wanted) && (starts_a_word() || starts_a_value()),
            MatchMode::Substring => label.contains(wanted) || starts_a_value() || is_in_id(),
            MatchMode::Fuzzy => {
                let mut letters = label.chars();
                wanted.chars().all(|wanted| letters.any(|letter| letter == wanted))
            }
        }
    }

    /// The values of the tags with this key, ignoring case.
    pub(super) fn tag_values(&self, key: &str) -> impl Iterator<Item = &str> {
        let tags = self.text.split(KEY_SEPARATOR).skip(1);
        tags.filter_map(move |tag| tag.strip_prefix(key)?.strip_prefix(SEPARATOR))
    }
}

/// In lower case, and without the separators.
pub(super) fn folded(text: &str) -> String {
    text.to_lowercase().replace([SEPARATOR, KEY_SEPARATOR], "\u{fffd}")
}

/// Plain text needs no copy, which matters with a dozen values in each row of a fleet.
fn push_folded(out: &mut String, text: &str) {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        let start = out.len();
        out.push_str(text);
        out[start..].make_ascii_lowercase();
    } else {
        out.push_str(&folded(text));
    }
}

/// Each word uses the strictest mode that finds a row, so that `db` does not bring `sandbox` into a bulk edit.
#[derive(Clone, Copy)]
pub(super) enum MatchMode {
    /// The whole label or id. Only for a command that writes.
    Whole,
    /// At the start of a word of the label, or of another value.
    WordStart,
    /// Also anywhere in the label or the id.
    Substring,
    /// The label has its letters, in order.
    Fuzzy,
}

/// A word to look for.
pub(super) struct Word {
    /// With a separator in front, so that one search finds it at the start of any value.
    after_separator: String,
    pub mode: Cell<MatchMode>,
}

impl Word {
    pub fn new(text: &str) -> Self {
        Self { after_separator: format!("{SEPARATOR}{}", folded(text)), mode: MatchMode::WordStart.into() }
    }

    pub fn text(&self) -> &str {
        &self.after_separator[1..]
    }
}
