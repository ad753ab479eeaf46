//! Why a stack's operation failed, from its events.

use super::{Stack, StackEvent};
use crate::kinds::Kind;
use crate::model::{Known, Lookup, ResourceKey};

/// Of its latest operation. `None`, with no read, unless that failed or was rolled back.
pub fn failure_cause<'a>(stack: &Stack, lookup: &Lookup<'a>) -> Known<'a, Option<String>> {
    if !stack.status.contains("FAILED") && !stack.status.contains("ROLLBACK") {
        return Known::Is(None);
    }
    lookup.stack_events(&stack.key).map(|all| {
        let latest = all.split_inclusive(StackEvent::begins_operation).next().unwrap_or_default();
        Some(cause(stack, latest, lookup))
    })
}

/// `events` are those of one operation, newest first.
pub(super) fn cause(stack: &Stack, events: &[StackEvent], lookup: &Lookup<'_>) -> String {
    let mut of_stack = events.iter().rev().skip(1).filter(|event| event.of_stack);
    first_failure(&stack.key, events, lookup, 0)
        .or_else(|| of_stack.find_map(|event| event.resource.reason.clone()))
        .or_else(|| stack.status_reason.clone())
        .unwrap_or_else(|| "no reason was given".to_owned())
}

/// The root cause: the first failed resource that was not merely cancelled, followed into nested stacks.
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
    let inner = resource.nested_stack().filter(|_| depth < Stack::MAX_NESTING).and_then(|id| {
        let child = key.scope.key(Kind::Stack, id);
        // Its parent's rollback or cleanup may have begun another operation on it since.
        let since = events.last()?.at;
        let all = lookup.stack_events(&child).value()?;
        let recent = all.iter().take_while(|event| event.at >= since).count();
        first_failure(&child, &all[..recent], lookup, depth + 1)
    });
    let (name, reason) = (&resource.logical_id, resource.reason.as_deref().unwrap_or("no reason was given"));
    Some(match inner {
        Some(inner) => format!("{name}/{inner}"),
        None => format!("{name} ({}) failed: {reason}", resource.resource_type),
    })
}
