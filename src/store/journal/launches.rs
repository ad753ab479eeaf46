//! The launches that a count of instances must not overlook.

use jiff::{SignedDuration, Timestamp};
use rusqlite::params;

use super::{Journal, ids, lock, summaries};
use crate::kinds::instance::PastLaunch;
use crate::model::{Change, ChangeLog, Claim, Error, Holder, Run, StepState};

/// AWS puts the lag of its reads at up to a few minutes.
const MAY_BE_UNSEEN: SignedDuration = SignedDuration::from_mins(10);
/// Once one read has shown an instance, the others follow soon.
const MAY_VANISH_AGAIN: SignedDuration = SignedDuration::from_mins(2);
/// No run that ended within those times began longer ago than this.
const LONGEST_RUN: SignedDuration = SignedDuration::from_hours(24 * 30);

impl Journal {
    pub fn launches(&self, region: &str, now: Timestamp) -> Result<Vec<PastLaunch>, Error> {
        let since = |span| now.checked_sub(span).unwrap_or(now).to_string();
        self.read(|database| {
            let open_or_recent = ids(
                database,
                "AND (id IN (SELECT run FROM claims) OR started > ?3 AND (SELECT at FROM events WHERE run = runs.id ORDER BY seq DESC LIMIT 1) > ?4)
                 ORDER BY seq",
                params![self.account, self.endpoint, since(LONGEST_RUN), since(MAY_BE_UNSEEN)],
            )?;
            let mut has_token = database.prepare("SELECT 1 FROM runs WHERE id = ?1 AND plan LIKE '%\"client_token\"%'")?;
            let mut launches = Vec::new();
            for id in open_or_recent {
                let may_launch = match summaries::cached(database, &id) {
                    Some(summary) => summary.launches,
                    None => has_token.exists([&id])?,
                };
                if may_launch {
                    let holder = lock::holder(&self.folder, &id);
                    let run = self.load_or_name_damage(database, &id)?;
                    // One run can span regions, so the plan's own says nothing.
                    let here = run.changes().filter(|(change, _)| *change.key.scope.region == *region);
                    launches.extend(here.filter_map(|(change, log)| recent(&run, holder, change, log, now)));
                }
            }
            Ok(launches)
        })
    }
}

fn recent(
    run: &Run,
    holder: Option<Holder>,
    change: &Change,
    log: &ChangeLog,
    now: Timestamp,
) -> Option<PastLaunch> {
    let launch = change.launch()?;
    let claim = (log.is_open() && !run.abandoned).then(|| Claim { run: run.id.clone(), holder });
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
