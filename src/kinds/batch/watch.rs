//! How to tell from reads that Batch has taken a write, and how that ended.

use std::time::Duration;

use super::{BatchAction, BatchSetting, Environment};
use crate::kinds::{
    Watch, WatchStart,
    common::{
        evidence::{Sighting, Trust},
        verdict::{MUST_SHOW_WITHIN, Verdict},
    },
};
use crate::model::{Field, Known, Lookup, ResourceKey, Value};

pub(super) struct BatchWatch {
    key: ResourceKey,
    write: BatchAction,
    rolling_back: bool,
    /// The latest reading ahead of the write.
    before: Option<Environment>,
    was_valid: bool,
    seen_busy: bool,
}

impl BatchWatch {
    pub fn new(write: BatchAction, start: &WatchStart<'_>) -> Self {
        let (key, rolling_back) = (start.change.key.clone(), start.rolling_back);
        let before = environment(&key, start.before).value().flatten().cloned();
        let was_valid = before.as_ref().is_some_and(|it| it.status == "VALID");
        Self { key, write, rolling_back, before, was_valid, seen_busy: false }
    }

    /// An update is taken whole, so one of its new values shows that it arrived, whatever somebody has
    /// made of the others since.
    fn shows_part(&self, write: &BatchAction, now: Option<&Environment>) -> bool {
        let (BatchAction::Update(values), Some(before), Some(now)) = (write, &self.before, now) else {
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
        self.is_sent(lookup).map(|is_sent| is_sent || was_created || self.shows_part(&self.write, now))
    }

    fn judge<'a>(&mut self, lookup: &Lookup<'a>, waited: Duration) -> Known<'a, Sighting> {
        let write = &self.write.clone();
        environment(&self.key, lookup).map(|now| {
            let is_deleted = now.map_or(!matches!(write, BatchAction::Create(_)) || self.seen_busy, |it| {
                it.status == "DELETING"
            });
            if is_deleted && *write != BatchAction::Delete {
                return Sighting::new(
                    Verdict::Overtaken("something else deleted it".into()),
                    Trust::MayBeOld,
                );
            }
            if now.is_some_and(Environment::in_transition) {
                self.seen_busy = true;
                return Sighting::fresh(Verdict::NotYet);
            }
            // Batch may have lowered the desired vCPUs again by the time that it is at rest.
            let shown = shows(write, now, !self.seen_busy);
            match now {
                // What was INVALID before can still be disabled, and must be for a delete.
                Some(it)
                    if it.is_invalid() && shown && !self.was_valid && *write == BatchAction::state(false) =>
                {
                    Sighting::fresh(Verdict::Done)
                }
                Some(it) if it.is_invalid() && (shown || self.was_valid || self.seen_busy) => {
                    let reason = it.status_reason.as_deref().unwrap_or("no reason given");
                    let cause = format!("Batch accepted it, then found the environment INVALID: {reason}");
                    let trust = if shown || self.was_valid { Trust::Fresh } else { Trust::MayBeOld };
                    Sighting::new(Verdict::Broken(cause), trust)
                }
                _ if shown => Sighting::fresh(Verdict::Done),
                Some(_)
                    if (self.seen_busy && matches!(write, BatchAction::Update(_)))
                        || self.shows_part(write, now) =>
                {
                    let cause =
                        "Batch accepted it, but now shows other values; somebody else may have changed them";
                    Sighting::new(Verdict::Overtaken(cause.into()), Trust::MayBeOld)
                }
                _ if waited < MUST_SHOW_WITHIN => Sighting::behind(),
                _ => Sighting::fresh(Verdict::Broken("Batch accepted it, but does not show it".into())),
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

pub(crate) fn has_settled<'a>(
    key: &ResourceKey,
    write: &BatchAction,
    lookup: &Lookup<'a>,
) -> Known<'a, bool> {
    let disables = *write == BatchAction::state(false);
    environment(key, lookup).map(|now| match now {
        Some(it) if it.status == "DELETING" => disables,
        Some(it) => {
            (it.status == "VALID" || (disables && it.is_invalid()))
                && shows(write, now, matches!(write, BatchAction::Update(_)))
        }
        None => disables || *write == BatchAction::Delete,
    })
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
