//! A field that can be edited in place, and how a value for it is given.

use crate::model::Field;

#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub field: Field,
    pub form: Form,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    Flag,
    Choice(Vec<String>),
    /// A whole number, zero or more, held as text.
    Number,
    Text,
    /// Text that is never shown, not even as it is typed.
    Secret,
    /// A file or a URL, whose contents become the value.
    Path,
}
