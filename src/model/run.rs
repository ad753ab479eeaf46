//! A run: a confirmed plan and what became of it.
//!
//! The journal stores events, and a front end receives the same events live. Both replay them
//! through [`ChangeLog::record`], so history and progress cannot disagree.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Action, Change, Consent, Direction, FieldChange, Finding, Observation, Plan, Problem, ResourceKey,
    Values, once_settled,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Planned,
    Applied,
    RolledBack,
    Failed,
    Unknown,
    Blocked,
    Skipped,
}

impl Status {
    pub fn label(self) -> &'static str {
        match self {
            Self::Planned => "planned",
            Self::Applied => "applied",
            Self::RolledBack => "rolled back",
            Self::Failed => "failed",
            Self::Unknown => "unknown",
            Self::Blocked => "blocked",
            Self::Skipped => "skipped",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    pub status: Status,
    pub message: Option<String>,
    pub hint: Option<String>,
    /// The values that the change relied on, as read back at its end. Empty if they could not be.
    pub now: Values,
    /// Findings that came up after confirmation.
    pub findings: Vec<Finding>,
    /// From asking for the stop until it was running again.
    pub downtime_seconds: Option<u64>,
    pub new_public_ip: Option<String>,
    /// The id of the instance that the change launched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub launched: Option<String>,
    /// It was running, and refit did not see it running again.
    pub left_stopped: bool,
    /// The run still holds this resource, and `resume` can carry on with it.
    pub resumable: bool,
}

impl Outcome {
    pub fn new(status: Status, message: impl Into<String>) -> Self {
        Self { status, message: Some(message.into()), ..Self::default() }
    }

    /// What differs from before the run.
    pub fn changed(&self, change: &Change) -> Vec<FieldChange> {
        FieldChange::between(&change.before, &once_settled(&self.now))
    }

    /// Whether it is what the operator asked for, which for `resume --rollback` is a rollback.
    pub fn is_as_planned(&self, change: &Change) -> bool {
        self.status
            == if change.resumed == Some(Direction::Back) { Status::RolledBack } else { Status::Applied }
    }

    pub fn blocked_by(finding: Finding) -> Self {
        Self { status: Status::Blocked, findings: vec![finding], ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// On disk before the write is sent.
    Began(Action),
    /// EC2 has given the new instance this id.
    Launched(String),
    /// Why the step is taking longer.
    Waiting(String),
    /// What AWS reports while it works, such as a stack's event. It is shown and not stored.
    Note(String),
    /// The step has outlasted its time-out, and can be forced.
    Stuck,
    Settled,
    Failed(String),
    RollingBack,
    Ended(Outcome),
}

impl Event {
    /// A few words with no tag values in them, for the log.
    pub fn brief(&self) -> String {
        match self {
            Self::Began(action) => format!("began: {action}"),
            Self::Launched(id) => format!("launched {id}"),
            Self::Waiting(reason) => reason.clone(),
            Self::Note(_) => "note".into(),
            Self::Stuck => "stuck".into(),
            Self::Settled => "settled".into(),
            Self::Failed(cause) => format!("failed: {cause}"),
            Self::RollingBack => "rolling back".into(),
            Self::Ended(outcome) => format!("ended: {}", outcome.status.label()),
        }
    }
}

/// What the engine tells a front end while it applies a plan.
#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    CheckingPermissions,
    Started { run: String },
    Change { key: ResourceKey, at: Timestamp, event: Event },
    Trouble(Problem),
}

#[derive(Clone, Debug, PartialEq)]
pub enum StepState {
    Begun,
    Settled,
    Failed(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct StepRecord {
    pub action: Action,
    pub state: StepState,
    pub in_rollback: bool,
    pub began: Timestamp,
    pub ended: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ChangeLog {
    pub steps: Vec<StepRecord>,
    pub waiting: Option<String>,
    pub notes: Vec<String>,
    pub stuck: bool,
    pub rolling_back: bool,
    pub launched: Option<String>,
    pub outcome: Option<Outcome>,
}

impl ChangeLog {
    pub fn record(&mut self, at: Timestamp, event: Event) {
        self.waiting = None;
        match event {
            Event::Began(action) => {
                self.outcome = None;
                let in_rollback = self.rolling_back;
                self.steps.push(StepRecord {
                    action,
                    state: StepState::Begun,
                    in_rollback,
                    began: at,
                    ended: None,
                });
            }
            Event::Launched(id) => self.launched = Some(id),
            Event::Waiting(reason) => self.waiting = Some(reason),
            Event::Note(note) => self.notes.push(note),
            Event::Stuck => self.stuck = true,
            Event::Settled => {
                self.stuck = false;
                self.end_step(at, StepState::Settled);
            }
            Event::Failed(cause) => self.end_step(at, StepState::Failed(cause)),
            Event::RollingBack => self.rolling_back = true,
            Event::Ended(outcome) => self.outcome = Some(outcome),
        }
    }

    fn end_step(&mut self, at: Timestamp, state: StepState) {
        if let Some(step) = self.steps.last_mut() {
            step.state = state;
            step.ended = Some(at);
        }
    }

    /// The key of the change's resource, which for a launch is known only once EC2 has named it.
    pub fn subject(&self, change: &Change) -> Option<ResourceKey> {
        let key = &change.key;
        match change.launch() {
            Some(_) => Some(key.scope.key(key.kind, self.launched.as_ref()?)),
            None => Some(key.clone()),
        }
    }

    /// Whether the run still holds the resource.
    pub fn is_open(&self) -> bool {
        self.outcome.as_ref().is_none_or(|outcome| outcome.resumable)
    }

    pub fn has_settled(&self, action: &Action) -> bool {
        self.steps.iter().any(|step| step.action == *action && step.state == StepState::Settled)
    }

    /// When it was last seen running again, unless a stop has been sent since.
    fn up_again(&self) -> Option<Timestamp> {
        let mut since_last_stop = self.steps.iter().rev().take_while(|step| step.action != Action::Stop);
        since_last_stop.find(|step| step.action == Action::Start && step.state == StepState::Settled)?.ended
    }

    fn first_stop(&self) -> Option<Timestamp> {
        self.steps.iter().find(|step| step.action == Action::Stop).map(|step| step.began)
    }

    pub fn downtime(&self) -> Option<Duration> {
        Some(self.up_again()?.duration_since(self.first_stop()?).unsigned_abs())
    }

    /// Whether refit has stopped it and still owes it a start.
    pub fn is_down(&self, change: &Change) -> bool {
        match &self.outcome {
            Some(outcome) => outcome.left_stopped,
            None => {
                self.first_stop().is_some()
                    && self.up_again().is_none()
                    && change.steps.iter().any(|step| step.owes_a_start())
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    Running,
    Unfinished,
    Abandoned,
    Applied,
    RolledBack,
    Failed,
    /// Nothing failed, but something was left alone.
    Partial,
}

impl RunState {
    pub fn label(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Unfinished => "unfinished",
            Self::Abandoned => "abandoned",
            Self::Applied => "applied",
            Self::RolledBack => "rolled back",
            Self::Failed => "failed",
            Self::Partial => "partial",
        }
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
    pub abandoned: bool,
    pub live: bool,
}

impl Run {
    pub fn log(&self, change: &Change) -> &ChangeLog {
        static UNTOUCHED: ChangeLog = ChangeLog {
            steps: Vec::new(),
            waiting: None,
            notes: Vec::new(),
            stuck: false,
            rolling_back: false,
            launched: None,
            outcome: None,
        };
        self.logs.get(&change.key).unwrap_or(&UNTOUCHED)
    }

    pub fn changes(&self) -> impl Iterator<Item = (&Change, &ChangeLog)> {
        self.plan.changes.iter().map(|change| (change, self.log(change)))
    }

    pub fn outcomes(&self) -> impl Iterator<Item = &Outcome> {
        self.logs.values().filter_map(|log| log.outcome.as_ref())
    }

    pub fn down(&self) -> impl Iterator<Item = &Change> {
        self.changes().filter(|(change, log)| log.is_down(change)).map(|(change, _)| change)
    }

    pub fn follow(&mut self, progress: &Progress) {
        match progress {
            Progress::Started { run } => self.id.clone_from(run),
            Progress::Change { key, at, event } => {
                self.logs.entry(key.clone()).or_default().record(*at, event.clone())
            }
            Progress::CheckingPermissions | Progress::Trouble(_) => {}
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
    pub problem: Option<Problem>,
}

impl Report {
    /// What can be said of a run that is being left in the middle.
    pub fn of_unfinished(run: &Run, problem: Problem) -> Self {
        let outcome = |(change, log): (&Change, &ChangeLog)| {
            let status = if log.steps.is_empty() { Status::Skipped } else { Status::Unknown };
            let unfinished = Outcome {
                status,
                left_stopped: log.is_down(change),
                resumable: true,
                launched: log.launched.clone(),
                ..Outcome::default()
            };
            (change.key.clone(), log.outcome.clone().unwrap_or(unfinished))
        };
        let id = Some(run.id.clone()).filter(|id| !id.is_empty());
        Self { run: id, outcomes: run.changes().map(outcome).collect(), after: None, problem: Some(problem) }
    }
}
