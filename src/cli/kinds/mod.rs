//! The command line's flags, rows and JSON for each kind of resource.

mod batch;
mod instance;
pub(super) mod stack;

use clap::ValueEnum;
use serde::Serialize;

use super::args::pair;
use crate::kinds::{Kind, Resource};
use crate::model::{Error, ErrorCode, Lookup, Protection, Selector};

#[derive(Debug, clap::Args)]
#[command(
    next_help_heading = "Selector (each repeats; tags and filters must all hold, the rest are alternatives)"
)]
pub struct Select {
    /// An instance id
    #[arg(long, value_name = "ID")]
    pub id: Vec<String>,
    /// An instance's Name tag, matched exactly
    #[arg(long, value_name = "NAME")]
    pub name: Vec<String>,
    /// An instance tag, matched exactly
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    pub tag: Vec<(String, String)>,
    /// An EC2 filter, with EC2's wildcards: instance-type=t3.*
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    pub filter: Vec<(String, String)>,
    /// A stack's name or id
    #[arg(long, value_name = "NAME")]
    pub stack: Vec<String>,
    /// A Batch compute environment's name or ARN
    #[arg(long, value_name = "NAME")]
    pub environment: Vec<String>,
}

impl From<Select> for Selector {
    fn from(select: Select) -> Self {
        Self {
            ids: select.id,
            names: select.name,
            tags: select.tag,
            filters: select.filter,
            stacks: select.stack,
            environments: select.environment,
            ..Self::default()
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Listed {
    Instances,
    Stacks,
    #[value(alias = "compute-environments")]
    Environments,
}

pub(super) fn kind_to_list(asked: Option<Listed>, selector: &Selector) -> Result<Kind, Error> {
    let named = selector
        .named()
        .map(|(kind, names)| (!names.is_empty(), kind, format!("{} selects", kind.row().flag)));
    let instances =
        (selector.selects_instances(), Kind::Instance, "--id, --name, --tag and --filter select".into());
    let mut selected = [instances].into_iter().chain(named).filter(|(given, ..)| *given).peekable();
    let kind = match asked {
        Some(Listed::Instances) => Kind::Instance,
        Some(Listed::Stacks) => Kind::Stack,
        Some(Listed::Environments) => Kind::Environment,
        None => selected.peek().map_or(Kind::Instance, |(_, kind, _)| *kind),
    };
    let Some((_, other, flags)) = selected.find(|(_, other, _)| *other != kind) else { return Ok(kind) };
    let hint = if [kind, other].contains(&Kind::Environment) {
        "a compute environment is --environment NAME, and `list` shows one kind at a time"
    } else {
        "a stack is --stack NAME; its instances are --tag aws:cloudformation:stack-name=NAME"
    };
    Err(Error::bad_input(ErrorCode::Selector, format!("{flags} {}s, not {}s", other.noun(), kind.noun()))
        .hint(hint))
}

/// With `exact` they are for a program, as in a CSV.
pub(super) fn headings(kind: Kind, exact: bool) -> &'static [&'static str] {
    match kind {
        Kind::Instance => instance::HEADINGS,
        Kind::Stack => stack::headings(exact),
        Kind::Environment => batch::HEADINGS,
    }
}

pub(super) fn row(resource: &Resource, exact: bool, lookup: &Lookup<'_>) -> Vec<String> {
    match resource {
        Resource::Instance(it) => instance::row(it),
        Resource::Stack(it) => stack::row(it, exact),
        Resource::Environment(it) => batch::row(it, lookup),
    }
}

/// The lists of resources in the JSON document.
#[derive(Default, Serialize)]
pub(super) struct Resources {
    instances: Vec<instance::InstanceEntry>,
    pub stacks: Vec<serde_json::Value>,
    compute_environments: Vec<serde_json::Value>,
}

impl Resources {
    pub fn new(resources: Vec<Resource>, lookup: &Lookup<'_>) -> Self {
        let mut lists = Self::default();
        for resource in resources {
            let [termination, stop] =
                Protection::BOTH.map(|which| lookup.protection(resource.key(), which).value());
            match resource {
                Resource::Instance(instance) => {
                    lists.instances.push(instance::InstanceEntry { instance, termination, stop })
                }
                Resource::Stack(it) => lists.stacks.push(stack::stack(&it, termination)),
                Resource::Environment(it) => lists.compute_environments.push(batch::json(&it, lookup)),
            }
        }
        lists
    }
}
