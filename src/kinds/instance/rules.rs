//! Implements [`Rules`] for instances.

use super::{Instance, attributes, fleet, group, resume, undo, volumes, watch};
use crate::kinds::{
    Rechecked, Resource, Rules, Watch, WatchStart,
    common::{recheck::by_planning_again, resume::remaining_after, selection::Selection},
};
use crate::model::{
    Change, ChangeLog, Direction, Edit, Entry, Error, ErrorCode, Fate, Field, FieldChange, Known, Lookup,
    Remedy, ResourceKey, Rollout, Scope, Setting, Status, Step, Target, Value, Values,
};

pub struct InstanceRules;

impl Rules for InstanceRules {
    fn validate(&self, entry: &Entry) -> Result<(), Error> {
        if let Target::Fleet(fleet) = &entry.target {
            fleet::validate(fleet)?;
        }
        if entry.edit.instance.instance_type.as_ref().is_some_and(|name| name.trim().is_empty()) {
            return Err(Error::bad_input(ErrorCode::Arguments, "the instance type is empty")
                .hint("name one, such as m7i.large"));
        }
        Ok(())
    }

    fn select<'a>(&self, entry: &Entry, scope: &Scope, lookup: &Lookup<'a>) -> Result<Selection<'a>, Error> {
        let Target::Fleet(described) = &entry.target else { return Ok(Selection::default()) };
        fleet::selection(entry, described, scope, lookup)
    }

    fn value<'a>(&self, key: &ResourceKey, field: &Field, lookup: &Lookup<'a>) -> Option<Known<'a, Value>> {
        let of = |read: &dyn Fn(&Instance) -> Known<'a, Value>| {
            Some(watch::read_instance(key, lookup).and_then(|it| it.map_or(Known::Is(Value::Absent), read)))
        };
        match field {
            Field::State => of(&|it| Known::Is(it.state.settled().into())),
            Field::InstanceType => of(&|it| Known::Is(it.instance_type.as_str().into())),
            Field::EbsOptimized => of(&|it| Known::Is(it.ebs_optimized.map_or(Value::Absent, Value::Flag))),
            Field::EnaSupport => of(&|it| Known::Is((it.ena_support == Some(true)).into())),
            Field::Group(field, name) => Some(group::value(key, *field, name, lookup)),
            Field::Volume(device, field) => Some(volumes::value(key, device, *field, lookup)),
            Field::Interface(id) => of(&|it| Known::Is(it.interfaces.iter().any(|it| it.id == *id).into())),
            Field::Attribute(attribute) => of(&|it| attributes::value(it, *attribute, lookup)),
            Field::Target(target) => {
                let group = lookup.targets_in(&key.scope, &target.group);
                Some(group.map(|all| match all.deleted.is_empty() {
                    true => all.find(target).is_some_and(|it| it.is_registered()).into(),
                    false => Value::Absent,
                }))
            }
            _ => None,
        }
    }

    fn settings(&self, resource: &Resource, _: Option<&Edit>, lookup: &Lookup<'_>) -> Vec<Setting> {
        resource.instance().map(|instance| attributes::settings(instance, lookup)).unwrap_or_default()
    }

    fn plan(
        &self,
        change: &mut Change,
        resource: &Resource,
        edit: &Edit,
        rollout: Rollout,
        lookup: &Lookup<'_>,
    ) {
        resource.instance().into_iter().for_each(|it| super::plan(change, it, edit, rollout, lookup));
    }

    fn recheck<'a>(&self, change: &Change, rollout: Rollout, lookup: &Lookup<'a>) -> Known<'a, Rechecked> {
        match change.launch() {
            Some(_) => Known::Is(Ok(change.steps.clone())),
            None => by_planning_again(change, rollout, lookup),
        }
    }

    fn watch(&self, start: &WatchStart<'_>) -> Option<Box<dyn Watch>> {
        watch::start(start)
    }

    fn resume(
        &self,
        original: &Change,
        log: &ChangeLog,
        direction: Direction,
        lookup: &Lookup<'_>,
    ) -> Change {
        if original.launch().is_some() {
            return fleet::resumed(original, log, direction);
        }
        let started = watch::instance(&original.key, lookup).and_then(|it| it.launch_time);
        let has_restarted = original.last_started.is_some_and(|then| started > Some(then));
        let known = |steps: &mut [Step]| resume::mark_logged(steps, log, direction, has_restarted);
        remaining_after(original, direction, lookup, known, |change| {
            resume::finish(change, original, log, lookup)
        })
    }

    fn invert(&self, change: &Change, log: &ChangeLog, changed: Vec<FieldChange>) -> Edit {
        undo::inverse(change, log, changed)
    }

    /// A termination has no fate: it is a change of state.
    fn fate(&self, change: &Change) -> Option<Fate> {
        change.launch().map(|_| Fate::Launched)
    }

    fn hint(&self, change: &Change, status: Status, _: &Values, _: &str) -> Option<Remedy> {
        volumes::hint(change).filter(|_| status == Status::Applied)
    }

    fn mark_done(&self, change: &mut Change, lookup: &Lookup<'_>) {
        resume::mark_done(change, lookup);
    }
}
