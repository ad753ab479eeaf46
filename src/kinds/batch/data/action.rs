//! What can be done to a compute environment.

use std::{fmt, time::Duration};

use crate::kinds::batch::BatchSetting;
use crate::model::{Action, Field, Overdue, Policy, Repeat, Values};

/// Batch accepts each of these at once, and shows only later whether it worked.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum BatchAction {
    /// With its settings and its tags.
    Create(Values),
    /// Only the settings that change.
    Update(Values),
    Delete,
}

impl BatchAction {
    pub fn policy(&self) -> Policy {
        Policy {
            timeout: |it| it.batch,
            overdue: Overdue::MayFinish("Batch is"),
            usual_seconds: 30,
            // A second update can replace the environment's instances a second time.
            repeat: if matches!(self, Self::Update(_)) { Repeat::AfterLag } else { Repeat::AtOnce },
            grace: Some(Duration::from_secs(30)),
            is_refused_while_busy: true,
            ..Policy::SETTING
        }
    }

    pub fn state(enabled: bool) -> Self {
        let state = if enabled { "ENABLED" } else { "DISABLED" };
        Self::Update([(Field::Batch(BatchSetting::State), state.into())].into())
    }
}

impl From<BatchAction> for Action {
    fn from(action: BatchAction) -> Self {
        Self::Batch(action)
    }
}

impl fmt::Display for BatchAction {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Create(_) => out.write_str("create"),
            Self::Delete => out.write_str("delete"),
            _ if *self == Self::state(true) => out.write_str("enable"),
            _ if *self == Self::state(false) => out.write_str("disable"),
            Self::Update(values) => match Vec::from_iter(values.keys()).as_slice() {
                [only] => write!(out, "update {only}"),
                several => write!(out, "update {} settings", several.len()),
            },
        }
    }
}
