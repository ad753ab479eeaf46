//! Plans and runs in a few words, for listings.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::model::{Act, Change, Fate, Holder, Plan, Purpose, Run, RunState, Scope};

/// What a listing shows of a run. The journal caches it, so that a listing never reads a plan.
#[derive(Clone, Debug, PartialEq)]
pub struct RunSummary {
    pub id: String,
    pub started: Timestamp,
    /// The caller's ARN.
    pub who: String,
    pub acts: Vec<Act>,
    pub scope: Scope,
    pub regions: Vec<String>,
    pub what: String,
    /// The instances that it stopped and has not started again.
    pub down: Vec<DownInstance>,
    /// See [`Run::still_to_do`].
    pub still_to_do: Vec<String>,
    pub reversible: bool,
    pub launches: bool,
    pub is_imported: bool,
    /// The process that is working on it.
    pub holder: Option<Holder>,
    /// `Running` and `Unfinished` differ only in the holder, so read it through [`Self::state`].
    pub(crate) state: RunState,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DownInstance {
    pub label: String,
    /// The label with the id.
    pub title: String,
}

impl RunSummary {
    pub fn state(&self) -> RunState {
        let is_live = self.holder.as_ref().is_some_and(|holder| !holder.is_silent());
        match self.state {
            RunState::Running | RunState::Unfinished if is_live => RunState::Running,
            RunState::Running => RunState::Unfinished,
            state => state,
        }
    }
}

impl Run {
    pub fn summary(&self) -> RunSummary {
        let down = |change: &Change| DownInstance { label: change.label().to_owned(), title: change.title() };
        RunSummary {
            id: self.id.clone(),
            started: self.started,
            who: self.who.clone(),
            acts: self.acts.clone(),
            scope: self.plan.scope.clone(),
            regions: self.plan.regions().into_iter().map(str::to_owned).collect(),
            what: self.plan.summary(),
            down: self.down().map(down).collect(),
            still_to_do: self.still_to_do(),
            reversible: self.plan.is_reversible(),
            launches: self.plan.changes.iter().any(|change| change.launch().is_some()),
            is_imported: self.is_imported,
            holder: self.live.then(Holder::default),
            state: self.state(),
        }
    }
}

impl Plan {
    /// Such as "resize, tag web-1 and 2 more".
    pub fn summary(&self) -> String {
        if let (Purpose::Resume { .. }, Some(run)) = (&self.purpose, &self.origin) {
            return run.plan.summary();
        }
        let verbs = |change: &Change| match change.fate() {
            Some(Fate::Launched) => vec!["launch"],
            Some(Fate::Created) => vec!["create"],
            Some(Fate::Deleted) => vec!["delete"],
            None => change.fields.iter().map(|it| it.field.verb(&it.after)).collect(),
        };
        let verbs: BTreeSet<_> = self.changes.iter().flat_map(verbs).collect();
        let targets = match self.changes.as_slice() {
            [] => String::new(),
            [only] => only.label().to_owned(),
            [first, second] => format!("{} and {}", first.label(), second.label()),
            [first, rest @ ..] => format!("{} and {} more", first.label(), rest.len()),
        };
        let undo =
            if let Purpose::Undo { run } = &self.purpose { format!("undo {run}: ") } else { String::new() };
        format!("{undo}{} {targets}", Vec::from_iter(verbs).join(", "))
    }
}
