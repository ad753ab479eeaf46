//! What can be read about a stack beyond its description.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::Timestamp;

use super::{ChangeSet, Deployment, Forecast, NESTED_STACK, Stack, StackEdit, StackField, Template};
use crate::model::{Fact, Known, Lookup, Read, Resource, ResourceKey, Value, Withheld};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum StackRead {
    /// The stack's template, or that of one of its change sets.
    Template(Option<String>),
    /// What the given template declares, or else the stack's own.
    Summary(Option<Template>),
    Policy,
    Resources,
    /// Newest first, and at least back to the start of the latest operation.
    Events,
    ChangeSets,
    ChangeSet(String),
    /// The stacks that import this export.
    Importers(String),
    /// Runs a drift detection, which changes no resource.
    Drift,
    /// Takes a scratch change set, so only a preview answers it.
    Forecast(Arc<Deployment>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum StackFact {
    Summary(Summary),
    Resources(Vec<StackResource>),
    Events(Vec<StackEvent>),
    ChangeSets(Vec<ChangeSet>),
    ChangeSet(Option<ChangeSet>),
    Drift(Drift),
    /// `None` outside a preview.
    Forecast(Option<Forecast>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    pub parameters: BTreeMap<String, Declaration>,
    pub capabilities: BTreeSet<String>,
    pub capabilities_reason: Option<String>,
    pub transforms: Vec<String>,
    pub resource_types: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Declaration {
    pub kind: String,
    pub default: Option<String>,
    pub description: Option<String>,
    pub no_echo: bool,
    /// Empty if any value is.
    pub allowed: Vec<String>,
}

impl Declaration {
    pub fn is_list(&self) -> bool {
        self.kind == "CommaDelimitedList" || self.kind.starts_with("List<")
    }

    /// Its value names something in Parameter Store, which each update reads afresh.
    pub fn is_looked_up(&self) -> bool {
        self.kind.starts_with("AWS::SSM::Parameter::Value")
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StackResource {
    pub logical_id: String,
    pub physical_id: Option<String>,
    pub resource_type: String,
    pub status: String,
    pub reason: Option<String>,
}

impl StackResource {
    pub fn nested_stack(&self) -> Option<&str> {
        self.physical_id.as_deref().filter(|_| self.resource_type == NESTED_STACK)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StackEvent {
    pub id: String,
    pub at: Timestamp,
    pub resource: StackResource,
    /// It is about the stack itself.
    pub of_stack: bool,
}

impl StackEvent {
    pub fn begins_operation(&self) -> bool {
        let operation = self.resource.status.strip_suffix("_IN_PROGRESS");
        // A creation that fails can go on to delete the stack, and says why.
        let follows_failure = self.resource.reason.as_ref().is_some_and(|it| it.contains("failed to"));
        self.of_stack
            && matches!(operation, Some("CREATE" | "UPDATE" | "DELETE" | "IMPORT"))
            && !follows_failure
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Drift {
    pub status: String,
    /// Why some resources could not be checked.
    pub incomplete: Option<String>,
    pub resources: Vec<DriftedResource>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DriftedResource {
    pub logical_id: String,
    pub resource_type: String,
    /// IN_SYNC, MODIFIED or DELETED.
    pub status: String,
    pub differences: Vec<Difference>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Difference {
    pub path: String,
    pub expected: String,
    pub actual: String,
}

macro_rules! ask_stack {
    ($lookup:ident, $key:ident, $read:expr, $fact:pat => $value:expr) => {
        $lookup.ask(Read::Stack($key.clone(), $read)).and_then(|fact| match fact {
            Fact::Stack(fact) => match &**fact {
                $fact => Known::Is($value),
                _ => Known::Unread,
            },
            _ => Known::Unread,
        })
    };
}

impl<'a> Lookup<'a> {
    /// `None` also for one that has been deleted.
    pub fn stack(&self, key: &ResourceKey) -> Known<'a, Option<&'a Stack>> {
        self.resource(key).map(|found| found.and_then(Resource::stack).filter(|stack| !stack.is_gone()))
    }

    pub fn template(&self, key: &ResourceKey, change_set: Option<&str>) -> Known<'a, &'a str> {
        let read = StackRead::Template(change_set.map(str::to_owned));
        self.text(Read::Stack(key.clone(), read)).map(Option::unwrap_or_default)
    }

    pub fn summary(&self, key: &ResourceKey, template: Option<&Template>) -> Known<'a, &'a Summary> {
        ask_stack!(self, key, StackRead::Summary(template.cloned()), StackFact::Summary(summary) => summary)
    }

    pub fn stack_resources(&self, key: &ResourceKey) -> Known<'a, &'a [StackResource]> {
        ask_stack!(self, key, StackRead::Resources, StackFact::Resources(all) => all.as_slice())
    }

    pub fn stack_events(&self, key: &ResourceKey) -> Known<'a, &'a [StackEvent]> {
        ask_stack!(self, key, StackRead::Events, StackFact::Events(all) => all.as_slice())
    }

    pub fn change_sets(&self, key: &ResourceKey) -> Known<'a, &'a [ChangeSet]> {
        ask_stack!(self, key, StackRead::ChangeSets, StackFact::ChangeSets(all) => all.as_slice())
    }

    /// `None` unless it is waiting.
    pub fn change_set(&self, key: &ResourceKey, name: &str) -> Known<'a, Option<&'a ChangeSet>> {
        ask_stack!(self, key, StackRead::ChangeSet(name.to_owned()), StackFact::ChangeSet(set) => set.as_ref())
    }

    pub fn drift(&self, key: &ResourceKey) -> Known<'a, &'a Drift> {
        ask_stack!(self, key, StackRead::Drift, StackFact::Drift(drift) => drift)
    }

    pub fn forecast(&self, key: &ResourceKey, deployment: &Deployment) -> Known<'a, Option<&'a Forecast>> {
        let read = StackRead::Forecast(Arc::new(deployment.clone()));
        ask_stack!(self, key, read, StackFact::Forecast(forecast) => forecast.as_ref())
    }

    /// The same, with its text.
    pub fn withheld(&self, withheld: &Withheld) -> Known<'a, Withheld> {
        if withheld.text().is_some() {
            return Known::Is(withheld.clone());
        }
        self.ask(Read::Withheld(withheld.origin.clone())).and_then(|fact| match fact {
            Fact::Withheld(read) => Known::Is(read.clone()),
            _ => Known::Unread,
        })
    }

    pub(in crate::model) fn stack_value(&self, key: &ResourceKey, field: &StackField) -> Known<'a, Value> {
        self.stack(key).and_then(|stack| {
            let Some(stack) = stack else { return Known::Is(Value::Absent) };
            match field {
                StackField::State => Known::Is(stack.state()),
                StackField::Parameter(name) => Known::Is(stack.parameters.get(name).into()),
                StackField::Role => Known::Is(stack.role_arn.as_ref().into()),
                StackField::Topics => Known::Is(StackField::topics(&stack.topics)),
                StackField::Template => Known::Is("as deployed".into()),
                StackField::Policy => self
                    .text(Read::Stack(key.clone(), StackRead::Policy))
                    .map(|policy| policy.map_or(Value::Absent, StackField::policy)),
                StackField::ChangeSet(name) => {
                    self.change_set(key, name).map(|set| set.map_or(Value::Absent, |_| "waiting".into()))
                }
            }
        })
    }
}

impl StackField {
    pub fn topics(topics: &BTreeSet<String>) -> Value {
        let joined = topics.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
        if joined.is_empty() { Value::Absent } else { Value::Text(joined) }
    }

    /// Layout and the order of keys make no other policy.
    pub fn policy(text: &str) -> Value {
        let sorted = |text: &str| {
            let mut policy: serde_json::Value = serde_json::from_str(text).ok()?;
            policy.sort_all_objects();
            Some(policy.to_string())
        };
        match sorted(text) {
            policy if policy == sorted(StackEdit::ALLOW_ALL) => Value::Absent,
            policy => Value::Text(policy.unwrap_or_else(|| text.to_owned())),
        }
    }
}
