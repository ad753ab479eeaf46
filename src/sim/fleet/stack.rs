//! A CloudFormation stack as a fleet file describes it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Fleet, fingerprint};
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
    pub outputs: BTreeMap<String, String>,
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
            age_days: 120,
            created: None,
        }
    }
}

impl Stack {
    pub(super) fn answers_to(&self, name_or_id: &str) -> bool {
        self.name == name_or_id || self.id == name_or_id
    }
}

impl Fleet {
    pub(super) fn create_new_stacks(&mut self, now: Timestamp) {
        for position in 0..self.stacks.len() {
            if self.stacks[position].id.is_empty() {
                self.stacks[position].id = self.stack_arn(&self.stacks[position].name);
            }
            let stack = &mut self.stacks[position];
            stack.created = stack.created.or(Some(before(now, days(stack.age_days))));
        }
    }

    pub(super) fn stack_arn(&self, name: &str) -> String {
        if let Some(stack) = self.stack(name).filter(|stack| !stack.id.is_empty()) {
            return stack.id.clone();
        }
        let part = |salt, digits: u32| fingerprint(name, salt) >> (64 - 4 * digits);
        format!(
            "arn:aws:cloudformation:{}:{}:stack/{name}/{:08x}-{:04x}-11ee-a{:03x}-{:012x}",
            self.region,
            self.account,
            part(0, 8),
            part(1, 4),
            part(2, 3),
            part(3, 12),
        )
    }

    /// The stacks that `stack` is nested in, from its parent up to the root.
    pub(in crate::sim) fn ancestors(&self, stack: &Stack) -> impl Iterator<Item = &Stack> {
        let parent_of = |child: &Stack| self.stack(child.parent.as_ref()?);
        // The bound ends a cycle in a mistaken fleet file.
        std::iter::successors(parent_of(stack), move |child| parent_of(child)).take(self.stacks.len())
    }
}
