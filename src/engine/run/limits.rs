//! How long each kind of error is retried.

use std::time::Duration;

use crate::engine::backoff::Backoff;
use crate::model::{Action, AwsError, AwsErrorKind, Change, Timeouts};

/// Throttling says nothing about the change, so it is retried for a long time.
const THROTTLING: Duration = Duration::from_mins(15);
/// AWS usually catches up with its own writes in seconds.
const CATCH_UP: Duration = Duration::from_mins(1);
/// Enough for half a dozen tries.
const CHEAP_CHANGE: Duration = Duration::from_secs(3);
/// For an answer that is probably final, but would be costly to believe by mistake.
pub(super) const DOUBLE_CHECK: Duration = Duration::from_secs(5);

/// `None` for a plain refusal.
pub(super) fn retry_limit(kind: AwsErrorKind, timeouts: &Timeouts) -> Option<Duration> {
    match kind {
        AwsErrorKind::Throttled => Some(THROTTLING),
        AwsErrorKind::Unreachable | AwsErrorKind::Garbled | AwsErrorKind::Unavailable => {
            Some(timeouts.outage)
        }
        AwsErrorKind::NoCapacity => Some(timeouts.capacity),
        AwsErrorKind::Lagging => Some(CATCH_UP),
        AwsErrorKind::SignIn | AwsErrorKind::WrongState => Some(DOUBLE_CHECK),
        AwsErrorKind::Denied | AwsErrorKind::NotFound | AwsErrorKind::Refused => None,
    }
}

/// For a write, whose limit also depends on what is at stake.
pub(super) fn is_worth_retrying(
    change: &Change,
    timeouts: &Timeouts,
    action: &Action,
    error: &AwsError,
    backoff: &mut Backoff,
) -> bool {
    let limit = match error.kind {
        // A new resource may not be visible to every API yet.
        AwsErrorKind::NotFound
            if change.launch().is_some() && change.steps.first().is_some_and(|it| it.action != *action) =>
        {
            Some(CATCH_UP)
        }
        // Reads may be stale for `lag`, so retry for at least that long.
        AwsErrorKind::WrongState if action.policy().is_refused_while_busy => {
            Some(DOUBLE_CHECK.max(timeouts.lag))
        }
        // Nothing is down, so it is better to report a failing service promptly.
        AwsErrorKind::Unavailable if change.steps.iter().all(|step| step.action.policy().is_cheap) => {
            Some(timeouts.outage.min(CHEAP_CHANGE))
        }
        kind => retry_limit(kind, timeouts),
    };
    let elapsed = backoff.elapsed(error.kind);
    limit.is_some_and(|limit| elapsed < limit)
}
