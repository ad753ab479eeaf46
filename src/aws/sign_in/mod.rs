//! Asks STS whose the credentials are, and makes the clients that use them.

mod chain;
mod credentials;
mod discovery;
mod files;
mod http;
mod keyring;
mod mfa;
mod sdk_files;
mod settings;
mod source;

use std::{io::IsTerminal, sync::Arc, time::Duration};

use aws_config::{Region, SdkConfig, identity::IdentityCache};
use aws_credential_types::provider::SharedCredentialsProvider;
use aws_smithy_types::timeout::TimeoutConfig;

use self::credentials::{KeyCache, Provider};
use super::{
    Bucket, CallLog, Pacer, Reader, WriteAccess,
    calls::Caller,
    hints::{CredentialSource, Hints},
    services::ReadClients,
};
use crate::model::{Error, ErrorCode, Identity, Renewal, Scope, SignedOut};
pub use discovery::{ENVIRONMENT_KEYS, spare_regions};
pub use keyring::Keyring;
pub use settings::settings_digest;
pub use source::{Profile, SignIn, Source, aws_files, profiles};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);
/// Covers a full page of instances on a slow line. The SDK's own limit is five minutes.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(30);
/// The first call has a short timeout, so that a dead endpoint is reported promptly.
const IDENTITY_TIMEOUT: Duration = Duration::from_secs(12);
/// On a terminal, a `credential_process` may wait for the operator's approval in a browser.
const APPROVAL_TIMEOUT: Duration = Duration::from_mins(1);

pub struct Connection {
    pub identity: Identity,
    pub reader: Reader,
    /// `None` in read-only mode.
    pub write_access: Option<WriteAccess>,
}

/// Credentials whose account is known. They serve any number of regions with no further call.
#[derive(Clone)]
pub struct SignedIn {
    config: SdkConfig,
    identity: Identity,
    caller: Caller,
    writable: bool,
}

impl SignedIn {
    pub fn read_only(self) -> Self {
        Self { writable: false, ..self }
    }

    pub fn in_region(&self, region: &str) -> Result<Self, Error> {
        let mut moved = self.clone();
        if *self.identity.scope.region != *region {
            moved.identity.scope.region = check_region(region.to_owned())?.into();
            moved.identity.region_source = "--region".into();
            moved.caller.hints =
                Hints { region: region.to_owned(), accepted_elsewhere: true, ..moved.caller.hints };
            moved.caller.scope = moved.identity.scope.clone();
            moved.config = moved.config.into_builder().region(Region::new(region.to_owned())).build();
        }
        Ok(moved)
    }

    pub fn region(&self) -> &str {
        &self.identity.scope.region
    }

    pub fn bucket(&self, name: &str) -> Bucket {
        Bucket::new(name, &self.config, self.caller.clone(), self.identity.cloud().is_empty())
    }

    pub fn connect(&self) -> Connection {
        let Self { config, identity, caller, writable } = self;
        Connection {
            identity: identity.clone(),
            reader: Reader(ReadClients::new(config, caller.clone())),
            write_access: writable.then(|| WriteAccess::new(config, Arc::new(caller.clone()))),
        }
    }
}

pub async fn sign_in(
    source: &Source,
    log: &CallLog,
    pacer: &Pacer,
    keyring: &Keyring,
) -> Result<SignedIn, Error> {
    let mut origin = None;
    let (config, mut identity, hints) = match source {
        Source::Given { config, identity, region } => ready_made(config, identity, region.as_deref()),
        Source::Builtin { profiles, choice, .. } => {
            let (config, identity) = source::builtin(profiles, choice)?;
            ready_made(config, identity, choice.region.as_deref())
        }
        Source::Environment(choice) => {
            let found = discovery::load(choice).await?;
            origin = Some(found.origin);
            (found.config, found.identity, found.hints)
        }
    };
    let region = check_region(config.region().map(Region::to_string).unwrap_or_default())?;
    identity.endpoint = check_endpoint(discovery::ec2_endpoint(&config).unwrap_or_default())?;
    let hints = Hints { endpoint: identity.endpoint.clone(), region: region.clone(), ..hints };
    let timeouts = || TimeoutConfig::builder().connect_timeout(CONNECT_TIMEOUT);
    let usual = timeouts().operation_attempt_timeout(ATTEMPT_TIMEOUT);
    let mut config = config.into_builder().timeout_config(usual.build()).build();

    let attended = matches!(hints.credentials, CredentialSource::ProfileWithProcess(_))
        && std::io::stdin().is_terminal();
    let mut own_keys = None;
    // Until the account is known there is no bucket to share, and one profile must not slow another.
    let mut caller =
        Caller { log: log.clone(), hints, pacer: Pacer::default(), scope: Scope::default(), observer: None };
    if let Some(origin) = origin {
        let renewal = caller.hints.renewal.clone().unwrap_or(Renewal::Elsewhere);
        let on_expiry = SignedOut { profile: identity.profile.clone(), renewal, wrong_code: false };
        let keys =
            Arc::new(KeyCache::new(origin, on_expiry, config.clone(), caller.clone(), keyring.clone()));
        let provider = SharedCredentialsProvider::new(Provider(keys.clone()));
        let uncached = config.into_builder().identity_cache(IdentityCache::no_cache());
        config = uncached.credentials_provider(provider).build();
        caller.observer = Some(keys.clone());
        own_keys = Some(keys);
    }

    let first = timeouts().operation_timeout(if attended { APPROVAL_TIMEOUT } else { IDENTITY_TIMEOUT });
    let sts = aws_sdk_sts::config::Builder::from(&config).timeout_config(first.build());
    let sts = aws_sdk_sts::Client::from_conf(sts.interceptor(super::replies::ReplyCheck).build());
    let reply = caller.call("sts:GetCallerIdentity", sts.get_caller_identity().send()).await;
    let not_aws = "check that the endpoint is an AWS API";
    let reply = reply.map_err(|aws_error| {
        let mut error = aws_error.to_error("sign in to AWS");
        if !identity.endpoint.is_empty() {
            error.hint.get_or_insert_with(|| not_aws.into());
        }
        error
    })?;
    let account = super::present(reply.account).ok_or_else(|| {
        Error::failed(ErrorCode::Aws, "cannot sign in to AWS").cause("STS named no account").hint(not_aws)
    })?;
    own_keys.iter().for_each(|keys| keys.bind_to(&account));
    identity.scope = Scope { account: account.into(), region: region.into() };
    identity.arn = reply.arn.unwrap_or_default();
    let caller = Caller { pacer: pacer.clone(), scope: identity.scope.clone(), ..caller };
    Ok(SignedIn { config, identity, caller, writable: true })
}

fn ready_made(config: &SdkConfig, identity: &Identity, region: Option<&str>) -> (SdkConfig, Identity, Hints) {
    let Some(region) = region else { return (config.clone(), identity.clone(), Hints::default()) };
    let config = config.to_builder().region(Region::new(region.to_owned())).build();
    (config, Identity { region_source: "--region".into(), ..identity.clone() }, Hints::default())
}

fn check_region(region: String) -> Result<String, Error> {
    if !region.is_empty() && region.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-') {
        return Ok(region);
    }
    Err(Error::bad_input(ErrorCode::Region, format!("\"{region}\" is not a region name"))
        .hint("regions look like eu-west-1"))
}

/// Empty for AWS itself.
fn check_endpoint(url: String) -> Result<String, Error> {
    // The endpoint is shown and journalled, so refuse one with a password, and do not quote it.
    if url.split('/').take(3).any(|part| part.contains('@')) {
        return Err(Error::bad_input(ErrorCode::Endpoint, "the endpoint holds a user name or password")
            .hint("take that out of --endpoint-url or AWS_ENDPOINT_URL; requests are signed with AWS keys"));
    }
    let parsed =
        url.parse::<hyper::Uri>().ok().filter(|url| matches!(url.scheme_str(), Some("http" | "https")));
    let hint = match parsed.as_ref().and_then(hyper::Uri::authority) {
        None if !url.is_empty() => "begin it with http:// or https://, and leave out spaces",
        Some(place) if place.host().is_empty() => "put a host after the //",
        // The parser drops a port that it cannot read, and the calls would go to port 80 or 443.
        Some(place) if place.as_str() != place.host() && place.port_u16().is_none_or(|port| port == 0) => {
            "a port is a number from 1 to 65535"
        }
        _ => return Ok(url.trim_end_matches('/').to_owned()),
    };
    Err(Error::bad_input(ErrorCode::Endpoint, format!("the endpoint \"{url}\" is not a URL")).hint(hint))
}
