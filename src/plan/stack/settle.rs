//! How to tell from reads that an action on a stack has ended, and how.

use std::{collections::HashSet, time::Duration};

use super::waiting;
use crate::{
    model::{
        ChangeSet, Deployment, Field, Kind, Known, Lookup, ResourceChange, ResourceKey, Stack, StackAction,
        StackEvent, StackField, Withheld, phrase::listed, without_secrets,
    },
    plan::settling::{MUST_SHOW_WITHIN, Settling},
};

/// CloudFormation nests no deeper.
const DEEPEST: usize = 10;

pub(in crate::plan) struct StackWatch {
    /// By id once that is known, since a stack that is deleted answers to nothing else.
    key: ResourceKey,
    seen_busy: bool,
    told: HashSet<String>,
    news: Vec<String>,
}

impl StackWatch {
    pub fn new(key: &ResourceKey, before: &Lookup<'_>) -> Self {
        let key = before.stack(key).value().flatten().map_or(key, |stack| &stack.key).clone();
        Self { key, seen_busy: false, told: HashSet::new(), news: Vec::new() }
    }

    /// The stack's events since this was last asked, oldest first.
    pub fn news(&mut self) -> Vec<String> {
        std::mem::take(&mut self.news)
    }

    pub fn judge<'a>(
        &mut self,
        action: &StackAction,
        lookup: &Lookup<'a>,
        waited: Duration,
    ) -> Known<'a, Settling> {
        let key = &self.key;
        match action {
            StackAction::Propose { name, deployment, expected, for_review } => {
                // Read as well, so that the next step knows the id of a new stack.
                lookup.resource(key);
                lookup.change_set(key, name).map(|set| match set {
                    Some(set) if !set.is_being_made() => {
                        proposed(set, deployment, expected.as_deref(), *for_review)
                    }
                    None if waited > MUST_SHOW_WITHIN => {
                        Settling::Broken("the change set is not there".into())
                    }
                    _ => Settling::NotYet,
                })
            }
            StackAction::Discard(set) | StackAction::Withdraw(set) => {
                lookup.change_set(key, set.address()).map(|set| Settling::done_if(set.is_none()))
            }
            StackAction::SetPolicy(policy) => lookup
                .value(key, &Field::Stack(StackField::Policy))
                .map(|now| Settling::done_if(now == StackField::policy(policy))),
            StackAction::Execute(it) | StackAction::Follow(it) => {
                self.operation(Some(&it.from), &it.secrets, lookup, waited)
            }
            StackAction::Delete => self.operation(None, &[], lookup, waited),
        }
    }

    /// `from` is the revision before an execution, and `None` for a deletion.
    fn operation<'a>(
        &mut self,
        from: Option<&str>,
        secrets: &[Withheld],
        lookup: &Lookup<'a>,
        waited: Duration,
    ) -> Known<'a, Settling> {
        lookup.resource(&self.key).and_then(|found| {
            let Some(stack) = found.and_then(|it| it.stack()) else {
                return Known::Is(
                    from.map_or(Settling::Done, |_| Settling::Broken("the stack is gone".into())),
                );
            };
            self.seen_busy |= stack.is_busy();
            // The status that an earlier operation left says nothing about this one.
            let begun = match from {
                Some(from) => self.seen_busy || stack.revision() != from,
                None => {
                    self.seen_busy
                        || stack.is_gone()
                        || (stack.status == "DELETE_FAILED" && waited > MUST_SHOW_WITHIN)
                }
            };
            if !begun {
                let broken =
                    Settling::Broken(format!("AWS accepted it, but the stack is still {}", stack.status));
                return Known::Is(if waited > MUST_SHOW_WITHIN { broken } else { Settling::NotYet });
            }
            // Read after the status, so that they hold the cause of a failure. The run can do without them.
            let events = match lookup.stack_events(&stack.key) {
                Known::Unread => return Known::Unread,
                events => latest_operation(events.value().unwrap_or_default()),
            };
            for event in events.iter().rev().filter(|event| self.told.insert(event.id.clone())) {
                let reason = event.resource.reason.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
                let told = format!("{} {}{reason}", event.resource.logical_id, event.resource.status);
                self.news.push(without_secrets(&told, secrets));
            }
            let succeeded =
                from.map_or(stack.is_gone(), |_| stack.is_ready() && !stack.status.contains("ROLLBACK"));
            Known::Is(match () {
                () if stack.is_busy() => Settling::NotYet,
                () if succeeded => Settling::Done,
                () => Settling::Broken(without_secrets(&failure(stack, events, lookup), secrets)),
            })
        })
    }
}

fn latest_operation(events: &[StackEvent]) -> &[StackEvent] {
    events.split_inclusive(StackEvent::begins_operation).next().unwrap_or_default()
}

fn failure(stack: &Stack, events: &[StackEvent], lookup: &Lookup<'_>) -> String {
    let in_events = || {
        events.iter().rev().skip(1).find_map(|event| event.resource.reason.clone().filter(|_| event.of_stack))
    };
    let cause = first_failure(&stack.key, events, lookup, 0)
        .or_else(in_events)
        .or_else(|| stack.status_reason.clone());
    format!(
        "{}; the stack is {}",
        cause.as_deref().unwrap_or("no reason was given").trim_end_matches('.'),
        stack.status
    )
}

/// The others that fail were only cancelled. A nested stack fails because something in it did.
fn first_failure(
    key: &ResourceKey,
    events: &[StackEvent],
    lookup: &Lookup<'_>,
    depth: usize,
) -> Option<String> {
    let failed =
        events.iter().rev().filter(|event| !event.of_stack && event.resource.status.ends_with("_FAILED"));
    let cancelled =
        |event: &&StackEvent| event.resource.reason.as_ref().is_some_and(|it| it.ends_with("cancelled"));
    let resource = &failed.min_by_key(cancelled)?.resource;
    let inner = resource.nested_stack().filter(|_| depth < DEEPEST).and_then(|id| {
        let child = key.scope.key(Kind::Stack, id);
        // Its parent's rollback or cleanup may have begun another operation on it since.
        let since = events.last()?.at;
        let all = lookup.stack_events(&child).value()?;
        first_failure(
            &child,
            &all[..all.iter().take_while(|event| event.at >= since).count()],
            lookup,
            depth + 1,
        )
    });
    Some(match inner {
        Some(inner) => format!("{}/{inner}", resource.logical_id),
        None => {
            let reason = resource.reason.as_deref().unwrap_or("no reason was given");
            format!("{} ({}) failed: {reason}", resource.logical_id, resource.resource_type)
        }
    })
}

/// Holds the run's own change set against the one that was confirmed.
fn proposed(
    set: &ChangeSet,
    deployment: &Deployment,
    expected: Option<&[ResourceChange]>,
    for_review: bool,
) -> Settling {
    if set.description.as_ref().is_some_and(|it| *it != deployment.description()) {
        return Settling::Stale(format!("change set {} is not the one that this run asked for", set.name));
    }
    if set.is_empty() {
        return Settling::Stale("CloudFormation now finds nothing to change".into());
    }
    if set.status != "CREATE_COMPLETE" {
        return Settling::Broken(without_secrets(
            set.reason.as_ref().unwrap_or(&set.status),
            deployment.secrets(),
        ));
    }
    let mut changes = set.changes.clone();
    ResourceChange::conceal(&mut changes, &deployment.secret, &Vec::from_iter(deployment.secrets()));
    let moved = match expected {
        Some(expected) if changes != expected => {
            let differs = |it: &&ResourceChange| !(changes.contains(it) && expected.contains(it));
            let names: std::collections::BTreeSet<_> =
                changes.iter().chain(expected).filter(differs).map(|it| &it.logical_id).collect();
            Some(format!("the change set differs from the confirmed one in {}", listed(names)))
        }
        None if !for_review => waiting::losses(&changes)
            .map(|losses| format!("the change set {losses}, which the preview could not show")),
        _ => None,
    };
    moved.map_or(Settling::Done, Settling::Stale)
}
