//! What the console has read beyond its listings, and which reads to make next.
//!
//! Drawing asks for what it shows, so whatever is on screen is read first.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    mem::{Discriminant, discriminant},
};

use jiff::{SignedDuration, Timestamp};

use crate::kinds::stack::StackRead;
use crate::model::{AwsErrorKind, Fact, Lookup, Observation, Read, Reading, ResourceKey, Scope};

/// A protection flag costs a call, and the engine paces those. Few wait there at once.
const FLAGS_AT_ONCE: usize = 6;
const READS_PER_BATCH: usize = 1000;
const RETRY_WHEN_THROTTLED: SignedDuration = SignedDuration::from_secs(5);
/// A fact about one resource is not shown or filtered on for longer than this without a new read.
const SHELF_LIFE: SignedDuration = SignedDuration::from_mins(10);

pub struct Facts {
    pub observation: Observation,
    /// Counts the readings that could change which types fit an instance.
    pub version: u64,
    read_at: HashMap<Read, Timestamp>,
    in_flight: HashSet<Read>,
    /// To be read again. The old value shows meanwhile.
    due: BTreeSet<Read>,
    throttled: Vec<Read>,
    clock: Timestamp,
}

impl Facts {
    pub fn new(now: Timestamp) -> Self {
        Self {
            observation: Observation::default(),
            version: 0,
            read_at: HashMap::new(),
            in_flight: HashSet::new(),
            due: BTreeSet::new(),
            throttled: Vec::new(),
            clock: now,
        }
    }

    pub fn lookup(&self) -> Lookup<'_> {
        self.observation.lookup().missing_at_most(READS_PER_BATCH)
    }

    pub fn has_resource(&self, key: &ResourceKey) -> bool {
        matches!(self.observation.get(&Read::Resource(key.clone())), Some(Ok(Fact::Resource(Some(_)))))
    }

    pub fn is_busy(&self) -> bool {
        !self.in_flight.is_empty()
    }

    pub fn tick(&mut self, now: Timestamp) {
        self.clock = now;
        let rested = |read: &mut Read| {
            self.read_at.get(read).is_none_or(|at| now.duration_since(*at) >= RETRY_WHEN_THROTTLED)
        };
        self.due.extend(self.throttled.extract_if(.., rested));
    }

    pub fn record(&mut self, read: Read, reading: Reading) {
        self.in_flight.remove(&read);
        if reading.as_ref().is_err_and(|error| error.kind == AwsErrorKind::Throttled) {
            self.throttled.push(read.clone());
        }
        match (&read, &reading) {
            // The next listing says more than this failure does. With nothing in its place it is kept,
            // or the read would be made again at every frame.
            (Read::Resource(key), Err(_)) if self.has_resource(key) => return,
            (Read::Resource(_), _) => {}
            _ => drop(self.read_at.insert(read.clone(), self.clock)),
        }
        self.version += u64::from(!read.is_volatile());
        self.observation.record(read, reading);
    }

    /// Reads these again, if they have been read at all.
    pub fn renew(&mut self, reads: impl IntoIterator<Item = Read>) {
        self.due.extend(
            reads
                .into_iter()
                .filter(|read| self.observation.get(read).is_some_and(|reading| reading.is_ok())),
        );
    }

    pub fn forget(&mut self, unwanted: impl Fn(&Read, &Reading) -> bool) {
        self.observation.retain(|read, reading| !unwanted(read, reading));
        self.read_at.retain(|read, _| self.observation.get(read).is_some());
        self.version += 1;
    }

    /// Forgets all that can change, and every failure, so that it is read again when next shown.
    pub fn start_afresh(&mut self) {
        self.forget(|read, reading| {
            reading.is_err() || !(is_lasting(read) || matches!(read, Read::Resource(_)))
        });
    }

    /// At a refresh. Failures that may have passed get another try. What is old is dropped, or
    /// read again if rows would otherwise fall out of a filter.
    pub fn age(&mut self, filtered_on: bool) {
        let old = self
            .read_at
            .iter()
            .filter(|(read, at)| !is_lasting(read) && self.clock.duration_since(**at) >= SHELF_LIFE);
        let (kept, dropped): (HashSet<_>, HashSet<_>) =
            old.map(|(read, _)| read.clone()).partition(|read| filtered_on && read.is_volatile());
        self.forget(|read, reading| {
            dropped.contains(read) || reading.as_ref().is_err_and(|error| error.is_loss_of_contact())
        });
        self.renew(kept);
    }

    /// The batches to send now, out of `wanted` in order of importance. Little is in flight at
    /// once, so that scrolling on does not leave a queue of rows that have gone by.
    pub fn next_batches<'a>(&mut self, wanted: impl Iterator<Item = &'a Read>) -> Vec<Vec<Read>> {
        let mut waiting = HashMap::<_, usize>::new();
        for read in &self.in_flight {
            *waiting.entry(lane(read)).or_default() += 1;
        }
        let mut batches = HashMap::<_, Vec<Read>>::new();
        let mut take = |read: &Read| {
            let lane = lane(read);
            let room = match waiting.get(&lane).copied().unwrap_or(0) {
                waiting if is_flag(read) => FLAGS_AT_ONCE.saturating_sub(waiting),
                0 => READS_PER_BATCH,
                _ => 0,
            };
            let batch = batches.entry(lane).or_default();
            let taken = batch.len() < room && self.in_flight.insert(read.clone());
            batch.extend(taken.then(|| read.clone()));
            taken
        };
        wanted.filter(|read| self.observation.get(read).is_none()).for_each(|read| _ = take(read));
        self.due.retain(|read| !take(read));
        // A flag goes by itself, so that it shows as soon as it is read.
        let (flags, others): (Vec<_>, Vec<_>) = batches
            .into_values()
            .filter(|batch| !batch.is_empty())
            .partition(|batch| batch.iter().any(is_flag));
        flags.into_iter().flatten().map(|flag| vec![flag]).chain(others).collect()
    }
}

/// Reads wait only behind others of their lane. So a slow region holds up only its own, and a
/// drift detection, which takes minutes, nothing.
fn lane(read: &Read) -> (Option<Scope>, Discriminant<Read>, bool) {
    (read.scope().cloned(), discriminant(read.local()), matches!(read, Read::Stack(_, StackRead::Drift)))
}

fn is_flag(read: &Read) -> bool {
    matches!(read, Read::Protection(..))
}

fn is_lasting(read: &Read) -> bool {
    matches!(read.local(), Read::Catalogue | Read::Type(_) | Read::Prices(_) | Read::Price(..))
}
