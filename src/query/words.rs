//! What plain text in a filter is looked for in, gathered once for each row.

use crate::kinds::Resource;

/// These come before each value, and before each tag's key. Neither is let into the text itself.
const SEPARATOR: char = '\0';
const KEY_SEPARATOR: char = '\u{1}';

/// In lower case and in one piece of memory, since each key searches all of a fleet.
pub struct Words {
    /// The label, the id, other values, and then the tags.
    text: Box<str>,
    label_end: usize,
    id_end: usize,
}

impl Words {
    pub fn of(resource: &Resource) -> Self {
        let mut text = folded(resource.label());
        let label_end = text.len();
        let mut add = |separator, value: &str| {
            text.push(separator);
            text.push_str(&folded(value));
            text.len()
        };
        let id_end = add(SEPARATOR, resource.instance().map_or("", |instance| &instance.key.id));
        resource.search_words().into_iter().for_each(|value| _ = add(SEPARATOR, value));
        for (key, value) in resource.tags() {
            add(KEY_SEPARATOR, key);
            add(SEPARATOR, value);
        }
        Self { text: text.into(), label_end, id_end }
    }

    pub(super) fn label(&self) -> &str {
        &self.text[..self.label_end]
    }

    pub(super) fn id(&self) -> &str {
        &self.text[self.label_end + 1..self.id_end]
    }

    /// At the start of a word of the label, or of another value.
    pub(super) fn begin_with(&self, word: &Word) -> bool {
        let label = self.label();
        let starts_a_word = |(at, _)| !label[..at].ends_with(char::is_alphanumeric);
        // Most rows have the word nowhere, and that search is much the quickest.
        self.text.contains(word.text())
            && (label.starts_with(word.text())
                || self.text.contains(&word.0)
                || label.match_indices(word.text()).any(starts_a_word))
    }

    /// The values of the tags whose key is `key` in some case.
    pub(super) fn tag_values(&self, key: &str) -> impl Iterator<Item = &str> {
        self.text
            .split(KEY_SEPARATOR)
            .skip(1)
            .filter_map(move |tag| tag.strip_prefix(key)?.strip_prefix(SEPARATOR))
    }

    /// The label has its letters, in order.
    pub(super) fn resemble(&self, word: &Word) -> bool {
        let mut letters = self.label().chars();
        word.text().chars().all(|wanted| letters.any(|letter| letter == wanted))
    }

    /// A short word would be found in almost any id.
    pub(super) fn contain(&self, word: &Word) -> bool {
        self.label().contains(word.text())
            || self.text.contains(&word.0)
            || (word.text().len() >= 4 && self.id().contains(word.text()))
    }
}

pub(super) fn folded(text: &str) -> String {
    let lowercase = text.to_lowercase();
    if lowercase.contains([SEPARATOR, KEY_SEPARATOR]) {
        lowercase.replace([SEPARATOR, KEY_SEPARATOR], "\u{fffd}")
    } else {
        lowercase
    }
}

/// A word to look for, held after a separator so that the start of a value is one search.
pub(super) struct Word(String);

impl Word {
    pub fn new(text: &str) -> Self {
        Self(format!("{SEPARATOR}{}", folded(text)))
    }

    pub fn text(&self) -> &str {
        &self.0[1..]
    }
}
