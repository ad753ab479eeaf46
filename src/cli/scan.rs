//! Lists one kind of resource in every profile and region that was asked for, all at once.

use std::sync::Arc;

use futures_util::future::join_all;

use crate::engine::{Accounts, Session, Setup, Source};
use crate::kinds::Resource;
use crate::model::{Error, Known, Lookup, Observation, Scope, Selector};
use crate::query;
use crate::render::table::Column;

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
            Some(Scope { account, region }) => {
                let profile = self.profile.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
                format!("account {account}{profile}, {region}")
            }
            None => format!("profile {}", self.profile.as_deref().unwrap_or("default")),
        };
        Error { message: format!("{place}: {}", self.error.message), ..self.error.clone() }
    }
}

pub(super) struct Query {
    pub selector: Selector,
    pub protection: bool,
    pub columns: Vec<Column>,
    /// Whether the cells are for a program to read.
    pub exact: bool,
}

#[derive(Default)]
pub(super) struct Rows {
    pub found: Vec<(Resource, Vec<String>)>,
    /// For resources that the filter could not judge.
    pub undecided: Vec<Error>,
    /// Why some cells say "unknown".
    pub unknown: Vec<Error>,
}

impl Query {
    fn rows(&self, lookup: &Lookup<'_>) -> Result<Rows, Error> {
        let listed = query::list(self.selector.kind, &self.selector, self.protection, lookup)?;
        let mut failures = vec![None; self.columns.len()];
        let row = |resource: &Resource| {
            let cell = |(column, failure): (&Column, &mut Option<_>)| match column
                .cell(resource, lookup, self.exact)
            {
                Known::Is(text) => text.unwrap_or_default(),
                other => {
                    *failure = failure.or(other.error());
                    "unknown".to_owned()
                }
            };
            (resource.clone(), self.columns.iter().zip(&mut failures).map(cell).collect())
        };
        let found = listed.matching.into_iter().map(row).collect();
        let unknown = self.columns.iter().zip(failures).filter_map(|(column, failure)| {
            Some(failure?.to_error(&format!("fill the column {}, so some of it is unknown", column.heading)))
        });
        Ok(Rows { found, undecided: Vec::from_iter(listed.error), unknown: unknown.collect() })
    }
}

#[derive(Default)]
pub(super) struct Scan {
    pub sessions: Vec<Arc<Session>>,
    pub scopes: Vec<Scope>,
    pub rows: Rows,
    pub observation: Observation,
    pub failures: Vec<ScanError>,
}

pub(super) async fn scan(setup: &Setup, accounts: &Accounts, query: &Query) -> Scan {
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
        let there = session.elsewhere(scope)?;
        let (rows, observation) =
            there.as_ref().unwrap_or(session).observe(|lookup| query.rows(lookup)).await;
        rows.map(|rows| (rows, observation))
    };
    let listed = join_all(places.iter().map(list)).await;
    for ((profile, scope, _), listed) in places.into_iter().zip(listed) {
        match listed {
            Ok((rows, observation)) => {
                scan.rows.found.extend(rows.found);
                scan.rows.undecided.extend(rows.undecided);
                scan.rows.unknown.extend(rows.unknown);
                scan.observation.absorb(observation);
            }
            Err(error) => scan.failures.push(ScanError { profile, scope: Some(scope), error }),
        }
    }
    scan
}
