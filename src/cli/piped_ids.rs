//! The instance ids of `--id -`.

use super::bad_arguments;
use crate::kinds::instance::Instance;
use crate::model::{Error, ErrorCode};
use crate::store;

const MAX_BYTES: usize = 1 << 20;

/// Ids are separated by white space or commas, and may be in quotes or under the heading that `list` prints.
pub(super) fn read() -> Result<Vec<String>, Error> {
    let error = Error::bad_input(ErrorCode::Selector, "cannot read ids from standard input");
    let text = store::read_stdin(MAX_BYTES, &error)?.ok_or_else(|| error.cause("it is larger than 1 MiB"))?;
    let mut ids = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        for word in line.split([' ', '\t', ',', '"']).filter(|word| !word.is_empty()) {
            if Instance::is_id(word) {
                ids.push(word.to_owned());
            } else if !(number == 1 && word.eq_ignore_ascii_case("id")) {
                let word: String = word.chars().take(40).collect();
                let message =
                    format!("line {number} of standard input has \"{word}\", which is not an instance id");
                return Err(bad_arguments(message, "pipe in only ids, as `list --columns id` prints them"));
            }
        }
    }
    Ok(ids)
}
