//! Records of values and remedies. A number or a list is stored as text, and its field says which it is.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::convert::{Record, records};
use crate::kinds::Kind;
use crate::model;
use crate::model::{Field, Suggestion};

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

/// Stored as the command line's words, from which the commands in backticks are read back.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Remedy(String);

impl Record for Remedy {
    type Live = model::Remedy;

    fn from_live(live: &Self::Live) -> Self {
        Self(live.to_string())
    }

    fn into_live(self) -> Self::Live {
        self.0.split('`').enumerate().fold(model::Remedy::default(), |remedy, (index, piece)| {
            let is_closed = index < self.0.matches('`').count();
            match (index % 2 == 1, is_closed.then(|| suggestion(piece)).flatten()) {
                (false, _) => remedy.then(piece),
                (true, Some(suggestion)) => remedy.then(suggestion),
                (true, None) => remedy.then(format!("`{piece}{}", if is_closed { "`" } else { "" })),
            }
        })
    }
}

fn suggestion(command: &str) -> Option<Suggestion> {
    match command.split(' ').collect::<Vec<_>>()[..] {
        ["refit", "resume", run] if !run.starts_with('-') => Some(Suggestion::Resume(run.into())),
        ["refit", "resume", run, "--rollback"] => Some(Suggestion::RollBack(run.into())),
        ["refit", "resume", run, "--abandon"] => Some(Suggestion::Abandon(run.into())),
        ["refit", "start", "--id", id, "--region", region] => {
            let scope = model::Scope { region: region.into(), ..Default::default() };
            Some(Suggestion::Start(scope.key(Kind::Instance, id)))
        }
        ["refit", "undo", run] => Some(Suggestion::Undo(run.into())),
        ["refit", verb, ..] if !verb.starts_with('-') => {
            Some(Suggestion::Refit(command["refit ".len()..].into()))
        }
        ["aws", "ec2" | "cloudformation" | "batch", .., last] if last != "help" => {
            Some(Suggestion::Aws(command["aws ".len()..].into()))
        }
        _ => None,
    }
}
