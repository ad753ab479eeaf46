//! Reading and replacing whole files.

use std::{
    fs::{self, File},
    io::{self, IsTerminal, Read, Write},
    path::Path,
};

use serde::{Serialize, de::DeserializeOwned};

use super::record::{Format, UnknownFormat};
use crate::model::Error;

/// `None` if it is longer than `limit`.
pub(super) fn read_bytes(path: &Path, limit: usize) -> io::Result<Option<Vec<u8>>> {
    read_at_most(File::open(path)?, limit)
}

fn read_at_most(source: impl Read, limit: usize) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    source.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    Ok((bytes.len() <= limit).then_some(bytes))
}

/// Without the byte order mark and the Windows line endings that an editor may add. `None` if it is
/// longer than `limit`. `error` says which file failed.
pub(super) fn read_text(path: &Path, limit: usize, error: &Error) -> Result<Option<String>, Error> {
    let bytes = read_bytes(path, limit).map_err(|cause| error.clone().cause(cause).hint("check the path"))?;
    as_text(bytes, error)
}

/// As [`read_text`], for a pipe.
pub fn read_stdin(limit: usize, error: &Error) -> Result<Option<String>, Error> {
    if io::stdin().is_terminal() {
        return Err(error.clone().cause("it is a terminal").hint("- stands for what is piped into refit"));
    }
    as_text(read_at_most(io::stdin(), limit).map_err(|cause| error.clone().cause(cause))?, error)
}

fn as_text(bytes: Option<Vec<u8>>, error: &Error) -> Result<Option<String>, Error> {
    let text = bytes.map(String::from_utf8).transpose();
    let text = text.map_err(|_| error.clone().cause("it is not valid UTF-8").hint("save it as UTF-8"))?;
    Ok(text.map(|text| text.trim_start_matches('\u{feff}').replace("\r\n", "\n")))
}

/// Never replaces a file. `error` says which one failed.
pub fn create_new(path: &Path, text: &str, error: Error) -> Result<(), Error> {
    File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())).map_err(|cause| {
        let taken = cause.kind() == io::ErrorKind::AlreadyExists;
        let hint = if taken { "choose another name" } else { "check that the folder exists and is writable" };
        error.cause(cause).hint(hint)
    })
}

/// Atomic, so that another process never reads half of it.
pub(super) fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let mut file = tempfile::NamedTempFile::new_in(folder.unwrap_or(Path::new(".")))?;
    file.write_all(contents)?;
    file.persist(path)?;
    Ok(())
}

pub(super) fn save_json(path: &Path, value: &impl Serialize) -> io::Result<()> {
    path.parent().map_or(Ok(()), create_private)?;
    replace(path, &serde_json::to_vec(value)?)
}

/// `None` if it is missing, damaged or of an unknown format.
pub(super) fn load_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let json = fs::read(path).ok()?;
    Format::of_file(&json).ok()?.read(&json).ok()
}

/// Only the owner can read it, since it holds the names and tags of resources.
pub(super) fn create_private(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

/// Also true if a parent folder is a file, since nothing can have been saved there.
pub(super) fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// Set if a later refit wrote the file.
pub(super) fn newer_format(path: &Path) -> Option<UnknownFormat> {
    Format::of_file(&fs::read(path).ok()?).err().filter(UnknownFormat::is_newer)
}

/// The cause and the hint for a config or request file in a format that this refit does not read.
pub(super) fn other_format(found: impl Into<i128>, known: u32) -> (String, String) {
    let found = found.into();
    let hint =
        if found > known.into() { "upgrade refit".to_owned() } else { format!("write format = {known}") };
    (format!("it is format {found}, and this refit reads format {known}"), hint)
}
