//! How fast a run goes: its batches, its share of AWS's rate limits, and how long it waits.

use std::time::Duration;

use jiff::fmt::serde::unsigned_duration::friendly::compact::required as friendly;
use serde::{Deserialize, Serialize};

use super::{HookSet, MinHealthy};

/// What an instance must reach before the next one goes down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Gate {
    #[default]
    StatusChecks,
    Running,
}

/// How an outage moves through many instances.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rollout {
    pub batch: std::num::NonZeroUsize,
    /// Clean rollbacks to go on past.
    pub max_failures: usize,
    pub gate: Gate,
    /// Go back to the old type when the status checks fail.
    pub rollback: bool,
    /// Take each instance out of its target groups for its outage. `None` leaves that to the front end.
    pub drain: Option<bool>,
    /// The console's choice. Unlike `drain`, it blocks nothing where the groups cannot be read.
    #[serde(skip)]
    pub drain_by_default: bool,
    pub min_healthy: MinHealthy,
    /// No instance goes down that is not expected back by then.
    #[serde(skip)]
    pub not_after: Option<jiff::Timestamp>,
    /// The engine fills this in from the commands that it was given.
    #[serde(skip)]
    pub hooks: HookSet,
}

impl Rollout {
    pub fn drains(self) -> bool {
        self.drain.unwrap_or(self.drain_by_default)
    }
}

impl Default for Rollout {
    fn default() -> Self {
        Self {
            batch: std::num::NonZeroUsize::MIN,
            max_failures: 0,
            gate: Gate::default(),
            rollback: true,
            drain: None,
            drain_by_default: false,
            min_healthy: MinHealthy::default(),
            not_after: None,
            hooks: HookSet::default(),
        }
    }
}

/// How long a change is followed once AWS has accepted it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Wait {
    /// Its last step need only be under way.
    pub skip: bool,
    /// In place of the configured time-outs.
    pub timeout: Option<Duration>,
}

/// How long the engine waits for each thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Timeouts {
    #[serde(serialize_with = "friendly::serialize", deserialize_with = "some_time")]
    pub stop: Duration,
    #[serde(serialize_with = "friendly::serialize", deserialize_with = "some_time")]
    pub start: Duration,
    #[serde(serialize_with = "friendly::serialize", deserialize_with = "some_time")]
    pub checks: Duration,
    /// How long the status checks must go on failing. They also fail while a guest reboots.
    #[serde(with = "friendly")]
    pub impaired: Duration,
    /// How long a rebooted instance is taken to be down, since no read need show a reboot.
    #[serde(with = "friendly")]
    pub reboot: Duration,
    /// How old a read may be.
    #[serde(with = "friendly")]
    pub lag: Duration,
    #[serde(with = "friendly")]
    pub capacity: Duration,
    #[serde(with = "friendly")]
    pub outage: Duration,
    #[serde(serialize_with = "friendly::serialize", deserialize_with = "some_time")]
    pub batch: Duration,
    #[serde(serialize_with = "friendly::serialize", deserialize_with = "some_time")]
    pub stack: Duration,
}

/// With no time to settle in, every such step would fail.
fn some_time<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    let duration = friendly::deserialize(input)?;
    if duration.is_zero() {
        return Err(serde::de::Error::custom("it must be longer than zero, which does not mean no limit"));
    }
    Ok(duration)
}

pub(super) fn some_time_if_given<'de, D: serde::Deserializer<'de>>(
    input: D,
) -> Result<Option<Duration>, D::Error> {
    some_time(input).map(Some)
}

impl Default for Timeouts {
    fn default() -> Self {
        Self {
            stop: Duration::from_mins(10),
            start: Duration::from_mins(5),
            checks: Duration::from_mins(10),
            impaired: Duration::from_mins(3),
            reboot: Duration::from_mins(1),
            lag: Duration::from_secs(15),
            capacity: Duration::from_secs(15),
            outage: Duration::from_mins(1),
            batch: Duration::from_hours(1),
            stack: Duration::from_hours(2),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pacing {
    pub share: Share,
}

/// A fraction of each of AWS's buckets. The rest is left to the account's other callers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Share(f64);

impl Share {
    pub fn get(self) -> f64 {
        self.0
    }
}

impl Default for Share {
    fn default() -> Self {
        Self(0.5)
    }
}

impl TryFrom<f64> for Share {
    type Error = &'static str;

    fn try_from(share: f64) -> Result<Self, Self::Error> {
        if (0.05..=1.0).contains(&share) {
            Ok(Self(share))
        } else {
            Err("the share is a fraction from 0.05 to 1, such as 0.5 for half")
        }
    }
}
