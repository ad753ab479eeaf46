//! Where refit's files live.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::PathBuf,
};

use super::files::create_private;
use crate::model::{Error, ErrorCode};

/// Past this size the log starts again, and the one before it is kept.
const MAX_LOG_BYTES: u64 = 5 << 20;

#[derive(Clone, Debug)]
pub struct Paths {
    pub config: PathBuf,
    pub data: PathBuf,
    pub cache: PathBuf,
}

impl Paths {
    pub fn locate() -> Result<Self, Error> {
        let folders = directories::ProjectDirs::from("", "", "refit").ok_or_else(|| {
            Error::failed(ErrorCode::Home, "cannot find a home directory for the journal").hint("set HOME")
        })?;
        Ok(Self {
            config: folders.config_dir().join("config.toml"),
            data: folders.data_local_dir().to_owned(),
            cache: folders.cache_dir().to_owned(),
        })
    }

    /// The same config, with everything else in a folder of its own.
    pub fn subfolder(&self, name: &str) -> Self {
        let data = self.data.join(name);
        Self { config: self.config.clone(), cache: data.join("cache"), data }
    }

    pub fn create_data(&self) -> io::Result<()> {
        create_private(&self.data)
    }

    pub fn log(&self) -> PathBuf {
        self.data.join("refit.log")
    }

    /// Each file with its name, for `refit doctor`.
    pub fn all(&self) -> [(&'static str, PathBuf); 4] {
        [
            ("config", self.config.clone()),
            ("journal", super::journal::file(&self.data)),
            ("log", self.log()),
            ("cache", self.cache.clone()),
        ]
    }

    pub fn open_log(&self) -> io::Result<File> {
        self.create_data()?;
        // Opening succeeds on a full disk, and lines that are lost later are not reported.
        tempfile::tempfile_in(&self.data)?.write_all(&[0; 4096])?;
        let path = self.log();
        if fs::metadata(&path).is_ok_and(|file| file.len() > MAX_LOG_BYTES) {
            fs::rename(&path, path.with_extension("log.1"))?;
        }
        File::options().create(true).append(true).open(path)
    }
}
