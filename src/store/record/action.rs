//! Records of steps and their actions.

use serde::{Deserialize, Serialize};

use super::{
    convert::{Record, records},
    kinds::Action,
    launch::{Launch, SecurityGroup, TemplateChoice},
    value::Value,
};
use crate::kinds::instance::{self, Attribute};
use crate::model;

records! {
    #[derive(Eq, PartialOrd, Ord)]
    enum Protection for model::Protection { Termination, Stop };

    struct Step for model::Step {
        action: Action, compensation: Option<Action>, keep_on_failure: bool, done: bool,
    } implied { role: Role = usual_role };

    enum Role for model::Role { Reversible, Debt, PointOfNoReturn, Gate };

    enum InstanceAction for instance::InstanceAction {
        Start, Stop, ForceStop, Reboot, Terminate, SetType(name: String), SetEbsOptimized(on: bool),
        Adjust(adjustment: Adjustment), Launch(launch: Box<Launch>), AwaitChecks,
        Drain(drain: Drain), Register(targets: Vec<Registration>), AwaitHealthy(targets: Vec<Registration>),
        SetEna(on: bool), AwaitReboot, Group(name: String, action: Box<GroupAction>),
        ModifyVolume(change: Box<VolumeChange>), Snapshot(set: Box<SnapshotSet>),
    };

    struct VolumeChange for instance::VolumeChange {
        volume_id: String, device: String, from: VolumeSettings, to: VolumeSettings,
        previous: Option<jiff::Timestamp>,
    };
    struct VolumeSettings for instance::VolumeSettings {
        volume_type: String, size: i32, iops: Option<i32>, throughput: Option<i32>,
    };
    struct SnapshotSet for instance::SnapshotSet {
        volumes: Vec<(String, String)>, excludes_root: bool, excluded: Vec<String>,
    };

    enum GroupAction for instance::GroupAction {
        EnterStandby { seconds: u32 }, ExitStandby, SetMinSize { from: i64, to: i64 },
        SetType { template: TemplateChoice, source: i64, instance_type: String },
    };

    enum Hook for model::Hook { Before, After, Health };

    struct Drain for instance::Drain { targets: Vec<Registration>, seconds: u32 };
    struct Registration for instance::Registration {
        group: String, id: String, port: Option<i32>, zone: Option<String>, quic_server: Option<String>,
    };
}

/// The role of a step that is stored without one.
fn usual_role(step: &model::Step) -> model::Role {
    use instance::InstanceAction::{Start, Stop};
    match &step.compensation {
        _ if !step.action.writes() => model::Role::Gate,
        Some(action) if *action == Start => model::Role::Debt,
        Some(action) if *action != Stop => model::Role::Reversible,
        _ => model::Role::PointOfNoReturn,
    }
}

/// Format 1 has a variant for each of the first attributes. Later ones are stored as `Set`.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Adjustment {
    Groups { interface: Option<String>, groups: Vec<SecurityGroup> },
    SourceDestCheck { interface: Option<String>, on: bool },
    Profile(Value),
    Monitoring(Value),
    Credits(Value),
    Metadata(Attribute, Value),
    Set(Attribute, Value),
    Attach { interface: String, device_index: i32 },
    Detach { interface: String },
}

impl Record for Adjustment {
    type Live = instance::Adjustment;

    fn from_live(live: &Self::Live) -> Self {
        use instance::Adjustment as Live;
        match live.clone() {
            Live::Groups { interface, groups } => {
                Self::Groups { interface, groups: Record::from_live(&groups) }
            }
            Live::SourceDestCheck { interface, on } => Self::SourceDestCheck { interface, on },
            Live::Attach { interface, device_index } => Self::Attach { interface, device_index },
            Live::Detach { interface } => Self::Detach { interface },
            Live::Set(attribute, value) => match (attribute, Value::from_live(&value)) {
                (Attribute::Profile, value) => Self::Profile(value),
                (Attribute::Monitoring, value) => Self::Monitoring(value),
                (Attribute::Credits, value) => Self::Credits(value),
                (_, value) if attribute.is_metadata() => Self::Metadata(attribute, value),
                (_, value) => Self::Set(attribute, value),
            },
        }
    }

    fn into_live(self) -> Self::Live {
        use instance::Adjustment as Live;
        let set = |attribute: Attribute, value: Value| {
            Live::Set(attribute, attribute.row().value_type.convert(value.into_live()))
        };
        match self {
            Self::Groups { interface, groups } => Live::Groups { interface, groups: groups.into_live() },
            Self::SourceDestCheck { interface, on } => Live::SourceDestCheck { interface, on },
            Self::Attach { interface, device_index } => Live::Attach { interface, device_index },
            Self::Detach { interface } => Live::Detach { interface },
            Self::Profile(value) => set(Attribute::Profile, value),
            Self::Monitoring(value) => set(Attribute::Monitoring, value),
            Self::Credits(value) => set(Attribute::Credits, value),
            Self::Metadata(attribute, value) | Self::Set(attribute, value) => set(attribute, value),
        }
    }
}
