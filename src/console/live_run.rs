//! The state of the run that this console started.

use jiff::Timestamp;

use crate::kinds::instance::InstanceAction;
use crate::model::{Draft, Error, Progress, Report, ResourceKey, Run};
use crate::render::{self, Line, Tone};

#[derive(Default)]
pub struct LiveRun {
    pub run: Run,
    /// The staged edits that went into the run, so that those it never began can be staged again.
    pub edits: Draft,
    /// Changes of the plan that were blocked, and so are not in the run.
    pub left_out: usize,
    pub probing: bool,
    pub halting: bool,
    /// It failed while its dialog was closed.
    pub unseen: bool,
    pub errors: Vec<Error>,
    pub began: Timestamp,
    pub ended: Option<Timestamp>,
}

impl LiveRun {
    pub fn is_running(&self) -> bool {
        self.ended.is_none()
    }

    /// Whether the journal has it.
    pub fn is_recorded(&self) -> bool {
        !self.run.id.is_empty()
    }

    pub fn follow(&mut self, progress: &Progress) {
        self.probing = *progress == Progress::CheckingPermissions;
        self.run.follow(progress);
        if let Progress::Warning(error) = progress {
            self.errors.push(error.clone());
        }
    }

    pub fn end(&mut self, report: &Report, now: Timestamp) {
        for change in &self.run.plan.changes {
            if let Some(outcome) = report.outcomes.get(&change.key) {
                self.run.logs.entry(change.key.clone()).or_default().outcome = Some(outcome.clone());
            }
        }
        self.errors.retain(|error| Some(error) != report.error.as_ref());
        self.errors.splice(0..0, report.error.clone());
        (self.run.live, self.probing, self.ended) = (false, false, Some(now));
    }

    /// The instance that it waits for, or else one that it failed on.
    pub fn current_instance(&self) -> Option<&ResourceKey> {
        let unsettled = self.run.changes().filter(|(change, log)| {
            log.steps.iter().any(|step| step.action == InstanceAction::Start)
                && log.outcome.as_ref().is_none_or(|outcome| !outcome.is_as_planned(change))
        });
        unsettled.min_by_key(|(_, log)| log.outcome.is_some()).map(|(change, _)| &change.key)
    }

    /// The resources whose stop could be forced.
    pub fn stuck(&self) -> Vec<ResourceKey> {
        let stuck =
            self.run.changes().filter(|(_, log)| self.is_running() && log.stuck && log.outcome.is_none());
        stuck.map(|(change, _)| change.key.clone()).collect()
    }

    /// "1 of 3 done" while it lasts, and then how each ended.
    pub fn tally(&self) -> Line {
        if self.is_running() {
            let (done, all) = (self.run.outcomes().count(), self.run.plan.changes.len());
            return Line::of(Tone::Plain, format!("{done} of {all} done"));
        }
        render::run::tally(self.run.outcomes())
    }
}
