//! Resumes, rolls back and undoes a change to a compute environment.

use super::{BatchAction, BatchSetting, Environment, checks, desired, watch};
use crate::kinds::common::findings::resume_instead;
use crate::model::{
    Action, Change, Code, Direction, Edit, Field, FieldChange, Finding, Lookup, Power, Undoing,
};

fn creates(change: &Change) -> bool {
    change.before.get(&Field::State) == Some(&Environment::presence(false))
}

/// The findings of what remains of `original`.
pub(crate) fn on_resume(original: &Change, remaining: &Change, lookup: &Lookup<'_>) -> Vec<Finding> {
    let writes = remaining.remaining_steps().filter_map(|step| match &step.action {
        Action::Batch(write) => Some(write),
        _ => None,
    });
    let unsent: Vec<_> =
        writes.filter(|it| watch::is_sent(&original.key, it, lookup).value() != Some(true)).collect();
    if remaining.resumed == Some(Direction::Forward) {
        return original.findings.iter().filter(|_| !unsent.is_empty()).cloned().collect();
    }
    let now = watch::environment(&original.key, lookup).value().flatten();
    let irreversible = |message, then| vec![Code::Irreversible.blocker(message).remedy(resume_instead(then))];
    match now {
        Some(_) if creates(original) => irreversible("it has been created", "; an undo then deletes it"),
        _ if !creates(original) && now.is_none_or(|it| it.status == "DELETING") => irreversible(GONE, ""),
        Some(now) => {
            let replaces = |write: &&BatchAction| match write {
                BatchAction::Update(values) if original.has_risk(Code::Replacement) => values
                    .keys()
                    .any(|field| matches!(field, Field::Batch(it) if desired::is_infrastructure(*it))),
                _ => false,
            };
            let again = unsent.iter().any(replaces).then(|| checks::replacement_risk(now, "settings back"));
            again.into_iter().chain(desired_stays(original)).collect()
        }
        None => Vec::new(),
    }
}

fn desired_stays(change: &Change) -> Option<Finding> {
    let message = "its desired vCPUs stay as they are, since only Batch lowers them";
    change.field(&Field::Batch(BatchSetting::Desired)).map(|_| Code::Irreversible.warning(message))
}

const GONE: &str = "a deleted compute environment cannot come back";

/// The edit that reverses the fields that a run `changed`.
pub(crate) fn inverse(change: &Change, mut changed: Vec<FieldChange>) -> Edit {
    let (mut edit, mut lost) = (Edit::default(), Vec::new());
    if !changed.iter().any(|it| it.field == Field::State) {
        changed.iter().for_each(|it| edit.set(&it.field, &it.before));
        lost.extend(desired_stays(change));
    } else if creates(change) {
        edit.power = Some(Power::Terminate);
    } else {
        changed.clear();
        lost.push(Code::Irreversible.blocker(GONE).remedy("create it again from a request file"));
    }
    Edit { undoing: Some(Undoing { changed, lost, ..Undoing::default() }), ..edit }
}
