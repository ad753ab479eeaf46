//! Filters that were saved from the console. Those in the config are the operator's own to edit.

use std::{collections::BTreeMap, fs, path::Path};

use serde::{Deserialize, Serialize};

use crate::model::Problem;

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    filters: BTreeMap<String, String>,
}

/// Filters by name.
pub fn load(folder: &Path) -> Result<BTreeMap<String, String>, Problem> {
    let path = folder.join("filters.json");
    let problem = |cause: &dyn ToString| {
        let problem =
            Problem::failed("filters", format!("cannot read the saved filters in {}", path.display()));
        problem.cause(cause.to_string()).hint("the file is left as it is: mend it, or remove it")
    };
    let bytes = match fs::read(&path) {
        Err(error) if super::is_absent(&error) => return Ok(BTreeMap::new()),
        read => read.map_err(|error| problem(&error))?,
    };
    match serde_json::from_slice(&bytes).map_err(|error| problem(&error))? {
        Stored { format: FORMAT, filters } => Ok(filters),
        Stored { format, .. } => Err(problem(&format!("it is format {format}")).hint("upgrade refit")),
    }
}

/// Saves a filter, or forgets it if `text` is `None`. The file is read first, since another
/// console may have added to it.
pub fn change(
    folder: &Path,
    name: String,
    text: Option<String>,
) -> Result<BTreeMap<String, String>, Problem> {
    let mut stored = Stored { format: FORMAT, filters: load(folder)? };
    match text {
        Some(text) => stored.filters.insert(name, text),
        None => stored.filters.remove(&name),
    };
    let path = folder.join("filters.json");
    super::save_json(&path, &stored)
        .map_err(|error| super::cannot_write("filters", "the saved filters", &path, &error))?;
    Ok(stored.filters)
}
