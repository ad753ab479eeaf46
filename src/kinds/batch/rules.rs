//! Implements [`Rules`] for compute environments.

use super::{
    BatchAction, Environment, recovery, supports,
    watch::{self, BatchWatch},
};
use crate::kinds::{
    Kind, Resource, Rules, Watch, WatchStart,
    common::{
        findings::stack_owned,
        resume::{mark_set_values, remaining},
        selection::{Selection, exactly},
    },
};
use crate::model::{
    Action, Change, ChangeLog, Direction, Edit, Entry, Error, ErrorCode, Fate, Field, FieldChange, Known,
    Lookup, Remedy, ResourceKey, Rollout, Scope, Setting, Status, Suggestion, Target, Value, Values, remedy,
};

pub struct BatchRules;

impl Rules for BatchRules {
    fn validate(&self, entry: &Entry) -> Result<(), Error> {
        if let Target::Matching(selector) = &entry.target
            && selector.kinds().contains(&Kind::Environment)
            && !supports(&entry.edit)
        {
            let hint = remedy![
                Suggestion::Select(Kind::Environment),
                " works with tag, start (enable), stop (disable) and terminate (delete)"
            ];
            let message = "this cannot be done to a compute environment";
            return Err(Error::bad_input(ErrorCode::Selector, message).hint(hint));
        }
        Ok(())
    }

    fn select<'a>(&self, entry: &Entry, scope: &Scope, lookup: &Lookup<'a>) -> Result<Selection<'a>, Error> {
        let Target::Environment(name) = &entry.target else { return Ok(Selection::default()) };
        let mut found = exactly(&Environment::key_for(scope, name), &entry.edit, scope, lookup)?;
        found.creations.extend(found.missing.pop().map(|key| super::create(key, &entry.edit, lookup)));
        Ok(found)
    }

    fn value<'a>(&self, key: &ResourceKey, field: &Field, lookup: &Lookup<'a>) -> Option<Known<'a, Value>> {
        let found = watch::environment(key, lookup);
        match field {
            Field::State => Some(found.map(|found| Environment::presence(found.is_some()))),
            Field::Batch(setting) => Some(found.map(|it| it.map_or(Value::Absent, |it| it.value(*setting)))),
            _ => None,
        }
    }

    fn settings(&self, resource: &Resource, _: Option<&Edit>, _: &Lookup<'_>) -> Vec<Setting> {
        resource.environment().map(super::settings).unwrap_or_default()
    }

    fn plan(&self, change: &mut Change, resource: &Resource, edit: &Edit, _: Rollout, lookup: &Lookup<'_>) {
        let Some(environment) = resource.environment() else { return };
        super::plan(change, environment, edit, lookup);
        change.findings.extend(stack_owned(&environment.tags).filter(|_| !change.steps.is_empty()));
    }

    fn watch(&self, start: &WatchStart<'_>) -> Option<Box<dyn Watch>> {
        let Action::Batch(action) = start.action else { return None };
        Some(Box::new(BatchWatch::new(action.clone(), start)))
    }

    fn resume(&self, original: &Change, _: &ChangeLog, direction: Direction, lookup: &Lookup<'_>) -> Change {
        remaining(original, direction, lookup, |change| {
            let findings = recovery::on_resume(original, change, lookup);
            change.findings.extend(findings);
        })
    }

    fn invert(&self, change: &Change, _: &ChangeLog, changed: Vec<FieldChange>) -> Edit {
        recovery::inverse(change, changed)
    }

    fn fate(&self, change: &Change) -> Option<Fate> {
        let exists_after = change.field(&Field::State)?.after == Environment::presence(true);
        Some(if exists_after { Fate::Created } else { Fate::Deleted })
    }

    fn may_be_missing(&self, change: &Change) -> bool {
        change.before.contains_key(&Field::State)
    }

    fn mark_done(&self, change: &mut Change, lookup: &Lookup<'_>) {
        mark_set_values(change, lookup);
        for step in &mut change.steps {
            if let Action::Batch(action) = &step.action {
                step.done = watch::has_settled(&change.key, action, lookup);
            }
        }
        // A missing environment counts as disabled, but not if it is still to be created.
        if let [create, rest @ ..] = change.steps.as_mut_slice()
            && matches!(create.action, Action::Batch(BatchAction::Create(_)))
        {
            rest.iter_mut().for_each(|step| step.done &= create.done);
        }
    }

    fn hint(&self, change: &Change, status: Status, now: &Values, run: &str) -> Option<Remedy> {
        let advice = "it stays as it now is: mend the cause and apply again, or use ";
        (status == Status::Failed && *now != change.before)
            .then(|| remedy![advice, Suggestion::Undo(run.into())])
    }
}
