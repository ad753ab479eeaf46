//! How the runner sends an action and waits for it. Each action states its own policy.

use std::time::Duration;

use crate::model::{Action, Timeouts};

pub struct Policy {
    /// How long AWS gets to finish it.
    pub timeout: fn(&Timeouts) -> Duration,
    pub overdue: Overdue,
    /// For the estimate in a preview. It is an assumption, not a measurement.
    pub usual_seconds: u64,
    pub outage: Outage,
    pub repeat: Repeat,
    pub needs: Needs,
    /// Its watch is asked, just before the write, whether to send it at all.
    pub reads_first: bool,
    /// It makes the rollout's result last, so it waits for the changes before its own, and needs them to succeed.
    pub concludes_rollout: bool,
    /// False for an action that only waits.
    pub writes: bool,
    pub is_undoable: bool,
    /// AWS refuses it until whatever is under way has finished.
    pub is_refused_while_busy: bool,
    /// It is over at once and takes nothing down, so running the command again costs little.
    pub is_cheap: bool,
    /// False if it takes several calls, so that a refusal may come after part of it is done.
    pub is_atomic: bool,
    /// An interrupt ends the wait for it, since its compensation works on what is half done.
    pub is_interruptible: bool,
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

/// What must hold before an action is sent. Until then it is left out, even if it repays a debt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needs {
    Nothing,
    Running,
    /// The resource runs, and has failed none of the gates before the action.
    Health,
    /// Every debt that needs health has been repaid.
    EarlierRepayments,
}

/// When a write that may have taken effect can be sent again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repeat {
    AtOnce,
    /// Once reads have had time to show the first one.
    AfterLag,
    Never,
}

impl Policy {
    /// A setting takes effect at once, and only the read that shows it can lag.
    pub const SETTING: Self = Self {
        timeout: |_| Duration::from_mins(1),
        overdue: Overdue::Failed("AWS accepted it, but does not show it after"),
        usual_seconds: 1,
        outage: Outage::Unrelated,
        repeat: Repeat::AtOnce,
        needs: Needs::Nothing,
        reads_first: false,
        concludes_rollout: false,
        writes: true,
        is_undoable: true,
        is_refused_while_busy: false,
        is_cheap: false,
        is_atomic: true,
        is_interruptible: false,
        grace: None,
        force: None,
    };
}
