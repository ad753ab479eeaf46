//! The `[[stack]]` table.

use std::{
    collections::BTreeMap,
    num::NonZeroU32,
    path::{Path, PathBuf},
};

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    AtKey, KeyError, Table,
    stack_inputs::{self as inputs, RawParameter},
    values::{self, Texts, non_empty},
};
use crate::kinds::stack::{StackEdit, Template};
use crate::model::{Edit, Entry, Origin, Protection, Suggestion, Target, remedy};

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
    template_parameters: BTreeMap<String, RawParameter>,
    /// JSON: a ParameterKey list, a CodePipeline object, or a list of "Key=Value".
    parameters_file: Option<PathBuf>,
    tags: Option<values::TagTable>,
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

#[derive(Clone, Copy, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
enum OnFailure {
    Rollback,
    Delete,
    DoNothing,
}

impl Table for StackTable {
    fn entry(self, file: &Path) -> Result<Entry, KeyError> {
        let name = non_empty(self.stack_name.clone()).at("stack_name")?;
        let mut edit = Edit::default();
        edit.protection.extend(self.termination_protection.map(|on| (Protection::Termination, on)));
        let wait = values::wait(None, self.wait_timeout);
        // Keys that describe the stack are ignored, so changing only `state` turns a creation into a removal.
        if self.state == Some(State::Absent) {
            if self.create_changeset == Some(true) {
                let hint = remedy![Suggestion::Refit("plan".into()), " previews it"];
                let error = KeyError::new("a deletion cannot be left for review");
                return Err(error.hint(hint).at("create_changeset"));
            }
            edit = edit.into_removal();
        } else {
            edit.tags = values::tag_edit(self.tags.clone(), self.purge_tags)?;
            edit.stack = self.stack_edit(&name, file)?;
        }
        Ok(Entry { wait, ..Entry::new(Target::Stack(name), edit) })
    }
}

impl StackTable {
    fn stack_edit(self, stack: &str, file: &Path) -> Result<StackEdit, KeyError> {
        let beside = |path: &Path| file.parent().unwrap_or(file).join(inputs::local(path));
        let template = match (self.template, self.template_url) {
            (Some(_), Some(_)) => {
                return Err(KeyError::new("template is given too").hint("keep one").at("template_url"));
            }
            (Some(path), None) if inputs::local(&path).to_string_lossy().contains("://") => {
                let error = KeyError::new("it takes a file, not a URL");
                return Err(error.hint("use template_url").at("template"));
            }
            (Some(path), None) => Some(inputs::template(&beside(&path)).at("template")?),
            (None, url) => url.map(Template::Url),
        };
        let from_file = self.parameters_file.map(|path| inputs::parameters(&beside(&path)));
        let mut parameters = from_file.transpose().at("parameters_file")?.unwrap_or_default();
        for (key, given) in self.template_parameters {
            let origin =
                Origin::RequestFile { path: file.to_owned(), stack: stack.to_owned(), key: key.clone() };
            let parameter = given.parameter(origin).at(&key).at("template_parameters")?;
            parameters.insert(key, parameter);
        }
        let policy = self.stack_policy.map(|path| inputs::policy(&beside(&path)));
        // Ansible takes them as one text with commas.
        let topics = |Texts(texts)| {
            texts.iter().flat_map(|it| it.split(',')).map(|arn| arn.trim().to_owned()).collect()
        };
        Ok(StackEdit {
            template,
            parameters,
            capabilities: self.capabilities.unwrap_or_default().0.into_iter().collect(),
            role: self.role_arn,
            topics: self.notification_arns.map(topics),
            policy: policy.transpose().at("stack_policy")?,
            on_create_failure: self.on_create_failure.map(|rule| rule.to_string()),
            for_review: self.create_changeset == Some(true),
            change_set_name: self.changeset_name,
            ..StackEdit::default()
        })
    }
}
