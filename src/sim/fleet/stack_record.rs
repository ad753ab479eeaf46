//! What the simulator remembers about a stack: its resources, events and change sets.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub const NESTED: &str = "AWS::CloudFormation::Stack";
pub const INSTANCE: &str = "AWS::EC2::Instance";
pub const GROUP: &str = "AWS::AutoScaling::AutoScalingGroup";
pub const LAUNCH_CONFIGURATION: &str = "AWS::AutoScaling::LaunchConfiguration";
pub const LAUNCH_TEMPLATE: &str = "AWS::EC2::LaunchTemplate";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    pub is_built: bool,
    pub built: Built,
    pub updated: Option<Timestamp>,
    /// Oldest first.
    pub events: Vec<Event>,
    pub operation: Option<Operation>,
    /// The change set that was executed last.
    pub executed: Option<ChangeSet>,
    /// The request tokens that have been used.
    pub tokens: BTreeSet<String>,
    pub detection_ends: Option<Timestamp>,
}

/// The events that are still to come, and what the stack becomes after the last of them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Operation {
    pub events: VecDeque<Event>,
    pub outcome: Option<Proposal>,
    #[serde(default)]
    pub restarts: Vec<Restart>,
}

/// An instance is stopped, given a type, and started.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Restart {
    pub id: String,
    pub old_type: String,
    pub new_type: String,
    pub stops: Timestamp,
    pub starts: Timestamp,
    pub has_stopped: bool,
    pub has_started: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub at: Timestamp,
    pub logical_id: String,
    pub physical_id: String,
    pub kind: String,
    pub status: String,
    pub reason: Option<String>,
    /// The request token of the call that led to it.
    #[serde(default)]
    pub token: Option<String>,
}

/// What a change set would make of its stack.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Proposal {
    pub built: Built,
    pub tags: BTreeMap<String, String>,
    pub capabilities: Vec<String>,
    pub role: Option<String>,
    pub topics: Vec<String>,
    pub on_failure: Option<String>,
}

/// A template, evaluated with its parameters.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Built {
    pub template: String,
    pub description: Option<String>,
    pub parameters: BTreeMap<String, String>,
    pub no_echo: BTreeSet<String>,
    pub resources: Vec<Resource>,
    pub outputs: Vec<Output>,
    pub imports: BTreeSet<String>,
    /// The capabilities that it and its nested stacks require.
    pub needs: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Resource {
    pub logical_id: String,
    pub physical_id: String,
    pub kind: String,
    pub properties: BTreeMap<String, String>,
    /// The parameters that each property refers to.
    pub causes: BTreeMap<String, BTreeSet<String>>,
    pub deletion_policy: Option<String>,
    pub replace_policy: Option<String>,
    /// How often a launch template or a launch configuration has changed.
    #[serde(default)]
    pub revision: u32,
    /// Whether a group's UpdatePolicy replaces its members when it is to launch something else.
    #[serde(default)]
    pub replaces_members: bool,
    /// What a nested stack will hold.
    pub nested: Option<Box<Built>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Output {
    pub key: String,
    pub value: String,
    pub description: Option<String>,
    pub export: Option<String>,
}

impl Built {
    /// Once they are deployed, the nested stacks hold their own resources.
    pub fn forget_nested(&mut self) {
        for resource in &mut self.resources {
            resource.nested = None;
        }
    }

    pub fn resource(&self, logical_id: &str) -> Option<&Resource> {
        self.resources.iter().find(|resource| resource.logical_id == logical_id)
    }
}

/// A `[[stack.change_set]]` table gives a name, and what differs from the stack.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ChangeSet {
    pub name: String,
    pub description: Option<String>,
    pub(in crate::sim) parameters: BTreeMap<String, String>,
    pub(in crate::sim) template: Option<String>,
    pub(in crate::sim) id: String,
    pub created: Timestamp,
    pub(in crate::sim) ready: Timestamp,
    pub(in crate::sim) failure: Option<String>,
    #[serde(rename = "objections")]
    pub(in crate::sim) errors: Vec<ChangeSetError>,
    pub(in crate::sim) includes_nested: bool,
    pub(in crate::sim) proposal: Proposal,
}

/// Why a change set, or that of one of its nested stacks, could not be made.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChangeSetError {
    /// The logical ids of the nested stacks that lead to it, outermost first.
    pub nesting: Vec<String>,
    /// The logical id and type of the resource, if early validation found it.
    pub resource: Option<(String, String)>,
    pub reason: String,
}
