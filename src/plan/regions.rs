//! One plan over several regions of an account.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::request::plan;
use crate::model::{
    Change, Code, Entry, Error, ErrorCode, Finding, Lookup, Plan, Remedy, Request, Scope, Suggestion, remedy,
};

/// Selectors look in each of `scopes`, whose first is the plan's own. A resource that is named by
/// its key is planned in its own region.
pub fn across(request: &Request, scopes: &[Scope], lookup: &Lookup<'_>) -> Result<Plan, Error> {
    let home = scopes.first().cloned().unwrap_or_default();
    let scopes = scopes_for_file(request, scopes)?;
    let mut parts = BTreeMap::<&Scope, Vec<Entry>>::new();
    for entry in &request.entries {
        let places = match entry.target.key() {
            Some(key) if key.scope.account == home.account => std::slice::from_ref(&key.scope),
            _ => scopes,
        };
        places.iter().for_each(|scope| parts.entry(scope).or_default().push(entry.clone()));
    }
    if parts.keys().all(|scope| **scope == home) {
        return plan(request, &home, lookup);
    }
    let common = Request { entries: Vec::new(), ..request.clone() };
    let of_region = |(scope, entries)| {
        let part = Request { entries, ..common.clone() };
        (scope, lookup.within(scope, || plan(&part, scope, lookup)))
    };
    // Every region asks for its reads before any error is looked at, so that all are read at once.
    let planned: Vec<(&Scope, _)> = parts.into_iter().map(of_region).collect();
    let by_selector = request.entries.iter().any(|entry| entry.target.key().is_none());
    let sound =
        planned.iter().filter(|(_, result)| !result.as_ref().is_err_and(|it| it.code != ErrorCode::NoMatch));
    let others: BTreeSet<_> = sound.map(|(scope, _)| *scope).map(|scope| scope.region.to_string()).collect();
    let workaround = (by_selector && !others.is_empty())
        .then(|| remedy!["to go on in the others, use ", Suggestion::ChooseRegions(others)]);
    let (mut plans, mut no_match) = (Vec::new(), None);
    for (scope, result) in planned {
        match result {
            Ok(plan) => plans.push(plan),
            Err(error) if error.code == ErrorCode::NoMatch => no_match = Some(error),
            Err(error) => {
                let message =
                    format!("{}: {}, so nothing is planned in any region", scope.region, error.message);
                let hint = Remedy::joined(error.hint.iter().cloned().chain(workaround));
                return Err(Error { message, hint, ..error });
            }
        }
    }
    if let Some(error) = no_match.filter(|_| plans.is_empty()) {
        return Err(error.cause(format!("looked in {} regions of account {}", scopes.len(), home.account)));
    }
    if by_selector && scopes.len() > 1 {
        keep_what_is_missing_everywhere(&mut plans);
    }
    let mut whole =
        Plan { scope: home, purpose: request.purpose.clone(), rollout: request.rollout, ..Plan::default() };
    whole.warnings = if scopes.len() > 1 {
        shared_warnings(&plans)
    } else {
        plans.iter().flat_map(|plan| plan.warnings.clone()).collect()
    };
    for plan in plans {
        whole.changes.extend(plan.changes);
        whole.remarks.extend(plan.remarks);
        whole.headcounts.extend(plan.headcounts);
        whole.matched.extend(plan.matched);
    }
    super::arrange::add_gates(&mut whole, lookup);
    Ok(whole)
}

/// A file is for one region, or it would launch and create its resources in each.
fn scopes_for_file<'a>(request: &Request, scopes: &'a [Scope]) -> Result<&'a [Scope], Error> {
    if scopes.len() < 2 || request.entries.iter().all(|entry| entry.origin.is_none()) {
        return Ok(scopes);
    }
    let Some(region) = &request.region else {
        let message = format!("a request file is for one region, and {} are open", scopes.len());
        return Err(Error::refused(ErrorCode::WrongScope, message).hint("name it with `region` in the file"));
    };
    // A region that is not open is refused by the planner, like any other wrong place.
    let named = scopes.iter().position(|scope| *scope.region == **region).unwrap_or(0);
    Ok(&scopes[named..=named])
}

/// What one of several regions lacks, another may have. So a warning counts if all of them give it.
fn shared_warnings(plans: &[Plan]) -> Vec<Finding> {
    let is_in = |plan: &Plan, warning: &Finding| plan.warnings.iter().any(|it| it.message == warning.message);
    let first = plans.iter().take(1).flat_map(|plan| &plan.warnings);
    first.filter(|warning| plans.iter().all(|plan| is_in(plan, warning))).cloned().collect()
}

/// A name is found if any region has it. One that none has is told once.
fn keep_what_is_missing_everywhere(plans: &mut [Plan]) {
    // The same code can be about a part of a resource that is there, such as a change set.
    let there: HashSet<_> = plans.iter().flat_map(|plan| plan.matched.clone()).collect();
    let is_missing = |change: &Change| {
        !there.contains(&change.key)
            && change.launch().is_none()
            && change.findings.iter().any(|finding| finding.code == Code::NotFound)
    };
    let missing = |plan: &Plan| {
        plan.changes.iter().filter(|it| is_missing(it)).map(|it| it.key.id.clone()).collect::<BTreeSet<_>>()
    };
    let mut everywhere = plans.iter().map(missing).reduce(|a, b| &a & &b).unwrap_or_default();
    for plan in plans {
        plan.changes.retain(|change| !is_missing(change) || everywhere.remove(&change.key.id));
        for change in plan.changes.iter_mut().filter(|change| is_missing(change)) {
            let message = format!("there is no such {} in any of the regions", change.key.kind.noun());
            change.findings =
                vec![Code::NotFound.blocker(message).remedy("check the spelling and the regions")];
        }
    }
}
