//! Keeps a spreadsheet from reading text as a formula, a number or a date, and gets the text back.

const MONTHS: &str = "january february march april may june july august september october november december";

/// Only `is_free_text` is kept from becoming a number or a date.
pub fn escape(text: &str, is_free_text: bool) -> String {
    // Where the separator is a semicolon, a new cell begins after each.
    let parts =
        text.split(';').map(|part| if is_formula(part) { format!("'{part}") } else { part.to_owned() });
    let text = parts.collect::<Vec<_>>().join(";");
    if is_free_text && !text.starts_with('\'') && looks_like_value(&text) { format!("'{text}") } else { text }
}

/// Removes each `'` that [`escape`] would have added.
pub fn unescape(cell: &str) -> String {
    let cell = cell.strip_prefix('\'').filter(|rest| looks_like_value(rest)).unwrap_or(cell);
    let parts =
        cell.split(';').map(|part| part.strip_prefix('\'').filter(|it| is_formula(it)).unwrap_or(part));
    parts.collect::<Vec<_>>().join(";")
}

fn is_formula(part: &str) -> bool {
    part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@'])
}

/// Whether a spreadsheet may make a number, a date, a time or a truth value of it.
fn looks_like_value(text: &str) -> bool {
    let text = text.trim().to_lowercase();
    let is_part = |word: &str| {
        matches!(word, "" | "e" | "am" | "pm")
            || (word.len() >= 3 && MONTHS.split(' ').any(|month| month.starts_with(word)))
    };
    let has_digit = text.contains(|letter: char| letter.is_ascii_digit());
    matches!(text.as_str(), "true" | "false")
        || (has_digit && text.split(|letter: char| !letter.is_alphabetic()).all(is_part))
}
