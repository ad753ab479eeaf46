//! What can be read about a stack beyond its description.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::Timestamp;

use crate::kinds::stack::{ChangeSet, Deployment, Forecast, NESTED_STACK, Template};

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
    /// `AllowedValues`. Empty if any value is allowed.
    pub allowed: Vec<String>,
}

impl Declaration {
    pub fn is_list(&self) -> bool {
        self.kind == "CommaDelimitedList" || self.kind.starts_with("List<")
    }

    /// A value as CloudFormation stores it: a list has no spaces around its items.
    pub fn as_stored(&self, value: &str) -> String {
        match self.is_list() {
            true => value.split(',').map(str::trim).collect::<Vec<_>>().join(","),
            false => value.to_owned(),
        }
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
    /// The request token of the call that led to it.
    pub token: Option<String>,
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
    /// IN_SYNC, MODIFIED or DELETED; or else UNKNOWN or NOT_CHECKED.
    pub status: String,
    /// Why it could not be checked.
    pub reason: Option<String>,
    pub differences: Vec<Difference>,
}

impl DriftedResource {
    pub fn has_drifted(&self) -> bool {
        matches!(self.status.as_str(), "MODIFIED" | "DELETED")
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Difference {
    pub path: String,
    pub expected: String,
    pub actual: String,
}
