//! Where a sign-in comes from, and the profiles that it can choose among.

use std::path::PathBuf;

use aws_config::SdkConfig;

use super::files::{self, AwsFiles};
use crate::model::Identity;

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

impl Source {
    pub fn in_region(mut self, other: Option<String>) -> Self {
        let (Self::Environment(SignIn { region, .. }) | Self::Given { region, .. }) = &mut self;
        *region = other;
        self
    }

    /// A ready-made configuration has no profiles, and stays as it is.
    pub fn with_profile(self, profile: &str) -> Self {
        match self {
            Self::Environment(choice) => {
                Self::Environment(SignIn { profile: Some(profile.to_owned()), ..choice })
            }
            given => given,
        }
    }

    /// The profile that was chosen by name, if one was.
    pub fn chosen_profile(&self) -> Option<String> {
        match self {
            Self::Environment(choice) => choice.profile.clone(),
            Self::Given { .. } => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Profile {
    pub name: String,
    pub region: Option<String>,
}

/// Sorted by name. Unreadable files give none, since signing in reports that error.
pub async fn profiles(source: &Source) -> Vec<Profile> {
    let Source::Environment(_) = source else { return Vec::new() };
    let all = AwsFiles::read().unwrap_or_default().profiles.into_iter();
    all.map(|(name, it)| Profile { name, region: it.get("region").map(str::to_owned) }).collect()
}

/// Where the profiles are read from.
pub fn aws_files(source: &Source) -> Vec<(&'static str, PathBuf)> {
    let Source::Environment(_) = source else { return Vec::new() };
    ["AWS config", "AWS credentials"].into_iter().zip(files::paths()).collect()
}
