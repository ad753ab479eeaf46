//! Opens a run in the journal, and in a team takes its lock, unless something is in its way.

use super::summary::left_alone;
use crate::engine::{Preview, Session, team::Lease};
use crate::model::{Act, ActKind, Error, ErrorCode, ErrorKind, Operator, Progress, Run};
use crate::plan;
use crate::store::OpenRun;

/// With no journal and no lease, only plain starts go ahead.
#[derive(Default)]
pub(super) struct Opened<'a> {
    pub journal: Option<OpenRun>,
    pub lease: Option<Lease<'a>>,
}

impl Session {
    pub(super) async fn open_run(
        &self,
        run: &Run,
        preview: &Preview,
        notify: &(dyn Fn(Progress) + Sync),
    ) -> Result<Opened<'_>, Error> {
        let recount = || async { self.observe(|lookup| plan::recount(&preview.plan, lookup)).await.0 };
        if let Some(earlier) = &preview.resuming {
            let (journal, lease) = self.reopen(earlier, ActKind::Resumed).await?;
            return Ok(Opened { journal: Some(journal), lease });
        }
        let only_starts = run.plan.changes.iter().all(|it| it.edit.is_plain_start());
        let may_go_ahead = |error: &Error| error.kind == ErrorKind::Failed && only_starts;
        if let Some(team) = &self.team {
            let reserve = || async {
                self.journal.check_free(run)?;
                if let Some((place, finding)) = self.held_by_others(&run.plan)?.into_iter().next() {
                    return Err(Error {
                        code: ErrorCode::Busy,
                        ..left_alone(&run.plan.changes[place], &finding)
                    });
                }
                recount().await?;
                self.journal.reserve(&run.id)
            };
            let acquired = match team.recent_sync() {
                Some(Err(error)) if only_starts => Err(error),
                _ => team.acquire(run, true, reserve).await,
            };
            match acquired {
                Ok((mut journal, lease)) => {
                    if let Err(error) = journal.begin(run) {
                        let _ = lease.release(&mut journal).await;
                        return if may_go_ahead(&error) { Ok(unrecorded(error, notify)) } else { Err(error) };
                    }
                    self.note(ActKind::Begun, &mut journal, Some(&lease));
                    return Ok(Opened { journal: Some(journal), lease: Some(lease) });
                }
                Err(error) if may_go_ahead(&error) => {
                    notify(Progress::Warning(error.hint("the start goes ahead with no lock")))
                }
                Err(error) => return Err(error),
            }
        }
        recount().await?;
        match self.journal.begin(run) {
            Ok(mut journal) => {
                if let Some(team) = &self.team {
                    team.send_later(&mut journal);
                    self.note(ActKind::Begun, &mut journal, None);
                }
                Ok(Opened { journal: Some(journal), lease: None })
            }
            Err(error) if may_go_ahead(&error) => Ok(unrecorded(error, notify)),
            Err(error) => Err(error),
        }
    }

    /// Opens an unfinished run, provided that it is still as it was read.
    pub(in crate::engine) async fn reopen(
        &self,
        run: &Run,
        to: ActKind,
    ) -> Result<(OpenRun, Option<Lease<'_>>), Error> {
        let reopen = || async { self.journal.take_over(run) };
        let (mut journal, lease) = match &self.team {
            Some(team) => {
                team.acquire(run, false, reopen).await.map(|(journal, lease)| (journal, Some(lease)))?
            }
            None => (reopen().await?, None),
        };
        self.note(to, &mut journal, lease.as_ref());
        Ok((journal, lease))
    }

    fn note(&self, kind: ActKind, journal: &mut OpenRun, lease: Option<&Lease<'_>>) {
        let alone = || Operator { who: self.identity.arn.clone(), host: None };
        let act = Act {
            kind,
            by: self.team.as_ref().map_or_else(alone, |it| it.operator.clone()),
            at: self.clock.now(),
        };
        // A resume must work on a full disk.
        let _ = journal.note(&act);
        lease.iter().for_each(|lease| lease.note(&act));
    }
}

fn unrecorded<'a>(error: Error, notify: &dyn Fn(Progress)) -> Opened<'a> {
    notify(Progress::Warning(error.hint("the start goes ahead, and will not be in the history")));
    Opened::default()
}
