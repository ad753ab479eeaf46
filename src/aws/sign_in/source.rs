//! Where a sign-in comes from.

use aws_config::SdkConfig;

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

    /// The profile that was chosen by name, if one was.
    pub fn chosen_profile(&self) -> Option<String> {
        match self {
            Self::Environment(choice) => choice.profile.clone(),
            Self::Given { .. } => None,
        }
    }
}
