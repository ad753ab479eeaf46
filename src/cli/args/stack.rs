//! The arguments of the verbs that only stacks have.

use std::path::PathBuf;

use super::Confirm;
use crate::render::stack::Part;

#[derive(Debug, clap::Args)]
pub struct Show {
    /// The stack's name or id
    pub name: String,
    /// What to show; drift runs a detection, and waits for it
    #[arg(default_value = "overview", value_name = "TAB")]
    pub part: Part,
    /// Show what this waiting change set would do
    #[arg(long, value_name = "NAME", conflicts_with = "part")]
    pub change_set: Option<String>,
}

#[derive(Debug, clap::Args)]
#[group(required = true)]
pub struct Stacks {
    /// The stack's name or id
    #[arg(long, value_name = "NAME")]
    pub stack: Option<String>,
    /// Every stack that passes a filter as in the console: 'tag:Env=staging name:api-*'
    #[arg(long = "where", value_name = "FILTER")]
    pub conditions: Vec<String>,
}

#[derive(Debug, clap::Args)]
pub struct Deploy {
    #[command(flatten)]
    pub on: Stacks,
    /// A template file, or the https URL of one in S3; a --stack that does not exist is created from it
    #[arg(long, value_name = "FILE")]
    pub template: Option<String>,
    /// Set a parameter; the others keep their values
    #[arg(long, value_name = "KEY=VALUE")]
    pub parameter: Vec<String>,
    /// Set a secret parameter from an environment variable
    #[arg(long, value_name = "KEY=VARIABLE")]
    pub secret: Vec<String>,
    /// Parameters as JSON, in any of the AWS CLI's shapes
    #[arg(long, value_name = "FILE")]
    pub parameters_file: Option<PathBuf>,
    /// Leave a change set for review instead of executing it
    #[arg(long)]
    pub for_review: bool,
    /// The name of the change set
    #[arg(long, value_name = "NAME")]
    pub change_set: Option<String>,
    #[command(flatten)]
    pub confirm: Confirm,
}

#[derive(Debug, clap::Args)]
pub struct OnChangeSet {
    #[command(flatten)]
    pub on: Stacks,
    /// The change set's name or id
    #[arg(long, value_name = "NAME")]
    pub change_set: String,
    #[command(flatten)]
    pub confirm: Confirm,
}
