//! Something wrong in a request file, and the path of keys that leads to it.

use std::fmt;

use serde::de::{Expected, Unexpected};

use crate::model::{Error, Remedy, spelling::which_of};
use crate::store::syntax::plain_type_name;

const LONGEST_KEY_SHOWN: usize = 128;
const UNKNOWN_KEY: &str = "there is no such key";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Segment {
    Key(String),
    Index(usize),
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(super) struct KeyError {
    pub message: String,
    pub hint: Option<Remedy>,
    /// Outermost first.
    pub path: Vec<Segment>,
    /// Known beforehand only for an error of syntax, which has no path.
    pub line: Option<usize>,
}

impl KeyError {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), hint: None, path: Vec::new(), line: None }
    }

    pub fn hint(self, hint: impl Into<Remedy>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Prefixes the path with `key`. Call it from the innermost key outwards.
    pub fn at(mut self, key: &str) -> Self {
        self.path.insert(0, Segment::Key(key.to_owned()));
        self
    }

    pub fn at_index(mut self, index: usize) -> Self {
        self.path.insert(0, Segment::Index(index));
        self
    }

    pub fn is_unknown_key(&self) -> bool {
        self.message == UNKNOWN_KEY
    }

    /// `instance.volumes.ebs`. The line says which of several tables it is.
    pub fn key(&self) -> String {
        let keys = self.path.iter().filter_map(|segment| match segment {
            Segment::Key(key) if key.chars().count() > LONGEST_KEY_SHOWN => {
                Some(key.chars().take(LONGEST_KEY_SHOWN).chain(['…']).collect())
            }
            Segment::Key(key) => Some(key.clone()),
            Segment::Index(_) => None,
        });
        keys.collect::<Vec<_>>().join(".")
    }
}

/// [`KeyError::at`] for the error of a result.
pub(super) trait AtKey<T> {
    fn at(self, key: &str) -> Result<T, KeyError>;
}

impl<T, E: Into<KeyError>> AtKey<T> for Result<T, E> {
    fn at(self, key: &str) -> Result<T, KeyError> {
        self.map_err(|error| error.into().at(key))
    }
}

impl From<Error> for KeyError {
    fn from(error: Error) -> Self {
        Self { hint: error.hint.clone(), ..Self::new(error.brief()) }
    }
}

/// Which of a table's `keys` holds a table that has `field`.
fn table_with(field: &str, keys: &[&str]) -> Option<String> {
    // Alone, these far more often mean the resource than its launch template.
    if matches!(field, "id" | "name") {
        return None;
    }
    let schema = schemars::schema_for!(super::Document);
    let tables = schema.get("$defs")?.as_object()?;
    let has = |table: &serde_json::Value, key: &str| table["properties"].get(key).is_some();
    let own = tables.values().find(|table| keys.iter().all(|key| has(table, key)))?;
    let holders: Vec<_> =
        tables.iter().filter(|(_, table)| has(table, field)).map(|(name, _)| format!("/{name}\"")).collect();
    let refers = |key: &&&str| holders.iter().any(|name| own["properties"][**key].to_string().contains(name));
    keys.iter().find(refers).map(|key| (*key).to_owned())
}

impl serde::de::Error for KeyError {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(message.to_string())
    }

    /// The value is left out, since it may be a secret.
    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let expected = expected.to_string();
        let wanted = plain_type_name(&expected);
        let (found, bare) = match found {
            Unexpected::Bool(_) => ("a boolean", true),
            Unexpected::Unsigned(_) | Unexpected::Signed(_) => ("a number", true),
            Unexpected::Float(_) => ("a decimal number", true),
            Unexpected::Other("date") => ("a date", true),
            Unexpected::Str(_) => ("text", false),
            Unexpected::Seq => ("a list", false),
            Unexpected::Map => ("a table", false),
            _ => ("null", false),
        };
        let error = Self::new(format!("it must be {wanted}, not {found}"));
        match (wanted, found) {
            (wanted, _) if bare && wanted.starts_with("text") => {
                error.hint("put the value in quotes, so that it stays exactly as typed")
            }
            ("a list", "a table") => error.hint("in TOML, head each table with double brackets: [[name]]"),
            ("a list", _) => error.hint("put it in square brackets"),
            (wanted, "text") if wanted.contains("number") || wanted.contains("true") => {
                error.hint(format!("write {wanted}, with no quotes"))
            }
            _ => error,
        }
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::new(format!("{found} is out of range"))
            .hint(format!("it must be {}", plain_type_name(&expected.to_string())))
    }

    fn unknown_variant(variant: &str, expected: &'static [&'static str]) -> Self {
        Self::new(format!("\"{variant}\" is not one of its values")).hint(which_of(variant, expected))
    }

    fn unknown_field(field: &str, expected: &'static [&'static str]) -> Self {
        let nested = table_with(field, expected).map(|table| format!("did you mean {table}.{field}?"));
        Self::new(UNKNOWN_KEY).hint(nested.unwrap_or_else(|| which_of(field, expected)))
    }

    fn missing_field(field: &'static str) -> Self {
        Self::new(format!("it needs {field}")).hint(format!("add {field}"))
    }

    fn duplicate_field(field: &'static str) -> Self {
        Self::new(format!("{field} is given twice, under two of its names")).hint("keep one")
    }
}
