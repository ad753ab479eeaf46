//! The value of a field, and a change of one.

use std::{borrow::Cow, collections::BTreeMap, fmt};

use serde::Serialize;

use crate::kinds::{
    instance::State,
    stack::{Stack, StackField},
};
use crate::model::Field;

/// What a field holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ValueType {
    Flag,
    Number,
    Text,
    Choice(&'static [&'static str]),
    /// With the characters that separate its items when it is typed as text. A space stands for any white space.
    List(&'static [char]),
}

impl ValueType {
    /// Turns text into a number or a list. What does not fit stays as it is, for the planner to refuse.
    pub fn convert(self, value: Value) -> Value {
        match (self, value.text()) {
            (Self::Number, Some(text)) => text.trim().parse().map_or(value, Value::Number),
            (Self::List(separators), Some(text)) => {
                let splits = |it: char| separators.contains(&if it.is_whitespace() { ' ' } else { it });
                text.split(splits).map(str::trim).filter(|it| !it.is_empty()).collect()
            }
            _ => value,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Value {
    /// A tag that is not there, as opposed to one that is empty.
    Absent,
    Flag(bool),
    Number(i64),
    Text(String),
    List(Vec<String>),
}

impl Value {
    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn flag(&self) -> Option<bool> {
        if let Self::Flag(on) = self { Some(*on) } else { None }
    }

    pub fn number(&self) -> Option<i64> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }

    /// A text counts as a list of one.
    pub fn items(&self) -> &[String] {
        match self {
            Self::List(items) => items,
            Self::Text(text) => std::slice::from_ref(text),
            Self::Absent | Self::Flag(_) | Self::Number(_) => &[],
        }
    }

    /// As it would be typed. `None` for a flag, and if it is absent.
    pub fn as_typed(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::Absent | Self::Flag(_) => None,
            Self::Number(number) => Some(number.to_string().into()),
            Self::Text(text) => Some(text.into()),
            Self::List(items) => Some(items.join(", ").into()),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_empty_list = matches!(self, Self::List(items) if items.is_empty());
        match (self.as_typed().filter(|_| !is_empty_list), self.flag()) {
            (Some(text), _) => out.write_str(&delimited(&text)),
            (_, Some(on)) => out.write_str(if on { "yes" } else { "no" }),
            (None, None) => out.write_str("(none)"),
        }
    }
}

/// Format 1 of the JSON output gives numbers and lists as text.
impl Serialize for Value {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.flag() {
            Some(on) => on.serialize(out),
            None => self.as_typed().serialize(out),
        }
    }
}

impl<T: Into<String>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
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
    values.extend(state.filter(|state| state.in_transition()).map(|it| (Field::State, it.settled().into())));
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
