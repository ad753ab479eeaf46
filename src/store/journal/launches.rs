//! The launches that a count of instances must not overlook.

use jiff::{SignedDuration, Timestamp};
use rusqlite::params;

use super::Journal;
use crate::model::{Change, ChangeLog, Claim, PastLaunch, Problem, Run, StepState};

/// AWS puts the lag of its reads at up to a few minutes.
const MAY_BE_UNSEEN: SignedDuration = SignedDuration::from_mins(10);
/// Once one read has shown an instance, the others follow soon.
const MAY_VANISH_AGAIN: SignedDuration = SignedDuration::from_mins(2);
/// No run that ended within those times began longer ago than this.
const LONGEST_RUN: SignedDuration = SignedDuration::from_hours(24 * 30);

impl Journal {
    pub fn launches(&self, region: &str) -> Result<Vec<PastLaunch>, Problem> {
        let now = Timestamp::now();
        let since = |span| now.checked_sub(span).unwrap_or(now).to_string();
        let runs = self.runs(
            "AND (id IN (SELECT run FROM claims) OR started > ?3 AND (SELECT at FROM events WHERE run = runs.id ORDER BY seq DESC LIMIT 1) > ?4)
             AND plan LIKE '%\"client_token\"%' ORDER BY seq",
            params![self.account, self.endpoint, since(LONGEST_RUN), since(MAY_BE_UNSEEN)],
        )?;
        let here = runs.iter().filter(|run| *run.plan.scope.region == *region);
        Ok(here
            .flat_map(|run| run.changes().filter_map(move |(change, log)| recent(run, change, log, now)))
            .collect())
    }
}

fn recent(run: &Run, change: &Change, log: &ChangeLog, now: Timestamp) -> Option<PastLaunch> {
    let launch = change.launch()?;
    let claim = (log.is_open() && !run.abandoned).then(|| Claim { run: run.id.clone(), live: run.live });
    let was_seen = log.steps.iter().any(|step| step.state == StepState::Settled);
    let window = if was_seen { MAY_VANISH_AGAIN } else { MAY_BE_UNSEEN };
    let is_recent =
        log.steps.last().is_some_and(|step| now.duration_since(step.ended.unwrap_or(step.began)) < window);
    let may_exist = log.launched.is_some() || log.is_open();
    (claim.is_some() || (is_recent && may_exist)).then(|| PastLaunch {
        launch: launch.clone(),
        instance_id: log.launched.clone(),
        claim,
    })
}
