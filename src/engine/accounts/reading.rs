//! Answers reads, each from the journal, the cache or the region that it is about.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use futures_util::future::join_all;
use tokio::time::Instant;

use super::Session;
use crate::aws::Urgency;
use crate::engine::backoff::Backoff;
use crate::kinds::{Kind, Resource};
use crate::model::{
    AwsError, AwsErrorKind, Error, Fact, Lookup, Observation, Read, Reading, Scope, Selector,
};
use crate::query;
use crate::store::request_file::stack_inputs;

/// How long a preview waits while every read is throttled. It can do without prices and target groups.
const ALL_THROTTLED: Duration = Duration::from_secs(30);
const OPTIONAL_THROTTLED: Duration = Duration::from_secs(5);

impl Session {
    /// Each read goes to the region that it is about, and all regions are asked at once.
    pub async fn read(&self, reads: impl IntoIterator<Item = Read>) -> Vec<(Read, Reading)> {
        let mut regions = BTreeMap::<Scope, Vec<Read>>::new();
        for read in reads {
            regions.entry(read.scope().unwrap_or(&self.identity.scope).clone()).or_default().push(read);
        }
        let readings = join_all(regions.into_iter().map(|(scope, reads)| self.read_in(scope, reads))).await;
        readings.into_iter().flatten().collect()
    }

    /// Like [`Self::read`], but throttling is waited out for as long as some of the reads get through.
    pub async fn read_with_retry(&self, reads: impl IntoIterator<Item = Read>) -> Vec<(Read, Reading)> {
        let (mut readings, mut pending) = (Vec::new(), Vec::from_iter(reads));
        let (mut progressed, mut backoff) = (Instant::now(), Backoff::new());
        loop {
            let (throttled, answered): (Vec<_>, Vec<_>) =
                (self.read(pending).await.into_iter()).partition(|(_, reading)| {
                    reading.as_ref().is_err_and(|error| error.kind == AwsErrorKind::Throttled)
                });
            if !answered.is_empty() {
                (progressed, backoff) = (Instant::now(), Backoff::new());
            }
            readings.extend(answered);
            let only_optional = throttled.iter().all(|(read, _)| {
                matches!(
                    read.local(),
                    Read::Price(..) | Read::Prices(_) | Read::VolumePrices | Read::TargetScan(..)
                )
            });
            let limit = if only_optional { OPTIONAL_THROTTLED } else { ALL_THROTTLED };
            if throttled.is_empty() || progressed.elapsed() >= limit {
                readings.extend(throttled);
                return readings;
            }
            pending = throttled.into_iter().map(|(read, _)| read).collect();
            tokio::time::sleep(backoff.next_pause()).await;
        }
    }

    async fn read_in(&self, scope: Scope, reads: Vec<Read>) -> Vec<(Read, Reading)> {
        let there = match self.elsewhere(&scope) {
            Ok(there) => there,
            Err(error) => {
                let aws_error = AwsError::from(error);
                return reads.into_iter().map(|read| (read, Err(aws_error.clone()))).collect();
            }
        };
        let session = there.as_deref().unwrap_or(self);
        if !reads.iter().any(|read| matches!(read, Read::In(..))) {
            return session.read_here(reads).await;
        }
        let asked: BTreeSet<_> = reads.iter().map(|read| read.local().clone()).collect();
        let answers: BTreeMap<_, _> = session.read_here(asked).await.into_iter().collect();
        let answer = |read: Read| answers.get(read.local()).map(|reading| (read, reading.clone()));
        reads.into_iter().filter_map(answer).collect()
    }

    /// Answers each read from the journal, the cache or AWS.
    async fn read_here(&self, reads: impl IntoIterator<Item = Read>) -> Vec<(Read, Reading)> {
        let (mut readings, mut remote) = (Vec::new(), Vec::new());
        for read in reads {
            match self.read_locally(&read) {
                Some(reading) => readings.push((read, reading)),
                None => remote.push(read),
            }
        }
        for (read, reading) in self.reader.read(remote).await {
            if let Ok(fact) = &reading {
                self.cache.put(&read, fact);
            }
            readings.push((read, reading));
        }
        readings
    }

    fn read_locally(&self, read: &Read) -> Option<Reading> {
        let found = match read {
            Read::Withheld(origin) => stack_inputs::reread(origin).map(Fact::Withheld),
            Read::Claims => self.journal.claims().map(Fact::Claims),
            Read::Launches => {
                self.journal.launches(&self.identity.scope.region, self.clock.now()).map(Fact::Launches)
            }
            _ => return self.cache.get(read).map(Ok),
        };
        Some(found.map_err(AwsError::from))
    }

    /// Calls `work`, reads what it missed, and calls it again until it misses nothing.
    pub async fn observe<T>(&self, mut work: impl FnMut(&Lookup<'_>) -> T) -> (T, Observation) {
        let mut observation = Observation::at(&self.identity.scope);
        loop {
            let needs = {
                let lookup = observation.lookup();
                let result = work(&lookup);
                let needs = lookup.needs();
                if needs.is_empty() {
                    return (result, observation);
                }
                needs
            };
            observation.extend(Urgency::Apply.of(self.read_for_preview(needs)).await);
        }
    }

    /// The resources of one kind that the selector matches; all of them if it is empty. The
    /// observation holds their protection flags, if those were asked for.
    pub async fn list(
        &self,
        kind: Kind,
        selector: &Selector,
        protection: bool,
    ) -> Result<(Vec<Resource>, Observation), Error> {
        let list = |lookup: &Lookup<'_>| {
            let listed = query::list(kind, selector, protection, lookup)?;
            listed.error.map_or_else(|| Ok(listed.matching.into_iter().cloned().collect()), Err)
        };
        let (found, observation) = self.observe(list).await;
        Ok((found?, observation))
    }
}
