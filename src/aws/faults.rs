//! Sorts the SDK's errors by what can be done about them.

use std::error::Error;

use aws_smithy_runtime_api::client::{orchestrator::HttpResponse, result::SdkError};
use aws_smithy_types::error::metadata::ProvideErrorMetadata;

use super::regions::{UNKNOWN_KEYS, is_opt_in};
use crate::model::{Fault, FaultKind, Renewal};

/// What a hint needs to know about this connection.
#[derive(Clone, Default)]
pub(super) struct Advice {
    pub profile: String,
    pub credentials: KeyHolder,
    /// What refit can offer to do when the credentials lapse.
    pub renewal: Option<Renewal>,
    /// Empty for AWS itself.
    pub endpoint: String,
    pub region: String,
    /// Whether another region has accepted the credentials.
    pub accepted_elsewhere: bool,
}

/// Where the credentials come from, which decides how they are renewed.
#[derive(Clone, Default)]
pub(super) enum KeyHolder {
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

impl KeyHolder {
    fn absence(&self) -> String {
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
                "sign in with `aws login --profile {name}` or `aws sso login --profile {name}`, or choose another profile"
            ),
            Self::StoredKeys(name) => format!(
                "the keys are stored under profile {name}: replace them, as with `aws configure --profile {name}`"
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

fn export_hint(profile: &str) -> String {
    format!(
        "run `eval \"$(aws configure export-credentials --profile {profile} --format env)\"`, \
         then refit with AWS_PROFILE={profile} in place of --profile, which keeps the profile's guards"
    )
}

impl Advice {
    fn hint(&self, fault: &Fault, renewal: Option<&Renewal>) -> Option<String> {
        let Self { region, accepted_elsewhere, .. } = self;
        let unknown_keys =
            UNKNOWN_KEYS.iter().any(|code| fault.code.starts_with(code) || fault.message.contains(code));
        if !unknown_keys || !is_opt_in(region) {
            return self.remedy(fault, renewal);
        }
        let doubt = format!("{region} may not be enabled for this account");
        Some(match self.remedy(fault, renewal).filter(|_| !accepted_elsewhere) {
            Some(remedy) => format!("{doubt}; if it is, {remedy}"),
            None => doubt,
        })
    }

    fn remedy(&self, fault: &Fault, renewal: Option<&Renewal>) -> Option<String> {
        Some(match fault.kind {
            FaultKind::Denied => match (fault.denied_by(), fault.missing_permission()) {
                (Some(policy), action) => format!(
                    "allowing {action} in IAM cannot lift {policy}; ask whoever manages that, or use another profile or region"
                ),
                (None, action) => format!("ask for {action} in your IAM policy, or use another profile"),
            },
            FaultKind::Throttled => "the account's rate limit is used up; try again shortly".to_owned(),
            FaultKind::SignIn => match renewal {
                Some(Renewal::Login(arguments)) => format!("sign in with `{}`", Renewal::command(arguments)),
                Some(Renewal::MfaCode(_)) => {
                    format!(
                        "refit asks for the code on a terminal; for a script, first {}",
                        export_hint(&self.profile)
                    )
                }
                _ if fault.message.contains("sts:AssumeRole") => {
                    "check the role's trust policy, and that its source may call sts:AssumeRole".to_owned()
                }
                _ => self.credentials.renewal(),
            },
            FaultKind::Unreachable if self.endpoint.is_empty() => {
                "check the network, any proxy, and the region's name".to_owned()
            }
            FaultKind::Unreachable => format!(
                "check that {} is up; it comes from --endpoint-url or AWS_ENDPOINT_URL",
                self.endpoint
            ),
            FaultKind::Refused if fault.message.starts_with("The filter ") => {
                "a filter takes EC2's names, such as instance-type or tag:Env; \
                 `aws ec2 describe-instances help` lists them"
                    .to_owned()
            }
            _ => return None,
        })
    }
}

pub(super) fn translate<E>(action: &'static str, error: &SdkError<E, HttpResponse>, advice: &Advice) -> Fault
where
    E: ProvideErrorMetadata + Error + 'static,
{
    let causes = || std::iter::successors(Some(error as &(dyn Error + 'static)), |error| (*error).source());
    let root_cause = causes().last().map(ToString::to_string).unwrap_or_default();
    let code = error.code().unwrap_or_default();
    let endpoint = if advice.endpoint.is_empty() { "AWS" } else { &advice.endpoint };
    let trouble = causes().find_map(|cause| cause.downcast_ref::<Trouble>());
    let (kind, message) = match (error, trouble) {
        (_, Some(trouble)) if trouble.message.is_empty() => (trouble.kind, advice.credentials.absence()),
        (_, Some(trouble)) => (trouble.kind, trouble.message.clone()),
        (SdkError::ServiceError(reply), _) => {
            let status = reply.raw().status().as_u16();
            let message = error
                .message()
                .map_or_else(|| format!("{endpoint} answered {action} with HTTP {status}"), without_request);
            (classify(code, &message, status), message)
        }
        (SdkError::ConstructionFailure(_), _) => (FaultKind::Refused, root_cause),
        // The first call's time limit covers fetching the credentials too.
        (SdkError::TimeoutError(_), _)
            if action.starts_with("sts:")
                && matches!(advice.credentials, KeyHolder::ProfileWithProcess(_)) =>
        {
            (
                FaultKind::SignIn,
                format!("the profile's credential_process, or {endpoint}, did not answer in time"),
            )
        }
        (SdkError::TimeoutError(_), _) => {
            (FaultKind::Unreachable, format!("{endpoint} did not answer in time"))
        }
        _ => (FaultKind::Unreachable, format!("no reply from {endpoint}: {root_cause}")),
    };
    let fault = Fault { code: code.to_owned(), ..Fault::new(kind, action, message) };
    let renewal = trouble.map_or(&advice.renewal, |trouble| &trouble.renewal);
    Fault { hint: advice.hint(&fault, renewal.as_ref()), ..fault }
}

/// A signature error goes on to quote the request as AWS saw it, session token included.
pub(super) fn without_request(message: &str) -> String {
    message.split("The Canonical String").next().unwrap_or_default().trim_end().to_owned()
}

fn classify(code: &str, message: &str, status: u16) -> FaultKind {
    match code.trim_end_matches("Exception") {
        "UnauthorizedOperation" | "AccessDenied" => FaultKind::Denied,
        "RequestLimitExceeded" | "Throttling" | "TooManyRequests" | "RequestThrottled" => {
            FaultKind::Throttled
        }
        "AuthFailure"
        | "RequestExpired"
        | "ExpiredToken"
        | "InvalidClientTokenId"
        | "InvalidSignature"
        | "SignatureDoesNotMatch"
        | "UnrecognizedClient" => FaultKind::SignIn,
        // Sent as HTTP 500, yet a plain refusal.
        code if code.starts_with("Insufficient") && code.ends_with("Capacity") => FaultKind::NoCapacity,
        "IncorrectInstanceState" | "IncorrectState" => FaultKind::WrongState,
        "Client" if message.contains("is being modified") => FaultKind::WrongState,
        "ConcurrentTagAccess" => FaultKind::Lagging,
        "InvalidParameterValue" if message.contains("LaunchPlan instance type does not match") => {
            FaultKind::Lagging
        }
        // So it says for a while of one that has just been made.
        "InvalidParameterValue" if message.contains("Invalid IAM Instance Profile") => FaultKind::Lagging,
        "ValidationError" if message.contains("does not exist") => FaultKind::NotFound,
        "InvalidAMIID.Unavailable" => FaultKind::NotFound,
        code if code.ends_with("NotFound") || code.starts_with("InvalidInstanceType") => FaultKind::NotFound,
        _ if status == 429 => FaultKind::Throttled,
        _ if status >= 500 => FaultKind::Unavailable,
        _ => FaultKind::Refused,
    }
}

/// Why there are no credentials.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub(super) struct Trouble {
    pub kind: FaultKind,
    /// Empty if none are configured at all.
    pub message: String,
    pub renewal: Option<Renewal>,
    pub wrong_code: bool,
}

impl From<Fault> for Trouble {
    fn from(fault: Fault) -> Self {
        let kind = if fault.is_loss_of_contact() { fault.kind } else { FaultKind::SignIn };
        Self { kind, ..Self::new(format!("the credentials could not be loaded: {fault}")) }
    }
}

impl Trouble {
    pub fn new(message: String) -> Self {
        Self { kind: FaultKind::SignIn, message, renewal: None, wrong_code: false }
    }
}
