//! What the changes of one run share: the way to AWS, the journal, and the front end's ear.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::{
        Mutex, OnceLock, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
};

use futures_util::future::join_all;
use jiff::Timestamp;
use tokio::time::Instant;

use super::{
    Control, Session,
    clock::Clock,
    gather::Gather,
    patience::{LOCKED_JOURNAL, Patience},
};
use crate::{
    aws::{Urgency, Writer},
    model::{
        Action, ErrorCode, Event, Fault, Kind, Launch, Observation, Problem, Progress, Read, Reading,
        ResourceKey, Run, Scope,
    },
    store::OpenRun,
};

pub(super) struct Shared<'a> {
    pub session: &'a Session,
    pub run: &'a Run,
    /// What the plan was made from.
    pub earlier: &'a Observation,
    pub control: &'a Control,
    pub writers: &'a BTreeMap<Scope, Writer>,
    pub tell: &'a (dyn Fn(Progress) + Sync),
    pub clock: Clock,
    pub journal: Mutex<Option<OpenRun>>,
    pub journal_trouble: OnceLock<Problem>,
    pub gathering: Gathering,
    /// Whether any write of the run, in this attempt or an earlier one, may have taken effect.
    pub under_way: AtomicBool,
}

type Readings = Vec<(Read, Reading)>;

#[derive(Default)]
pub(super) struct Gathering {
    reads: Gather<(BTreeSet<Read>, Urgency), Readings>,
    writes: Gather<(ResourceKey, Action, Urgency), Result<(), Fault>>,
    events: Gather<(ResourceKey, Timestamp, Event), ()>,
}

impl Shared<'_> {
    pub async fn read(&self, reads: BTreeSet<Read>, urgency: Urgency) -> Vec<(Read, Reading)> {
        let serve = |askers: Vec<(BTreeSet<Read>, Urgency)>| async move {
            // Merged work is as urgent as its most urgent part.
            let urgency = askers.iter().map(|(_, urgency)| *urgency).min().unwrap_or(urgency);
            let all: BTreeSet<_> = askers.iter().flat_map(|(reads, _)| reads).cloned().collect();
            let readings: HashMap<_, _> = urgency.of(self.session.read(all)).await.into_iter().collect();
            let answer = |read: Read| Some((read.clone(), readings.get(&read)?.clone()));
            askers.into_iter().map(|(reads, _)| reads.into_iter().filter_map(answer).collect()).collect()
        };
        self.gathering.reads.ask((reads, urgency), serve).await
    }

    pub async fn write(&self, key: &ResourceKey, action: &Action, urgency: Urgency) -> Result<(), Fault> {
        let serve = |writes: Vec<(ResourceKey, Action, Urgency)>| async move {
            let urgency = writes.iter().map(|(.., urgency)| *urgency).min().unwrap_or(urgency);
            let calls = into_calls(writes.iter().map(|(key, action, _)| (key, action)));
            let sent = join_all(
                calls
                    .into_iter()
                    .map(|(scope, kind, action, ids)| async move {
                        let results = self.send(scope, kind, action, ids).await;
                        results.into_iter().map(move |(id, result)| (scope.key(kind, &id), result))
                    })
                    .collect::<Vec<_>>(),
            );
            let mut results: HashMap<_, _> = urgency.of(sent).await.into_iter().flatten().collect();
            writes.iter().filter_map(|(key, ..)| results.remove(key)).collect()
        };
        let result = self.gathering.writes.ask((key.clone(), action.clone(), urgency), serve).await;
        self.noting(result)
    }

    /// Gives the new instance's id.
    pub async fn launch(
        &self,
        scope: &Scope,
        launch: &Launch,
        user_data: Option<&[u8]>,
    ) -> Result<String, Fault> {
        self.noting(Urgency::Apply.of(self.writer(scope)?.launch(launch, user_data)).await)
    }

    fn writer(&self, scope: &Scope) -> Result<&Writer, Fault> {
        self.writers
            .get(scope)
            .ok_or_else(|| Fault::local(format!("the plan was not confirmed for {}", scope.region)))
    }

    fn noting<T>(&self, written: Result<T, Fault>) -> Result<T, Fault> {
        let acted = written.as_ref().err().is_none_or(Fault::may_have_taken_effect);
        self.under_way.fetch_or(acted, Ordering::Relaxed);
        written
    }

    pub fn is_under_way(&self) -> bool {
        self.under_way.load(Ordering::Relaxed)
    }

    async fn send(
        &self,
        scope: &Scope,
        kind: Kind,
        action: &Action,
        ids: Vec<String>,
    ) -> Vec<(String, Result<(), Fault>)> {
        let writer = match self.writer(scope) {
            Ok(writer) => writer,
            Err(fault) => return ids.into_iter().map(|id| (id, Err(fault.clone()))).collect(),
        };
        let result = writer.send(kind, &ids, action).await;
        // One resource can get a call refused for all, so each then gets its own answer.
        if ids.len() > 1
            && result
                .as_ref()
                .is_err_and(|fault| !fault.is_loss_of_contact() && !fault.may_have_taken_effect())
        {
            let alone = |id: String| async move {
                let result = writer.send(kind, std::slice::from_ref(&id), action).await;
                (id, result)
            };
            return join_all(ids.into_iter().map(alone)).await;
        }
        ids.into_iter().map(|id| (id, result.clone())).collect()
    }

    /// Puts the event on disk. A failure is remembered rather than returned, since some steps
    /// must go on regardless.
    pub async fn record(&self, key: &ResourceKey, at: Timestamp, event: Event) {
        let serve = |events: Vec<_>| async move {
            if let Err(problem) = self.commit(&events).await
                && self.journal_trouble.set(problem.clone()).is_ok()
            {
                (self.tell)(Progress::Trouble(problem));
            }
            vec![(); events.len()]
        };
        self.gathering.events.ask((key.clone(), at, event), serve).await;
    }

    /// Waits for whoever else has the journal open, since giving up would roll the run back.
    async fn commit(&self, events: &[(ResourceKey, Timestamp, Event)]) -> Result<(), Problem> {
        let (began, mut patience) = (Instant::now(), Patience::new());
        loop {
            let result = {
                let mut journal = self.journal.lock().unwrap_or_else(PoisonError::into_inner);
                journal.as_mut().map_or(Ok(()), |journal| journal.record(events))
            };
            let is_locked = result.as_ref().is_err_and(|problem| problem.code == ErrorCode::JournalLocked);
            if !is_locked || self.journal_trouble.get().is_some() || began.elapsed() >= LOCKED_JOURNAL {
                return result;
            }
            tokio::time::sleep(patience.next_pause()).await;
        }
    }
}

/// Groups equal writes into as few calls as AWS allows.
pub(super) fn into_calls<'a>(
    writes: impl Iterator<Item = (&'a ResourceKey, &'a Action)>,
) -> Vec<(&'a Scope, Kind, &'a Action, Vec<String>)> {
    let mut groups = BTreeMap::<_, Vec<String>>::new();
    for (key, action) in writes {
        groups.entry((&key.scope, key.kind, action)).or_default().push(key.id.to_string());
    }
    let mut calls = Vec::new();
    for ((scope, kind, action), ids) in groups {
        calls.extend(
            ids.chunks(Writer::ids_per_call(kind, action)).map(|ids| (scope, kind, action, ids.to_vec())),
        );
    }
    calls
}
