//! The command line's flags, rows and JSON for each kind of resource.

pub(super) mod advice;
mod batch;
pub(super) mod instance;
pub(super) mod stack;

use clap::ValueEnum;
use serde::Serialize;

use super::args::pair;
use crate::kinds::{Kind, Resource};
use crate::model::{Error, ErrorCode, Lookup, Protection, Scope, Selector};
use crate::render::words;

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
    let named = selector.named();
    let named = named.map(|(kind, names)| (!names.is_empty(), kind, format!("{} selects", kind.row().flag)));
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

/// The columns of a table or a CSV.
pub(super) struct Columns {
    pub kind: Kind,
    /// Whether to show the account and the region.
    pub scope: bool,
    pub protection: bool,
    /// For a program to read: times as in JSON, and a stack's id.
    pub exact: bool,
}

impl Columns {
    pub fn headings(&self) -> Vec<&'static str> {
        let mut headings = if self.scope { vec!["account", "region"] } else { Vec::new() };
        headings.extend(match self.kind {
            Kind::Instance => instance::HEADINGS,
            Kind::Stack => stack::headings(self.exact),
            Kind::Environment => batch::HEADINGS,
        });
        headings.extend(["protected", "stop_protected"].into_iter().take(self.protections().len()));
        headings
    }

    pub fn row(&self, resource: &Resource, lookup: &Lookup<'_>) -> Vec<String> {
        let key = resource.key();
        let Scope { account, region } = &key.scope;
        let mut row = if self.scope { vec![account.to_string(), region.to_string()] } else { Vec::new() };
        row.extend(match resource {
            Resource::Instance(it) => instance::row(it),
            Resource::Stack(it) => stack::row(it, self.exact),
            Resource::Environment(it) => batch::row(it, lookup),
        });
        let flags = self.protections().iter().map(|which| lookup.protection(key, *which).value());
        row.extend(flags.map(|on| words::flag(on).to_owned()));
        row
    }

    fn protections(&self) -> &'static [Protection] {
        if self.protection { self.kind.row().protections } else { &[] }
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
                Resource::Stack(it) => lists.stacks.push(stack::json(&it, termination)),
                Resource::Environment(it) => lists.compute_environments.push(batch::json(&it, lookup)),
            }
        }
        lists
    }
}
