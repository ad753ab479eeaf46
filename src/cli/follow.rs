//! Tells of a run while it lasts.

use std::sync::Arc;

use super::{Context, Format, bar::Bar, interrupt::Interruption};
use crate::engine::{Confirmed, Session};
use crate::model::{Change, Code, Event, Progress, Report, Run, StepState, Suggestion};
use crate::render::{Flags, Line, Tone, Wording};
use crate::{render, signals};

/// The run has a task of its own, so that output which blocks or fails cannot hold up a step.
pub(super) async fn follow(context: &mut Context, session: Arc<Session>, confirmed: Confirmed) -> Report {
    let mut run = confirmed.run();
    let mut bar = Bar::new(&run);
    let applying = context.interrupts.applying();
    let mut suspensions = signals::suspensions();
    let (sender, mut progress) = tokio::sync::mpsc::unbounded_channel();
    let mut task = tokio::spawn(async move {
        session.apply(confirmed, applying.control(), &move |news| drop(sender.send(news))).await
    });
    loop {
        tokio::select! {
            biased;
            interruption = context.interrupts.next() => match interruption {
                Interruption::Exit if !task.is_finished() => break,
                Interruption::Exit => {}
                Interruption::Halt => {
                    let message = "Interrupted: restoring what is in flight, and starting nothing new. Ctrl-C again exits at once.";
                    bar.above(|| context.output.say(&[Line::of(Tone::Warn, message)]));
                }
            },
            Some(news) = progress.recv() => {
                bar.above(|| context.output.say(&narrate(&run, &news, &context.output.flags)));
                run.follow(&news);
            }
            Some(_notice) = suspensions.recv() => bar.above(|| context.output.say(&[suspended(&run)])),
            finished = &mut task => match finished {
                Ok(report) if context.output.format == Format::Table => return without_repeat(report, &run),
                Ok(report) => return report,
                Err(_) => break,
            },
            () = bar.advance(&run) => {}
        }
    }
    task.abort();
    while let Ok(news) = progress.try_recv() {
        run.follow(&news);
    }
    Report::of_unfinished(&run, render::run::cut_short(&run))
}

fn suspended(run: &Run) -> Line {
    let down: Vec<_> = run.down().map(Change::title).collect();
    let line = Line::of(Tone::Warn, "Suspended: the run does nothing until `fg` continues it.");
    if down.is_empty() { line } else { line.add(Tone::Bad, format!(" DOWN until then: {}", down.join(", "))) }
}

/// The closing error leaves out a cause that the progress has given, and that the report gives in full.
fn without_repeat(mut report: Report, run: &Run) -> Report {
    let told = |cause: &mut String| {
        run.logs.values().any(|log| {
            log.outcome.as_ref().and_then(|outcome| outcome.message.as_ref()) == Some(cause)
                && log.steps.iter().any(|step| matches!(step.state, StepState::Failed(_)))
        })
    };
    if let Some(error) = &mut report.error {
        error.cause.take_if(told);
    }
    report
}

/// `run` is as it was before the news.
fn narrate(run: &Run, news: &Progress, flags: &Flags) -> Vec<Line> {
    let (key, event) = match news {
        Progress::CheckingPermissions => return vec![Line::of(Tone::Dim, "checking permissions")],
        Progress::Started { run } => return vec![Line::of(Tone::Dim, format!("run {run}"))],
        Progress::Warning(error) => return render::warning(&flags.error(error)),
        Progress::Change { key, event, .. } => (key, event),
    };
    let waiting = run.logs.get(key).and_then(|log| log.waiting.as_ref());
    let (tone, text) = match event {
        Event::Began(action) => (Tone::Plain, action.to_string()),
        Event::Note(note) => {
            (if note.contains("_FAILED") { Tone::Bad } else { Tone::Dim }, format!("  {note}"))
        }
        Event::Launched(id) => (Tone::Plain, format!("it is {id}")),
        Event::Waiting(reason) => (Tone::Warn, reason.clone()),
        Event::Stuck if run.consent.contains(&Code::ForceStop) => {
            (Tone::Warn, "the stop is stuck".to_owned())
        }
        Event::Stuck => (
            Tone::Warn,
            format!(
                "the stop is stuck; still waiting. To force it: Ctrl-C, then {}",
                flags.suggestion(&Suggestion::Refit("resume --allow force-stop".into()))
            ),
        ),
        Event::Failed(cause) if waiting.is_some_and(|reason| reason.ends_with(cause)) => {
            (Tone::Bad, "failed: gave up retrying".to_owned())
        }
        Event::Failed(cause) => (Tone::Bad, format!("failed: {cause}")),
        Event::RollingBack => (Tone::Warn, "rolling back".to_owned()),
        Event::Settled | Event::Ended(_) => return Vec::new(),
    };
    let name =
        run.plan.changes.iter().find(|change| change.key == *key).map_or(&*key.id, |change| change.label());
    vec![Line::of(Tone::Dim, format!("{name}: ")).hang().add(tone, text)]
}
