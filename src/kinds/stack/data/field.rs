//! The settings of a stack, as fields.

use std::{collections::BTreeSet, fmt};

use strum::IntoEnumIterator;

use crate::kinds::stack::StackEdit;
use crate::model::{Field, FieldChange, Value, ValueType};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, strum::EnumIter)]
pub enum StackField {
    State,
    Template,
    Parameter(String),
    Role,
    Topics,
    Policy,
    ChangeSet(String),
    /// Of the instance with this id. It follows from a parameter, and is only read.
    InstanceType(String),
}

impl StackField {
    /// The value of a change set that is there.
    pub const WAITING: &str = "waiting";
    /// The value of the template that a stack has.
    pub const DEPLOYED: &str = "as deployed";

    pub fn topics(topics: &BTreeSet<String>) -> Value {
        if topics.is_empty() { Value::Absent } else { topics.iter().collect() }
    }

    pub(crate) fn change(self, before: Value, after: Value) -> FieldChange {
        FieldChange { field: Field::Stack(self), before, after }
    }

    pub fn value_type(&self) -> ValueType {
        if *self == Self::Topics { ValueType::List(&[',']) } else { ValueType::Text }
    }

    /// Normalises a policy, so that layout and the order of keys do not count as a change.
    pub fn policy(text: &str) -> Value {
        let sorted = |text: &str| {
            let mut policy: serde_json::Value = serde_json::from_str(text).ok()?;
            policy.sort_all_objects();
            Some(policy.to_string())
        };
        match sorted(text) {
            policy if policy == sorted(StackEdit::ALLOW_ALL) => Value::Absent,
            policy => Value::Text(policy.unwrap_or_else(|| text.to_owned())),
        }
    }

    /// The name in JSON and in the journal.
    pub fn name(&self) -> String {
        match self {
            Self::State => "stack_state".into(),
            Self::Template => "template".into(),
            Self::Parameter(key) => format!("parameters.{key}"),
            Self::Role => "role_arn".into(),
            Self::Topics => "notification_arns".into(),
            Self::Policy => "stack_policy".into(),
            Self::ChangeSet(name) => format!("change_sets.{name}"),
            Self::InstanceType(id) => format!("instance_type_of.{id}"),
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        match name.split_once('.') {
            Some(("parameters", key)) => Some(Self::Parameter(key.to_owned())),
            Some(("change_sets", name)) => Some(Self::ChangeSet(name.to_owned())),
            Some(("instance_type_of", id)) => Some(Self::InstanceType(id.to_owned())),
            _ => Self::iter().find(|field| field.name() == name),
        }
    }
}

impl fmt::Display for StackField {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::State => out.write_str("stack"),
            Self::Template => out.write_str("template"),
            Self::Parameter(key) => write!(out, "parameter {key}"),
            Self::Role => out.write_str("role"),
            Self::Topics => out.write_str("notifications"),
            Self::Policy => out.write_str("stack policy"),
            Self::ChangeSet(name) => write!(out, "change set {name}"),
            Self::InstanceType(id) => write!(out, "type of {id}"),
        }
    }
}
