//! One profile's credentials: loaded once for all regions, and again when they expire.
//!
//! The SDK's own cache would go on offering what AWS has refused, and reads the AWS files only
//! once, so a sign-in that was renewed in another window would never be noticed.

use std::{
    fmt,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, SystemTime},
};

use aws_config::{
    SdkConfig, ecs::EcsCredentialsProvider, environment::EnvironmentVariableCredentialsProvider,
    imds::credentials::ImdsCredentialsProvider, meta::credentials::CredentialsProviderChain,
    provider_config::ProviderConfig, web_identity_token::WebIdentityTokenCredentialsProvider,
};
use aws_credential_types::{
    Credentials,
    provider::{ProvideCredentials, error::CredentialsError, future},
};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::error::ErrorMetadata;
use futures_util::TryFutureExt;
use tokio::{sync::Mutex, time::Instant};

use super::{
    Keyring,
    chain::{Chain, stored_keys},
    discovery::Origin,
    files::{AwsFiles, Section},
    mfa,
};
use crate::aws::{
    calls::{Caller, ReplyObserver},
    errors::{SignInError, find_cause, root_cause, without_request},
    hints::is_clock_skew,
    regions::UNKNOWN_KEYS,
};
use crate::model::{AwsError, AwsErrorKind, Renewal, SignedOut};

/// Credentials are renewed this long before they expire.
const EXPIRY_MARGIN: Duration = Duration::from_mins(1);
/// Calls that fail together share one attempt to load them.
const RELOAD_INTERVAL: Duration = Duration::from_secs(1);

impl SignInError {
    /// Offers `login` only for a cause that a login can fix.
    fn of_provider(error: &CredentialsError, login: Option<Renewal>) -> Self {
        let reply = find_cause::<ErrorMetadata>(error);
        let cause = reply.and_then(|it| Some(format!("{}: {}", it.code()?, it.message()?)));
        // The SDK prints a helper's whole status where it means the number.
        let cause = cause
            .unwrap_or_else(|| root_cause(error))
            .replace("exited with code exit status: ", "exited with status ")
            .replace("exited with code signal: ", "ended on signal ");
        let sign_in = Self::new(format!("the credentials could not be loaded: {}", without_request(&cause)));
        match error {
            CredentialsError::CredentialsNotLoaded(_) if login.is_none() => Self::new(String::new()),
            _ if find_cause::<ConnectorError>(error).is_some() => {
                Self { kind: AwsErrorKind::Unreachable, ..sign_in }
            }
            CredentialsError::InvalidConfiguration(_) => sign_in,
            _ if is_clock_skew(&cause) => sign_in,
            _ if cause.contains("not authorized to perform") || cause.starts_with("Forbidden") => sign_in,
            _ if login.is_none() || UNKNOWN_KEYS.iter().any(|code| cause.starts_with(code)) => sign_in,
            _ => Self {
                renewal: login,
                ..Self::new(format!("the sign-in has expired, or was never made ({cause})"))
            },
        }
    }
}

pub(super) struct KeyCache {
    pub keyring: Keyring,
    /// For the calls that get credentials.
    pub caller: Caller,
    config: SdkConfig,
    origin: Origin,
    /// What to call the profile, and how it is renewed when AWS says that it has expired.
    on_expiry: SignedOut,
    held: Mutex<Option<(Instant, Result<Credentials, SignInError>)>>,
    refused: AtomicBool,
    expired: AtomicBool,
    /// The account that the first credentials reached, and all later ones must.
    account: OnceLock<String>,
}

impl KeyCache {
    pub fn new(
        origin: Origin,
        on_expiry: SignedOut,
        config: SdkConfig,
        caller: Caller,
        keyring: Keyring,
    ) -> Self {
        let (held, refused, expired, account) = Default::default();
        Self { keyring, caller, config, origin, on_expiry, held, refused, expired, account }
    }

    pub fn bind_to(&self, account: &str) {
        self.account.get_or_init(|| account.to_owned());
    }

    pub fn sts(&self, credentials: Credentials) -> aws_sdk_sts::Client {
        let config = aws_sdk_sts::config::Builder::from(&self.config).credentials_provider(credentials);
        aws_sdk_sts::Client::from_conf(config.interceptor(crate::aws::replies::ReplyCheck).build())
    }

    async fn get(&self) -> Result<Credentials, SignInError> {
        let mut held = self.held.lock().await;
        let mut old = None;
        if let Some((loaded, result)) = &*held {
            let is_good = result.as_ref().is_ok_and(is_fresh) && !self.refused.load(Ordering::Relaxed);
            if is_good || loaded.elapsed() < RELOAD_INTERVAL {
                return result.clone();
            }
            old = result.clone().ok();
        }
        if let Some(expired) = old.take_if(|_| self.expired.load(Ordering::Relaxed)) {
            self.keyring.sessions.lock().await.forget(&expired);
        }
        let result = match Box::pin(self.load()).await {
            Ok(new) if Some(&new) == old.as_ref() => Ok(new),
            Ok(new) => Box::pin(self.check_account(new)).await,
            failed => failed,
        };
        if let Err(SignInError { renewal: Some(renewal), wrong_code, .. }) = result.clone() {
            self.keyring.note_signed_out(SignedOut { renewal, wrong_code, ..self.on_expiry.clone() });
        }
        // If the reload failed, keep using old credentials that have not expired yet.
        let usable = old.filter(|old| old.expiry().is_none_or(|expiry| expiry > SystemTime::now()));
        let result = result.or_else(|sign_in| usable.ok_or(sign_in));
        [&self.refused, &self.expired].into_iter().for_each(|flag| flag.store(false, Ordering::Relaxed));
        held.insert((Instant::now(), result)).1.clone()
    }

    /// A plan that was confirmed for one account must never go on in another.
    async fn check_account(&self, new: Credentials) -> Result<Credentials, SignInError> {
        let Some(account) = self.account.get() else { return Ok(new) };
        let request = self.sts(new.clone()).get_caller_identity();
        match self.caller.call("sts:GetCallerIdentity", request.send()).await?.account {
            Some(reached) if reached == *account => Ok(new),
            other => Err(SignInError::new(format!(
                "the renewed credentials reach account {}, not {account}",
                other.unwrap_or_default()
            ))),
        }
    }

    async fn load(&self) -> Result<Credentials, SignInError> {
        let (Origin::Profile(name) | Origin::Search(name)) = &self.origin else {
            return provided(EnvironmentVariableCredentialsProvider::new(), None).await;
        };
        let files = AwsFiles::read().map_err(|error| SignInError::new(error.brief()))?;
        let chain = Chain::of(&files.profiles, name);
        let Some(innermost) = chain.through_mfa().last() else {
            let context = self.context();
            let profile = files.credentials_provider(name, &context);
            if let Origin::Profile(_) = self.origin {
                return provided(profile, chain.login()).await;
            }
            // The SDK's default chain, which cannot be given other files.
            let web_identity = WebIdentityTokenCredentialsProvider::builder().configure(&context).build();
            let search = CredentialsProviderChain::first_try(
                "environment",
                EnvironmentVariableCredentialsProvider::new(),
            )
            .or_else("profile", profile)
            .or_else("web identity", web_identity)
            .or_else("container", EcsCredentialsProvider::builder().build())
            .or_else("instance", ImdsCredentialsProvider::builder().build());
            return provided(search, chain.login()).await;
        };
        let mut credentials = self.source_of(innermost, &files, chain.login()).await?;
        for role in chain.through_mfa().iter().rev() {
            credentials = mfa::assume(self, role, credentials).await?;
        }
        Ok(credentials)
    }

    async fn source_of(
        &self,
        role: &Section,
        files: &AwsFiles,
        login: Option<Renewal>,
    ) -> Result<Credentials, SignInError> {
        match (role.get("source_profile"), role.get("credential_source")) {
            (Some(source), None) => match files.profiles.get(source).map(stored_keys) {
                Some(Some(keys)) => Ok(keys),
                Some(None) => provided(files.credentials_provider(source, &self.context()), login).await,
                None => Err(SignInError::new(format!("its source_profile, {source}, does not exist"))),
            },
            (None, Some("Environment")) => {
                provided(EnvironmentVariableCredentialsProvider::new(), None).await
            }
            (None, Some("EcsContainer")) => provided(EcsCredentialsProvider::builder().build(), None).await,
            (None, Some("Ec2InstanceMetadata")) => {
                provided(ImdsCredentialsProvider::builder().build(), None).await
            }
            _ => Err(SignInError::new(format!(
                "profile {} needs either a source_profile or a credential_source that AWS knows",
                role.name
            ))),
        }
    }

    /// What the SDK's providers need for their own calls.
    fn context(&self) -> ProviderConfig {
        let context = ProviderConfig::without_region().with_region(self.config.region().cloned());
        self.config.http_client().into_iter().fold(context, ProviderConfig::with_http_client)
    }
}

impl ReplyObserver for KeyCache {
    fn on_reply(&self, error: Option<&AwsError>) {
        let Some(error) = error else { return self.keyring.note_success(&self.on_expiry.profile) };
        self.refused.fetch_or(error.kind == AwsErrorKind::SignIn, Ordering::Relaxed);
        if error.is_expiry() {
            self.expired.store(true, Ordering::Relaxed);
            self.keyring.note_signed_out(self.on_expiry.clone());
        }
    }
}

async fn provided(
    provider: impl ProvideCredentials,
    login: Option<Renewal>,
) -> Result<Credentials, SignInError> {
    provider.provide_credentials().await.map_err(|error| SignInError::of_provider(&error, login))
}

pub(super) fn is_fresh(credentials: &Credentials) -> bool {
    credentials.expiry().is_none_or(|expiry| expiry > SystemTime::now() + EXPIRY_MARGIN)
}

/// Gives the SDK the cached credentials.
pub(super) struct Provider(pub Arc<KeyCache>);

impl ProvideCredentials for Provider {
    fn provide_credentials<'a>(&'a self) -> future::ProvideCredentials<'a>
    where
        Self: 'a,
    {
        future::ProvideCredentials::new(self.0.get().map_err(CredentialsError::provider_error))
    }
}

impl fmt::Debug for Provider {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Provider").finish_non_exhaustive()
    }
}
