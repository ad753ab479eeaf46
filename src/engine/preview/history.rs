//! Past runs: reading them, and previews that resume or undo one.

use std::sync::Arc;

use super::{Preview, Session, hooks_missing};
use crate::model::{
    Change, Code, Direction, Error, ErrorCode, Remedy, Rollout, Run, RunState, Suggestion, remedy,
};
use crate::plan;
use crate::store::{DamagedRun, Runs};

impl Session {
    /// Summaries of this account's runs in every region, newest first.
    pub fn recent_runs(&self, limit: usize) -> Result<Runs, Error> {
        self.journal.recent(limit)
    }

    /// Like [`Self::recent_runs`], for a caller that will go on to read each one and must not fail then.
    pub fn verified_runs(&self, limit: usize) -> Result<Runs, Error> {
        self.journal.recent_verified(limit)
    }

    /// Summaries of the runs that hold a resource, live or not.
    pub fn open_runs(&self) -> Result<Runs, Error> {
        self.journal.unfinished()
    }

    /// `last` names the newest run.
    pub fn run(&self, id: &str) -> Result<Run, Error> {
        let found = match id {
            "last" => self.recent_runs(1)?.whole()?.pop().map(|run| self.run(&run.id)).transpose()?,
            _ => self.journal.find(&id.to_lowercase())?,
        };
        found.ok_or_else(|| {
            let account = &self.identity.scope.account;
            let (what, hint) = match id {
                "last" => ("runs".to_owned(), Remedy::default()),
                _ => (format!("run {id}"), remedy![Suggestion::History(String::new()), " lists them; "]),
            };
            let message = format!("the journal has no {what} for account {account} at this endpoint");
            Error::failed(ErrorCode::NoRun, message)
                .hint(hint.then("the demo and each account have a history of their own"))
        })
    }

    pub async fn preview_undo(&self, id: &str, rollout: Rollout) -> Result<Preview, Error> {
        let run = self.local_run(id, Suggestion::Undo)?;
        let mut preview = self.preview(&plan::undo(&run, rollout)?).await?;
        let had_hooks = run.plan.changes.iter().flat_map(|it| &it.steps).any(|it| it.action.is_hook());
        let needs_hooks = had_hooks && preview.plan.changes.iter().any(Change::takes_down);
        if let Some(flags) = self.hooks.missing(run.plan.rollout.hooks).filter(|_| needs_hooks) {
            return Err(hooks_missing(format!("run {} was made with {flags}", run.id)));
        }
        preview.plan.origin = Some(Arc::new(run));
        Ok(preview)
    }

    pub async fn preview_resume(&self, id: &str, direction: Direction) -> Result<Preview, Error> {
        let run = self.unfinished(self.local_run(id, Suggestion::Resume)?)?;
        // A write that reads do not show yet would pass for one that never arrived, and no rollback would reverse it.
        let steps = run.logs.values().filter(|log| log.is_open()).flat_map(|log| &log.steps);
        let writes = steps.filter(|step| step.action.writes());
        if let Some(written) = writes.map(|step| step.ended.unwrap_or(step.began)).max() {
            self.wait_for_reads(written).await;
        }
        let (mut plan, observation) = self.observe(|lookup| plan::resume(&run, direction, lookup)).await;
        let has_hooks = plan.changes.iter().flat_map(Change::remaining_steps).any(|it| it.action.is_hook());
        if let Some(flags) = self.hooks.missing(run.plan.rollout.hooks).filter(|_| has_hooks) {
            let cause = format!("run {} was begun with {flags}", run.id);
            // Nothing may stand in the way of starting what is down.
            if run.down().next().is_none() {
                return Err(hooks_missing(cause));
            }
            let warning =
                Code::Hook.warning(format!("{cause}; without them, refit only puts back what is down"));
            plan.warnings.push(warning.remedy("give the same flags again"));
        }
        plan.origin = Some(Arc::new(run.clone()));
        let rolling_back = direction == Direction::Back;
        Ok(self.guarded(Preview { resuming: Some(run), rolling_back, ..Preview::new(plan, observation) }))
    }

    /// The run, if it can be abandoned.
    pub fn preview_abandon(&self, id: &str) -> Result<Run, Error> {
        self.unfinished(self.run(id)?)
    }

    /// Lets go of the run's resources, and leaves them as they are.
    pub fn abandon(&self, run: &Run) -> Result<(), Error> {
        self.check_writable()?;
        self.journal.take_over(run)?.abandon()
    }

    /// The only way on from an unfinished run that cannot be read.
    pub fn abandon_damaged(&self, run: &DamagedRun) -> Result<(), Error> {
        self.check_writable()?;
        self.journal.release(run)
    }

    fn unfinished(&self, run: Run) -> Result<Run, Error> {
        let id = &run.id;
        match run.state() {
            RunState::Unfinished => Ok(run),
            RunState::Running => Err(self.journal.busy(id)),
            state => Err(Error::refused(
                ErrorCode::Finished,
                format!("run {id} has ended: it is {}", state.label()),
            )
            .hint(remedy![Suggestion::Undo(id.clone()), " reverses what it changed"])),
        }
    }

    fn local_run(&self, id: &str, verb: fn(String) -> Suggestion) -> Result<Run, Error> {
        let run = self.run(id)?;
        let regions = run.plan.regions();
        let is_open = self.scopes.iter().any(|scope| regions.contains(&*scope.region));
        let Some(region) = regions.first().filter(|_| !is_open) else { return Ok(run) };
        let message =
            format!("run {} was in {}, not {}", run.id, run.plan.region_names(), self.identity.scope.region);
        let hint = remedy!["use ", Suggestion::InRegion(verb(run.id.clone()).into(), region.to_string())];
        Err(Error::refused(ErrorCode::WrongScope, message).hint(hint))
    }
}
