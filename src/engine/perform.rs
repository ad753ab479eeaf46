//! One action: send its write until AWS takes it, then poll until it has settled.

use std::{fmt, time::Duration};

use tokio::time::Instant;

use super::{
    patience::{self, DOUBT, Patience},
    runner::Runner,
};
use crate::{
    aws::Urgency,
    model::{Action, Code, Event, Fault, FaultKind, Known, Lookup, Observation, StepState},
    plan::{self, Settling, Watch},
};

#[derive(Clone, Debug)]
pub(super) enum Setback {
    /// AWS said no, or the action went wrong.
    Refused(Action, String),
    /// What the step found is not what was confirmed.
    Stale(String),
    /// The run is winding down.
    Halted(&'static str),
    /// refit cannot get through to AWS.
    Lost(Fault),
    /// AWS answers, but will not show how the action went.
    Unreadable(Fault),
    /// It was accepted and is still not finished.
    Stuck(Action, Duration),
}

impl Setback {
    /// Whether the resource may yet change by itself, or may have changed unseen.
    pub fn leaves_doubt(&self) -> bool {
        matches!(self, Self::Lost(_) | Self::Unreadable(_) | Self::Stuck(..))
    }

    pub fn of_read(fault: Fault) -> Self {
        if fault.is_loss_of_contact() { Self::Lost(fault) } else { Self::Unreadable(fault) }
    }

    pub fn cause(&self) -> String {
        match self {
            Self::Refused(_, cause) | Self::Stale(cause) => cause.clone(),
            Self::Halted(reason) => (*reason).to_owned(),
            Self::Lost(fault) | Self::Unreadable(fault) => fault.to_string(),
            Self::Stuck(_, waited) => format!("not finished after {}", span(*waited)),
        }
    }
}

impl fmt::Display for Setback {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(Action::AwaitChecks, cause) => out.write_str(cause),
            Self::Refused(action, cause) => write!(out, "could not {action}: {cause}"),
            Self::Stuck(Action::Batch(_), _) => write!(out, "Batch is {}", self.cause()),
            Self::Stuck(Action::Stack(_), _) => write!(out, "CloudFormation has {}", self.cause()),
            Self::Stuck(action, _) => write!(out, "the {action} is {}", self.cause()),
            _ => out.write_str(&self.cause()),
        }
    }
}

pub(super) struct Failure {
    pub setback: Setback,
    /// False only if no attempt can have had any effect.
    pub may_have_acted: bool,
}

impl Runner<'_> {
    /// With `regardless`, neither an interrupt nor a broken journal stops it.
    pub async fn perform(&mut self, action: &Action, regardless: bool) -> Result<(), Failure> {
        let halted = |runner: &Self| match runner.reason_to_halt() {
            Some(reason) if !regardless => {
                Err(Failure { setback: Setback::Halted(reason), may_have_acted: false })
            }
            _ => Ok(()),
        };
        halted(self)?;
        // What an earlier attempt found stuck is forced without being tried again.
        let known_stuck = self.log.stuck && action.forced().is_some() && self.may_force();
        let mut result = if known_stuck {
            Err(Failure { setback: self.stuck(action, Duration::ZERO), may_have_acted: true })
        } else {
            self.report(Event::Began(action.clone())).await;
            // Asked again, since that may have been the write that the journal failed on.
            match halted(self) {
                Ok(()) => self.attempt(action, regardless).await,
                halted => halted,
            }
        };
        if let (Err(Failure { setback: stuck @ Setback::Stuck(..), .. }), Some(forced)) =
            (&result, action.forced())
            && self.may_force()
        {
            if !known_stuck {
                self.report(Event::Failed(stuck.cause())).await;
            }
            self.report(Event::Began(forced.clone())).await;
            result = self.attempt(&forced, true).await.map_err(|failure| match failure.setback {
                // The plain stop is still under way, whatever AWS thinks of forcing it.
                Setback::Refused(..) => Failure { setback: stuck.clone(), may_have_acted: true },
                setback => Failure { setback, may_have_acted: true },
            });
        }
        self.report(
            result
                .as_ref()
                .map_or_else(|failure| Event::Failed(failure.setback.cause()), |()| Event::Settled),
        )
        .await;
        result
    }

    async fn attempt(&mut self, action: &Action, regardless: bool) -> Result<(), Failure> {
        let mut patience = Patience::new();
        let mut may_have_acted = false;
        loop {
            let watch = Watch::new(self.change, action, &self.seen.lookup());
            let sent = if action.writes() && !self.was_sent(action, may_have_acted).await {
                self.shared.write(&self.change.key, action, self.urgency()).await
            } else {
                Ok(())
            };
            let fault = match sent {
                Ok(()) => match self.settle(action, watch).await {
                    Ok(None) => return Ok(()),
                    Ok(Some(no_capacity)) => Fault::new(FaultKind::NoCapacity, "", no_capacity),
                    Err(setback) => return Err(Failure { setback, may_have_acted: true }),
                },
                Err(fault) => fault,
            };
            may_have_acted |= fault.may_have_taken_effect();
            // An interrupt cuts a wait for capacity short, unless this is the way back already.
            let insists = regardless && (self.log.rolling_back || fault.kind != FaultKind::NoCapacity);
            let setback = if may_have_acted && !action.is_repeatable() {
                Setback::Lost(fault)
            } else if !self.is_worth_retrying(action, &fault, &mut patience).await {
                if fault.is_loss_of_contact() {
                    Setback::Lost(fault)
                } else {
                    Setback::Refused(action.clone(), fault.to_string())
                }
            } else if let Some(reason) = self.reason_to_halt().filter(|_| !insists) {
                Setback::Halted(reason)
            } else {
                self.wait_out(&fault, &mut patience).await;
                continue;
            };
            return Err(Failure { setback, may_have_acted });
        }
    }

    /// Whether an attempt that went unanswered, in this process or an earlier one, got through.
    async fn was_sent(&mut self, action: &Action, may_have_acted: bool) -> bool {
        let change = self.change;
        (may_have_acted
            || (change.resumed.is_some() && change.steps.iter().any(|step| step.action == *action)))
            && self.look(|lookup| plan::is_sent(&change.key, action, lookup)).await == Ok(true)
    }

    pub async fn is_worth_retrying(
        &mut self,
        action: &Action,
        fault: &Fault,
        patience: &mut Patience,
    ) -> bool {
        let timeouts = self.shared.session.timeouts;
        let endured = patience.endured(fault);
        if patience::limit_for_write(fault, &timeouts, self.change).is_some_and(|limit| endured < limit) {
            return true;
        }
        if fault.kind != FaultKind::WrongState
            || !action.waits_its_turn()
            || endured >= timeouts.stop.max(timeouts.start)
        {
            return false;
        }
        // A start has to wait for a stop to finish, and the other way round.
        let key = &self.change.key;
        let in_transition = self.look(|lookup| plan::in_transition(key, lookup)).await;
        // It may have settled between that refusal and this read, so it gets the benefit of the doubt.
        in_transition.unwrap_or(true) || patience.take_last_chance()
    }

    /// `Some` cause if the action came to nothing for want of capacity.
    pub async fn settle(&mut self, action: &Action, mut watch: Watch) -> Result<Option<String>, Setback> {
        let limit = self.change.wait.limit(action, &self.shared.session.timeouts);
        let began = Instant::now();
        let mut patience = Patience::new();
        loop {
            // Only a read that succeeded can run the clock out, so throttling never does.
            let waited = began.elapsed();
            let verdict = self.look_patiently(|lookup| watch.judge(lookup, waited)).await;
            for note in watch.news() {
                self.report(Event::Note(note)).await;
            }
            match verdict.map_err(Setback::of_read)? {
                Settling::Stale(cause) => return Err(Setback::Stale(cause)),
                Settling::Done => return Ok(None),
                Settling::NoCapacity(cause) => return Ok(Some(cause)),
                Settling::Broken(cause) => return Err(Setback::Refused(action.clone(), cause)),
                Settling::NotYet => {}
            }
            if let Some(reason) = self.reason_to_halt().filter(|_| !action.writes()) {
                return Err(Setback::Halted(reason));
            }
            if self.shared.control.is_interrupted() && action.grace().is_some_and(|grace| waited >= grace) {
                return Err(Setback::Stuck(action.clone(), waited));
            }
            if action.forced().is_some() {
                if waited >= limit && !self.log.stuck {
                    self.report(Event::Stuck).await;
                }
                // The offer to force it stays open for as long again.
                if self.log.stuck
                    && (self.may_force()
                        || waited >= limit.saturating_mul(2)
                        || self.shared.control.is_interrupted())
                {
                    return Err(self.stuck(action, waited));
                }
            } else if waited >= limit {
                return Err(match action {
                    Action::ForceStop | Action::Terminate | Action::Batch(_) | Action::Stack(_) => {
                        Setback::Stuck(action.clone(), waited)
                    }
                    Action::AwaitChecks => Setback::Refused(
                        action.clone(),
                        format!("its status checks did not pass in {}", span(limit)),
                    ),
                    _ => Setback::Refused(
                        action.clone(),
                        format!("AWS accepted it, but does not show it after {}", span(limit)),
                    ),
                });
            }
            self.shared.control.pause(patience.next_pause()).await;
        }
    }

    fn urgency(&self) -> Urgency {
        if self.log.is_down(self.change) { Urgency::Restart } else { Urgency::Apply }
    }

    fn may_force(&self) -> bool {
        self.shared.run.consent.contains(&Code::ForceStop) || self.shared.control.is_forced(&self.change.key)
    }

    /// The time counts from when the action was first sent, which may be in an earlier attempt.
    fn stuck(&self, action: &Action, waited: Duration) -> Setback {
        let unsettled = self.log.steps.iter().rev().take_while(|step| step.state != StepState::Settled);
        let first = unsettled.filter(|step| step.action == *action).last();
        let since = first.and_then(|step| self.shared.clock.now().duration_since(step.began).try_into().ok());
        Setback::Stuck(action.clone(), waited.max(since.unwrap_or_default()))
    }

    /// Sends a start that cannot be watched. It waits only for a stop to finish.
    pub async fn start_blindly(&mut self) {
        self.report(Event::Began(Action::Start)).await;
        let mut patience = Patience::new();
        while let Err(fault) = self.shared.write(&self.change.key, &Action::Start, Urgency::Restart).await {
            if !matches!(fault.kind, FaultKind::WrongState | FaultKind::Lagging)
                || patience.endured(&fault) >= self.shared.session.timeouts.stop
            {
                return self.report(Event::Failed(fault.to_string())).await;
            }
            self.wait_out(&fault, &mut patience).await;
        }
    }

    /// Answers `ask` from fresh reads.
    pub async fn look<T>(
        &mut self,
        mut ask: impl for<'l> FnMut(&Lookup<'l>) -> Known<'l, T>,
    ) -> Result<T, Fault> {
        let mut fresh = Observation::default();
        let answer = loop {
            let needs = {
                let lookup = fresh.lookup_over(self.shared.earlier);
                let answer = match lookup.within(&self.change.key.scope, || ask(&lookup)) {
                    Known::Is(value) => Ok(value),
                    Known::Failed(fault) => Err(fault.clone()),
                    Known::Unread => {
                        Err(Fault::new(FaultKind::Refused, "", "AWS's reply did not answer the question"))
                    }
                };
                let needs = lookup.needs();
                if needs.is_empty() {
                    break answer;
                }
                needs
            };
            fresh.extend(self.shared.read(needs, self.urgency()).await);
        };
        self.seen.extend(fresh.into_iter().filter(|(_, reading)| reading.is_ok()));
        answer
    }

    pub async fn look_patiently<T>(
        &mut self,
        mut ask: impl for<'l> FnMut(&Lookup<'l>) -> Known<'l, T>,
    ) -> Result<T, Fault> {
        let mut patience = Patience::new();
        loop {
            let fault = match self.look(&mut ask).await {
                Ok(answer) => return Ok(answer),
                Err(fault) => fault,
            };
            let limit = patience::limit(&fault, &self.shared.session.timeouts).unwrap_or(DOUBT);
            let unwanted = self.shared.control.is_interrupted() && !self.log.is_down(self.change);
            if unwanted || patience.endured(&fault) >= limit {
                return Err(fault);
            }
            self.wait_out(&fault, &mut patience).await;
        }
    }

    pub async fn wait_out(&mut self, fault: &Fault, patience: &mut Patience) {
        let reason = format!("retrying: {fault}");
        if self.log.waiting.as_ref() != Some(&reason) {
            self.report(Event::Waiting(reason)).await;
        }
        // The last try comes at the limit, since an instance may be down for all of it.
        let limit = patience::limit(fault, &self.shared.session.timeouts);
        let left =
            limit.and_then(|limit| limit.checked_sub(patience.endured(fault))).filter(|left| !left.is_zero());
        self.shared.control.pause(patience.next_pause().min(left.unwrap_or(Duration::MAX))).await;
    }
}

fn span(duration: Duration) -> String {
    format!("{:#}", jiff::SignedDuration::from_secs(i64::try_from(duration.as_secs()).unwrap_or(i64::MAX)))
}
