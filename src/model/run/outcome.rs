//! How one change ended.

use serde::{Deserialize, Serialize};

use crate::kinds::instance::{InstanceAction, VolumeResults};
use crate::model::{Action, Change, Direction, FieldChange, Finding, Remedy, Values, once_settled};

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    #[default]
    Planned,
    Applied,
    #[strum(serialize = "rolled back")]
    RolledBack,
    Failed,
    Unknown,
    Blocked,
    Skipped,
}

impl Status {
    pub fn label(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    pub status: Status,
    pub message: Option<String>,
    pub hint: Option<Remedy>,
    /// The values that the change relied on, as read back at its end. Empty if they could not be.
    pub now: Values,
    /// Findings that came up after confirmation.
    pub findings: Vec<Finding>,
    /// From asking for the stop until it was running again.
    pub downtime_seconds: Option<u64>,
    pub new_public_ip: Option<String>,
    pub volumes: Box<VolumeResults>,
    /// The id of the instance that the change launched.
    pub launched: Option<String>,
    /// It was running, and refit did not see it running again.
    pub left_stopped: bool,
    /// What it still takes, beside a start, to put it back in service.
    pub owed: Vec<Action>,
    /// The run still holds this resource, and `resume` can carry on with it.
    pub resumable: bool,
}

impl Outcome {
    pub fn new(status: Status, message: impl Into<String>) -> Self {
        Self { status, message: Some(message.into()), ..Self::default() }
    }

    pub fn left_deregistered(&self) -> bool {
        self.owed.iter().any(|it| matches!(it.of_instance(), Some(InstanceAction::Register(_))))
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
