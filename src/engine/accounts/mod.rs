//! Connections to AWS: a session for each profile, and its other regions.

mod reading;
mod session;

use std::sync::{Arc, PoisonError};

use crate::aws::{self, Source};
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
    /// Before the name of a region that follows [`Self::ALL`], to leave it out.
    pub const EXCEPT: char = '!';

    pub fn new(profiles: &[String], regions: &[String]) -> Self {
        let distinct = |names: &[String]| {
            let firsts = names.iter().enumerate().filter(|(place, name)| !names[..*place].contains(name));
            firsts.map(|(_, name)| name.clone()).collect::<Vec<_>>()
        };
        let (mut profiles, mut regions) = (distinct(profiles), distinct(regions));
        if regions.iter().any(|name| name == Self::ALL) {
            regions.retain(|name| name.starts_with(Self::EXCEPT));
            regions.insert(0, Self::ALL.to_owned());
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
        regions.iter().find(|name| *name != Self::ALL && !name.starts_with(Self::EXCEPT)).cloned()
    }

    pub fn is_wide(&self) -> bool {
        *self != Self::default()
    }

    /// One for each profile.
    pub fn sources(&self, first: &Source) -> Vec<Source> {
        if self.profiles.is_empty() {
            return vec![first.clone()];
        }
        self.profiles.iter().map(|name| first.clone().with_profile(name)).collect()
    }
}

impl Session {
    /// One sign-in whose selectors look in all of `regions`.
    pub async fn open_across(setup: &Setup, regions: &[String]) -> Result<Self, Error> {
        Self::open_in_any(setup, regions).await?.across(setup, regions).await
    }

    /// The second half of [`Self::open_across`], after the account is known.
    pub async fn across(self, setup: &Setup, regions: &[String]) -> Result<Self, Error> {
        let mut session = self;
        let mut wanted = regions.to_vec();
        if is_everywhere(regions) {
            let left_out: Vec<_> =
                regions.iter().filter_map(|name| name.strip_prefix(Accounts::EXCEPT)).collect();
            wanted = without(session.regions_from_any(setup).await?, &left_out)?;
            if let Some(other) =
                wanted.first().filter(|_| left_out.contains(&&*session.identity.scope.region))
            {
                session = session.in_region(other)?;
            }
        }
        wanted.iter().try_for_each(|region| session.look_in(region))?;
        Ok(session)
    }

    /// Adds a region to those where selectors look.
    pub fn look_in(&mut self, region: &str) -> Result<(), Error> {
        let scope = Scope { region: region.into(), ..self.identity.scope.clone() };
        if !self.scopes.contains(&scope) {
            self.elsewhere(&scope)?;
            self.scopes.push(scope);
        }
        Ok(())
    }

    /// Signs in through the source's own region or, if that one fails, through another.
    pub async fn open_in_any(setup: &Setup, regions: &[String]) -> Result<Self, Error> {
        let first = match Self::open(setup).await {
            Ok(session) => return Ok(session),
            Err(error) => error,
        };
        let everywhere = is_everywhere(regions);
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

fn is_everywhere(regions: &[String]) -> bool {
    regions.first().is_some_and(|first| first == Accounts::ALL)
}

/// A mistyped name is an error, or the region that was meant would be changed.
fn without(mut enabled: Vec<String>, left_out: &[&str]) -> Result<Vec<String>, Error> {
    let is_known =
        |name: &str| enabled.iter().any(|it| it == name) || aws::commercial_regions().any(|it| it == name);
    if let Some(name) = left_out.iter().find(|name| !is_known(name)) {
        return Err(Error::bad_input(
            ErrorCode::Region,
            format!("there is no region \"{name}\" to leave out"),
        )
        .hint(format!("the account has {}", enabled.join(", "))));
    }
    enabled.retain(|name| !left_out.contains(&name.as_str()));
    if enabled.is_empty() && !left_out.is_empty() {
        return Err(Error::bad_input(ErrorCode::Region, "every region is left out").hint("keep at least one"));
    }
    Ok(enabled)
}
