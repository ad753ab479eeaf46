//! The operator's own commands, which run around each instance's outage.
//!
//! A plan holds only which hooks there are. Their text comes from a flag or the config every time, so that
//! no file or tag that somebody else wrote can make refit run a command.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

use crate::model::{Needs, Policy, phrase::in_words};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "lowercase")]
pub enum Hook {
    Before,
    After,
    /// It is repeated until it succeeds.
    Health,
}

impl Hook {
    pub(crate) fn policy(self) -> Policy {
        let hook =
            Policy { timeout: |it| it.checks, usual_seconds: 10, is_undoable: false, ..Policy::SETTING };
        match self {
            Self::Before => Policy { needs: Needs::Running, is_interruptible: true, ..hook },
            Self::After => Policy { needs: Needs::Running, ..hook },
            Self::Health => Policy { writes: false, ..hook },
        }
    }
}

/// Shell commands. An empty one is not run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Hooks {
    pub before: String,
    pub after: String,
    pub health: String,
    /// In place of the time-out for status checks.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "super::pace::some_time_if_given")]
    pub timeout: Option<Duration>,
}

impl Hooks {
    pub fn command(&self, hook: Hook) -> Option<&str> {
        let command = match hook {
            Hook::Before => &self.before,
            Hook::After => &self.after,
            Hook::Health => &self.health,
        };
        Some(command.trim()).filter(|it| !it.is_empty())
    }

    pub fn given(&self) -> HookSet {
        let [before, after, health] =
            [Hook::Before, Hook::After, Hook::Health].map(|it| self.command(it).is_some());
        HookSet { before, after, health }
    }

    /// Such as `--before and --after`: those of `planned` that have no command here.
    pub fn missing(&self, planned: HookSet) -> Option<String> {
        let missing = Hook::iter().filter(|it| planned.has(*it) && self.command(*it).is_none());
        let flags: Vec<_> = missing.map(|it| format!("--{it}")).collect();
        (!flags.is_empty()).then(|| in_words(flags.iter().map(String::as_str)))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HookSet {
    pub before: bool,
    pub after: bool,
    pub health: bool,
}

impl HookSet {
    pub fn has(self, hook: Hook) -> bool {
        match hook {
            Hook::Before => self.before,
            Hook::After => self.after,
            Hook::Health => self.health,
        }
    }
}
