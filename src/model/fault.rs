//! A call to AWS that failed, sorted by what the caller can do about it.

use std::{fmt, time::Duration};

use jiff::Timestamp;

use super::Problem;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    Denied,
    Throttled,
    /// Credentials are missing, wrong or expired.
    SignIn,
    /// No reply came. A write may still have taken effect.
    Unreachable,
    /// The service itself failed. A write may still have taken effect.
    Unavailable,
    NoCapacity,
    /// The resource is not in a state that allows the call.
    WrongState,
    /// AWS has not caught up with an earlier write.
    Lagging,
    NotFound,
    Refused,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub kind: FaultKind,
    /// The IAM action, such as `ec2:StopInstances`.
    pub action: &'static str,
    /// AWS's error code. Empty when there was no reply.
    pub code: String,
    pub message: String,
    pub hint: Option<String>,
}

impl Fault {
    pub fn new(kind: FaultKind, action: &'static str, message: impl Into<String>) -> Self {
        Self { kind, action, code: String::new(), message: message.into(), hint: None }
    }

    pub fn may_have_taken_effect(&self) -> bool {
        matches!(self.kind, FaultKind::Unreachable | FaultKind::Unavailable)
    }

    /// Whether this says nothing about the request, only that refit cannot get through.
    pub fn is_loss_of_contact(&self) -> bool {
        matches!(self.kind, FaultKind::Unreachable | FaultKind::Throttled | FaultKind::SignIn)
    }

    pub fn is_expiry(&self) -> bool {
        self.code.starts_with("ExpiredToken") || self.code == "RequestExpired"
    }

    /// The IAM action that a denial is about. It can be one that the call depends on, such as `iam:PassRole`.
    pub fn missing_permission(&self) -> &str {
        let named =
            self.message.split_once("to perform: ").and_then(|(_, rest)| rest.split_whitespace().next());
        named.map(|action| action.trim_end_matches('.')).filter(|it| it.contains(':')).unwrap_or(self.action)
    }

    /// A few words, for a line that has other things to say.
    pub fn brief(&self) -> String {
        match self.kind {
            FaultKind::Denied => format!("{} is denied", self.missing_permission()),
            FaultKind::Unreachable => format!("{} got no reply", self.action),
            _ if self.code.is_empty() => format!("{} failed", self.action),
            _ => format!("{} failed with {}", self.action, self.code),
        }
    }

    /// `doing` completes "cannot …".
    pub fn problem(&self, doing: &str) -> Problem {
        let code = match self.kind {
            FaultKind::Denied => "denied",
            FaultKind::Throttled => "throttled",
            FaultKind::SignIn => "credentials",
            FaultKind::Unreachable => "unreachable",
            _ => "aws",
        };
        let mut problem = Problem::failed(code, format!("cannot {doing}")).cause(self.to_string());
        problem.hint.clone_from(&self.hint);
        problem
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            // AWS's own text ends in a long encoded message that helps nobody here.
            FaultKind::Denied => write!(out, "{} is denied ({})", self.missing_permission(), self.code),
            _ if self.code.is_empty() => out.write_str(&self.message),
            _ => write!(out, "{}: {}", self.code, self.message),
        }
    }
}

/// One call to AWS, as the call log shows it. It holds no parameters and no reply.
#[derive(Clone, Debug, PartialEq)]
pub struct ApiCall {
    pub at: Timestamp,
    pub action: &'static str,
    pub took: Duration,
    pub request_id: Option<String>,
    pub error: Option<String>,
}

/// Whether the credentials may make one kind of call.
#[derive(Clone, Debug, PartialEq)]
pub struct Permission {
    pub action: &'static str,
    pub needed_for: &'static str,
    pub access: Access,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Access {
    Allowed,
    Denied,
    /// With the reason.
    Unknown(String),
}
