//! Accounts and regions, who is signed in to them, and the key that places a resource in one.

mod call;
mod guard;
mod renewal;
mod team;

use std::sync::Arc;

use crate::kinds::Kind;
pub use call::*;
pub use guard::*;
pub use renewal::*;
pub use team::*;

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

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ResourceKey {
    pub kind: Kind,
    pub id: Arc<str>,
    pub scope: Scope,
}
