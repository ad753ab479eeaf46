//! CSV output, escaped so that a spreadsheet reads no text as a formula, a number or a date.

use crate::model::{Error, ErrorCode};
use crate::render;

/// The columns that hold what people have typed. The others are AWS's ids, words and numbers.
const FREE_TEXT_COLUMNS: [&str; 4] = ["name", "root", "queues", "reason"];
/// The columns of numbers that refit works out, whose minus sign begins no formula.
const SIGNED_COLUMNS: [&str; 2] = ["monthly_price_difference", "monthly_volume_price_difference"];
const MONTHS: &str = "january february march april may june july august september october november december";

pub(super) fn table(headings: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Result<String, Error> {
    let write = || -> csv::Result<_> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(headings)?;
        for row in rows {
            writer.write_record(row.iter().zip(headings).map(|(cell, heading)| escape(cell, heading)))?;
        }
        Ok(writer.into_inner().map_err(csv::IntoInnerError::into_error)?)
    };
    let failed = |error| Error::failed(ErrorCode::Output, "cannot write the CSV").cause(error);
    Ok(String::from_utf8_lossy(&write().map_err(failed)?).into_owned())
}

fn escape(cell: &str, heading: &str) -> String {
    if SIGNED_COLUMNS.contains(&heading) {
        return cell.to_owned();
    }
    let cell = render::visible(cell);
    // Where the separator is a semicolon, a new cell begins after each.
    let escape_formula = |part: &str| {
        let is_formula = part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']);
        if is_formula { format!("'{part}") } else { part.to_owned() }
    };
    let text = cell.split(';').map(escape_formula).collect::<Vec<_>>().join(";");
    let needs_quote =
        FREE_TEXT_COLUMNS.contains(&heading) && !text.starts_with('\'') && looks_like_value(&text);
    if needs_quote { format!("'{text}") } else { text }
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
