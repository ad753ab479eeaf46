//! The arguments of `history`.

use std::num::NonZeroUsize;

use clap::{ArgGroup, builder::NonEmptyStringValueParser};
use jiff::Timestamp;

use super::shared::at_least_one;
use crate::kinds::Kind;
use crate::model::{ResourceMatch, RunFilter};

const FILTER: &str = "Filter (resources and people repeat, as alternatives)";

#[derive(Debug, clap::Args)]
#[command(group(ArgGroup::new("filters").multiple(true).conflicts_with("run")
    .args(["id", "name", "stack", "environment", "by", "since", "until", "cloudtrail"])))]
pub struct History {
    /// The run to show, or `last`
    pub run: Option<String>,
    /// Print each change of a long run with its steps, instead of grouping equal ones
    #[arg(long, requires = "run")]
    pub expand: bool,
    /// How many runs to list
    #[arg(long, value_name = "N", default_value = "50", value_parser = at_least_one)]
    pub limit: NonZeroUsize,
    /// Show who changed one resource: refit's runs, and the writes that CloudTrail recorded
    #[arg(long)]
    pub cloudtrail: bool,
    /// An instance id, or the ARN of an instance, a stack or a compute environment
    #[arg(long, value_name = "ID", value_parser = ResourceMatch::id, help_heading = FILTER)]
    id: Vec<ResourceMatch>,
    /// An instance's Name tag at the time of the run, matched exactly
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new(), help_heading = FILTER)]
    name: Vec<String>,
    /// A stack's name or id
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new(), help_heading = FILTER)]
    stack: Vec<String>,
    /// A Batch compute environment's name or ARN
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new(), help_heading = FILTER)]
    environment: Vec<String>,
    /// Any part of the caller's ARN, such as a user, a role or a session name
    #[arg(long, value_name = "WHO", value_parser = NonEmptyStringValueParser::new(), help_heading = FILTER)]
    by: Vec<String>,
    /// From this long ago or this time in UTC, such as 7d, 2026-03-01 or 2026-03-01T14:30
    #[arg(long, value_name = "TIME", value_parser = since, help_heading = FILTER)]
    since: Option<Timestamp>,
    /// Up to this time; a date includes that day
    #[arg(long, value_name = "TIME", value_parser = until, help_heading = FILTER)]
    until: Option<Timestamp>,
}

impl History {
    pub fn filter(&self) -> RunFilter {
        let named = [
            (Kind::Instance, &self.name),
            (Kind::Stack, &self.stack),
            (Kind::Environment, &self.environment),
        ];
        let named = named
            .into_iter()
            .flat_map(|(kind, names)| names.iter().map(move |it| ResourceMatch::name(kind, it)));
        RunFilter {
            resources: self.id.iter().cloned().chain(named).collect(),
            people: self.by.clone(),
            since: self.since,
            until: self.until,
            words: Vec::new(),
        }
    }
}

fn since(text: &str) -> Result<Timestamp, &'static str> {
    RunFilter::since(text, Timestamp::now())
}

fn until(text: &str) -> Result<Timestamp, &'static str> {
    RunFilter::until(text, Timestamp::now())
}
