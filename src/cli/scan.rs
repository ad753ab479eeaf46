//! Lists one kind of resource in every profile and region that was asked for, all at once.

use std::sync::Arc;

use futures_util::future::join_all;

use crate::engine::{Accounts, Session, Setup, Source};
use crate::kinds::{Kind, Resource};
use crate::model::{Error, Observation, Scope, Selector};

/// A profile that could not sign in, or a region that could not be read.
pub(super) struct ScanError {
    pub profile: Option<String>,
    pub scope: Option<Scope>,
    pub error: Error,
}

impl ScanError {
    /// The error, prefixed with its account and region, or its profile.
    pub fn located(&self) -> Error {
        let place = match &self.scope {
            Some(scope) => format!("account {}, {}", scope.account, scope.region),
            None => format!("profile {}", self.profile.as_deref().unwrap_or("default")),
        };
        Error { message: format!("{place}: {}", self.error.message), ..self.error.clone() }
    }
}

#[derive(Default)]
pub(super) struct Scan {
    pub sessions: Vec<Arc<Session>>,
    pub scopes: Vec<Scope>,
    pub found: Vec<Resource>,
    pub observation: Observation,
    pub failures: Vec<ScanError>,
}

pub(super) async fn scan(
    setup: &Setup,
    accounts: &Accounts,
    kind: Kind,
    selector: &Selector,
    protection: bool,
) -> Scan {
    let mut scan = Scan::default();
    let open = |source: Source| async {
        let profile = source.chosen_profile();
        (profile, Session::open_across(&Setup { source, ..setup.clone() }, &accounts.regions).await)
    };
    let mut places = Vec::new();
    for (profile, opened) in join_all(accounts.sources(&setup.source).into_iter().map(open)).await {
        match opened.map(Arc::new) {
            Ok(session) => {
                // Two profiles can reach one account.
                let new: Vec<_> =
                    session.scopes().iter().filter(|scope| !scan.scopes.contains(scope)).cloned().collect();
                places.extend(new.iter().map(|scope| (profile.clone(), scope.clone(), session.clone())));
                scan.scopes.extend(new);
                scan.sessions.push(session);
            }
            Err(error) => scan.failures.push(ScanError { profile, scope: None, error }),
        }
    }
    let list = async |(_, scope, session): &(_, Scope, Arc<Session>)| {
        session.elsewhere(scope)?.as_ref().unwrap_or(session).list(kind, selector, protection).await
    };
    let listed = join_all(places.iter().map(list)).await;
    for ((profile, scope, _), listed) in places.into_iter().zip(listed) {
        match listed {
            Ok((found, observation)) => {
                scan.found.extend(found);
                scan.observation.absorb(observation);
            }
            Err(error) => scan.failures.push(ScanError { profile, scope: Some(scope), error }),
        }
    }
    scan
}
