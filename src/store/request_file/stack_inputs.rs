//! The files and variables that a change to a stack draws on: templates, parameters and policies.

use std::{borrow::Cow, collections::BTreeMap, path::Path};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::Value;

use super::{
    KeyError, Source, tree,
    values::{Texts, non_empty},
};
use crate::kinds::stack::{Parameter, Template};
use crate::model::{Error, ErrorCode, Origin, Withheld};
use crate::store::files;

const SHAPES: &str =
    "give a list of ParameterKey and ParameterValue, an object with Parameters, or a list of \"Key=Value\"";

/// Strips `file://`, which people used to the AWS CLI put before a path.
pub fn local(path: &Path) -> &Path {
    path.to_str().and_then(|text| text.strip_prefix("file://")).map_or(path, Path::new)
}

pub fn template(path: &Path) -> Result<Template, Error> {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let text = read_body(&path, "put it in S3 and give its URL, which allows 1 MB")?;
    Ok(Template::body(Origin::TemplateFile(path), &text))
}

pub(super) fn policy(path: &Path) -> Result<String, Error> {
    read_body(path, "check that it is the right file")
}

fn read_body(path: &Path, if_too_long: &str) -> Result<String, Error> {
    const LIMIT: usize = Template::MAX_BODY;
    let error = Error::bad_input(ErrorCode::Template, format!("cannot use {}", path.display()));
    // There is room for a byte order mark, and for a carriage return on every line.
    let Some(text) = files::read_text(path, 2 * LIMIT + 3, &error)?.filter(|text| text.len() <= LIMIT) else {
        let cause = format!("it is longer than the {LIMIT} bytes that CloudFormation takes");
        return Err(error.cause(cause).hint(if_too_long));
    };
    if text.trim().is_empty() {
        return Err(error.cause("it is empty").hint("check that it is the right file"));
    }
    Ok(text)
}

/// An entry of the list that the AWS CLI takes, and that it prints.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "PascalCase")]
struct CliParameter {
    parameter_key: String,
    parameter_value: Option<String>,
    use_previous_value: Option<bool>,
    #[serde(rename = "ResolvedValue")]
    _resolved_value: Option<String>,
}

/// CodePipeline's template configuration.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "PascalCase")]
struct PipelineConfiguration {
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
            let PipelineConfiguration { parameters } = tree::read(whole)?;
            return Ok(parameters.into_iter().map(|(key, text)| (key, Some(text))).collect());
        }
        _ => return Err(KeyError::new("it has none of the shapes of a parameters file").hint(SHAPES)),
    };
    items.iter().enumerate().map(|(index, item)| pair(item).map_err(|error| error.at_index(index))).collect()
}

fn pair(item: &Value) -> Result<(String, Option<String>), KeyError> {
    if let Value::String(text) = item {
        let no_key = || KeyError::new("an entry has no =").hint("write it as \"Key=Value\"");
        let (key, value) = text.split_once('=').ok_or_else(no_key)?;
        return Ok((key.to_owned(), Some(value.to_owned())));
    }
    let CliParameter { parameter_key: key, parameter_value, use_previous_value, .. } = tree::read(item)?;
    if parameter_value.is_some() == (use_previous_value == Some(true)) {
        let message = format!("{key} needs either ParameterValue or UsePreviousValue");
        return Err(KeyError::new(message).hint("give exactly one"));
    }
    Ok((key, parameter_value))
}

/// A parameter as written in the file. It may be a secret, so no message may quote it.
#[derive(Deserialize)]
pub(super) struct RawParameter(pub Value);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ParameterTable {
    value: Option<Texts>,
    env: Option<String>,
    use_previous_value: Option<bool>,
}

impl JsonSchema for RawParameter {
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

impl RawParameter {
    pub fn parameter(&self, origin: Origin) -> Result<Parameter, KeyError> {
        let table = match &self.0 {
            Value::Object(pairs) if pairs.keys().all(|key| !key.starts_with('$')) => tree::read(&self.0)?,
            plain => ParameterTable { value: Some(tree::read(plain)?), env: None, use_previous_value: None },
        };
        match (table.value, table.env, table.use_previous_value == Some(true)) {
            (Some(Texts(items)), None, false) => {
                Ok(Parameter::Withheld(Withheld::new(origin, items.join(","))))
            }
            (None, Some(name), false) => {
                Ok(Parameter::Withheld(reread(&Origin::Variable(non_empty(name)?))?))
            }
            (None, None, true) => Ok(Parameter::Previous),
            _ => Err(KeyError::new("it needs exactly one of value, env and use_previous_value = true")
                .hint("keep one")),
        }
    }
}

/// Reads a template or a secret from where a plan says that it is.
pub fn reread(origin: &Origin) -> Result<Withheld, Error> {
    let unavailable = |why: &str| Error::bad_input(ErrorCode::Secret, why);
    let found = match origin {
        Origin::Typed | Origin::Deployed => {
            return Err(unavailable("it was typed, and refit does not store it"));
        }
        Origin::Variable(name) => {
            let text = std::env::var(name).ok().filter(|text| !text.is_empty());
            let unset = unavailable(&format!("the environment variable {name} is not set, or is empty"));
            return Ok(Withheld::new(origin.clone(), text.ok_or(unset.hint("export it first"))?));
        }
        Origin::TemplateFile(path) => {
            return Ok(Withheld::new(origin.clone(), template(path)?.text().unwrap_or_default()));
        }
        Origin::ParametersFile { path, key } => parameters(path)?.remove(key),
        Origin::RequestFile { path, stack, key } => {
            let source = Source::read(path)?;
            let whole = source.tree().map_err(|error| source.error(error))?;
            let mut tables = whole["stack"].as_array().into_iter().flatten();
            let table = tables.find(|table| table["stack_name"] == **stack);
            let given = table.map(|table| RawParameter(table["template_parameters"][key].clone()));
            given.and_then(|given| given.parameter(origin.clone()).ok())
        }
    };
    if let Some(Parameter::Withheld(value)) = found {
        return Ok(value);
    }
    Err(unavailable("its file no longer gives it").hint("put it back, or preview the request again"))
}
