//! A run: a confirmed plan and what became of it.

mod act;
mod change_log;
mod filter;
mod holder;
mod outcome;
mod summary;
mod timeline;

use std::{collections::BTreeMap, sync::LazyLock};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Action, Change, Consent, Direction, Error, Observation, Plan, ResourceKey};
pub use act::*;
pub use change_log::*;
pub use filter::*;
pub use holder::*;
pub use outcome::*;
pub use summary::*;
pub use timeline::*;

/// What the engine tells a front end while it applies a plan.
#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    CheckingPermissions,
    Started { run: String },
    Change { key: ResourceKey, at: Timestamp, event: Event },
    Warning(Error),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum RunState {
    Running,
    Unfinished,
    Abandoned,
    Applied,
    #[strum(serialize = "rolled back")]
    RolledBack,
    Failed,
    /// Nothing failed, but something was left alone.
    Partial,
}

impl RunState {
    pub fn label(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    pub id: String,
    pub started: Timestamp,
    /// The caller's ARN.
    pub who: String,
    pub endpoint: String,
    pub plan: Plan,
    pub consent: Consent,
    pub logs: BTreeMap<ResourceKey, ChangeLog>,
    /// Oldest first. Its beginning is among them only in a team.
    pub acts: Vec<Act>,
    pub abandoned: bool,
    pub live: bool,
    /// Whether it was begun on another machine of the team.
    pub is_imported: bool,
}

impl Run {
    /// No vowels and no look-alikes, so that it is easy to copy by eye and never a word.
    const ID_LETTERS: [u8; 27] = *b"23456789bcdfghjkmnpqrstvwxz";
    const ID_LENGTH: usize = 6;

    pub fn new_id() -> String {
        (0..Self::ID_LENGTH).filter_map(|_| fastrand::choice(Self::ID_LETTERS)).map(char::from).collect()
    }

    /// An id is part of the names of files and objects.
    pub fn is_id(text: &str) -> bool {
        text.len() == Self::ID_LENGTH && text.bytes().all(|it| Self::ID_LETTERS.contains(&it))
    }

    pub fn log(&self, change: &Change) -> &ChangeLog {
        static UNTOUCHED: LazyLock<ChangeLog> = LazyLock::new(ChangeLog::default);
        self.logs.get(&change.key).unwrap_or(&UNTOUCHED)
    }

    pub fn changes(&self) -> impl Iterator<Item = (&Change, &ChangeLog)> {
        self.plan.changes.iter().map(|change| (change, self.log(change)))
    }

    /// How many changes have failed in a way that counts against the rollout's limit.
    pub fn rollout_failures(&self) -> usize {
        let is_final =
            |it: &Outcome| !it.resumable && matches!(it.status, Status::Failed | Status::RolledBack);
        let failed = |log: &ChangeLog| log.rolling_back || log.outcome.as_ref().is_some_and(is_final);
        self.changes().filter(|(change, log)| change.gates_rollout() && failed(log)).count()
    }

    pub fn outcomes(&self) -> impl Iterator<Item = &Outcome> {
        self.logs.values().filter_map(|log| log.outcome.as_ref())
    }

    pub fn down(&self) -> impl Iterator<Item = &Change> {
        self.changes().filter(|(change, log)| log.is_down(change)).map(|(change, _)| change)
    }

    /// Such as `web-1: register in web`, for each resource that is owed more than a start.
    pub fn still_to_do(&self) -> Vec<String> {
        let owed = |(change, log): (&Change, &ChangeLog)| {
            let owed = Vec::from_iter(
                log.outcome_so_far(change, Status::Planned).owed.iter().map(Action::to_string),
            );
            (!owed.is_empty()).then(|| format!("{}: {}", change.label(), owed.join(", ")))
        };
        self.changes().filter_map(owed).collect()
    }

    pub fn follow(&mut self, progress: &Progress) {
        match progress {
            Progress::Started { run } => self.id.clone_from(run),
            Progress::Change { key, at, event } => {
                self.logs.entry(key.clone()).or_default().record(*at, event.clone())
            }
            Progress::CheckingPermissions | Progress::Warning(_) => {}
        }
    }

    pub fn state(&self) -> RunState {
        let any = |status| self.outcomes().any(|outcome| outcome.status == status);
        if self.abandoned {
            RunState::Abandoned
        } else if self.changes().any(|(_, log)| log.is_open()) {
            if self.live { RunState::Running } else { RunState::Unfinished }
        } else if any(Status::Failed) || any(Status::Unknown) {
            RunState::Failed
        } else if any(Status::RolledBack) && !any(Status::Applied) {
            RunState::RolledBack
        } else if self.outcomes().all(|outcome| outcome.status == Status::Applied) {
            RunState::Applied
        } else {
            RunState::Partial
        }
    }
}

/// What an apply did, and the resources as they were read afterwards.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// `None` when nothing was written to the journal.
    pub run: Option<String>,
    pub outcomes: BTreeMap<ResourceKey, Outcome>,
    /// `None` when the run was cut short before it could read anything back.
    pub after: Option<Observation>,
    /// Why the run did not do all that was asked, if it did not.
    pub error: Option<Error>,
}

impl Report {
    /// Whether anything changed, or may have.
    pub fn changed(&self, plan: &Plan) -> bool {
        plan.changes.iter().any(|change| {
            self.outcomes.get(&change.key).is_some_and(|outcome| match outcome.status {
                Status::Applied | Status::Unknown => true,
                Status::RolledBack => change.resumed == Some(Direction::Back),
                _ => !outcome.changed(change).is_empty(),
            })
        })
    }

    /// Whether the run has ended, and left something that an undo can reverse.
    pub fn is_undoable(&self, plan: &Plan) -> bool {
        // A change that a resume could not take up is still open in the journal.
        let is_left_open = |change: &Change| {
            change.resumed.is_some()
                && self.outcomes.get(&change.key).is_some_and(|it| it.status == Status::Blocked)
        };
        self.outcomes.values().any(|outcome| outcome.status == Status::Applied)
            && !plan.changes.iter().any(is_left_open)
            && self.outcomes.values().all(|outcome| !outcome.resumable)
            && plan.is_reversible()
    }

    /// What can be said of a run that is being left in the middle.
    pub fn of_unfinished(run: &Run, error: Error) -> Self {
        let outcome = |(change, log): (&Change, &ChangeLog)| {
            (change.key.clone(), log.outcome_so_far(change, Status::Skipped))
        };
        let id = Some(run.id.clone()).filter(|id| !id.is_empty());
        Self { run: id, outcomes: run.changes().map(outcome).collect(), after: None, error: Some(error) }
    }
}
