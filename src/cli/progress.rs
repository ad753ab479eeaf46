//! Applies a confirmed plan, and shows its progress on stderr: a line for each event, above a progress bar.

use std::{sync::Arc, time::Duration};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tokio::time::{Interval, MissedTickBehavior};

use super::{Context, Format, interrupt::Interruption};
use crate::engine::{Confirmed, Session};
use crate::model::{Change, Code, Event, Progress, Report, Run, StepState, Suggestion, phrase::first_of};
use crate::render::{Flags, Line, Tone, Wording, outcomes};
use crate::{render, signals};

const REDRAW: Duration = Duration::from_millis(120);
const NAMES_BESIDE_THE_BAR: usize = 3;

/// The run has a task of its own, so that output which blocks or fails cannot hold up a step.
pub(super) async fn apply(context: &mut Context, session: Arc<Session>, confirmed: Confirmed) -> Report {
    let mut run = confirmed.run();
    let mut bar = Bar::new(&run);
    let applying = context.interrupts.applying();
    let mut suspensions = signals::suspensions();
    let (sender, mut progress) = tokio::sync::mpsc::unbounded_channel();
    let mut task = tokio::spawn(async move {
        session.apply(confirmed, applying.control(), &move |update| drop(sender.send(update))).await
    });
    loop {
        tokio::select! {
            biased;
            interruption = context.interrupts.next() => match interruption {
                Interruption::Exit if !task.is_finished() => break,
                Interruption::Exit => {}
                Interruption::Halt => {
                    let message = "Interrupted: restoring what is in flight, and starting nothing new. Ctrl-C again exits at once.";
                    bar.above(|| context.output.note(Tone::Warn, message));
                }
            },
            Some(update) = progress.recv() => {
                bar.above(|| context.output.say(&describe(&run, &update, &context.output.flags)));
                run.follow(&update);
            }
            Some(_notice) = suspensions.recv() => bar.above(|| context.output.say(&[suspended(&run)])),
            finished = &mut task => match finished {
                Ok(report) if context.output.format == Format::Table => return without_repeated_cause(report, &run),
                Ok(report) => return report,
                Err(_) => break,
            },
            () = bar.advance(&run) => {}
        }
    }
    task.abort();
    while let Ok(update) = progress.try_recv() {
        run.follow(&update);
    }
    Report::of_unfinished(&run, render::run::cut_short(&run))
}

fn suspended(run: &Run) -> Line {
    let down: Vec<_> = run.down().map(Change::title).collect();
    let line = Line::of(Tone::Warn, "Suspended: the run does nothing until `fg` continues it.");
    if down.is_empty() { line } else { line.add(Tone::Bad, format!(" DOWN until then: {}", down.join(", "))) }
}

/// Drops the final error's cause if both the progress and the report already show it.
fn without_repeated_cause(mut report: Report, run: &Run) -> Report {
    let is_shown = |cause: &mut String| {
        run.logs.values().any(|log| {
            log.outcome.as_ref().and_then(|outcome| outcome.message.as_ref()) == Some(cause)
                && log.steps.iter().any(|step| matches!(step.state, StepState::Failed(_)))
        })
    };
    if let Some(error) = &mut report.error {
        error.cause.take_if(is_shown);
    }
    report
}

/// `run` must not include `update` yet.
fn describe(run: &Run, update: &Progress, flags: &Flags) -> Vec<Line> {
    let (key, event) = match update {
        Progress::CheckingPermissions => return vec![Line::of(Tone::Dim, "checking permissions")],
        Progress::Started { run } => return vec![Line::of(Tone::Dim, format!("run {run}"))],
        Progress::Warning(error) => return render::warning(&flags.error(error)),
        Progress::Change { key, event, .. } => (key, event),
    };
    let waiting = run.logs.get(key).and_then(|log| log.waiting.as_ref());
    let (tone, text) = match event {
        Event::Began(action) => (Tone::Plain, action.to_string()),
        Event::Note(note) if note.contains("_FAILED") => (Tone::Bad, format!("  {note}")),
        Event::Note(note) => (Tone::Dim, format!("  {note}")),
        Event::Launched(id) => (Tone::Plain, format!("it is {id}")),
        Event::Waiting(reason) => (Tone::Warn, reason.clone()),
        Event::Stuck if run.consent.contains(&Code::ForceStop) => (Tone::Warn, "the stop is stuck".into()),
        Event::Stuck => {
            let force = flags.suggestion(&Suggestion::Refit("resume --allow force-stop".into()));
            (Tone::Warn, format!("the stop is stuck; still waiting. To force it: Ctrl-C, then {force}"))
        }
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

/// Shown only if stderr is a terminal, and cleared when dropped. It has no thread of its own, so it never
/// draws between a caller's lines.
struct Bar {
    bar: ProgressBar,
    redraws: Interval,
}

impl Bar {
    fn new(run: &Run) -> Self {
        let steps = run.plan.changes.iter().map(|change| change.steps.len() as u64).sum();
        let style =
            ProgressStyle::with_template("{spinner:.cyan} {bar:24.cyan/dim} {elapsed:>3} · {wide_msg}")
                .map_or_else(|_| ProgressStyle::default_bar(), |style| style.progress_chars("━╸─"));
        let mut redraws = tokio::time::interval_at(tokio::time::Instant::now() + REDRAW, REDRAW);
        redraws.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self { bar: ProgressBar::new(steps).with_style(style).with_finish(ProgressFinish::AndClear), redraws }
    }

    /// Waits until the next frame is due, and draws it.
    async fn advance(&mut self, run: &Run) {
        if self.bar.is_hidden() {
            return std::future::pending().await;
        }
        self.redraws.tick().await;
        let (mut steps, mut ended, mut failed) = (0, 0, 0);
        for (change, log) in run.changes() {
            let settled = log.steps.iter().filter(|it| it.state == StepState::Settled && !it.in_rollback);
            let over = log.outcome.is_some();
            steps += if over { change.steps.len() } else { settled.count().min(change.steps.len()) };
            ended += usize::from(over);
            failed += usize::from(log.outcome.as_ref().is_some_and(|it| outcomes::went_wrong(change, it)));
        }
        let under_way = run.changes().filter(|(_, log)| log.outcome.is_none() && !log.steps.is_empty());
        let names = first_of(NAMES_BESIDE_THE_BAR, under_way.map(|(change, _)| change.label()));
        let message = Line::of(Tone::Plain, format!("{ended} of {} done", run.plan.changes.len()))
            .detail((failed > 0).then(|| format!("{failed} went wrong")))
            .detail((!names.is_empty()).then(|| format!("waiting for {names}")));
        self.bar.set_message(message.text());
        self.bar.set_position(steps as u64);
    }

    fn above(&self, print: impl FnOnce()) {
        if self.bar.message().is_empty() { print() } else { self.bar.suspend(print) }
    }
}
