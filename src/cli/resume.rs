//! The `resume` verb.

use super::{Context, args::Confirm, review::review};
use crate::engine::{Session, Wanted};
use crate::model::{Direction, Error, ErrorCode, Holder, RunState, RunSummary};
use crate::render::{Line, Tone, Wording, words};
use crate::store::Runs;
use crate::{engine, render};

/// What to do with the run.
pub(super) struct How {
    pub rollback: bool,
    pub abandon: bool,
    pub take_over: bool,
}

pub(super) async fn run(
    context: &mut Context,
    run: Option<String>,
    how: How,
    confirm: &Confirm,
) -> Result<(), Error> {
    let session = context.sign_in().await?;
    let run = run.map(|id| id.to_lowercase());
    context.interrupts.cancellable(session.sync(run.as_deref().map_or(Wanted::Current, Wanted::Run))).await?;
    let Runs { sound: mut open, damaged } = session.open_runs()?;
    if let Some(run) = damaged.iter().find(|it| run.as_ref() == Some(&it.id)) {
        if !how.abandon {
            return Err(run.error.clone());
        }
        let text = format!("Run {} cannot be read. It holds {}.", run.id, run.holds.join(", "));
        context.show(confirm, "Run to abandon", &[Line::of(Tone::Plain, text)]);
        if confirm.check {
            return Ok(());
        }
        return abandon_if_confirmed(context, &session, &run.id, confirm, session.abandon_damaged(run)).await;
    }
    let direction = if how.rollback { Direction::Back } else { Direction::Forward };
    // Runs that nobody holds come first, and then those whose holder has gone silent.
    open.sort_by_key(|it| it.holder.as_ref().map(|holder| !holder.is_silent()));
    let mut chosen = run.clone();
    for candidate in open.iter().filter(|it| run.as_ref().is_none_or(|id| *id == it.id)) {
        match candidate.holder.as_ref() {
            Some(holder) if holder.remote.is_some() && how.take_over && confirm.check => {
                context.output.warn(&render::run::held(candidate, holder));
                if how.abandon {
                    return Ok(());
                }
                let preview = context
                    .interrupts
                    .cancellable(session.preview_take_over(&candidate.id, direction))
                    .await?;
                return review(context, session, preview, confirm).await;
            }
            Some(holder) if holder.remote.is_some() && how.take_over => {
                match take_over(context, &session, candidate, holder, run.is_some(), confirm).await {
                    Err(error) if error.code == ErrorCode::Busy && run.is_none() => continue,
                    taken => taken?,
                }
                if let state @ (RunState::Applied
                | RunState::Failed
                | RunState::Partial
                | RunState::RolledBack) = session.run(&candidate.id)?.state()
                {
                    let text = format!("Run {} has ended meanwhile: it is {}.", candidate.id, state.label());
                    context.output.result(&[Line::of(Tone::Strong, text)]);
                    return Ok(());
                }
            }
            Some(holder) if !holder.is_silent() => continue,
            _ => {}
        }
        chosen = Some(candidate.id.clone());
        break;
    }
    let Some(id) = chosen else {
        if let Some(run) = damaged.into_iter().next() {
            return Err(run.error);
        }
        for run in &open {
            context.output.warn(&render::run::held(run, &run.holder.clone().unwrap_or_default()));
        }
        let other = if open.is_empty() { "" } else { "other " };
        context.output.result(&[Line::of(Tone::Good, format!("No {other}run is unfinished."))]);
        return Ok(());
    };
    if how.abandon {
        return abandon_run(context, &session, &id, confirm).await;
    }
    let preview = context.interrupts.cancellable(session.preview_resume(&id, direction)).await?;
    review(context, session, preview, confirm).await
}

/// Only a run that was `named` is taken from a holder that turns out to be alive.
async fn take_over(
    context: &mut Context,
    session: &Session,
    run: &RunSummary,
    holder: &Holder,
    named: bool,
    confirm: &Confirm,
) -> Result<(), Error> {
    session.check_writable()?;
    let wait = words::duration(session.take_over_wait(&run.id));
    let lines = render::run::to_take_over(run, holder, jiff::Timestamp::now());
    context.output.say(&lines.into_iter().map(|it| Line::of(Tone::Plain, it)).collect::<Vec<_>>());
    context.confirm(confirm, &format!("Take over run {}?", run.id), None).await?;
    context.output.note(Tone::Dim, format!("Waiting {wait}, so that its holder can answer if it is alive."));
    let (alive, output) = (tokio::sync::Notify::new(), &context.output);
    let telling = async {
        alive.notified().await;
        output.note(Tone::Warn, "It is alive. Waiting until it has finished what it began, and lets go.");
        std::future::pending().await
    };
    let on_alive = || alive.notify_one();
    let taking = async {
        tokio::select! { taken = session.take_over(&run.id, named, &on_alive) => taken, never = telling => never }
    };
    context.interrupts.cancellable(taking).await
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
    abandon_if_confirmed(context, session, &run.id, confirm, session.abandon(&run)).await?;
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
    abandon: impl Future<Output = Result<(), Error>>,
) -> Result<(), Error> {
    session.check_writable()?;
    let question = format!("Abandon run {id}, and leave its resources as they are?");
    context.confirm(confirm, &question, None).await?;
    context.interrupts.cancellable(abandon).await?;
    context.document.run = Some(id.to_owned());
    context.output.result(&[Line::default(), Line::of(Tone::Strong, format!("Run {id} is abandoned."))]);
    Ok(())
}
