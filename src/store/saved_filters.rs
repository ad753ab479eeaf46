//! Filters that were saved from the console. refit never edits those in the config.

use std::{collections::BTreeMap, fs, path::Path};

use serde::{Deserialize, Serialize};

use super::files;
use crate::model::{Error, ErrorCode};
use crate::query::from_format_1;

/// It has the shape of format 1, in which some words of a filter mean something else.
const FORMAT: u32 = 2;

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    filters: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct Header {
    format: u32,
}

/// Filters by name.
pub fn load(folder: &Path) -> Result<BTreeMap<String, String>, Error> {
    let path = folder.join("filters.json");
    let error = |cause: &dyn ToString| {
        let error =
            Error::failed(ErrorCode::Filters, format!("cannot read the saved filters in {}", path.display()));
        error.cause(cause.to_string()).hint("the file is left as it is: mend it, or remove it")
    };
    let bytes = match fs::read(&path) {
        Err(cause) if files::is_absent(&cause) => return Ok(BTreeMap::new()),
        read => read.map_err(|cause| error(&cause))?,
    };
    let Header { format } = serde_json::from_slice(&bytes).map_err(|cause| error(&cause))?;
    if format > FORMAT {
        let (cause, hint) = files::other_format(format, FORMAT);
        return Err(error(&cause).hint(hint));
    }
    let Stored { mut filters, .. } = serde_json::from_slice(&bytes).map_err(|cause| error(&cause))?;
    if format < FORMAT {
        filters.values_mut().for_each(|text| *text = from_format_1(text));
    }
    Ok(filters)
}

/// Saves a filter, or forgets it if `text` is `None`. The file is read first, since another
/// console may have added to it.
pub fn change(folder: &Path, name: String, text: Option<String>) -> Result<BTreeMap<String, String>, Error> {
    let mut filters = load(folder)?;
    match text {
        Some(text) => filters.insert(name, text),
        None => filters.remove(&name),
    };
    // An older refit can go on reading the file, until it would misread a filter.
    let format = if filters.values().all(|text| from_format_1(text) == *text) { 1 } else { FORMAT };
    let (stored, path) = (Stored { format, filters }, folder.join("filters.json"));
    files::save_json(&path, &stored)
        .map_err(|error| super::cannot_write(ErrorCode::Filters, "the saved filters", &path, &error))?;
    Ok(stored.filters)
}
