//! What a team adds to a session: its runs, the blockers that they make, and taking one over.

use std::{collections::BTreeSet, time::Duration};

use super::{Preview, Session};
use crate::engine::Wanted;
use crate::model::{Claim, Code, Error, Finding, Origin, Plan, Read, phrase::listed};
use crate::plan;

impl Session {
    /// Copies a team's runs into this machine's journal. With no team it does nothing.
    pub async fn sync(&self, wanted: Wanted<'_>) -> Result<(), Error> {
        let Some(team) = &self.team else { return Ok(()) };
        match team.recent_sync() {
            Some(result) if wanted == Wanted::Current || result.is_err() => result,
            _ => Box::pin(team.sync(wanted)).await.map(drop),
        }
    }

    /// The folder in the team's bucket that holds this account's runs.
    pub fn team_place(&self) -> Option<&str> {
        self.team.as_ref().map(|team| team.place.as_str())
    }

    /// Whether writes were checked too.
    pub async fn check_bucket(&self) -> Result<bool, Error> {
        let Some(team) = &self.team else { return Ok(false) };
        Box::pin(team.check()).await
    }

    /// How long [`Self::take_over`] waits for a holder that says nothing.
    pub fn take_over_wait(&self, run: &str) -> Duration {
        self.team.as_ref().and_then(|team| team.take_over_wait(run)).unwrap_or_default()
    }

    /// Frees a run that another machine holds, which leaves it to be resumed or abandoned like any other.
    /// If the holder turns out to be alive, it is asked to let go only with `insist`.
    pub async fn take_over(
        &self,
        run: &str,
        insist: bool,
        on_alive: &(dyn Fn() + Sync),
    ) -> Result<(), Error> {
        self.check_writable()?;
        match &self.team {
            Some(team) => Box::pin(team.take_over(run, insist, on_alive)).await,
            None => self.journal.clear_remote_holder(run),
        }
    }

    /// For a take-over that was given up.
    pub async fn withdraw_take_over(&self, run: &str) {
        if let Some(team) = &self.team {
            Box::pin(team.withdraw(run)).await;
        }
    }

    /// Why "nothing to do" cannot be trusted: a run that is not known here may have left any of it half done.
    pub fn check_team_is_known(&self) -> Result<(), Error> {
        let Some(team) = &self.team else { return Ok(()) };
        team.last_sync()?;
        team.unreadable().into_iter().next().map_or(Ok(()), |run| Err(run.error))
    }

    /// Adds the blockers that only a team has, or says that the team could not be asked.
    pub(super) fn check_team(&self, plan: &mut Plan, synced: Result<(), Error>) {
        plan.in_team = self.team.is_some();
        if let Err(error) = synced {
            let message = format!(
                "the team's runs could not be checked, and only a start can be applied: {}",
                error.brief()
            );
            plan.warnings.push(
                Code::Unchecked.warning(message).remedy(error.hint.unwrap_or("preview it again".into())),
            );
        }
        if plan.in_team {
            // Damage to the journal is the planner's to report.
            for (place, finding) in self.held_by_others(plan).unwrap_or_default() {
                let findings = &mut plan.changes[place].findings;
                if findings.iter().all(|it| it.code != finding.code) {
                    findings.insert(0, finding);
                }
            }
        }
    }

    /// The changes, by their place in the plan, that share a count or a group with an unfinished run.
    pub(in crate::engine) fn held_by_others(&self, plan: &Plan) -> Result<Vec<(usize, Finding)>, Error> {
        let mut held = Vec::new();
        for summary in self.journal.unfinished()?.sound {
            let Some(other) = self.journal.find(&summary.id)? else { continue };
            let claim = Claim { run: summary.id, holder: summary.holder };
            let blocker = plan::held_by(&other, &claim, plan);
            held.extend(
                plan.changes.iter().enumerate().filter_map(|(place, it)| Some((place, blocker(it)?))),
            );
        }
        Ok(held)
    }
}

impl Preview {
    /// For a plan from another machine, which names files and variables that are read on this one.
    pub(super) fn warn_of_local_inputs(&mut self) {
        let of_stacks = self.observation.clone().into_iter().filter_map(|(read, _)| match read.local() {
            Read::Withheld(Origin::Variable(name)) => Some(format!("${name}")),
            Read::Withheld(
                Origin::TemplateFile(path)
                | Origin::ParametersFile { path, .. }
                | Origin::RequestFile { path, .. },
            ) => Some(path.display().to_string()),
            _ => None,
        });
        let user_data = self.plan.changes.iter().filter_map(|it| it.launch()?.blueprint.user_data.as_ref());
        let inputs: BTreeSet<_> =
            of_stacks.chain(user_data.map(|it| it.file.display().to_string())).collect();
        if !inputs.is_empty() {
            let message = format!(
                "the run was begun elsewhere, and sends to AWS what it reads here from {}",
                listed(inputs)
            );
            self.plan
                .warnings
                .push(Code::Unchecked.warning(message).remedy("check that those are what you expect"));
        }
    }
}
