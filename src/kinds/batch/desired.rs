//! What an edit asks of a compute environment, normalised to the form that a read gives.

use super::{
    BatchEdit,
    BatchSetting::{self, *},
    Environment,
};
use crate::model::{Code, Edit, Finding, Scope, Value};

const LINKED_ROLE: &str = "AWSServiceRoleForBatch";

/// An environment as it is, and what is to become of it.
pub(super) struct DesiredEnvironment<'a> {
    /// `None` for one that is to be created.
    pub now: Option<&'a Environment>,
    /// Only what differs from now.
    pub changed: BatchEdit,
    /// What was asked for and already holds.
    pub unchanged: BatchEdit,
}

impl<'a> DesiredEnvironment<'a> {
    /// Also returns a blocker for each invalid value.
    pub fn new(now: Option<&'a Environment>, edit: &Edit, scope: &Scope) -> (Self, Vec<Finding>) {
        let mut desired = Self { now, changed: BatchEdit::new(), unchanged: BatchEdit::new() };
        let mut asked = edit.batch.clone();
        asked.extend(edit.power.and_then(Environment::state_after).map(|state| (State, state.into())));
        let mut findings = Vec::new();
        // The strategy comes first, since it decides whether the order of instance types matters.
        for (setting, value) in asked.remove_entry(&Strategy).into_iter().chain(asked) {
            match desired.normalise(setting, &value, scope) {
                Ok(value) if value == desired.before(setting) => _ = desired.unchanged.insert(setting, value),
                Ok(value) => _ = desired.changed.insert(setting, value),
                Err(takes) => findings.push(
                    Code::BadSetting
                        .blocker(format!("{} cannot be {value}", setting.label()))
                        .remedy(format!("{} takes {takes}", setting.name())),
                ),
            }
        }
        (desired, findings)
    }

    /// The value as a read would give it, or else a description of the valid values.
    fn normalise(&self, setting: BatchSetting, value: &Value, scope: &Scope) -> Result<Value, String> {
        let (before, text) = (self.before(setting), value.text().unwrap_or_default().trim());
        let number = |range: std::ops::RangeInclusive<i64>| match value.number() {
            Some(number) if range.contains(&number) => Ok(value.clone()),
            _ => Err(format!("a whole number from {} to {}", range.start(), range.end())),
        };
        match setting {
            Bid => number(1..=100),
            Min | Desired | Max => number(0..=i32::MAX.into()),
            _ if !setting.choices().is_empty() => {
                let choice = setting.choices().iter().find(|choice| choice.eq_ignore_ascii_case(text));
                choice.map(|choice| (*choice).into()).ok_or_else(|| setting.choices().join(", "))
            }
            InstanceTypes | Subnets | SecurityGroups => Ok(setting.list(value.items(), &self.text(Strategy))),
            _ if text.is_empty() => Ok(Value::Absent),
            LaunchTemplate => Ok(text.trim_end_matches(":$Default").into()),
            InstanceRole | ServiceRole | SpotFleetRole
                if before.text().is_some_and(|it| same_role(it, text)) =>
            {
                Ok(before)
            }
            // Batch answers with the ARN that it makes of a name.
            ServiceRole | SpotFleetRole if !text.starts_with("arn:") => {
                let path = if text == LINKED_ROLE { "aws-service-role/batch.amazonaws.com/" } else { "" };
                let (partition, name) = (scope.partition(), text.trim_start_matches('/'));
                Ok(Value::Text(format!("arn:{partition}:iam::{}:role/{path}{name}", scope.account)))
            }
            _ => Ok(text.into()),
        }
    }

    pub fn before(&self, setting: BatchSetting) -> Value {
        self.now.map_or(Value::Absent, |now| now.value(setting))
    }

    pub fn after(&self, setting: BatchSetting) -> Value {
        self.changed.get(&setting).cloned().unwrap_or_else(|| self.before(setting))
    }

    /// As it will be. Empty if it will have none.
    pub fn text(&self, setting: BatchSetting) -> String {
        self.after(setting).as_typed().unwrap_or_default().into_owned()
    }

    pub fn number(&self, setting: BatchSetting) -> Option<i64> {
        self.after(setting).number()
    }

    pub fn changes(&self, setting: BatchSetting) -> bool {
        self.changed.contains_key(&setting)
    }

    /// `UNMANAGED`, or the resource type that it will have.
    pub fn type_name(&self) -> String {
        self.text(if self.text(Management) == "UNMANAGED" { Management } else { ResourceType })
    }
}

/// Whether Batch replaces the instances of an environment to change this setting.
pub(super) fn is_infrastructure(setting: BatchSetting) -> bool {
    !matches!(setting, State | Min | Desired | Max | ServiceRole | Management | SpotFleetRole)
}

pub(super) fn is_fargate(resource_type: &str) -> bool {
    resource_type.starts_with("FARGATE")
}

/// Batch uses its service-linked role where none is named.
pub(super) fn is_linked_role(role: &Value) -> bool {
    role.text().is_none_or(|role| role.rsplit('/').next() == Some(LINKED_ROLE))
}

/// A name stands for an ARN that ends in it.
fn same_role(one: &str, other: &str) -> bool {
    let names = |arn: &str, name: &str| {
        !name.starts_with("arn:") && arn.ends_with(&format!("/{}", name.trim_start_matches('/')))
    };
    one == other || names(one, other) || names(other, one)
}

/// Whether the setting means anything for that type, which is `UNMANAGED` or a resource type.
pub(super) fn applies(setting: BatchSetting, type_name: &str) -> bool {
    match setting {
        State | Management | ServiceRole => true,
        _ if type_name == "UNMANAGED" => false,
        ResourceType | Max => true,
        Subnets | SecurityGroups if is_fargate(type_name) => true,
        Bid | SpotFleetRole => type_name == "SPOT",
        _ => matches!(type_name, "EC2" | "SPOT"),
    }
}

/// The one resource type that takes this strategy, unless both do.
pub(super) fn type_for_strategy(strategy: &str) -> Option<&'static str> {
    match strategy {
        "BEST_FIT_PROGRESSIVE_ORDERED" => Some("EC2"),
        _ => strategy.starts_with("SPOT_").then_some("SPOT"),
    }
}
