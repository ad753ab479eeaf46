//! One action: send its write until AWS takes it, then have it polled until it has settled.

use std::time::Duration;

use tokio::time::Instant;

use super::{
    patience::{self, Patience},
    runner::Runner,
    setback::{Failure, Setback},
    writes::{Reply, Write},
};
use crate::{
    model::{Action, Event, Fault, FaultKind, Field, State},
    plan::{self, Evidence, Settling, Watch},
};

/// However short the wait for capacity is, a small batch has the time to find which of it has none.
const TIME_TO_SPLIT: Duration = Duration::from_secs(5);

/// The tries at one write so far.
struct Tries {
    patience: Patience,
    /// When the first that may have taken effect was made.
    in_doubt_since: Option<Instant>,
    /// Whether it goes in a call of its own.
    alone: bool,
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
        // What an earlier attempt found stuck is not sent again, only seen to be stuck still.
        let known_stuck = self.log.stuck && action.forced().is_some() && self.may_force();
        let mut result = if known_stuck {
            let settled = self.settle(action, self.watch(action)).await;
            settled.map(drop).map_err(|setback| Failure { setback, may_have_acted: true })
        } else {
            let is_up = self.is_known_to_run();
            self.report(Event::Began(action.clone())).await;
            // Asked again, since that may have been the write that the journal failed on.
            match halted(self) {
                Ok(()) => self.attempt(action, regardless, is_up).await,
                halted => halted,
            }
        };
        if let (Err(Failure { setback: stuck @ Setback::Stuck(..), .. }), Some(forced)) =
            (&result, action.forced())
            && self.may_force()
            && self.can_force()
        {
            if !known_stuck {
                self.report(Event::Failed(stuck.cause())).await;
            }
            self.report(Event::Began(forced.clone())).await;
            result = self.attempt(&forced, true, false).await.map_err(|failure| match failure.setback {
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

    /// Whether a resize has last seen it running, and has no stop of its own outstanding.
    fn is_known_to_run(&self) -> bool {
        let state = self.seen.lookup().value(&self.change.key, &Field::State).value();
        self.change.is_rolling() && !self.log.is_down(self.change) && state == Some(State::Running.into())
    }

    async fn attempt(&mut self, action: &Action, regardless: bool, is_up: bool) -> Result<(), Failure> {
        let mut tries = Tries { patience: Patience::new(), in_doubt_since: None, alone: false };
        let mut obstacle = (Instant::now(), Evidence::new(self.shared.session.timeouts.lag));
        let mut watch = self.watch(action);
        let mut is_sent = !action.writes() || self.was_sent_earlier(action).await;
        loop {
            let reply = match is_sent {
                true => Reply { result: Ok(false), is_shared: false },
                false => self.send(action, &mut tries).await,
            };
            let may_have_acted = tries.in_doubt_since.is_some();
            let fault = match reply.result {
                // Going on would start what somebody has stopped on purpose.
                Ok(true) if is_up && !may_have_acted => {
                    let setback = Setback::Overtaken("somebody else had already stopped it".into());
                    return Err(Failure { setback, may_have_acted });
                }
                Ok(_) => match self.settle(action, watch).await {
                    Ok(None) => return Ok(()),
                    Ok(Some(no_capacity)) => {
                        watch = self.watch(action);
                        Fault::new(FaultKind::NoCapacity, "", no_capacity)
                    }
                    Err(setback) => return Err(Failure { setback, may_have_acted: true }),
                },
                Err(fault) => fault,
            };
            if fault.kind == FaultKind::WrongState
                && let Some(cause) = self.overtaken(action, obstacle.0.elapsed(), &mut obstacle.1).await
            {
                return Err(Failure { setback: Setback::Overtaken(cause), may_have_acted });
            }
            if may_have_acted && !action.is_repeatable() {
                return Err(Failure { setback: Setback::Lost(fault), may_have_acted });
            }
            let goes_on = obstacle.1.is_undecided() && fault.kind == FaultKind::WrongState
                || self.is_worth_retrying(action, &fault, &mut tries.patience).await;
            // An interrupt cuts a wait for capacity short, unless this is the way back already.
            let insists = regardless && (self.log.rolling_back || fault.kind != FaultKind::NoCapacity);
            let halt = self.reason_to_halt().filter(|_| goes_on && !insists);
            if goes_on && halt.is_none() {
                self.wait_out(&fault, &mut tries.patience).await;
                is_sent = match action.is_costly_to_repeat() && fault.may_have_taken_effect() {
                    true => self.shows_write_in_time(&watch, &tries).await,
                    false => self.shows_write(&watch, &tries).await,
                };
                continue;
            }
            is_sent = self.arrives_late(action, &fault, &watch, &tries).await;
            let setback = match halt {
                _ if is_sent => continue,
                Some(reason) => Setback::Halted(reason),
                None if reply.is_shared && self.needs_own_answer(&fault) => {
                    tries.alone = true;
                    continue;
                }
                None if fault.is_loss_of_contact() => Setback::Lost(fault),
                None => Setback::Refused(action.clone(), fault.to_string()),
            };
            return Err(Failure { setback, may_have_acted });
        }
    }

    async fn send(&mut self, action: &Action, tries: &mut Tries) -> Reply {
        let (key, sent) = (&self.change.key, Instant::now());
        let capacity = self.shared.session.timeouts.capacity;
        let capacity_until = match tries.patience.first_seen(FaultKind::NoCapacity) {
            Some(since) => since.checked_add(capacity),
            None => sent.checked_add(capacity.max(TIME_TO_SPLIT)),
        };
        let write = Write {
            key: key.clone(),
            action: action.clone(),
            urgency: self.urgency(),
            alone: tries.alone,
            going_back: self.log.rolling_back,
            in_doubt: tries.in_doubt_since.is_some(),
            capacity_until: capacity_until.unwrap_or(sent),
            pool: plan::capacity_pool(key, &self.seen.lookup()),
        };
        let reply = self.shared.write(write).await;
        match &reply.result {
            Ok(_) => self.last_change = Some(Instant::now()),
            Err(fault) if fault.may_have_taken_effect() => {
                self.last_change = Some(Instant::now());
                tries.in_doubt_since.get_or_insert(sent);
            }
            // The instance was down all the while that its call was being split.
            Err(fault) if fault.kind == FaultKind::NoCapacity => tries.patience.count_from(fault.kind, sent),
            Err(_) => {}
        }
        reply
    }

    /// Whether a call's failure must be put to the test alone before it is believed. What is down for
    /// want of capacity is rolled back instead, since a start each would keep a large batch down for minutes.
    fn needs_own_answer(&self, fault: &Fault) -> bool {
        let can_go_back = self.log.is_down(self.change) && !self.log.rolling_back;
        if fault.kind == FaultKind::NoCapacity { !can_go_back } else { !fault.is_loss_of_contact() }
    }

    /// Whether the run that this one resumes got the write through, where sending it again would do harm.
    async fn was_sent_earlier(&mut self, action: &Action) -> bool {
        let change = self.change;
        change.resumed.is_some()
            && change.steps.iter().any(|step| step.action == *action)
            && self.look(|lookup| plan::is_sent(&change.key, action, lookup)).await == Ok(true)
    }

    async fn shows_write(&mut self, watch: &Watch, tries: &Tries) -> bool {
        let Some(since) = tries.in_doubt_since else { return false };
        let is_recent = since.elapsed() < self.shared.session.timeouts.lag;
        self.look(|lookup| watch.shows_write(lookup, is_recent)).await == Ok(true)
    }

    /// A last look before a write in doubt is given up. Reads get time to catch up where it matters: a
    /// late stop would leave the instance down unreported, and a refusal may only be of the repeat.
    async fn arrives_late(&mut self, action: &Action, fault: &Fault, watch: &Watch, tries: &Tries) -> bool {
        let is_refusal = !fault.may_have_taken_effect() && !fault.is_loss_of_contact();
        let waits = tries.in_doubt_since.is_some()
            && (*action == Action::Stop || (is_refusal && !self.log.is_down(self.change)));
        if waits {
            self.shows_write_in_time(watch, tries).await
        } else {
            self.shows_write(watch, tries).await
        }
    }

    async fn shows_write_in_time(&mut self, watch: &Watch, tries: &Tries) -> bool {
        let (began, lag) = (Instant::now(), self.shared.session.timeouts.lag);
        loop {
            // Judged before the read, which may be slow to return what it saw at once.
            let has_waited = began.elapsed() >= lag;
            let is_shown = self.shows_write(watch, tries).await;
            if is_shown || has_waited {
                return is_shown;
            }
            self.show_wait("an earlier try may have taken effect; waiting to be sure".into()).await;
            self.shared.control.pause(Duration::from_secs(1)).await;
        }
    }

    /// What somebody else has done, if that is why AWS refuses the action.
    async fn overtaken(
        &mut self,
        action: &Action,
        waited: Duration,
        evidence: &mut Evidence,
    ) -> Option<String> {
        let key = &self.change.key;
        let sighting = self.look(|lookup| plan::obstacle(key, action, lookup)).await.ok()?;
        if let Settling::Overtaken(cause) = evidence.weigh(sighting, waited, *self.shared.freshness()) {
            Some(cause)
        } else {
            None
        }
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
            || endured >= self.longest_transition()
        {
            return false;
        }
        // A start has to wait for a stop to finish, and the other way round.
        let key = &self.change.key;
        let in_transition = self.look(|lookup| plan::in_transition(key, lookup)).await;
        // It may have settled between that refusal and this read, so it gets the benefit of the doubt.
        in_transition.unwrap_or(true) || patience.take_last_chance()
    }

    fn longest_transition(&self) -> Duration {
        let limit = |action| self.change.time_limit(action, &self.shared.session.timeouts);
        limit(&Action::Stop).max(limit(&Action::Start))
    }

    /// Sends a start that cannot be watched, in a call of its own, since another instance may be what
    /// fails the calls.
    pub async fn start_blindly(&mut self) {
        self.report(Event::Began(Action::Start)).await;
        let mut tries = Tries { patience: Patience::new(), in_doubt_since: None, alone: true };
        while let Err(fault) = self.send(&Action::Start, &mut tries).await.result {
            let limit = match fault.kind {
                FaultKind::WrongState => Some(self.longest_transition()),
                _ => patience::limit(&fault, &self.shared.session.timeouts),
            };
            if limit.is_none_or(|limit| tries.patience.endured(&fault) >= limit) {
                return self.report(Event::Failed(fault.to_string())).await;
            }
            self.wait_out(&fault, &mut tries.patience).await;
        }
    }
}
