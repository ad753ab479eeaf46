//! Polls a resource until the action on it has settled, failed or run out of time.

use std::time::Duration;

use tokio::time::Instant;

use super::{
    patience::{DOUBT, Patience},
    runner::Runner,
    setback::Setback,
};
use crate::{
    model::{Action, Code, Event, StepState},
    plan::{self, Evidence, Settling, Watch},
};

/// So many reads in a row must show a stop under way before it is forced.
const READS_TO_FORCE: usize = 3;

impl Runner<'_> {
    /// To be made just before the action's write.
    pub fn watch(&self, action: &Action) -> Watch {
        let timeouts = &self.shared.session.timeouts;
        Watch::new(self.change, action, self.log.rolling_back, timeouts, &self.seen.lookup())
    }

    /// `Some` cause if the action came to nothing for want of capacity.
    pub async fn settle(&mut self, action: &Action, mut watch: Watch) -> Result<Option<String>, Setback> {
        let timeouts = self.shared.session.timeouts;
        let limit = self.change.time_limit(action, &timeouts);
        let (began, mut patience, mut evidence) =
            (Instant::now(), Patience::new(), Evidence::new(timeouts.lag));
        let (was_stuck, mut forcible_reads, mut late_since) = (self.log.stuck, 0, None);
        loop {
            // Only a read that succeeded can run the clock out, so throttling never does.
            let waited = began.elapsed();
            let sighting = self.look_patiently(|lookup| watch.judge(lookup, waited)).await;
            for note in watch.news() {
                self.report(Event::Note(note)).await;
            }
            let sighting = sighting.map_err(Setback::of_read)?;
            self.shared.freshness().note(&sighting, waited);
            let (had_doubt, freshness) = (evidence.doubt().is_some(), *self.shared.freshness());
            let verdict = evidence.weigh(sighting, waited, freshness);
            if action.writes() && !matches!(verdict, Settling::NotYet | Settling::Overtaken(_)) {
                self.last_change = Some(Instant::now());
            }
            match verdict {
                Settling::Stale(cause) => return Err(Setback::Stale(cause)),
                Settling::Overtaken(cause) => return Err(Setback::Overtaken(cause)),
                Settling::Done => return Ok(None),
                Settling::NoCapacity(cause) => return Ok(Some(cause)),
                Settling::Broken(cause) => return Err(Setback::Refused(action.clone(), cause)),
                Settling::NotYet if had_doubt && evidence.doubt().is_none() => {
                    self.report(Event::Note("that did not last".into())).await;
                }
                Settling::NotYet => self.show_doubt(&evidence).await,
            }
            if let Some(reason) = self.reason_to_halt().filter(|_| !action.writes()) {
                return Err(Setback::Halted(reason));
            }
            let is_interrupted = self.shared.control.is_interrupted();
            if is_interrupted && action.grace().is_some_and(|grace| waited >= grace) {
                return Err(Setback::Stuck(action.clone(), waited));
            }
            // The offer to force a stop stays open for as long again.
            let is_late = waited >= limit.saturating_mul(if action.forced().is_some() { 2 } else { 1 });
            // An outcome that has begun to show gets the time that it takes to be sure of it.
            let is_overdue = is_late && {
                let late_for = waited.saturating_sub(*late_since.get_or_insert(waited));
                !evidence.is_undecided() || late_for >= timeouts.lag.saturating_add(DOUBT)
            };
            let mut pause = patience.next_pause().min(evidence.next_read_within());
            if action.forced().is_some() {
                forcible_reads = if self.can_force() { forcible_reads + 1 } else { 0 };
                if waited >= limit && !self.log.stuck && forcible_reads > 0 {
                    self.report(Event::Stuck).await;
                }
                // Until `lag` past the limit, `stopping` may be an old read of a stop that ended in time.
                let is_too_soon =
                    self.may_force() && !was_stuck && waited < limit.saturating_add(timeouts.lag);
                let is_wanted = self.log.stuck && (self.may_force() || is_interrupted);
                if !is_too_soon && ((is_wanted && forcible_reads >= READS_TO_FORCE) || is_overdue) {
                    return Err(self.stuck(action, waited));
                }
                if is_wanted {
                    pause = pause.min(Duration::from_millis(500));
                }
            } else if is_overdue {
                return Err(Setback::overdue(action, waited, limit));
            }
            self.shared.control.pause(pause).await;
        }
    }

    pub fn may_force(&self) -> bool {
        self.shared.run.consent.contains(&Code::ForceStop) || self.shared.control.is_forced(&self.change.key)
    }

    pub fn can_force(&self) -> bool {
        plan::can_force(&self.change.key, &self.seen.lookup())
    }

    /// The time counts from when the action was first sent, which may be in an earlier attempt.
    fn stuck(&self, action: &Action, waited: Duration) -> Setback {
        let unsettled = self.log.steps.iter().rev().take_while(|step| step.state != StepState::Settled);
        let first = unsettled.filter(|step| step.action == *action).last();
        let since = first.map(|step| self.shared.session.clock.since(step.began));
        Setback::Stuck(action.clone(), waited.max(since.unwrap_or_default()))
    }
}
