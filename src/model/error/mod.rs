//! An error for a person: what happened, why, and what to do next.

mod aws;

use super::codes::codes;
pub use aws::*;

codes! {
    /// What an error is about.
    ErrorCode {
        Arguments "arguments",
        Config "config",
        Profile "profile",
        Region "region",
        Endpoint "endpoint",
        RequestFile "request-file",
        SavedPlan "saved-plan",
        Selector "selector",
        Conflict "conflict",
        Limit "limit",
        Tag "tag",
        Stack "stack",
        Template "template",
        Secret "secret",
        Blocked "blocked",
        Unmet "unmet",
        Stale "stale",
        ReadOnly "read-only",
        Guard "guard",
        NotConfirmed "not-confirmed",
        WrongScope "wrong-scope",
        Busy "busy",
        UnfinishedRun "unfinished-run",
        Finished "finished",
        Lagging "lagging",
        NoMatch "no-match",
        NoRun "no-run",
        Credentials "credentials",
        Denied "denied",
        Throttled "throttled",
        Unreachable "unreachable",
        Aws "aws",
        Partial "partial",
        Failed "failed",
        RolledBack "rolled-back",
        Halted "halted",
        LeftStopped "left-stopped",
        Unknown "unknown",
        Interrupted "interrupted",
        Journal "journal",
        JournalLocked "journal-locked",
        Cache "cache",
        Data "data",
        Filters "filters",
        Demo "demo",
        Home "home",
        Output "output",
        Terminal "terminal",
        Shell "shell",
        System "system",
        Bug "bug",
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
    pub hint: Option<String>,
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

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// The message and its cause on one line.
    pub fn brief(&self) -> String {
        match &self.cause {
            Some(cause) => format!("{}: {cause}", self.message),
            None => self.message.clone(),
        }
    }
}
