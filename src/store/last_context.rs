//! The console's last profile, region, pane and columns, which it reopens with. Losing the file is harmless.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{files, record::Format};

const FILE: &str = "last-context.json";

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
        files::load_json::<Stored>(&folder.join(FILE)).map(|stored| stored.context).unwrap_or_default()
    }

    pub fn save(self, folder: &Path) {
        if files::newer_format(&folder.join(FILE)).is_some() {
            return;
        }
        let stored = Stored { format: Format::CURRENT as u32, context: self };
        if let Err(error) = files::save_json(&folder.join(FILE), &stored) {
            tracing::warn!(%error, "the last context was not saved");
        }
    }
}
