//! What identifies a resource, and the kinds of resource that refit knows.

use std::{cmp::Ordering, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{Environment, Instance, Protection, Stack, Tags};

/// One region of one account.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Scope {
    pub account: Arc<str>,
    pub region: Arc<str>,
}

impl Scope {
    pub fn key(&self, kind: Kind, id: &str) -> ResourceKey {
        ResourceKey { kind, id: id.into(), scope: self.clone() }
    }

    /// The flags that choose these scopes' regions.
    pub fn region_flags<'a>(scopes: impl IntoIterator<Item = &'a Self>) -> String {
        let regions: std::collections::BTreeSet<_> = scopes.into_iter().map(|scope| &scope.region).collect();
        regions.iter().map(|region| format!("--region {region}")).collect::<Vec<_>>().join(" ")
    }

    /// The second part of an ARN.
    pub fn partition(&self) -> &'static str {
        match &*self.region {
            region if region.starts_with("cn-") => "aws-cn",
            region if region.starts_with("us-gov-") => "aws-us-gov",
            _ => "aws",
        }
    }
}

/// Who the credentials belong to, as STS reports it, and how refit came to use them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Identity {
    pub scope: Scope,
    pub arn: String,
    /// The profile in use, or the other source of the credentials.
    pub profile: String,
    /// The profile that the environment names, when keys there win over it. Its guards still hold.
    pub shadowed_profile: Option<String>,
    /// How that source signs in, such as "SSO, then role Admin".
    pub method: String,
    pub region_source: String,
    /// Empty for AWS itself.
    pub endpoint: String,
    /// What to call the prices that this connection gives.
    pub prices: String,
    /// What the config's guards come to for this account and profile.
    pub guard: Arc<super::Guard>,
}

impl Identity {
    /// The endpoint, unless it is one more way to reach AWS itself, such as a VPC endpoint.
    pub fn cloud(&self) -> &str {
        let host = self.endpoint.split(['/', ':']).nth(3).unwrap_or_default().to_ascii_lowercase();
        let is_aws =
            [".amazonaws.com", ".amazonaws.com.cn", ".api.aws"].iter().any(|domain| host.ends_with(domain));
        if is_aws { "" } else { &self.endpoint }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Instance,
    Stack,
    #[serde(rename = "compute_environment")]
    Environment,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Instance, Self::Stack, Self::Environment];

    pub fn protections(self) -> &'static [Protection] {
        match self {
            Self::Instance => &Protection::BOTH,
            Self::Stack => &[Protection::Termination],
            Self::Environment => &[],
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Instance => "instance",
            Self::Stack => "stack",
            Self::Environment => "compute environment",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ResourceKey {
    pub kind: Kind,
    pub id: Arc<str>,
    pub scope: Scope,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Resource {
    Instance(Arc<Instance>),
    Stack(Arc<Stack>),
    Environment(Arc<Environment>),
}

impl Resource {
    pub fn key(&self) -> &ResourceKey {
        match self {
            Self::Instance(instance) => &instance.key,
            Self::Stack(stack) => &stack.key,
            Self::Environment(environment) => &environment.key,
        }
    }

    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Instance(instance) => instance.name(),
            Self::Stack(stack) => Some(&stack.name),
            Self::Environment(environment) => Some(&environment.name),
        }
    }

    /// The name, or the id of a resource that has none.
    pub fn label(&self) -> &str {
        self.name().unwrap_or(&self.key().id)
    }

    /// Instances oldest first, then the rest by name.
    pub fn listing_order(&self, other: &Self) -> Ordering {
        match (self.instance(), other.instance()) {
            (Some(one), Some(other)) => one.age_order().cmp(&other.age_order()),
            _ => (self.key().kind, self.label()).cmp(&(other.key().kind, other.label())),
        }
    }

    pub fn tags(&self) -> &Tags {
        match self {
            Self::Instance(instance) => &instance.tags,
            Self::Stack(stack) => &stack.tags,
            Self::Environment(environment) => &environment.tags,
        }
    }

    pub fn instance(&self) -> Option<&Instance> {
        match self {
            Self::Instance(instance) => Some(instance),
            _ => None,
        }
    }

    pub fn stack(&self) -> Option<&Stack> {
        match self {
            Self::Stack(stack) => Some(stack),
            _ => None,
        }
    }

    pub fn environment(&self) -> Option<&Environment> {
        match self {
            Self::Environment(environment) => Some(environment),
            _ => None,
        }
    }
}
