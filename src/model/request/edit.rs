//! What is asked of one resource. A setting that is `None` is left untouched.

use std::collections::BTreeMap;

use crate::kinds::{instance::State, stack::StackEdit};
use crate::model::{Field, FieldChange, Finding, Protection, TagEdit, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Power {
    Start,
    Stop,
    Reboot,
    Terminate,
}

impl Power {
    pub const ALL: [Self; 4] = [Self::Start, Self::Stop, Self::Reboot, Self::Terminate];

    pub fn verb(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Stop => "stop",
            Self::Reboot => "reboot",
            Self::Terminate => "terminate",
        }
    }

    pub fn leads_to(self) -> Value {
        match self {
            Self::Start => State::Running.into(),
            Self::Stop => State::Stopped.into(),
            Self::Reboot => Value::rebooted(),
            Self::Terminate => State::Terminated.into(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Edit {
    pub instance_type: Option<String>,
    pub ebs_optimized: Option<bool>,
    pub power: Option<Power>,
    pub protection: BTreeMap<Protection, bool>,
    pub tags: TagEdit,
    pub stack: StackEdit,
    /// Every field that has no place of its own above.
    pub settings: BTreeMap<Field, Value>,
    pub undoing: Option<Undoing>,
}

impl Edit {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Its removal instead, for which only a protection to lift still matters.
    pub fn into_removal(mut self) -> Self {
        self.protection.retain(|_, on| !*on);
        Self { power: Some(Power::Terminate), protection: self.protection, ..Self::default() }
    }

    pub fn removes(&self) -> bool {
        self.power == Some(Power::Terminate)
    }

    /// A start and nothing else, which nothing may stand in the way of.
    pub fn is_plain_start(&self) -> bool {
        *self == Self { power: Some(Power::Start), ..Self::default() }
    }

    /// Asks for `field` to have `value`.
    pub fn set(&mut self, field: &Field, value: &Value) {
        match field {
            Field::InstanceType => self.instance_type = value.text().map(str::to_owned),
            Field::EbsOptimized => self.ebs_optimized = value.flag(),
            Field::State => self.power = Power::ALL.into_iter().find(|power| power.leads_to() == *value),
            Field::Protection(which) => self.protection.extend(value.flag().map(|on| (*which, on))),
            Field::Stack(field) => self.stack.set(field, value),
            Field::Tag(key) => match value.text() {
                Some(text) => self.tags.set.extend([(key.clone(), text.to_owned())]),
                None => self.tags.remove.extend([key.clone()]),
            },
            _ => self.settings.extend([(field.clone(), value.clone())]),
        }
    }

    /// What [`Self::set`] asked for.
    pub fn get(&self, field: &Field) -> Option<Value> {
        match field {
            Field::InstanceType => self.instance_type.as_deref().map(Value::from),
            Field::EbsOptimized => self.ebs_optimized.map(Value::from),
            Field::State => self.power.map(Power::leads_to),
            Field::Protection(which) => self.protection.get(which).copied().map(Value::from),
            Field::Stack(field) => self.stack.get(field),
            Field::Tag(key) if self.tags.remove.contains(key) => Some(Value::Absent),
            Field::Tag(key) => self.tags.set.get(key).map(|text| text.as_str().into()),
            _ => self.settings.get(field).cloned(),
        }
    }

    /// Each field that [`Self::get`] has a value for, but those of a stack.
    pub fn values(&self) -> Vec<(Field, Value)> {
        let mut values = Vec::new();
        values.extend(self.instance_type.as_deref().map(|name| (Field::InstanceType, name.into())));
        values.extend(self.ebs_optimized.map(|on| (Field::EbsOptimized, on.into())));
        values.extend(self.power.map(|power| (Field::State, power.leads_to())));
        values.extend(self.protection.iter().map(|(which, on)| (Field::Protection(*which), (*on).into())));
        values
            .extend(self.tags.set.iter().map(|(key, text)| (Field::Tag(key.clone()), text.as_str().into())));
        values.extend(self.tags.remove.iter().map(|key| (Field::Tag(key.clone()), Value::Absent)));
        values.extend(self.settings.clone());
        values
    }

    /// Leaves `field` untouched again.
    pub fn unset(&mut self, field: &Field) {
        match field {
            Field::InstanceType => self.instance_type = None,
            Field::EbsOptimized => self.ebs_optimized = None,
            Field::State => self.power = None,
            Field::Protection(which) => _ = self.protection.remove(which),
            Field::Stack(field) => self.stack.unset(field),
            Field::Tag(key) => _ = (self.tags.set.remove(key), self.tags.remove.remove(key)),
            _ => _ = self.settings.remove(field),
        }
    }
}

/// What an edit reverses, so that its plan can tell when somebody has been there since.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Undoing {
    pub changed: Vec<FieldChange>,
    /// What cannot come back.
    pub lost: Vec<Finding>,
}
