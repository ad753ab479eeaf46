//! The progress bar under a run's narration. It shows only if stderr is a terminal that can redraw it.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tokio::time::{Interval, MissedTickBehavior};

use crate::model::{Run, StepState};
use crate::render;

const REDRAW: Duration = Duration::from_millis(120);

/// It is wiped when dropped. It has no thread of its own, so nothing draws between a caller's lines.
pub(super) struct Bar {
    bar: ProgressBar,
    redraws: Interval,
}

impl Bar {
    pub fn new(run: &Run) -> Self {
        let steps = run.plan.changes.iter().map(|change| change.steps.len() as u64).sum();
        let style =
            ProgressStyle::with_template("{spinner:.cyan} {bar:24.cyan/dim} {elapsed:>3} · {wide_msg}")
                .map_or_else(|_| ProgressStyle::default_bar(), |style| style.progress_chars("━╸─"));
        let mut redraws = tokio::time::interval_at(tokio::time::Instant::now() + REDRAW, REDRAW);
        redraws.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self { bar: ProgressBar::new(steps).with_style(style).with_finish(ProgressFinish::AndClear), redraws }
    }

    /// Waits until the next frame is due, and draws it.
    pub async fn advance(&mut self, run: &Run) {
        if self.bar.is_hidden() {
            return std::future::pending().await;
        }
        self.redraws.tick().await;
        let (mut steps, mut ended) = (0, 0);
        for (change, log) in run.changes() {
            let settled = log.steps.iter().filter(|it| it.state == StepState::Settled && !it.in_rollback);
            let over = log.outcome.is_some();
            steps += if over { change.steps.len() } else { settled.count().min(change.steps.len()) };
            ended += usize::from(over);
        }
        let mut under_way = run.changes().filter(|(_, log)| log.outcome.is_none() && !log.steps.is_empty());
        let awaited = match (under_way.next(), under_way.next()) {
            (Some((only, _)), None) => format!(" · waiting for {}", render::visible(only.label())),
            _ => String::new(),
        };
        self.bar.set_message(format!("{ended} of {} done{awaited}", run.plan.changes.len()));
        self.bar.set_position(steps as u64);
    }

    pub fn above(&self, print: impl FnOnce()) {
        if self.bar.message().is_empty() { print() } else { self.bar.suspend(print) }
    }
}
