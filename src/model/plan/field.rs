//! The settings that refit can change, and their values.

use std::{borrow::Cow, collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};

use crate::kinds::{
    batch::BatchSetting,
    instance::{Attribute, State},
    stack::{Stack, StackField},
};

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
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Field {
    InstanceType,
    EbsOptimized,
    State,
    Protection(Protection),
    Batch(BatchSetting),
    Stack(StackField),
    Attribute(Attribute),
    /// Whether this network interface is attached.
    Interface(String),
    Tag(String),
}

impl Field {
    const PLAIN: [Self; 5] = [
        Self::InstanceType,
        Self::EbsOptimized,
        Self::State,
        Self::Protection(Protection::Termination),
        Self::Protection(Protection::Stop),
    ];
}

impl fmt::Display for Field {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InstanceType => out.write_str("type"),
            Self::EbsOptimized => out.write_str("EBS optimised"),
            Self::State => out.write_str("state"),
            Self::Protection(protection) => out.write_str(protection.label()),
            Self::Batch(setting) => out.write_str(setting.label()),
            Self::Stack(field) => field.fmt(out),
            Self::Attribute(attribute) => out.write_str(attribute.label()),
            Self::Interface(id) => write!(out, "{id} attached"),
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
            Field::State => "state".into(),
            Field::Protection(Protection::Termination) => "termination_protection".into(),
            Field::Protection(Protection::Stop) => "stop_protection".into(),
            Field::Batch(setting) => setting.name().into(),
            Field::Stack(field) => field.name(),
            Field::Attribute(attribute) => attribute.key().into(),
            Field::Interface(id) => format!("network.interfaces.{id}"),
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
        if let Some(attribute) = Attribute::ALL.into_iter().find(|attribute| attribute.key() == name) {
            return Ok(Self::Attribute(attribute));
        }
        let batch = BatchSetting::ALL.iter().copied().map(Self::Batch);
        let known = Self::PLAIN.into_iter().chain(batch).find(|field| String::from(field.clone()) == name);
        known.ok_or_else(|| format!("unknown field {name}"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(untagged)]
pub enum Value {
    /// A tag that is not there, as opposed to one that is empty.
    Absent,
    Flag(bool),
    Text(String),
}

impl Value {
    /// What a reboot leads to. No read ever shows it.
    pub fn rebooted() -> Self {
        "rebooted".into()
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Absent | Self::Flag(_) => None,
        }
    }

    pub fn flag(&self) -> Option<bool> {
        match self {
            Self::Flag(on) => Some(*on),
            Self::Absent | Self::Text(_) => None,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Absent => "(none)",
            Self::Flag(true) => "yes",
            Self::Flag(false) => "no",
            Self::Text(text) => return out.write_str(&delimited(text)),
        })
    }
}

/// In quotes if it is empty or has white space at either end, which would not show otherwise.
pub(crate) fn delimited(text: &str) -> Cow<'_, str> {
    if text.is_empty() || text.trim() != text { format!("\"{text}\"").into() } else { text.into() }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<Option<&String>> for Value {
    fn from(text: Option<&String>) -> Self {
        text.cloned().map_or(Self::Absent, Self::Text)
    }
}

impl From<bool> for Value {
    fn from(on: bool) -> Self {
        Self::Flag(on)
    }
}

impl From<State> for Value {
    fn from(state: State) -> Self {
        state.name().into()
    }
}

pub type Values = BTreeMap<Field, Value>;

/// The same values, with a state that is in transition as the one that it is heading for.
pub fn once_settled(values: &Values) -> Values {
    let mut values = values.clone();
    let state = values.get(&Field::State).and_then(Value::text).map(State::named);
    values.extend(state.filter(|state| state.in_transition()).map(|it| (Field::State, it.heading().into())));
    // A stack that is being updated is heading for a status that allows the next update.
    let is_updating = |state: &str| state.starts_with("UPDATE_") && state.ends_with("_IN_PROGRESS");
    if let Some(state) = values.get_mut(&Field::Stack(StackField::State))
        && state.text().is_some_and(is_updating)
    {
        *state = Stack::READY.into();
    }
    values
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FieldChange {
    pub field: Field,
    pub before: Value,
    pub after: Value,
}

impl FieldChange {
    /// The keys that were added, removed or given another value.
    pub fn of_maps(
        before: &BTreeMap<String, String>,
        after: &BTreeMap<String, String>,
        field: fn(String) -> Field,
    ) -> Vec<Self> {
        let keys = before.keys().chain(after.keys().filter(|key| !before.contains_key(*key)));
        let change = |key: &String| Self {
            field: field(key.clone()),
            before: before.get(key).into(),
            after: after.get(key).into(),
        };
        keys.map(change).filter(|it| it.before != it.after).collect()
    }

    /// The fields of `before` that have another value in `after`.
    pub fn between(before: &Values, after: &Values) -> Vec<Self> {
        let changed = |(field, before): (&Field, &Value)| {
            let after = after.get(field).filter(|after| *after != before)?;
            Some(Self { field: field.clone(), before: before.clone(), after: after.clone() })
        };
        before.iter().filter_map(changed).collect()
    }
}
