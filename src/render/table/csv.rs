//! CSV output, escaped so that a spreadsheet reads no text as a formula, a number or a date.

use crate::model::{Error, ErrorCode, cell};
use crate::render;

/// The columns that hold what people have typed. The others are AWS's ids, words and numbers.
const FREE_TEXT_COLUMNS: [&str; 7] =
    ["name", "cause", "root", "queues", "reason", "description", "target_groups"];
/// The columns of numbers that refit works out, whose minus sign begins no formula.
const SIGNED_COLUMNS: [&str; 3] = ["change", "monthly_price_difference", "monthly_volume_price_difference"];

pub fn csv(headings: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Result<String, Error> {
    let write = || -> csv::Result<_> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(headings.iter().map(|heading| escape(heading, "")))?;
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
    let is_free_text = FREE_TEXT_COLUMNS.contains(&heading) || heading.starts_with("tag:");
    cell::escape(&render::visible(cell), is_free_text)
}
