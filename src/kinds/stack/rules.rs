//! Implements [`Rules`] for stacks.

use super::{
    SUPPORTED_EDITS, StackField, change_sets, fields, resize, resume, supports, undo, validate,
    watch::StackWatch,
};
use crate::kinds::{
    Kind, Rechecked, Resource, Rules, Watch, WatchStart,
    common::{findings::stale, recheck::by_planning_again, resume::remaining, selection::Selection},
};
use crate::model::{
    Change, ChangeLog, Direction, Edit, Entry, Error, ErrorCode, Fate, Field, FieldChange, Known, Lookup,
    Remedy, ResourceKey, Rollout, Scope, Setting, Status, Suggestion, Target, Value, Values, remedy,
};

pub struct StackRules;

impl Rules for StackRules {
    fn validate(&self, entry: &Entry) -> Result<(), Error> {
        if let Target::Matching(selector) = &entry.target
            && selector.kinds().contains(&Kind::Stack)
            && !supports(&entry.edit)
        {
            return Err(Error::bad_input(ErrorCode::Selector, SUPPORTED_EDITS)
                .hint(remedy!["for the instances of a stack, use ", Suggestion::SelectInstancesOfStack]));
        }
        validate::validate(&entry.target, &entry.edit)
    }

    fn select<'a>(&self, entry: &Entry, scope: &Scope, lookup: &Lookup<'a>) -> Result<Selection<'a>, Error> {
        let Target::Stack(name) = &entry.target else { return Ok(Selection::default()) };
        super::named(name, &entry.edit, scope, lookup)
    }

    fn value<'a>(&self, key: &ResourceKey, field: &Field, lookup: &Lookup<'a>) -> Option<Known<'a, Value>> {
        if let Field::Stack(field) = field { Some(fields::value(key, field, lookup)) } else { None }
    }

    fn settings(&self, resource: &Resource, staged: Option<&Edit>, lookup: &Lookup<'_>) -> Vec<Setting> {
        let template = staged.and_then(|edit| edit.stack.template.as_ref());
        resource.stack().map(|stack| super::settings(stack, template, lookup)).unwrap_or_default()
    }

    fn plan(
        &self,
        change: &mut Change,
        resource: &Resource,
        edit: &Edit,
        rollout: Rollout,
        lookup: &Lookup<'_>,
    ) {
        resource.stack().into_iter().for_each(|stack| super::plan(change, stack, edit, lookup));
        resize::check_rollout(change, rollout, lookup);
    }

    fn recheck<'a>(&self, change: &Change, rollout: Rollout, lookup: &Lookup<'a>) -> Known<'a, Rechecked> {
        let own =
            resume::recheck(change, lookup).unwrap_or_else(|| by_planning_again(change, rollout, lookup));
        let moved = resize::what_moved(change, lookup);
        own.and_then(|own| moved.map(|moved| own.and_then(|steps| moved.map(stale).map_or(Ok(steps), Err))))
    }

    fn watch(&self, start: &WatchStart<'_>) -> Option<Box<dyn Watch>> {
        Some(Box::new(StackWatch::new(&start.change.key, start.action.of_stack()?, start.before)))
    }

    fn resume(
        &self,
        original: &Change,
        log: &ChangeLog,
        direction: Direction,
        lookup: &Lookup<'_>,
    ) -> Change {
        match original.stack {
            Some(_) => resume::remaining(original, log, direction, lookup),
            None => remaining(original, direction, lookup, |_| {}),
        }
    }

    fn invert(&self, change: &Change, log: &ChangeLog, changed: Vec<FieldChange>) -> Edit {
        undo::inverse(change, log, changed)
    }

    fn fate(&self, change: &Change) -> Option<Fate> {
        let state = change.field(&Field::Stack(StackField::State))?;
        Some(if state.after == Value::Absent { Fate::Deleted } else { Fate::Created })
    }

    fn hint(&self, change: &Change, status: Status, _: &Values, _: &str) -> Option<Remedy> {
        change_sets::review_hint(change).filter(|_| status == Status::Applied)
    }
}
