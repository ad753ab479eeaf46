//! What the changes of one run share: the way to AWS, the journal, and the front end's callback.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Mutex, MutexGuard, OnceLock, PoisonError},
    time::Duration,
};

use jiff::Timestamp;
use tokio::time::Instant;

use super::{Control, batcher::Batcher, writes::Writes};
use crate::aws::Urgency;
use crate::engine::{Session, backoff::Backoff, team::Lease};
use crate::model::{Error, ErrorCode, Event, Observation, Progress, Read, Reading, ResourceKey, Run};
use crate::plan::Freshness;
use crate::store::OpenRun;

/// How long to wait for a locked journal. It is short, since a resource may be down meanwhile.
const LOCKED_JOURNAL: Duration = Duration::from_secs(30);

type Readings = Vec<(Read, Reading)>;

pub(super) struct RunContext<'a> {
    pub session: &'a Session,
    /// The run as it stood before this attempt's first step.
    pub record: &'a Run,
    /// What the plan was made from.
    pub previewed: &'a Observation,
    pub control: &'a Control,
    pub notify: &'a (dyn Fn(Progress) + Sync),
    pub writes: Writes,
    pub journal: Mutex<Option<OpenRun>>,
    pub journal_error: OnceLock<Error>,
    /// The run's lock in a team's bucket.
    pub lease: Option<&'a Lease<'a>>,
    pub freshness: Mutex<Freshness>,
    pub reads: Batcher<(BTreeSet<Read>, Urgency), Readings>,
    pub events: Batcher<(ResourceKey, Timestamp, Event), ()>,
}

impl RunContext<'_> {
    pub async fn read(&self, reads: BTreeSet<Read>, urgency: Urgency) -> Readings {
        let serve = |askers: Vec<(BTreeSet<Read>, Urgency)>| async move {
            // A batch is as urgent as its most urgent part.
            let urgency = askers.iter().map(|(_, urgency)| *urgency).min().unwrap_or(urgency);
            let all: BTreeSet<_> = askers.iter().flat_map(|(reads, _)| reads).cloned().collect();
            let readings: HashMap<_, _> = urgency.of(self.session.read(all)).await.into_iter().collect();
            let answer = |read: Read| Some((read.clone(), readings.get(&read)?.clone()));
            askers.into_iter().map(|(reads, _)| reads.into_iter().filter_map(answer).collect()).collect()
        };
        self.reads.ask((reads, urgency), serve).await
    }

    /// Renews the run's lock while `work` goes on, and then lets go of it.
    pub async fn holding_lock<T>(&self, work: impl Future<Output = T>) -> T {
        let work = Box::pin(work);
        let Some(lease) = self.lease else { return work.await };
        let result = tokio::select! { biased; never = Box::pin(lease.keep_alive()) => match never {}, result = work => result };
        let journal = self.journal.lock().unwrap_or_else(PoisonError::into_inner).take();
        if let Some(mut journal) = journal
            && let Err(error) = Box::pin(lease.release(&mut journal)).await
        {
            (self.notify)(Progress::Warning(error));
        }
        result
    }

    pub fn freshness(&self) -> MutexGuard<'_, Freshness> {
        self.freshness.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Puts the event on disk. An error is remembered and not returned, since a debt is repaid regardless.
    pub async fn journal(&self, key: &ResourceKey, at: Timestamp, event: Event) {
        let serve = |events: Vec<_>| async move {
            self.lease.iter().for_each(|lease| lease.record(&events));
            if let Err(error) = self.commit(&events).await
                && self.journal_error.set(error.clone()).is_ok()
            {
                (self.notify)(Progress::Warning(error));
            }
            vec![(); events.len()]
        };
        self.events.ask((key.clone(), at, event), serve).await;
    }

    /// Waits for whoever else has the journal open, since giving up would roll the run back.
    async fn commit(&self, events: &[(ResourceKey, Timestamp, Event)]) -> Result<(), Error> {
        let (began, mut backoff) = (Instant::now(), Backoff::new());
        loop {
            let result = {
                let mut journal = self.journal.lock().unwrap_or_else(PoisonError::into_inner);
                journal.as_mut().map_or(Ok(()), |journal| journal.record(events))
            };
            let is_locked = result.as_ref().is_err_and(|error| error.code == ErrorCode::JournalLocked);
            if !is_locked || self.journal_error.get().is_some() || began.elapsed() >= LOCKED_JOURNAL {
                return result;
            }
            tokio::time::sleep(backoff.next_pause()).await;
        }
    }
}
