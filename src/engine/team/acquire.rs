//! Takes a run's lock, once nothing among the team's runs is in its way.

use std::time::Duration;

use super::{Lease, RETRIED_FOR, TeamJournal, Wanted, new_token, retry};
use crate::model::{AwsError, Error, ErrorCode, Run};
use crate::store::{
    OpenRun,
    team::{Lock, Locks, RunLog},
};

/// How often to begin again because another run took or let go of a lock meanwhile.
const TRIES_WHEN_CONTENDED: u32 = 30;

impl TeamJournal {
    /// Takes the run's lock. `open` gets this machine's lock on it, once it has found nothing in the way among
    /// the team's runs. It is asked again if any lock has been taken or let go since those were copied.
    pub async fn acquire<F>(
        &self,
        run: &Run,
        is_new: bool,
        open: impl Fn() -> F,
    ) -> Result<(OpenRun, Lease<'_>), Error>
    where
        F: Future<Output = Result<OpenRun, Error>>,
    {
        let (token, mut is_sent) = (new_token(), false);
        let cannot = |cause: AwsError| self.error("take a lock in", &cause);
        for tries in 0..TRIES_WHEN_CONTENDED {
            let seen = self.sync(Wanted::Current).await?;
            if let Some(other) = self.unreadable().into_iter().find(|it| is_new || it.id == run.id) {
                return Err(other.error);
            }
            if seen.open.get(&run.id).is_some_and(Option::is_some) {
                return Err(self.journal.busy(&run.id));
            }
            let mut open = Box::pin(open()).await?;
            let exported = if is_new { Some((run.clone(), RunLog::default())) } else { open.export()? };
            if let Some((run, _)) =
                exported.as_ref().filter(|_| !is_sent && (is_new || !seen.open.contains_key(&run.id)))
            {
                retry(RETRIED_FOR, || self.write_intent(run)).await.map_err(cannot)?;
                is_sent = true;
            }
            open.set_token(&self.place, &token)?;
            let lease = Lease::new(self, &run.id, token.clone(), exported)?;
            if retry(RETRIED_FOR, || self.take(&run.id, &token, &seen)).await.map_err(cannot)? {
                return Ok((open, lease));
            }
            open.clear_token()?;
            tokio::time::sleep(Duration::from_millis(fastrand::u64(..50)) * tries).await;
        }
        Err(Error::refused(ErrorCode::Busy, format!("too many runs are beginning at once in {}", self.place))
            .hint("try again"))
    }

    /// False if the locks are no longer as they were `seen`.
    async fn take(&self, run: &str, token: &str, seen: &Locks) -> Result<bool, AwsError> {
        let (now, shared) = (self.now(), self.journal.shared(&self.place)?);
        let lock = Lock {
            token: token.to_owned(),
            operator: self.operator.clone(),
            since: now,
            heard: now,
            renewals: 0,
            lease: self.config.lease,
            wanted_by: None,
        };
        let take = |locks: &mut Locks| {
            if locks.generation == seen.generation {
                // A holder that died between its last event and letting go has left its lock behind.
                for (id, it) in shared
                    .iter()
                    .filter(|(id, it)| !it.is_open && it.token.is_none() && seen.open.contains_key(*id))
                {
                    locks.end(id, Some(it.revision), now);
                }
                locks.set(run, Some(lock.clone()));
            }
            locks.lock(run).is_some_and(|it| it.token == token)
        };
        self.update_locks(take).await
    }

    /// For a start that goes ahead with no lock. A later command sends its run to the bucket.
    pub fn send_later(&self, open: &mut OpenRun) {
        let _ = open.set_token(&self.place, &new_token());
    }
}
