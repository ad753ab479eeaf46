//! Polls a resource until the action on it has finished, failed or run out of time.

use std::time::Duration;

use tokio::time::Instant;

use super::{change::ChangeContext, error::StepError, limits::DOUBLE_CHECK};
use crate::engine::backoff::Backoff;
use crate::kinds::Watch;
use crate::model::{Action, Event, Overdue, StepState, phrase::span};
use crate::plan::{Evidence, Verdict};

/// So many reads in a row must show the action still under way before it is forced.
const READS_TO_FORCE: usize = 3;

/// Returns `Some` cause if the action came to nothing for want of capacity, which is worth another try.
pub(super) async fn poll(
    cx: &mut ChangeContext<'_>,
    action: &Action,
    watch: &mut Box<dyn Watch>,
    must_finish: bool,
) -> Result<Option<String>, StepError> {
    let (policy, lag) = (action.policy(), cx.timeouts().lag);
    let limit = cx.change.time_limit(action, cx.timeouts());
    // The offer to force an action stays open for a second time-out.
    let deadline = limit.saturating_mul(if policy.force.is_some() { 2 } else { 1 });
    let (began, mut backoff, mut evidence) = (Instant::now(), Backoff::new(), Evidence::new(lag));
    let (was_stuck, mut forcible_reads, mut late_since) = (cx.log.stuck, 0, None);
    loop {
        // Time is checked only after a read that succeeded, so throttling never causes a time-out.
        let waited = began.elapsed();
        let sighting = cx.read_with_retry(|lookup| watch.judge(lookup, waited)).await;
        for note in watch.news() {
            cx.report(Event::Note(note)).await;
        }
        let sighting = sighting.map_err(StepError::of_read)?;
        cx.run.freshness().note(&sighting, waited);
        let (had_doubt, freshness) = (evidence.doubt().is_some(), *cx.run.freshness());
        let verdict = evidence.weigh(sighting, waited, freshness);
        if action.writes() && !matches!(verdict, Verdict::NotYet | Verdict::Overtaken(_)) {
            cx.last_change = Some(Instant::now());
        }
        match verdict {
            Verdict::Done => return Ok(None),
            Verdict::NoCapacity(cause) => return Ok(Some(cause)),
            Verdict::Stale(cause) => return Err(StepError::Stale(cause)),
            Verdict::Overtaken(cause) => return Err(StepError::Overtaken(cause)),
            Verdict::Broken(cause) => return Err(StepError::Refused(action.clone(), cause)),
            Verdict::NotYet if had_doubt && evidence.doubt().is_none() => {
                cx.report(Event::Note("that did not last".into())).await;
            }
            Verdict::NotYet => cx.show_wait(evidence.doubt().or_else(|| watch.status())).await,
        }

        let can_halt = (!action.writes() || policy.is_interruptible) && !must_finish;
        if let Some(reason) = cx.halt_reason().filter(|_| can_halt) {
            return Err(StepError::Halted(reason));
        }
        let is_interrupted = cx.run.control.is_interrupted();
        if is_interrupted && policy.grace.is_some_and(|grace| waited >= grace) {
            return Err(overdue(action, waited, limit));
        }
        // A result that has begun to show gets the extra time that it takes to be sure of it.
        let is_overdue = waited >= deadline && {
            let late_for = waited.saturating_sub(*late_since.get_or_insert(waited));
            !evidence.is_undecided() || late_for >= lag.saturating_add(DOUBLE_CHECK)
        };
        let mut pause = backoff.next_pause().min(evidence.next_read_within());
        if policy.force.is_some() {
            forcible_reads = if cx.can_force() { forcible_reads + 1 } else { 0 };
            if waited >= limit && !cx.log.stuck && forcible_reads > 0 {
                cx.report(Event::Stuck).await;
            }
            // Until `lag` past the limit, these may be old reads of an action that finished in time.
            let is_too_soon = cx.may_force() && !was_stuck && waited < limit.saturating_add(lag);
            let wants_to_end = cx.log.stuck && (cx.may_force() || is_interrupted);
            if !is_too_soon && ((wants_to_end && forcible_reads >= READS_TO_FORCE) || is_overdue) {
                return Err(overdue(action, waited.max(since_first_sent(cx, action)), limit));
            }
            if wants_to_end {
                pause = pause.min(Duration::from_millis(500));
            }
        } else if is_overdue {
            return Err(overdue(action, waited, limit));
        }
        cx.run.control.pause(pause).await;
    }
}

fn overdue(action: &Action, waited: Duration, limit: Duration) -> StepError {
    match action.policy().overdue {
        Overdue::MayFinish(_) => StepError::Stuck(action.clone(), waited),
        Overdue::Failed(words) => StepError::Refused(action.clone(), format!("{words} {}", span(limit))),
    }
}

/// The action may have been sent first by the attempt before a resume.
fn since_first_sent(cx: &ChangeContext<'_>, action: &Action) -> Duration {
    let unsettled = cx.log.steps.iter().rev().take_while(|step| step.state != StepState::Settled);
    let first = unsettled.filter(|step| step.action == *action).last();
    first.map_or(Duration::ZERO, |step| cx.run.session.clock.since(step.began))
}
