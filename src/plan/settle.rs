//! How to tell from reads that an action has taken effect, or never will.

use std::time::Duration;

use super::environment;
use super::stack::StackWatch;
use crate::model::{
    Action, Change, Checks, Field, Instance, Known, Lookup, Resource, ResourceKey, State, StateReason, Value,
    Values,
};

/// A read can lag behind a start, but not for this long.
const START_MUST_SHOW_WITHIN: Duration = Duration::from_mins(1);

#[derive(Clone, Debug, PartialEq)]
pub enum Settling {
    Done,
    NotYet,
    Broken(String),
    /// Broken for want of capacity, which is worth another try.
    NoCapacity(String),
    /// It worked, and shows that the plan is out of date.
    Stale(String),
}

/// Follows one action from just before its write until it settles.
pub struct Watch {
    key: ResourceKey,
    action: Action,
    reason_before: Option<StateReason>,
    seen_pending: bool,
    batch: environment::Watch,
    stack: StackWatch,
    /// Whether being on the way counts as having arrived.
    hasty: bool,
}

impl Watch {
    /// `before` is the latest that was read ahead of the write.
    pub fn new(change: &Change, action: &Action, before: &Lookup<'_>) -> Self {
        let key = &change.key;
        // A resize is always seen through, since its rollback depends on that.
        let hasty = change.wait.skip
            && !change.is_rolling()
            && change
                .steps
                .iter()
                .rfind(|step| step.action.is_power())
                .is_some_and(|last| last.action == *action);
        let reason_before = instance(key, before).and_then(|instance| instance.state_reason.clone());
        let batch = environment::Watch::new(key, before);
        Self {
            key: key.clone(),
            action: action.clone(),
            reason_before,
            seen_pending: false,
            stack: StackWatch::new(key, before),
            batch,
            hasty,
        }
    }

    /// What AWS has reported of its work since this was last asked.
    pub fn news(&mut self) -> Vec<String> {
        self.stack.news()
    }

    pub fn judge<'a>(&mut self, lookup: &Lookup<'a>, waited: Duration) -> Known<'a, Settling> {
        match &self.action {
            Action::Stack(action) => self.stack.judge(action, lookup, waited),
            // No read shows a reboot: the state stays `running` throughout.
            Action::Reboot => Known::Is(Settling::Done),
            Action::Batch(write) => self.batch.judge(&self.key, write, lookup, waited),
            Action::AwaitChecks => lookup.health(&self.key).map(|health| match health.checks {
                Checks::Passing => Settling::Done,
                Checks::Failing => Settling::Broken("it fails its status checks".into()),
                Checks::Initializing | Checks::Absent => Settling::NotYet,
            }),
            action if action.is_power() => lookup.resource(&self.key).map(|resource| {
                resource
                    .and_then(|resource| resource.instance())
                    .map_or(Settling::NotYet, |it| self.judge_power(it, waited))
            }),
            action => shows(action, &self.key, lookup)
                .map(|shown| if shown { Settling::Done } else { Settling::NotYet }),
        }
    }

    fn judge_power(&mut self, instance: &Instance, waited: Duration) -> Settling {
        self.seen_pending |= instance.state == State::Pending;
        match (&self.action, if self.hasty { instance.state.heading() } else { instance.state }) {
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
                    || waited > START_MUST_SHOW_WITHIN =>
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

/// Whether the settings that `action` writes have its values.
pub fn shows<'a>(action: &Action, key: &ResourceKey, lookup: &Lookup<'a>) -> Known<'a, bool> {
    let wanted: Values = match action {
        Action::SetType(name) => [(Field::InstanceType, name.as_str().into())].into(),
        Action::SetEbsOptimized(on) => [(Field::EbsOptimized, (*on).into())].into(),
        Action::SetProtection(which, on) => [(Field::Protection(*which), (*on).into())].into(),
        Action::SetTags(tags) => {
            tags.iter().map(|(key, value)| (Field::Tag(key.clone()), value.as_str().into())).collect()
        }
        Action::Adjust(adjustment) => [adjustment.outcome()].into(),
        Action::RemoveTags(keys) => keys.iter().map(|key| (Field::Tag(key.clone()), Value::Absent)).collect(),
        Action::Batch(write) => return environment::has_settled(key, write, lookup),
        Action::Start
        | Action::Stop
        | Action::ForceStop
        | Action::Reboot
        | Action::Terminate
        | Action::Stack(_)
        | Action::Launch(_)
        | Action::AwaitChecks => {
            return Known::Is(false);
        }
    };
    lookup.values(key, &wanted).map(|now| now == wanted)
}

/// Whether AWS is seen to have the write already, where sending it again would do harm.
pub fn is_sent<'a>(key: &ResourceKey, action: &Action, lookup: &Lookup<'a>) -> Known<'a, bool> {
    match action {
        Action::Batch(write) => environment::is_sent(key, write, lookup),
        _ => Known::Is(false),
    }
}

/// Whether the resource is between two states, so that a write refused for its state may yet pass.
pub fn in_transition<'a>(key: &ResourceKey, lookup: &Lookup<'a>) -> Known<'a, bool> {
    lookup.resource(key).map(|resource| match resource {
        Some(Resource::Instance(instance)) => instance.state.in_transition(),
        Some(Resource::Environment(environment)) => environment.in_transition(),
        _ => false,
    })
}

pub fn new_public_ip(change: &Change, lookup: &Lookup<'_>) -> Option<String> {
    let now = &instance(&change.key, lookup)?.public_ip;
    now.clone().filter(|_| *now != change.public_ip)
}

/// What to run for an instance that a failed rollback left stopped.
pub fn restart_hint(change: &Change) -> String {
    let target = format!("--id {} --region {}", change.key.id, change.key.scope.region);
    format!(
        "run `refit start {target}`, or for another type `refit resize {target} --type TYPE --state running`"
    )
}

/// Where to look when an instance fails its status checks. `kept` is whether the change stands.
pub fn checks_hint(change: &Change, kept: bool) -> String {
    let target = format!("--instance-id {} --region {}", change.key.id, change.key.scope.region);
    let keep = if kept { "" } else { "; --no-rollback keeps the new type, so that you can see it fail" };
    format!(
        "its console output may say why: `l` in refit's console, or `aws ec2 get-console-output {target}`{keep}"
    )
}

pub(super) fn instance<'a>(key: &ResourceKey, lookup: &Lookup<'a>) -> Option<&'a Instance> {
    lookup.resource(key).value()??.instance()
}
