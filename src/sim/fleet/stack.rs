//! A CloudFormation stack as a fleet file describes it, and how stacks refer to one another.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{ChangeSet, Fleet, Record, fingerprint};
use crate::sim::clock::{before, days};

/// A `[[stack]]` table.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Stack {
    pub name: String,
    /// Its ARN; by default derived from the name.
    pub id: String,
    /// `CREATE_COMPLETE` by default.
    pub status: String,
    pub status_reason: Option<String>,
    pub description: Option<String>,
    /// Ignored on a nested stack, which has its root's.
    pub termination_protection: bool,
    /// The name of the stack in which it is nested.
    pub parent: Option<String>,
    /// `NOT_CHECKED` by default; or `IN_SYNC`, `DRIFTED`.
    pub drift: String,
    pub tags: BTreeMap<String, String>,
    pub parameters: BTreeMap<String, String>,
    /// For a stack with no `template`.
    pub outputs: BTreeMap<String, String>,
    /// By default, one queue that uses each of `parameters`. A stack that imports comes after the exporter.
    pub template: String,
    /// What the parent's template calls it.
    pub logical_id: String,
    pub capabilities: Vec<String>,
    pub role: Option<String>,
    pub topics: Vec<String>,
    pub policy: Option<String>,
    /// Properties that were changed outside CloudFormation: `{ "Queue/DelaySeconds" = "5" }`.
    pub drifted: BTreeMap<String, String>,
    /// Why a resource's drift cannot be detected, by its logical id.
    pub undetectable: BTreeMap<String, String>,
    #[serde(rename = "change_set")]
    pub change_sets: Vec<ChangeSet>,
    pub(in crate::sim) record: Record,
    /// Days since it was created; 120 by default.
    pub age_days: u32,
    /// By default worked out from `age_days`.
    pub created: Option<Timestamp>,
}

impl Default for Stack {
    fn default() -> Stack {
        Stack {
            name: String::new(),
            id: String::new(),
            status: "CREATE_COMPLETE".into(),
            status_reason: None,
            description: None,
            termination_protection: false,
            parent: None,
            drift: "NOT_CHECKED".into(),
            tags: BTreeMap::new(),
            parameters: BTreeMap::new(),
            outputs: BTreeMap::new(),
            template: String::new(),
            logical_id: String::new(),
            capabilities: Vec::new(),
            role: None,
            topics: Vec::new(),
            policy: None,
            drifted: BTreeMap::new(),
            undetectable: BTreeMap::new(),
            change_sets: Vec::new(),
            record: Record::default(),
            age_days: 120,
            created: None,
        }
    }
}

impl Stack {
    pub fn is_deleted(&self) -> bool {
        self.status == "DELETE_COMPLETE"
    }

    pub fn logical_ids(&self) -> Vec<&str> {
        self.record.built.resources.iter().map(|resource| resource.logical_id.as_str()).collect()
    }

    pub(super) fn has_name_or_id(&self, name_or_id: &str) -> bool {
        self.name == name_or_id || self.id == name_or_id
    }
}

impl Fleet {
    pub(in crate::sim) fn identify_new_stacks(&mut self, now: Timestamp) {
        for position in 0..self.stacks.len() {
            if self.stacks[position].id.is_empty() {
                self.stacks[position].id = self.stack_arn(&self.stacks[position].name);
            }
            let stack = &mut self.stacks[position];
            stack.created = stack.created.or(Some(before(now, days(stack.age_days))));
        }
    }

    pub(super) fn stack_arn(&self, name: &str) -> String {
        let known = self.stack(name).filter(|stack| !stack.id.is_empty());
        known.map_or_else(|| self.cloudformation_arn("stack", name, name), |stack| stack.id.clone())
    }

    pub(in crate::sim) fn change_set_arn(&self, name: &str, seed: &str) -> String {
        self.cloudformation_arn("changeSet", name, &format!("{name} {seed}"))
    }

    /// Adds an empty stack, as a change set of type CREATE does. Returns its position.
    pub(in crate::sim) fn add_stack(&mut self, name: &str, now: Timestamp) -> usize {
        let id = self.cloudformation_arn("stack", name, &format!("{name} {}", self.stacks.len()));
        let (status, record) = ("REVIEW_IN_PROGRESS".into(), Record { is_built: true, ..Record::default() });
        let (name, created) = (name.into(), Some(now));
        self.stacks.push(Stack { name, id, status, created, age_days: 0, record, ..Stack::default() });
        self.stacks.len() - 1
    }

    /// The position of the nested stack that `parent` calls `logical_id`.
    pub(in crate::sim) fn child(&self, parent: &str, logical_id: &str) -> Option<usize> {
        let is_child = |it: &Stack| it.parent.as_deref() == Some(parent) && it.logical_id == logical_id;
        self.stacks.iter().position(|it| is_child(it) && !it.is_deleted())
    }

    pub(in crate::sim) fn export(&self, name: &str) -> Option<&str> {
        let mut outputs = self.stacks.iter().flat_map(|stack| &stack.record.built.outputs);
        outputs.find(|output| output.export.as_deref() == Some(name)).map(|output| output.value.as_str())
    }

    pub(in crate::sim) fn importers<'a>(&'a self, export: &'a str) -> impl Iterator<Item = &'a String> {
        self.stacks.iter().filter(move |it| it.record.built.imports.contains(export)).map(|it| &it.name)
    }

    fn cloudformation_arn(&self, kind: &str, name: &str, seed: &str) -> String {
        let part = |salt, digits: u32| fingerprint(seed, salt) >> (64 - 4 * digits);
        let uuid =
            format!("{:08x}-{:04x}-11ee-a{:03x}-{:012x}", part(0, 8), part(1, 4), part(2, 3), part(3, 12));
        format!("arn:aws:cloudformation:{}:{}:{kind}/{name}/{uuid}", self.region, self.account)
    }

    /// `stack` itself, unless it is nested.
    pub(in crate::sim) fn root_of<'a>(&'a self, stack: &'a Stack) -> &'a Stack {
        self.ancestors(stack).last().unwrap_or(stack)
    }

    /// The stacks that `stack` is nested in, from its parent up to the root.
    pub(in crate::sim) fn ancestors(&self, stack: &Stack) -> impl Iterator<Item = &Stack> {
        let parent_of = |child: &Stack| self.stack(child.parent.as_ref()?);
        // The bound ends a cycle in a mistaken fleet file.
        std::iter::successors(parent_of(stack), move |child| parent_of(child)).take(self.stacks.len())
    }
}
