//! A stack as it is deployed: its resources, and its parsed template.

use crate::kinds::{
    common::findings::unknown,
    stack::{Outline, Stack, StackResource},
};
use crate::model::{Code, Finding, Known, Lookup, ResourceKey};

/// Why there is no answer.
#[derive(Clone)]
pub(super) enum Unresolved {
    Unread,
    Blocked(Finding),
}

impl From<Finding> for Unresolved {
    fn from(finding: Finding) -> Self {
        Self::Blocked(finding)
    }
}

pub(super) fn required<T>(what: &str, read: Known<'_, T>) -> Result<T, Unresolved> {
    match read {
        Known::Is(value) => Ok(value),
        Known::Unread => Err(Unresolved::Unread),
        Known::Failed(error) => Err(unknown(what, error).into()),
    }
}

pub(super) struct Deployed<'a> {
    pub stack: &'a Stack,
    pub resources: &'a [StackResource],
    pub text: &'a str,
    pub outline: Outline,
}

impl<'a> Deployed<'a> {
    /// `None` if there is no such stack.
    pub fn read(key: &ResourceKey, lookup: &Lookup<'a>) -> Result<Option<Self>, Unresolved> {
        let name = Stack::name_in(&key.id);
        let Some(stack) = required(&format!("stack {name}"), lookup.stack(key))? else { return Ok(None) };
        let (resources, text) = (lookup.stack_resources(&stack.key), lookup.template(&stack.key, None));
        let resources = required(&format!("the resources of stack {name}"), resources)?;
        let text = required(&format!("the template of stack {name}"), text)?;
        let outline = Outline::of(text).ok_or_else(|| {
            let finding = Code::Owner.blocker(format!("refit cannot parse the template of stack {name}"));
            finding.remedy("change the type in the stack yourself, or resize it only in place")
        })?;
        Ok(Some(Self { stack, resources, text, outline }))
    }

    pub fn resource(&self, physical_id: &str) -> Option<&'a StackResource> {
        self.resources.iter().find(|it| it.physical_id.as_deref() == Some(physical_id))
    }
}
