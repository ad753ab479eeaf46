//! What the steps of one change share: its reads, its log and its waits.

use std::time::Duration;

use tokio::time::Instant;

use super::{
    context::RunContext,
    error::StepError,
    limits::{DOUBLE_CHECK, retry_limit},
};
use crate::aws::Urgency;
use crate::engine::{backoff::Backoff, team::Lease};
use crate::kinds::{Watch, WatchStart};
use crate::model::{
    Action, AwsError, Change, ChangeLog, Code, ErrorCode, Event, Known, Lookup, Observation, Outcome,
    Progress, Remedy, ResourceKey, Suggestion, Timeouts, remedy,
};
use crate::plan;

pub(super) struct ChangeContext<'a> {
    pub run: &'a RunContext<'a>,
    pub change: &'a Change,
    /// The key that the journal knows the change by. For a launch, that stays the placeholder.
    pub journal_key: &'a ResourceKey,
    pub log: ChangeLog,
    /// The latest that was read about this resource.
    pub seen: Observation,
    /// What was read for it a moment ago, and answers its next read.
    pub prefetched: Observation,
    /// When a write last took effect or finished, or may have.
    pub last_change: Option<Instant>,
    /// Whether an earlier change of the rollout has failed.
    pub follows_failure: bool,
}

impl<'a> ChangeContext<'a> {
    pub fn new(run: &'a RunContext<'a>, change: &'a Change) -> Self {
        Self {
            run,
            change,
            journal_key: &change.key,
            log: run.record.log(change).clone(),
            seen: Observation::default(),
            prefetched: Observation::default(),
            last_change: None,
            follows_failure: false,
        }
    }

    pub fn timeouts(&self) -> &'a Timeouts {
        &self.run.session.timeouts
    }

    /// Answers `ask` from fresh reads. A read that is certainly older than an earlier one gives way to it.
    pub async fn read<T>(
        &mut self,
        mut ask: impl for<'l> FnMut(&Lookup<'l>) -> Known<'l, T>,
    ) -> Result<T, AwsError> {
        let mut fresh = std::mem::take(&mut self.prefetched);
        let answer = loop {
            let needs = {
                let lookup = fresh.lookup_over(self.run.previewed);
                let answer = match lookup.within(&self.change.key.scope, || ask(&lookup)) {
                    Known::Is(value) => Ok(value),
                    Known::Failed(error) => Err(error.clone()),
                    Known::Unread => Err(AwsError::local("AWS's reply did not answer the question")),
                };
                let needs = lookup.needs();
                if needs.is_empty() {
                    break answer;
                }
                needs
            };
            for (read, reading) in self.run.read(needs, self.urgency()).await {
                let known = self.seen.get(&read).or_else(|| self.run.previewed.get(&read));
                let reading = self.run.freshness().newer(reading, known);
                fresh.record(read, reading);
            }
        };
        self.seen.extend(fresh.into_iter().filter(|(_, reading)| reading.is_ok()));
        answer
    }

    pub async fn read_with_retry<T>(
        &mut self,
        mut ask: impl for<'l> FnMut(&Lookup<'l>) -> Known<'l, T>,
    ) -> Result<T, AwsError> {
        let mut backoff = Backoff::new();
        loop {
            let error = match self.read(&mut ask).await {
                Ok(answer) => return Ok(answer),
                Err(error) => error,
            };
            let limit = retry_limit(error.kind, self.timeouts()).unwrap_or(DOUBLE_CHECK);
            let is_unwanted = self.run.control.is_interrupted() && !self.is_in_debt();
            if is_unwanted || backoff.elapsed(error.kind) >= limit {
                return Err(error);
            }
            self.retry_after(&error, &mut backoff).await;
        }
    }

    /// Must be made just before the action's write.
    pub fn watch(&self, action: &Action) -> Box<dyn Watch> {
        let (change, rolling_back, timeouts) = (self.change, self.log.rolling_back, self.timeouts());
        let run = &self.run.record.id;
        plan::watch(&WatchStart { change, action, run, rolling_back, timeouts, before: &self.seen.lookup() })
    }

    /// Shows the error, and pauses until the next try.
    pub async fn retry_after(&mut self, error: &AwsError, backoff: &mut Backoff) {
        self.show_wait(Some(format!("retrying: {error}"))).await;
        // The last try comes at the limit and no later, since the resource may be down all this time.
        let left = retry_limit(error.kind, self.timeouts())
            .and_then(|limit| limit.checked_sub(backoff.elapsed(error.kind)))
            .filter(|left| !left.is_zero());
        self.run.control.pause(backoff.next_pause().min(left.unwrap_or(Duration::MAX))).await;
    }

    pub async fn wait_in_doubt(&mut self, pause: Duration) {
        self.show_wait(Some("an earlier try may have taken effect; waiting to be sure".into())).await;
        self.run.control.pause(pause).await;
    }

    pub async fn show_wait(&mut self, reason: Option<String>) {
        if let Some(reason) = reason.filter(|reason| self.log.waiting.as_ref() != Some(reason)) {
            self.report(Event::Waiting(reason)).await;
        }
    }

    /// Journals the event, then shows it.
    pub async fn report(&mut self, event: Event) {
        let (key, at) = (self.journal_key, self.run.session.clock.now());
        if !matches!(event, Event::Waiting(_) | Event::Note(_)) {
            self.run.journal(key, at, event.clone()).await;
        }
        tracing::info!(run = self.run.record.id, resource = &*key.id, event = event.brief());
        self.log.record(at, event.clone());
        (self.run.notify)(Progress::Change { key: key.clone(), at, event });
    }

    pub async fn end(mut self, outcome: Outcome) -> (Outcome, Observation) {
        self.report(Event::Ended(outcome.clone())).await;
        (outcome, self.seen)
    }

    /// Whether the change has begun an outage, and not yet ended it.
    pub fn is_down(&self) -> bool {
        self.log.is_down(self.change)
    }

    /// Whether the change has any debt that is not yet repaid.
    pub fn is_in_debt(&self) -> bool {
        self.is_down() || self.log.has_unpaid(self.change)
    }

    pub fn urgency(&self) -> Urgency {
        if self.is_in_debt() { Urgency::Restart } else { Urgency::Apply }
    }

    pub fn may_force(&self) -> bool {
        self.run.record.consent.contains(&Code::ForceStop) || self.run.control.is_forced(&self.change.key)
    }

    pub fn can_force(&self) -> bool {
        plan::can_force(&self.change.key, &self.seen.lookup())
    }

    /// Why no new step may begin, if that is so.
    pub fn halt_reason(&self) -> Option<&'static str> {
        if self.run.control.is_interrupted() {
            Some("the run was interrupted")
        } else if self.run.journal_error.get().is_some() && !self.change.edit.is_plain_start() {
            Some("the journal cannot be written")
        } else {
            self.lost_lock()
        }
    }

    /// A start goes ahead with no lock.
    fn lease(&self) -> Option<&'a Lease<'a>> {
        self.run.lease.filter(|_| !self.change.edit.is_plain_start())
    }

    pub fn lost_lock(&self) -> Option<&'static str> {
        self.lease()?.lost().map(|error| match error.code {
            ErrorCode::Busy => "the run was taken over",
            _ => "the team's bucket cannot be written",
        })
    }

    /// Whether a team's lock must hold for the action. It need not for what only puts something back.
    pub fn needs_lock(&self, action: &Action, must_finish: bool) -> bool {
        let repays = self.change.debts().any(|(_, owed)| owed == action);
        let takes_down = action.interrupts_service() || self.change.debts().any(|(it, _)| it == action);
        action.writes() && (!must_finish || (!repays && (takes_down || !self.log.rolling_back)))
    }

    /// Journals that the action begins. In a team, one that needs the lock waits until the bucket knows of it.
    pub async fn begin(&mut self, action: &Action, needs_lock: bool) {
        self.report(Event::Began(action.clone())).await;
        match (self.lease(), self.run.lease) {
            (Some(lease), _) if needs_lock => Box::pin(lease.confirm()).await,
            (_, Some(lease)) if action.writes() => lease.send_soon(),
            _ => {}
        }
    }

    /// Before each try at a write, since the process may have been paused after the step began.
    pub async fn recheck_lock(&self, needs_lock: bool) -> Result<(), StepError> {
        let Some(lease) = self.lease() else { return Ok(()) };
        if needs_lock {
            Box::pin(lease.confirm_lease()).await;
            return self.lost_lock().map_or(Ok(()), |reason| Err(StepError::Halted(reason)));
        }
        match Box::pin(lease.is_superseded(self.journal_key)).await {
            true => {
                Err(StepError::Overtaken("the run was taken over, and others have worked on it since".into()))
            }
            false => Ok(()),
        }
    }

    /// Whether losing contact now leaves the run half done. A run that has sent nothing is simply over.
    pub fn is_worth_resuming(&self) -> bool {
        self.run.writes.any_may_have_acted() && !self.run.control.is_interrupted()
    }

    /// `first` is what must be done before the resume.
    pub fn resume_hint(&self, first: Option<Remedy>) -> Remedy {
        let first = first.map(|it| it.then("; then ")).unwrap_or_default();
        remedy![first, Suggestion::Resume(self.run.record.id.clone()), " reads it again and finishes"]
    }
}
