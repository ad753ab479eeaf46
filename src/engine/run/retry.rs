//! Sends a step's write, and retries it until AWS has carried it out or it is given up.

use std::time::Duration;

use tokio::time::Instant;

use super::{
    change::ChangeContext,
    error::{FailedStep, StepError},
    limits::{is_worth_retrying, retry_limit},
    poll::poll,
    writes::{Accepted, Write},
};
use crate::engine::backoff::Backoff;
use crate::kinds::{Resource, Watch};
use crate::model::{Action, AwsError, AwsErrorKind, Event, Outage, Repeat};
use crate::plan::{self, Evidence, Verdict};

/// However short the `capacity` time-out is, a small batch gets this long to find which of it has none.
const TIME_TO_SPLIT: Duration = Duration::from_secs(5);

enum Next {
    /// See whether the write is still to be sent.
    Check,
    Send,
    Poll,
    /// Decide whether this error is worth another try.
    Recover(AwsError),
    Fail(StepError),
}

/// All the tries at one action.
pub(super) struct Attempt<'c, 'a> {
    cx: &'c mut ChangeContext<'a>,
    action: &'c Action,
    must_finish: bool,
    began: Instant,
    backoff: Backoff,
    watch: Box<dyn Watch>,
    /// Evidence that another operator has caused AWS's refusals.
    interference: Evidence,
    /// When the first try was sent that failed and yet may have taken effect.
    in_doubt_since: Option<Instant>,
    /// Whether the latest try shared its call with other resources.
    was_shared: bool,
    /// Whether the next tries get a call of their own.
    alone: bool,
    /// Whether the one extra try after a refusal for the resource's state is still to come.
    can_retry_once_more: bool,
}

impl<'c, 'a> Attempt<'c, 'a> {
    pub fn new(cx: &'c mut ChangeContext<'a>, action: &'c Action, must_finish: bool) -> Self {
        Self {
            action,
            must_finish,
            began: Instant::now(),
            backoff: Backoff::new(),
            watch: cx.watch(action),
            interference: Evidence::new(cx.timeouts().lag),
            in_doubt_since: None,
            was_shared: false,
            alone: false,
            can_retry_once_more: true,
            cx,
        }
    }

    /// With `expects_a_change`, a reply that there was nothing to do means that somebody else was faster.
    pub async fn run(mut self, expects_a_change: bool) -> Result<(), FailedStep> {
        let mut next = if self.action.writes() { Next::Check } else { Next::Poll };
        loop {
            next = match next {
                Next::Check => self.check().await,
                Next::Send if let Err(error) = self.recheck_lock().await => Next::Fail(error),
                Next::Send => match self.send().await {
                    // Somebody else has stopped it, and going on would start it again.
                    Ok(Accepted::AlreadyDone) if expects_a_change && self.in_doubt_since.is_none() => {
                        Next::Fail(StepError::Overtaken(plan::ALREADY_DOWN.into()))
                    }
                    Ok(_) => Next::Poll,
                    Err(error) => Next::Recover(error),
                },
                Next::Poll => match poll(self.cx, self.action, &mut self.watch, self.must_finish).await {
                    Ok(None) => return Ok(()),
                    Ok(Some(no_capacity)) => {
                        self.watch = self.cx.watch(self.action);
                        Next::Recover(AwsError::new(AwsErrorKind::NoCapacity, "", no_capacity))
                    }
                    Err(error) => return Err(error.may_have_acted(true)),
                },
                Next::Recover(error) => self.recover(error).await,
                Next::Fail(error) => return Err(error.may_have_acted(self.in_doubt_since.is_some())),
            };
        }
    }

    async fn recheck_lock(&mut self) -> Result<(), StepError> {
        self.cx.recheck_lock(self.cx.needs_lock(self.action, self.must_finish)).await
    }

    async fn send(&mut self) -> Result<Accepted, AwsError> {
        let (key, sent, capacity) = (&self.cx.change.key, Instant::now(), self.cx.timeouts().capacity);
        let capacity_until = match self.backoff.first_seen(AwsErrorKind::NoCapacity) {
            Some(since) => since.checked_add(capacity),
            None => sent.checked_add(capacity.max(TIME_TO_SPLIT)),
        };
        let write = Write {
            key: key.clone(),
            action: self.action.clone(),
            urgency: self.cx.urgency(),
            alone: self.alone,
            rolling_back: self.cx.log.rolling_back,
            in_doubt: self.in_doubt_since.is_some(),
            capacity_until: capacity_until.unwrap_or(sent),
            pool: plan::capacity_pool(key, &self.cx.seen.lookup()),
        };
        let reply = self.cx.run.writes.write(write).await;
        self.was_shared = reply.is_shared;
        match &reply.result {
            Ok(_) => self.cx.last_change = Some(Instant::now()),
            Err(error) if error.may_have_taken_effect() || !self.action.policy().is_atomic => {
                self.cx.last_change = Some(Instant::now());
                self.in_doubt_since.get_or_insert(sent);
            }
            // The time that it took to split the call counts, since the resource was down for all of it.
            Err(error) if error.kind == AwsErrorKind::NoCapacity => {
                _ = self.backoff.start_clock(error.kind, sent)
            }
            Err(_) => {}
        }
        reply.result
    }

    async fn recover(&mut self, error: AwsError) -> Next {
        let repeat = self.action.policy().repeat;
        if error.kind == AwsErrorKind::WrongState
            && let Some(cause) = self.overtaken().await
        {
            return Next::Fail(StepError::Overtaken(cause));
        }
        if self.in_doubt_since.is_some() && repeat == Repeat::Never {
            return Next::Fail(StepError::Unreachable(error));
        }
        let is_retryable = (error.kind == AwsErrorKind::WrongState && self.interference.is_undecided())
            || is_worth_retrying(self.cx.change, self.cx.timeouts(), self.action, &error, &mut self.backoff)
            || self.may_be_in_transition(&error).await;
        // An interrupt ends a wait for capacity, unless this is the rollback already.
        let ignores_interrupt =
            self.must_finish && (self.cx.log.rolling_back || error.kind != AwsErrorKind::NoCapacity);
        let halt = self.cx.halt_reason().filter(|_| is_retryable && !ignores_interrupt);
        if is_retryable && halt.is_none() {
            self.cx.retry_after(&error, &mut self.backoff).await;
            let resend_is_unsafe = repeat == Repeat::AfterLag && error.may_have_taken_effect();
            let again = if self.action.policy().reads_first { Next::Check } else { Next::Send };
            return if self.took_effect(resend_is_unsafe).await { Next::Poll } else { again };
        }
        // Before giving up on a write that may have worked, wait for reads to catch up if it takes the
        // resource down, which must not go unreported, or if AWS may have refused the retry as needless.
        let is_refusal = !error.may_have_taken_effect() && !error.is_loss_of_contact();
        let waits = self.action.policy().outage == Outage::Begins || (is_refusal && !self.cx.is_in_debt());
        if self.took_effect(waits).await {
            return Next::Poll;
        }
        match halt {
            Some(reason) => Next::Fail(StepError::Halted(reason)),
            None if self.was_shared && self.needs_own_call(&error) => {
                self.alone = true;
                Next::Send
            }
            None if error.is_loss_of_contact() => Next::Fail(StepError::Unreachable(error)),
            None => Next::Fail(StepError::Refused(self.action.clone(), error.to_string())),
        }
    }

    /// What somebody else has done, if that is why AWS refuses the action.
    async fn overtaken(&mut self) -> Option<String> {
        let (key, action, waited) = (&self.cx.change.key, self.action, self.began.elapsed());
        let sighting = self.cx.read(|lookup| plan::interference(key, action, lookup)).await.ok()?;
        let verdict = self.interference.weigh(sighting, waited, *self.cx.run.freshness());
        if let Verdict::Overtaken(cause) = verdict { Some(cause) } else { None }
    }

    /// Whether the refusal may pass once the resource has finished what it is doing.
    async fn may_be_in_transition(&mut self, error: &AwsError) -> bool {
        if error.kind != AwsErrorKind::WrongState
            || !self.action.policy().is_refused_while_busy
            || self.backoff.elapsed(error.kind) >= self.cx.change.longest_transition(self.cx.timeouts())
        {
            return false;
        }
        let key = &self.cx.change.key;
        let in_transition = self
            .cx
            .read(|lookup| lookup.resource(key).map(|it| it.is_some_and(Resource::in_transition)))
            .await;
        // The transition may have ended between the refusal and this read, which is worth one more try.
        in_transition.unwrap_or(true) || std::mem::take(&mut self.can_retry_once_more)
    }

    /// Whether to try again alone, since another resource may have caused a shared call's error. After a
    /// capacity error, roll back instead: a call for each would keep a large batch down for minutes.
    fn needs_own_call(&self, error: &AwsError) -> bool {
        let can_roll_back = self.cx.is_down() && !self.cx.log.rolling_back;
        if error.kind == AwsErrorKind::NoCapacity { !can_roll_back } else { !error.is_loss_of_contact() }
    }

    /// Holds back a write that would do harm, as when the attempt before a resume got it through.
    async fn check(&mut self) -> Next {
        let (change, action) = (self.cx.change, self.action);
        let is_resumed = change.resumed.is_some() && change.steps.iter().any(|step| step.action == *action);
        let is_sent = match action.policy().reads_first {
            true => self.cx.read_with_retry(|lookup| self.watch.is_sent(lookup)).await,
            false => Ok(is_resumed && self.cx.read(|lookup| self.watch.is_sent(lookup)).await == Ok(true)),
        };
        let was_tried = self.cx.log.steps.iter().filter(|it| it.action == *action).count() > 1;
        match is_sent {
            Ok(true) => Next::Poll,
            Ok(false) => Next::Send,
            // A debt is repaid even blind.
            Err(_) if self.cx.log.unpaid(change).any(|it| it == action) => Next::Send,
            Err(error) if was_tried || self.in_doubt_since.is_some() || error.is_loss_of_contact() => {
                Next::Fail(StepError::of_read(error))
            }
            Err(error) => {
                Next::Fail(StepError::Refused(action.clone(), format!("the check before it failed: {error}")))
            }
        }
    }

    /// Whether reads show that a try in doubt took effect. With `waits`, they get `lag` to do so.
    async fn took_effect(&mut self, waits: bool) -> bool {
        let Some(sent) = self.in_doubt_since else { return false };
        let (began, lag) = (Instant::now(), self.cx.timeouts().lag);
        loop {
            // Timed before the read, which may be slow to return what it saw at once.
            let (is_last, is_recent) = (!waits || began.elapsed() >= lag, sent.elapsed() < lag);
            if self.cx.read(|lookup| self.watch.shows_write(lookup, is_recent)).await == Ok(true) {
                self.was_shared = false;
                return true;
            }
            if is_last {
                return false;
            }
            self.cx.wait_in_doubt(Duration::from_secs(1)).await;
        }
    }
}

/// For when no read gets through. The write gets a call of its own, since another resource may be what fails the calls.
pub(super) async fn send_unwatched(cx: &mut ChangeContext<'_>, action: &Action) {
    cx.begin(action, false).await;
    let mut attempt = Attempt { alone: true, ..Attempt::new(cx, action, true) };
    while attempt.recheck_lock().await.is_ok()
        && let Err(error) = attempt.send().await
    {
        let Attempt { cx, backoff, .. } = &mut attempt;
        let limit = match error.kind {
            AwsErrorKind::WrongState => Some(cx.change.longest_transition(cx.timeouts())),
            kind => retry_limit(kind, cx.timeouts()),
        };
        if limit.is_none_or(|limit| backoff.elapsed(error.kind) >= limit) {
            return cx.report(Event::Failed(error.to_string())).await;
        }
        cx.retry_after(&error, backoff).await;
    }
}
