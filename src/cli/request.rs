//! The request that the arguments make.

use std::collections::BTreeMap;

use super::args::{ChangeVerb, Deploy, EndState, OnChangeSet, Protect, Rolling};
use crate::kinds::{
    instance::InstanceEdit,
    stack::{Parameter, StackEdit, Template, Waiting},
};
use crate::model::{
    Edit, Entry, Error, ErrorCode, Origin, Power, Protection, Request, Rollout, Selector, TagEdit, Target,
    Withheld,
};
use crate::store::request_file::stack_inputs;

impl ChangeVerb {
    pub fn request(self, mut rollout: Rollout) -> Result<Request, Error> {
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
                (on, Edit { instance: InstanceEdit::resize(instance_type), power, ..Edit::default() })
            }
            Self::Tag { set, remove, rename, purge, on } => {
                let tags = TagEdit {
                    set: once_each(set)?,
                    remove: remove.into_iter().collect(),
                    rename: once_each(rename)?,
                    purge,
                };
                if tags.is_empty() {
                    return Err(Error::bad_input(ErrorCode::Arguments, "no tag edit was given")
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

fn once_each(pairs: Vec<(String, String)>) -> Result<BTreeMap<String, String>, Error> {
    let mut map = BTreeMap::new();
    for (key, value) in pairs {
        if let Some(other) = map.insert(key.clone(), value.clone()).filter(|other| *other != value) {
            return Err(Error::bad_input(
                ErrorCode::Tag,
                format!("tag {key} is given as both \"{other}\" and \"{value}\""),
            )
            .hint("keep one"));
        }
    }
    Ok(map)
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

impl Deploy {
    fn entry(self) -> Result<Entry, Error> {
        let mut waiting = StackEdit {
            for_review: self.for_review,
            change_set_name: self.change_set,
            ..StackEdit::default()
        };
        waiting.template = match self.template {
            Some(url) if url.contains("://") && !url.starts_with("file://") => Some(Template::Url(url)),
            path => {
                path.map(|path| stack_inputs::template(stack_inputs::local(path.as_ref()))).transpose()?
            }
        };
        let mut given = Vec::new();
        for text in &self.parameter {
            // Not left to clap, whose message would quote what may be a secret.
            let no_key = || {
                Error::bad_input(ErrorCode::Arguments, "a --parameter has no =").hint("write it as KEY=VALUE")
            };
            let (key, value) = text.split_once('=').ok_or_else(no_key)?;
            given.push((key.to_owned(), Withheld::new(Origin::Typed, value)));
        }
        for text in &self.secret {
            // What stands for the variable is the secret itself after a slip such as KEY=$VARIABLE.
            let slip = |message: String| {
                Error::bad_input(ErrorCode::Secret, message)
                    .hint("write it as KEY=VARIABLE, with the name of an exported variable: no $, and not its value")
            };
            let (key, variable) = text.split_once('=').ok_or_else(|| slip("a --secret has no =".into()))?;
            let value = stack_inputs::reread(&Origin::Variable(variable.to_owned())).map_err(|_| {
                slip(format!("the variable that --secret names for {key} is not set, or is empty"))
            })?;
            given.push((key.to_owned(), value));
        }
        for (key, value) in given {
            if waiting.parameters.insert(key.clone(), Parameter::Withheld(value)).is_some() {
                return Err(Error::bad_input(
                    ErrorCode::Arguments,
                    format!("parameter {key} is given twice"),
                )
                .hint("keep one"));
            }
        }
        for (key, value) in self
            .parameters_file
            .as_deref()
            .map(stack_inputs::local)
            .map(stack_inputs::parameters)
            .transpose()?
            .into_iter()
            .flatten()
        {
            waiting.parameters.entry(key).or_insert(value);
        }
        if waiting.template.is_none() && waiting.parameters.is_empty() {
            let error = Error::bad_input(ErrorCode::Arguments, "nothing to deploy was given");
            return Err(error.hint("add --template, --parameter, --secret or --parameters-file"));
        }
        Ok(Entry::new(Target::Stack(self.stack), Edit { stack: waiting, ..Edit::default() }))
    }
}

impl OnChangeSet {
    fn entry(self, waiting: fn(String) -> Waiting) -> Entry {
        let stack = StackEdit { waiting: Some(waiting(self.change_set)), ..StackEdit::default() };
        let selector = Selector { stacks: vec![self.stack], ..Selector::default() };
        Entry::new(Target::Matching(selector), Edit { stack, ..Edit::default() })
    }
}
