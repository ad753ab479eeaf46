//! Request files: TOML or JSON that says what should be true.
//!
//! A kind of resource is one file here with a [`Table`], and one line in [`Document`] and in
//! [`Document::entries`]. Its doc comments become the descriptions in the JSON Schema.

mod ansible;
mod environment;
mod instance;
mod key_error;
mod lines;
mod sheet;
mod source;
mod stack;
pub mod stack_inputs;
mod staged;
mod tree;
mod values;

use std::path::Path;

use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde::Deserialize;
use serde_json::Value;

use self::key_error::{AtKey, KeyError};
use super::files;
use crate::model::{Consent, Entry, Error, Finding, MinHealthy, Purpose, Request, Rollout, WrittenFloor};
pub use instance::user_data;
pub(super) use source::Source;
pub use staged::{Staged, save};

const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq)]
pub struct RequestFile {
    pub request: Request,
    /// The risks that the file accepts.
    pub allow: Consent,
    /// About the file itself, for its plan to show.
    pub warnings: Vec<Finding>,
}

/// A refit request: what should be true of some resources.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "refit request")]
struct Document {
    /// For editors; refit ignores it.
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    /// The version of this format.
    #[serde(rename = "format")]
    #[schemars(range(min = 1, max = 1))]
    _format: Option<u32>,
    /// Refuse to run in any other account.
    account: Option<String>,
    /// Refuse to run in any other region.
    region: Option<String>,
    /// The risks that are accepted, as with --allow.
    #[serde(default)]
    allow: Vec<values::Risk>,
    /// Take each instance out of its target groups while it is resized, as with --drain.
    drain: Option<bool>,
    /// With `drain`, the healthy targets to leave in each group: a count, or a percentage such as "50%".
    #[schemars(with = "Option<WrittenFloor>")]
    min_healthy: Option<MinHealthy>,
    /// EC2 instances.
    #[serde(default)]
    instance: Vec<instance::InstanceTable>,
    /// Batch compute environments.
    #[serde(default)]
    compute_environment: Vec<environment::EnvironmentTable>,
    /// CloudFormation stacks.
    #[serde(default)]
    stack: Vec<stack::StackTable>,
}

/// One `[[kind]]` table.
trait Table {
    /// An error's path starts inside the table. `file` is absolute, so that a journal or a saved plan
    /// can name it from anywhere.
    fn entry(self, file: &Path) -> Result<Entry, KeyError>;
}

impl Document {
    fn entries(self, source: &Source) -> Result<Vec<Entry>, KeyError> {
        let mut entries = entries_of("instance", self.instance, source)?;
        entries.extend(entries_of("compute_environment", self.compute_environment, source)?);
        entries.extend(entries_of("stack", self.stack, source)?);
        Ok(entries)
    }
}

fn entries_of(kind: &str, tables: Vec<impl Table>, source: &Source) -> Result<Vec<Entry>, KeyError> {
    let entry = |(index, table)| {
        let entry = Table::entry(table, &source.absolute).map_err(|error| error.at_index(index).at(kind))?;
        Ok(Entry { origin: Some(source.origin(kind, index)), ..entry })
    };
    tables.into_iter().enumerate().map(entry).collect()
}

pub(super) fn parse(source: &Source, rollout: Rollout) -> Result<RequestFile, Error> {
    if sheet::is_sheet(source) {
        return sheet::parse(source, rollout);
    }
    let read = || {
        let tree = source.tree()?;
        // Checked first: a newer file's unknown keys are not the real cause.
        if let Some(format) = tree["format"].as_u64().filter(|format| *format != u64::from(FORMAT)) {
            let (cause, hint) = files::other_format(format, FORMAT);
            return Err(KeyError::new(cause).hint(hint).at("format"));
        }
        let has_user_data = |table: &Value| table.get("user_data").is_some();
        if source.is_piped && tree["instance"].as_array().is_some_and(|all| all.iter().any(has_user_data)) {
            let error = KeyError::new("user_data is read again at the launch, which a pipe does not allow");
            return Err(error.hint("use user_data_file"));
        }
        let mut document: Document = tree::read(&tree).map_err(ansible::explain)?;
        let (account, region) = (document.account.take(), document.region.take());
        let allow = document.allow.iter().map(|risk| risk.0).collect();
        if document.min_healthy.is_some() && document.drain != Some(true) {
            return Err(KeyError::new("it applies only to a drain")
                .hint("add drain = true")
                .at("min_healthy"));
        }
        let (drain, min_healthy) =
            (document.drain.or(rollout.drain), document.min_healthy.unwrap_or(rollout.min_healthy));
        let rollout = Rollout { drain, min_healthy, ..rollout };
        let entries = document.entries(source)?;
        if entries.is_empty() {
            return Err(KeyError::new("it asks for nothing").hint("add a table such as [[instance]]"));
        }
        let request = Request { entries, rollout, purpose: Purpose::Change, account, region };
        Ok(RequestFile { request, allow, warnings: Vec::new() })
    };
    read().map_err(|error| source.error(error))
}

/// The JSON Schema of a request file.
pub fn schema() -> String {
    // A key may be left out, but never null.
    let without_null = RecursiveTransform(|schema: &mut Schema| {
        for key in ["type", "anyOf", "enum"] {
            if let Some(Value::Array(choices)) = schema.get_mut(key) {
                choices.retain(|choice| !choice.is_null() && choice != "null" && choice["type"] != "null");
            }
        }
        if schema.get("default").is_some_and(Value::is_null) {
            schema.remove("default");
        }
    });
    let generator = SchemaSettings::default().with_transform(without_null).into_generator();
    format!("{:#}\n", generator.into_root_schema_for::<Document>().as_value())
}
