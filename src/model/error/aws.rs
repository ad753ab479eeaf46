//! A call to AWS that failed, sorted by what the caller can do about it.

use std::fmt;

use crate::model::{Error, ErrorCode, Remedy};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AwsErrorKind {
    Denied,
    Throttled,
    /// Credentials are missing, wrong or expired.
    SignIn,
    /// No reply came. A write may still have taken effect.
    Unreachable,
    /// What came is not a whole reply from AWS. A write may still have taken effect.
    Garbled,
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
pub struct AwsError {
    pub kind: AwsErrorKind,
    /// The IAM action, such as `ec2:StopInstances`. Empty if there was no call.
    pub action: &'static str,
    /// AWS's error code. Empty when there was no reply.
    pub code: String,
    pub message: String,
    pub hint: Option<Remedy>,
}

impl AwsError {
    pub fn new(kind: AwsErrorKind, action: &'static str, message: impl Into<String>) -> Self {
        Self { kind, action, code: String::new(), message: message.into(), hint: None }
    }

    /// For a question that refit did not put to AWS, or could not answer from the reply.
    pub fn local(message: impl Into<String>) -> Self {
        Self::new(AwsErrorKind::Refused, "", message)
    }

    pub fn may_have_taken_effect(&self) -> bool {
        matches!(self.kind, AwsErrorKind::Unreachable | AwsErrorKind::Garbled | AwsErrorKind::Unavailable)
    }

    /// Whether this says nothing about the request, only that refit cannot get through.
    pub fn is_loss_of_contact(&self) -> bool {
        use AwsErrorKind::{Garbled, SignIn, Throttled, Unreachable};
        matches!(self.kind, Unreachable | Garbled | Throttled | SignIn)
    }

    pub fn is_expiry(&self) -> bool {
        self.code.starts_with("ExpiredToken") || self.code == "RequestExpired"
    }

    /// EC2's answer to a client token that has launched an instance with other parameters.
    pub fn is_token_in_use(&self) -> bool {
        self.code == "IdempotentParameterMismatch"
    }

    /// The IAM action that a denial is about. It can be one that the call depends on, such as `iam:PassRole`.
    pub fn missing_permission(&self) -> &str {
        // EC2 reads the parameter behind `resolve:ssm:` with the caller's rights, and names no action.
        if self.code == "SsmAccessDenied" {
            return "ssm:GetParameters";
        }
        let named =
            self.message.split_once("to perform: ").and_then(|(_, rest)| rest.split_whitespace().next());
        named.map(|action| action.trim_end_matches('.')).filter(|it| it.contains(':')).unwrap_or(self.action)
    }

    /// The policy that AWS blames for a denial, if it is one that a further grant cannot overrule.
    pub fn denied_by(&self) -> Option<&'static str> {
        let policies = [
            ("service control policy", "a service control policy"),
            ("resource control policy", "a resource control policy"),
            ("permissions boundary", "a permissions boundary"),
            ("session policy", "a session policy"),
            ("VPC endpoint policy", "a VPC endpoint policy"),
            ("explicit deny", "an explicit deny"),
        ];
        let blamed = policies.into_iter().find(|(words, _)| self.message.contains(words));
        blamed.filter(|_| self.kind == AwsErrorKind::Denied).map(|(_, policy)| policy)
    }

    /// A few words, for a line that has other things to say.
    pub fn brief(&self) -> String {
        match self.kind {
            AwsErrorKind::Denied => match self.denied_by() {
                Some(policy) => format!("{} is denied by {policy}", self.missing_permission()),
                None => format!("{} is denied", self.missing_permission()),
            },
            AwsErrorKind::Unreachable => format!("{} got no reply", self.action),
            AwsErrorKind::Garbled => format!("{} got a garbled reply", self.action),
            _ if self.action.is_empty() => self.message.clone(),
            _ if self.code.is_empty() => format!("{} failed", self.action),
            _ => format!("{} failed with {}", self.action, self.code),
        }
    }

    /// `doing` completes "cannot …".
    pub fn to_error(&self, doing: &str) -> Error {
        let code = match self.kind {
            AwsErrorKind::Denied => ErrorCode::Denied,
            AwsErrorKind::Throttled => ErrorCode::Throttled,
            AwsErrorKind::SignIn => ErrorCode::Credentials,
            AwsErrorKind::Unreachable => ErrorCode::Unreachable,
            _ => ErrorCode::Aws,
        };
        let mut error = Error::failed(code, format!("cannot {doing}")).cause(self.to_string());
        error.hint.clone_from(&self.hint);
        error
    }
}

impl fmt::Display for AwsError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            // AWS's own text ends in a long encoded message that helps nobody here.
            AwsErrorKind::Denied => write!(out, "{} ({})", self.brief(), self.code),
            _ if self.code.is_empty() => out.write_str(&self.message),
            _ => write!(out, "{}: {}", self.code, self.message),
        }
    }
}

impl From<Error> for AwsError {
    fn from(error: Error) -> Self {
        Self { hint: error.hint.clone(), ..Self::local(error.brief()) }
    }
}
