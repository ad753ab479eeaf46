//! The file in which a persistent simulator keeps its fleet, shared between processes.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Fleet, FleetError};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Document<F> {
    format: u32,
    fleet: F,
}

pub struct StateFile {
    path: PathBuf,
    /// What the fleet in memory came from. Modification times are too coarse to compare.
    contents: Option<Vec<u8>>,
    /// What a missing file starts as.
    seed: Seed,
}

pub type Seed = fn() -> Result<Fleet, FleetError>;

impl StateFile {
    pub fn open(path: &Path, seed: Seed, now: Timestamp) -> Result<(StateFile, Fleet), FleetError> {
        let mut file = StateFile { path: path.to_owned(), contents: None, seed };
        let _lock = file.lock()?;
        let existed = path.exists();
        let fleet = file.parse(file.read_or_create(now)?)?;
        // Saving now reports a full disk at startup, and not as an AWS error at the first write.
        if existed {
            file.save(&fleet)?;
        }
        Ok((file, fleet))
    }

    /// Held until dropped. The lock is a separate file, since saving replaces the state file.
    pub fn lock(&self) -> Result<File, FleetError> {
        let acquire = || {
            if let Some(directory) = self.path.parent() {
                fs::create_dir_all(directory)?;
            }
            let lock = File::create(self.path.with_added_extension("lock"))?;
            lock.lock()?;
            Ok(lock)
        };
        acquire().map_err(|source| self.unusable(source))
    }

    pub fn load_if_changed(&mut self, now: Timestamp) -> Result<Option<Fleet>, FleetError> {
        let contents = self.read_or_create(now)?;
        if self.contents.as_ref() == Some(&contents) {
            return Ok(None);
        }
        self.parse(contents).map(Some)
    }

    pub fn save(&mut self, fleet: &Fleet) -> Result<(), FleetError> {
        // Should the write fail, the next call reloads and so forgets the unsaved change.
        self.contents = None;
        self.contents = Some(self.write(fleet)?);
        Ok(())
    }

    fn read_or_create(&self, now: Timestamp) -> Result<Vec<u8>, FleetError> {
        match fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let mut fleet = (self.seed)()?;
                fleet.advance(now);
                self.write(&fleet)
            }
            read => read.map_err(|source| self.unusable(source)),
        }
    }

    fn write(&self, fleet: &Fleet) -> Result<Vec<u8>, FleetError> {
        let replace = || {
            let contents = serde_json::to_vec(&Document { format: FORMAT, fleet })?;
            let mut draft = tempfile::NamedTempFile::new_in(self.path.parent().unwrap_or(Path::new(".")))?;
            draft.as_file_mut().write_all(&contents)?;
            draft.persist(&self.path)?;
            Ok(contents)
        };
        replace().map_err(|source| self.unusable(source))
    }

    fn parse(&mut self, contents: Vec<u8>) -> Result<Fleet, FleetError> {
        let path = || self.path.clone();
        let damaged = |source| FleetError::Damaged { path: path(), source };
        let Document { format, fleet } =
            serde_json::from_slice::<Document<serde_json::Value>>(&contents).map_err(damaged)?;
        if format != FORMAT {
            return Err(FleetError::OtherFormat { path: path(), found: format, expected: FORMAT });
        }
        let fleet = serde_json::from_value(fleet).map_err(damaged)?;
        self.contents = Some(contents);
        Ok(fleet)
    }

    fn unusable(&self, source: io::Error) -> FleetError {
        FleetError::Io { path: self.path.clone(), source }
    }
}
