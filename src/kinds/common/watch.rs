//! Follows an action until it has settled, by the rules of its kind.

use std::time::Duration;

use super::{
    evidence::Sighting,
    verdict::{Verdict, shows_values},
};
use crate::kinds::{
    Kind, Resource,
    batch::{self, BatchWatch, BatchWrite},
    instance::{
        State,
        watch::{self, PowerWatch},
    },
    stack::{StackAction, StackWatch},
};
use crate::model::{Action, Change, Field, Known, Lookup, ResourceKey, Timeouts, Values};

/// Follows one action from just before its write.
pub struct Watch {
    key: ResourceKey,
    rolling_back: bool,
    subject: Subject,
}

enum Subject {
    Power(Action, Box<PowerWatch>),
    /// With how long a failure must last.
    StatusChecks(Duration),
    Stack(StackAction, Box<StackWatch>),
    Batch(BatchWrite, Box<BatchWatch>),
    Values(Action),
}

impl Watch {
    /// `before` is the latest that was read ahead of the write.
    pub fn new(
        change: &Change,
        action: &Action,
        rolling_back: bool,
        timeouts: &Timeouts,
        before: &Lookup<'_>,
    ) -> Self {
        let key = &change.key;
        let subject = match action.clone() {
            Action::Stack(action) => {
                Subject::Stack((*action).clone(), Box::new(StackWatch::new(key, &action, before)))
            }
            Action::Batch(write) => Subject::Batch(write, Box::new(BatchWatch::new(key, before))),
            Action::AwaitChecks => {
                Subject::StatusChecks(timeouts.impaired.min(change.time_limit(action, timeouts)))
            }
            power if power.is_power() => {
                Subject::Power(power, Box::new(PowerWatch::new(change, action, rolling_back, before)))
            }
            other => Subject::Values(other),
        };
        Self { key: key.clone(), rolling_back, subject }
    }

    /// What AWS has reported of its work since this was last asked.
    pub fn news(&mut self) -> Vec<String> {
        if let Subject::Stack(_, watch) = &mut self.subject { watch.news() } else { Vec::new() }
    }

    pub fn judge<'a>(&mut self, lookup: &Lookup<'a>, waited: Duration) -> Known<'a, Sighting> {
        match &mut self.subject {
            Subject::Power(action, watch) => watch.judge(&self.key, action, lookup, waited),
            Subject::StatusChecks(impaired) => watch::checks(&self.key, *impaired, lookup),
            Subject::Stack(action, watch) => watch.judge(action, lookup, waited),
            Subject::Batch(write, watch) => watch.judge(&self.key, write, lookup, waited),
            Subject::Values(action) => shows_values(action, &self.key, lookup)
                .map(|shown| if shown { Sighting::fresh(Verdict::Done) } else { Sighting::behind() }),
        }
    }

    /// Whether a write whose reply told nothing is seen to have arrived, so that it need not be sent
    /// again. `is_recent` is whether the reading may be from before it.
    pub fn shows_write<'a>(&self, lookup: &Lookup<'a>, is_recent: bool) -> Known<'a, bool> {
        match &self.subject {
            Subject::Power(action, watch) => lookup.resource(&self.key).map(|found| {
                found
                    .and_then(Resource::instance)
                    .is_some_and(|now| watch.shows_write(action, now, is_recent))
            }),
            // On the rollback, an old read shows the very values that are to be written.
            _ if self.rolling_back && is_recent => Known::Is(false),
            Subject::Batch(write, watch) => watch.shows_write(&self.key, write, lookup),
            Subject::Values(action) => shows_values(action, &self.key, lookup),
            Subject::StatusChecks(_) | Subject::Stack(..) => Known::Is(false),
        }
    }
}

/// Whether the cloud shows the action's effect, with no need to have watched it.
pub fn shows<'a>(action: &Action, key: &ResourceKey, lookup: &Lookup<'a>) -> Known<'a, bool> {
    match action {
        Action::Batch(write) => batch::has_settled(key, write, lookup),
        _ => shows_values(action, key, lookup),
    }
}

/// Whether AWS is seen to have the write already, where sending it again would do harm.
pub fn is_sent<'a>(key: &ResourceKey, action: &Action, lookup: &Lookup<'a>) -> Known<'a, bool> {
    match action {
        Action::Batch(write) => batch::is_sent(key, write, lookup),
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

/// Whether somebody else is the reason that AWS refuses `action` for the resource's state.
pub fn obstacle<'a>(key: &ResourceKey, action: &Action, lookup: &Lookup<'a>) -> Known<'a, Sighting> {
    lookup.resource(key).map(|found| match found.and_then(Resource::instance) {
        Some(instance) => watch::obstacle(action, instance),
        None => Sighting::fresh(Verdict::NotYet),
    })
}

pub const ALREADY_DOWN: &str = "somebody else had already stopped it";

pub fn is_in_service(key: &ResourceKey, lookup: &Lookup<'_>) -> bool {
    lookup.value(key, &Field::State).value() == Some(State::Running.into())
}

/// Whether these values, read back after a debt, show that it is still owed. No values count as yes.
pub fn is_left_down(now: &Values) -> bool {
    [State::Running, State::Terminated].iter().all(|state| now.get(&Field::State) != Some(&(*state).into()))
}

/// A stack or an environment has just been polled to its end, or is still at work, so its next read is no surprise.
pub fn can_read_backwards(kind: Kind) -> bool {
    match kind {
        Kind::Instance => true,
        Kind::Stack | Kind::Environment => false,
    }
}

/// Only a stop that is still under way is ever forced.
pub fn can_force(key: &ResourceKey, lookup: &Lookup<'_>) -> bool {
    watch::instance(key, lookup).is_some_and(|instance| instance.state == State::Stopping)
}

/// What instances that are refused a start together are likely to have in common.
pub fn capacity_pool(key: &ResourceKey, lookup: &Lookup<'_>) -> Option<(String, Option<String>)> {
    watch::instance(key, lookup).map(|instance| (instance.instance_type.clone(), instance.zone.clone()))
}
