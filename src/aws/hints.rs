//! What to tell the operator to do about a call that failed.

use std::borrow::Cow;

use super::regions::{UNKNOWN_KEYS, is_opt_in};
use crate::model::{AwsError, AwsErrorKind, Renewal};

/// What a hint needs to know about this connection.
#[derive(Clone, Default)]
pub(super) struct Hints {
    pub profile: String,
    pub credentials: CredentialSource,
    /// What refit can offer to do when the credentials expire.
    pub renewal: Option<Renewal>,
    /// Empty for AWS itself.
    pub endpoint: String,
    pub region: String,
    /// Whether another region has accepted the credentials.
    pub accepted_elsewhere: bool,
}

/// Where the credentials come from, which decides how they are renewed.
#[derive(Clone, Default)]
pub(super) enum CredentialSource {
    EnvironmentKeys,
    Profile(String),
    /// Keys in the AWS files under this profile, which no login renews.
    StoredKeys(String),
    /// A profile with `credential_process`, whose prompts the SDK swallows.
    ProfileWithProcess(String),
    /// Whatever the SDK's search finds.
    #[default]
    Searched,
}

impl CredentialSource {
    pub fn missing_message(&self) -> String {
        match self {
            Self::Profile(name) | Self::StoredKeys(name) | Self::ProfileWithProcess(name) => {
                format!("profile {name} has no credentials")
            }
            Self::EnvironmentKeys | Self::Searched => {
                "no credentials were found in the environment or in ~/.aws".to_owned()
            }
        }
    }

    fn renewal(&self) -> String {
        match self {
            Self::EnvironmentKeys => {
                "the keys come from AWS_ACCESS_KEY_ID and its companions: renew or unset them, or pass --profile"
                    .to_owned()
            }
            Self::Profile(name) => format!(
                "sign in with `aws login --profile {0}` or `aws sso login --profile {0}`, or choose another profile", quoted(name)
            ),
            Self::StoredKeys(name) => format!(
                "the keys are stored under profile {name}: replace them, as with `aws configure --profile {}`", quoted(name)
            ),
            Self::ProfileWithProcess(name) => format!(
                "run the profile's credential_process by hand; if it prompts, which refit cannot show, {}", export_hint(name)
            ),
            Self::Searched => "sign in with `aws login` or `aws sso login`, or choose credentials with --profile; \
                               `refit --demo` needs none"
                .to_owned(),
        }
    }
}

/// For a command to paste.
pub(super) fn quoted(word: &str) -> Cow<'_, str> {
    shlex::try_quote(word).unwrap_or_default()
}

/// Whether an error's text says that the clock is wrong. The code alone does not: the services
/// share theirs with a wrong secret key.
pub(super) fn is_clock_skew(error: &str) -> bool {
    ["Signature expired", "Signature not yet current", "RequestTimeTooSkewed", "RequestInTheFuture"]
        .iter()
        .any(|words| error.contains(words))
}

/// For a certificate that was refused.
fn certificate_hint(message: &str) -> Option<&'static str> {
    let (_, reason) = message.split_once("invalid peer certificate: ")?;
    let is_out_of_date =
        reason.starts_with("certificate expired") || reason.starts_with("certificate not valid yet");
    Some(if is_out_of_date {
        "check this machine's clock; if it is right, the certificate of the server or proxy is out of date"
    } else if reason.starts_with("certificate not valid for name") {
        "check the endpoint and any proxy: the certificate is for another host"
    } else if reason.contains("CaUsedAsEndEntity") {
        "the server shows an authority's own certificate, which refit does not accept; give it one that the authority has signed"
    } else {
        "if a proxy inspects TLS, name a PEM file with its authority's certificate in AWS_CA_BUNDLE, or in the profile's ca_bundle"
    })
}

fn export_hint(profile: &str) -> String {
    let profile = quoted(profile);
    format!(
        "run `eval \"$(aws configure export-credentials --profile {profile} --format env)\"`, \
         then refit with AWS_PROFILE={profile} in place of --profile, which keeps the profile's guards"
    )
}

impl Hints {
    pub fn hint(&self, error: &AwsError, renewal: Option<&Renewal>) -> Option<String> {
        let cause = format!("{}: {}", error.code, error.message);
        if is_clock_skew(&cause) {
            return Some("this machine's clock is wrong: set it to within 5 minutes of the true time".into());
        }
        if let Some(hint) = certificate_hint(&error.message) {
            return Some(hint.to_owned());
        }
        let mut hint = self.regional_hint(error, renewal)?;
        // EC2 gives the same error for a wrong clock as for keys that are wrong or have expired.
        if ["AuthFailure", "RequestExpired"].contains(&error.code.as_str()) {
            hint += "; EC2 also says this when this machine's clock is wrong";
        }
        Some(hint)
    }

    fn regional_hint(&self, error: &AwsError, renewal: Option<&Renewal>) -> Option<String> {
        let Self { region, accepted_elsewhere, .. } = self;
        let unknown_keys =
            UNKNOWN_KEYS.iter().any(|code| error.code.starts_with(code) || error.message.contains(code));
        if !unknown_keys || !is_opt_in(region) {
            return self.remedy(error, renewal);
        }
        let doubt = format!("{region} may not be enabled for this account");
        Some(match self.remedy(error, renewal).filter(|_| !accepted_elsewhere) {
            Some(remedy) => format!("{doubt}; if it is, {remedy}"),
            None => doubt,
        })
    }

    fn remedy(&self, error: &AwsError, renewal: Option<&Renewal>) -> Option<String> {
        let Self { profile, endpoint, .. } = self;
        Some(match error.kind {
            AwsErrorKind::Denied => match (error.denied_by(), error.missing_permission()) {
                (Some(policy), action) => format!(
                    "allowing {action} in IAM cannot lift {policy}; ask whoever manages that, or use another profile or region"
                ),
                (None, action) => format!("ask for {action} in your IAM policy, or use another profile"),
            },
            AwsErrorKind::Throttled => "the account's rate limit is used up; try again shortly".to_owned(),
            AwsErrorKind::SignIn => match renewal {
                Some(Renewal::Login(arguments)) => format!("sign in with `{}`", Renewal::command(arguments)),
                Some(Renewal::MfaCode(_)) => {
                    format!(
                        "refit asks for the code on a terminal; for a script, first {}",
                        export_hint(profile)
                    )
                }
                _ if error.message.contains("sts:AssumeRole") => {
                    "check the role's trust policy, and that its source may call sts:AssumeRole".to_owned()
                }
                _ => self.credentials.renewal(),
            },
            AwsErrorKind::Unreachable if endpoint.is_empty() => {
                "check the network, any proxy, and the region's name".to_owned()
            }
            AwsErrorKind::Unreachable => {
                format!("check that {endpoint} is up; it comes from --endpoint-url or AWS_ENDPOINT_URL")
            }
            AwsErrorKind::Garbled if endpoint.is_empty() => {
                "a proxy or a sign-in page may be answering in AWS's place; check the network".to_owned()
            }
            AwsErrorKind::Garbled => {
                "check that the endpoint is an AWS API, and any proxy in front of it".to_owned()
            }
            AwsErrorKind::Refused if error.message.starts_with("The filter ") => {
                "a filter takes EC2's names, such as instance-type or tag:Env; \
                 `aws ec2 describe-instances help` lists them"
                    .to_owned()
            }
            _ => return None,
        })
    }
}
