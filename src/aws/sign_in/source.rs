//! Where a sign-in comes from, and the profiles that it can choose among.

use std::{path::PathBuf, sync::Arc};

use aws_config::SdkConfig;

use super::files::{self, AwsFiles};
use crate::model::{Error, ErrorCode, Identity, phrase::in_words};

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
    /// Ready-made profiles in place of the AWS files. The first is the default.
    Builtin {
        /// The flag that selects these.
        flag: &'static str,
        profiles: Arc<[(SdkConfig, Identity)]>,
        choice: SignIn,
    },
}

impl Source {
    /// `None` if there is nothing to choose among.
    pub fn choice(&self) -> Option<&SignIn> {
        match self {
            Self::Environment(choice) | Self::Builtin { choice, .. } => Some(choice),
            Self::Given { .. } => None,
        }
    }

    pub fn in_region(mut self, other: Option<String>) -> Self {
        let (Self::Environment(SignIn { region, .. })
        | Self::Builtin { choice: SignIn { region, .. }, .. }
        | Self::Given { region, .. }) = &mut self;
        *region = other;
        self
    }

    /// A ready-made configuration has no profiles, and stays as it is.
    pub fn with_profile(mut self, name: &str) -> Self {
        if let Self::Environment(choice) | Self::Builtin { choice, .. } = &mut self {
            choice.profile = Some(name.to_owned());
        }
        self
    }

    /// The profile that was chosen by name, if one was.
    pub fn chosen_profile(&self) -> Option<String> {
        self.choice()?.profile.clone()
    }
}

/// The built-in profile that `choice` names, or else the first.
pub(super) fn builtin<'a>(
    profiles: &'a [(SdkConfig, Identity)],
    choice: &SignIn,
) -> Result<&'a (SdkConfig, Identity), Error> {
    let name = choice.profile.as_deref();
    profiles.iter().find(|(_, it)| name.is_none_or(|name| it.profile == name)).ok_or_else(|| {
        let known = in_words(profiles.iter().map(|(_, it)| it.profile.as_str()));
        Error::bad_input(ErrorCode::Profile, format!("there is no profile {}", name.unwrap_or_default()))
            .hint(format!("the profiles here are {known}"))
    })
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Profile {
    pub name: String,
    pub region: Option<String>,
}

/// Sorted by name. Unreadable files give none, since signing in reports that error.
pub async fn profiles(source: &Source) -> Vec<Profile> {
    match source {
        Source::Environment(_) => {
            let all = AwsFiles::read().unwrap_or_default().profiles.into_iter();
            all.map(|(name, it)| Profile { name, region: it.get("region").map(str::to_owned) }).collect()
        }
        Source::Builtin { profiles, .. } => {
            let profile = |(config, identity): &(SdkConfig, Identity)| Profile {
                name: identity.profile.clone(),
                region: config.region().map(ToString::to_string),
            };
            profiles.iter().map(profile).collect()
        }
        Source::Given { .. } => Vec::new(),
    }
}

/// Where the profiles are read from.
pub fn aws_files(source: &Source) -> Vec<(&'static str, PathBuf)> {
    let Source::Environment(_) = source else { return Vec::new() };
    ["AWS config", "AWS credentials"].into_iter().zip(files::paths()).collect()
}
