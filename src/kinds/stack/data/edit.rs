//! What is asked of a stack.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use jiff::Timestamp;

use crate::kinds::stack::StackField;
use crate::model::{Origin, Value, Withheld, digest};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Parameter {
    /// Every supplied value is treated as a secret until the template shows that it is not one.
    Withheld(Withheld),
    Plain(String),
    /// `UsePreviousValue`.
    Previous,
}

impl Parameter {
    /// `None` for the previous value, and for a secret that has not been read.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Withheld(value) => value.text(),
            Self::Plain(text) => Some(text),
            Self::Previous => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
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

    /// The template at a URL or in a file, which is not read yet.
    fn at(location: String) -> Self {
        if location.starts_with("https://") {
            return Self::Url(location);
        }
        let origin = Origin::TemplateFile(location.trim_start_matches("file://").into());
        Self::Body { text: Withheld::unread(origin), digest: None }
    }

    /// Ignores line endings and trailing white space.
    pub fn digest(text: &str) -> String {
        digest(&text.trim_end().replace("\r\n", "\n"))
    }

    /// GetTemplate gives each letter outside ASCII as `?`, and a real `?` cannot be told from one.
    pub fn may_be_damaged(returned: &str) -> bool {
        (returned.is_ascii() && returned.contains('?')) || returned.contains(char::REPLACEMENT_CHARACTER)
    }

    /// What GetTemplate `returned`, with those letters put back in the lines that `given` has too.
    pub fn restored(returned: &str, given: &str) -> String {
        let damaged = |line: &str| line.replace(|letter: char| !letter.is_ascii(), "?");
        let mut lines = BTreeMap::<_, VecDeque<_>>::new();
        given.lines().for_each(|line| lines.entry(damaged(line)).or_default().push_back(line));
        let restore = |line| lines.get_mut(line).and_then(VecDeque::pop_front).unwrap_or(line);
        returned.lines().map(restore).flat_map(|line| [line, "\n"]).collect()
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Body { text, .. } => text.text(),
            Self::Url(_) => None,
        }
    }
}

/// What to do with a change set that is waiting, by its name or id.
#[derive(Clone, Debug, PartialEq)]
pub enum Waiting {
    Execute(String),
    Discard(String),
}

/// The part of an edit that only a stack can take.
#[derive(Clone, Debug, Default, PartialEq)]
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
    /// The parameters that hold an instance type, each with the ids of the instances that asked for its value.
    pub resizes: BTreeMap<String, BTreeSet<String>>,
}

impl StackEdit {
    /// Stands for no policy, since a stack policy cannot be removed.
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
            StackField::Topics => self.topics = Some(value.items().iter().cloned().collect()),
            StackField::Policy => self.policy = Some(text.unwrap_or_else(|| Self::ALLOW_ALL.to_owned())),
            StackField::Template => self.template = text.map(Template::at),
            StackField::ChangeSet(name) if text.is_none() => {
                self.waiting = Some(Waiting::Discard(name.clone()))
            }
            StackField::ChangeSet(_) | StackField::State | StackField::InstanceType(_) => {}
        }
    }

    /// What [`Self::set`] was given, for the fields that the console edits.
    pub fn get(&self, field: &StackField) -> Option<Value> {
        match (field, &self.template) {
            (StackField::Parameter(key), _) => self.parameters.get(key)?.text().map(Value::from),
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
            StackField::State | StackField::InstanceType(_) => {}
        }
    }
}
