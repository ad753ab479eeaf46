//! One step from start to end: journal it, send it, force it if it is stuck and that is allowed, journal the result.

use super::{
    change::ChangeContext,
    error::{FailedStep, StepError},
    hook::run_hook,
    poll::poll,
    retry::Attempt,
};
use crate::model::{Action, Direction, Event};
use crate::plan;

/// With `must_finish`, neither an interrupt nor a broken journal stops it.
pub(super) async fn perform(
    cx: &mut ChangeContext<'_>,
    action: &Action,
    must_finish: bool,
) -> Result<(), FailedStep> {
    let needs_lock = cx.needs_lock(action, must_finish);
    let check_halted = |cx: &ChangeContext<'_>| {
        let reason = cx.halt_reason().filter(|_| !must_finish).or(cx.lost_lock().filter(|_| needs_lock));
        reason.map_or(Ok(()), |reason| Err(StepError::Halted(reason).may_have_acted(false)))
    };
    check_halted(cx)?;
    let goes_back = cx.log.rolling_back || cx.change.resumed == Some(Direction::Back);
    if action.policy().concludes_rollout && cx.follows_failure && !goes_back {
        let cause = "another instance of this run has failed".into();
        return Err(StepError::Refused(action.clone(), cause).may_have_acted(false));
    }
    let force = action.policy().force;
    // What an earlier attempt found stuck is not sent again. It is only polled, to see that it still is.
    let was_stuck = cx.log.stuck && force.is_some() && cx.may_force();
    let mut result = if was_stuck {
        let mut watch = cx.watch(action);
        poll(cx, action, &mut watch, must_finish).await.map(drop).map_err(|error| error.may_have_acted(true))
    } else {
        let expects_a_change =
            cx.change.is_rolling() && !cx.is_down() && plan::is_in_service(&cx.change.key, &cx.seen.lookup());
        cx.begin(action, needs_lock).await;
        // Checked again, since the journal may have failed on that very event.
        match (check_halted(cx), action) {
            (Ok(()), Action::Hook(hook)) => match cx.recheck_lock(needs_lock).await {
                Ok(()) => run_hook(cx, *hook, must_finish).await,
                Err(error) => Err(error.may_have_acted(false)),
            },
            (Ok(()), _) => Attempt::new(cx, action, must_finish).run(expects_a_change).await,
            (halted, _) => halted,
        }
    };
    if let (Err(FailedStep { error: stuck @ StepError::Stuck(..), .. }), Some(force)) = (&result, force)
        && cx.may_force()
        && cx.can_force()
    {
        if !was_stuck {
            cx.report(Event::Failed(stuck.cause())).await;
        }
        cx.begin(&force, cx.needs_lock(&force, true)).await;
        result = Attempt::new(cx, &force, true).run(false).await.map_err(|failed| match failed.error {
            // If AWS refuses to force it, the action itself is still under way.
            StepError::Refused(..) => stuck.clone().may_have_acted(true),
            error => error.may_have_acted(true),
        });
    }
    let event =
        result.as_ref().map_or_else(|failed| Event::Failed(failed.error.cause()), |()| Event::Settled);
    cx.report(event).await;
    result
}
