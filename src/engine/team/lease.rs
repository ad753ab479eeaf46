//! A run's lock in the bucket: renewing it, checking it before new work, and letting go.

use std::{
    collections::BTreeMap,
    convert::Infallible,
    sync::{Mutex, MutexGuard, OnceLock, PoisonError},
};

use jiff::Timestamp;
use tokio::sync::Notify;

use super::{BRIEFLY, TeamJournal, Wanted, retry};
use crate::model::{
    Act, ActKind, AwsError, AwsErrorKind, Error, ErrorCode, Event, Operator, ResourceKey, Run, Suggestion,
    remedy,
};
use crate::store::{
    OpenRun,
    team::{Locks, Logged, RunLog, shift},
};

/// How far a holder that wakes looks for runs that have followed its own.
const LATER_RUNS: usize = 100;

pub(in crate::engine) struct Lease<'a> {
    team: &'a TeamJournal,
    run: String,
    token: String,
    /// Each change's place in the run's first plan.
    places: BTreeMap<ResourceKey, usize>,
    log: Mutex<RunLog>,
    sent: tokio::sync::Mutex<Sent>,
    renewal: Mutex<Renewal>,
    /// The changes of a wave wait behind one check, and share its result.
    checking: tokio::sync::Mutex<()>,
    unsent: Notify,
    lost: OnceLock<Error>,
}

#[derive(Default)]
struct Renewal {
    /// When the latest that got through was sent.
    succeeded: Timestamp,
    /// When the latest ended, in any way. If that is long ago, the process has been paused.
    tried: Timestamp,
    wanted_by: Option<Operator>,
    is_taken: bool,
}

#[derive(Default)]
struct Sent {
    etag: Option<String>,
    revision: u64,
    /// How many events and acts the bucket has. `None` before the first write.
    entries: Option<usize>,
    /// Somebody else has written the log, so nothing more of this attempt goes there.
    is_fenced: bool,
}

impl<'a> Lease<'a> {
    /// `so_far` is `None` for a run that never began.
    pub(super) fn new(
        team: &'a TeamJournal,
        id: &str,
        token: String,
        so_far: Option<(Run, RunLog)>,
    ) -> Result<Self, Error> {
        let ((run, log), now) = (so_far.unwrap_or_default(), team.clock.now());
        let known = team.journal.shared(&team.place)?.remove(id).unwrap_or_default();
        Ok(Self {
            places: run.plan.changes.into_iter().enumerate().map(|(place, it)| (it.key, place)).collect(),
            log: Mutex::new(RunLog { writer: token.clone(), ..log.shifted(team.skew()) }),
            sent: Sent { etag: known.etag, revision: known.revision, ..Sent::default() }.into(),
            renewal: Renewal { succeeded: now, tried: now, ..Renewal::default() }.into(),
            run: id.to_owned(),
            checking: Default::default(),
            unsent: Notify::new(),
            lost: OnceLock::new(),
            team,
            token,
        })
    }

    fn log(&self) -> MutexGuard<'_, RunLog> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn renewal(&self) -> MutexGuard<'_, Renewal> {
        self.renewal.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A third of the lease is left for a write to reach AWS in.
    fn is_overdue(&self, when: fn(&Renewal) -> Timestamp) -> bool {
        self.team.clock.since(when(&self.renewal())) >= self.team.config.lease * 2 / 3
    }

    pub fn record(&self, events: &[(ResourceKey, Timestamp, Event)]) {
        let skew = self.team.skew();
        let logged = |(key, at, event): &(_, _, Event)| {
            Some(Logged { change: *self.places.get(key)?, at: shift(*at, skew), event: event.clone() })
        };
        self.log().events.extend(events.iter().filter_map(logged));
    }

    pub fn note(&self, act: &Act) {
        let mut log = self.log();
        log.abandoned |= act.kind == ActKind::Abandoned;
        log.acts.push(Act { at: shift(act.at, self.team.skew()), ..act.clone() });
    }

    /// Why nothing new may begin, if that is so.
    pub fn lost(&self) -> Option<&Error> {
        self.lost.get()
    }

    /// Who is waiting for this holder to finish what it has begun, and let go.
    pub fn wanted_by(&self) -> Option<Operator> {
        self.renewal().wanted_by.clone()
    }

    /// Makes sure that the bucket has every event so far and that the lock still holds, or else loses it.
    pub async fn confirm(&self) {
        let entries = entries(&self.log());
        self.check(Some(entries)).await;
    }

    /// For another try at a write whose intent is in the bucket.
    pub async fn confirm_lease(&self) {
        self.check(None).await;
    }

    async fn check(&self, entries: Option<usize>) {
        let _first = self.checking.lock().await;
        let check = || async {
            if let Some(entries) = entries {
                self.send_log(entries).await?;
            }
            if self.is_overdue(|it| it.succeeded) {
                self.renew().await?;
            }
            Ok(())
        };
        if self.lost().is_none()
            && let Err(cause) = retry(self.team.config.lease / 2, check).await
        {
            let error = self.team.error("write", &cause);
            let hint = "repeat the command once the bucket answers, for what was not done";
            let _ = self.lost.set(
                Error { message: format!("the run halted, since refit {}", error.message), ..error }
                    .hint(hint),
            );
        }
    }

    /// Whether the run has been taken over, and somebody has worked on this resource since. What this
    /// holder owes it is then theirs to settle. A bucket that does not answer holds up no repayment.
    pub async fn is_superseded(&self, key: &ResourceKey) -> bool {
        if self.is_overdue(|it| it.tried) {
            let _ = self.renew().await;
        }
        if !self.renewal().is_taken {
            return false;
        }
        let Ok(Some((found, _))) = self.team.read_log(&self.run).await else { return false };
        let is_own = |(theirs, own): &(&Logged, &Logged)| (theirs.change, theirs.at) == (own.change, own.at);
        let own = found.events.iter().zip(&self.log().events).take_while(is_own).count();
        let works_on_it = |it: &Logged| match &it.event {
            _ if self.places.get(key) != Some(&it.change) => false,
            Event::Ended(outcome) => !outcome.resumable,
            event => matches!(event, Event::Began(_)),
        };
        found.events[own..].iter().any(works_on_it)
            || (self.team.sync(Wanted::Newest(LATER_RUNS)).await.is_ok()
                && self.team.journal.has_later_run(key, &self.run).unwrap_or(false))
    }

    /// For an event that nothing may wait for, such as the start of what is down.
    pub fn send_soon(&self) {
        self.unsent.notify_one();
    }

    /// Renews the lock, and sends the events, for as long as it is polled. A failure here is left to the next check.
    pub async fn keep_alive(&self) -> Infallible {
        let interval = self.team.config.lease / 3;
        let renewing = async {
            loop {
                tokio::time::sleep(interval).await;
                let _ = retry(interval, || self.renew()).await;
            }
        };
        let sending = async {
            loop {
                let _ = tokio::time::timeout(interval, self.unsent.notified()).await;
                let entries = entries(&self.log());
                let _ = self.send_log(entries).await;
            }
        };
        tokio::select! { biased; never = renewing => never, never = sending => never }
    }

    async fn renew(&self) -> Result<(), AwsError> {
        let (sent, heard) = (self.team.clock.now(), self.team.now());
        let renew = |locks: &mut Locks| {
            let lock = locks.lock(&self.run).filter(|it| it.token == self.token)?;
            (lock.renewals, lock.heard) = (lock.renewals.wrapping_add(1), heard);
            Some(lock.wanted_by.clone())
        };
        let renewed = self.team.update_locks(renew).await;
        self.renewal().tried = self.team.clock.now();
        match renewed? {
            Some(wanted_by) => {
                let mut renewal = self.renewal();
                (renewal.succeeded, renewal.wanted_by) = (sent, wanted_by);
            }
            None => self.lose(None),
        }
        Ok(())
    }

    /// Each write holds only if the log is as this attempt left it. So it is also a check of the lock.
    async fn send_log(&self, wanted: usize) -> Result<(), AwsError> {
        let mut sent = self.sent.lock().await;
        let mut has_looked = false;
        while !sent.is_fenced && sent.entries < Some(wanted) {
            let (json, entries) = {
                let mut log = self.log();
                log.revision = sent.revision + 1;
                (log.to_json(), entries(&log))
            };
            if let Some(etag) = self.team.write_log(&self.run, &json, sent.etag.as_deref()).await? {
                *sent = Sent {
                    etag: Some(etag),
                    revision: sent.revision + 1,
                    entries: Some(entries),
                    is_fenced: false,
                };
                continue;
            }
            if std::mem::replace(&mut has_looked, true) {
                return Err(AwsError::new(
                    AwsErrorKind::Unavailable,
                    "s3:PutObject",
                    "S3 keeps refusing the run's log",
                ));
            }
            match self.team.read_log(&self.run).await? {
                Some((found, etag)) if found.writer != self.token && Some(&etag) != sent.etag.as_ref() => {
                    sent.is_fenced = true;
                    self.lose(found.acts.iter().rfind(|it| it.kind == ActKind::TakenOver).map(|it| &it.by));
                }
                // An earlier write of this attempt got through, and only its reply was lost.
                Some((found, etag)) => (sent.etag, sent.revision) = (Some(etag), found.revision),
                None => sent.etag = None,
            }
        }
        Ok(())
    }

    fn lose(&self, to: Option<&Operator>) {
        self.renewal().is_taken = true;
        let who = to.cloned().or(self.wanted_by()).map_or("somebody".to_owned(), |it| it.to_string());
        let error =
            Error::failed(ErrorCode::Busy, format!("run {} halted, since it has lost its lock", self.run))
                .cause(format!("{who} has taken it over"))
                .hint(remedy![Suggestion::History(self.run.clone()), " shows what became of it"]);
        let _ = self.lost.set(error);
    }

    /// Sends the rest of the log, and lets go of the lock. If that fails, a later command on this machine does it.
    pub async fn release(&self, open: &mut OpenRun) -> Result<(), Error> {
        let limit = if self.lost().is_some() { BRIEFLY } else { self.team.config.lease / 2 };
        retry(limit, || self.let_go()).await.map_err(|cause| {
            let take_over = Suggestion::TakeOver(self.run.clone());
            let hint =
                remedy!["the next refit command on this machine does that; elsewhere, use ", take_over];
            self.team.error(&format!("let go of the lock of run {} in", self.run), &cause).hint(hint)
        })?;
        open.clear_token()
    }

    pub(super) async fn let_go(&self) -> Result<(), AwsError> {
        let (entries, is_open) = {
            let log = self.log();
            (entries(&log), log.is_open(self.places.len()))
        };
        if entries > 0 {
            self.send_log(entries).await?;
        }
        let (sent, now) = (self.sent.lock().await, self.team.now());
        // A run with nothing in its log has touched nothing.
        let stays = sent.is_fenced || (is_open && entries > 0);
        let let_go = |locks: &mut Locks| match locks.lock(&self.run) {
            Some(lock) if lock.token == self.token && stays => locks.set(&self.run, None),
            Some(lock) if lock.token == self.token => {
                locks.end(&self.run, sent.etag.as_ref().map(|_| sent.revision), now)
            }
            _ => {}
        };
        self.team.update_locks(let_go).await
    }
}

fn entries(log: &RunLog) -> usize {
    log.events.len() + log.acts.len()
}
