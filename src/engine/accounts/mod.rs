//! Connections to AWS: a session for each profile, and its other regions.

mod reading;
mod session;

use std::sync::{Arc, PoisonError};

use crate::aws::{self, SignIn, Source};
use crate::model::{Error, ErrorCode, Identity, Scope};
pub use session::{Session, Setup};

/// After this many regions that do not answer, the network is assumed to be down.
const SILENT_REGIONS: usize = 2;

/// The profiles and regions that were asked for, if that is more than one of each.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Accounts {
    pub profiles: Vec<String>,
    pub regions: Vec<String>,
}

impl Accounts {
    /// In place of a region: all that the account has enabled.
    pub const ALL: &str = "all";

    pub fn new(profiles: &[String], regions: &[String]) -> Self {
        let distinct = |names: &[String]| {
            let firsts = names.iter().enumerate().filter(|(place, name)| !names[..*place].contains(name));
            firsts.map(|(_, name)| name.clone()).collect::<Vec<_>>()
        };
        let (mut profiles, mut regions) = (distinct(profiles), distinct(regions));
        if regions.iter().any(|name| name == Self::ALL) {
            regions = vec![Self::ALL.to_owned()];
        } else if regions.len() == 1 {
            regions.clear();
        }
        if profiles.len() == 1 {
            profiles.clear();
        }
        Self { profiles, regions }
    }

    /// The region to sign in to, out of those asked for.
    pub fn first_region(regions: &[String]) -> Option<String> {
        regions.iter().find(|name| *name != Self::ALL).cloned()
    }

    pub fn is_wide(&self) -> bool {
        *self != Self::default()
    }

    /// One for each profile.
    pub fn sources(&self, first: &Source) -> Vec<Source> {
        match first {
            Source::Environment(choice) if !self.profiles.is_empty() => {
                let with = |name: &String| {
                    Source::Environment(SignIn { profile: Some(name.clone()), ..choice.clone() })
                };
                self.profiles.iter().map(with).collect()
            }
            only => vec![only.clone()],
        }
    }
}

impl Session {
    /// One sign-in whose selectors look in all of `regions`.
    pub async fn open_across(setup: &Setup, regions: &[String]) -> Result<Self, Error> {
        let everywhere = regions == [Accounts::ALL];
        let mut session = Self::open_in_any(setup, regions).await?;
        for region in if everywhere { session.regions_from_any(setup).await? } else { regions.to_vec() } {
            let scope = Scope { region: region.into(), ..session.identity.scope.clone() };
            if !session.scopes.contains(&scope) {
                session.elsewhere(&scope)?;
                session.scopes.push(scope);
            }
        }
        Ok(session)
    }

    /// Signs in through the source's own region or, if that one fails, through another.
    async fn open_in_any(setup: &Setup, regions: &[String]) -> Result<Self, Error> {
        let first = match Self::open(setup).await {
            Ok(session) => return Ok(session),
            Err(error) => error,
        };
        let everywhere = regions == [Accounts::ALL];
        let has_no_region = everywhere && first.code == ErrorCode::Region;
        if !has_no_region && !aws::may_be_regional(&first) {
            return Err(first);
        }
        let others = match everywhere {
            true => aws::spare_regions(&setup.source).await,
            false => regions.iter().skip(1).cloned().collect(),
        };
        let mut errors = Vec::from_iter((!has_no_region).then(|| first.clone()));
        for other in others {
            if errors.iter().filter(|it| it.code == ErrorCode::Unreachable).count() == SILENT_REGIONS {
                break;
            }
            let setup = Setup { source: setup.source.clone().in_region(Some(other)), ..setup.clone() };
            match Self::open(&setup).await {
                Err(error) if aws::may_be_regional(&error) => errors.push(error),
                result => return result,
            }
        }
        Err(errors.into_iter().next().unwrap_or(first))
    }

    /// Any region can say which the others are.
    async fn regions_from_any(&self, setup: &Setup) -> Result<Vec<String>, Error> {
        let listed = self.regions().await;
        if listed.as_ref().is_err_and(aws::may_be_regional) {
            for spare in aws::spare_regions(&setup.source).await {
                if let Ok(regions) = self.in_region(&spare)?.regions().await {
                    return Ok(regions);
                }
            }
        }
        listed
    }

    /// Where selectors look. The session's own region comes first.
    pub fn scopes(&self) -> &[Scope] {
        &self.scopes
    }

    /// One for each of [`Self::scopes`].
    pub fn identities(&self) -> Vec<Identity> {
        self.scopes.iter().map(|scope| Identity { scope: scope.clone(), ..self.identity.clone() }).collect()
    }

    /// This sign-in in another region of its account. `None` for the session's own.
    pub fn elsewhere(&self, scope: &Scope) -> Result<Option<Arc<Self>>, Error> {
        if *scope == self.identity.scope {
            return Ok(None);
        }
        if scope.account != self.identity.scope.account {
            let message = format!("these credentials do not reach account {}", scope.account);
            return Err(Error::refused(ErrorCode::WrongScope, message));
        }
        let mut others = self.other_regions.lock().unwrap_or_else(PoisonError::into_inner);
        if !others.contains_key(scope) {
            others.insert(scope.clone(), Arc::new(self.in_region(&scope.region)?));
        }
        Ok(others.get(scope).cloned())
    }
}
