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
pub struct Deploy {
    /// The stack; given a template, one that does not exist is created
    #[arg(long, value_name = "NAME")]
    pub stack: String,
    /// A template file, or the https URL of one in S3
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
    /// The stack's name or id
    #[arg(long, value_name = "NAME")]
    pub stack: String,
    /// The change set's name or id
    #[arg(long, value_name = "NAME")]
    pub change_set: String,
    #[command(flatten)]
    pub confirm: Confirm,
}
