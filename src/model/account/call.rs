//! What became of a call to AWS, as the call log and `doctor` show it.

use std::time::Duration;

use jiff::Timestamp;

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
    /// With the policy to blame, if a further grant cannot overrule it.
    Denied(Option<&'static str>),
    /// The call did not get through, for this reason.
    Failed(String),
    /// It could not be tried, or the answer does not tell. With the reason.
    Unknown(String),
}
