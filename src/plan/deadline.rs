//! Holds a rollout against the time by which everything must be back.

use std::time::Duration;

use jiff::Timestamp;

use crate::model::{
    Code, Plan,
    phrase::{moment, span},
};

/// Blocks a change that would be late even if it went first, and warns of those whose turn will come too late.
pub fn check_deadline(plan: &mut Plan, now: Timestamp) {
    let Some(deadline) = plan.rollout.not_after else { return };
    let left: Duration = deadline.duration_since(now).try_into().unwrap_or_default();
    let when = moment(deadline);
    let remedy = "give a later --not-after";
    for change in plan.changes.iter_mut().filter(|it| it.takes_down() && it.usual_duration() > left) {
        let message = match left.is_zero() {
            true => format!("it must be back by {when}, which has passed"),
            false => format!(
                "it is not expected back by {when}, since it takes about {}",
                span(change.usual_duration())
            ),
        };
        change.findings.insert(0, Code::Deadline.blocker(message).remedy(remedy));
    }
    let mut turns = plan.schedule(plan.changes.iter().filter(|it| !it.has_blocker()));
    turns.retain(|(change, _)| change.takes_down());
    let (all, in_time) = (turns.len(), turns.iter().filter(|(_, ends)| *ends <= left).count());
    if in_time < all {
        let message = format!(
            "only {in_time} of {all} are expected back by {when}; the rollout halts before one that is not"
        );
        plan.warnings
            .push(Code::Deadline.warning(message).remedy("give a later --not-after, or a larger --batch"));
    }
}
