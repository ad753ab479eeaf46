//! The one interface through which the planner and the runner reach a kind.

use std::time::Duration;

use super::{
    Resource,
    common::{evidence::Sighting, recheck, resume, selection::Selection},
};
use crate::model::{
    Action, Change, ChangeLog, Direction, Edit, Entry, Error, Fate, Field, FieldChange, Finding, Known,
    Lookup, Remedy, ResourceKey, Rollout, Scope, Setting, Status, Step, Timeouts, Value, Values,
};

/// The steps to take, or why the resource must be left alone.
pub type Rechecked = Result<Vec<Step>, Finding>;

pub(crate) trait Rules {
    /// Checks what needs no read. Every kind sees every entry.
    fn validate(&self, entry: &Entry) -> Result<(), Error>;

    /// What an entry with the kind's own sort of target selects, and what it must create first.
    fn select<'a>(&self, entry: &Entry, scope: &Scope, lookup: &Lookup<'a>) -> Result<Selection<'a>, Error>;

    /// The present value of one of the kind's own fields. `None` for a field that it does not have.
    fn value<'a>(&self, key: &ResourceKey, field: &Field, lookup: &Lookup<'a>) -> Option<Known<'a, Value>>;

    /// What an editor offers, beside protection.
    fn settings(&self, resource: &Resource, staged: Option<&Edit>, lookup: &Lookup<'_>) -> Vec<Setting>;

    /// Adds to `change` the fields, steps and findings that follow from `edit`.
    fn plan(
        &self,
        change: &mut Change,
        resource: &Resource,
        edit: &Edit,
        rollout: Rollout,
        lookup: &Lookup<'_>,
    );

    /// Whether a confirmed change still stands, just before it is applied. It never adds a step.
    fn recheck<'a>(&self, change: &Change, rollout: Rollout, lookup: &Lookup<'a>) -> Known<'a, Rechecked> {
        recheck::by_planning_again(change, rollout, lookup)
    }

    /// Follows one of the kind's own actions. `None` for an action that only sets values.
    fn watch(&self, start: &WatchStart<'_>) -> Option<Box<dyn Watch>>;

    /// What remains of a change that an earlier attempt began.
    fn resume(&self, original: &Change, log: &ChangeLog, direction: Direction, lookup: &Lookup<'_>)
    -> Change;

    /// The edit that reverses the fields that a run `changed`.
    fn invert(&self, change: &Change, log: &ChangeLog, changed: Vec<FieldChange>) -> Edit;

    /// Whether the change creates or deletes its resource.
    fn fate(&self, change: &Change) -> Option<Fate>;

    /// Whether it is no surprise to find that the change's resource does not exist.
    fn may_be_missing(&self, _: &Change) -> bool {
        false
    }

    /// Marks the steps whose effect a read shows. The journal says only what was attempted.
    fn mark_done(&self, change: &mut Change, lookup: &Lookup<'_>) {
        resume::mark_set_values(change, lookup);
    }

    /// What to advise once a change has ended with `status`, and left these values.
    fn hint(&self, _: &Change, _status: Status, _now: &Values, _run: &str) -> Option<Remedy> {
        None
    }
}

/// What is known just before an action's write.
pub struct WatchStart<'a> {
    pub change: &'a Change,
    pub action: &'a Action,
    /// The run's id.
    pub run: &'a str,
    pub rolling_back: bool,
    pub timeouts: &'a Timeouts,
    /// The latest that was read.
    pub before: &'a Lookup<'a>,
}

/// Says what each reading shows about one action.
pub trait Watch: Send + Sync {
    fn judge<'a>(&mut self, lookup: &Lookup<'a>, waited: Duration) -> Known<'a, Sighting>;

    /// Whether a write that got no clear reply is seen to have arrived, so that it need not be sent
    /// again. `is_recent` is whether the reading may be from before the write.
    fn shows_write<'a>(&self, _: &Lookup<'a>, _is_recent: bool) -> Known<'a, bool> {
        Known::Is(false)
    }

    /// Whether AWS has the write from the attempt before a resume, where a second one would do harm.
    fn is_sent<'a>(&self, _: &Lookup<'a>) -> Known<'a, bool> {
        Known::Is(false)
    }

    /// What the latest reading shows that the action is waiting for.
    fn status(&self) -> Option<String> {
        None
    }

    /// What AWS has reported of its work since this was last asked.
    fn news(&mut self) -> Vec<String> {
        Vec::new()
    }
}
