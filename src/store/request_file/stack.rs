//! The `[[stack]]` table.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    num::NonZeroU32,
    path::{Path, PathBuf},
};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::Value;

use super::{
    Flaw, Place, Table, stack_inputs as inputs, tree,
    values::{self, Texts, filled},
};
use crate::model::{
    Edit, Entry, Origin, Parameter, Power, Protection, StackEdit, Tags, Target, Template, Withheld,
};

/// What should be true of one CloudFormation stack.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct StackTable {
    stack_name: String,
    /// `absent` deletes it, which needs the risk `terminate` allowed.
    state: Option<State>,
    /// A JSON or YAML file. Left out, the stack keeps its template.
    template: Option<PathBuf>,
    /// A template in S3, in place of `template`.
    template_url: Option<String>,
    /// Parameters that are left out keep their values. These win over `parameters_file`.
    #[serde(default)]
    template_parameters: BTreeMap<String, Given>,
    /// JSON: a ParameterKey list, a CodePipeline object, or a list of "Key=Value".
    parameters_file: Option<PathBuf>,
    tags: Option<Tags>,
    /// Remove the tags that `tags` does not name. The default is false.
    purge_tags: Option<bool>,
    /// Such as CAPABILITY_IAM. The stack keeps those that it has.
    capabilities: Option<Texts>,
    /// The role that CloudFormation assumes.
    role_arn: Option<String>,
    /// SNS topics. An empty list removes them all.
    notification_arns: Option<Texts>,
    /// A JSON file with the stack policy.
    stack_policy: Option<PathBuf>,
    /// What becomes of a new stack that fails. The default is ROLLBACK.
    on_create_failure: Option<OnFailure>,
    /// Leave a change set for review instead of executing it.
    create_changeset: Option<bool>,
    /// By default the name follows from what the change set holds.
    changeset_name: Option<String>,
    termination_protection: Option<bool>,
    /// Seconds to follow CloudFormation for, in place of the config's time-out.
    wait_timeout: Option<NonZeroU32>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum State {
    Present,
    Absent,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum OnFailure {
    Rollback,
    Delete,
    DoNothing,
}

/// A parameter as the file has it. No message may quote it.
#[derive(Deserialize)]
pub(super) struct Given(pub Value);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Spelled {
    value: Option<Texts>,
    env: Option<String>,
    use_previous_value: Option<bool>,
}

impl JsonSchema for Given {
    fn schema_name() -> Cow<'static, str> {
        "StackParameter".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": ["string", "array", "object"],
            "items": { "type": "string" },
            "additionalProperties": false,
            "properties": {
                "value": { "type": ["string", "array"], "items": { "type": "string" } },
                "env": { "type": "string", "description": "The environment variable that holds this secret." },
                "use_previous_value": { "type": "boolean" },
            },
        })
    }
}

impl Given {
    pub fn parameter(&self, origin: Origin) -> Result<Parameter, Flaw> {
        let spelled = match &self.0 {
            Value::Object(pairs) if pairs.keys().all(|key| !key.starts_with('$')) => tree::read(&self.0)?,
            plain => Spelled { value: Some(tree::read(plain)?), env: None, use_previous_value: None },
        };
        match (spelled.value, spelled.env, spelled.use_previous_value == Some(true)) {
            (Some(Texts(items)), None, false) => {
                Ok(Parameter::Withheld(Withheld::new(origin, items.join(","))))
            }
            (None, Some(name), false) => {
                Ok(Parameter::Withheld(inputs::reread(&Origin::Variable(filled(name)?))?))
            }
            (None, None, true) => Ok(Parameter::Previous),
            _ => Err(Flaw::new("it needs exactly one of value, env and use_previous_value = true")
                .hint("keep one")),
        }
    }
}

impl Table for StackTable {
    fn entry(self, place: &Place<'_>) -> Result<Entry, Flaw> {
        let name = filled(self.stack_name.clone()).map_err(|flaw| flaw.at("stack_name"))?;
        let mut edit = Edit {
            protection: self
                .termination_protection
                .map(|on| (Protection::Termination, on))
                .into_iter()
                .collect(),
            ..Edit::default()
        };
        let wait = values::wait(None, self.wait_timeout);
        // The rest describes a stack that is present, so one word turns a request into its removal.
        if self.state == Some(State::Absent) {
            if self.create_changeset == Some(true) {
                let flaw = Flaw::new("a deletion cannot be left for review");
                return Err(flaw.hint("`refit plan` previews it").at("create_changeset"));
            }
            edit.power = Some(Power::Terminate);
        } else {
            edit.tags = values::tag_edit(self.tags.clone(), self.purge_tags)?;
            edit.stack = self.wish(&name, place.file)?;
        }
        Ok(Entry { wait, ..Entry::new(Target::Stack(name), edit) })
    }
}

impl StackTable {
    fn wish(self, stack: &str, file: &Path) -> Result<StackEdit, Flaw> {
        let beside = |path: &Path| file.parent().unwrap_or(file).join(inputs::local(path));
        let within = |key: &'static str| move |problem| Flaw::from(problem).at(key);
        let template = match (self.template, self.template_url) {
            (Some(_), Some(_)) => {
                return Err(Flaw::new("template is given too").hint("keep one").at("template_url"));
            }
            (Some(path), None) if inputs::local(&path).to_string_lossy().contains("://") => {
                return Err(Flaw::new("it takes a file, not a URL").hint("use template_url").at("template"));
            }
            (Some(path), None) => Some(inputs::template(&beside(&path)).map_err(within("template"))?),
            (None, url) => url.map(Template::Url),
        };
        let from_file = self.parameters_file.map(|path| inputs::parameters(&beside(&path)));
        let mut parameters = from_file.transpose().map_err(within("parameters_file"))?.unwrap_or_default();
        for (key, given) in self.template_parameters {
            let origin =
                Origin::RequestFile { path: file.to_owned(), stack: stack.to_owned(), key: key.clone() };
            let parameter =
                given.parameter(origin).map_err(|flaw| flaw.at(&key).at("template_parameters"))?;
            parameters.insert(key, parameter);
        }
        let policy = self.stack_policy.map(|path| inputs::policy(&beside(&path)));
        let set = |texts: Texts| BTreeSet::from_iter(texts.0);
        let word = |rule| match rule {
            OnFailure::Rollback => "ROLLBACK",
            OnFailure::Delete => "DELETE",
            OnFailure::DoNothing => "DO_NOTHING",
        };
        Ok(StackEdit {
            template,
            parameters,
            capabilities: self.capabilities.map(set).unwrap_or_default(),
            role: self.role_arn,
            topics: self.notification_arns.map(set),
            policy: policy.transpose().map_err(within("stack_policy"))?,
            on_create_failure: self.on_create_failure.map(|rule| word(rule).to_owned()),
            for_review: self.create_changeset == Some(true),
            change_set_name: self.changeset_name,
            ..StackEdit::default()
        })
    }
}
