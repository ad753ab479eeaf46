//! The `resume` verb.

use super::{Context, args::Confirm, review::review};
use crate::engine::Session;
use crate::model::{Direction, Error, ErrorCode};
use crate::render::{Line, Tone, Wording};
use crate::store::{DamagedRun, Runs};
use crate::{engine, render};

pub(super) async fn run(
    context: &mut Context,
    run: Option<String>,
    rollback: bool,
    abandon: bool,
    confirm: &Confirm,
) -> Result<(), Error> {
    let session = context.sign_in().await?;
    let Runs { sound: open, damaged } = session.open_runs()?;
    let named = |it: &&DamagedRun| run.as_ref().is_some_and(|id| id.eq_ignore_ascii_case(&it.id));
    if let Some(run) = damaged.iter().find(named).filter(|_| abandon) {
        let text = format!("Run {} cannot be read. It holds {}.", run.id, run.holds.join(", "));
        context.show(confirm, "Run to abandon", &[Line::of(Tone::Plain, text)]);
        if confirm.check {
            return Ok(());
        }
        return abandon_if_confirmed(context, &session, &run.id, confirm, || session.abandon_damaged(run))
            .await;
    }
    let newest = open.iter().find(|run| run.holder.is_none()).map(|run| run.id.clone());
    let Some(id) = run.or(newest) else {
        if let Some(run) = damaged.into_iter().next() {
            return Err(run.error);
        }
        for run in &open {
            context.output.warn(&render::run::held(run, run.holder.unwrap_or_default()));
        }
        let other = if open.is_empty() { "" } else { "other " };
        context.output.result(&[Line::of(Tone::Good, format!("No {other}run is unfinished."))]);
        return Ok(());
    };
    if abandon {
        return abandon_run(context, &session, &id, confirm).await;
    }
    let direction = if rollback { Direction::Back } else { Direction::Forward };
    let preview = context.interrupts.cancellable(session.preview_resume(&id, direction)).await?;
    review(context, session, preview, confirm).await
}

async fn abandon_run(
    context: &mut Context,
    session: &Session,
    id: &str,
    confirm: &Confirm,
) -> Result<(), Error> {
    let run = session.preview_abandon(id)?;
    let mut shown = run.clone();
    context.output.flags.word_run(&mut shown);
    context.show(confirm, "Run to abandon", &render::run::record(&shown, jiff::Timestamp::now()));
    if confirm.check {
        return Ok(());
    }
    abandon_if_confirmed(context, session, &run.id, confirm, || session.abandon(&run)).await?;
    for change in run.down() {
        let error = Error::failed(ErrorCode::LeftStopped, format!("{} may still be stopped", change.title()));
        context.output.warn(&error.hint(engine::restart_hint(change)));
    }
    for owed in run.still_to_do() {
        let error = Error::failed(ErrorCode::UnfinishedRun, format!("still to do for {owed}"));
        context.output.warn(&error.hint(engine::put_back_hint(&run.id)));
    }
    Ok(())
}

async fn abandon_if_confirmed(
    context: &mut Context,
    session: &Session,
    id: &str,
    confirm: &Confirm,
    abandon: impl FnOnce() -> Result<(), Error>,
) -> Result<(), Error> {
    session.check_writable()?;
    let question = format!("Abandon run {id}, and leave its resources as they are?");
    context.confirm(confirm, &question, None).await?;
    abandon()?;
    context.document.run = Some(id.to_owned());
    context.output.result(&[Line::default(), Line::of(Tone::Strong, format!("Run {id} is abandoned."))]);
    Ok(())
}
