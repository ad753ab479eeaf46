//! The fields of a volume that refit can change, and the two writes: a modification, and snapshots.

use std::{fmt, time::Duration};

use jiff::Timestamp;
use strum::IntoEnumIterator;

use super::{VolumeLimits, VolumeSettings};
use crate::model::{Field, Overdue, Policy, Repeat, Value, ValueType, Values, phrase::listed};

/// Stands for the root device in an edit, since its name differs from image to image.
pub const ROOT_DEVICE: &str = "root";

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::EnumIter, strum::EnumString, strum::Display,
)]
#[strum(serialize_all = "lowercase")]
pub enum VolumeField {
    Type,
    Size,
    Iops,
    Throughput,
}

impl VolumeField {
    pub fn of(self, device: &str) -> Field {
        Field::Volume(device.into(), self)
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Type => "type",
            Self::Size => "size",
            Self::Iops => "IOPS",
            Self::Throughput => "throughput",
        }
    }

    pub fn value_type(self) -> ValueType {
        if self == Self::Type { ValueType::Choice(&VolumeLimits::NAMES) } else { ValueType::Number }
    }

    /// `Absent` for a speed that the volume's type does not let one choose.
    pub fn value(self, settings: &VolumeSettings) -> Value {
        let number = |it: Option<i32>| it.map_or(Value::Absent, |it| Value::Number(it.into()));
        match self {
            Self::Type => settings.volume_type.as_str().into(),
            Self::Size => number(Some(settings.size)),
            Self::Iops => number(settings.iops),
            Self::Throughput => number(settings.throughput),
        }
    }

    /// The fields of an edit that asks for those of these that are given.
    pub fn given(
        device: &str,
        volume_type: Option<String>,
        [size, iops, throughput]: [Option<i32>; 3],
    ) -> Values {
        let number = |it: Option<i32>| it.map(|it| Value::Number(it.into()));
        let values = [volume_type.map(Value::Text), number(size), number(iops), number(throughput)];
        Self::iter().zip(values).filter_map(|(field, value)| Some((field.of(device), value?))).collect()
    }
}

impl VolumeSettings {
    pub fn values(&self, device: &str) -> Values {
        VolumeField::iter().map(|field| (field.of(device), field.value(self))).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct VolumeChange {
    pub volume_id: String,
    pub device: String,
    pub from: VolumeSettings,
    pub to: VolumeSettings,
    /// When the volume's latest modification began. That one, or an earlier one, may have had the same target.
    pub previous: Option<Timestamp>,
}

impl VolumeChange {
    pub fn grows(&self) -> bool {
        self.to.size > self.from.size
    }

    pub fn policy(&self) -> Policy {
        Policy {
            timeout: |_| Duration::from_mins(30),
            overdue: Overdue::MayFinish("the modification is"),
            usual_seconds: 10,
            // The call has no client token, and a second one would use up one of the day's modifications.
            repeat: Repeat::AfterLag,
            reads_first: true,
            is_undoable: self.to != VolumeSettings { size: self.to.size, ..self.from.clone() },
            grace: Some(Duration::from_secs(30)),
            ..Policy::SETTING
        }
    }
}

impl fmt::Display for VolumeChange {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "modify {}", self.device)
    }
}

/// Snapshots of some of an instance's volumes, all of one moment.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SnapshotSet {
    /// Each with its device, and then its id.
    pub volumes: Vec<(String, String)>,
    /// EC2 is told which volumes to leave out, and has a flag of its own for the root.
    pub excludes_root: bool,
    pub excluded: Vec<String>,
}

impl SnapshotSet {
    /// The tag that holds the run's id. The call has no client token, so this is how a lost reply is made up for.
    pub const RUN_TAG: &str = "refit:run";
    pub const INSTANCE_TAG: &str = "refit:instance";

    pub fn policy() -> Policy {
        Policy {
            usual_seconds: 2,
            repeat: Repeat::AfterLag,
            reads_first: true,
            is_undoable: false,
            ..Policy::SETTING
        }
    }
}

impl fmt::Display for SnapshotSet {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "snapshot {}", listed(self.volumes.iter().map(|(device, _)| device.as_str())))
    }
}

/// What a change leaves the operator to know about its volumes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct VolumeResults {
    pub snapshots: Vec<TakenSnapshot>,
    /// What to run in the instance, so that it uses the room that its volumes have gained.
    pub guest_commands: Vec<String>,
}

/// A snapshot that a run took.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct TakenSnapshot {
    pub snapshot_id: String,
    pub volume_id: String,
    pub device_name: String,
}
