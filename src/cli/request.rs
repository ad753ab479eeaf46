//! The request that the arguments make.

use std::collections::BTreeMap;

use super::args::{
    ChangeVerb, Deploy, EndState, HookFlags, OnChangeSet, Protect, Restart, Rolling, Stacks, Volume,
};
use super::bad_arguments;
use crate::kinds::{
    Kind,
    instance::{Instance, InstanceEdit, VolumeField},
    stack::{Parameter, StackEdit, Template, Waiting},
};
use crate::model::{
    Edit, Entry, Error, ErrorCode, Hooks, Origin, Power, Protection, Request, Rollout, Selector, TagEdit,
    Target, Withheld,
};
use crate::store::request_file::stack_inputs;

impl ChangeVerb {
    pub fn request(self, mut rollout: Rollout) -> Result<Request, Error> {
        let power = |power| Edit { power: Some(power), ..Edit::default() };
        let protection = |stop, on| {
            let which = if stop { Protection::Stop } else { Protection::Termination };
            Edit { protection: [(which, on)].into(), ..Edit::default() }
        };
        let request = |entry, rollout| Request { entries: vec![entry], rollout, ..Request::default() };
        let (on, edit) = match self {
            Self::Launch { like, name, .. } => return Ok(request(launch(like, name), rollout)),
            Self::Deploy(deploy) => return Ok(request(deploy.entry()?, rollout)),
            Self::Execute(set) => return Ok(request(set.entry(Waiting::Execute), rollout)),
            Self::Discard(set) => return Ok(request(set.entry(Waiting::Discard), rollout)),
            Self::Resize { instance_type, state, snapshot, owner, rolling, on } => {
                rollout = rolling.over(rollout);
                let power = state.map(|state| match state {
                    EndState::Running => Power::Start,
                    EndState::Stopped => Power::Stop,
                });
                let instance = InstanceEdit {
                    through_owner: owner.through_owner,
                    snapshot,
                    ..InstanceEdit::resize(instance_type)
                };
                (on, Edit { instance, power, ..Edit::default() })
            }
            Self::Volume(Volume { device, size, volume_type, iops, throughput, snapshot, on }) => {
                let volumes = VolumeField::given(&device, volume_type, [size, iops, throughput]);
                if volumes.is_empty() {
                    let hint = "add --size, --type, --iops or --throughput";
                    return Err(bad_arguments("no change to the volume was given", hint));
                }
                let instance = InstanceEdit { volumes, snapshot, ..InstanceEdit::default() };
                (on, Edit { instance, ..Edit::default() })
            }
            Self::Tag { set, remove, rename, purge, on } => {
                let (set, rename) = (unique_tags(set)?.into(), unique_tags(rename)?);
                let tags = TagEdit { set, remove: remove.into_iter().collect(), rename, purge };
                if tags.is_empty() {
                    let hint = "add --set, --remove, --rename or --purge";
                    return Err(bad_arguments("no tag edit was given", hint));
                }
                (on, Edit { tags, ..Edit::default() })
            }
            Self::Protect(Protect { stop, on }) => (on, protection(stop, true)),
            Self::Unprotect(Protect { stop, on }) => (on, protection(stop, false)),
            Self::Start(on) => (on, power(Power::Start)),
            Self::Stop(on) => (on, power(Power::Stop)),
            Self::Reboot(Restart { on, rolling }) => {
                rollout = rolling.over(rollout);
                (on, power(Power::Reboot))
            }
            Self::Relocate(Restart { on, rolling }) => {
                rollout = rolling.over(rollout);
                (on, power(Power::Relocate))
            }
            Self::Terminate(on) => (on, power(Power::Terminate)),
        };
        Ok(request(Entry::new(Target::Matching(on.select.selector()?), edit), rollout))
    }
}

fn launch(like: String, name: Option<String>) -> Entry {
    let mut source = Selector::default();
    let given = if Instance::is_id(&like) { &mut source.ids } else { &mut source.names };
    given.push(like);
    let mut edit = Edit::default();
    edit.tags.set.extend(name.map(|name| ("Name".to_owned(), name)));
    Entry::new(Target::like(Target::Matching(source)), edit)
}

fn unique_tags(pairs: Vec<(String, String)>) -> Result<BTreeMap<String, String>, Error> {
    let mut map = BTreeMap::new();
    for (key, value) in pairs {
        if let Some(other) = map.insert(key.clone(), value.clone()).filter(|other| *other != value) {
            let message = format!("tag {key} is given as both \"{other}\" and \"{value}\"");
            return Err(Error::bad_input(ErrorCode::Tag, message).hint("keep one"));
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
            drain: (self.drain || self.no_drain).then_some(self.drain).or(configured.drain),
            min_healthy: self.min_healthy.unwrap_or(configured.min_healthy),
            not_after: self.not_after.or(configured.not_after),
            ..configured
        }
    }
}

impl HookFlags {
    pub fn over(&self, configured: Hooks) -> Hooks {
        Hooks {
            before: self.before.clone().unwrap_or(configured.before),
            after: self.after.clone().unwrap_or(configured.after),
            health: self.health.clone().unwrap_or(configured.health),
            timeout: self.hook_timeout.or(configured.timeout),
        }
    }
}

impl Deploy {
    fn entry(self) -> Result<Entry, Error> {
        let template = match self.template {
            Some(url) if url.contains("://") && !url.starts_with("file://") => Some(Template::Url(url)),
            Some(path) => Some(stack_inputs::template(stack_inputs::local(path.as_ref()))?),
            None => None,
        };
        let mut given = Vec::new();
        for text in &self.parameter {
            // Not left to clap, whose message would quote what may be a secret.
            let no_key = || bad_arguments("a --parameter has no =", "write it as KEY=VALUE");
            let (key, value) = text.split_once('=').ok_or_else(no_key)?;
            given.push((key.to_owned(), Withheld::new(Origin::Typed, value)));
        }
        for text in &self.secret {
            // No error names the variable: after a mistake such as KEY=$VARIABLE, that text is the secret.
            let hint =
                "write it as KEY=VARIABLE, with the name of an exported variable: no $, and not its value";
            let invalid = |message: &str| Error::bad_input(ErrorCode::Secret, message).hint(hint);
            let (key, variable) = text.split_once('=').ok_or_else(|| invalid("a --secret has no ="))?;
            let value = stack_inputs::reread(&Origin::Variable(variable.to_owned())).map_err(|_| {
                invalid(&format!("the variable that --secret names for {key} is not set, or is empty"))
            })?;
            given.push((key.to_owned(), value));
        }
        let mut parameters = BTreeMap::new();
        for (key, value) in given {
            if parameters.insert(key.clone(), Parameter::Withheld(value)).is_some() {
                return Err(bad_arguments(format!("parameter {key} is given twice"), "keep one"));
            }
        }
        if let Some(file) = &self.parameters_file {
            for (key, value) in stack_inputs::parameters(stack_inputs::local(file))? {
                parameters.entry(key).or_insert(value);
            }
        }
        if template.is_none() && parameters.is_empty() {
            let hint = "add --template, --parameter, --secret or --parameters-file";
            return Err(bad_arguments("nothing to deploy was given", hint));
        }
        let (for_review, change_set_name) = (self.for_review, self.change_set);
        let stack = StackEdit { template, parameters, for_review, change_set_name, ..StackEdit::default() };
        // What a filter selects exists already, so only a name alone can be created.
        let target = match self.on {
            Stacks { stack: Some(name), conditions } if conditions.is_empty() => Target::Stack(name),
            on => on.matching(),
        };
        Ok(Entry::new(target, Edit { stack, ..Edit::default() }))
    }
}

impl OnChangeSet {
    fn entry(self, waiting: fn(String) -> Waiting) -> Entry {
        let stack = StackEdit { waiting: Some(waiting(self.change_set)), ..StackEdit::default() };
        Entry::new(self.on.matching(), Edit { stack, ..Edit::default() })
    }
}

impl Stacks {
    fn matching(self) -> Target {
        let (stacks, conditions) = (Vec::from_iter(self.stack), self.conditions);
        Target::Matching(Selector { stacks, conditions, kind: Kind::Stack, ..Selector::default() })
    }
}
