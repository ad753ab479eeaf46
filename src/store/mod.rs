//! What refit keeps on disk: config, request files, saved plans, the journal, the cache and the last context.

mod cache;
mod config;
mod journal;
mod last_context;
mod mishaps;
mod paths;
pub mod request_file;
pub mod saved_filters;
mod saved_plan;

pub use cache::Cache;
pub use config::{Config, ConsoleConfig, Keys, ThemeName};
pub use journal::{DamagedRun, Journal, OpenRun, Runs};
pub use last_context::LastContext;
pub use mishaps::{Mishaps, cannot_write};
pub use paths::Paths;
pub use saved_plan::SavedPlan;

use std::{io, path::Path};

/// Replaces the file in one move, so that another process never reads half of it.
fn save_json(path: &Path, value: &impl serde::Serialize) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    paths::create_private(folder)?;
    let file = tempfile::NamedTempFile::new_in(folder)?;
    std::fs::write(&file, serde_json::to_vec(value)?)?;
    file.persist(path)?;
    Ok(())
}

/// A file in place of one of its folders counts too: nothing was ever saved there.
fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// The file's format, if a later refit wrote it. Such a file is never replaced.
fn newer_format(path: &Path, known: u32) -> Option<u32> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        format: u32,
    }
    load_json::<Versioned>(path).map(|file| file.format).filter(|format| *format > known)
}

fn load_json<T: serde::de::DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&std::fs::read(path).ok()?).ok()
}
