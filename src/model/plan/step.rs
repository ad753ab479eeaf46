//! The units of work in a change: what to do, and what reverses it.

use std::{collections::BTreeSet, fmt};

use crate::kinds::{
    batch::BatchWrite,
    instance::{Adjustment, Launch},
    stack::StackAction,
};
use crate::model::{Outage, Policy, Protection, Tags, delimited};

/// Each action implies one write, and the condition that means it has settled.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    Start,
    Stop,
    ForceStop,
    Reboot,
    Terminate,
    SetType(String),
    SetEbsOptimized(bool),
    SetProtection(Protection, bool),
    SetTags(Tags),
    RemoveTags(BTreeSet<String>),
    Batch(BatchWrite),
    Stack(Box<StackAction>),
    Adjust(Adjustment),
    Launch(Box<Launch>),
    /// The one action that writes nothing.
    AwaitChecks,
}

impl From<StackAction> for Action {
    fn from(action: StackAction) -> Self {
        Self::Stack(Box::new(action))
    }
}

impl Action {
    pub fn of_stack(&self) -> Option<&StackAction> {
        if let Self::Stack(action) = self { Some(action) } else { None }
    }

    pub fn writes(&self) -> bool {
        *self != Self::AwaitChecks
    }

    pub fn policy(&self) -> Policy {
        Policy::of(self)
    }

    /// Whether it changes an instance's power state.
    pub fn is_power(&self) -> bool {
        matches!(
            self,
            Self::Start | Self::Stop | Self::ForceStop | Self::Reboot | Self::Terminate | Self::Launch(_)
        )
    }

    pub fn needs_outage(&self) -> bool {
        self.policy().outage == Outage::Required
    }
}

impl fmt::Display for Action {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let switch = |on: &bool| if *on { "on" } else { "off" };
        let keys = |keys: Vec<&str>| match keys.as_slice() {
            [key] => format!("tag {}", delimited(key)),
            _ => format!("{} tags", keys.len()),
        };
        match self {
            Self::Start => out.write_str("start"),
            Self::Stop => out.write_str("stop"),
            Self::ForceStop => out.write_str("force stop"),
            Self::Reboot => out.write_str("reboot"),
            Self::Terminate => out.write_str("terminate"),
            Self::SetType(name) => write!(out, "change type to {name}"),
            Self::SetEbsOptimized(on) => write!(out, "turn EBS optimisation {}", switch(on)),
            Self::SetProtection(which, on) => write!(out, "turn {} {}", which.label(), switch(on)),
            Self::SetTags(tags) => write!(out, "set {}", keys(tags.keys().map(String::as_str).collect())),
            Self::RemoveTags(tags) => {
                write!(out, "remove {}", keys(tags.iter().map(String::as_str).collect()))
            }
            Self::Batch(write) => write.fmt(out),
            Self::Stack(action) => action.fmt(out),
            Self::Adjust(adjustment) => adjustment.fmt(out),
            Self::Launch(_) => out.write_str("launch"),
            Self::AwaitChecks => out.write_str("await status checks"),
        }
    }
}

/// What a step means to the runner.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// A failure or an interrupt rolls it back.
    #[default]
    Reversible,
    /// It takes the resource out of service. Its compensation is owed, whatever else happens.
    Debt,
    /// After it, an interrupted change is finished: going back is impossible, or needs a second outage.
    PointOfNoReturn,
    /// It writes nothing, and waits until the resource is in service. The rollout waits with it.
    Gate,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub action: Action,
    /// The action that reverses it.
    pub compensation: Option<Action>,
    pub role: Role,
    /// If this step fails, the steps before it are not rolled back.
    pub keep_on_failure: bool,
    /// In a resumed change: the cloud already shows it, so only its compensation can still run.
    pub done: bool,
}

impl Step {
    pub fn reversible(action: Action, compensation: Action) -> Self {
        Self { compensation: Some(compensation), role: Role::Reversible, ..Self::one_way(action) }
    }

    pub fn one_way(action: Action) -> Self {
        Self { action, compensation: None, role: Role::PointOfNoReturn, keep_on_failure: false, done: false }
    }

    pub fn marked(self, role: Role) -> Self {
        Self { role, ..self }
    }

    pub fn keeping(self, keep_on_failure: bool) -> Self {
        Self { keep_on_failure, ..self }
    }

    /// The action that is owed once this step has begun, if it is a debt.
    pub fn repayment(&self) -> Option<&Action> {
        self.compensation.as_ref().filter(|_| self.role == Role::Debt)
    }
}
