//! Key hints, as the footer shows them.

use crate::console::keymap::{Command, KeyMap};
use crate::render::{Line, Tone};

/// The key, and what it does. A hint with no key is not shown.
pub type Hint = (String, String);

impl KeyMap {
    pub fn hint(&self, command: Command, does: &str) -> Hint {
        (self.label(command), does.to_owned())
    }

    pub fn hint_if(&self, applies: bool, command: Command, does: &str) -> Hint {
        if applies { self.hint(command, does) } else { Hint::default() }
    }

    pub fn pair_hint(&self, first: Command, second: Command, does: &str) -> Hint {
        (format!("{} {}", self.label(first), self.label(second)).trim().to_owned(), does.to_owned())
    }

    pub fn scroll_hint(&self) -> Hint {
        self.pair_hint(Command::Down, Command::Up, "scroll")
    }
}

/// For the digits that pick one of `count` items.
pub fn number_hint(count: usize, does: &str) -> Hint {
    (if count > 1 { format!("1-{count}") } else { "1".to_owned() }, does.to_owned())
}

/// For keys that cannot be rebound, and so are not in the key map.
pub fn fixed_hints(hints: &[(&str, &str)]) -> Vec<Hint> {
    hints.iter().map(|&(key, does)| (key.to_owned(), does.to_owned())).collect()
}

/// As many as fit, in order. The last is always kept, since it is the key to leave or for help.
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
