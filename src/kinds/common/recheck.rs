//! Decides, just before a resource is touched, whether its confirmed change still stands.

use super::{
    change::change_for,
    findings::{moved, stale},
    resume,
};
use crate::kinds::{Rechecked, stack};
use crate::model::{Change, Code, Finding, Known, Lookup, Rollout, Values, once_settled};

pub(crate) fn by_planning_again<'a>(
    change: &Change,
    rollout: Rollout,
    lookup: &Lookup<'a>,
) -> Known<'a, Rechecked> {
    let now = lookup.exact_values(&change.key, &change.before);
    let verdict = lookup.resource(&change.key).and_then(|resource| match resource {
        None if !change.key.kind.rules().may_be_missing(change) => {
            Known::Is(Err("it no longer exists".to_owned()))
        }
        _ if change.resumed.is_some() => now.map(|now| {
            resume::still_remaining(change, &once_settled(&now), lookup)
                .ok_or_else(|| "it has changed since the preview".to_owned())
        }),
        None => now.map(|now| what_moved(change, change, &now).map_or_else(|| Ok(change.steps.clone()), Err)),
        Some(resource) => {
            let fresh = change_for(resource, &change.edit, rollout, lookup);
            now.map(|now| what_moved(change, &fresh, &now).map_or_else(|| Ok(change.steps.clone()), Err))
        }
    });
    verdict.map(|verdict| verdict.map_err(stale))
}

pub(crate) fn what_moved(confirmed: &Change, fresh: &Change, now: &Values) -> Option<String> {
    let settled = once_settled(now);
    let mut values = confirmed.before.iter().zip(settled.values()).zip(now.values());
    if let Some((((field, was), _), is)) = values.find(|(((_, was), settled), _)| was != settled) {
        return Some(moved(field, was, is));
    }
    let was_seen = |finding: &Finding| {
        confirmed.findings.iter().any(|seen| (seen.grade, seen.code) == (finding.grade, finding.code))
    };
    let is_new = |it: &&Finding| it.code != Code::Unchecked && !it.code.is_advice() && !was_seen(it);
    if let Some(finding) = fresh.findings.iter().find(is_new) {
        return Some(format!("since the preview: {}", finding.message));
    }
    if let Some(id) = fresh.destroys.difference(&confirmed.destroys).next() {
        return Some(format!("it would now destroy {id} too"));
    }
    // Such as a purge that would now remove one more tag. One more thing to wait for needs no consent.
    let mut writes = fresh.steps.iter().filter(|step| step.action.writes());
    let extra = writes.find(|step| !confirmed.steps.iter().any(|seen| seen.action == step.action))?;
    stack::other_proposal(confirmed, fresh)
        .or_else(|| Some(format!("the request would now also have to {}", extra.action)))
}
