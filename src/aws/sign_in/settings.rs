//! Tells one sign-in from another without a call, so that the console can guess its account.

use super::{
    Source,
    chain::Chain,
    discovery::{chosen_profile, variable},
    files::AwsFiles,
};
use crate::model::checksum;

/// These choose the account, the region and the endpoint. Nothing that is or can hold a secret belongs here.
const VARIABLES: [&str; 6] = [
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_EC2",
    "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS",
    "AWS_ROLE_ARN",
    "AWS_CONFIG_FILE",
    "AWS_SHARED_CREDENTIALS_FILE",
];
const PROFILE_KEYS: [&str; 8] = [
    "aws_access_key_id",
    "role_arn",
    "sso_account_id",
    "login_session",
    "region",
    "endpoint_url",
    "ignore_configured_endpoint_urls",
    "services",
];

/// A digest of the settings that decide where `source` leads, with `regions` in view.
pub fn settings_digest(source: &Source, regions: &[String]) -> String {
    let mut settings: Vec<Option<String>> = Vec::new();
    if let Some(choice) = source.choice() {
        settings.extend([&choice.profile, &choice.endpoint_url].map(Option::clone));
    }
    match source {
        Source::Environment(choice) => {
            let profile = chosen_profile(choice).map_or_else(|| "default".to_owned(), |(name, _)| name);
            let files = AwsFiles::read().unwrap_or_default();
            let Chain { roles, base } = Chain::of(&files.profiles, &profile);
            for section in roles.into_iter().chain(base) {
                settings.extend(PROFILE_KEYS.map(|key| section.get(key).map(str::to_owned)));
                let services = section.get("services").and_then(|name| files.services.get(name));
                settings.push(services.and_then(|it| it.get("ec2")).map(str::to_owned));
            }
            // A switch names the region that a start leaves to the profile, and both lead to one place.
            let own = files.profiles.get(&profile).and_then(|it| it.get("region")).map(str::to_owned);
            let given = choice.region.clone().or(variable("AWS_REGION")).or(variable("AWS_DEFAULT_REGION"));
            settings.push(given.or(own));
            settings.extend(VARIABLES.map(variable));
            // Keys in the environment count only where no profile is chosen by name.
            settings
                .extend([variable("AWS_ACCESS_KEY_ID").filter(|_| choice.profile.is_none()), Some(profile)]);
        }
        Source::Given { config, identity, region } => {
            let own = config.region().map(ToString::to_string);
            settings.extend([Some(identity.profile.clone()), region.clone().or(own)]);
            settings.push(config.endpoint_url().map(str::to_owned));
        }
        Source::Builtin { choice, .. } => settings.push(choice.region.clone()),
    }
    settings.extend(regions.iter().cloned().map(Some));
    let parts: Vec<_> = settings.iter().map(|it| it.as_deref().unwrap_or_default()).collect();
    checksum(parts.join("\n").as_bytes())
}
