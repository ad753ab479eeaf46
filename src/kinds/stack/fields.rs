//! The present value of each field of a stack, and which of them a run can read back.

use super::{StackField, StackRead, parameters};
use crate::kinds::Kind;
use crate::model::{Change, Field, FieldChange, Known, Lookup, MASK, Read, ResourceKey, Value};

/// Adds the diff to the change. The run rechecks and reads back the values that can be compared.
pub(super) fn add_diff(change: &mut Change, diff: Vec<FieldChange>) {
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

pub(super) fn value<'a>(key: &ResourceKey, field: &StackField, lookup: &Lookup<'a>) -> Known<'a, Value> {
    lookup.stack(key).and_then(|stack| {
        let Some(stack) = stack else { return Known::Is(Value::Absent) };
        match field {
            StackField::State => Known::Is(stack.state()),
            StackField::Parameter(name) => Known::Is(stack.parameters.get(name).into()),
            StackField::Role => Known::Is(stack.role_arn.as_ref().into()),
            StackField::Topics => Known::Is(StackField::topics(&stack.topics)),
            StackField::Template => Known::Is(StackField::DEPLOYED.into()),
            StackField::InstanceType(id) => {
                lookup.value(&key.scope.key(Kind::Instance, id), &Field::InstanceType)
            }
            StackField::Policy => lookup
                .text(Read::Stack(key.clone(), StackRead::Policy))
                .map(|policy| policy.map_or(Value::Absent, StackField::policy)),
            StackField::ChangeSet(name) => lookup
                .change_set(key, name)
                .map(|set| set.map_or(Value::Absent, |_| StackField::WAITING.into())),
        }
    })
}
