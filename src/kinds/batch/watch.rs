//! How to tell from reads that Batch has taken a write, and how that ended.

use std::time::Duration;

use super::{BatchAction, BatchSetting, Environment};
use crate::kinds::{
    Watch, WatchStart,
    common::{
        evidence::{Sighting, Trust},
        verdict::MUST_SHOW_WITHIN,
    },
};
use crate::model::{Field, Known, Lookup, ResourceKey, Value};

pub(super) struct BatchWatch {
    key: ResourceKey,
    write: BatchAction,
    rolling_back: bool,
    /// The latest reading ahead of the write.
    before: Option<Environment>,

    seen_busy: bool,
}

impl BatchWatch {
    pub fn new(write: BatchAction, start: &WatchStart<'_>) -> Self {
        let (key, rolling_back) = (start.change.key.clone(), start.rolling_back);
        let before = environment(&key, start.before).value().flatten().cloned();
        Self { key, write, rolling_back, before, seen_busy: false }
    }

    /// Batch applies an update as a whole, so one new value shows that it arrived, even if somebody has
    /// changed the others since.
    fn shows_part(&self, now: Option<&Environment>) -> bool {
        let (BatchAction::Update(values), Some(before), Some(now)) = (&self.write, &self.before, now) else {
            return false;
        };
        values.iter().any(|(field, value)| match field {
            Field::Batch(BatchSetting::Desired) => false,
            Field::Batch(setting) => now.value(*setting) == *value && before.value(*setting) != *value,
            _ => false,
        })
    }
}

impl Watch for BatchWatch {
    fn is_sent<'a>(&self, lookup: &Lookup<'a>) -> Known<'a, bool> {
        is_sent(&self.key, &self.write, lookup)
    }

    fn shows_write<'a>(&self, lookup: &Lookup<'a>, is_recent: bool) -> Known<'a, bool> {
        // In a rollback, an old read shows the very values that are to be written.
        if self.rolling_back && is_recent {
            return Known::Is(false);
        }
        let now = environment(&self.key, lookup).value().flatten();
        let was_created = matches!(self.write, BatchAction::Create(_)) && now.is_some();
        self.is_sent(lookup).map(|is_sent| is_sent || was_created || self.shows_part(now))
    }

    fn judge<'a>(&mut self, lookup: &Lookup<'a>, waited: Duration) -> Known<'a, Sighting> {
        let (write, was_valid) =
            (&self.write.clone(), self.before.as_ref().is_some_and(|it| it.status == "VALID"));
        environment(&self.key, lookup).map(|now| {
            let should_exist = !matches!(write, BatchAction::Create(_)) || self.seen_busy;
            if now.map_or(should_exist, |it| it.status == "DELETING") && *write != BatchAction::Delete {
                return Sighting::overtaken("something else deleted it");
            }
            if now.is_some_and(Environment::in_transition) {
                self.seen_busy = true;
                return Sighting::not_yet();
            }
            // Batch may have lowered the desired vCPUs again by the time that the update has ended.
            let shown = shows(write, now, !self.seen_busy);
            let has_updated = self.seen_busy && matches!(write, BatchAction::Update(_));
            // An environment that was INVALID before can still be disabled, and must be for a delete.
            let may_stay_invalid = !was_valid && *write == BatchAction::state(false);
            match now {
                _ if shown && may_stay_invalid => Sighting::done(),
                Some(it) if it.is_invalid() && (shown || was_valid || self.seen_busy) => {
                    let reason = it.status_reason.as_deref().unwrap_or("no reason given");
                    let cause = format!("Batch accepted it, then found the environment INVALID: {reason}");
                    Sighting::broken(cause, if shown || was_valid { Trust::Fresh } else { Trust::MayBeOld })
                }
                _ if shown => Sighting::done(),
                Some(_) if has_updated || self.shows_part(now) => Sighting::overtaken(
                    "Batch accepted it, but now shows other values; somebody else may have changed them",
                ),
                _ if waited < MUST_SHOW_WITHIN => Sighting::behind(),
                _ => Sighting::broken("Batch accepted it, but does not show it", Trust::Fresh),
            }
        })
    }
}

/// Whether Batch has the write already. Sending it again would be refused, or replace instances twice.
pub(crate) fn is_sent<'a>(key: &ResourceKey, write: &BatchAction, lookup: &Lookup<'a>) -> Known<'a, bool> {
    environment(key, lookup).map(|now| match write {
        BatchAction::Delete => now.is_none_or(|it| it.status == "DELETING"),
        BatchAction::Create(_) => shows(write, now, false),
        BatchAction::Update(_) => shows(write, now, true),
    })
}

pub(super) fn has_settled(key: &ResourceKey, write: &BatchAction, lookup: &Lookup<'_>) -> bool {
    let disables = *write == BatchAction::state(false);
    let Some(now) = environment(key, lookup).value() else { return false };
    match now {
        Some(it) if it.status == "DELETING" => disables,
        Some(it) => {
            (it.status == "VALID" || (disables && it.is_invalid()))
                && shows(write, now, matches!(write, BatchAction::Update(_)))
        }
        None => disables || *write == BatchAction::Delete,
    }
}

fn shows(write: &BatchAction, now: Option<&Environment>, with_desired: bool) -> bool {
    let (BatchAction::Create(values) | BatchAction::Update(values)) = write else { return now.is_none() };
    let holds = |now: &Environment, field: &Field, value: &Value| match field {
        Field::Batch(BatchSetting::Desired) => !with_desired || now.compute.desired >= value.number(),
        Field::Batch(setting) => now.value(*setting) == *value,
        Field::Tag(key) => Value::from(now.tags.get(key)) == *value,
        _ => false,
    };
    now.is_some_and(|now| values.iter().all(|(field, value)| holds(now, field, value)))
}

pub(super) fn environment<'a>(key: &ResourceKey, lookup: &Lookup<'a>) -> Known<'a, Option<&'a Environment>> {
    lookup.resource(key).map(|resource| resource?.environment())
}
