//! Sends each verb that writes to its preview.

use super::{
    Context,
    args::{ChangeVerb, WriteVerb},
    file, resume,
    review::review,
};
use crate::engine;
use crate::model::{Code, Error};

pub(super) async fn run(context: &mut Context, verb: WriteVerb) -> Result<(), Error> {
    let mut confirm = verb.confirm();
    match verb {
        WriteVerb::Change(verb) => {
            confirm.allow.extend(matches!(verb, ChangeVerb::Terminate(_)).then_some(Code::Terminate));
            let request = verb.request(context.rollout)?;
            engine::validate(&request)?;
            let session = context.connect_across().await?;
            let preview = context.interrupts.cancelling(session.preview(&request)).await?;
            review(context, session, preview, &confirm).await
        }
        WriteVerb::Undo { run, rolling, .. } => {
            let session = context.connect_across().await?;
            let preview = context
                .interrupts
                .cancelling(session.preview_undo(&run, rolling.over(context.rollout)))
                .await?;
            review(context, session, preview, &confirm).await
        }
        WriteVerb::Plan { file, out, rolling, .. } => file::run(context, &file, out, &rolling, confirm).await,
        WriteVerb::Apply { file, rolling, .. } => file::run(context, &file, None, &rolling, confirm).await,
        WriteVerb::Resume { run, rollback, abandon, .. } => {
            resume::run(context, run, rollback, abandon, &confirm).await
        }
    }
}
