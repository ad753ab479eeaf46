//! Caches what the console has read beyond its listings, and picks the next reads.
//!
//! Drawing asks for what it shows, so whatever is on screen is read first.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    mem::{Discriminant, discriminant},
};

use jiff::{SignedDuration, Timestamp};

use super::old_flags::OldFlags;
use crate::kinds::stack::StackRead;
use crate::model::{AwsErrorKind, Fact, Lookup, Observation, Read, Reading, ResourceKey, Scope};

/// Each protection flag costs one rate-limited call, so few are queued at once.
const FLAGS_AT_ONCE: usize = 6;
const READS_PER_BATCH: usize = 1000;
const RETRY_WHEN_THROTTLED: SignedDuration = SignedDuration::from_secs(5);
/// A value about one resource is dropped or read again after this long.
const MAX_AGE: SignedDuration = SignedDuration::from_mins(10);

#[derive(Default)]
pub struct Cache {
    pub observation: Observation,
    /// Goes up with each reading that could change which types fit an instance.
    pub version: u64,
    /// The instances whose metrics are being read.
    pub awaiting_usage: HashSet<ResourceKey>,
    pub old_flags: OldFlags,
    read_at: HashMap<Read, Timestamp>,
    in_flight: HashSet<Read>,
    /// To be read again. The old value shows meanwhile.
    due: BTreeSet<Read>,
    throttled: Vec<Read>,
    clock: Timestamp,
}

impl Cache {
    pub fn new(now: Timestamp) -> Self {
        Self { clock: now, ..Self::default() }
    }

    pub fn lookup(&self) -> Lookup<'_> {
        self.observation.lookup().missing_at_most(READS_PER_BATCH)
    }

    /// For filters and sorting alone.
    pub fn lookup_with_old_flags(&self) -> Lookup<'_> {
        self.lookup().with_old_flags(&self.old_flags.recalled)
    }

    pub fn has_resource(&self, key: &ResourceKey) -> bool {
        matches!(self.observation.get(&Read::Resource(key.clone())), Some(Ok(Fact::Resource(Some(_)))))
    }

    pub fn is_busy(&self) -> bool {
        !self.in_flight.is_empty() || !self.awaiting_usage.is_empty()
    }

    /// It lasts until the first advice has been made from them.
    pub fn is_reading_metrics(&self) -> bool {
        let had_none = |read: &Read| matches!(self.observation.get(read), Some(Ok(Fact::Advice(None))));
        !self.awaiting_usage.is_empty() || self.due.iter().chain(&self.in_flight).any(had_none)
    }

    pub fn now(&self) -> Timestamp {
        self.clock
    }

    pub fn tick(&mut self, now: Timestamp) {
        self.clock = now;
        let may_retry = |read: &mut Read| {
            self.read_at.get(read).is_none_or(|at| now.duration_since(*at) >= RETRY_WHEN_THROTTLED)
        };
        self.due.extend(self.throttled.extract_if(.., may_retry));
    }

    pub fn record(&mut self, read: Read, reading: Reading) {
        self.in_flight.remove(&read);
        self.old_flags.note(&read, &reading, self.clock);
        if reading.as_ref().is_err_and(|error| error.kind == AwsErrorKind::Throttled) {
            self.throttled.push(read.clone());
        }
        match (&read, &reading) {
            // Keep the cached resource. Without one the error is cached, or every frame would retry.
            (Read::Resource(key), Err(_)) if self.has_resource(key) => return,
            (Read::Resource(_), _) => {}
            _ => drop(self.read_at.insert(read.clone(), self.clock)),
        }
        self.version += u64::from(!read.is_volatile());
        self.observation.record(read, reading);
    }

    /// Reads these again, if they have been read at all.
    pub fn reread(&mut self, reads: impl IntoIterator<Item = Read>) {
        let was_read = |read: &Read| matches!(self.observation.get(read), Some(Ok(_)));
        self.due.extend(reads.into_iter().filter(was_read));
    }

    /// Their advice is made again, even where an older answer is still on its way.
    pub fn usage_arrived(&mut self, keys: Vec<ResourceKey>) {
        for key in keys {
            self.awaiting_usage.remove(&key);
            self.due.insert(Read::Advice(key));
        }
    }

    pub fn forget(&mut self, unwanted: impl Fn(&Read, &Reading) -> bool) {
        self.observation.retain(|read, reading| !unwanted(read, reading));
        self.read_at.retain(|read, _| self.observation.get(read).is_some());
        self.version += 1;
    }

    /// Forgets all that can change, and every failure, so that it is read again when next shown.
    pub fn invalidate(&mut self) {
        self.forget(|read, reading| {
            reading.is_err() || !(is_static(read) || matches!(read, Read::Resource(_)))
        });
    }

    /// Called at a refresh. Drops connection errors so that they are retried, and drops old values. If
    /// `filtered_on`, old values are read again instead, so that rows do not fall out of the filter.
    pub fn expire(&mut self, filtered_on: bool) {
        let old = self.read_at.iter().filter(|(_, at)| self.clock.duration_since(**at) >= MAX_AGE);
        let old =
            old.map(|(read, _)| read).filter(|read| !is_static(read) && !matches!(read, Read::Advice(_)));
        let (kept, dropped): (HashSet<_>, HashSet<_>) =
            old.cloned().partition(|read| filtered_on && read.is_volatile() && !is_drift(read));
        self.forget(|read, reading| {
            dropped.contains(read) || reading.as_ref().is_err_and(|error| error.is_loss_of_contact())
        });
        let is_moving = |read: &&Read| matches!(self.observation.get(read), Some(Ok(Fact::Modification(Some(it)))) if it.is_under_way());
        let moving: Vec<_> = self.read_at.keys().filter(is_moving).cloned().collect();
        self.reread(kept.into_iter().chain(moving));
    }

    /// The batches to send now, out of `wanted` in order of importance. Little is in flight at
    /// once, so that scrolling on does not leave a queue of rows that have gone by.
    pub fn next_batches<'a>(&mut self, wanted: impl Iterator<Item = &'a Read>) -> Vec<Vec<Read>> {
        let mut waiting = HashMap::<_, usize>::new();
        for read in &self.in_flight {
            *waiting.entry(queue(read)).or_default() += 1;
        }
        let mut batches = HashMap::<_, Vec<Read>>::new();
        let mut take = |read: &Read| {
            let queue = queue(read);
            let room = match waiting.get(&queue).copied().unwrap_or(0) {
                waiting if is_flag(read) => FLAGS_AT_ONCE.saturating_sub(waiting),
                0 => READS_PER_BATCH,
                _ => 0,
            };
            let batch = batches.entry(queue).or_default();
            let taken = batch.len() < room && self.in_flight.insert(read.clone());
            batch.extend(taken.then(|| read.clone()));
            taken
        };
        wanted.filter(|read| self.observation.get(read).is_none()).for_each(|read| _ = take(read));
        self.due.retain(|read| !take(read));
        // Each flag is its own batch, so that it shows as soon as it is read.
        let batches = batches.into_values().filter(|batch| !batch.is_empty());
        let (flags, others): (Vec<_>, Vec<_>) = batches.partition(|batch| batch.iter().any(is_flag));
        flags.into_iter().flatten().map(|flag| vec![flag]).chain(others).collect()
    }
}

/// A read waits only for others in its queue, so a slow region or a drift detection, which takes minutes,
/// blocks nothing else.
fn queue(read: &Read) -> (Option<Scope>, Discriminant<Read>, bool) {
    (read.scope().cloned(), discriminant(read.local()), is_drift(read))
}

/// Only the operator starts a detection, so it is never repeated to keep a value fresh.
fn is_drift(read: &Read) -> bool {
    matches!(read, Read::Stack(_, StackRead::Drift))
}

fn is_flag(read: &Read) -> bool {
    matches!(read, Read::Protection(..))
}

fn is_static(read: &Read) -> bool {
    matches!(
        read.local(),
        Read::Catalogue | Read::Type(_) | Read::Prices(_) | Read::Price(..) | Read::VolumePrices
    )
}
