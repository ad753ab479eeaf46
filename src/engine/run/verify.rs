//! Reads a change's resource back, and says what really became of it.

use std::time::Duration;

use tokio::time::Instant;

use super::{change::ChangeContext, error::StepError, limits::DOUBLE_CHECK};
use crate::engine::backoff::Backoff;
use crate::kinds::{
    Kind,
    instance::{TakenSnapshot, VolumeResults},
};
use crate::model::{
    Action, AwsError, Change, Direction, FieldChange, Finding, Outcome, Remedy, Role, Status, Step, Values,
    once_settled,
};
use crate::plan;

/// How the steps went, before anything is read back.
#[derive(Default)]
pub(super) struct StepResults {
    /// The steps that have, or may have, taken effect.
    pub taken: Vec<Step>,
    /// The first error, then any that came up in the rollback.
    pub errors: Vec<StepError>,
    pub findings: Vec<Finding>,
    /// A step failed, and the plan says to keep the steps before it.
    pub kept: bool,
    /// A step failed, and those after it were not tried.
    pub gave_up: bool,
}

impl StepResults {
    pub fn is_in_doubt(&self) -> bool {
        self.errors.iter().any(StepError::leaves_doubt)
    }

    fn is_rollback_halted(&self) -> bool {
        self.errors.iter().skip(1).any(|error| matches!(error, StepError::Halted(_)))
    }

    pub fn is_overtaken(&self) -> bool {
        self.errors.iter().any(|error| matches!(error, StepError::Overtaken(_)))
    }

    /// The repayments of the debts that were really incurred.
    pub fn debts<'a>(&'a self, change: &'a Change) -> impl Iterator<Item = &'a Action> {
        let is_taken = |action: &Action| self.taken.iter().any(|step| step.action == *action);
        change.debts().filter(move |(incurs, _)| is_taken(incurs)).map(|(_, repays)| repays)
    }

    /// Those of them that are still open, beside a start, in the order in which they must be made.
    pub fn owed(&self, cx: &ChangeContext<'_>) -> Vec<Action> {
        cx.log.unpaid(cx.change).filter(|it| self.debts(cx.change).any(|owed| owed == *it)).cloned().collect()
    }

    pub fn has_debt(&self) -> bool {
        self.taken.iter().any(|step| step.role == Role::Debt)
    }
}

pub(super) async fn verify(cx: &mut ChangeContext<'_>, mut results: StepResults) -> Outcome {
    let change = cx.change;
    let untouched = results.taken.is_empty() && change.resumed.is_none();
    let read = read_back(cx, &results, untouched).await.unwrap_or_else(|error| {
        if !results.is_in_doubt() {
            results.errors.push(StepError::of_read(error));
        }
        Values::new()
    });
    let snapshots = read_snapshots(cx, &mut results).await;
    let now = once_settled(&read);
    let (as_before, rolling_back) = (now == change.before, change.resumed == Some(Direction::Back));
    let stale = |cause: &str| {
        let findings = results.findings.iter().cloned().chain([plan::stale(cause)]).collect();
        Outcome { status: Status::Blocked, findings, now: now.clone(), ..Outcome::default() }
    };
    let status = match results.errors.as_slice() {
        [StepError::Halted(_), ..] if untouched => Status::Skipped,
        [StepError::Overtaken(cause)] if untouched => return stale(cause),
        [_, ..] if untouched => Status::Failed,
        _ if results.is_overtaken() => Status::Failed,
        _ if results.is_in_doubt() => Status::Unknown,
        [] if now != change.after => Status::Failed,
        [] if rolling_back => Status::RolledBack,
        [] => Status::Applied,
        [StepError::Stale(cause)] if as_before => return stale(cause),
        [_] if as_before && !results.kept && cx.log.rolling_back => Status::RolledBack,
        _ => Status::Failed,
    };
    // It may have stopped again by itself: at a gate whose failure is not rolled back, or behind old reads.
    let fell_back = results.errors.is_empty() && !plan::is_stopped_by_hand(&change.key, &cx.seen.lookup());
    let may_be_down = ((results.kept || fell_back) && !plan::is_left_down(&change.after))
        || (results.gave_up && cx.is_down());
    let left_stopped =
        may_be_down && !results.is_overtaken() && results.has_debt() && plan::is_left_down(&now);
    // A write that failed may yet have taken effect, or never have been needed.
    let mut owed = results.owed(cx);
    owed.retain(|it| !plan::is_repaid(it, &now));
    let resumable = status == Status::Unknown
        || (!owed.is_empty() && !results.is_overtaken())
        || results.errors.iter().any(|error| match error {
            StepError::Unreachable(_) => cx.is_worth_resuming(),
            // An interrupted rollback cannot itself be rolled back, so keep the run resumable.
            StepError::Halted(_) => (rolling_back || results.is_rollback_halted()) && !as_before,
            _ => false,
        });
    let hint = (!owed.is_empty() && !resumable)
        .then(|| plan::put_back_hint(&cx.run.record.id))
        .or_else(|| hint(cx, &results, resumable, left_stopped))
        .or_else(|| change.key.kind.rules().hint(change, status, &now, &cx.run.record.id));
    let mut message = message(cx, &results, status, &now);
    if !owed.is_empty() {
        message +=
            &format!("; STILL TO DO: {}", Vec::from_iter(owed.iter().map(Action::to_string)).join(", "));
    }
    let guest_commands = match status {
        // A volume shows its new size before that can be used.
        Status::Unknown => Vec::new(),
        _ => plan::guest_commands(change, &now, &cx.seen.lookup()),
    };
    Outcome {
        status,
        message: Some(message).filter(|message| !message.is_empty()),
        hint,
        findings: results.findings,
        downtime_seconds: cx.log.downtime().map(|downtime| downtime.as_secs_f64().round() as u64),
        new_public_ip: plan::new_public_ip(change, &cx.seen.lookup()),
        volumes: VolumeResults { snapshots, guest_commands }.into(),
        launched: cx.log.launched.clone(),
        resumable,
        left_stopped,
        owed,
        now: read,
    }
}

/// They are read once more, since one can fail long after it was accepted.
async fn read_snapshots(cx: &mut ChangeContext<'_>, results: &mut StepResults) -> Vec<TakenSnapshot> {
    let (key, log, run) = (&cx.change.key, cx.log.clone(), &cx.run.record.id);
    let earlier = plan::taken_snapshots(key, &log, run, &cx.seen.lookup()).value();
    let fresh = cx.read(|lookup| plan::taken_snapshots(key, &log, run, lookup)).await;
    let (taken, warning) = match (fresh, earlier) {
        // An old read may lack those that an earlier one showed.
        (Ok((taken, None)), Some(earlier)) if taken.len() < earlier.0.len() => earlier,
        (Ok(found), _) | (Err(_), Some(found)) => found,
        (Err(error), None) => (Vec::new(), Some(plan::unlisted_snapshots(run, &error))),
    };
    results.findings.extend(warning);
    taken
}

/// Values that the steps should not have left are accepted only once no old read can explain them.
async fn read_back(
    cx: &mut ChangeContext<'_>,
    results: &StepResults,
    untouched: bool,
) -> Result<Values, AwsError> {
    let (change, lag) = (cx.change, cx.timeouts().lag);
    let expected = match results.errors.len() {
        _ if results.is_in_doubt() || results.is_overtaken() => None,
        0 => Some(&change.after),
        _ if untouched => Some(&change.before),
        1 if cx.log.rolling_back && !results.kept => Some(&change.before),
        _ => None,
    };
    let (began, mut backoff) = (Instant::now(), Backoff::new());
    loop {
        // Timed before the read, which may be slow to return what it saw at once.
        let has_waited = began.elapsed() >= lag;
        let may_be_old = cx.last_change.is_some_and(|written| written.elapsed() < lag);
        let now = if results.is_in_doubt() {
            cx.read(|lookup| lookup.exact_values(&change.key, &change.before)).await?
        } else {
            cx.read_with_retry(|lookup| lookup.exact_values(&change.key, &change.before)).await?
        };
        let is_final = match expected {
            Some(expected) => {
                has_waited || *expected == now || (change.wait.skip && *expected == once_settled(&now))
            }
            // The other kinds have just been polled to their end, so their next read is no surprise.
            None => !may_be_old || change.key.kind != Kind::Instance,
        };
        if is_final {
            return Ok(now);
        }
        if began.elapsed() >= DOUBLE_CHECK / 2 {
            cx.show_wait(Some("reading it back; AWS's reads can lag behind".into())).await;
        }
        cx.run.control.pause(backoff.next_pause().min(Duration::from_secs(2))).await;
    }
}

fn message(cx: &ChangeContext<'_>, results: &StepResults, status: Status, now: &Values) -> String {
    let mut causes: Vec<_> = results.errors.iter().map(StepError::to_string).collect();
    if causes.is_empty() {
        let misses = FieldChange::between(&cx.change.after, now).into_iter();
        causes.extend(misses.map(|it| format!("{} reads back as {}, not {}", it.field, it.after, it.before)));
    }
    let causes = causes.join("; then ");
    if status == Status::Unknown {
        format!("submitted, outcome unknown: {causes}")
    } else if results.is_overtaken() {
        causes + ", so refit left it as it is"
    } else if results.kept && cx.change.steps.len() > 1 {
        causes + "; the steps before that stand"
    } else if results.kept && *now != cx.change.before {
        causes + "; the new values stand all the same"
    } else {
        causes
    }
}

fn hint(
    cx: &ChangeContext<'_>,
    results: &StepResults,
    resumable: bool,
    left_stopped: bool,
) -> Option<Remedy> {
    let for_aws_error = results.errors.iter().find_map(|error| match error {
        StepError::Unreachable(error) | StepError::Unreadable(error) => error.hint.clone(),
        _ => None,
    });
    let is_failed_gate = |error: &StepError| matches!(error, StepError::Refused(action, _) if !action.writes() && !action.is_hook());
    match results.errors.last() {
        Some(StepError::Stuck(action, _)) if resumable && action.policy().force.is_some() => {
            Some(plan::force_hint(&cx.run.record.id))
        }
        _ if resumable => Some(cx.resume_hint(for_aws_error)),
        _ if left_stopped => Some(plan::restart_hint(cx.change)),
        _ if results.errors.iter().any(is_failed_gate) => Some(plan::checks_hint(cx.change, results.kept)),
        _ => for_aws_error,
    }
}
