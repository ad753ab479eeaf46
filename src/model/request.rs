//! What the operator asks for. A setting that is `None` is left untouched.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    Action, Field, FieldChange, Filter, Finding, Fleet, Problem, Protection, Purpose, ResourceKey, StackEdit,
    State, TagEdit, Timeouts, Value,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub entries: Vec<Entry>,
    pub rollout: Rollout,
    pub purpose: Purpose,
    /// Where it may run; anywhere if `None`.
    pub account: Option<String>,
    pub region: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub target: Target,
    pub edit: Edit,
    pub wait: Wait,
    /// The file and line that it came from.
    pub origin: Option<String>,
}

impl Entry {
    pub fn new(target: Target, edit: Edit) -> Self {
        Self { target, edit, wait: Wait::default(), origin: None }
    }

    /// Says which entry of a file the problem is about.
    pub fn locate(&self, problem: Problem) -> Problem {
        match &self.origin {
            Some(origin) => Problem { message: format!("{origin}: {}", problem.message), ..problem },
            None => problem,
        }
    }
}

/// How long a change is followed once AWS has accepted it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Wait {
    /// Its last step need only be under way.
    pub skip: bool,
    /// In place of the configured time-outs.
    pub timeout: Option<Duration>,
}

impl Wait {
    pub fn limit(self, action: &Action, timeouts: &Timeouts) -> Duration {
        self.timeout.unwrap_or_else(|| timeouts.to_settle(action))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    Matching(Selector),
    Exactly(ResourceKey),
    /// The compute environment of this name, which is created if there is none.
    Environment(String),
    /// The stack of this name, which need not exist.
    Stack(String),
    /// Instances that may have to be launched first.
    Fleet(Box<Fleet>),
}

/// Ids, names, stacks and environments are alternatives. Tags and filters must all hold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Selector {
    pub ids: Vec<String>,
    pub names: Vec<String>,
    pub tags: Vec<(String, String)>,
    pub filters: Vec<(String, String)>,
    /// More filters, each with values that are alternatives.
    pub any_of: Vec<Filter>,
    pub stacks: Vec<String>,
    pub environments: Vec<String>,
}

impl Selector {
    pub fn selects_instances(&self) -> bool {
        !(self.ids.is_empty()
            && self.names.is_empty()
            && self.tags.is_empty()
            && self.filters.is_empty()
            && self.any_of.is_empty())
    }

    pub fn is_empty(&self) -> bool {
        !self.selects_instances() && self.stacks.is_empty() && self.environments.is_empty()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Power {
    Start,
    Stop,
    Reboot,
    Terminate,
}

impl Power {
    pub const ALL: [Self; 4] = [Self::Start, Self::Stop, Self::Reboot, Self::Terminate];

    pub fn verb(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Stop => "stop",
            Self::Reboot => "reboot",
            Self::Terminate => "terminate",
        }
    }

    pub fn leads_to(self) -> Value {
        match self {
            Self::Start => State::Running.into(),
            Self::Stop => State::Stopped.into(),
            Self::Reboot => Value::rebooted(),
            Self::Terminate => State::Terminated.into(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Edit {
    pub instance_type: Option<String>,
    pub ebs_optimized: Option<bool>,
    pub power: Option<Power>,
    pub protection: BTreeMap<Protection, bool>,
    pub tags: TagEdit,
    #[serde(skip_serializing_if = "StackEdit::is_empty")]
    pub stack: StackEdit,
    /// Every field that has no place of its own above.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub settings: BTreeMap<Field, Value>,
    pub undoing: Option<Undoing>,
}

impl Edit {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// A start and nothing else, which nothing may stand in the way of.
    pub fn is_plain_start(&self) -> bool {
        *self == Self { power: Some(Power::Start), ..Self::default() }
    }

    /// Asks for `field` to have `value`.
    pub fn set(&mut self, field: &Field, value: &Value) {
        match field {
            Field::InstanceType => self.instance_type = value.text().map(str::to_owned),
            Field::EbsOptimized => self.ebs_optimized = value.flag(),
            Field::State => self.power = Power::ALL.into_iter().find(|power| power.leads_to() == *value),
            Field::Protection(which) => self.protection.extend(value.flag().map(|on| (*which, on))),
            Field::Stack(field) => self.stack.set(field, value),
            Field::Tag(key) => match value.text() {
                Some(text) => self.tags.set.extend([(key.clone(), text.to_owned())]),
                None => self.tags.remove.extend([key.clone()]),
            },
            _ => self.settings.extend([(field.clone(), value.clone())]),
        }
    }

    /// What [`Self::set`] asked for.
    pub fn get(&self, field: &Field) -> Option<Value> {
        match field {
            Field::InstanceType => self.instance_type.as_deref().map(Value::from),
            Field::EbsOptimized => self.ebs_optimized.map(Value::from),
            Field::State => self.power.map(Power::leads_to),
            Field::Protection(which) => self.protection.get(which).copied().map(Value::from),
            Field::Stack(field) => self.stack.get(field),
            Field::Tag(key) if self.tags.remove.contains(key) => Some(Value::Absent),
            Field::Tag(key) => self.tags.set.get(key).map(|text| text.as_str().into()),
            _ => self.settings.get(field).cloned(),
        }
    }

    /// Each field that [`Self::get`] has a value for.
    pub fn values(&self) -> Vec<(Field, Value)> {
        let mut values = Vec::new();
        values.extend(self.instance_type.as_deref().map(|name| (Field::InstanceType, name.into())));
        values.extend(self.ebs_optimized.map(|on| (Field::EbsOptimized, on.into())));
        values.extend(self.power.map(|power| (Field::State, power.leads_to())));
        values.extend(self.protection.iter().map(|(which, on)| (Field::Protection(*which), (*on).into())));
        values
            .extend(self.tags.set.iter().map(|(key, text)| (Field::Tag(key.clone()), text.as_str().into())));
        values.extend(self.tags.remove.iter().map(|key| (Field::Tag(key.clone()), Value::Absent)));
        values.extend(self.settings.clone());
        values
    }

    /// Leaves `field` untouched again.
    pub fn unset(&mut self, field: &Field) {
        match field {
            Field::InstanceType => self.instance_type = None,
            Field::EbsOptimized => self.ebs_optimized = None,
            Field::State => self.power = None,
            Field::Protection(which) => _ = self.protection.remove(which),
            Field::Stack(field) => self.stack.unset(field),
            Field::Tag(key) => _ = (self.tags.set.remove(key), self.tags.remove.remove(key)),
            _ => _ = self.settings.remove(field),
        }
    }
}

/// What an edit reverses, so that its plan can tell when somebody has been there since.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Undoing {
    pub changed: Vec<FieldChange>,
    /// What cannot come back.
    pub lost: Vec<Finding>,
}

/// What a resized instance must reach before the next one is stopped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Gate {
    #[default]
    StatusChecks,
    Running,
}

/// How a resize moves through many instances.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rollout {
    pub batch: std::num::NonZeroUsize,
    /// Clean rollbacks to go on past.
    pub max_failures: usize,
    pub gate: Gate,
    /// Go back to the old type when the status checks fail.
    pub rollback: bool,
}

impl Default for Rollout {
    fn default() -> Self {
        Self { batch: std::num::NonZeroUsize::MIN, max_failures: 0, gate: Gate::default(), rollback: true }
    }
}

/// The edits staged in the console.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Draft(BTreeMap<ResourceKey, Edit>);

impl Draft {
    pub fn get(&self, key: &ResourceKey) -> Option<&Edit> {
        self.0.get(key)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&ResourceKey, &Edit)> {
        self.0.iter()
    }

    pub fn stage(&mut self, key: &ResourceKey, change: impl FnOnce(&mut Edit)) {
        let edit = self.0.entry(key.clone()).or_default();
        change(edit);
        if edit.is_empty() {
            self.0.remove(key);
        }
    }

    pub fn unstage(&mut self, key: &ResourceKey) -> bool {
        self.0.remove(key).is_some()
    }

    pub fn only<'a>(&self, keys: impl IntoIterator<Item = &'a ResourceKey>) -> Self {
        Self(keys.into_iter().filter_map(|key| Some((key.clone(), self.get(key)?.clone()))).collect())
    }

    pub fn of_account(&self, account: &str) -> Self {
        self.only(self.0.keys().filter(|key| *key.scope.account == *account))
    }

    pub fn request(&self, rollout: Rollout) -> Request {
        let entry =
            |(key, edit): (&ResourceKey, &Edit)| Entry::new(Target::Exactly(key.clone()), edit.clone());
        Request { entries: self.iter().map(entry).collect(), rollout, ..Request::default() }
    }
}
