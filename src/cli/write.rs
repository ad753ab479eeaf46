//! The verbs that write. Each makes a preview, and passes it on for review.

use std::path::{Path, PathBuf};

use super::{
    Context,
    accounts::Account,
    args::{ChangeVerb, Confirm, Owner, Rolling, WriteVerb},
    bad_arguments, resume,
    review::{review, review_each},
};
use crate::engine::{Preview, Session};
use crate::kinds::stack::Parameter;
use crate::model::{Code, Error, Origin, Suggestion, Withheld, remedy};
use crate::render::{Line, Tone, Wording};
use crate::store::{Opened, SavedPlan};
use crate::{engine, store};

pub(super) async fn run(context: &mut Context, verb: WriteVerb) -> Result<(), Error> {
    let mut confirm = verb.confirm();
    if let Some(flags) = verb.hooks() {
        context.setup.hooks = flags.over(context.setup.hooks.clone());
    }
    match verb {
        WriteVerb::Change(verb) => {
            confirm.allow.extend(matches!(verb, ChangeVerb::Terminate(_)).then_some(Code::Terminate));
            confirm.only_starts = matches!(verb, ChangeVerb::Start(_));
            // A name can match in each region, and each would get a new instance.
            let launches = matches!(verb, ChangeVerb::Launch { .. });
            let request = verb.request(context.rollout)?;
            engine::validate(&request)?;
            if launches && context.accounts.is_wide() {
                let hint = "give --profile and --region once";
                return Err(bad_arguments("a launch works in one region of one account", hint));
            }
            let accounts = context.connect_each().await?;
            let previews =
                context.interrupts.cancellable(engine::preview_in(&sessions(&accounts), &request)).await?;
            review_each(context, &accounts, previews, &confirm).await
        }
        WriteVerb::Undo { run, rolling, .. } => {
            context.narrow_to_run(Some(&run)).await?;
            let session = context.connect_across().await?;
            let rollout = rolling.over(context.rollout);
            let preview = context.interrupts.cancellable(session.preview_undo(&run, rollout)).await?;
            review(context, session, preview, &confirm).await
        }
        WriteVerb::Plan { file, out, owner, rolling, .. } => {
            run_file(context, &file, out, &owner, &rolling, confirm).await
        }
        WriteVerb::Apply { file, owner, rolling, .. } => {
            run_file(context, &file, None, &owner, &rolling, confirm).await
        }
        WriteVerb::Resume { run, rollback, abandon, take_over, .. } => {
            context.narrow_to_run(run.as_deref()).await?;
            resume::run(context, run, resume::How { rollback, abandon, take_over }, &confirm).await
        }
    }
}

/// `refit plan` and `refit apply`. With `out`, a preview that could be applied is saved there.
async fn run_file(
    context: &mut Context,
    file: &Path,
    out: Option<PathBuf>,
    owner: &Owner,
    rolling: &Rolling,
    mut confirm: Confirm,
) -> Result<(), Error> {
    let is_piped = file == Path::new("-");
    let mut opened =
        if is_piped { store::open_stdin(context.rollout)? } else { store::open(file, context.rollout)? };
    if let Opened::Request(file) = &mut opened {
        file.request.rollout = rolling.over(file.request.rollout);
        let resizes = file.request.entries.iter_mut().filter(|it| it.edit.instance.instance_type.is_some());
        resizes.for_each(|it| it.edit.instance.through_owner |= owner.through_owner);
    }
    if let Opened::Plans(plans) = &mut opened {
        for rollout in plans.iter_mut().map(|saved| &mut saved.request.rollout) {
            // The window is often known only when the plan is applied.
            rollout.not_after = rolling.not_after.or(rollout.not_after);
            if owner.through_owner || rolling.over(*rollout) != *rollout {
                let flags = "give --through-owner, --batch and the other rolling flags to ";
                let hint = remedy![flags, Suggestion::Refit("plan".into())];
                return Err(bad_arguments("a saved plan keeps the rollout that it was made with", hint));
            }
        }
    }
    let Some(request) = opened.request() else { return Ok(()) };
    engine::validate(request)?;
    let mut parameters = request.entries.iter().flat_map(|it| it.edit.stack.parameters.values());
    let is_inline = |it: &Parameter| {
        matches!(it, Parameter::Withheld(Withheld { origin: Origin::RequestFile { .. }, .. }))
    };
    if is_piped && out.is_some() && parameters.any(is_inline) {
        let message = "a saved plan reads template_parameters again, which a pipe does not allow";
        return Err(bad_arguments(message, "put the request in a file"));
    }
    let accounts = context.connect_each().await?;
    let previews =
        context.interrupts.cancellable(engine::preview_file_in(&sessions(&accounts), &opened)).await?;
    confirm.allow.extend(previews.iter().flat_map(|preview| &preview.allowed));
    let to_save = |preview: &Preview| {
        let (identity, allow) =
            (Account::of(&accounts, preview)?.session.identity(), confirm.allow.iter().copied());
        Some(SavedPlan::new(identity, request.clone(), preview.plan.clone(), allow.collect()))
    };
    let saving = out.map(|out| (Vec::from_iter(previews.iter().filter_map(to_save)), out));
    review_each(context, &accounts, previews, &confirm).await?;
    if let Some((saved, out)) = saving {
        SavedPlan::write(&saved, &out)?;
        let name = out.display().to_string();
        let command = Suggestion::Refit(format!("apply {}", shlex::try_quote(&name).unwrap_or_default()));
        let line = Line::of(Tone::Strong, "Saved. ").dim("To apply exactly this: ");
        context.output.result(&[line.plain(context.output.flags.suggestion(&command))]);
    }
    Ok(())
}

fn sessions(accounts: &[Account]) -> Vec<&Session> {
    accounts.iter().map(|account| &*account.session).collect()
}
