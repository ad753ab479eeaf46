//! How to tell from reads that an instance has reached a power state, or never will.

use std::time::Duration;

use crate::{
    model::{Action, Change, Checks, Instance, Known, Lookup, ResourceKey, State, StateReason},
    plan::settling::{MUST_SHOW_WITHIN, Settling},
};

pub(in crate::plan) struct PowerWatch {
    reason_before: Option<StateReason>,
    seen_pending: bool,
    /// Whether being on the way counts as having arrived.
    hasty: bool,
}

impl PowerWatch {
    pub fn new(change: &Change, action: &Action, before: &Lookup<'_>) -> Self {
        let last = change.steps.iter().rfind(|step| step.action.is_power());
        // A resize is always seen through, since its rollback depends on that.
        let hasty =
            change.wait.skip && !change.is_rolling() && last.is_some_and(|last| last.action == *action);
        let reason_before = instance(&change.key, before).and_then(|instance| instance.state_reason.clone());
        Self { reason_before, seen_pending: false, hasty }
    }

    pub fn judge<'a>(
        &mut self,
        key: &ResourceKey,
        action: &Action,
        lookup: &Lookup<'a>,
        waited: Duration,
    ) -> Known<'a, Settling> {
        // No read shows a reboot: the state stays `running` throughout.
        if *action == Action::Reboot {
            return Known::Is(Settling::Done);
        }
        lookup.resource(key).map(|resource| {
            resource
                .and_then(|it| it.instance())
                .map_or(Settling::NotYet, |it| self.judge_power(action, it, waited))
        })
    }

    fn judge_power(&mut self, action: &Action, instance: &Instance, waited: Duration) -> Settling {
        self.seen_pending |= instance.state == State::Pending;
        match (action, if self.hasty { instance.state.heading() } else { instance.state }) {
            (Action::Terminate, State::Terminated)
            | (Action::Start, State::Running)
            | (Action::Stop | Action::ForceStop, State::Stopped) => Settling::Done,
            // A launch that is resumed may have got as far as its stop.
            (Action::Launch(_), State::Running | State::Stopping | State::Stopped) => Settling::Done,
            (Action::Launch(_), State::ShuttingDown | State::Terminated) => {
                let reason =
                    instance.state_reason.as_ref().map_or("no reason given", |reason| &reason.message);
                Settling::Broken(format!("it was terminated ({reason})"))
            }
            (Action::Terminate, _) => Settling::NotYet,
            _ if instance.is_gone() => Settling::Broken("something else terminated it".into()),
            // A start can be accepted and then fall back. But `stopped` may also be an old read.
            (Action::Start, State::Stopped)
                if self.seen_pending
                    || instance.state_reason != self.reason_before
                    || waited > MUST_SHOW_WITHIN =>
            {
                let reason = instance.state_reason.as_ref();
                let message = format!(
                    "it fell back to stopped ({})",
                    reason.map_or("no reason given", |reason| &reason.message)
                );
                if reason.is_some_and(|reason| reason.code.contains("InsufficientInstanceCapacity")) {
                    Settling::NoCapacity(message)
                } else {
                    Settling::Broken(message)
                }
            }
            _ => Settling::NotYet,
        }
    }
}

pub(in crate::plan) fn checks<'a>(key: &ResourceKey, lookup: &Lookup<'a>) -> Known<'a, Settling> {
    lookup.health(key).map(|health| match health.checks {
        Checks::Passing => Settling::Done,
        Checks::Failing => Settling::Broken("it fails its status checks".into()),
        Checks::Initializing | Checks::Absent => Settling::NotYet,
    })
}

pub(in crate::plan) fn instance<'a>(key: &ResourceKey, lookup: &Lookup<'a>) -> Option<&'a Instance> {
    lookup.resource(key).value()??.instance()
}
