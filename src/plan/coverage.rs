//! What a request finds in several regions or accounts. What one of them lacks, another may have.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
};

use super::targets;
use crate::kinds::common::checks;
use crate::model::{Change, Code, Entry, Error, ErrorCode, Finding, Lookup, Plan, Request, Scope};

/// For each entry of a request, in their order.
#[derive(Clone, Debug, Default)]
pub struct Coverage(Vec<Found>);

#[derive(Clone, Debug)]
struct Found {
    /// How many regions it was looked for in.
    places: usize,
    /// Whether any of the accounts is one that it is for.
    in_account: bool,
    /// The ids and names that were not found, or the error if nothing was.
    missing: Result<BTreeSet<Arc<str>>, Error>,
}

impl Found {
    fn of(request: &Request, entry: &Entry, scope: &Scope, lookup: &Lookup<'_>) -> Self {
        if let Err(error) = checks::place(request, entry, scope) {
            let account = entry.account.as_ref().or(request.account.as_ref());
            let in_account = account.is_none_or(|it| it.as_str() == &*scope.account);
            return Self { places: 0, in_account, missing: Err(error) };
        }
        let missing = match targets::selection(entry, scope, lookup) {
            Ok(selection) => {
                let absent = selection.creations.into_iter().filter(is_not_found).map(|change| change.key);
                Ok(selection.missing.into_iter().chain(absent).map(|key| key.id).collect())
            }
            Err(error) if error.code == ErrorCode::NoMatch => Err(entry.locate(error)),
            // The planner meets the same error, and reports it.
            Err(_) => Ok(BTreeSet::new()),
        };
        Self { places: 1, in_account: true, missing }
    }

    fn or(self, other: Self) -> Self {
        let missing = match (self.missing, other.missing) {
            (Ok(here), Ok(there)) => Ok(&here & &there),
            (Ok(missing), Err(_)) | (Err(_), Ok(missing)) => Ok(missing),
            // The better error comes from the place that the entry is for.
            (Err(here), Err(there)) => {
                Err(if (other.places, other.in_account) > (self.places, self.in_account) {
                    there
                } else {
                    here
                })
            }
        };
        Self { places: self.places + other.places, in_account: self.in_account || other.in_account, missing }
    }
}

impl Coverage {
    pub(super) fn of(request: &Request, scope: &Scope, lookup: &Lookup<'_>) -> Self {
        Self(request.entries.iter().map(|entry| Found::of(request, entry, scope, lookup)).collect())
    }

    pub fn joined(parts: impl IntoIterator<Item = Self>) -> Self {
        let join = |a: Self, b: Self| Self(a.0.into_iter().zip(b.0).map(|(a, b)| a.or(b)).collect());
        parts.into_iter().reduce(join).unwrap_or_default()
    }

    /// The entries that have something to do here.
    pub(super) fn entries(&self, request: &Request) -> Vec<Entry> {
        let found = request.entries.iter().zip(&self.0).filter(|(_, found)| found.missing.is_ok());
        found.map(|(entry, _)| entry.clone()).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|found| found.missing.is_err())
    }

    /// Fails for an entry that matches nothing anywhere. `places` is such as "2 regions of account 1".
    pub fn require_matches(&self, places: &str) -> Result<(), Error> {
        let unmatched = self.0.iter().find_map(|it| Some((it.places, it.missing.as_ref().err()?.clone())));
        match unmatched {
            Some((1, error)) => Err(error),
            Some((_, error)) => Err(error.cause(format!("looked in {places}"))),
            None => Ok(()),
        }
    }

    /// Keeps, once, each name that none of the plans found, and the warnings of absence that all of them give.
    /// `places` is "regions" or "accounts".
    pub fn keep_what_is_missing_everywhere(&self, mut plans: Vec<&mut Plan>, places: &str) {
        let missing = self.0.iter().flat_map(|it| it.missing.iter().flatten().map(move |id| (id, it.places)));
        let mut everywhere: BTreeMap<_, _> = missing.collect();
        let said = |plan: &Plan| plan.warnings.iter().map(|it| it.message.clone()).collect::<BTreeSet<_>>();
        let shared = plans.iter().map(|plan| said(plan)).reduce(|a, b| &a & &b).unwrap_or_default();
        let is_of_absence = |warning: &Finding| matches!(warning.code, Code::TagMissing | Code::Selector);
        for plan in &mut plans {
            plan.warnings.retain(|warning| !is_of_absence(warning) || shared.contains(&warning.message));
            // The same code can be about a part of a resource that is there, such as a change set.
            let there: HashSet<_> = plan.matched.iter().collect();
            plan.changes.retain_mut(|change| {
                if there.contains(&change.key) || !is_not_found(change) {
                    return true;
                }
                let looked_in = everywhere.remove(&change.key.id);
                let finding = change.findings.iter_mut().find(|it| it.code == Code::NotFound);
                if let (Some(2..), Some(finding)) = (looked_in, finding) {
                    finding.message =
                        format!("there is no such {} in any of the {places}", change.key.kind.noun());
                }
                looked_in.is_some()
            });
        }
    }
}

fn is_not_found(change: &Change) -> bool {
    change.steps.is_empty()
        && change.launch().is_none()
        && change.findings.iter().any(|finding| finding.code == Code::NotFound)
}
