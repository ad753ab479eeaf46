//! What a step does. Each kind has actions of its own, and all share those for tags and protection.
#![deny(clippy::wildcard_enum_match_arm)]

use std::{collections::BTreeSet, fmt};

use super::delimited;
use crate::kinds::{batch::BatchAction, instance::InstanceAction, stack::StackAction};
use crate::model::{Field, Hook, Outage, Policy, Protection, Tags, Value, Values};

/// One write, which also implies how a read shows that it has taken effect.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    Instance(InstanceAction),
    SetProtection(Protection, bool),
    SetTags(Tags),
    RemoveTags(BTreeSet<String>),
    Batch(BatchAction),
    Stack(Box<StackAction>),
    Hook(Hook),
}

impl Action {
    pub fn policy(&self) -> Policy {
        match self {
            Self::Instance(action) => action.policy(),
            Self::Stack(action) => action.policy(),
            Self::Batch(action) => action.policy(),
            Self::Hook(hook) => hook.policy(),
            Self::SetProtection(..) | Self::SetTags(_) | Self::RemoveTags(_) => {
                Policy { is_cheap: true, ..Policy::SETTING }
            }
        }
    }

    /// The values that it sets. `None` for an action that does more than set values.
    pub fn values(&self) -> Option<Values> {
        let tag = |key: &String, value| (Field::Tag(key.clone()), value);
        match self {
            Self::Instance(InstanceAction::ModifyVolume(it)) => Some(it.to.values(&it.device)),
            Self::Instance(action) => Some([action.value()?].into()),
            Self::SetProtection(which, on) => Some([(Field::Protection(*which), (*on).into())].into()),
            Self::SetTags(tags) => {
                Some(tags.iter().map(|(key, text)| tag(key, text.as_str().into())).collect())
            }
            Self::RemoveTags(keys) => Some(keys.iter().map(|key| tag(key, Value::Absent)).collect()),
            Self::Batch(_) | Self::Stack(_) | Self::Hook(_) => None,
        }
    }

    pub fn of_instance(&self) -> Option<&InstanceAction> {
        if let Self::Instance(action) = self { Some(action) } else { None }
    }

    pub fn of_stack(&self) -> Option<&StackAction> {
        if let Self::Stack(action) = self { Some(action) } else { None }
    }

    pub fn is_hook(&self) -> bool {
        matches!(self, Self::Hook(_))
    }

    pub fn writes(&self) -> bool {
        self.policy().writes
    }

    pub fn is_power(&self) -> bool {
        self.of_instance().is_some_and(InstanceAction::is_power)
    }

    /// Whether the resource goes down with it, and is meant to come back.
    pub fn interrupts_service(&self) -> bool {
        self.policy().outage == Outage::Begins || *self == InstanceAction::Reboot
    }

    pub fn needs_outage(&self) -> bool {
        self.policy().outage == Outage::Required
    }
}

impl fmt::Display for Action {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keys = |keys: Vec<&String>| match keys.as_slice() {
            [key] => format!("tag {}", delimited(key)),
            _ => format!("{} tags", keys.len()),
        };
        match self {
            Self::Instance(action) => action.fmt(out),
            Self::Stack(action) => action.fmt(out),
            Self::Batch(action) => action.fmt(out),
            Self::Hook(hook) => write!(out, "run the {hook} hook"),
            Self::SetProtection(which, on) => {
                write!(out, "turn {} {}", which.label(), if *on { "on" } else { "off" })
            }
            Self::SetTags(tags) => write!(out, "set {}", keys(tags.keys().collect())),
            Self::RemoveTags(tags) => write!(out, "remove {}", keys(tags.iter().collect())),
        }
    }
}
