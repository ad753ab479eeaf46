//! Past runs: reading them, and previews that resume or undo one.

use std::sync::Arc;

use super::{Preview, Session, hooks_missing};
use crate::engine::Wanted;
use crate::model::{
    ActKind, Change, Code, Direction, Error, ErrorCode, Remedy, Rollout, Run, RunState, Suggestion, remedy,
};
use crate::plan;
use crate::store::{DamagedRun, Runs};

impl Session {
    /// Summaries of this account's runs in every region, newest first.
    pub fn recent_runs(&self, limit: usize) -> Result<Runs, Error> {
        self.journal.recent(limit)
    }

    /// Summaries of the runs that hold a resource, live or not.
    pub fn open_runs(&self) -> Result<Runs, Error> {
        let mut runs = self.journal.unfinished()?;
        runs.damaged.extend(self.team.iter().flat_map(|team| team.unreadable()));
        Ok(runs)
    }

    /// `last` names the newest run that was begun on this machine.
    pub fn run(&self, id: &str) -> Result<Run, Error> {
        let found = match id {
            "last" => self.journal.last_own()?.map(|id| self.run(&id)).transpose()?,
            _ => self.journal.find(&id.to_lowercase())?,
        };
        found.ok_or_else(|| {
            let account = &self.identity.scope.account;
            let (what, hint) = match id {
                "last" if self.team.is_some() => (
                    "run begun on this machine".to_owned(),
                    remedy![Suggestion::History(String::new()), " lists the team's; "],
                ),
                "last" => ("runs".to_owned(), Remedy::default()),
                _ => (format!("run {id}"), remedy![Suggestion::History(String::new()), " lists them; "]),
            };
            let message = format!("the journal has no {what} for account {account} at this endpoint");
            Error::failed(ErrorCode::NoRun, message)
                .hint(hint.then("the demo and each account have a history of their own"))
        })
    }

    pub async fn preview_undo(&self, id: &str, rollout: Rollout) -> Result<Preview, Error> {
        let synced = self.sync(Wanted::Run(id)).await;
        let run = self.local_run(id, Suggestion::Undo).map_err(|error| synced.err().unwrap_or(error))?;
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
        self.sync(Wanted::Run(id)).await?;
        self.preview_rest(self.unfinished(self.local_run(id, Suggestion::Resume)?)?, direction).await
    }

    /// What a resume would do if the run's holder stopped now. The run must be taken over before that is applied.
    pub async fn preview_take_over(&self, id: &str, direction: Direction) -> Result<Preview, Error> {
        self.preview_rest(self.local_run(id, Suggestion::TakeOver)?, direction).await
    }

    async fn preview_rest(&self, run: Run, direction: Direction) -> Result<Preview, Error> {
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
        let mut preview = Preview::new(plan, observation);
        if run.is_imported {
            preview.warn_of_local_inputs();
        }
        Ok(self.guarded(Preview {
            resuming: Some(run),
            rolling_back: direction == Direction::Back,
            ..preview
        }))
    }

    /// The run, if it can be abandoned.
    pub fn preview_abandon(&self, id: &str) -> Result<Run, Error> {
        self.unfinished(self.run(id)?)
    }

    /// Lets go of the run's resources, and leaves them as they are.
    pub async fn abandon(&self, run: &Run) -> Result<(), Error> {
        self.check_writable()?;
        let (mut journal, lease) = Box::pin(self.reopen(run, ActKind::Abandoned)).await?;
        journal.abandon()?;
        let Some(lease) = lease else { return Ok(()) };
        Box::pin(lease.release(&mut journal)).await
    }

    /// The only way on from an unfinished run that cannot be read.
    pub async fn abandon_damaged(&self, run: &DamagedRun) -> Result<(), Error> {
        self.check_writable()?;
        if let Some(team) =
            self.team.as_ref().filter(|team| team.unreadable().iter().any(|it| it.id == run.id))
        {
            Box::pin(team.drop_unreadable(&run.id)).await?;
        }
        self.journal.release(run)
    }

    fn unfinished(&self, run: Run) -> Result<Run, Error> {
        let id = &run.id;
        match run.state() {
            RunState::Unfinished if self.journal.holder(id).is_none() => Ok(run),
            RunState::Unfinished | RunState::Running => Err(self.journal.busy(id)),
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
