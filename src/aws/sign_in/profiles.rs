//! The profiles in the operator's AWS files.

use std::path::PathBuf;

use super::{Source, discovery::read_profiles};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Profile {
    pub name: String,
    pub region: Option<String>,
}

/// By name. Files that cannot be read give none; signing in is what reports that.
pub async fn profiles(source: &Source) -> Vec<Profile> {
    let Source::Environment(_) = source else { return Vec::new() };
    let Ok(set) = read_profiles().await else {
        return Vec::new();
    };
    let profile = |name: &str| Profile {
        name: name.to_owned(),
        region: set.get_profile(name).and_then(|profile| profile.get("region")).map(str::to_owned),
    };
    let mut profiles: Vec<_> = set.profiles().map(profile).collect();
    profiles.sort();
    profiles
}

/// Where the SDK looks for profiles.
pub fn aws_files(source: &Source) -> Vec<(&'static str, PathBuf)> {
    let Source::Environment(_) = source else { return Vec::new() };
    let home = std::env::home_dir().unwrap_or_default();
    let file = |variable, usual| {
        let path = std::env::var_os(variable).map_or(PathBuf::from(usual), PathBuf::from);
        path.strip_prefix("~").map_or_else(|_| path.clone(), |rest| home.join(rest))
    };
    vec![
        ("AWS config", file("AWS_CONFIG_FILE", "~/.aws/config")),
        ("AWS credentials", file("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials")),
    ]
}
