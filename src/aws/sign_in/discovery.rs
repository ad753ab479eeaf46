//! Finds credentials, a region and an endpoint where the AWS tools keep them, and says which it took.

use aws_config::{
    BehaviorVersion, Region, SdkConfig, imds::region::ImdsRegionProvider, meta::region::ProvideRegion,
    profile::ProfileFileRegionProvider, retry::RetryConfig,
};
use aws_types::service_config::ServiceConfigKey;

use super::{
    SignIn, Source,
    chain::Chain,
    files::{AwsFiles, Sections},
    http,
    sdk_files::sdk_name,
};
use crate::aws::{
    hints::{CredentialSource, Hints, quoted},
    present,
    regions::partition,
};
use crate::model::{Error, ErrorCode, Identity, Renewal, spelling::edit_distance};

const KEY_VARIABLES: [&str; 3] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
/// In the order of the AWS CLI, version 2. The SDK knows only the first.
const PROFILE_VARIABLES: [&str; 2] = ["AWS_PROFILE", "AWS_DEFAULT_PROFILE"];
const PROFILES_LISTED: usize = 3;
/// What stands for the profile's name when the keys come from the environment.
pub const ENVIRONMENT_KEYS: &str = "environment keys";

pub(super) enum Origin {
    EnvironmentKeys,
    /// This profile and nothing else. Left to itself, the SDK prefers keys in the environment.
    Profile(String),
    /// This profile, or else a web identity, container or instance role.
    Search(String),
}

pub(super) struct Found {
    /// It has no credentials yet. They come from the origin.
    pub config: SdkConfig,
    pub origin: Origin,
    pub identity: Identity,
    pub hints: Hints,
}

pub(super) async fn load(choice: &SignIn) -> Result<Found, Error> {
    let chosen = chosen_profile(choice).map(|(name, _)| name);
    let named = chosen.clone().filter(|name| choice.profile.is_some() || name != "default");
    let profile = named.as_deref().unwrap_or("default");
    let from_keys = choice.profile.is_none() && has_keys()?;
    let (files, unreadable) = match AwsFiles::read() {
        Ok(files) => (files, None),
        // Keys in the environment can do without the files.
        Err(error) if from_keys && named.is_none() => (AwsFiles::default(), Some(error)),
        Err(error) => return Err(error),
    };
    if named.is_some() && !files.profiles.contains_key(profile) {
        return Err(unknown_profile(profile, choice, &files.profiles));
    }
    let chain = (!from_keys).then(|| Chain::of(&files.profiles, profile));
    let method = chain.as_ref().and_then(Chain::describe);
    let serial = chain.as_ref().and_then(|chain| chain.through_mfa().last()?.get("mfa_serial"));
    let renewal = chain.as_ref().and_then(Chain::login).or(serial.map(|it| Renewal::MfaCode(it.to_owned())));
    let has_process = chain.as_ref().is_some_and(Chain::runs_a_process);
    let key_holder = chain.as_ref().and_then(Chain::key_holder).map(str::to_owned);
    let (region, region_source) = find_region(choice, profile, &files)
        .await
        .ok_or_else(|| unreadable.unwrap_or_else(|| no_region(profile)))?;

    // The retry policy is refit's own. The loader would panic on settings that the AWS CLI
    // accepts, such as `retry_mode = legacy`.
    let mut loader = aws_config::defaults(BehaviorVersion::latest())
        .profile_files(files.for_sdk(None))
        .profile_name(sdk_name(profile))
        .http_client(http::client(ca_bundle(profile, &files))?)
        .region(region)
        .no_credentials()
        .retry_config(RetryConfig::standard());
    if let Some(url) = &choice.endpoint_url {
        loader = loader.endpoint_url(url);
    }
    let (origin, fallback) = match &choice.profile {
        Some(name) => (Origin::Profile(name.clone()), ""),
        None if from_keys => (Origin::EnvironmentKeys, "AWS_ACCESS_KEY_ID and its companions"),
        None => (Origin::Search(profile.to_owned()), "a web identity, container or instance role"),
    };
    let identity = Identity {
        profile: if from_keys { ENVIRONMENT_KEYS } else { profile }.to_owned(),
        shadowed_profile: chosen.filter(|_| from_keys),
        method: method.unwrap_or_else(|| fallback.to_owned()),
        region_source,
        prices: "on-demand list prices".into(),
        ..Identity::default()
    };
    let credentials = match (&named, key_holder) {
        _ if from_keys => CredentialSource::EnvironmentKeys,
        _ if has_process => CredentialSource::ProfileWithProcess(profile.to_owned()),
        (_, Some(holder)) => CredentialSource::StoredKeys(holder),
        (Some(name), None) => CredentialSource::Profile(name.clone()),
        (None, None) => CredentialSource::Searched,
    };
    let hints = Hints { profile: profile.to_owned(), credentials, renewal, ..Hints::default() };
    Ok(Found { config: loader.load().await, origin, identity, hints })
}

/// With the flag or variable that names it.
pub(super) fn chosen_profile(choice: &SignIn) -> Option<(String, &'static str)> {
    let variables = PROFILE_VARIABLES.map(|name| (variable(name), name));
    let mut given = [(choice.profile.clone(), "--profile")].into_iter().chain(variables);
    given.find_map(|(name, source)| Some((name?, source)))
}

/// As the EC2 client will choose it. A variable or the profile can set one for that service alone.
pub(super) fn ec2_endpoint(config: &SdkConfig) -> Option<String> {
    let key = ServiceConfigKey::builder().service_id("EC2").env("AWS_ENDPOINT_URL").profile("endpoint_url");
    let configured =
        config.service_config().filter(|_| !config.get_origin("endpoint_url").is_client_config());
    configured.and_then(|it| it.load_config(key.build().ok()?)).or(config.endpoint_url().map(str::to_owned))
}

fn has_keys() -> Result<bool, Error> {
    let [id, secret, _] = KEY_VARIABLES.map(variable);
    if id.is_none() || secret.is_none() {
        return Ok(false);
    }
    let has_control = |name: &&str| variable(name).is_some_and(|it| it.contains(char::is_control));
    let Some(name) = KEY_VARIABLES.into_iter().find(has_control) else { return Ok(true) };
    Err(Error::bad_input(ErrorCode::Credentials, format!("{name} holds a control character"))
        .hint("set it again; a file with Windows line ends is the usual cause"))
}

/// With the setting that names it.
fn ca_bundle(profile: &str, files: &AwsFiles) -> Option<(String, String)> {
    variable("AWS_CA_BUNDLE").map(|path| (path, "AWS_CA_BUNDLE".to_owned())).or_else(|| {
        let path = present(files.profiles.get(profile)?.get("ca_bundle").map(str::to_owned))?;
        Some((path, format!("ca_bundle in profile {profile}")))
    })
}

/// In the SDK's order of precedence, with where it was found.
async fn find_region(choice: &SignIn, profile: &str, files: &AwsFiles) -> Option<(Region, String)> {
    let variables = ["AWS_REGION", "AWS_DEFAULT_REGION"].map(|name| (variable(name), name));
    let mut given = [(choice.region.clone(), "--region")].into_iter().chain(variables);
    if let Some(found) = given.find_map(|(name, source)| Some((Region::new(name?), source.to_owned()))) {
        return Some(found);
    }
    let in_files = ProfileFileRegionProvider::builder().profile_files(files.for_sdk(None));
    if let Some(region) = in_files.profile_name(sdk_name(profile)).build().region().await {
        return Some((region, format!("profile {profile}")));
    }
    let metadata = ImdsRegionProvider::builder().build();
    Some((ProvideRegion::region(&metadata).await?, "instance metadata".to_owned()))
}

fn no_region(profile: &str) -> Error {
    Error::bad_input(ErrorCode::Region, "no region is set, and refit does not guess one")
        .cause(format!("neither the environment nor profile {profile} names one"))
        .hint(
            "pass --region, set AWS_REGION, or put a region in the profile; `refit --demo` needs no account",
        )
}

fn unknown_profile(name: &str, choice: &SignIn, profiles: &Sections) -> Error {
    let typed = name.to_lowercase();
    let distance = |other: &str| edit_distance(name, other);
    let is_near =
        |other: &&str| distance(other) <= typed.len().div_ceil(4) || other.to_lowercase().contains(&typed);
    let mut known: Vec<_> = profiles.keys().map(String::as_str).filter(is_near).collect();
    known.sort_by_key(|other| (distance(other), *other));
    known.truncate(PROFILES_LISTED);
    let source = chosen_profile(choice).map_or("--profile", |(_, source)| source);
    let hint = match known.as_slice() {
        [] if profiles.is_empty() => format!("create it with `aws configure --profile {}`", quoted(name)),
        [] => "`aws configure list-profiles` lists those that there are".to_owned(),
        known => format!("did you mean {}?", known.join(" or ")),
    };
    Error::bad_input(ErrorCode::Profile, format!("there is no profile {name}"))
        .cause(format!("{source} names it, but the AWS config and credentials files do not"))
        .hint(hint)
}

pub(super) fn variable(name: &str) -> Option<String> {
    present(std::env::var(name).ok())
}

/// Fallback regions that every account has: those of the source's partition, except its own region.
pub async fn spare_regions(source: &Source) -> Vec<String> {
    let own = match source {
        Source::Environment(choice) => {
            let profile = chosen_profile(choice).map_or_else(|| "default".to_owned(), |(name, _)| name);
            let files = AwsFiles::read().unwrap_or_default();
            find_region(choice, &profile, &files).await.map(|(region, _)| region.to_string())
        }
        Source::Builtin { choice, .. } => choice.region.clone(),
        Source::Given { config, region, .. } => region.clone().or(config.region().map(ToString::to_string)),
    };
    let own = own.unwrap_or_default();
    let spare = match partition(&own) {
        "aws-cn" => ["cn-north-1", "cn-northwest-1"],
        "aws-us-gov" => ["us-gov-west-1", "us-gov-east-1"],
        _ => ["us-east-1", "us-west-2"],
    };
    spare.into_iter().filter(|name| *name != own).map(str::to_owned).collect()
}
