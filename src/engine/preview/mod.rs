//! From a request to a preview.

mod confirm;
mod guard;
mod history;
mod saved;
mod scratch;
mod several;
mod team;

use jiff::Timestamp;

use super::{Session, Wanted};
use crate::model::{Consent, Error, ErrorCode, Lookup, Observation, Plan, Request, Rollout, Run};
use crate::plan;
pub use confirm::{Confirmed, WhenBlocked, refusal};
pub use saved::preview_file_in;
pub use several::preview_in;

/// A plan, with what it was made from.
#[derive(Clone, Debug)]
pub struct Preview {
    pub plan: Plan,
    pub observation: Observation,
    /// The risks that the request's file accepts.
    pub allowed: Consent,
    /// The run that this plan carries on, as it was read.
    pub(in crate::engine) resuming: Option<Run>,
    /// Whether the operator asked for that run to go back.
    pub(in crate::engine) rolling_back: bool,
    pub(in crate::engine) typed: Option<String>,
}

impl Preview {
    pub(in crate::engine) fn new(plan: Plan, observation: Observation) -> Self {
        Self { plan, observation, allowed: Consent::new(), resuming: None, rolling_back: false, typed: None }
    }
}

impl Session {
    pub async fn preview(&self, request: &Request) -> Result<Preview, Error> {
        let planner =
            |request: &Request, lookup: &Lookup<'_>| Ok((plan::across(request, &self.scopes, lookup)?, ()));
        Ok(self.preview_with(request, planner).await?.0)
    }

    async fn preview_with<T>(
        &self,
        request: &Request,
        planner: impl Fn(&Request, &Lookup<'_>) -> Result<(Plan, T), Error>,
    ) -> Result<(Preview, T), Error> {
        plan::validate(request)?;
        let rollout = Rollout { hooks: self.hooks.given(), ..request.rollout };
        let request = &Request { rollout, ..request.clone() };
        let observe = || self.observe(|lookup| planner(request, lookup));
        let synced = self.sync(Wanted::Current).await;
        // Damage to the journal is the planner's to report.
        let recent = self.journal.ended_since(self.clock.ago(self.timeouts.lag)).unwrap_or_default();
        let (mut plan, mut observation) = observe().await;
        // An old read would plan the last change again, or find nothing to do after it.
        let unseen =
            recent.iter().filter(|(key, (_, left))| plan::contradicts(key, left, &observation.lookup()));
        if let Some(ended) = unseen.map(|(_, (ended, _))| *ended).max() {
            self.wait_for_reads(ended).await;
            (plan, observation) = observe().await;
        }
        let (mut plan, more) = plan?;
        plan::check_deadline(&mut plan, self.clock.now());
        self.check_team(&mut plan, synced);
        Ok((self.guarded(Preview::new(plan, observation)), more))
    }

    /// Waits until no read can be older than `written`.
    pub(in crate::engine) async fn wait_for_reads(&self, written: Timestamp) {
        tokio::time::sleep(self.timeouts.lag.saturating_sub(self.clock.since(written))).await;
    }
}

fn hooks_missing(cause: String) -> Error {
    Error::refused(ErrorCode::Blocked, "a hook has no command, so nothing was changed")
        .cause(format!("{cause}, and refit stores no command"))
        .hint("give the same flags again, or set them under [hooks] in the config; the command `true` skips one")
}
