//! Rewrites a filter from before the language had `or`, comparisons, wildcards in names and whole addresses.

use super::{Filter, comparison::Comparison};

/// The filter that means today what `text` meant in format 1 of the saved filters.
pub fn from_format_1(text: &str) -> String {
    if Filter::words(text).all(|word| upgraded(word).is_none()) {
        return text.to_owned();
    }
    let words = Filter::words(text).map(|word| upgraded(word).unwrap_or_else(|| word.to_owned()));
    words.collect::<Vec<_>>().join(" ")
}

/// `None` if it still means the same.
fn upgraded(typed: &str) -> Option<String> {
    if typed.eq_ignore_ascii_case("or") {
        return Some(format!("\"{typed}\""));
    }
    let word = typed.replace('"', "");
    let (not, word) = word.strip_prefix('!').map_or(("", word.as_str()), |rest| ("!", rest));
    let (field, value) = word.split_once(':').unwrap_or_default();
    let word = match field.to_ascii_lowercase().as_str() {
        "name" if value.contains('*') => {
            format!("name:*{}*", value.replace('\\', r"\\").replace('*', r"\*").replace('?', r"\?"))
        }
        "ip" if value.ends_with('*') || value.parse::<std::net::Ipv4Addr>().is_ok() => format!("ip:{value}*"),
        _ if Comparison::parse(word).is_none() => return None,
        _ if word.contains('=') => format!("tag:{word}"),
        // An empty alternative in front keeps it text.
        _ => format!("|{word}"),
    };
    let quote = if word.contains(char::is_whitespace) { "\"" } else { "" };
    Some(format!("{not}{quote}{word}{quote}"))
}
