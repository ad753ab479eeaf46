//! The present value of each field that refit can change.

use crate::kinds::{
    Kind, Resource,
    batch::Environment,
    instance::Attribute,
    stack::{StackField, StackRead},
};
use crate::model::{Field, Known, Lookup, Read, ResourceKey, Value, Values};

impl<'a> Lookup<'a> {
    /// The present value of a field. A power state counts as the one that it is heading for.
    pub fn value(&self, key: &ResourceKey, field: &Field) -> Known<'a, Value> {
        if let Field::Stack(field) = field {
            return self.stack_value(key, field);
        }
        if let Field::Protection(which) = field {
            return self.protection(key, *which).map(Value::Flag);
        }
        if *field == Field::Attribute(Attribute::Credits) {
            return self.credits(key);
        }
        self.resource(key).map(|resource| match (field, resource, resource.and_then(Resource::instance)) {
            (Field::Tag(name), Some(resource), _) => resource.tags().get(name).into(),
            (Field::Batch(setting), Some(Resource::Environment(it)), _) => it.value(*setting),
            (Field::State, ..) if key.kind == Kind::Environment => Environment::presence(resource.is_some()),
            (Field::InstanceType, _, Some(instance)) => instance.instance_type.as_str().into(),
            (Field::EbsOptimized, _, Some(instance)) => {
                instance.ebs_optimized.map_or(Value::Absent, Value::Flag)
            }
            (Field::Attribute(attribute), _, Some(instance)) => attribute.of(instance),
            (Field::Interface(id), _, Some(instance)) => {
                instance.interfaces.iter().any(|it| it.id == *id).into()
            }
            (Field::State, _, Some(instance)) => instance.state.heading().into(),
            _ => Value::Absent,
        })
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

    /// Absent on a type that is not burstable, whatever EC2 says of it.
    fn credits(&self, key: &ResourceKey) -> Known<'a, Value> {
        self.resource(key).and_then(|resource| {
            let Some(instance) = resource.and_then(Resource::instance) else {
                return Known::Is(Value::Absent);
            };
            self.instance_type(&instance.instance_type).and_then(|spec| match spec {
                Some(spec) if spec.burstable => {
                    self.text(Read::Credits(key.clone())).map(|mode| mode.map_or(Value::Absent, Value::from))
                }
                _ => Known::Is(Value::Absent),
            })
        })
    }

    /// The present values of the same fields as `like`.
    pub fn values(&self, key: &ResourceKey, like: &Values) -> Known<'a, Values> {
        // Asked for together first, so that they are read in one round.
        let asked: Vec<_> = like.keys().map(|field| (field, self.value(key, field))).collect();
        asked.into_iter().fold(Known::Is(Values::new()), |values, (field, value)| {
            values.and_then(|mut values| {
                value.map(|value| {
                    values.insert(field.clone(), value);
                    values
                })
            })
        })
    }

    fn stack_value(&self, key: &ResourceKey, field: &StackField) -> Known<'a, Value> {
        self.stack(key).and_then(|stack| {
            let Some(stack) = stack else { return Known::Is(Value::Absent) };
            match field {
                StackField::State => Known::Is(stack.state()),
                StackField::Parameter(name) => Known::Is(stack.parameters.get(name).into()),
                StackField::Role => Known::Is(stack.role_arn.as_ref().into()),
                StackField::Topics => Known::Is(StackField::topics(&stack.topics)),
                StackField::Template => Known::Is(StackField::DEPLOYED.into()),
                StackField::Policy => self
                    .text(Read::Stack(key.clone(), StackRead::Policy))
                    .map(|policy| policy.map_or(Value::Absent, StackField::policy)),
                StackField::ChangeSet(name) => self
                    .change_set(key, name)
                    .map(|set| set.map_or(Value::Absent, |_| StackField::WAITING.into())),
            }
        })
    }
}
