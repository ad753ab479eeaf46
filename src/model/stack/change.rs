//! A change to a stack: what is asked for, what is sent, and the steps that send it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::Arc,
};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ResourceChange;
use crate::model::{Origin, Tags, Unstored, Value, Withheld, digest};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StackField {
    State,
    Template,
    Parameter(String),
    Role,
    Topics,
    Policy,
    ChangeSet(String),
}

impl StackField {
    /// The name in JSON and in the journal.
    pub fn name(&self) -> String {
        match self {
            Self::State => "stack_state".into(),
            Self::Template => "template".into(),
            Self::Parameter(key) => format!("parameters.{key}"),
            Self::Role => "role_arn".into(),
            Self::Topics => "notification_arns".into(),
            Self::Policy => "stack_policy".into(),
            Self::ChangeSet(name) => format!("change_sets.{name}"),
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        match name.split_once('.') {
            Some(("parameters", key)) => Some(Self::Parameter(key.to_owned())),
            Some(("change_sets", name)) => Some(Self::ChangeSet(name.to_owned())),
            _ => [Self::State, Self::Template, Self::Role, Self::Topics, Self::Policy]
                .into_iter()
                .find(|field| field.name() == name),
        }
    }
}

impl fmt::Display for StackField {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::State => out.write_str("stack"),
            Self::Template => out.write_str("template"),
            Self::Parameter(key) => write!(out, "parameter {key}"),
            Self::Role => out.write_str("role"),
            Self::Topics => out.write_str("notifications"),
            Self::Policy => out.write_str("stack policy"),
            Self::ChangeSet(name) => write!(out, "change set {name}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Parameter {
    /// Every supplied value begins as this. Only the template can tell that it is no secret.
    Withheld(Withheld),
    Plain(String),
    /// `UsePreviousValue`.
    Previous,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Template {
    /// The digest is that of the text when it was first read.
    Body {
        text: Withheld,
        digest: Option<String>,
    },
    Url(String),
}

impl Template {
    /// The most that CloudFormation takes in a request, in bytes.
    pub const MAX_BODY: usize = 51_200;

    pub fn body(origin: Origin, text: &str) -> Self {
        Self::Body { digest: Some(Self::digest(text)), text: Withheld::new(origin, text) }
    }

    /// Line endings, and blank space at the end, make no other template.
    pub fn digest(text: &str) -> String {
        digest(&text.trim_end().replace("\r\n", "\n"))
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Body { text, .. } => text.text(),
            Self::Url(_) => None,
        }
    }
}

/// What to do with a change set that is waiting, by its name or id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Waiting {
    Execute(String),
    Discard(String),
}

/// The part of an edit that only a stack can take.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StackEdit {
    pub template: Option<Template>,
    pub parameters: BTreeMap<String, Parameter>,
    pub capabilities: BTreeSet<String>,
    pub role: Option<String>,
    pub topics: Option<BTreeSet<String>>,
    pub policy: Option<String>,
    pub on_create_failure: Option<String>,
    /// Leave the change set for review instead of executing it.
    pub for_review: bool,
    pub change_set_name: Option<String>,
    pub waiting: Option<Waiting>,
    /// In the undo of a creation: a stack that is newer than this is another one of the same name.
    pub created_by: Option<Timestamp>,
}

impl StackEdit {
    /// What stands in for no policy, since one that is set cannot be removed.
    pub const ALLOW_ALL: &str =
        r#"{"Statement":[{"Effect":"Allow","Action":"Update:*","Principal":"*","Resource":"*"}]}"#;

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn set(&mut self, field: &StackField, value: &Value) {
        let text = value.text().map(str::to_owned);
        match field {
            StackField::Parameter(key) => self.parameters.extend(
                text.map(|text| (key.clone(), Parameter::Withheld(Withheld::new(Origin::Typed, text)))),
            ),
            StackField::Role => self.role = text,
            StackField::Topics => {
                self.topics = Some(text.iter().flat_map(|text| text.split(", ")).map(str::to_owned).collect())
            }
            StackField::Policy => self.policy = Some(text.unwrap_or_else(|| Self::ALLOW_ALL.to_owned())),
            StackField::Template => {
                self.template = text.map(|place| match place.starts_with("https://") {
                    true => Template::Url(place),
                    false => Template::Body {
                        text: Withheld::unread(Origin::TemplateFile(
                            place.trim_start_matches("file://").into(),
                        )),
                        digest: None,
                    },
                })
            }
            StackField::ChangeSet(name) if text.is_none() => {
                self.waiting = Some(Waiting::Discard(name.clone()))
            }
            StackField::ChangeSet(_) | StackField::State => {}
        }
    }

    /// What [`Self::set`] was given, for the fields that the console edits.
    pub fn get(&self, field: &StackField) -> Option<Value> {
        match (field, &self.template) {
            (StackField::Parameter(key), _) => match self.parameters.get(key)? {
                Parameter::Withheld(value) => value.text().map(Value::from),
                Parameter::Plain(text) => Some(text.as_str().into()),
                Parameter::Previous => None,
            },
            (StackField::Template, Some(Template::Url(url))) => Some(url.as_str().into()),
            (StackField::Template, Some(Template::Body { text, .. })) => match &text.origin {
                Origin::TemplateFile(path) => Some(Value::Text(path.display().to_string())),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn unset(&mut self, field: &StackField) {
        match field {
            StackField::Parameter(key) => _ = self.parameters.remove(key),
            StackField::Template => self.template = None,
            StackField::Role => self.role = None,
            StackField::Topics => self.topics = None,
            StackField::Policy => self.policy = None,
            StackField::ChangeSet(_) => self.waiting = None,
            StackField::State => {}
        }
    }
}

/// Everything that goes into a change set.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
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
}

impl Deployment {
    pub const DESCRIBED_AS: &str = "Made by refit for request";

    pub fn secrets(&self) -> impl Iterator<Item = &Withheld> + Clone {
        self.parameters.values().filter_map(|parameter| match parameter {
            Parameter::Withheld(secret) => Some(secret),
            Parameter::Plain(_) | Parameter::Previous => None,
        })
    }

    /// The same on every machine, wherever its files are.
    pub fn digest(&self) -> String {
        let template = self.template.as_ref().map(|template| match template {
            Template::Body { digest, .. } => digest.clone().unwrap_or_default(),
            Template::Url(url) => url.clone(),
        });
        let parameters: Vec<_> = (self.parameters.iter())
            .map(|(key, value)| match value {
                Parameter::Withheld(_) => (key, None),
                other => (key, Some(other)),
            })
            .collect();
        let Self { tags, capabilities, role, topics, on_failure, .. } = self;
        let whole = serde_json::json!([template, parameters, tags, capabilities, role, topics, on_failure]);
        digest(&whole.to_string())
    }

    /// By this a later run knows the change set as its own.
    pub fn description(&self) -> String {
        format!("{} {}", Self::DESCRIBED_AS, self.digest())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SetName {
    pub name: String,
    /// Known for one that was there at the preview, so that no namesake is taken for it.
    pub id: Option<String>,
}

impl SetName {
    pub fn address(&self) -> &str {
        self.id.as_ref().unwrap_or(&self.name)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Execution {
    pub set: SetName,
    /// The stack's revision before it. For a moment after the call, reads still show that one.
    pub from: String,
    /// The change set says what to do on failure, and then the call may not.
    pub has_failure_rule: bool,
    /// To be kept out of the events.
    pub secrets: Vec<Withheld>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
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

impl StackAction {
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
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StackPlan {
    /// `None` if the stack does not exist.
    pub revision: Option<String>,
    pub resources: Vec<ResourceChange>,
    /// Said in place of the resources, or above them.
    pub note: Option<String>,
    /// The template before and after.
    #[serde(skip)]
    pub texts: Unstored<Option<(Arc<str>, Arc<str>)>>,
}
