//! One action: send its write until AWS takes it, then poll until it has settled.

use std::time::Duration;

use tokio::time::Instant;

use super::{
    patience::{self, Patience},
    runner::Runner,
    setback::{Failure, Setback},
};
use crate::{
    aws::Urgency,
    model::{Action, Code, Event, Fault, FaultKind, StepState},
    plan::{self, Settling, Watch},
};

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
        if patience::limit_for_write(fault, &timeouts, self.change, action)
            .is_some_and(|limit| endured < limit)
        {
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
                return Err(Setback::overdue(action, waited, limit));
            }
            self.shared.control.pause(patience.next_pause()).await;
        }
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
}
