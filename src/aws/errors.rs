//! Sorts the SDK's errors by what can be done about them.

use std::error::Error;

use aws_smithy_runtime_api::client::{orchestrator::HttpResponse, result::SdkError};
use aws_smithy_types::error::metadata::{ErrorMetadata, ProvideErrorMetadata};

use super::{
    hints::{CredentialSource, Hints},
    replies::Garbled,
};
use crate::model::{AwsError, AwsErrorKind, Remedy, Renewal};

/// The error type of any of the SDK's operations.
pub(super) trait ServiceError: ProvideErrorMetadata + Error + Send + 'static {}

impl<E: ProvideErrorMetadata + Error + Send + 'static> ServiceError for E {}

/// The error of any operation, with the service's part cut down to its code and message.
pub(super) type CallError = SdkError<ErrorMetadata, HttpResponse>;

pub(super) fn erase<E: ServiceError>(error: SdkError<E, HttpResponse>) -> CallError {
    error.map_service_error(|it| it.meta().clone())
}

pub(super) fn translate(action: &'static str, sdk_error: &CallError, hints: &Hints) -> AwsError {
    let code = sdk_error.code().unwrap_or_default();
    let endpoint = if hints.endpoint.is_empty() { "AWS" } else { &hints.endpoint };
    let sign_in = find_cause::<SignInError>(sdk_error);
    let status = sdk_error.raw_response().map_or(0, |reply| reply.status().as_u16());
    let answered = format!("{endpoint} answered {action} with HTTP {status}");
    let runs_process =
        action.starts_with("sts:") && matches!(hints.credentials, CredentialSource::ProfileWithProcess(_));
    let (kind, message) = match (sdk_error, sign_in) {
        (_, Some(sign_in)) if sign_in.message.is_empty() => {
            (sign_in.kind, hints.credentials.missing_message())
        }
        (_, Some(sign_in)) => (sign_in.kind, sign_in.message.clone()),
        (SdkError::ServiceError(_), _) if !code.is_empty() => {
            let message = sdk_error.message().map_or(answered, without_request);
            (classify(code, &message, status), message)
        }
        _ if matches!(sdk_error, SdkError::ServiceError(_)) || find_cause::<Garbled>(sdk_error).is_some() => {
            (AwsErrorKind::Garbled, format!("{answered}, but {Garbled}"))
        }
        (SdkError::ConstructionFailure(_), _) => (AwsErrorKind::Refused, root_cause(sdk_error)),
        // The first call's time limit covers fetching the credentials too.
        (SdkError::TimeoutError(_), _) if runs_process => {
            let message = format!("the profile's credential_process, or {endpoint}, did not answer in time");
            (AwsErrorKind::SignIn, message)
        }
        (SdkError::TimeoutError(_), _) => {
            (AwsErrorKind::Unreachable, format!("{endpoint} did not answer in time"))
        }
        _ => (AwsErrorKind::Unreachable, format!("no reply from {endpoint}: {}", root_cause(sdk_error))),
    };
    let error = AwsError { code: code.to_owned(), ..AwsError::new(kind, action, message) };
    let renewal = sign_in.map_or(&hints.renewal, |sign_in| &sign_in.renewal);
    AwsError { hint: hints.hint(&error, renewal.as_ref()).map(Remedy::from), ..error }
}

/// The first error of this type in the chain of sources.
pub(super) fn find_cause<'a, T: Error + 'static>(error: &'a (dyn Error + 'static)) -> Option<&'a T> {
    error.downcast_ref().or_else(|| find_cause(error.source()?))
}

pub(super) fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

/// A signature error goes on to quote the request as AWS saw it, session token included.
pub(super) fn without_request(message: &str) -> String {
    message.split("The Canonical String").next().unwrap_or_default().trim_end().to_owned()
}

/// Throttling is known by its code: CloudFormation sends it with status 400, and EC2 with 503.
const THROTTLING: [&str; 4] = ["RequestLimitExceeded", "Throttling", "TooManyRequests", "RequestThrottled"];

/// For a reply that the SDK is about to retry, and so will not show.
pub(super) fn is_throttling(reply: &HttpResponse) -> bool {
    let status = reply.status();
    let body = || String::from_utf8_lossy(reply.body().bytes().unwrap_or_default());
    status.as_u16() == 429 || (!status.is_success() && THROTTLING.iter().any(|code| body().contains(code)))
}

fn classify(code: &str, message: &str, status: u16) -> AwsErrorKind {
    match code.trim_end_matches("Exception") {
        "UnauthorizedOperation" | "AccessDenied" | "SsmAccessDenied" => AwsErrorKind::Denied,
        code if THROTTLING.contains(&code) => AwsErrorKind::Throttled,
        "AuthFailure"
        | "RequestExpired"
        | "ExpiredToken"
        | "InvalidAccessKeyId"
        | "InvalidClientTokenId"
        | "InvalidSignature"
        | "SignatureDoesNotMatch"
        | "UnrecognizedClient" => AwsErrorKind::SignIn,
        // EC2 sends it as HTTP 500, but the call had no effect.
        code if code.starts_with("Insufficient") && code.ends_with("Capacity") => AwsErrorKind::NoCapacity,
        "IncorrectInstanceState" | "IncorrectState" => AwsErrorKind::WrongState,
        "Client" if message.contains("is being modified") => AwsErrorKind::WrongState,
        "InvalidTarget" if message.contains("not in a running state") => AwsErrorKind::WrongState,
        "ValidationError"
            if ["is not in InService", "is not in Standby"].iter().any(|it| message.contains(it)) =>
        {
            AwsErrorKind::WrongState
        }
        "ConcurrentTagAccess" | "ScalingActivityInProgress" | "ResourceContention" => AwsErrorKind::Lagging,
        // A volume takes one snapshot every 15 seconds, and a backup job may just have had its turn.
        "SnapshotCreationPerVolumeRateExceeded" => AwsErrorKind::Lagging,
        "InvalidParameterValue" if message.contains("LaunchPlan instance type does not match") => {
            AwsErrorKind::Lagging
        }
        // EC2 says this for a while about a profile that has just been created.
        "InvalidParameterValue" if message.contains("Invalid IAM Instance Profile") => AwsErrorKind::Lagging,
        "ValidationError" if message.contains("does not exist") => AwsErrorKind::NotFound,
        "InvalidAMIID.Unavailable" => AwsErrorKind::NotFound,
        code if code.ends_with("NotFound") || code.starts_with("InvalidInstanceType") => {
            AwsErrorKind::NotFound
        }
        _ if status == 429 => AwsErrorKind::Throttled,
        _ if status >= 500 || status == 408 => AwsErrorKind::Unavailable,
        _ => AwsErrorKind::Refused,
    }
}

/// Why there are no credentials.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub(super) struct SignInError {
    pub kind: AwsErrorKind,
    /// Empty if none are configured at all.
    pub message: String,
    pub renewal: Option<Renewal>,
    pub wrong_code: bool,
}

impl From<AwsError> for SignInError {
    fn from(error: AwsError) -> Self {
        let kind = if error.is_loss_of_contact() { error.kind } else { AwsErrorKind::SignIn };
        Self { kind, ..Self::new(format!("the credentials could not be loaded: {error}")) }
    }
}

impl SignInError {
    pub fn new(message: String) -> Self {
        Self { kind: AwsErrorKind::SignIn, message, renewal: None, wrong_code: false }
    }
}
