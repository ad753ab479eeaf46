//! The `resume` verb.

use std::sync::Arc;

use super::{Context, Format, args::Confirm, review::review};
use crate::engine::{Session, Wanted};
use crate::model::{Direction, Error, ErrorCode, RunState, RunSummary, Suggestion, remedy};
use crate::render::{Line, Tone, Wording, diff::Layout, words};
use crate::store::{DamagedRun, Runs};
use crate::{engine, render};

/// What to do with the run.
pub(super) struct How {
    pub rollback: bool,
    pub abandon: bool,
    pub take_over: bool,
}

impl How {
    fn direction(&self) -> Direction {
        if self.rollback { Direction::Back } else { Direction::Forward }
    }
}

pub(super) async fn run(
    context: &mut Context,
    run: Option<String>,
    how: How,
    confirm: &Confirm,
) -> Result<(), Error> {
    let session = context.sign_in().await?;
    let named = run.map(|id| id.to_lowercase());
    context
        .interrupts
        .cancellable(session.sync(named.as_deref().map_or(Wanted::Current, Wanted::Run)))
        .await?;
    let Runs { sound: mut open, damaged } = session.open_runs()?;
    if let Some(run) = damaged.iter().find(|it| named.as_ref() == Some(&it.id)) {
        return if how.abandon {
            abandon_damaged(context, &session, run, confirm).await
        } else {
            Err(run.error.clone())
        };
    }
    if let Some(id) = &named {
        if let Some(run) = open.iter().find(|it| it.id == *id).filter(|it| how.take_over && is_remote(it)) {
            return take_over_and_settle(context, &session, run, true, &how, confirm).await.map(drop);
        }
        return settle(context, &session, id, &how, confirm).await;
    }
    // Runs that nobody holds come first, and then those whose holder has gone silent.
    open.sort_by_key(|it| it.holder.as_ref().map(|holder| !holder.is_silent()));
    let (mut live, mut settled) = (Vec::new(), 0);
    for run in &open {
        let takes_over = how.take_over && is_remote(run);
        if !takes_over && run.state() == RunState::Running {
            live.push(run);
        } else if settled > 0 && context.output.format == Format::Json {
            // A document holds one run.
            return Err(render::run::unfinished(run, &session.identity().scope.region));
        } else if !takes_over {
            settle(context, &session, &run.id, &how, confirm).await?;
            settled += 1;
        } else if take_over_and_settle(context, &session, run, false, &how, confirm).await? {
            settled += 1;
        } else {
            live.push(run);
        }
        // A job that recovers from those before it must not stop at the first.
        if settled > 0 && !how.take_over {
            return Ok(());
        }
    }
    if let Some(run) = damaged.into_iter().next() {
        return Err(run.error);
    }
    for run in &live {
        context.output.warn(&render::run::held(run, &run.holder.clone().unwrap_or_default()));
    }
    if settled == 0 {
        let other = if live.is_empty() { "" } else { "other " };
        context.output.result(&[Line::of(Tone::Good, format!("No {other}run is unfinished."))]);
    }
    Ok(())
}

fn is_remote(run: &RunSummary) -> bool {
    run.holder.as_ref().is_some_and(|holder| holder.remote.is_some())
}

async fn settle(
    context: &mut Context,
    session: &Arc<Session>,
    id: &str,
    how: &How,
    confirm: &Confirm,
) -> Result<(), Error> {
    if how.abandon {
        return abandon_run(context, session, id, confirm).await;
    }
    let preview = context.interrupts.cancellable(session.preview_resume(id, how.direction())).await?;
    review(context, session.clone(), preview, confirm).await
}

/// False if the run was not `named` and its holder turns out to be alive, which leaves it alone.
async fn take_over_and_settle(
    context: &mut Context,
    session: &Arc<Session>,
    run: &RunSummary,
    named: bool,
    how: &How,
    confirm: &Confirm,
) -> Result<bool, Error> {
    let held = render::run::to_take_over(run, jiff::Timestamp::now());
    context.output.say(&Vec::from_iter(held.into_iter().map(|it| Line::of(Tone::Plain, it))));
    if confirm.check {
        if !how.abandon {
            let preview =
                context.interrupts.cancellable(session.preview_take_over(&run.id, how.direction())).await?;
            review(context, session.clone(), preview, confirm).await?;
        }
        return Ok(true);
    }
    match take_over(context, session, &run.id, named, confirm).await {
        Err(error) if error.code == ErrorCode::Busy && !named => return Ok(false),
        taken => taken?,
    }
    let state = session.run(&run.id)?.state();
    let only_finishes = !how.rollback && !how.abandon;
    if state == RunState::Unfinished || (named && !(only_finishes && state == RunState::Applied)) {
        return settle(context, session, &run.id, how, confirm).await.map(|()| true);
    }
    let text = format!("Run {} has ended meanwhile: it is {}.", run.id, state.label());
    context.output.result(&[Line::of(Tone::Strong, text)]);
    Ok(true)
}

async fn take_over(
    context: &mut Context,
    session: &Session,
    id: &str,
    insist: bool,
    confirm: &Confirm,
) -> Result<(), Error> {
    session.check_writable()?;
    context.confirm(confirm, &format!("Take over run {id}?"), None).await?;
    let wait = words::duration(session.take_over_wait(id));
    context.output.note(Tone::Dim, format!("Waiting {wait}, so that its holder can answer if it is alive."));
    let (alive, output) = (tokio::sync::Notify::new(), &context.output);
    let telling = async {
        alive.notified().await;
        output.note(Tone::Warn, "It is alive. Waiting until it has finished what it began, and lets go.");
        std::future::pending().await
    };
    let on_alive = || alive.notify_one();
    let taking = async {
        tokio::select! { taken = session.take_over(id, insist, &on_alive) => taken, never = telling => never }
    };
    match context.interrupts.cancellable(taking).await {
        Err(error) if error.code == ErrorCode::Interrupted => {
            session.withdraw_take_over(id).await;
            let hint = remedy![Suggestion::History(id.into()), " shows whether its holder has gone on"];
            Err(Error::failed(error.code, format!("interrupted; run {id} was not taken over")).hint(hint))
        }
        taken => taken,
    }
}

async fn abandon_damaged(
    context: &mut Context,
    session: &Session,
    run: &DamagedRun,
    confirm: &Confirm,
) -> Result<(), Error> {
    let text = format!("Run {} cannot be read. It holds {}.", run.id, run.holds.join(", "));
    context.show(confirm, "Run to abandon", &[Line::of(Tone::Plain, text)]);
    if confirm.check {
        return Ok(());
    }
    abandon_if_confirmed(context, session, &run.id, confirm, session.abandon_damaged(run)).await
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
    let record = render::record::lines(&shown, Layout::expanded_if(confirm.expand), jiff::Timestamp::now());
    context.show(confirm, "Run to abandon", &record);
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
