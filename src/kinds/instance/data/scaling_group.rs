//! An Auto Scaling group, and what refit does to one for the sake of a member.
#![deny(clippy::wildcard_enum_match_arm)]

use std::{collections::BTreeSet, time::Duration};

use super::{InstanceAction, TemplateChoice};
use crate::model::{Action, Field, Needs, Overdue, Policy, Tags, ValueType};

#[derive(Clone, Debug, PartialEq)]
pub struct ScalingGroup {
    pub name: String,
    pub min_size: i64,
    pub desired: i64,
    pub members: Vec<GroupMember>,
    pub zones: Vec<String>,
    /// The names of its suspended processes.
    pub suspended: BTreeSet<String>,
    /// ARNs. Standby takes a member out of these.
    pub target_groups: Vec<String>,
    /// `None` for a group with a launch configuration.
    pub template: Option<TemplateChoice>,
    /// Whether the template is part of a mixed instances policy.
    pub is_mixed: bool,
    /// The templates that such a policy has for some types alone.
    pub override_templates: Vec<TemplateChoice>,
    pub tags: Tags,
}

impl ScalingGroup {
    pub fn member(&self, id: &str) -> Option<&GroupMember> {
        self.members.iter().find(|it| it.id == id)
    }

    /// How far its desired capacity can fall before it meets the minimum.
    pub fn slack(&self) -> i64 {
        self.desired.saturating_sub(self.min_size)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct GroupMember {
    pub id: String,
    pub state: Lifecycle,
    pub zone: String,
    pub instance_type: Option<String>,
    /// How much of the desired capacity it stands for.
    pub weight: i64,
}

#[derive(Clone, Debug, PartialEq, strum::EnumString, strum::Display)]
pub enum Lifecycle {
    #[strum(to_string = "Pending", serialize = "Pending:Wait", serialize = "Pending:Proceed")]
    Pending,
    InService,
    EnteringStandby,
    Standby,
    #[strum(default)]
    Other(String),
}

impl Lifecycle {
    pub fn is_standing_by(&self) -> bool {
        matches!(self, Self::EnteringStandby | Self::Standby)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::EnumIter)]
pub enum GroupField {
    /// What its launch template gives a new member.
    InstanceType,
    MinSize,
    /// Whether this member is on standby.
    Standby,
}

impl GroupField {
    pub fn of(self, group: &str) -> Field {
        Field::Group(self, group.into())
    }

    /// What comes before the group's name, in JSON and the journal.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::InstanceType => "auto_scaling.instance_type.",
            Self::MinSize => "auto_scaling.min_size.",
            Self::Standby => "auto_scaling.standby.",
        }
    }

    /// What comes before the group's name on screen.
    pub fn label(self) -> &'static str {
        match self {
            Self::InstanceType => "type of group",
            Self::MinSize => "minimum of",
            Self::Standby => "standby in",
        }
    }

    pub fn value_type(self) -> ValueType {
        match self {
            Self::InstanceType => ValueType::Text,
            Self::MinSize => ValueType::Number,
            Self::Standby => ValueType::Flag,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GroupAction {
    /// It lowers the desired capacity, so that no replacement is launched. `seconds` is the longest drain.
    EnterStandby {
        seconds: u32,
    },
    ExitStandby,
    SetMinSize {
        from: i64,
        to: i64,
    },
    /// Copies version `source` of the group's launch template with another type, and has the group use the copy.
    SetType {
        template: TemplateChoice,
        source: i64,
        instance_type: String,
    },
}

impl GroupAction {
    pub fn on(self, group: &str) -> Action {
        InstanceAction::Group(group.to_owned(), Box::new(self)).into()
    }

    pub(super) fn policy(&self) -> Policy {
        let passing = Policy { is_undoable: false, is_refused_while_busy: true, ..Policy::SETTING };
        match self {
            Self::EnterStandby { seconds } => Policy {
                // It lasts as long as a drain, which is an hour at most.
                timeout: |_| Duration::from_mins(65),
                overdue: Overdue::Failed("it was still entering standby after"),
                usual_seconds: u64::from(*seconds) + 10,
                ..passing
            },
            Self::ExitStandby => Policy {
                timeout: |it| it.checks,
                overdue: Overdue::Failed("it was not in service again after"),
                usual_seconds: 15,
                // The group replaces a member that is not healthy, often with no grace period.
                needs: Needs::Health,
                // AWS refuses it for a member that is back already, so a refusal must be checked.
                is_atomic: false,
                ..passing
            },
            // A minimum above the desired capacity would make the group launch an instance.
            Self::SetMinSize { from, to } if to > from => {
                Policy { needs: Needs::EarlierRepayments, reads_first: true, ..passing }
            }
            Self::SetMinSize { .. } => passing,
            Self::SetType { .. } => {
                Policy { needs: Needs::Health, reads_first: true, concludes_rollout: true, ..Policy::SETTING }
            }
        }
    }

    pub(super) fn describe(&self, group: &str) -> String {
        match self {
            Self::EnterStandby { .. } => format!("enter standby in {group}"),
            Self::ExitStandby => format!("exit standby in {group}"),
            Self::SetMinSize { to, .. } => format!("set the minimum of {group} to {to}"),
            Self::SetType { instance_type, .. } => format!("have {group} launch {instance_type}"),
        }
    }
}
