//! Where the console was last, so that it opens there again. Losing it costs nothing.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::files;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LastContext {
    pub profile: Option<String>,
    pub region: Option<String>,
    /// Empty unless there were several.
    pub profiles: Vec<String>,
    pub regions: Vec<String>,
    pub pane: Option<String>,
    /// Columns that were picked in the console. Empty if none were.
    pub instance_columns: Vec<String>,
    pub stack_columns: Vec<String>,
    pub environment_columns: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    #[serde(flatten)]
    context: LastContext,
}

const FORMAT: u32 = 1;

impl LastContext {
    pub fn load(folder: &Path) -> Self {
        let stored = files::load_json::<Stored>(&file(folder)).filter(|stored| stored.format == FORMAT);
        stored.map(|stored| stored.context).unwrap_or_default()
    }

    pub fn save(self, folder: &Path) {
        if files::newer_format(&file(folder), FORMAT).is_some() {
            return;
        }
        if let Err(error) = files::save_json(&file(folder), &Stored { format: FORMAT, context: self }) {
            tracing::warn!(%error, "the last context was not saved");
        }
    }
}

fn file(folder: &Path) -> PathBuf {
    folder.join("last-context.json")
}
