//! Reads the metrics that the cache lacks, and advises from what it then holds.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use futures_util::{StreamExt, future::BoxFuture};
use jiff::{SignedDuration, Timestamp};

use super::Session;
use crate::advice::{self, Settings};
use crate::kinds::{
    Resource,
    instance::{Advice, Instance, Metric, Usage},
};
use crate::model::{AwsError, Fact, Read, Reading, ResourceKey};
use crate::store::{UsageCache, Warnings};

const DOLLARS_PER_METRIC: f64 = 0.01 / 1000.0;
/// CPU, two for the network, four for EBS, and memory. A burstable instance adds its credits.
const METRICS_PER_INSTANCE: usize = 8;
/// Data reaches CloudWatch late, so the end of the last read is read again.
const HOURS_READ_AGAIN: i64 = 2;
/// Only so many histories are in memory at once.
const ADVISED_AT_ONCE: usize = 1000;

/// What a read of metrics will be billed for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ReadCost {
    pub instances: usize,
    pub metrics: usize,
}

impl ReadCost {
    pub fn of<'a>(instances: impl IntoIterator<Item = &'a Instance>) -> Self {
        instances.into_iter().fold(Self::default(), |sum, it| Self {
            instances: sum.instances + 1,
            metrics: sum.metrics + METRICS_PER_INSTANCE + usize::from(it.may_burst()),
        })
    }

    pub fn dollars(self) -> f64 {
        self.metrics as f64 * DOLLARS_PER_METRIC
    }
}

/// The cache, and what only this process knows: reads that failed, and those that could not be saved.
pub(super) struct UsageStore {
    cache: UsageCache,
    unsaved: Mutex<HashMap<Arc<str>, Result<Usage, AwsError>>>,
    warnings: Warnings,
}

impl UsageStore {
    pub fn new(cache: UsageCache, warnings: Warnings) -> Self {
        Self { cache, unsaved: Mutex::default(), warnings }
    }

    fn unsaved(&self) -> MutexGuard<'_, HashMap<Arc<str>, Result<Usage, AwsError>>> {
        self.unsaved.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// After a failure it is that, and not an older reading, which would miss the newest peak.
    fn get(&self, id: &str) -> Option<Result<Usage, AwsError>> {
        self.unsaved().get(id).cloned().or_else(|| self.cache.get(id).map(Ok))
    }

    fn last_read(&self, id: &str) -> Option<Usage> {
        self.get(id)?.ok().or_else(|| self.cache.get(id))
    }

    fn put(&self, id: &Arc<str>, usage: Result<Usage, AwsError>) {
        let saved =
            usage.as_ref().ok().map(|usage| self.cache.put(id, usage).map_err(|it| self.warnings.note(it)));
        match saved {
            Some(Ok(())) => self.unsaved().remove(id),
            _ => self.unsaved().insert(id.clone(), usage),
        };
    }
}

/// Each of these takes instances of the session's own region.
impl Session {
    /// Whether its metrics have not been read for a day.
    pub fn is_usage_due(&self, instance: &Instance) -> bool {
        self.usage.last_read(&instance.key.id).is_none_or(|it| {
            !it.series.contains_key(&Metric::CpuPeak) || !Usage::is_recent(it.read_at, self.reader.now())
        })
    }

    /// Asks CloudWatch, which bills for it, for the hours that the cache lacks. Gives the first error, if any
    /// instance could not be read.
    pub async fn read_usage(&self, instances: &[&Instance]) -> Option<AwsError> {
        if instances.is_empty() {
            return None;
        }
        let now = self.reader.now();
        let window = Usage::window(now);
        let first_hour = |instance: &Instance| match self.usage.last_read(&instance.key.id) {
            Some(old) if old.series.contains_key(&Metric::CpuPeak) && old.memory_error.is_none() => {
                (old.hours.end.min(window.end) - HOURS_READ_AGAIN).max(window.start)
            }
            _ => window.start,
        };
        let wanted: Vec<_> = instances.iter().map(|it| (*it, first_hour(it))).collect();
        let (progress, mut failure) = (self.reader.begin_usage_scan(wanted.len()), None);
        let mut results = self.reader.usage(&wanted, now).await;
        while let Some((index, result)) = results.next().await {
            let (key, instance_type) = (&instances[index].key, &instances[index].instance_type);
            failure = failure.or_else(|| result.as_ref().err().cloned());
            let joined = result.map(|new| {
                let new = Usage { instance_type: instance_type.clone(), ..new };
                match self.usage.last_read(&key.id) {
                    Some(old) => new.after(&noting_resize(old, instances[index], now), window.start),
                    None => new,
                }
            });
            self.usage.put(&key.id, joined);
            progress.iter().for_each(|scan| scan.advance());
        }
        self.usage.cache.prune();
        failure
    }

    /// Notes that these were asked about and need no metrics, so that their volumes get advice.
    pub fn skip_usage(&self, instances: &[&Instance]) {
        for it in instances.iter().filter(|it| self.usage.get(&it.key.id).is_none()) {
            let usage = Usage {
                instance_type: it.instance_type.clone(),
                read_at: self.reader.now(),
                ..Usage::default()
            };
            self.usage.put(&it.key.id, Ok(usage));
        }
    }

    /// It reads no metrics, so an instance that was never asked about has no advice.
    pub async fn advise(&self, instances: &[&Instance], settings: &Settings) -> Vec<Option<Advice>> {
        if instances.is_empty() {
            return Vec::new();
        }
        let now = self.reader.now();
        let since = now.checked_sub(SignedDuration::from_hours(24 * (Usage::DAYS + 1))).unwrap_or(now);
        let resizes =
            self.journal.resizes(since).map_err(|it| self.usage.warnings.note(it)).unwrap_or_default();
        let usage_of = |instance: &&Instance| {
            let noted = |usage| noting_resize(usage, instance, now);
            let journaled = |usage: Usage| Usage {
                resized: usage.resized.max(resizes.get(&instance.key).copied()),
                ..usage
            };
            Some(self.usage.get(&instance.key.id)?.map(noted).map(journaled))
        };
        let mut all = Vec::with_capacity(instances.len());
        for chunk in instances.chunks(ADVISED_AT_ONCE) {
            let usages: Vec<_> = chunk.iter().map(usage_of).collect();
            let mut done = vec![None; chunk.len()];
            self.observe(|lookup| {
                for ((instance, usage), done) in chunk.iter().zip(&usages).zip(&mut done) {
                    if let (Some(usage), None) = (usage, &done) {
                        let misses = lookup.misses();
                        let advice = advice::advise(instance, usage.as_ref(), settings, lookup);
                        *done = (lookup.misses() == misses).then_some(advice);
                    }
                }
            })
            .await;
            all.extend(done);
        }
        all
    }

    /// Answers [`Read::Advice`] for a selector, in any region. A history that is over a day old counts as unread,
    /// since it may miss the newest peak. The future is boxed because advising observes in turn.
    pub(in crate::engine) fn recent_advice(&self, reads: Vec<Read>) -> BoxFuture<'_, Vec<(Read, Reading)>> {
        let mut regions = HashMap::<_, Vec<_>>::new();
        for key in reads.iter().filter_map(Read::key) {
            regions.entry(key.scope.clone()).or_default().push(key.clone());
        }
        Box::pin(async move {
            let mut readings = Vec::new();
            for (scope, keys) in regions {
                match self.elsewhere(&scope).map_err(AwsError::from) {
                    Ok(there) => readings.extend(
                        there.as_deref().unwrap_or(self).advise_on(keys, &self.setup.advice, true).await,
                    ),
                    Err(error) => {
                        readings.extend(keys.into_iter().map(|key| (Read::Advice(key), Err(error.clone()))))
                    }
                }
            }
            readings
        })
    }

    /// The answers to [`Read::Advice`].
    pub async fn advice_readings(&self, keys: Vec<ResourceKey>, settings: &Settings) -> Vec<(Read, Reading)> {
        self.advise_on(keys, settings, false).await
    }

    async fn advise_on(
        &self,
        keys: Vec<ResourceKey>,
        settings: &Settings,
        only_recent: bool,
    ) -> Vec<(Read, Reading)> {
        let mut readings: HashMap<_, Reading> =
            keys.iter().map(|key| (key.clone(), Ok(Fact::Advice(None)))).collect();
        let asked = keys.into_iter().filter(|key| self.usage.get(&key.id).is_some());
        let mut found = Vec::new();
        for (read, reading) in self.read_with_retry(asked.map(Read::Resource).collect::<Vec<_>>()).await {
            match reading {
                Ok(Fact::Resource(resource)) => found.extend(resource),
                other => readings.extend(read.key().map(|key| (key.clone(), other))),
            }
        }
        let instances: Vec<_> = found.iter().filter_map(Resource::instance).collect();
        for (instance, mut advice) in instances.iter().zip(self.advise(&instances, settings).await) {
            if only_recent && self.is_usage_due(instance) {
                // An exempt instance is never read again, so it has no history and is not waiting for one.
                let is_exempt = advice::exemption(instance, settings).is_some();
                advice = advice.filter(|_| is_exempt).map(|it| Advice { history: None, ..it });
            }
            readings.insert(instance.key.clone(), Ok(Fact::Advice(advice.map(Arc::new))));
        }
        readings.into_iter().map(|(key, reading)| (Read::Advice(key), reading)).collect()
    }
}

/// A type that has changed since the last read did so no later than the latest start.
fn noting_resize(usage: Usage, instance: &Instance, now: Timestamp) -> Usage {
    let started = instance.launch_time.filter(|it| *it > usage.read_at).unwrap_or(now);
    let resized = (usage.instance_type != instance.instance_type).then_some(started);
    Usage { resized: usage.resized.max(resized), ..usage }
}
