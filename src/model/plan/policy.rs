//! The rules for sending an action and waiting for it, as one row for each action.

use std::time::Duration;

use crate::kinds::batch::BatchWrite;
use crate::model::{Action, Timeouts};

pub struct Policy {
    /// How long AWS gets to finish it.
    pub timeout: fn(&Timeouts) -> Duration,
    pub overdue: Overdue,
    /// For the estimate in a preview. It is an assumption, not a measurement.
    pub usual_seconds: u64,
    pub outage: Outage,
    pub repeat: Repeat,
    /// AWS refuses it until whatever is under way has finished.
    pub waits_its_turn: bool,
    /// It is over at once and takes nothing down, so running the command again costs little.
    pub is_cheap: bool,
    /// If set, an interrupted run waits only this long, and leaves AWS to finish it.
    pub grace: Option<Duration>,
    /// The harsher action to offer when this one is stuck.
    pub force: Option<Action>,
}

/// What it means when an action has outlasted its time-out.
pub enum Overdue {
    /// With the words that come before the time-out in the message.
    Failed(&'static str),
    /// AWS may still finish it. With the words that come before "not finished".
    MayFinish(&'static str),
}

/// How an action relates to an outage that refit makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outage {
    Unrelated,
    Begins,
    /// AWS allows it only during one.
    Required,
    Ends,
}

/// When a write that may have taken effect can be sent again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repeat {
    AtOnce,
    /// Once reads have had time to show the first one.
    AfterLag,
    Never,
}

/// A setting takes effect at once, and only the read that shows it can lag.
const SETTING: Policy = Policy {
    timeout: |_| Duration::from_mins(1),
    overdue: Overdue::Failed("AWS accepted it, but does not show it after"),
    usual_seconds: 1,
    outage: Outage::Unrelated,
    repeat: Repeat::AtOnce,
    waits_its_turn: false,
    is_cheap: false,
    grace: None,
    force: None,
};

impl Policy {
    pub(crate) fn of(action: &Action) -> Self {
        let in_turn = || Self { waits_its_turn: true, ..SETTING };
        let starting = || Self { timeout: |it| it.start, usual_seconds: 20, ..in_turn() };
        let stopping = |words| Self {
            timeout: |it| it.stop,
            overdue: Overdue::MayFinish(words),
            usual_seconds: 45,
            ..in_turn()
        };
        match action {
            Action::Start => Self { outage: Outage::Ends, ..starting() },
            Action::Launch(_) => starting(),
            Action::Stop => {
                Self { outage: Outage::Begins, force: Some(Action::ForceStop), ..stopping("the stop is") }
            }
            Action::ForceStop => stopping("the force stop is"),
            Action::Terminate => stopping("the terminate is"),
            Action::Reboot => Self { repeat: Repeat::Never, ..in_turn() },
            Action::SetType(_) | Action::SetEbsOptimized(_) => Self { outage: Outage::Required, ..in_turn() },
            Action::SetProtection(..) | Action::SetTags(_) | Action::RemoveTags(_) => {
                Self { is_cheap: true, ..SETTING }
            }
            Action::Adjust(_) => SETTING,
            Action::AwaitChecks => Self {
                timeout: |it| it.checks,
                overdue: Overdue::Failed("its status checks did not pass in"),
                usual_seconds: 120,
                ..SETTING
            },
            Action::Stack(_) => {
                Self { timeout: |it| it.stack, overdue: Overdue::MayFinish("CloudFormation has"), ..SETTING }
            }
            Action::Batch(write) => Self {
                timeout: |it| it.batch,
                overdue: Overdue::MayFinish("Batch is"),
                usual_seconds: 30,
                // A second update can replace the environment's instances a second time.
                repeat: if matches!(write, BatchWrite::Update(_)) {
                    Repeat::AfterLag
                } else {
                    Repeat::AtOnce
                },
                grace: Some(Duration::from_secs(30)),
                ..in_turn()
            },
        }
    }
}
