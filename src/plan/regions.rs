//! One plan over several regions of an account.

use std::collections::{BTreeMap, BTreeSet};

use super::{Coverage, request::plan};
use crate::model::{Entry, Error, ErrorCode, Lookup, Plan, Remedy, Request, Scope, Suggestion, remedy};

/// Selectors look in each of `scopes`, whose first is the plan's own. A resource that is named by
/// its key is planned in its own region.
pub fn across(request: &Request, scopes: &[Scope], lookup: &Lookup<'_>) -> Result<Plan, Error> {
    let home = scopes.first().cloned().unwrap_or_default();
    if scopes.len() > 1 && request.entries.iter().any(|entry| entry.target.key().is_none()) {
        let (plan, coverage) = part_of_several(request, scopes, lookup)?;
        coverage.require_matches(&format!("{} regions of account {}", scopes.len(), home.account))?;
        return Ok(plan);
    }
    let mut parts = BTreeMap::<&Scope, Vec<Entry>>::new();
    for entry in &request.entries {
        let scope = match entry.target.key() {
            Some(key) if key.scope.account == home.account => &key.scope,
            _ => &home,
        };
        parts.entry(scope).or_default().push(entry.clone());
    }
    if parts.keys().all(|scope| **scope == home) {
        return plan(request, &home, lookup);
    }
    let plans = plan_each(request, parts, lookup).map_err(|(_, error)| error)?;
    Ok(join(request, &home, plans, lookup))
}

/// Like [`across`] for selectors, but matching nothing is no error, since another account may have it.
pub fn part_of_several(
    request: &Request,
    scopes: &[Scope],
    lookup: &Lookup<'_>,
) -> Result<(Plan, Coverage), Error> {
    check_one_region(request, scopes)?;
    let (mut parts, mut found) = (BTreeMap::new(), Vec::new());
    for scope in scopes {
        let here = lookup.within(scope, || Coverage::of(request, scope, lookup));
        parts.extend((!here.is_empty()).then(|| (scope, here.entries(request))));
        found.push(here);
    }
    let mut plans = plan_each(request, parts, lookup).map_err(|(failed, error)| {
        let others = scopes.iter().filter(|scope| !failed.contains(scope));
        let others: BTreeSet<_> = others.map(|scope| scope.region.to_string()).collect();
        let workaround = (!others.is_empty())
            .then(|| remedy!["to go on in the others, use ", Suggestion::ChooseRegions(others)]);
        Error { hint: Remedy::joined(error.hint.iter().cloned().chain(workaround)), ..error }
    })?;
    let coverage = Coverage::joined(found);
    coverage.keep_what_is_missing_everywhere(plans.iter_mut().collect(), "regions");
    Ok((join(request, &scopes.first().cloned().unwrap_or_default(), plans, lookup), coverage))
}

/// On failure, the regions that failed and the error of the first.
fn plan_each(
    request: &Request,
    parts: BTreeMap<&Scope, Vec<Entry>>,
    lookup: &Lookup<'_>,
) -> Result<Vec<Plan>, (Vec<Scope>, Error)> {
    let common = Request { entries: Vec::new(), ..request.clone() };
    let (mut plans, mut failed, mut first) = (Vec::new(), Vec::new(), None);
    // Every region asks for its reads, whatever the errors, so that all are read at once.
    for (scope, entries) in parts {
        match lookup.within(scope, || plan(&Request { entries, ..common.clone() }, scope, lookup)) {
            Ok(plan) => plans.push(plan),
            Err(error) => {
                let message =
                    format!("{}: {}, so nothing is planned in any region", scope.region, error.message);
                first.get_or_insert(Error { message, ..error });
                failed.push(scope.clone());
            }
        }
    }
    first.map_or(Ok(plans), |error| Err((failed, error)))
}

fn join(request: &Request, home: &Scope, plans: Vec<Plan>, lookup: &Lookup<'_>) -> Plan {
    let (scope, purpose) = (home.clone(), request.purpose.clone());
    let mut whole = Plan { scope, purpose, rollout: request.rollout, ..Plan::default() };
    plans.into_iter().for_each(|plan| whole.absorb(plan));
    super::arrange::add_gates(&mut whole, lookup);
    whole
}

/// A file that launches or creates is for one region, or it would do so in each.
fn check_one_region(request: &Request, scopes: &[Scope]) -> Result<(), Error> {
    let is_for_another =
        request.account.as_ref().is_some_and(|it| scopes.iter().all(|scope| *scope.account != **it));
    let creating = request.entries.iter().find(|entry| entry.origin.is_some() && entry.counts_or_creates());
    let Some(entry) = creating.filter(|_| scopes.len() > 1 && request.region.is_none() && !is_for_another)
    else {
        return Ok(());
    };
    let message = format!("a table that counts or creates is for one region, and {} are open", scopes.len());
    Err(entry
        .locate(Error::refused(ErrorCode::WrongScope, message).hint("name it with `region` in the file")))
}
