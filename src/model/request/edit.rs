//! What is asked of one resource. A setting that is `None` is left untouched.
#![deny(clippy::wildcard_enum_match_arm)]

use std::collections::BTreeMap;

use strum::IntoEnumIterator;

use crate::kinds::{
    batch::BatchEdit,
    instance::{InstanceEdit, State},
    stack::StackEdit,
};
use crate::model::{Field, FieldChange, Finding, Protection, TagEdit, Value, Values};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::EnumIter, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Power {
    Start,
    Stop,
    Reboot,
    /// A stop and a start, which usually moves an instance to another host.
    Relocate,
    Terminate,
}

impl Power {
    pub fn verb(self) -> &'static str {
        self.into()
    }

    /// Whether it takes a running instance down and brings it back as it was.
    pub fn restarts(self) -> bool {
        matches!(self, Self::Reboot | Self::Relocate)
    }

    pub fn leading_to(state: &Value) -> Option<Self> {
        Self::iter().find(|power| power.leads_to() == *state)
    }

    pub fn leads_to(self) -> Value {
        match self {
            Self::Start => State::Running.into(),
            Self::Stop => State::Stopped.into(),
            // No read ever shows these two.
            Self::Reboot => "rebooted".into(),
            Self::Relocate => "relocated".into(),
            Self::Terminate => State::Terminated.into(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Edit {
    pub power: Option<Power>,
    pub protection: BTreeMap<Protection, bool>,
    pub tags: TagEdit,
    pub instance: InstanceEdit,
    pub stack: StackEdit,
    pub batch: BatchEdit,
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
        let value = field.value_type().convert(value.clone());
        match field {
            Field::InstanceType => self.instance.instance_type = value.text().map(str::to_owned),
            Field::EbsOptimized => self.instance.ebs_optimized = value.flag(),
            Field::Attribute(attribute) => _ = self.instance.attributes.insert(*attribute, value),
            Field::Interface(id) => {
                _ = self.instance.interfaces.insert(id.clone(), value.flag() == Some(true))
            }
            Field::EnaSupport | Field::Target(_) | Field::Group(..) => {
                _ = self.instance.restored.insert(field.clone(), value)
            }
            Field::Volume(..) => _ = self.instance.volumes.insert(field.clone(), value),
            Field::State => self.power = Power::leading_to(&value),
            Field::Protection(which) => self.protection.extend(value.flag().map(|on| (*which, on))),
            Field::Stack(field) => self.stack.set(field, &value),
            Field::Batch(setting) => _ = self.batch.insert(*setting, value),
            Field::Tag(key) => match value.text() {
                Some(text) => _ = self.tags.set.insert(key.clone(), text.to_owned()),
                None => _ = self.tags.remove.insert(key.clone()),
            },
        }
    }

    /// What [`Self::set`] asked for.
    pub fn get(&self, field: &Field) -> Option<Value> {
        match field {
            Field::InstanceType => self.instance.instance_type.as_deref().map(Value::from),
            Field::EbsOptimized => self.instance.ebs_optimized.map(Value::from),
            Field::Attribute(attribute) => self.instance.attributes.get(attribute).cloned(),
            Field::Interface(id) => self.instance.interfaces.get(id).copied().map(Value::from),
            Field::EnaSupport | Field::Target(_) | Field::Group(..) => {
                self.instance.restored.get(field).cloned()
            }
            Field::Volume(..) => self.instance.volumes.get(field).cloned(),
            Field::State => self.power.map(Power::leads_to),
            Field::Protection(which) => self.protection.get(which).copied().map(Value::from),
            Field::Stack(field) => self.stack.get(field),
            Field::Batch(setting) => self.batch.get(setting).cloned(),
            Field::Tag(key) if self.tags.remove.contains(key) => Some(Value::Absent),
            Field::Tag(key) => self.tags.set.get(key).map(|text| text.as_str().into()),
        }
    }

    /// Leaves `field` untouched again.
    pub fn unset(&mut self, field: &Field) {
        match field {
            Field::InstanceType => {
                (self.instance.instance_type, self.instance.through_owner) = (None, false);
                self.instance.reasons.clear();
            }
            Field::EbsOptimized => self.instance.ebs_optimized = None,
            Field::Attribute(attribute) => _ = self.instance.attributes.remove(attribute),
            Field::Interface(id) => _ = self.instance.interfaces.remove(id),
            Field::EnaSupport | Field::Target(_) | Field::Group(..) => {
                _ = self.instance.restored.remove(field)
            }
            Field::Volume(..) => _ = self.instance.volumes.remove(field),
            Field::State => self.power = None,
            Field::Protection(which) => _ = self.protection.remove(which),
            Field::Stack(field) => self.stack.unset(field),
            Field::Batch(setting) => _ = self.batch.remove(setting),
            Field::Tag(key) => _ = (self.tags.set.remove(key), self.tags.remove.remove(key)),
        }
    }

    /// Each field that [`Self::get`] has a value for, except those of a stack.
    pub fn values(&self) -> Vec<(Field, Value)> {
        let own = Field::iter().chain(self.protection.keys().copied().map(Field::Protection));
        let mut values: Vec<_> =
            own.filter_map(|field| self.get(&field).map(|value| (field, value))).collect();
        values
            .extend(self.tags.set.iter().map(|(key, text)| (Field::Tag(key.clone()), text.as_str().into())));
        values.extend(self.tags.remove.iter().map(|key| (Field::Tag(key.clone()), Value::Absent)));
        values.extend(self.settings());
        values
    }

    /// The values that it has for rows of the kinds' tables, for interfaces and volumes, and for what an undo restores.
    pub fn settings(&self) -> Values {
        let Self { instance, batch, power: _, protection: _, tags: _, stack: _, undoing: _ } = self;
        let batch = batch.iter().map(|(setting, value)| (Field::Batch(*setting), value.clone()));
        let attributes = instance.attributes.iter().map(|(it, value)| (Field::Attribute(*it), value.clone()));
        let interfaces =
            instance.interfaces.iter().map(|(id, on)| (Field::Interface(id.clone()), (*on).into()));
        batch
            .chain(attributes)
            .chain(interfaces)
            .chain(instance.volumes.clone())
            .chain(instance.restored.clone())
            .collect()
    }
}

/// What an edit reverses, so that its plan can tell when somebody has been there since.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Undoing {
    pub changed: Vec<FieldChange>,
    /// What cannot come back.
    pub lost: Vec<Finding>,
    /// The volume that the run modified at each device, where another may be attached by now.
    pub volumes: BTreeMap<String, String>,
}
