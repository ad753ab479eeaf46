//! Filters that were saved from the console. refit never edits those in the config.

use std::{collections::BTreeMap, fs, path::Path};

use serde::{Deserialize, Serialize};

use super::{files, record::Format};
use crate::model::{Error, ErrorCode};

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    filters: BTreeMap<String, String>,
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
    let format = match Format::of_file(&bytes) {
        Err(unknown) if unknown.is_newer() => return Err(error(&unknown).hint("upgrade refit")),
        found => found.unwrap_or(Format::One),
    };
    format.read::<Stored>(&bytes).map(|stored| stored.filters).map_err(|cause| error(&cause))
}

/// Saves a filter, or forgets it if `text` is `None`. The file is read first, since another
/// console may have added to it.
pub fn change(folder: &Path, name: String, text: Option<String>) -> Result<BTreeMap<String, String>, Error> {
    let mut stored = Stored { format: Format::CURRENT as u32, filters: load(folder)? };
    match text {
        Some(text) => stored.filters.insert(name, text),
        None => stored.filters.remove(&name),
    };
    let path = folder.join("filters.json");
    files::save_json(&path, &stored)
        .map_err(|error| super::cannot_write(ErrorCode::Filters, "the saved filters", &path, &error))?;
    Ok(stored.filters)
}
