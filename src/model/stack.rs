//! A CloudFormation stack. Its key holds the stack id, since a name can be reused.

use jiff::Timestamp;

use super::{ResourceKey, Tags};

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
}

impl Stack {
    /// The name of the root, if this stack is nested.
    pub fn root_name(&self) -> Option<&str> {
        let id = self.root_id.as_deref().or(self.parent_id.as_deref())?;
        Some(id.split('/').nth(1).unwrap_or(id))
    }
}
