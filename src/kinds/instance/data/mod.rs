//! An EC2 instance, and the facts about it that come from other calls.

mod action;
mod advice;
mod attribute;
mod configuration;
mod fleet;
mod instance_type;
mod launch;
mod launch_inputs;
mod scaling_group;
mod target;
mod usage;
mod volume;
mod volume_change;
mod volume_price;

use std::sync::Arc;

use jiff::Timestamp;
use strum::{EnumIter, EnumString, IntoEnumIterator, IntoStaticStr};

use crate::model::{ResourceKey, Tags, Value};
pub use action::*;
pub use advice::*;
pub use attribute::*;
pub use configuration::*;
pub use fleet::*;
pub use instance_type::*;
pub use launch::*;
pub use launch_inputs::*;
pub use scaling_group::*;
pub use target::*;
pub use usage::*;
pub use volume::*;
pub use volume_change::*;
pub use volume_price::*;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, EnumIter, EnumString, IntoStaticStr,
)]
#[strum(serialize_all = "kebab-case")]
pub enum State {
    Running,
    Pending,
    Stopping,
    Stopped,
    ShuttingDown,
    Terminated,
    #[default]
    Unknown,
}

impl State {
    /// The names that EC2 uses.
    pub fn names() -> impl Iterator<Item = &'static str> {
        Self::iter().filter(|state| *state != Self::Unknown).map(Self::name)
    }

    pub fn named(name: &str) -> Self {
        name.parse().unwrap_or_default()
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The state that this one ends in if nobody intervenes.
    pub fn settled(self) -> Self {
        match self {
            Self::Pending => Self::Running,
            Self::Stopping => Self::Stopped,
            Self::ShuttingDown => Self::Terminated,
            settled => settled,
        }
    }

    pub fn in_transition(self) -> bool {
        self.settled() != self
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct StateReason {
    pub code: String,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SecurityGroup {
    pub id: String,
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Interface {
    pub id: String,
    pub device_index: i32,
    pub network_card: i32,
    pub ipv4_addresses: usize,
    pub ipv6_addresses: usize,
    pub efa: bool,
    pub ena_express: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Attachment {
    pub device: String,
    pub volume_id: String,
    pub delete_on_termination: Option<bool>,
}

/// A field that the endpoint left out is `None`, never a guess.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Instance {
    pub key: ResourceKey,
    pub state: State,
    pub state_reason: Option<StateReason>,
    /// The latest start.
    pub launch_time: Option<Timestamp>,
    /// When the primary interface was attached, which is the first launch.
    pub created: Option<Timestamp>,
    pub tags: Tags,
    pub private_ip: Option<String>,
    /// Its other private addresses, IPv6 included.
    pub other_addresses: Box<[String]>,
    pub public_ip: Option<String>,
    pub interfaces: Vec<Interface>,
    pub volumes: Vec<Attachment>,
    pub client_token: Option<String>,
    /// Its fields read as the instance's own.
    pub configuration: Arc<Configuration>,
}

impl Instance {
    pub fn is_id(text: &str) -> bool {
        let is_digit = |letter| matches!(letter, b'0'..=b'9' | b'a'..=b'f');
        text.strip_prefix("i-").is_some_and(|rest| matches!(rest.len(), 8 | 17) && rest.bytes().all(is_digit))
    }

    pub fn name(&self) -> Option<&str> {
        self.tag("Name").filter(|name| !name.is_empty())
    }

    pub fn tag(&self, key: &str) -> Option<&str> {
        self.tags.get(key).map(String::as_str)
    }

    /// Whether its type is of the T series, which can be told without the catalogue.
    pub fn may_burst(&self) -> bool {
        matches!(self.instance_type.as_bytes(), [b't', b'0'..=b'9', ..])
    }

    pub fn is_spot(&self) -> bool {
        self.lifecycle.as_deref() == Some("spot")
    }

    pub fn is_in_capacity_block(&self) -> bool {
        self.lifecycle.as_deref() == Some("capacity-block")
    }

    pub fn has_instance_store_root(&self) -> bool {
        self.root_device_type.as_deref() == Some("instance-store")
    }

    pub fn is_gone(&self) -> bool {
        self.state.settled() == State::Terminated
    }

    /// Whether this reading shows a later start than `other` does.
    pub fn started_after(&self, other: &Self) -> bool {
        self.launch_time.zip(other.launch_time).is_some_and(|(ours, theirs)| ours > theirs)
    }

    pub fn scaling_group(&self) -> Option<&str> {
        self.tag("aws:autoscaling:groupName")
    }

    pub fn stack_name(&self) -> Option<&str> {
        crate::model::owning_stack(&self.tags)
    }

    /// What, beside the type, decides its list price.
    pub fn platform(&self) -> Platform {
        let assumed = self.windows.then_some("RunInstances:0002");
        Platform::new(self.usage_operation.as_deref().or(assumed), self.tenancy.as_deref())
    }

    /// Sorts the oldest first. `launch_time` would reorder instances at every start.
    pub fn age_order(&self) -> (Timestamp, &str) {
        (self.created.unwrap_or(Timestamp::MAX), &self.key.id)
    }

    pub fn attribute(&self, attribute: Attribute) -> &Value {
        let found = self.attributes.iter().find(|(shown, _)| *shown == attribute);
        found.map_or(&Value::Absent, |(_, value)| value)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Checks {
    Passing,
    Initializing,
    Failing,
    /// Not running, or not reported yet.
    #[default]
    Absent,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Health {
    pub checks: Checks,
    /// Scheduled events that are still to come, such as a retirement.
    pub events: Vec<String>,
}
