//! Records of values. A number or a list is stored as text, and its field says which it is.

use super::convert::{Record, records};
use crate::model::{self, Field};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    Flag(bool),
    Text(Option<String>),
}

impl Record for Value {
    type Live = model::Value;

    fn from_live(live: &Self::Live) -> Self {
        live.flag().map_or_else(|| Self::Text(live.as_typed().map(String::from)), Self::Flag)
    }

    fn into_live(self) -> Self::Live {
        match self {
            Self::Flag(on) => on.into(),
            Self::Text(text) => text.map_or(model::Value::Absent, model::Value::Text),
        }
    }
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Values(BTreeMap<Field, Value>);

impl Record for Values {
    type Live = model::Values;

    fn from_live(live: &Self::Live) -> Self {
        Self(Record::from_live(live))
    }

    fn into_live(self) -> Self::Live {
        let convert =
            |(field, value): (Field, Value)| (field.clone(), field.value_type().convert(value.into_live()));
        self.0.into_iter().map(convert).collect()
    }
}

records! {
    struct FieldChange for model::FieldChange { field: Field, before: Value, after: Value } then convert_values;
}

fn convert_values(model::FieldChange { field, before, after }: &mut model::FieldChange) {
    [*before, *after] = [before.clone(), after.clone()].map(|value| field.value_type().convert(value));
}
