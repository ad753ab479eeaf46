//! A planned change to a stack: what is sent, and the steps that send it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::Arc,
};

use serde_json::json;

use crate::kinds::stack::{Parameter, ResizedInstance, ResourceChange, Template};
use crate::model::{Action, Change, Overdue, Policy, Tags, Unstored, Withheld, digest};

/// Everything that goes into a change set.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Deployment {
    pub creates: bool,
    /// `None` keeps the stack's.
    pub template: Option<Template>,
    pub parameters: BTreeMap<String, Parameter>,
    /// The parameters whose values, old or new, must not be shown.
    pub secret: BTreeSet<String>,
    /// The whole set, since it replaces the stack's.
    pub tags: Tags,
    pub capabilities: BTreeSet<String>,
    pub role: Option<String>,
    pub topics: Option<BTreeSet<String>>,
    pub on_failure: Option<String>,
    /// CloudFormation refuses a change set that reaches into the nested stacks.
    pub skips_nested: bool,
    /// What the operator's consent adds to `capabilities`, from [`StackPlan::may_need`].
    pub allowed: BTreeSet<String>,
}

impl Deployment {
    pub const DESCRIBED_AS: &str = "Made by refit for request";

    pub fn template_text(&self) -> Option<&str> {
        self.template.as_ref()?.text()
    }

    pub fn secrets(&self) -> impl Iterator<Item = &Withheld> + Clone {
        self.parameters.values().filter_map(|parameter| match parameter {
            Parameter::Withheld(secret) => Some(secret),
            Parameter::Plain(_) | Parameter::Previous => None,
        })
    }

    /// The same on every machine, wherever its files are, and in every release: change sets are named by it.
    pub fn digest(&self) -> String {
        let template = self.template.as_ref().map(|template| match template {
            Template::Body { digest, .. } => digest.clone().unwrap_or_default(),
            Template::Url(url) => url.clone(),
        });
        let parameters: Vec<_> = (self.parameters.iter())
            .map(|(key, value)| match value {
                Parameter::Withheld(_) => (key, json!(null)),
                Parameter::Plain(text) => (key, json!({ "plain": text })),
                Parameter::Previous => (key, json!("previous")),
            })
            .collect();
        let Self { tags, capabilities, role, topics, on_failure, .. } = self;
        digest(&json!([template, parameters, tags, capabilities, role, topics, on_failure]).to_string())
    }

    /// A later run recognises its own change set by this description.
    pub fn description(&self) -> String {
        format!("{} {}", Self::DESCRIBED_AS, self.digest())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SetName {
    pub name: String,
    /// Known for one that existed at the preview, so that a newer one of the same name is not mistaken for
    /// it.
    pub id: Option<String>,
}

impl SetName {
    pub fn address(&self) -> &str {
        self.id.as_ref().unwrap_or(&self.name)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Execution {
    pub set: SetName,
    /// The stack's revision before the call. Reads still show it for a moment afterwards.
    pub from: String,
    /// The change set has `OnStackFailure`, so the call must not set a failure option too.
    pub has_failure_rule: bool,
    /// Values to mask in the events.
    pub secrets: Vec<Withheld>,
}

impl Execution {
    /// Makes a repeated call harmless, and marks the events that follow from it.
    pub fn token(&self, stack: &str) -> String {
        format!("refit-{}", digest(&format!("{stack} {} {}", self.set.address(), self.from)))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StackAction {
    /// Makes a change set. `expected` is what the preview's showed, if there was one.
    Propose {
        name: String,
        deployment: Box<Deployment>,
        expected: Option<Vec<ResourceChange>>,
        for_review: bool,
    },
    Execute(Execution),
    /// Waits for an execution that an earlier attempt began.
    Follow(Execution),
    Discard(SetName),
    /// Takes back the change set that was to create a stack, and the empty stack that came with it.
    Withdraw(SetName),
    SetPolicy(String),
    Delete,
}

impl From<StackAction> for Action {
    fn from(action: StackAction) -> Self {
        Self::Stack(Box::new(action))
    }
}

impl StackAction {
    pub fn policy(&self) -> Policy {
        let (overdue, is_undoable) =
            (Overdue::MayFinish("CloudFormation has"), !matches!(self, Self::Discard(_)));
        Policy { timeout: |it| it.stack, overdue, is_undoable, ..Policy::SETTING }
    }

    /// Whether CloudFormation works through the stack's resources for it.
    pub fn is_operation(&self) -> bool {
        matches!(self, Self::Execute(_) | Self::Follow(_) | Self::Delete)
    }
}

impl fmt::Display for StackAction {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Propose { for_review: true, .. } => out.write_str("leave a change set for review"),
            Self::Propose { .. } => out.write_str("make a change set"),
            Self::Execute(_) => out.write_str("execute the change set"),
            Self::Follow(_) => out.write_str("see the change set through"),
            Self::Discard(set) => write!(out, "discard change set {}", set.name),
            Self::Withdraw(_) => out.write_str("withdraw the change set"),
            Self::SetPolicy(_) => out.write_str("set the stack policy"),
            Self::Delete => out.write_str("delete the stack"),
        }
    }
}

/// What a change to a stack shows and relies on, beyond its fields.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StackPlan {
    /// `None` if the stack does not exist.
    pub revision: Option<String>,
    pub resources: Vec<ResourceChange>,
    /// Shown in place of the resources, or above them.
    pub note: Option<String>,
    /// The capabilities that a new stack may turn out to need, which its preview cannot tell.
    pub may_need: BTreeSet<String>,
    /// The instances whose type follows from a parameter that was changed for some of them.
    pub instances: Vec<ResizedInstance>,
    /// The template before and after.
    pub texts: Unstored<Option<(Arc<str>, Arc<str>)>>,
}

impl Change {
    /// Grants the capabilities that the preview said its new stack may need.
    pub fn allow_capabilities(&mut self) {
        let Some(plan) = &self.stack else { return };
        for step in &mut self.steps {
            if let Action::Stack(action) = &mut step.action
                && let StackAction::Propose { deployment, .. } = &mut **action
            {
                deployment.allowed.clone_from(&plan.may_need);
            }
        }
    }
}
