//! What it takes to sign in to a profile again.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Renewal {
    /// These arguments to `aws`.
    Login(Vec<String>),
    /// A code from the MFA device with this serial.
    MfaCode(String),
    /// Something that refit cannot do for the operator.
    Elsewhere,
}

/// A profile that cannot be used until the operator acts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SignedOut {
    pub profile: String,
    pub renewal: Renewal,
    /// Whether AWS refused the last code.
    pub wrong_code: bool,
}

impl Renewal {
    /// The command as one would type it.
    pub fn command(arguments: &[String]) -> String {
        format!("aws {}", shlex::try_join(arguments.iter().map(String::as_str)).unwrap_or_default())
    }
}

/// Six digits.
#[derive(Clone, PartialEq, Eq)]
pub struct MfaCode(String);

impl MfaCode {
    /// Authenticators show the digits in groups.
    pub fn parse(typed: &str) -> Option<Self> {
        let digits: String = typed.split_whitespace().collect();
        (digits.len() == 6 && digits.bytes().all(|digit| digit.is_ascii_digit())).then_some(Self(digits))
    }

    pub fn digits(&self) -> &str {
        &self.0
    }
}
