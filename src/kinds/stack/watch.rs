//! How to tell from reads that an action on a stack has ended, and how.

use std::time::Duration;

use super::{
    ChangeSet, Deployment, ResourceChange, Stack, StackAction, StackField, change_sets,
    operation::OperationWatch,
};
use crate::kinds::{
    Resource, Watch,
    common::{
        evidence::{Sighting, Trust},
        verdict::{MUST_SHOW_WITHIN, Verdict},
    },
};
use crate::model::{Field, Known, Lookup, ResourceKey, Value, phrase::listed, without_secrets};

const DELETED: &str = "the change set is gone: somebody else has deleted it";

pub(crate) struct StackWatch {
    /// By id once that is known, since a deleted stack cannot be read by name.
    key: ResourceKey,
    action: StackAction,
    /// The stack's revision and policy before the call, where they were read.
    revision: Option<String>,
    policy: Option<Value>,
    operation: OperationWatch,
}

impl Watch for StackWatch {
    fn news(&mut self) -> Vec<String> {
        std::mem::take(&mut self.operation.news)
    }

    fn judge<'a>(&mut self, lookup: &Lookup<'a>, waited: Duration) -> Known<'a, Sighting> {
        let key = &self.key;
        let stack = || lookup.resource(key).map(|found| found.and_then(Resource::stack));
        match &self.action {
            StackAction::Propose { name, deployment, expected, for_review } => {
                // The stack is read as well, so that the next step knows the id of a new one.
                if let Some(cause) = stack().value().flatten().and_then(|stack| self.changed_by_others(stack))
                {
                    return Known::Is(Sighting::fresh(Verdict::Stale(cause)));
                }
                lookup.change_set(key, name).map(|set| match set {
                    None => Sighting::new(Verdict::Stale(DELETED.into()), Trust::MayBeOld),
                    Some(set) if set.is_being_made() => Sighting::not_yet(),
                    Some(set) => {
                        Sighting::fresh(judge_proposal(set, deployment, expected.as_deref(), *for_review))
                    }
                })
            }
            StackAction::Discard(set) | StackAction::Withdraw(set) => {
                lookup.change_set(key, set.address()).map(|set| Sighting::fresh(judge_discard(set, waited)))
            }
            StackAction::SetPolicy(policy) => lookup
                .value(key, &Field::Stack(StackField::Policy))
                .map(|now| self.judge_policy(policy, &now, waited)),
            StackAction::Execute(_) | StackAction::Follow(_) | StackAction::Delete => {
                stack().and_then(|stack| self.operation.judge(stack, lookup, waited))
            }
        }
    }
}

impl StackWatch {
    pub fn new(key: &ResourceKey, action: &StackAction, before: &Lookup<'_>) -> Self {
        let stack = before.stack(key).value().flatten();
        let execution = match action {
            StackAction::Execute(execution) | StackAction::Follow(execution) => Some(execution),
            _ => None,
        };
        Self {
            key: stack.map_or(key, |stack| &stack.key).clone(),
            action: action.clone(),
            revision: stack.map(Stack::revision),
            policy: before.value(key, &Field::Stack(StackField::Policy)).value(),
            operation: OperationWatch::new(key, execution, stack),
        }
    }

    fn judge_policy(&self, wanted: &str, now: &Value, waited: Duration) -> Sighting {
        if *now == StackField::policy(wanted) {
            Sighting::done()
        } else if self.policy.as_ref().is_some_and(|before| before != now) {
            Sighting::overtaken("somebody else has set another policy")
        } else {
            Sighting::not_shown(waited, "AWS accepted it, but does not show it".into())
        }
    }

    /// Making a change set leaves the stack as it is, so anything newer is somebody else's doing.
    fn changed_by_others(&self, stack: &Stack) -> Option<String> {
        let has_moved = match &self.revision {
            Some(before) => stack.revision() != *before && !stack.predates(before),
            None => !stack.is_in_review() && !stack.is_gone(),
        };
        has_moved.then(|| format!("somebody else is changing the stack, which is now {}", stack.status))
    }
}

fn judge_discard(set: Option<&ChangeSet>, waited: Duration) -> Verdict {
    match set {
        None => Verdict::Done,
        Some(set) if set.status == "DELETE_FAILED" => {
            Verdict::Broken(set.reason.clone().unwrap_or_else(|| set.status.clone()))
        }
        Some(set) if !set.status.starts_with("DELETE") && waited > MUST_SHOW_WITHIN => {
            Verdict::Broken("AWS accepted it, but a change set of that name is still there".into())
        }
        Some(_) => Verdict::NotYet,
    }
}

/// Compares the run's own change set with the one that was confirmed.
fn judge_proposal(
    set: &ChangeSet,
    deployment: &Deployment,
    expected: Option<&[ResourceChange]>,
    for_review: bool,
) -> Verdict {
    if set.description.as_ref().is_some_and(|it| *it != deployment.description()) {
        return Verdict::Stale(format!("change set {} is not the one that this run asked for", set.name));
    }
    if set.is_empty() {
        return Verdict::Stale("CloudFormation now finds nothing to change".into());
    }
    if set.status.starts_with("DELETE") {
        return Verdict::Stale(DELETED.into());
    }
    if set.execution == "OBSOLETE" {
        return Verdict::Stale("somebody else has updated the stack since the change set was made".into());
    }
    if set.status != "CREATE_COMPLETE" {
        let reason = set.reason.as_ref().unwrap_or(&set.status);
        return Verdict::Broken(without_secrets(reason, deployment.secrets()));
    }
    let mut changes = set.changes.clone();
    ResourceChange::conceal(&mut changes, &deployment.secret, &Vec::from_iter(deployment.secrets()));
    let moved = match expected {
        Some(expected) => Some(ResourceChange::differing(&changes, expected))
            .filter(|names| !names.is_empty())
            .map(|names| format!("the change set differs from the confirmed one in {}", listed(names))),
        None if !for_review => change_sets::hazards(&changes)
            .map(|losses| format!("the change set {losses}, which the preview could not show")),
        None => None,
    };
    moved.map_or(Verdict::Done, Verdict::Stale)
}
