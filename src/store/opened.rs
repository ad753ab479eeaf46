//! Tells a saved plan from a request file.

use std::path::Path;

use super::{
    SavedPlan,
    request_file::{self, RequestFile, Source},
};
use crate::model::{Error, Rollout};

/// What `refit apply` can be given.
pub enum Opened {
    Request(RequestFile),
    Plan(Box<SavedPlan>),
}

/// Reads a request file or a saved plan, whichever `path` holds.
pub fn open(path: &Path, rollout: Rollout) -> Result<Opened, Error> {
    let source = Source::read(path)?;
    if SavedPlan::is_in(&source.text) {
        return SavedPlan::parse(&source.text, path).map(|saved| Opened::Plan(Box::new(saved)));
    }
    request_file::parse(&source, rollout).map(Opened::Request)
}
