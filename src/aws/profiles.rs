//! The profiles in the operator's AWS files.

use aws_types::os_shim_internal::{Env, Fs};

use super::Source;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Profile {
    pub name: String,
    pub region: Option<String>,
}

/// By name. Files that cannot be read give none; signing in is what reports that.
pub async fn profiles(source: &Source) -> Vec<Profile> {
    let Source::Environment(_) = source else { return Vec::new() };
    let Ok(set) = aws_config::profile::load(&Fs::real(), &Env::real(), &Default::default(), None).await
    else {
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
