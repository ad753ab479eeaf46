//! Follows the execution of a change set, or a deletion, to its end.
//!
//! A read of the stack may be older than the call, which the stack's revision reveals. Somebody else's
//! operation may also begin between two reads, which its events reveal.

use std::{collections::HashSet, time::Duration};

use super::{Execution, Stack, StackEvent, failure};
use crate::kinds::common::{
    evidence::{Sighting, Trust},
    verdict::Verdict,
};
use crate::model::{Known, Lookup, ResourceKey, without_secrets};

/// The status reason of an operation that an API call began.
const BY_USER: &str = "User Initiated";

#[derive(Default)]
pub(super) struct OperationWatch {
    /// `None` for a deletion.
    execution: Option<Execution>,
    token: Option<String>,
    /// The stack's revision and status reason before the call.
    from: String,
    from_reason: Option<String>,
    seen_busy: bool,
    cancelled: bool,
    /// The ids of this operation's events.
    seen_events: HashSet<String>,
    pub news: Vec<String>,
}

impl OperationWatch {
    /// `key` is the one that the call was sent with.
    pub fn new(key: &ResourceKey, execution: Option<&Execution>, before: Option<&Stack>) -> Self {
        Self {
            token: execution.map(|it| it.token(&key.id)),
            from: execution.map(|it| it.from.clone()).or(before.map(Stack::revision)).unwrap_or_default(),
            from_reason: before.and_then(|stack| stack.status_reason.clone()),
            execution: execution.cloned(),
            ..Self::default()
        }
    }

    pub fn judge<'a>(
        &mut self,
        stack: Option<&Stack>,
        lookup: &Lookup<'a>,
        waited: Duration,
    ) -> Known<'a, Sighting> {
        let Some(stack) = stack else {
            return Known::Is(match self.execution {
                None => Sighting::done(),
                Some(_) => Sighting::broken("the stack is gone", Trust::MayBeOld),
            });
        };
        let is_unchanged = self.is_unchanged(stack);
        self.seen_busy |= stack.is_busy();
        self.cancelled |= !is_unchanged && is_cancellation(&stack.status, stack.status_reason.as_deref());
        if is_unchanged && !self.seen_busy {
            let cause =
                format!("CloudFormation has not begun on it, and the stack is still {}", stack.status);
            return Known::Is(Sighting::not_shown(waited, cause));
        }
        // A cancelled deletion ends in the status that it began with, so an unchanged stack may be the
        // result.
        let trust = if is_unchanged { Trust::MayBeOld } else { Trust::Fresh };
        // Read after the status, so that they hold the cause of a failure. The run can do without them.
        Known::Is(match lookup.stack_events(&stack.key) {
            Known::Unread => return Known::Unread,
            events => Sighting::new(self.outcome(stack, events.value().unwrap_or_default(), lookup), trust),
        })
    }

    fn outcome(&mut self, stack: &Stack, events: &[StackEvent], lookup: &Lookup<'_>) -> Verdict {
        let (events, successor) = self.own_events(stack, events);
        self.note_events(events);
        let status = match (successor, last_status(events)) {
            (Some(_), Some(status)) => status,
            _ => &stack.status,
        };
        let succeeded = match self.execution {
            None => status == "DELETE_COMPLETE",
            Some(_) => matches!(status, "CREATE_COMPLETE" | "UPDATE_COMPLETE" | "IMPORT_COMPLETE"),
        };
        let others = successor.map(|it| match it.resource.status.starts_with("DELETE") {
            true => "somebody else has begun to delete the stack",
            false => "somebody else has begun another update",
        });
        match (others, status.ends_with("_IN_PROGRESS")) {
            (None, true) => Verdict::NotYet,
            (Some(others), true) => Verdict::Overtaken(others.to_owned()),
            _ if succeeded => {
                self.news.extend(others.map(str::to_owned));
                Verdict::Done
            }
            _ => {
                let cause = self.without_secrets(&self.cause(stack, events, lookup));
                let since = others.map(|others| format!(", since {others}")).unwrap_or_default();
                let cause = cause.trim_end_matches('.');
                Verdict::Broken(format!("{cause}; the stack is {}{since}", stack.status))
            }
        }
    }

    /// Whether the read shows only what an earlier operation left.
    fn is_unchanged(&self, stack: &Stack) -> bool {
        let is_same = stack.revision() == self.from
            && (self.execution.is_some() || stack.status_reason == self.from_reason);
        is_same || (stack.predates(&self.from) && !stack.is_gone())
    }

    /// This operation's events, and the first of somebody else's that has followed it.
    fn own_events<'e>(
        &self,
        stack: &Stack,
        all: &'e [StackEvent],
    ) -> (&'e [StackEvent], Option<&'e StackEvent>) {
        let is_own = |it: &StackEvent| {
            self.seen_events.contains(&it.id) || (it.token.is_some() && it.token == self.token)
        };
        let operations: Vec<_> = all.split_inclusive(StackEvent::begins_operation).collect();
        let position = operations.iter().position(|events| events.iter().any(is_own));
        let successor = position
            .and_then(|position| operations.get(position.checked_sub(1)?)?.last())
            .filter(|start| self.execution.is_some() && start.resource.reason.as_deref() == Some(BY_USER));
        let latest = operations.first().copied().unwrap_or_default();
        // The events can lag behind the status, and then the latest are the previous operation's.
        let is_behind =
            stack.is_busy() && last_status(latest).is_some_and(|it| !it.ends_with("_IN_PROGRESS"));
        match position {
            Some(position) if successor.is_some() => (operations[position], successor),
            None if is_behind => (&[], None),
            _ => (latest, None),
        }
    }

    fn note_events(&mut self, events: &[StackEvent]) {
        for event in events.iter().rev() {
            let (status, reason) = (&event.resource.status, event.resource.reason.as_deref());
            self.cancelled |= event.of_stack && is_cancellation(status, reason);
            if self.seen_events.insert(event.id.clone()) {
                let reason = reason.map(|it| format!(": {it}")).unwrap_or_default();
                let line = format!("{} {status}{reason}", event.resource.logical_id);
                self.news.push(self.without_secrets(&line));
            }
        }
    }

    fn cause(&self, stack: &Stack, events: &[StackEvent], lookup: &Lookup<'_>) -> String {
        if self.cancelled {
            return "somebody else cancelled the update".to_owned();
        }
        failure::cause(stack, events, lookup)
    }

    fn without_secrets(&self, text: &str) -> String {
        without_secrets(text, self.execution.iter().flat_map(|it| &it.secrets))
    }
}

fn is_cancellation(status: &str, reason: Option<&str>) -> bool {
    status == "UPDATE_ROLLBACK_IN_PROGRESS" && reason == Some(BY_USER)
}

fn last_status(events: &[StackEvent]) -> Option<&str> {
    events.iter().find(|event| event.of_stack).map(|event| event.resource.status.as_str())
}
