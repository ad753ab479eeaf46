//! Where the console was last, so that it opens there again. Losing it costs nothing.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{files, record::Format};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LastContext {
    pub profile: Option<String>,
    pub region: Option<String>,
    /// Empty unless there were several.
    pub profiles: Vec<String>,
    pub regions: Vec<String>,
    pub pane: Option<String>,
    #[serde(flatten)]
    pub columns: super::config::PickedColumns,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    #[serde(flatten)]
    context: LastContext,
}

impl LastContext {
    pub fn load(folder: &Path) -> Self {
        files::load_json::<Stored>(&file(folder)).map(|stored| stored.context).unwrap_or_default()
    }

    pub fn save(self, folder: &Path) {
        if files::newer_format(&file(folder)).is_some() {
            return;
        }
        let stored = Stored { format: Format::CURRENT as u32, context: self };
        if let Err(error) = files::save_json(&file(folder), &stored) {
            tracing::warn!(%error, "the last context was not saved");
        }
    }
}

fn file(folder: &Path) -> PathBuf {
    folder.join("last-context.json")
}
