//! A CloudFormation stack. Its key holds the stack id, since a name can be reused.
//!
//! The key of a stack that is yet to be created holds its name.

mod change;
mod change_set;
mod detail;
mod edit;
mod field;
mod resized;
mod template_outline;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::model::{MASK, ResourceKey, Tags, Value};
pub use change::*;
pub use change_set::*;
pub use detail::*;
pub use edit::*;
pub use field::*;
pub use resized::*;
pub use template_outline::*;

pub const NESTED_STACK: &str = "AWS::CloudFormation::Stack";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stack {
    pub key: ResourceKey,
    pub name: String,
    pub status: String,
    pub status_reason: Option<String>,
    pub description: Option<String>,
    pub created: Option<Timestamp>,
    pub updated: Option<Timestamp>,
    pub tags: Tags,
    /// Absent from a listing; only a read of this one stack is sure to have it.
    pub termination_protection: Option<bool>,
    pub parent_id: Option<String>,
    pub root_id: Option<String>,
    pub role_arn: Option<String>,
    pub drift: Option<String>,
    /// A NoEcho value reads as [`MASK`].
    pub parameters: BTreeMap<String, String>,
    pub outputs: Vec<StackOutput>,
    pub capabilities: BTreeSet<String>,
    pub topics: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StackOutput {
    pub key: String,
    pub value: String,
    pub description: Option<String>,
    pub export: Option<String>,
}

impl Stack {
    pub const READY: &str = "ready";
    pub const IN_REVIEW: &str = "in review";
    /// CloudFormation nests no deeper.
    pub const MAX_NESTING: usize = 10;

    /// The name in a stack id.
    pub fn name_in(id: &str) -> &str {
        id.split('/').nth(1).unwrap_or(id)
    }

    /// The name of the root, if this stack is nested.
    pub fn root_name(&self) -> Option<&str> {
        self.root_id.as_deref().or(self.parent_id.as_deref()).map(Self::name_in)
    }

    pub fn is_gone(&self) -> bool {
        self.status == "DELETE_COMPLETE"
    }

    /// It holds nothing yet but the change sets that would create it.
    pub fn is_in_review(&self) -> bool {
        self.status == "REVIEW_IN_PROGRESS"
    }

    pub fn is_busy(&self) -> bool {
        self.status.ends_with("_IN_PROGRESS") && !self.is_in_review()
    }

    /// Whether its status allows an update.
    pub fn is_ready(&self) -> bool {
        self.status.ends_with("_COMPLETE") && self.status != "ROLLBACK_COMPLETE" && !self.is_gone()
    }

    /// Its status, with all those that allow an update counted as one.
    pub fn state(&self) -> Value {
        match () {
            () if self.is_gone() => Value::Absent,
            () if self.is_ready() => Self::READY.into(),
            () if self.is_in_review() => Self::IN_REVIEW.into(),
            () => self.status.as_str().into(),
        }
    }

    /// Differs after every operation on the stack, even one that was rolled back.
    pub fn revision(&self) -> String {
        match self.updated.or(self.created).filter(|_| !self.is_in_review()) {
            Some(at) => format!("{} at {at}", self.status),
            None => self.status.clone(),
        }
    }

    /// Whether this reading is older than the one that gave `revision`, at which the stack was idle.
    pub fn predates(&self, revision: &str) -> bool {
        let then = revision.split_once(" at ").and_then(|(_, at)| at.parse::<Timestamp>().ok());
        // A deletion is the one operation that leaves the time as it is.
        let is_still_ending = self.is_busy() && !self.status.starts_with("DELETE");
        let times = self.updated.or(self.created).zip(then);
        times.is_some_and(|(at, then)| at < then || (at == then && is_still_ending))
    }

    pub fn no_echo(&self) -> impl Iterator<Item = &String> {
        self.parameters.iter().filter(|(_, value)| *value == MASK).map(|(key, _)| key)
    }
}
