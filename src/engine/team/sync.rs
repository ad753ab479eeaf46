//! Brings this machine's journal and the bucket into step.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use futures_util::{StreamExt, stream};
use tokio::time::Instant;

use super::{BRIEFLY, Lease, TeamJournal, retry};
use crate::model::{AwsError, AwsErrorKind, Error, ErrorCode, Holder, Remote, Run, Suggestion, remedy};
use crate::store::{
    DamagedRun, Fetched, Shared,
    team::{Intent, Lock, Locks, shift},
};

const READS_AT_ONCE: usize = 16;
/// One command signs in and previews within this time, and need not ask twice.
const RECENT: Duration = Duration::from_secs(2);
/// A bucket that does not answer is waited for once, and not again at each stage of a command.
const RECENT_FAILURE: Duration = Duration::from_secs(20);

/// What to copy from a team's bucket, beside the runs that are unfinished or have just ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wanted<'a> {
    Current,
    Run(&'a str),
    Newest(usize),
}

impl TeamJournal {
    pub async fn sync(&self, wanted: Wanted<'_>) -> Result<Locks, Error> {
        let synced = retry(BRIEFLY, || self.try_sync(wanted)).await;
        let synced = synced.map_err(|cause| self.error("read the team's journal in", &cause));
        if synced.is_err() {
            // Nobody can be heard, and what was noted earlier must not keep an instance from being started.
            let mut holders = self.journal.remote_holders(&self.place).unwrap_or_default();
            holders.values_mut().for_each(|holder| holder.suspended = true);
            let _ = self.journal.set_remote_holders(&self.place, &holders);
        }
        self.state().synced = Some((Instant::now(), synced.as_ref().map(drop).map_err(Error::clone)));
        synced
    }

    /// The result of a sync that is recent enough to stand for another.
    pub fn recent_sync(&self) -> Option<Result<(), Error>> {
        let (when, result) = self.state().synced.clone()?;
        (when.elapsed() < if result.is_ok() { RECENT } else { RECENT_FAILURE }).then_some(result)
    }

    pub fn last_sync(&self) -> Result<(), Error> {
        self.state().synced.clone().map_or(Ok(()), |(_, result)| result)
    }

    pub fn unreadable(&self) -> Vec<DamagedRun> {
        let damaged = |(id, error): (&String, &Error)| DamagedRun {
            id: id.clone(),
            holds: vec!["resources that cannot be named".into()],
            error: error.clone(),
        };
        self.state().unreadable.iter().map(damaged).collect()
    }

    /// The locks are read first. So any run that had let go of its lock by then is copied as it ended.
    async fn try_sync(&self, wanted: Wanted<'_>) -> Result<Locks, AwsError> {
        let (mut locks, mut shared) = (self.read_locks().await?, self.journal.shared(&self.place)?);
        let behind: Vec<_> = shared.iter().filter(|(_, it)| it.token.is_some() && !it.is_live).collect();
        if !behind.is_empty() && !self.setup.read_only {
            for (id, _) in behind {
                // Whoever may only read the bucket can still browse.
                match Box::pin(self.catch_up(id)).await {
                    Err(error) if error.kind == AwsErrorKind::Denied => {}
                    result => result?,
                }
            }
            (locks, shared) = (self.read_locks().await?, self.journal.shared(&self.place)?);
        }
        let is_newer = |id: &String, revision| shared.get(id).is_none_or(|it| it.revision < revision);
        let mut ids: BTreeSet<_> = locks.open.keys().cloned().collect();
        ids.extend(locks.ended.iter().filter(|(id, it)| is_newer(id, it.revision)).map(|(id, _)| id.clone()));
        ids.extend(shared.iter().filter(|(_, it)| it.is_open).map(|(id, _)| id.clone()));
        match wanted {
            Wanted::Current => {}
            Wanted::Run(id) => ids.extend(Some(id.to_lowercase()).filter(|id| Run::is_id(id))),
            Wanted::Newest(limit) => ids.extend(self.changed_among_newest(limit, &shared).await?),
        }
        ids.retain(|id| shared.get(id).is_none_or(|it| it.token.is_none()));
        self.copy(ids, &locks, &shared).await?;

        let is_own = |id: &String, lock: &Lock| {
            shared.get(id).is_some_and(|it| it.token.as_ref() == Some(&lock.token))
        };
        let held = locks.open.iter().filter_map(|(id, lock)| Some((id, lock.as_ref()?)));
        let holders =
            held.filter(|(id, lock)| !is_own(id, lock)).map(|(id, lock)| (id.clone(), self.holder(lock)));
        self.journal.set_remote_holders(&self.place, &holders.collect())?;
        Ok(locks)
    }

    async fn changed_among_newest(
        &self,
        limit: usize,
        shared: &BTreeMap<String, Shared>,
    ) -> Result<Vec<String>, AwsError> {
        let folder = self.key("runs/");
        let mut logs = self.bucket().await?.list(&folder).await?;
        logs.sort_by_key(|it| std::cmp::Reverse(it.modified));
        let runs = logs
            .iter()
            .filter_map(|it| Some((it.key.strip_prefix(&folder)?.strip_suffix(".json")?, &it.etag)));
        let newest = runs.filter(|(id, _)| Run::is_id(id)).take(limit);
        let changed =
            newest.filter(|(id, etag)| shared.get(*id).is_none_or(|it| it.etag.as_ref() != Some(etag)));
        Ok(changed.map(|(id, _)| id.to_owned()).collect())
    }

    async fn copy(
        &self,
        ids: BTreeSet<String>,
        locks: &Locks,
        shared: &BTreeMap<String, Shared>,
    ) -> Result<(), AwsError> {
        let read = |id: String| async move {
            let copy = self.read_run(&id, locks.open.contains_key(&id), shared.get(&id)).await;
            (id, copy)
        };
        let mut chunks = stream::iter(ids).map(read).buffered(READS_AT_ONCE).chunks(4 * READS_AT_ONCE);
        let mut unreadable = BTreeMap::new();
        while let Some(chunk) = chunks.next().await {
            let mut copies = Vec::new();
            for (id, copy) in chunk {
                let cause = match copy {
                    Ok(copy) => {
                        copies.extend(copy);
                        continue;
                    }
                    Err(error) if !error.action.is_empty() => return Err(error),
                    Err(cause) => cause,
                };
                let error =
                    Error::failed(ErrorCode::Bucket, format!("cannot read run {id} in {}", self.place))
                        .cause(cause);
                if locks.open.contains_key(&id) {
                    let state = "it did not finish, so nothing new begins: check that nothing is left stopped, then use ";
                    unreadable.insert(id.clone(), error.hint(remedy![state, Suggestion::Abandon(id)]));
                } else {
                    // It has been abandoned, so its copy here must hold nothing either.
                    if shared.get(&id).is_some_and(|it| it.is_open) {
                        self.journal.reserve(&id)?.abandon()?;
                    }
                    self.setup
                        .warnings
                        .note(error.hint("it cannot be shown or undone; the other runs are not affected"));
                }
            }
            if !copies.is_empty() {
                self.journal.import(&self.place, copies)?;
            }
        }
        self.state().unreadable = unreadable;
        Ok(())
    }

    /// `None` if there is nothing to copy.
    async fn read_run(
        &self,
        id: &str,
        is_locked: bool,
        known: Option<&Shared>,
    ) -> Result<Option<Fetched>, AwsError> {
        let (log, etag) = self.read_log(id).await?.unzip();
        if log.is_none() && !is_locked {
            known.map(|_| self.journal.forget(id)).transpose()?;
            return Ok(None);
        }
        let intent = match known {
            Some(known) if known.etag == etag => return Ok(None),
            Some(_) => self.journal.find(id)?.as_ref().map(Intent::of),
            None => None,
        };
        let intent = match intent {
            Some(intent) => intent,
            None => self.read_intent(id).await?,
        };
        let log = log.unwrap_or_default().shifted(-self.skew());
        if log.events.iter().any(|it| it.change >= intent.plan.changes.len()) {
            return Err(AwsError::local(format!("runs/{id}.json: it names a change that its plan lacks")));
        }
        Ok(Some(Fetched { intent, log, etag, replaces: known.and_then(|it| it.etag.clone()) }))
    }

    fn holder(&self, lock: &Lock) -> Holder {
        let (silence, here) = (self.now().duration_since(lock.heard), |at| shift(at, -self.skew()));
        let remote =
            Remote { operator: lock.operator.clone(), since: here(lock.since), heard: here(lock.heard) };
        Holder { pid: None, suspended: silence.unsigned_abs() > lock.lease, remote: Some(remote.into()) }
    }

    /// Sends what a process on this machine could not, and lets go of its lock. That it is dead is certain here.
    async fn catch_up(&self, id: &str) -> Result<(), AwsError> {
        let Ok(mut open) = self.journal.reserve(id) else { return Ok(()) };
        let Some(Shared { token: Some(token), .. }) = self.journal.shared(&self.place)?.remove(id) else {
            return Ok(());
        };
        let holds_lock = self.read_locks().await?.lock(id).is_some_and(|lock| lock.token == token);
        let log = match self.read_log(id).await {
            Ok(log) => log,
            // It is reported with the other runs that cannot be read.
            Err(error) if error.action.is_empty() => return Ok(open.clear_token()?),
            Err(error) => return Err(error),
        };
        let exported = open.export()?;
        // Otherwise it was taken over, and the bucket's log stands.
        if holds_lock || log.is_none() {
            if let Some((run, _)) = &exported {
                self.write_intent(run).await?;
            }
            Lease::new(self, id, token, exported)?.let_go().await?;
        }
        Ok(open.clear_token()?)
    }
}
