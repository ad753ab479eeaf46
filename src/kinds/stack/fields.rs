//! Which fields of a stack a run can read back.

use super::{StackField, parameters};
use crate::model::{Change, Field, FieldChange, MASK, Value};

/// Shows the diff, and has the run read back what can be read.
pub(super) fn rely_on(change: &mut Change, diff: Vec<FieldChange>) {
    for it in diff {
        if is_comparable(&it) {
            change.want(it.field, it.before, it.after);
        } else {
            change.fields.push(it);
        }
    }
}

/// AWS masks a secret, and does not always give a template back letter for letter.
pub(super) fn is_comparable(it: &FieldChange) -> bool {
    let is_masked = |value: &Value| matches!(value.text(), Some(MASK | parameters::SUPPLIED_SECRET));
    match it.field {
        Field::Stack(StackField::Template) => false,
        Field::Stack(StackField::Parameter(_)) => !is_masked(&it.before) && !is_masked(&it.after),
        _ => true,
    }
}
