//! Sends a launch until AWS names the new resource. Every try carries the same client token.

use super::{change::ChangeContext, error::StepError, limits::is_worth_retrying};
use crate::engine::backoff::Backoff;
use crate::kinds::instance::{InstanceAction, Launch};
use crate::model::{Action, AwsError, AwsErrorKind, Event, Finding, Outcome, Status};
use crate::plan;
use crate::store::request_file;

/// The new id, with a warning if part of the launch had to be left out.
type Launched = Result<(String, Option<Finding>), Box<Outcome>>;

pub(super) async fn launch(cx: &mut ChangeContext<'_>, launch: &Launch) -> Launched {
    let (action, was_sent) =
        (Action::from(InstanceAction::Launch(Box::new(launch.clone()))), !cx.log.steps.is_empty());
    cx.begin(&action, true).await;
    if let Some(id) = cx.log.launched.clone() {
        return Ok((id, None));
    }
    let launched = send(cx, &action, launch.clone(), was_sent).await;
    let event = match &launched {
        Ok((id, _)) => Event::Launched(id.clone()),
        Err(outcome) => Event::Failed(outcome.message.clone().unwrap_or_default()),
    };
    cx.report(event).await;
    launched
}

async fn send(
    cx: &mut ChangeContext<'_>,
    action: &Action,
    mut launch: Launch,
    mut may_have_acted: bool,
) -> Launched {
    let (mut backoff, mut hint) = (Backoff::new(), None);
    let mut tags_refused: Option<AwsError> = None;
    let (mut token_used, mut reads_caught_up) = (false, false);
    let error = loop {
        let warning = tags_refused.as_ref().map(plan::untagged_volumes);
        // EC2 does not say how long it remembers a token, so a read is asked first.
        if may_have_acted {
            let found = cx.read(|lookup| {
                plan::launched_by(&launch, lookup).map(|it| it.map(|it| it.key().id.to_string()))
            });
            if let Ok(Some(id)) = found.await {
                return Ok((id, warning));
            }
        }
        if let Err(lost) = cx.recheck_lock(true).await {
            break lost;
        }
        if let Some(reason) = cx.halt_reason() {
            break StepError::Halted(reason);
        }
        let user_data = match launch.blueprint.user_data.as_ref().map(request_file::user_data).transpose() {
            Ok(user_data) => user_data,
            Err(error) => break StepError::Refused(action.clone(), error.brief()),
        };
        let error = match cx.run.writes.launch(&cx.change.key.scope, &launch, user_data.as_deref()).await {
            Ok(id) => return Ok((id, warning)),
            Err(error) => error,
        };
        token_used |= error.is_token_in_use();
        may_have_acted |= token_used || error.may_have_taken_effect();
        // The token stays the same, so EC2 launches at most one of the two forms.
        if launch.volume_tags().is_some() && plan::may_be_about_volume_tags(&error) {
            launch.skip_volume_tags = true;
            tags_refused = Some(error);
        } else if is_worth_retrying(cx.change, cx.timeouts(), action, &error, &mut backoff) {
            cx.retry_after(&error, &mut backoff).await;
        } else if may_have_acted && error.kind == AwsErrorKind::Refused && !reads_caught_up {
            // AWS may refuse the retry because an earlier try worked, so wait for reads to show that.
            reads_caught_up = true;
            cx.wait_in_doubt(cx.timeouts().lag).await;
        } else {
            // If an earlier try had launched it, EC2 would have named that instance and not refused.
            use AwsErrorKind::{NoCapacity, NotFound, Refused};
            may_have_acted &= token_used || !matches!(error.kind, NoCapacity | Refused | NotFound);
            // Where a policy also demands the volumes' tags, the first denial is the one to mend.
            let is_denial = |error: &AwsError| error.kind == AwsErrorKind::Denied;
            let error = tags_refused.filter(|first| is_denial(first) && is_denial(&error)).unwrap_or(error);
            hint.clone_from(&error.hint);
            break StepError::Refused(action.clone(), error.to_string());
        }
    };
    Err(Box::new(match error {
        _ if may_have_acted => Outcome {
            resumable: true,
            hint: Some(cx.resume_hint(hint)),
            ..Outcome::new(Status::Unknown, format!("submitted, outcome unknown: {error}"))
        },
        StepError::Halted(reason) => Outcome::new(Status::Skipped, format!("not launched, since {reason}")),
        _ => Outcome { hint, ..Outcome::new(Status::Failed, error.to_string()) },
    }))
}
