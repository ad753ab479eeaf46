//! Finds credentials and a region, and asks STS whose they are.

use std::{sync::Arc, time::Duration};

use aws_config::{BehaviorVersion, Region, SdkConfig, profile::ProfileFileCredentialsProvider};
use aws_smithy_types::timeout::TimeoutConfig;

use super::{CallLog, Reader, WriteAccess, calls::Caller, faults::Advice};
use crate::model::{Identity, Problem, Scope};

/// Covers a full page of instances on a slow line. The SDK's own limit is five minutes.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(30);
/// The first call has a short leash, so that a dead endpoint is named promptly.
const IDENTITY_TIMEOUT: Duration = Duration::from_secs(12);

/// The operator's choices. Whatever is `None` is left to the SDK's usual search.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SignIn {
    pub profile: Option<String>,
    pub region: Option<String>,
    pub endpoint_url: Option<String>,
}

#[derive(Clone)]
pub enum Source {
    Environment(SignIn),
    /// A ready-made configuration, how to describe it, and a region in place of its own.
    Given {
        config: Box<SdkConfig>,
        identity: Identity,
        region: Option<String>,
    },
}

pub struct Connection {
    pub identity: Identity,
    pub reader: Reader,
    pub write_access: WriteAccess,
}

pub async fn connect(source: &Source, log: &CallLog) -> Result<Connection, Problem> {
    let (config, mut identity, profile) = match source {
        Source::Given { config, identity, region } => {
            let region = region.clone().map(Region::new).or_else(|| config.region().cloned());
            (config.to_builder().region(region).build(), identity.clone(), None)
        }
        Source::Environment(choice) => {
            let profile = choice.profile.clone().or_else(|| variable("AWS_PROFILE"));
            (load(choice).await, origins(choice, profile.as_deref()), profile)
        }
    };
    let region = config.region().map(Region::to_string).filter(|region| !region.is_empty());
    let timeouts = TimeoutConfig::builder()
        .connect_timeout(Duration::from_secs(4))
        .operation_attempt_timeout(ATTEMPT_TIMEOUT);
    let config = config.into_builder().timeout_config(timeouts.build()).build();
    identity.endpoint = variable("AWS_ENDPOINT_URL_EC2")
        .filter(|_| matches!(source, Source::Environment(SignIn { endpoint_url: None, .. })))
        .or(config.endpoint_url().map(str::to_owned))
        .map(|url| url.trim_end_matches('/').to_owned())
        .unwrap_or_default();
    let region = check_location(region, &identity.endpoint, profile.as_deref())?;
    let advice = Advice { profile, endpoint: identity.endpoint.clone() };

    let leash =
        TimeoutConfig::builder().connect_timeout(Duration::from_secs(4)).operation_timeout(IDENTITY_TIMEOUT);
    let sts = aws_sdk_sts::Client::new(&config.to_builder().timeout_config(leash.build()).build());
    let caller = Caller::new(log.clone(), advice.clone());
    let reply = caller.call("sts:GetCallerIdentity", sts.get_caller_identity().send()).await;
    let reply = reply.map_err(|fault| fault.problem("sign in to AWS"))?;
    let account = super::present(reply.account).ok_or_else(|| {
        Problem::failed("aws", "cannot sign in to AWS")
            .cause("STS named no account")
            .hint("check that the endpoint is an AWS API")
    })?;
    identity.scope = Scope { account: account.into(), region: region.into() };
    identity.arn = reply.arn.unwrap_or_default();
    Ok(Connection {
        reader: Reader::new(&config, identity.scope.clone(), caller),
        write_access: WriteAccess::new(&config, Arc::new(Caller::new(log.clone(), advice))),
        identity,
    })
}

async fn load(choice: &SignIn) -> SdkConfig {
    let mut loader = aws_config::defaults(BehaviorVersion::latest());
    if let Some(region) = &choice.region {
        loader = loader.region(Region::new(region.clone()));
    }
    if let Some(url) = &choice.endpoint_url {
        loader = loader.endpoint_url(url);
    }
    if let Some(profile) = &choice.profile {
        // Left to itself, the SDK prefers keys in the environment even to a profile named outright.
        let region = choice.region.clone().or_else(|| variable("AWS_REGION")).map(Region::new);
        let region = match region {
            Some(region) => Some(region),
            None => {
                aws_config::default_provider::region::Builder::default()
                    .profile_name(profile)
                    .build()
                    .region()
                    .await
            }
        };
        let context = aws_config::provider_config::ProviderConfig::without_region().with_region(region);
        let credentials =
            ProfileFileCredentialsProvider::builder().configure(&context).profile_name(profile).build();
        loader = loader.profile_name(profile).credentials_provider(credentials);
    }
    loader.load().await
}

/// Where the credentials and the region come from, by the SDK's order of precedence.
fn origins(choice: &SignIn, profile: Option<&str>) -> Identity {
    let profile = profile.unwrap_or("default");
    let from_keys = choice.profile.is_none() && variable("AWS_ACCESS_KEY_ID").is_some();
    let region_variable =
        ["AWS_REGION", "AWS_DEFAULT_REGION"].into_iter().find(|name| variable(name).is_some());
    Identity {
        profile: if from_keys { "environment keys" } else { profile }.to_owned(),
        region_source: match (&choice.region, region_variable) {
            (Some(_), _) => "--region".to_owned(),
            (None, Some(name)) => name.to_owned(),
            (None, None) => format!("profile {profile}"),
        },
        prices: "on-demand list prices".into(),
        ..Identity::default()
    }
}

fn check_location(region: Option<String>, endpoint: &str, profile: Option<&str>) -> Result<String, Problem> {
    if !endpoint.is_empty() && !endpoint.starts_with("http://") && !endpoint.starts_with("https://") {
        return Err(Problem::bad_input("endpoint", format!("the endpoint {endpoint} is not a URL"))
            .hint("begin it with http:// or https://"));
    }
    let hint =
        "pass --region, set AWS_REGION, or put a region in the profile; `refit --demo` needs no account";
    match region {
        Some(region) if region.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-') => {
            Ok(region)
        }
        Some(region) => Err(Problem::bad_input("region", format!("{region} is not a region name"))
            .hint("regions look like eu-west-1")),
        None => Err(Problem::bad_input("region", "no region is set, and refit does not guess one")
            .cause(format!("profile {} has none, or does not exist", profile.unwrap_or("default")))
            .hint(hint)),
    }
}

fn variable(name: &str) -> Option<String> {
    super::present(std::env::var(name).ok())
}
