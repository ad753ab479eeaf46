//! A step of a change: an action, what reverses it, and what it means to the runner.

use crate::model::Action;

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
    pub fn reversible(action: impl Into<Action>, compensation: impl Into<Action>) -> Self {
        Self { compensation: Some(compensation.into()), role: Role::Reversible, ..Self::one_way(action) }
    }

    pub fn one_way(action: impl Into<Action>) -> Self {
        let action = action.into();
        Self { action, compensation: None, role: Role::PointOfNoReturn, keep_on_failure: false, done: false }
    }

    pub fn marked(self, role: Role) -> Self {
        Self { role, ..self }
    }

    pub fn keep_on_failure(self, keep_on_failure: bool) -> Self {
        Self { keep_on_failure, ..self }
    }

    /// The action that is owed once this step has begun, if it is a debt.
    pub fn repayment(&self) -> Option<&Action> {
        self.compensation.as_ref().filter(|_| self.role == Role::Debt)
    }
}
