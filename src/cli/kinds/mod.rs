//! The command line's flags and JSON for each kind of resource.

pub(super) mod advice;
pub(super) mod batch;
pub(super) mod instance;
pub(super) mod stack;

use clap::ValueEnum;
use serde::Serialize;

use super::{args::pair, piped_ids};
use crate::engine;
use crate::kinds::{Kind, Resource};
use crate::model::{Error, ErrorCode, Lookup, Protection, Selector};

#[derive(Debug, clap::Args)]
#[command(
    next_help_heading = "Selector (each repeats; --tag, --filter and --where must all hold, the rest are alternatives)"
)]
pub struct Select {
    /// An instance id, or - to read ids from standard input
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
    /// A filter as in the console: 'tag:Env=prod !tag:Owner type:t2 or monthly>150'
    #[arg(long = "where", value_name = "FILTER")]
    pub conditions: Vec<String>,
    /// What --where chooses from, if it is the only selector [default: instances]
    #[arg(long, requires = "conditions", conflicts_with_all = ["id", "name", "tag", "filter", "stack", "environment"])]
    pub kind: Option<Listed>,
}

impl Select {
    pub fn selector(self) -> Result<Selector, Error> {
        let (piped, mut ids): (Vec<_>, Vec<_>) = self.id.into_iter().partition(|id| id == "-");
        if !piped.is_empty() {
            ids.extend(piped_ids::read()?);
        }
        // With no id at all, the other flags would choose from every instance. No instance has the id `-`.
        if ids.is_empty() && self.name.is_empty() {
            ids.extend(piped.into_iter().take(1));
        }
        Ok(Selector {
            ids,
            names: self.name,
            tags: self.tag,
            filters: self.filter,
            stacks: self.stack,
            environments: self.environment,
            conditions: self.conditions,
            kind: self.kind.map(Kind::from).unwrap_or_default(),
            ..Selector::default()
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Listed {
    Instances,
    Stacks,
    #[value(alias = "compute-environments")]
    Environments,
}

impl From<Listed> for Kind {
    fn from(listed: Listed) -> Self {
        match listed {
            Listed::Instances => Self::Instance,
            Listed::Stacks => Self::Stack,
            Listed::Environments => Self::Environment,
        }
    }
}

/// The selector of a verb that reads one kind, with that kind.
pub(super) fn selector_of_one_kind(asked: Option<Listed>, select: Select) -> Result<Selector, Error> {
    if asked.zip(select.kind).is_some_and(|(one, other)| one != other) {
        return Err(super::bad_arguments("--kind names another kind than the command does", "leave it out"));
    }
    let asked = asked.or(select.kind);
    let mut selector = select.selector()?;
    selector.kind = kind_to_list(asked, &selector)?;
    engine::validate_selector(&selector)?;
    Ok(selector)
}

fn kind_to_list(asked: Option<Listed>, selector: &Selector) -> Result<Kind, Error> {
    let named = selector.named();
    let named = named.map(|(kind, names)| (!names.is_empty(), kind, format!("{} selects", kind.row().flag)));
    let instances =
        (selector.selects_instances(), Kind::Instance, "--id, --name, --tag and --filter select".into());
    let mut selected = [instances].into_iter().chain(named).filter(|(given, ..)| *given).peekable();
    let kind =
        asked.map(Kind::from).or_else(|| selected.peek().map(|(_, kind, _)| *kind)).unwrap_or_default();
    let Some((_, other, flags)) = selected.find(|(_, other, _)| *other != kind) else { return Ok(kind) };
    let hint = if [kind, other].contains(&Kind::Environment) {
        "a compute environment is --environment NAME, and `list` shows one kind at a time"
    } else {
        "a stack is --stack NAME, or --where tag:KEY=VALUE; its instances are --tag aws:cloudformation:stack-name=NAME"
    };
    Err(Error::bad_input(ErrorCode::Selector, format!("{flags} {}s, not {}s", other.noun(), kind.noun()))
        .hint(hint))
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
