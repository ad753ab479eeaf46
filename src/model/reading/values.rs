//! The present value of each field that refit can change.

use std::sync::LazyLock;

use crate::kinds::Resource;
use crate::model::{AwsError, Field, Known, Lookup, ResourceKey, Value, Values};

static NO_SUCH_FIELD: LazyLock<AwsError> = LazyLock::new(|| AwsError::local("it has no such field"));

impl<'a> Lookup<'a> {
    /// The present value of a field. A power state counts as the one that it is heading for.
    pub fn value(&self, key: &ResourceKey, field: &Field) -> Known<'a, Value> {
        match field {
            Field::Protection(which) => self.protection(key, *which).map(Value::Flag),
            Field::Tag(name) => {
                self.resource(key).map(|found| found.and_then(|it| it.tags().get(name)).into())
            }
            _ => key.kind.rules().value(key, field, self).unwrap_or(Known::Failed(&NO_SUCH_FIELD)),
        }
    }

    /// For showing: `value` as [`Self::value`] gave it, but `stopping` where that is not yet `stopped`.
    pub fn exact(&self, key: &ResourceKey, field: &Field, value: Value) -> Value {
        let resource = (*field == Field::State).then(|| self.resource(key).value()).flatten().flatten();
        resource.and_then(Resource::instance).map_or(value, |instance| instance.state.into())
    }

    /// Like [`Self::values`], with each one [`Self::exact`].
    pub fn exact_values(&self, key: &ResourceKey, like: &Values) -> Known<'a, Values> {
        let exact = |(field, value): (Field, Value)| (field.clone(), self.exact(key, &field, value));
        self.values(key, like).map(|values| values.into_iter().map(exact).collect())
    }

    /// The present values of the same fields as `like`.
    pub fn values(&self, key: &ResourceKey, like: &Values) -> Known<'a, Values> {
        like.keys().map(|field| self.value(key, field).map(|value| (field.clone(), value))).collect()
    }
}
