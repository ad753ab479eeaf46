//! `refit plan` and `refit apply`.

use std::path::{Path, PathBuf};

use super::{
    Context,
    args::{Confirm, Rolling},
    review::review,
};
use crate::model::{Error, ErrorCode, Suggestion, remedy};
use crate::render::{Line, Tone, Wording};
use crate::store::{Opened, SavedPlan};
use crate::{engine, store};

/// With `out`, a preview that could be applied is saved there.
pub(super) async fn run(
    context: &mut Context,
    file: &Path,
    out: Option<PathBuf>,
    rolling: &Rolling,
    mut confirm: Confirm,
) -> Result<(), Error> {
    let opened = store::open(file, rolling.over(context.rollout))?;
    let request = match &opened {
        Opened::Request(file) => &file.request,
        Opened::Plan(saved) if rolling.over(saved.request.rollout) != saved.request.rollout => {
            return Err(Error::bad_input(
                ErrorCode::Arguments,
                "a saved plan keeps the rollout that it was made with",
            )
            .hint(remedy![
                "give --batch, --gate, --max-failures and --no-rollback to ",
                Suggestion::Refit("plan".into())
            ]));
        }
        Opened::Plan(saved) => &saved.request,
    };
    engine::validate(request)?;
    let session = context.connect().await?;
    let preview = context.interrupts.cancelling(session.preview_file(&opened)).await?;
    confirm.allow.extend(&preview.allowed);
    let allow = confirm.allow.iter().copied().collect();
    let saving = out
        .map(|out| (SavedPlan::new(session.identity(), request.clone(), preview.plan.clone(), allow), out));
    review(context, session, preview, &confirm).await?;
    if let Some((saved, out)) = saving {
        saved.write(&out)?;
        let name = out.display().to_string();
        let command = Suggestion::Refit(format!("apply {}", shlex::try_quote(&name).unwrap_or_default()));
        let line = Line::of(Tone::Strong, "Saved. ").add(Tone::Dim, "To apply exactly this: ");
        context.output.result(&[line.plain(context.output.flags.suggestion(&command))]);
    }
    Ok(())
}
