//! Trouble with files that refit can do without. Work goes on, and the front end tells of it once.

use std::{
    collections::BTreeSet,
    io,
    path::Path,
    sync::{Arc, Mutex, PoisonError},
};

use crate::model::{ErrorCode, Problem};

#[derive(Clone, Default)]
pub struct Mishaps(Arc<Mutex<Noted>>);

#[derive(Default)]
struct Noted {
    codes: BTreeSet<ErrorCode>,
    untold: Vec<Problem>,
}

impl Mishaps {
    /// Only the first of each code is kept: a full disk fails every file of the cache alike.
    pub fn note(&self, problem: Problem) {
        let mut noted = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if noted.codes.insert(problem.code) {
            tracing::warn!("{}", problem.brief());
            noted.untold.push(problem);
        }
    }

    /// Those that have not been taken before.
    pub fn take(&self) -> Vec<Problem> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner).untold)
    }
}

/// `what` names the file, as in "the cache".
pub fn cannot_write(code: ErrorCode, what: &str, path: &Path, error: &io::Error) -> Problem {
    Problem::failed(code, format!("cannot write {what} {}", path.display()))
        .cause(error)
        .hint("check the disk's free space and the folder's permissions")
}
