//! A field that can be edited in place, and how a value for it is given.

use crate::model::{Field, ValueType};

#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub field: Field,
    pub form: Form,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    Flag,
    Choice(Vec<String>),
    /// A whole number, zero or more.
    Number,
    Text,
    /// Text that is never shown, not even as it is typed.
    Secret,
    /// A file or a URL, whose contents become the value.
    Path,
}

impl From<Field> for Setting {
    fn from(field: Field) -> Self {
        let form = match field.value_type() {
            ValueType::Flag => Form::Flag,
            ValueType::Number => Form::Number,
            ValueType::Text | ValueType::List(_) => Form::Text,
            ValueType::Choice(words) => Form::Choice(words.iter().map(ToString::to_string).collect()),
        };
        Self { field, form }
    }
}
