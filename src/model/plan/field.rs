//! The settings that refit can change. Each kind has a table of its own ones.
#![deny(clippy::wildcard_enum_match_arm)]

use std::fmt;

use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

use crate::kinds::{
    batch::BatchSetting,
    instance::{Attribute, GroupField, Registration, VolumeField},
    stack::StackField,
};
use crate::model::{Power, Value, ValueType, delimited};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Protection {
    Termination,
    Stop,
}

impl Protection {
    pub const BOTH: [Self; 2] = [Self::Termination, Self::Stop];

    pub fn label(self) -> &'static str {
        match self {
            Self::Termination => "termination protection",
            Self::Stop => "stop protection",
        }
    }
}

/// Variants are in the order in which a diff lists them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::EnumIter)]
#[serde(into = "String", try_from = "String")]
pub enum Field {
    InstanceType,
    EbsOptimized,
    #[strum(disabled)]
    EnaSupport,
    State,
    #[strum(disabled)]
    Protection(Protection),
    #[strum(disabled)]
    Batch(BatchSetting),
    #[strum(disabled)]
    Stack(StackField),
    #[strum(disabled)]
    Attribute(Attribute),
    /// Whether this network interface is attached.
    #[strum(disabled)]
    Interface(String),
    /// Of the volume at this device.
    #[strum(disabled)]
    Volume(Box<str>, VolumeField),
    /// Whether this target is registered with its load balancer.
    #[strum(disabled)]
    Target(Box<Registration>),
    /// Of the instance's Auto Scaling group, which has this name.
    #[strum(disabled)]
    Group(GroupField, Box<str>),
    #[strum(disabled)]
    Tag(String),
}

impl Field {
    pub fn value_type(&self) -> ValueType {
        match self {
            Self::InstanceType | Self::State | Self::Tag(_) => ValueType::Text,
            Self::EbsOptimized
            | Self::EnaSupport
            | Self::Protection(_)
            | Self::Interface(_)
            | Self::Target(_) => ValueType::Flag,
            Self::Group(field, _) => field.value_type(),
            Self::Volume(_, field) => field.value_type(),
            Self::Batch(setting) => setting.value_type(),
            Self::Stack(field) => field.value_type(),
            Self::Attribute(attribute) => attribute.row().value_type,
        }
    }

    /// The value as people read it, with its unit if the field has one.
    pub fn show(&self, value: &Value) -> String {
        let unit =
            [(VolumeField::Size, " GiB"), (VolumeField::Throughput, " MiB/s")].into_iter().find(|(it, _)| {
                matches!(self, Self::Volume(_, field) if field == it) && value.number().is_some()
            });
        format!("{value}{}", unit.map_or("", |(_, unit)| unit))
    }

    /// What a run's summary calls it when this field becomes `after`.
    pub fn verb(&self, after: &Value) -> &'static str {
        match self {
            Self::InstanceType | Self::EbsOptimized | Self::EnaSupport => "resize",
            Self::Group(GroupField::InstanceType, _) => "resize",
            Self::Batch(BatchSetting::State) if after.text() == Some("ENABLED") => "enable",
            Self::Batch(BatchSetting::State) => "disable",
            Self::Stack(StackField::ChangeSet(_)) if *after == Value::Absent => "discard a change set of",
            Self::Stack(StackField::ChangeSet(_)) if after.text() == Some(StackField::WAITING) => "propose",
            Self::Batch(_) | Self::Stack(_) => "update",
            Self::Volume(..) => "change a volume of",
            Self::Tag(_) => "tag",
            Self::Target(_) | Self::Group(..) => "restore",
            Self::Attribute(_) | Self::Interface(_) => "configure",
            Self::Protection(_) if after.flag() == Some(true) => "protect",
            Self::Protection(_) => "unprotect",
            Self::State => Power::leading_to(after).map_or("change", Power::verb),
        }
    }
}

impl fmt::Display for Field {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InstanceType => out.write_str("type"),
            Self::EbsOptimized => out.write_str("EBS optimised"),
            Self::EnaSupport => out.write_str("ENA"),
            Self::Group(field, group) => write!(out, "{} {group}", field.label()),
            Self::Volume(device, field) => write!(out, "{device} {}", field.label()),
            Self::State => out.write_str("state"),
            Self::Protection(protection) => out.write_str(protection.label()),
            Self::Batch(setting) => out.write_str(setting.label()),
            Self::Stack(field) => field.fmt(out),
            Self::Attribute(attribute) => out.write_str(attribute.row().label),
            Self::Interface(id) => write!(out, "{id} attached"),
            Self::Target(target) => write!(out, "registered in {}", target.label()),
            Self::Tag(key) => write!(out, "tag {}", delimited(key)),
        }
    }
}

/// The name in JSON and in the journal.
impl From<Field> for String {
    fn from(field: Field) -> Self {
        match field {
            Field::InstanceType => "instance_type".into(),
            Field::EbsOptimized => "ebs_optimized".into(),
            Field::EnaSupport => "ena_support".into(),
            Field::Group(field, group) => format!("{}{group}", field.prefix()),
            Field::Volume(device, field) => format!("volumes.{device}.{field}"),
            Field::State => "state".into(),
            Field::Protection(Protection::Termination) => "termination_protection".into(),
            Field::Protection(Protection::Stop) => "stop_protection".into(),
            Field::Batch(setting) => setting.name().into(),
            Field::Stack(field) => field.name(),
            Field::Attribute(attribute) => attribute.row().key.into(),
            Field::Interface(id) => format!("network.interfaces.{id}"),
            Field::Target(target) => format!("targets.{target}"),
            Field::Tag(key) => format!("tags.{key}"),
        }
    }
}

impl TryFrom<String> for Field {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        if let Some(key) = name.strip_prefix("tags.") {
            return Ok(Self::Tag(key.to_owned()));
        }
        if let Some(field) = StackField::named(&name) {
            return Ok(Self::Stack(field));
        }
        if let Some(id) = name.strip_prefix("network.interfaces.") {
            return Ok(Self::Interface(id.to_owned()));
        }
        if let Some((device, field)) = name.strip_prefix("volumes.").and_then(|it| it.rsplit_once('.'))
            && let Ok(field) = field.parse()
        {
            return Ok(Self::Volume(device.into(), field));
        }
        if let Some(target) = name.strip_prefix("targets.") {
            return Ok(Self::Target(Box::new(target.parse()?)));
        }
        if let Some((field, group)) =
            GroupField::iter().find_map(|it| Some((it, name.strip_prefix(it.prefix())?)))
        {
            return Ok(Self::Group(field, group.into()));
        }
        let known = Self::iter()
            .chain([Self::EnaSupport])
            .chain(Protection::BOTH.map(Self::Protection))
            .chain(Attribute::iter().map(Self::Attribute))
            .chain(BatchSetting::iter().map(Self::Batch))
            .find(|field| String::from(field.clone()) == name);
        known.ok_or_else(|| format!("unknown field {name}"))
    }
}
