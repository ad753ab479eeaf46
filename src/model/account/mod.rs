//! Accounts and regions, who is signed in to them, and the key that places a resource in one.

mod call;
mod guard;
mod renewal;
mod team;

use std::sync::Arc;

use super::Error;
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
    /// A run can be filed under a region that is not in view, and must still get its own account's guard.
    pub fn for_scope<'a>(all: &'a [Self], scope: &Scope) -> Option<&'a Self> {
        let of_account = || all.iter().filter(|it| it.scope.account == scope.account);
        of_account().find(|it| it.scope == *scope).or_else(|| of_account().next())
    }

    /// Whether both see the same resources.
    pub fn is_at(&self, other: &Self) -> bool {
        self.scope == other.scope && self.endpoint == other.endpoint
    }

    /// Such as `111122223333 (prod)`.
    pub fn account_name(&self) -> String {
        format!("{} ({})", self.scope.account, self.profile)
    }

    /// Says which of several accounts the error is about.
    pub fn locate(&self, error: Error) -> Error {
        let (id, name) =
            (format!("account {}", self.scope.account), format!("account {}", self.account_name()));
        let message = match error.message.contains(&id) {
            true => error.message.replacen(&id, &name, 1),
            false => format!("{name}: {}", error.message),
        };
        Error { message, ..error }
    }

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
