//! The state of the run that this console started, and of those that the same review has in other accounts.

use std::{collections::VecDeque, sync::Arc};

use jiff::Timestamp;

use crate::engine::Preview;
use crate::kinds::instance::InstanceAction;
use crate::model::{Consent, Draft, Error, Plan, Progress, Report, ResourceKey, Run};
use crate::render::{self, Line, Tone};

/// One account's confirmed plan, before its run begins.
pub struct Turn {
    pub preview: Arc<Preview>,
    pub consent: Consent,
    /// The staged edits that it carries out.
    pub edits: Draft,
}

impl Turn {
    pub fn changes(&self) -> usize {
        self.preview.plan.ready(&self.consent).count()
    }
}

#[derive(Default)]
pub struct LiveRun {
    pub run: Run,
    /// The runs that have succeeded in the accounts before this one.
    pub earlier: Vec<Run>,
    /// The accounts after this one. Once the run has ended, those that were never begun.
    pub later: VecDeque<Turn>,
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
    /// Moves on to the next account, if there is one, and gives what to apply there.
    pub fn next_turn(&mut self) -> Option<(Arc<Preview>, Consent)> {
        let Turn { preview, consent, edits } = self.later.pop_front()?;
        let plan = Plan { scope: preview.plan.scope.clone(), ..Plan::default() };
        let last = std::mem::replace(&mut self.run, Run { plan, ..Run::default() });
        self.earlier.extend(self.ended.take().map(|_| last));
        self.edits = edits;
        Some((preview, consent))
    }

    pub fn spans_accounts(&self) -> bool {
        !self.earlier.is_empty() || !self.later.is_empty()
    }

    /// Those that have begun, in their order.
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.earlier.iter().chain([&self.run])
    }

    /// How many changes have ended, and how many there are in all the accounts.
    pub fn progress(&self) -> (usize, usize) {
        let begun = self.runs().map(|run| run.plan.changes.len());
        (self.runs().flat_map(Run::outcomes).count(), begun.chain(self.later.iter().map(Turn::changes)).sum())
    }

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
            let (done, all) = self.progress();
            return Line::of(Tone::Plain, format!("{done} of {all} done"));
        }
        let tally = render::run::tally(self.runs().flat_map(Run::outcomes));
        match self.later.iter().map(Turn::changes).sum() {
            0_usize => tally,
            count if tally.width() == 0 => Line::of(Tone::Warn, format!("{count} not begun")),
            count => tally.plain(", ").add(Tone::Warn, format!("{count} not begun")),
        }
    }
}
