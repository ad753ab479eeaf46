//! What can be done to an instance, and how the runner treats each action.
#![deny(clippy::wildcard_enum_match_arm)]

use std::{fmt, time::Duration};

use crate::kinds::instance::{
    Attribute, Drain, GroupAction, GroupField, Launch, Registration, SecurityGroup, SnapshotSet,
    VolumeChange, groups_value,
};
use crate::model::{Action, Field, Outage, Overdue, Policy, Repeat, Value};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum InstanceAction {
    Start,
    Stop,
    ForceStop,
    Reboot,
    Terminate,
    SetType(String),
    SetEbsOptimized(bool),
    SetEna(bool),
    Adjust(Adjustment),
    Launch(Box<Launch>),
    AwaitChecks,
    /// Gives a reboot time to happen.
    AwaitReboot,
    /// Deregisters the targets, and waits until their requests have ended.
    Drain(Drain),
    Register(Vec<Registration>),
    AwaitHealthy(Vec<Registration>),
    /// On its Auto Scaling group, which has this name.
    Group(String, Box<GroupAction>),
    /// Waits until the new settings can be used. EC2 then goes on optimizing.
    ModifyVolume(Box<VolumeChange>),
    Snapshot(Box<SnapshotSet>),
}

impl InstanceAction {
    pub fn policy(&self) -> Policy {
        let in_turn = || Policy { is_refused_while_busy: true, ..Policy::SETTING };
        let starting = || Policy { timeout: |it| it.start, usual_seconds: 20, ..in_turn() };
        let stopping = |words| Policy {
            timeout: |it| it.stop,
            overdue: Overdue::MayFinish(words),
            usual_seconds: 45,
            ..in_turn()
        };
        match self {
            Self::Start => Policy { outage: Outage::Ends, ..starting() },
            Self::Launch(_) => starting(),
            Self::Stop => Policy {
                outage: Outage::Begins,
                force: Some(Self::ForceStop.into()),
                ..stopping("the stop is")
            },
            Self::ForceStop => stopping("the force stop is"),
            Self::Terminate => Policy { is_undoable: false, ..stopping("the terminate is") },
            Self::Reboot => Policy { repeat: Repeat::Never, is_undoable: false, ..in_turn() },
            Self::SetType(_) | Self::SetEbsOptimized(_) | Self::SetEna(_) => {
                Policy { outage: Outage::Required, ..in_turn() }
            }
            Self::Adjust(_) => Policy::SETTING,
            Self::AwaitChecks => Policy {
                timeout: |it| it.checks,
                overdue: Overdue::Failed("its status checks did not pass in"),
                usual_seconds: 120,
                writes: false,
                is_undoable: false,
                ..Policy::SETTING
            },
            Self::AwaitReboot => Policy {
                timeout: |it| it.reboot.saturating_add(it.checks),
                usual_seconds: 60,
                ..Self::AwaitChecks.policy()
            },
            Self::Group(_, action) => action.policy(),
            Self::ModifyVolume(change) => change.policy(),
            Self::Snapshot(_) => SnapshotSet::policy(),
            Self::Drain(drain) => Policy {
                is_undoable: false,
                // A deregistration delay is an hour at most.
                timeout: |_| Duration::from_mins(65),
                overdue: Overdue::Failed("it was still draining after"),
                usual_seconds: drain.seconds.into(),
                is_interruptible: true,
                is_atomic: Registration::groups(&drain.targets).len() == 1,
                ..Policy::SETTING
            },
            Self::Register(targets) => Policy {
                is_atomic: Registration::groups(targets).len() == 1,
                is_undoable: false,
                ..in_turn()
            },
            Self::AwaitHealthy(_) => Policy {
                overdue: Overdue::Failed("it did not turn healthy behind its load balancer in"),
                usual_seconds: 30,
                ..Self::AwaitChecks.policy()
            },
        }
    }

    /// The one value that it sets, if that is all that it does.
    pub fn value(&self) -> Option<(Field, Value)> {
        match self {
            Self::SetType(name) => Some((Field::InstanceType, name.as_str().into())),
            Self::SetEbsOptimized(on) => Some((Field::EbsOptimized, (*on).into())),
            Self::SetEna(on) => Some((Field::EnaSupport, (*on).into())),
            Self::Adjust(adjustment) => Some(adjustment.value()),
            Self::Group(group, action) => {
                let GroupAction::SetType { instance_type, .. } = &**action else { return None };
                Some((GroupField::InstanceType.of(group), instance_type.as_str().into()))
            }
            Self::Start | Self::Stop | Self::ForceStop | Self::Reboot | Self::Terminate => None,
            Self::Launch(_)
            | Self::AwaitChecks
            | Self::AwaitReboot
            | Self::Drain(_)
            | Self::Register(_)
            | Self::ModifyVolume(_)
            | Self::Snapshot(_)
            | Self::AwaitHealthy(_) => None,
        }
    }

    /// Whether it changes the power state.
    pub fn is_power(&self) -> bool {
        matches!(
            self,
            Self::Start | Self::Stop | Self::ForceStop | Self::Reboot | Self::Terminate | Self::Launch(_)
        )
    }

    pub fn of_group(&self) -> Option<(&str, &GroupAction)> {
        if let Self::Group(group, action) = self { Some((group, action)) } else { None }
    }

    pub fn of_volume(&self) -> Option<&VolumeChange> {
        if let Self::ModifyVolume(change) = self { Some(change) } else { None }
    }

    pub fn of_snapshots(&self) -> Option<&SnapshotSet> {
        if let Self::Snapshot(set) = self { Some(set) } else { None }
    }

    /// The load balancer targets that it is about.
    pub fn targets(&self) -> &[Registration] {
        if let Self::Drain(Drain { targets, .. }) | Self::Register(targets) | Self::AwaitHealthy(targets) =
            self
        {
            targets
        } else {
            &[]
        }
    }
}

impl From<InstanceAction> for Action {
    fn from(action: InstanceAction) -> Self {
        Self::Instance(action)
    }
}

impl PartialEq<InstanceAction> for Action {
    fn eq(&self, other: &InstanceAction) -> bool {
        self.of_instance() == Some(other)
    }
}

impl fmt::Display for InstanceAction {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Start => out.write_str("start"),
            Self::Stop => out.write_str("stop"),
            Self::ForceStop => out.write_str("force stop"),
            Self::Reboot => out.write_str("reboot"),
            Self::Terminate => out.write_str("terminate"),
            Self::SetType(name) => write!(out, "change type to {name}"),
            Self::SetEbsOptimized(on) => {
                write!(out, "turn EBS optimisation {}", if *on { "on" } else { "off" })
            }
            Self::Adjust(adjustment) => adjustment.fmt(out),
            Self::SetEna(on) => write!(out, "turn ENA {}", if *on { "on" } else { "off" }),
            Self::Group(group, action) => out.write_str(&action.describe(group)),
            Self::ModifyVolume(change) => change.fmt(out),
            Self::Snapshot(set) => set.fmt(out),
            Self::AwaitReboot => out.write_str("await the reboot"),
            Self::Launch(_) => out.write_str("launch"),
            Self::AwaitChecks => out.write_str("await status checks"),
            Self::Drain(drain) => write!(out, "drain from {}", Registration::group_names(&drain.targets)),
            Self::Register(targets) => write!(out, "register in {}", Registration::group_names(targets)),
            Self::AwaitHealthy(_) => out.write_str("await target health"),
        }
    }
}

/// One write to a setting. `interface` is the primary one, named only where there are several.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Adjustment {
    Groups {
        interface: Option<String>,
        groups: Vec<SecurityGroup>,
    },
    SourceDestCheck {
        interface: Option<String>,
        on: bool,
    },
    /// For any other attribute.
    Set(Attribute, Value),
    Attach {
        interface: String,
        device_index: i32,
    },
    Detach {
        interface: String,
    },
}

impl Adjustment {
    /// For any attribute but the groups, whose names must be resolved first.
    pub fn of(attribute: Attribute, value: Value, interface: Option<String>) -> Self {
        match (attribute, value) {
            (Attribute::SourceDestCheck, Value::Flag(on)) => Self::SourceDestCheck { interface, on },
            (attribute, value) => Self::Set(attribute, value),
        }
    }

    /// What a read shows once it has taken effect.
    pub fn value(&self) -> (Field, Value) {
        let (attribute, value) = match self {
            Self::Attach { interface, .. } => return (Field::Interface(interface.clone()), true.into()),
            Self::Detach { interface } => return (Field::Interface(interface.clone()), false.into()),
            Self::Groups { groups, .. } => (Attribute::SecurityGroups, groups_value(groups)),
            Self::SourceDestCheck { on, .. } => (Attribute::SourceDestCheck, (*on).into()),
            Self::Set(attribute, value) => (*attribute, value.clone()),
        };
        (Field::Attribute(attribute), value)
    }
}

impl fmt::Display for Adjustment {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, self.value()) {
            (Self::Attach { interface, .. }, _) => write!(out, "attach {interface}"),
            (Self::Detach { interface }, _) => write!(out, "detach {interface}"),
            (_, (field, Value::Flag(on))) => write!(out, "turn {field} {}", if on { "on" } else { "off" }),
            (_, (field, Value::Absent)) => write!(out, "remove {field}"),
            (_, (field, _)) => write!(out, "set {field}"),
        }
    }
}

impl From<Adjustment> for Action {
    fn from(adjustment: Adjustment) -> Self {
        InstanceAction::Adjust(adjustment).into()
    }
}
