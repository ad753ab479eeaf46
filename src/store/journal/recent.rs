//! Recent launches and outcomes, which reads of AWS may not show yet.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use rusqlite::params;

use super::{Journal, database::decode, ids, summaries};
use crate::kinds::instance::PastLaunch;
use crate::model::{Change, ChangeLog, Claim, Error, Event, Holder, ResourceKey, Run, StepState, Values};
use crate::store::record;

/// How long a new instance may be missing from reads. AWS says up to a few minutes.
const UNSEEN_WINDOW: SignedDuration = SignedDuration::from_mins(10);
/// Once one read has shown an instance, the others follow soon.
const SEEN_WINDOW: SignedDuration = SignedDuration::from_mins(2);
/// No run that ended within those times began longer ago than this.
const LONGEST_RUN: SignedDuration = SignedDuration::from_hours(24 * 30);

impl Journal {
    /// For each resource whose change has ended since then: when, and the values that were read back.
    pub fn ended_since(&self, since: Timestamp) -> Result<BTreeMap<ResourceKey, (Timestamp, Values)>, Error> {
        self.read(|database| {
            // Other accounts are skipped here and not by SQLite, which would search all their events.
            let mut query = database.prepare(
                "SELECT at, account, endpoint, resource, event FROM events CROSS JOIN runs ON id = run
                 WHERE at >= ?1 ORDER BY +events.seq DESC",
            )?;
            let (mut rows, mut ended) =
                (query.query([since.strftime("%FT%T").to_string()])?, BTreeMap::new());
            while let Some(row) = rows.next()? {
                let text = |column| row.get::<_, String>(column);
                let at: Timestamp = text(0)?.parse()?;
                if at >= since
                    && text(1)? == self.account
                    && text(2)? == self.endpoint
                    && let Event::Ended(outcome) = decode::<record::Event>(row, 4)?
                    && !outcome.now.is_empty()
                {
                    let key = decode::<record::ResourceKey>(row, 3)?;
                    let key = key.scope.key(key.kind, outcome.launched.as_deref().unwrap_or(&key.id));
                    ended.entry(key).or_insert((at, outcome.now));
                }
            }
            Ok(ended)
        })
    }

    /// The launches that a count of instances must include.
    pub fn launches(&self, region: &str, now: Timestamp) -> Result<Vec<PastLaunch>, Error> {
        let since = |span| now.checked_sub(span).unwrap_or(now).to_string();
        self.read(|database| {
            let open_or_recent = ids(
                database,
                "AND (id IN (SELECT run FROM claims) OR started > ?3 AND (SELECT at FROM events WHERE run = runs.id ORDER BY seq DESC LIMIT 1) > ?4)
                 ORDER BY seq",
                params![self.account, self.endpoint, since(LONGEST_RUN), since(UNSEEN_WINDOW)],
            )?;
            let mut has_token = database.prepare("SELECT 1 FROM runs WHERE id = ?1 AND plan LIKE '%\"client_token\"%'")?;
            let mut launches = Vec::new();
            for id in open_or_recent {
                let may_launch = match summaries::cached(database, &id) {
                    Some(summary) => summary.launches,
                    None => has_token.exists([&id])?,
                };
                if may_launch {
                    let holder = self.holder_in(database, &id);
                    let run = self.load_or_explain(database, &id)?;
                    // One run can span regions, so each change's own region counts.
                    let here = run.changes().filter(|(change, _)| *change.key.scope.region == *region);
                    launches.extend(here.filter_map(|entry| past_launch(&run, holder.clone(), entry, now)));
                }
            }
            Ok(launches)
        })
    }
}

fn past_launch(
    run: &Run,
    holder: Option<Holder>,
    (change, log): (&Change, &ChangeLog),
    now: Timestamp,
) -> Option<PastLaunch> {
    let launch = change.launch()?;
    let claim = (log.is_open() && !run.abandoned).then(|| Claim { run: run.id.clone(), holder });
    let was_seen = log.steps.iter().any(|step| step.state == StepState::Settled);
    let window = if was_seen { SEEN_WINDOW } else { UNSEEN_WINDOW };
    let is_recent =
        log.steps.last().is_some_and(|it| now.duration_since(it.ended.unwrap_or(it.began)) < window);
    let may_exist = log.launched.is_some() || log.is_open();
    let counts = claim.is_some() || (is_recent && may_exist);
    counts.then(|| PastLaunch { launch: launch.clone(), instance_id: log.launched.clone(), claim })
}
