//! What happened to one change, step by step.
//!
//! The journal stores events, and a front end receives the same events live. Both replay them
//! through [`ChangeLog::record`], so history and progress cannot disagree.

use std::time::Duration;

use jiff::Timestamp;

use crate::model::{Action, Change, Outage, Outcome, ResourceKey, Status};

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// On disk before the write is sent.
    Began(Action),
    /// EC2 has given the new instance this id.
    Launched(String),
    /// Why the step is taking longer.
    Waiting(String),
    /// A stack's event, or a line of a hook's output. It is shown and not stored.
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
    /// Where its own notes begin among the log's.
    pub first_note: usize,
}

impl StepRecord {
    fn outage(&self) -> Outage {
        self.action.policy().outage
    }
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
                let (state, in_rollback) = (StepState::Begun, self.rolling_back);
                let first_note = self.notes.len();
                self.steps.push(StepRecord {
                    action,
                    state,
                    in_rollback,
                    began: at,
                    ended: None,
                    first_note,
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

    /// Its outcome, or what can be said of it so far. `untouched` is the status if no step has begun.
    pub fn outcome_so_far(&self, change: &Change, untouched: Status) -> Outcome {
        self.outcome.clone().unwrap_or_else(|| Outcome {
            status: if self.steps.is_empty() { untouched } else { Status::Unknown },
            left_stopped: self.is_down(change),
            owed: self.unpaid(change).cloned().collect(),
            resumable: true,
            launched: self.launched.clone(),
            ..Outcome::default()
        })
    }

    /// Whether the run still holds the resource.
    pub fn is_open(&self) -> bool {
        self.outcome.as_ref().is_none_or(|outcome| outcome.resumable)
    }

    pub fn has_settled(&self, action: &Action) -> bool {
        self.steps.iter().any(|step| step.action == *action && step.state == StepState::Settled)
    }

    /// When it came back into service, unless it has been taken down since.
    fn up_again(&self) -> Option<Timestamp> {
        let mut latest = self.steps.iter().rev().take_while(|step| step.outage() != Outage::Begins);
        latest.find(|step| step.outage() == Outage::Ends && step.state == StepState::Settled)?.ended
    }

    fn first_down(&self) -> Option<Timestamp> {
        self.steps.iter().find(|step| step.outage() == Outage::Begins).map(|step| step.began)
    }

    pub fn downtime(&self) -> Option<Duration> {
        Some(self.up_again()?.duration_since(self.first_down()?).unsigned_abs())
    }

    /// Whether `action` has been done since the resource last went down or came up.
    pub fn has_settled_since_outage(&self, action: &Action) -> bool {
        let mut latest = self.steps.iter().rev().take_while(|step| !step.action.is_power());
        latest.any(|step| step.action == *action && step.state == StepState::Settled)
    }

    /// The debts that have begun and are not yet repaid, in the order in which they must be.
    pub fn open_debts<'a>(&'a self, change: &'a Change) -> impl Iterator<Item = (&'a Action, &'a Action)> {
        change.debts().rev().filter(|(incurs, repays)| {
            if repays.policy().outage == Outage::Ends {
                return self.is_down(change);
            }
            let is_repaid = |it: &StepRecord| it.action == **repays && it.state == StepState::Settled;
            self.steps.iter().rev().take_while(|it| !is_repaid(it)).any(|it| it.action == **incurs)
        })
    }

    /// The repayments that are owed beside the end of an outage, such as a registration.
    pub fn unpaid<'a>(&'a self, change: &'a Change) -> impl Iterator<Item = &'a Action> {
        self.open_debts(change).map(|(_, owed)| owed).filter(|action| action.policy().outage != Outage::Ends)
    }

    pub fn has_unpaid(&self, change: &Change) -> bool {
        self.unpaid(change).next().is_some()
    }

    /// Whether the change has taken the resource out of service, and not yet put it back.
    pub fn is_down(&self, change: &Change) -> bool {
        match &self.outcome {
            Some(outcome) => outcome.left_stopped,
            None => change.has_debt() && self.first_down().is_some() && self.up_again().is_none(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kinds::instance::InstanceAction::{Start, Stop};

    #[test]
    fn downtime_lasts_from_the_first_stop_until_the_last_start_has_settled() {
        let mut log = ChangeLog::default();
        let mut record = |second, event| {
            log.record(Timestamp::constant(second, 0), event);
            log.downtime().map(|it| it.as_secs())
        };
        for (began, downtime) in [(0, 30), (100, 130)] {
            assert_eq!(record(began, Event::Began(Stop.into())), None);
            assert_eq!(record(began + 20, Event::Began(Start.into())), None);
            assert_eq!(record(began + 30, Event::Settled), Some(downtime));
        }
    }
}
