//! Dry runs before the first stop, so that a missing permission costs no downtime.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::join_all;

use crate::aws::{Probe, Writer};
use crate::engine::backoff::Backoff;
use crate::kinds::Kind;
use crate::model::{
    Action, AwsError, AwsErrorKind, Change, Code, Finding, Grade, Outage, Plan, ResourceKey, Scope, Step,
    Suggestion, remedy,
};

const TRIES_WHEN_THROTTLED: usize = 6;

pub(super) fn needs_probing(change: &Change) -> bool {
    change.resumed.is_none() && change.has_debt()
}

/// A blocker where a call is denied, a warning where that is unclear.
pub(super) async fn probe(writers: &BTreeMap<Scope, Writer>, plan: &Plan) -> BTreeMap<ResourceKey, Finding> {
    let of_region = |(scope, writer)| async move {
        let scope: &Scope = scope;
        let local =
            Vec::from_iter(plan.changes.iter().filter(|it| it.key.scope == *scope && needs_probing(it)));
        let mut findings = probe_region(writer, &local, plan.rollout.rollback).await;
        Vec::from_iter(local.iter().filter_map(|it| Some((it.key.clone(), findings.remove(&*it.key.id)?))))
    };
    join_all(writers.iter().map(of_region).collect::<Vec<_>>()).await.into_iter().flatten().collect()
}

/// Findings by resource id.
async fn probe_region(
    writer: &Writer,
    changes: &[&Change],
    needs_rollback: bool,
) -> BTreeMap<String, Finding> {
    // An endpoint that ignores dry runs performs the call. So the harmless ones go first, and the one that
    // takes a resource down goes only to an endpoint that has shown that it understands them.
    let stages = [Outage::Ends, Outage::Required, Outage::Begins];
    let mut findings = BTreeMap::<String, Finding>::new();
    let mut understood = false;
    for stage in stages {
        if stage == Outage::Begins && !understood {
            break;
        }
        let mut groups = BTreeMap::<(Kind, &Action), Vec<String>>::new();
        for change in changes {
            // Every modification, since a policy can allow one attribute or value and deny another.
            let repayments = change.steps.iter().filter_map(Step::repayment);
            let actions: BTreeSet<_> =
                change.steps.iter().map(|step| &step.action).chain(repayments).collect();
            for action in actions.into_iter().filter(|action| action.policy().outage == stage) {
                groups.entry((change.key.kind, action)).or_default().push(change.key.id.to_string());
            }
        }
        let calls = groups.iter().flat_map(|((kind, action), ids)| {
            ids.chunks(Writer::ids_per_call(*kind, action))
                .map(|ids| probe_each(writer, action, ids.to_vec()))
        });
        let mut performed = false;
        for (id, probe) in join_all(calls.collect::<Vec<_>>()).await.into_iter().flatten() {
            let unchecked = |why: String| {
                Code::Unchecked
                    .warning(format!("permissions could not be checked beforehand: {why}"))
                    .remedy("a refusal is then met during the run, and rolled back")
            };
            match probe {
                Probe::Permitted => understood = true,
                Probe::Denied(error) => {
                    let finding = Code::NotPermitted
                        .blocker(format!("a dry run shows that {}, so it was not stopped", error.brief()));
                    findings.insert(id, Finding { remedy: error.hint, ..finding });
                }
                Probe::Inconclusive(error) => {
                    findings.entry(id).or_insert_with(|| unchecked(error.brief()));
                }
                Probe::Performed => {
                    performed = true;
                    findings.entry(id).or_insert_with(|| unchecked("the endpoint ignores dry runs".into()));
                }
            }
        }
        if performed {
            return findings;
        }
    }
    if understood {
        for (id, action, error) in denied_rollbacks(writer, changes).await {
            if findings.get(&id).is_none_or(|found| found.grade != Grade::Blocker) {
                findings.insert(id, rollback_denied(action, &error, needs_rollback));
            }
        }
    }
    findings
}

/// A policy that lists the allowed types may leave the old one out. Each value is tried on one instance,
/// since the dry runs of the steps have shown that all may be modified.
async fn denied_rollbacks<'a>(
    writer: &Writer,
    changes: &[&'a Change],
) -> Vec<(String, &'a Action, AwsError)> {
    let mut rollbacks = BTreeMap::<&Action, Vec<String>>::new();
    for change in changes {
        for action in change.steps.iter().flat_map(|step| &step.compensation).filter(|it| it.needs_outage()) {
            rollbacks.entry(action).or_default().push(change.key.id.to_string());
        }
    }
    let mut denied = Vec::new();
    for (action, ids) in rollbacks {
        for (index, id) in ids.into_iter().enumerate() {
            match probe_with_retry(writer, action, std::slice::from_ref(&id)).await {
                Probe::Denied(error) => denied.push((id, action, error)),
                _ if index == 0 => break,
                _ => {}
            }
        }
    }
    denied
}

fn rollback_denied(action: &Action, error: &AwsError, is_needed: bool) -> Finding {
    let cause = format!("a dry run shows that a rollback could not {action}: {}", error.brief());
    if is_needed {
        let remedy = remedy![
            "have that allowed; or use ",
            Suggestion::NoRollback,
            ", and risk that it is left stopped if the new type does not start"
        ];
        Code::NotPermitted.blocker(format!("{cause}, so it was not stopped")).remedy(remedy)
    } else {
        Code::NotPermitted.warning(cause).remedy("it is left stopped if the new type does not start")
    }
}

async fn probe_each(writer: &Writer, action: &Action, ids: Vec<String>) -> Vec<(String, Probe)> {
    let together = probe_with_retry(writer, action, &ids).await;
    // A policy can single out instances, and a denial does not say which.
    if ids.len() > 1 && matches!(together, Probe::Denied(_)) {
        let alone = |id: String| async move {
            let probe = probe_with_retry(writer, action, std::slice::from_ref(&id)).await;
            (id, probe)
        };
        return join_all(ids.into_iter().map(alone)).await;
    }
    ids.into_iter().map(|id| (id, together.clone())).collect()
}

async fn probe_with_retry(writer: &Writer, action: &Action, ids: &[String]) -> Probe {
    let mut backoff = Backoff::new();
    for _ in 1..TRIES_WHEN_THROTTLED {
        match writer.probe(ids, action).await {
            Probe::Inconclusive(error) if error.kind == AwsErrorKind::Throttled => {
                tokio::time::sleep(backoff.next_pause()).await
            }
            probe => return probe,
        }
    }
    writer.probe(ids, action).await
}
