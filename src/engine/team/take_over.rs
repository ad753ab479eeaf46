//! Takes a run's lock from a holder that may be alive. Only this machine's own clock times the wait.

use std::time::Duration;

use tokio::time::Instant;

use super::{RETRIED_FOR, TeamJournal, Wanted, new_token, retry};
use crate::model::{Act, ActKind, AwsError, Error};
use crate::store::team::{Lock, Locks};

const POLL: Duration = Duration::from_secs(1);

/// How long a holder must be silent: its lease, and time for a write that it sent at the end of that.
fn silence(lock: &Lock) -> Duration {
    lock.lease * 3 / 2
}

impl TeamJournal {
    /// The longest that it takes to be sure of a holder that has stopped.
    pub fn take_over_wait(&self, run: &str) -> Option<Duration> {
        self.state().locks.as_mut()?.0.lock(run).map(|lock| silence(lock))
    }

    /// Returns once nobody holds the run's lock. A live holder is asked to let go if `insist`, and
    /// `on_alive` is told. Otherwise it is left alone, and the run is busy.
    pub async fn take_over(
        &self,
        run: &str,
        insist: bool,
        on_alive: &(dyn Fn() + Sync),
    ) -> Result<(), Error> {
        let is_free = self
            .wait_for_lock(run, insist, on_alive)
            .await
            .map_err(|cause| self.error("take over a run in", &cause))?;
        self.sync(Wanted::Run(run)).await?;
        if is_free { Ok(()) } else { Err(self.journal.busy(run)) }
    }

    async fn wait_for_lock(
        &self,
        run: &str,
        mut insist: bool,
        on_alive: &(dyn Fn() + Sync),
    ) -> Result<bool, AwsError> {
        let token = new_token();
        let (mut watched, mut is_alive) = (None::<(Lock, Instant)>, false);
        loop {
            let is_same = |lock: &Lock| watched.as_ref().is_none_or(|(it, _)| it.token == lock.token);
            let ask = |locks: &mut Locks| {
                let lock = locks.lock(run)?;
                if insist && is_same(lock) && lock.wanted_by.is_none() {
                    lock.wanted_by = Some(self.operator.clone());
                }
                Some(lock.clone())
            };
            let Some(lock) = retry(RETRIED_FOR, || self.update_locks(&ask)).await? else { return Ok(true) };
            match &watched {
                _ if !is_same(&lock) => return Ok(false),
                Some((before, since)) if before.renewals == lock.renewals => {
                    if since.elapsed() >= silence(&lock) {
                        // Once its log is fenced, even a holder that wakes now can only let go.
                        insist = true;
                        retry(RETRIED_FOR, || self.seize(run, &lock, &token)).await?;
                    }
                }
                Some(_) if !insist => return Ok(false),
                before => {
                    if before.is_some() && !std::mem::replace(&mut is_alive, true) {
                        on_alive();
                    }
                    watched = Some((lock, Instant::now()));
                }
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// Writes the run's log, which makes the holder's next write of it fail. Then frees the lock if it is still silent.
    async fn seize(&self, run: &str, silent: &Lock, token: &str) -> Result<(), AwsError> {
        if !self.state().unreadable.contains_key(run) {
            let (log, etag) = self.read_log(run).await?.unzip();
            // The log is read first: had another machine resumed the run by then, the lock would show it.
            if self.read_locks().await?.lock(run).is_none_or(|it| it.token != silent.token) {
                return Ok(());
            }
            let mut log = log.unwrap_or_default();
            if log.writer != token {
                (log.revision, log.writer) = (log.revision + 1, token.to_owned());
                log.acts.push(Act { kind: ActKind::TakenOver, by: self.operator.clone(), at: self.now() });
                if self.write_log(run, &log.to_json(), etag.as_deref()).await?.is_none() {
                    return Ok(());
                }
            }
        }
        let free = |locks: &mut Locks| {
            if locks.lock(run).is_some_and(|it| (&it.token, it.renewals) == (&silent.token, silent.renewals))
            {
                locks.set(run, None);
            }
        };
        self.update_locks(free).await
    }

    /// Lets a live holder go on after all.
    pub async fn withdraw(&self, run: &str) {
        let withdraw =
            |locks: &mut Locks| _ = locks.lock(run).map(|it| it.wanted_by.take_if(|it| *it == self.operator));
        let _ = self.update_locks(withdraw).await;
    }

    /// The only way on from an unfinished run that cannot be read.
    pub async fn drop_unreadable(&self, run: &str) -> Result<(), Error> {
        self.take_over(run, false, &|| {}).await?;
        let end = |locks: &mut Locks| {
            if locks.open.get(run) == Some(&None) {
                locks.end(run, None, self.now());
            }
        };
        retry(RETRIED_FOR, || self.update_locks(&end))
            .await
            .map_err(|cause| self.error("let go of a run in", &cause))
    }
}
