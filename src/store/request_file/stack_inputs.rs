//! The files and variables that a change to a stack draws on: templates, parameters and policies.

use std::{borrow::Cow, collections::BTreeMap, path::Path};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::Value;

use super::{
    KeyError, Source, tree,
    values::{Texts, filled},
};
use crate::kinds::stack::{Parameter, Template};
use crate::model::{Error, ErrorCode, Origin, Withheld};
use crate::store::files;

const SHAPES: &str =
    "give a list of ParameterKey and ParameterValue, an object with Parameters, or a list of \"Key=Value\"";

/// The AWS CLI wants `file://` before a path, and people bring the habit.
pub fn local(path: &Path) -> &Path {
    path.to_str().and_then(|text| text.strip_prefix("file://")).map_or(path, Path::new)
}

pub fn template(path: &Path) -> Result<Template, Error> {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let text = text_of(&path, "put it in S3 and give its URL, which allows 1 MB")?;
    Ok(Template::body(Origin::TemplateFile(path), &text))
}

pub(super) fn policy(path: &Path) -> Result<String, Error> {
    text_of(path, "check that it is the right file")
}

fn text_of(path: &Path, if_too_long: &str) -> Result<String, Error> {
    const LIMIT: usize = Template::MAX_BODY;
    let error = Error::bad_input(ErrorCode::Template, format!("cannot use {}", path.display()));
    // There is room for a byte order mark, and for a carriage return on every line.
    match files::read_text(path, 2 * LIMIT + 3, &error)?.filter(|text| text.len() <= LIMIT) {
        None => Err(error
            .cause(format!("it is longer than the {LIMIT} bytes that CloudFormation takes"))
            .hint(if_too_long)),
        Some(text) if text.trim().is_empty() => {
            Err(error.cause("it is empty").hint("check that it is the right file"))
        }
        Some(text) => Ok(text),
    }
}

/// An entry of the list that the AWS CLI takes, and that it prints.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "PascalCase")]
struct Listed {
    parameter_key: String,
    parameter_value: Option<String>,
    use_previous_value: Option<bool>,
    #[serde(rename = "ResolvedValue")]
    _resolved_value: Option<String>,
}

/// CodePipeline's template configuration.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "PascalCase")]
struct Configuration {
    parameters: BTreeMap<String, String>,
}

pub fn parameters(path: &Path) -> Result<BTreeMap<String, Parameter>, Error> {
    let source = Source::read(path)?.into_json(SHAPES);
    let read = || {
        let mut parameters = BTreeMap::new();
        for (key, value) in pairs(&source.tree()?)? {
            let origin = Origin::ParametersFile { path: source.absolute.clone(), key: key.clone() };
            let parameter =
                value.map_or(Parameter::Previous, |text| Parameter::Withheld(Withheld::new(origin, text)));
            if parameters.insert(key.clone(), parameter).is_some() {
                return Err(KeyError::new(format!("{key} is given twice")).hint("keep one"));
            }
        }
        Ok(parameters)
    };
    read().map_err(|error: KeyError| source.error(error))
}

/// `None` is the previous value.
fn pairs(whole: &Value) -> Result<Vec<(String, Option<String>)>, KeyError> {
    let items = match whole {
        Value::Array(items) => items,
        Value::Object(keys) if keys.contains_key("Parameters") => {
            if let Some(key) = ["Tags", "StackPolicy"].into_iter().find(|key| keys.contains_key(*key)) {
                let error = KeyError::new("only parameters are taken from this file");
                return Err(error.hint("move it to `tags` or `stack_policy` in a request").at(key));
            }
            let Configuration { parameters } = tree::read(whole)?;
            return Ok(parameters.into_iter().map(|(key, text)| (key, Some(text))).collect());
        }
        _ => return Err(KeyError::new("it has none of the shapes of a parameters file").hint(SHAPES)),
    };
    let pair = |item: &Value| match item {
        Value::String(text) => {
            (text.split_once('=').map(|(key, value)| (key.to_owned(), Some(value.to_owned()))))
                .ok_or_else(|| KeyError::new("an entry has no =").hint("write it as \"Key=Value\""))
        }
        _ => match tree::read(item)? {
            Listed { parameter_key: key, parameter_value: value, use_previous_value: keeps, .. }
                if value.is_some() != (keeps == Some(true)) =>
            {
                Ok((key, value))
            }
            Listed { parameter_key: key, .. } => {
                Err(KeyError::new(format!("{key} needs either ParameterValue or UsePreviousValue"))
                    .hint("give exactly one"))
            }
        },
    };
    items.iter().enumerate().map(|(index, item)| pair(item).map_err(|error| error.at_index(index))).collect()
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
    pub fn parameter(&self, origin: Origin) -> Result<Parameter, KeyError> {
        let spelled = match &self.0 {
            Value::Object(pairs) if pairs.keys().all(|key| !key.starts_with('$')) => tree::read(&self.0)?,
            plain => Spelled { value: Some(tree::read(plain)?), env: None, use_previous_value: None },
        };
        match (spelled.value, spelled.env, spelled.use_previous_value == Some(true)) {
            (Some(Texts(items)), None, false) => {
                Ok(Parameter::Withheld(Withheld::new(origin, items.join(","))))
            }
            (None, Some(name), false) => Ok(Parameter::Withheld(reread(&Origin::Variable(filled(name)?))?)),
            (None, None, true) => Ok(Parameter::Previous),
            _ => Err(KeyError::new("it needs exactly one of value, env and use_previous_value = true")
                .hint("keep one")),
        }
    }
}

/// Reads a template or a secret from where a plan says that it is.
pub fn reread(origin: &Origin) -> Result<Withheld, Error> {
    let gone = |what: String| Error::bad_input(ErrorCode::Secret, what);
    let found = match origin {
        Origin::Typed | Origin::Deployed => {
            return Err(gone("it was typed, and refit does not store it".into()));
        }
        Origin::Variable(name) => {
            let text = std::env::var(name).ok().filter(|text| !text.is_empty());
            let unset = || {
                gone(format!("the environment variable {name} is not set, or is empty"))
                    .hint("export it first")
            };
            return Ok(Withheld::new(origin.clone(), text.ok_or_else(unset)?));
        }
        Origin::TemplateFile(path) => {
            return Ok(Withheld::new(origin.clone(), template(path)?.text().unwrap_or_default()));
        }
        Origin::ParametersFile { path, key } => parameters(path)?.remove(key),
        Origin::RequestFile { path, stack, key } => {
            let source = Source::read(path)?;
            let whole = source.tree().map_err(|error| source.error(error))?;
            let mut tables = whole["stack"].as_array().into_iter().flatten();
            let given = tables
                .find(|table| table["stack_name"] == **stack)
                .map(|table| &table["template_parameters"][key]);
            given.and_then(|given| Given(given.clone()).parameter(origin.clone()).ok())
        }
    };
    match found {
        Some(Parameter::Withheld(value)) => Ok(value),
        _ => {
            Err(gone("its file no longer gives it".into()).hint("put it back, or preview the request again"))
        }
    }
}
