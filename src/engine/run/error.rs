//! Why a step did not succeed.

use std::{fmt, time::Duration};

use crate::model::{Action, AwsError, Overdue, phrase::span};

#[derive(Clone, Debug)]
pub(super) enum StepError {
    /// AWS said no, or the action went wrong.
    Refused(Action, String),
    /// What the step found is not what was confirmed.
    Stale(String),
    /// Somebody else has changed the resource, so refit leaves it to them.
    Overtaken(String),
    /// The run was interrupted, or its journal cannot be written.
    Halted(&'static str),
    /// refit cannot get through to AWS.
    Unreachable(AwsError),
    /// AWS answers, but will not show how the action went.
    Unreadable(AwsError),
    /// It was accepted, and is still not finished after this long.
    Stuck(Action, Duration),
}

pub(super) struct FailedStep {
    pub error: StepError,
    /// False only if no try can have had any effect.
    pub may_have_acted: bool,
}

impl StepError {
    pub fn of_read(error: AwsError) -> Self {
        if error.is_loss_of_contact() { Self::Unreachable(error) } else { Self::Unreadable(error) }
    }

    pub fn may_have_acted(self, may_have_acted: bool) -> FailedStep {
        FailedStep { error: self, may_have_acted }
    }

    /// Whether the resource may yet change by itself, or may have changed unseen.
    pub fn leaves_doubt(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::Unreadable(_) | Self::Stuck(..))
    }

    /// Without the action, for a line that names it already.
    pub fn cause(&self) -> String {
        match self {
            Self::Refused(_, cause) | Self::Stale(cause) | Self::Overtaken(cause) => cause.clone(),
            Self::Halted(reason) => (*reason).to_owned(),
            Self::Unreachable(error) | Self::Unreadable(error) => error.to_string(),
            Self::Stuck(_, waited) => format!("not finished after {}", span(*waited)),
        }
    }
}

impl fmt::Display for StepError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(action, _) if action.writes() => write!(out, "could not {action}: ")?,
            Self::Stuck(action, _) => {
                if let Overdue::MayFinish(subject) = action.policy().overdue {
                    write!(out, "{subject} ")?;
                }
            }
            _ => {}
        }
        out.write_str(&self.cause())
    }
}
