//! Sends equal writes in one call, and splits a call that fails to find whom the failure is about.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::atomic::{AtomicBool, Ordering},
};

use futures_util::future::join_all;
use tokio::{sync::oneshot, time::Instant};

use super::batcher::Batcher;
use crate::aws::{Urgency, Writer};
use crate::kinds::instance::Launch;
use crate::model::{Action, AwsError, AwsErrorKind, ResourceKey, Scope};

/// The calls that it takes to try each eighth. If all fail, the cause is likely to be common to them.
const COMMON_CAUSE: usize = 15;

#[derive(Clone)]
pub(super) struct Write {
    pub key: ResourceKey,
    pub action: Action,
    pub urgency: Urgency,
    /// It gets a call, and so an answer, of its own.
    pub alone: bool,
    /// A rollback shares no call with what may fail as it did.
    pub rolling_back: bool,
    /// Whether an earlier try may have taken effect.
    pub in_doubt: bool,
    /// When its wait for capacity ends.
    pub capacity_until: Instant,
    /// Writes that are alike in this are kept on the same side of a split.
    pub pool: Option<(String, Option<String>)>,
}

pub(super) enum Accepted {
    Changed,
    /// AWS says that the resource was that way already.
    AlreadyDone,
}

pub(super) struct Reply {
    pub result: Result<Accepted, AwsError>,
    /// Whether the call named other resources, one of which may be the cause of its failure.
    pub is_shared: bool,
}

type Call = Vec<(Write, oneshot::Sender<Reply>)>;

enum Sent {
    Passed,
    Failed,
    /// It failed, perhaps because of only one of its writes, and none has been answered.
    Unclear(Call, AwsError),
}

/// The only way in which a run changes anything.
pub(super) struct Writes {
    writers: BTreeMap<Scope, Writer>,
    /// Writes that wait for their share of a rate limit have a queue of their own, and hold up no others.
    queued: Batcher<Write, Reply>,
    immediate: Batcher<Write, Reply>,
    any_may_have_acted: AtomicBool,
}

impl Writes {
    pub fn new(writers: BTreeMap<Scope, Writer>, run: &str, is_resume: bool) -> Self {
        let writers = writers.into_iter().map(|(scope, writer)| (scope, writer.for_run(run))).collect();
        let (queued, immediate) = Default::default();
        Self { writers, queued, immediate, any_may_have_acted: is_resume.into() }
    }

    /// In this attempt at the run, or in an earlier one.
    pub fn any_may_have_acted(&self) -> bool {
        self.any_may_have_acted.load(Ordering::Relaxed)
    }

    /// Returns the new instance's id.
    pub async fn launch(
        &self,
        scope: &Scope,
        launch: &Launch,
        user_data: Option<&[u8]>,
    ) -> Result<String, AwsError> {
        self.note(Urgency::Apply.of(self.writer(scope)?.launch(launch, user_data)).await)
    }

    pub async fn write(&self, write: Write) -> Reply {
        let serve = |writes: Call| async move {
            let mut groups = BTreeMap::<_, Call>::new();
            for (write, sender) in writes {
                let Write { key, action, alone, rolling_back, .. } = &write;
                let own_id = alone.then(|| key.id.clone());
                let group = (key.scope.clone(), key.kind, action.clone(), *rolling_back, own_id);
                groups.entry(group).or_default().push((write, sender));
            }
            let mut calls = Vec::new();
            for ((_, kind, action, ..), mut group) in groups {
                while !group.is_empty() {
                    let size = group.len().min(Writer::ids_per_call(kind, &action));
                    calls.push(self.send_splitting(group.drain(..size).collect()));
                }
            }
            join_all(calls).await;
        };
        let delay = self.writer(&write.key.scope).ok().and_then(|writer| writer.queue_delay(&write.action));
        let batcher = if delay.is_some() { &self.queued } else { &self.immediate };
        let reply = batcher.ask_each(write, delay.unwrap_or_default(), serve).await;
        Reply { result: self.note(reply.result), ..reply }
    }

    fn writer(&self, scope: &Scope) -> Result<&Writer, AwsError> {
        let unconfirmed = || AwsError::local(format!("the plan was not confirmed for {}", scope.region));
        self.writers.get(scope).ok_or_else(unconfirmed)
    }

    fn note<T>(&self, written: Result<T, AwsError>) -> Result<T, AwsError> {
        let acted = written.as_ref().err().is_none_or(AwsError::may_have_taken_effect);
        self.any_may_have_acted.fetch_or(acted, Ordering::Relaxed);
        written
    }

    /// One resource can get a call refused for all. Halving finds it in few calls, which matters
    /// since EC2 allows only two starts a second.
    async fn send_splitting(&self, call: Call) {
        let (mut parts, mut calls, mut any_passed) = (VecDeque::from([(call, None::<AwsError>)]), 0, false);
        while let Some((part, error)) = parts.pop_front() {
            let is_late = |error: &AwsError| {
                error.kind == AwsErrorKind::NoCapacity
                    && part.iter().all(|(write, _)| Instant::now() >= write.capacity_until)
            };
            let is_hopeless = |error: &AwsError| calls >= COMMON_CAUSE || is_late(error);
            if let Some(error) = error.filter(|error| !any_passed && is_hopeless(error)) {
                answer(part, &Err(error), true);
                continue;
            }
            calls += 1;
            match self.send(part).await {
                Sent::Passed => any_passed = true,
                Sent::Failed => {}
                Sent::Unclear(mut part, error) => {
                    part.sort_by(|(a, _), (b, _)| a.pool.cmp(&b.pool));
                    let second = part.split_off(part.len() / 2);
                    parts.extend([(part, Some(error.clone())), (second, Some(error))]);
                }
            }
        }
    }

    async fn send(&self, call: Call) -> Sent {
        let Some((Write { key, action, urgency, .. }, _)) = call.first() else { return Sent::Failed };
        // Merged work is as urgent as its most urgent part.
        let urgency = call.iter().map(|(write, _)| write.urgency).min().unwrap_or(*urgency);
        let ids: Vec<_> = call.iter().map(|(write, _)| write.key.id.to_string()).collect();
        let result = match self.writer(&key.scope) {
            Ok(writer) => urgency.of(writer.send(key.kind, &ids, action)).await,
            Err(error) => Err(error),
        };
        let may_be_about_one = |error: &AwsError| match error.kind {
            AwsErrorKind::Throttled | AwsErrorKind::SignIn | AwsErrorKind::Unreachable => false,
            // The first such failure is taken for a blip, and each write must hear that it may have acted.
            AwsErrorKind::Garbled | AwsErrorKind::Unavailable => call.iter().all(|(write, _)| write.in_doubt),
            _ => true,
        };
        let is_shared = call.len() > 1;
        match result {
            Err(error) if is_shared && may_be_about_one(&error) => Sent::Unclear(call, error),
            result => {
                answer(call, &result, is_shared);
                if result.is_ok() { Sent::Passed } else { Sent::Failed }
            }
        }
    }
}

fn answer(call: Call, result: &Result<Vec<String>, AwsError>, is_shared: bool) {
    for (write, sender) in call {
        let was_done = result.as_ref().map(|already_done| already_done.iter().any(|id| *id == *write.key.id));
        let result = was_done.map(|it| if it { Accepted::AlreadyDone } else { Accepted::Changed });
        let _ = sender.send(Reply { result: result.map_err(AwsError::clone), is_shared });
    }
}
