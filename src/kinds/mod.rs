//! The kinds of resource that refit knows. Each has a folder, with its data and its rules. Nothing here does I/O.

pub mod batch;
pub(crate) mod common;
pub mod instance;
mod rules;
pub mod stack;

use std::{cmp::Ordering, sync::Arc};

use serde::{Deserialize, Serialize};

use self::{batch::Environment, instance::Instance, stack::Stack};
use crate::model::{Protection, ResourceKey, Tags};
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

impl Kind {
    pub(crate) fn rules(self) -> &'static dyn Rules {
        match self {
            Self::Instance => &instance::InstanceRules,
            Self::Stack => &stack::StackRules,
            Self::Environment => &batch::BatchRules,
        }
    }

    pub fn protections(self) -> &'static [Protection] {
        match self {
            Self::Instance => &Protection::BOTH,
            Self::Stack => &[Protection::Termination],
            Self::Environment => &[],
        }
    }

    /// The flag that selects one.
    pub fn flag(self) -> &'static str {
        match self {
            Self::Instance => "--id",
            Self::Stack => "--stack",
            Self::Environment => "--environment",
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Instance => "instance",
            Self::Stack => "stack",
            Self::Environment => "compute environment",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Resource {
    Instance(Arc<Instance>),
    Stack(Arc<Stack>),
    Environment(Arc<Environment>),
}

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
