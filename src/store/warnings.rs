//! Errors with files that refit can do without. Work goes on, and the front end shows each once.

use std::{
    collections::HashSet,
    io,
    path::Path,
    sync::{Arc, Mutex, PoisonError},
};

use crate::model::{Error, ErrorCode};

#[derive(Clone, Default)]
pub struct Warnings(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    codes: HashSet<ErrorCode>,
    pending: Vec<Error>,
}

impl Warnings {
    /// Only the first of each code is kept: a full disk fails every file of the cache alike.
    pub fn note(&self, error: Error) {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if state.codes.insert(error.code) {
            tracing::warn!("{}", error.brief());
            state.pending.push(error);
        }
    }

    /// Those that have not been taken before.
    pub fn take(&self) -> Vec<Error> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner).pending)
    }
}

/// `what` names the file, as in "the cache".
pub fn cannot_write(code: ErrorCode, what: &str, path: &Path, error: &io::Error) -> Error {
    Error::failed(code, format!("cannot write {what} {}", path.display()))
        .cause(error)
        .hint("check the disk's free space and the folder's permissions")
}
