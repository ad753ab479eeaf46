//! An error for a person: what happened, why, and what to do next.

mod aws;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, IntoStaticStr};

use super::Remedy;
pub use aws::*;

/// What an error is about. Scripts and journals depend on the names: add to them, and never rename one.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Display, EnumIter, IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ErrorCode {
    Arguments,
    Config,
    Profile,
    Region,
    Endpoint,
    RequestFile,
    Spreadsheet,
    SavedPlan,
    Selector,
    Conflict,
    Limit,
    Tag,
    Stack,
    Template,
    Secret,
    Blocked,
    Unmet,
    Stale,
    ReadOnly,
    Guard,
    NotConfirmed,
    WrongScope,
    Busy,
    UnfinishedRun,
    Finished,
    Lagging,
    NoMatch,
    NoRun,
    Credentials,
    Denied,
    Throttled,
    Unreachable,
    Aws,
    Partial,
    Failed,
    RolledBack,
    Halted,
    LeftStopped,
    Unknown,
    Interrupted,
    Journal,
    JournalLocked,
    Bucket,
    Cache,
    Data,
    Filters,
    Demo,
    Home,
    Output,
    Terminal,
    Shell,
    System,
    Bug,
}

impl ErrorCode {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Failed,
    BadInput,
    Refused,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub code: ErrorCode,
    pub message: String,
    pub cause: Option<String>,
    pub hint: Option<Remedy>,
}

impl Error {
    fn new(kind: ErrorKind, code: ErrorCode, message: String) -> Self {
        Self { kind, code, message, cause: None, hint: None }
    }

    pub fn failed(code: ErrorCode, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Failed, code, message.into())
    }

    pub fn bad_input(code: ErrorCode, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::BadInput, code, message.into())
    }

    pub fn refused(code: ErrorCode, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Refused, code, message.into())
    }

    pub fn cause(mut self, cause: impl ToString) -> Self {
        self.cause = Some(cause.to_string());
        self
    }

    pub fn hint(mut self, hint: impl Into<Remedy>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Only a spreadsheet's error has several, one for each bad row. Any other line break is somebody's text.
    pub fn causes(&self) -> impl Iterator<Item = &str> {
        self.cause
            .iter()
            .flat_map(|cause| cause.split(|it| it == '\n' && self.code == ErrorCode::Spreadsheet))
    }

    /// The message and its cause on one line.
    pub fn brief(&self) -> String {
        match &self.cause {
            Some(cause) => format!("{}: {cause}", self.message),
            None => self.message.clone(),
        }
    }
}
