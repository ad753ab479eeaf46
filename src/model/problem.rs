//! An error for a person: what happened, why, and what to do next.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProblemKind {
    Failed,
    BadInput,
    Refused,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub kind: ProblemKind,
    /// Stable, for scripts.
    pub code: &'static str,
    pub message: String,
    pub cause: Option<String>,
    pub hint: Option<String>,
}

impl Problem {
    fn new(kind: ProblemKind, code: &'static str, message: String) -> Self {
        Self { kind, code, message, cause: None, hint: None }
    }

    pub fn failed(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(ProblemKind::Failed, code, message.into())
    }

    pub fn bad_input(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(ProblemKind::BadInput, code, message.into())
    }

    pub fn refused(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(ProblemKind::Refused, code, message.into())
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
