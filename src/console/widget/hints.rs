//! Keys, and what they do here.

use crate::console::keymap::{Command, KeyMap};
use crate::render::{Line, Tone};

/// The key, and what it does.
pub type Hint = (String, String);

pub fn hint(keys: &KeyMap, command: Command, does: &str) -> Hint {
    (keys.label(command), does.to_owned())
}

/// For a key that text entry fixes, so that it is not in the key map.
pub fn fixed_hint(key: &str, does: &str) -> Hint {
    (key.to_owned(), does.to_owned())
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
