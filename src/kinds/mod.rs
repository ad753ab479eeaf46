//! The kinds of resource that refit knows. Each has a folder, with its data and its rules. Nothing here does I/O.

pub mod batch;
pub(crate) mod common;
pub mod instance;
mod rules;
pub mod stack;

use std::{cmp::Ordering, sync::Arc};

use serde::{Deserialize, Serialize};

use self::{batch::Environment, instance::Instance, stack::Stack};
use crate::model::{Edit, Field, Lookup, Protection, ResourceKey, Setting, Tags};
pub(crate) use rules::Rules;
pub use rules::{Rechecked, Watch, WatchStart};

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, strum::EnumIter,
)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Instance,
    Stack,
    #[serde(rename = "compute_environment")]
    Environment,
}

pub struct KindRow {
    pub noun: &'static str,
    /// The flag that selects one on the command line.
    pub flag: &'static str,
    /// Its table in a request file, and the key there that selects.
    pub table: (&'static str, &'static str),
    pub protections: &'static [Protection],
    rules: &'static dyn Rules,
}

#[deny(clippy::wildcard_enum_match_arm)]
impl Kind {
    pub fn row(self) -> KindRow {
        match self {
            Self::Instance => KindRow {
                noun: "instance",
                flag: "--id",
                table: ("instance", "instance_ids"),
                protections: &Protection::BOTH,
                rules: &instance::InstanceRules,
            },
            Self::Stack => KindRow {
                noun: "stack",
                flag: "--stack",
                table: ("stack", "stack_name"),
                protections: &[Protection::Termination],
                rules: &stack::StackRules,
            },
            Self::Environment => KindRow {
                noun: "compute environment",
                flag: "--environment",
                table: ("compute_environment", "compute_environment_name"),
                protections: &[],
                rules: &batch::BatchRules,
            },
        }
    }

    pub(crate) fn rules(self) -> &'static dyn Rules {
        self.row().rules
    }

    pub fn noun(self) -> &'static str {
        self.row().noun
    }

    /// The noun as one word, for arguments and config keys.
    pub fn word(self) -> &'static str {
        self.noun().trim_start_matches("compute ")
    }

    /// As `list` and `--kind` take it.
    pub fn list_name(self) -> String {
        format!("{}s", self.word())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Resource {
    Instance(Arc<Instance>),
    Stack(Arc<Stack>),
    Environment(Arc<Environment>),
}

#[deny(clippy::wildcard_enum_match_arm)]
impl Resource {
    pub fn key(&self) -> &ResourceKey {
        match self {
            Self::Instance(instance) => &instance.key,
            Self::Stack(stack) => &stack.key,
            Self::Environment(environment) => &environment.key,
        }
    }

    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Instance(instance) => instance.name(),
            Self::Stack(stack) => Some(&stack.name),
            Self::Environment(environment) => Some(&environment.name),
        }
    }

    /// The name, or the id of a resource that has none.
    pub fn label(&self) -> &str {
        self.name().unwrap_or(&self.key().id)
    }

    /// AWS describes an instance or a stack for a while after its end.
    pub fn is_gone(&self) -> bool {
        match self {
            Self::Instance(instance) => instance.is_gone(),
            Self::Stack(stack) => stack.is_gone(),
            Self::Environment(_) => false,
        }
    }

    /// Instances oldest first, then the rest by name.
    pub fn listing_order(&self, other: &Self) -> Ordering {
        match (self.instance(), other.instance()) {
            (Some(one), Some(other)) => one.age_order().cmp(&other.age_order()),
            _ => (self.key().kind, self.label()).cmp(&(other.key().kind, other.label())),
        }
    }

    pub fn tags(&self) -> &Tags {
        match self {
            Self::Instance(instance) => &instance.tags,
            Self::Stack(stack) => &stack.tags,
            Self::Environment(environment) => &environment.tags,
        }
    }

    pub fn type_name(&self) -> Option<&str> {
        match self {
            Self::Instance(instance) => Some(&instance.instance_type),
            Self::Stack(_) => None,
            Self::Environment(environment) => Some(environment.type_name()),
        }
    }

    /// Its state and its status, as far as it has them.
    pub fn states(&self) -> [&str; 2] {
        match self {
            Self::Instance(instance) => [instance.state.name(), ""],
            Self::Stack(stack) => ["", &stack.status],
            Self::Environment(environment) => [&environment.state, &environment.status],
        }
    }

    /// What plain text in a filter finds it by, beside its name and its tags.
    pub fn search_words(&self) -> Vec<&str> {
        match self {
            Self::Instance(it) => {
                let addresses = [&it.private_ip, &it.public_ip].into_iter().flatten().map(String::as_str);
                [&it.instance_type, it.state.name()].into_iter().chain(addresses).collect()
            }
            Self::Stack(stack) => stack.status.split('_').chain([stack.status.as_str()]).collect(),
            Self::Environment(it) => [&it.state, &it.status, it.type_name()]
                .into_iter()
                .chain(it.compute.instance_types.iter().map(String::as_str))
                .collect(),
        }
    }

    /// What can be edited in place, in the order in which an editor lists it.
    pub fn settings(&self, staged: Option<&Edit>, lookup: &Lookup<'_>) -> Vec<Setting> {
        let KindRow { rules, protections, .. } = self.key().kind.row();
        let protections = protections.iter().map(|which| Field::Protection(*which).into());
        rules.settings(self, staged, lookup).into_iter().chain(protections).collect()
    }

    /// Whether AWS is moving it from one state to another.
    pub fn in_transition(&self) -> bool {
        match self {
            Self::Instance(instance) => instance.state.in_transition(),
            Self::Stack(stack) => stack.is_busy(),
            Self::Environment(environment) => environment.in_transition(),
        }
    }

    pub fn instance(&self) -> Option<&Instance> {
        if let Self::Instance(instance) = self { Some(instance) } else { None }
    }

    pub fn stack(&self) -> Option<&Stack> {
        if let Self::Stack(stack) = self { Some(stack) } else { None }
    }

    pub fn environment(&self) -> Option<&Environment> {
        if let Self::Environment(environment) = self { Some(environment) } else { None }
    }
}
