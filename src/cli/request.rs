//! The request that the arguments make.

use std::collections::BTreeMap;

use super::args::{ChangeVerb, EndState, Protect, Rolling, Select};
use crate::model::{
    Edit, Entry, Power, Problem, Protection, Request, Rollout, Selector, TagEdit, Target, Waiting,
};

impl ChangeVerb {
    pub fn request(self, mut rollout: Rollout) -> Result<Request, Problem> {
        let power = |power| Edit { power: Some(power), ..Edit::default() };
        let protection = |stop, on| {
            let which = if stop { Protection::Stop } else { Protection::Termination };
            Edit { protection: [(which, on)].into(), ..Edit::default() }
        };
        let only = move |entry| Request { entries: vec![entry], rollout, ..Request::default() };
        let (on, edit) = match self {
            Self::Deploy(deploy) => return deploy.entry().map(only),
            Self::Execute(set) => return Ok(only(set.entry(Waiting::Execute))),
            Self::Discard(set) => return Ok(only(set.entry(Waiting::Discard))),
            Self::Resize { instance_type, state, rolling, on } => {
                rollout = rolling.over(rollout);
                let power = state.map(|state| match state {
                    EndState::Running => Power::Start,
                    EndState::Stopped => Power::Stop,
                });
                (on, Edit { instance_type: Some(instance_type), power, ..Edit::default() })
            }
            Self::Tag { set, remove, rename, purge, on } => {
                let tags = TagEdit {
                    set: once_each(set)?,
                    remove: remove.into_iter().collect(),
                    rename: once_each(rename)?,
                    purge,
                };
                if tags.is_empty() {
                    return Err(Problem::bad_input("arguments", "no tag edit was given")
                        .hint("add --set, --remove, --rename or --purge"));
                }
                (on, Edit { tags, ..Edit::default() })
            }
            Self::Protect(Protect { stop, on }) => (on, protection(stop, true)),
            Self::Unprotect(Protect { stop, on }) => (on, protection(stop, false)),
            Self::Start(on) => (on, power(Power::Start)),
            Self::Stop(on) => (on, power(Power::Stop)),
            Self::Reboot(on) => (on, power(Power::Reboot)),
            Self::Terminate(on) => (on, power(Power::Terminate)),
        };
        let entry = Entry::new(Target::Matching(on.select.into()), edit);
        Ok(Request { entries: vec![entry], rollout, ..Request::default() })
    }
}

fn once_each(pairs: Vec<(String, String)>) -> Result<BTreeMap<String, String>, Problem> {
    let mut map = BTreeMap::new();
    for (key, value) in pairs {
        if let Some(other) = map.insert(key.clone(), value.clone()).filter(|other| *other != value) {
            return Err(Problem::bad_input(
                "tag",
                format!("tag {key} is given as both \"{other}\" and \"{value}\""),
            )
            .hint("keep one"));
        }
    }
    Ok(map)
}

impl From<Select> for Selector {
    fn from(select: Select) -> Self {
        Self {
            ids: select.id,
            names: select.name,
            tags: select.tag,
            filters: select.filter,
            stacks: select.stack,
            environments: select.environment,
            ..Self::default()
        }
    }
}

impl Rolling {
    pub fn over(&self, configured: Rollout) -> Rollout {
        Rollout {
            batch: self.batch.unwrap_or(configured.batch),
            max_failures: self.max_failures.unwrap_or(configured.max_failures),
            gate: self.gate.unwrap_or(configured.gate),
            rollback: configured.rollback && !self.no_rollback,
        }
    }
}
