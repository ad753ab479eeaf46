//! CSV in which a spreadsheet takes people's text for text.

use crate::model::{Error, ErrorCode};
use crate::render;

/// The columns that hold what people have typed. The others are AWS's ids, words and numbers.
const TYPED: [&str; 4] = ["name", "root", "queues", "reason"];
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

pub(super) fn table(headings: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Result<String, Error> {
    let failed = |error: &dyn ToString| {
        Error::failed(ErrorCode::Output, "cannot write the CSV").cause(error.to_string())
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(headings).map_err(|error| failed(&error))?;
    for row in rows {
        let cells = row.iter().zip(headings).map(|(cell, heading)| as_text(cell, TYPED.contains(heading)));
        writer.write_record(cells).map_err(|error| failed(&error))?;
    }
    Ok(String::from_utf8_lossy(&writer.into_inner().map_err(|error| failed(&error))?).into_owned())
}

fn as_text(cell: &str, is_typed: bool) -> String {
    let cell = render::visible(cell);
    // Where the separator is a semicolon, a new cell begins after each.
    let defused = |part: &str| {
        let is_formula = part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']);
        if is_formula { format!("'{part}") } else { part.to_owned() }
    };
    let text = cell.split(';').map(defused).collect::<Vec<_>>().join(";");
    if is_typed && !text.starts_with('\'') && is_converted(&text) { format!("'{text}") } else { text }
}

/// Whether a spreadsheet may make a number, a date, a time or a truth value of it.
fn is_converted(text: &str) -> bool {
    let text = text.trim().to_lowercase();
    let is_part = |word: &str| {
        matches!(word, "" | "e" | "am" | "pm")
            || (word.len() >= 3 && MONTHS.iter().any(|month| month.starts_with(word)))
    };
    let has_digit = text.contains(|letter: char| letter.is_ascii_digit());
    matches!(text.as_str(), "true" | "false")
        || (has_digit && text.split(|letter: char| !letter.is_alphabetic()).all(is_part))
}
