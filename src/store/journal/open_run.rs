//! A run that this process is working on, and alone may write to.

use std::time::Duration;

use jiff::Timestamp;
use rusqlite::{Connection, TransactionBehavior, params};

use super::{
    DamagedRun, Journal,
    database::{self, BUSY_TIMEOUT, DatabaseError, decode},
    lock::Lock,
    replay,
};
use crate::model::{Act, Error, ErrorCode, Event, ResourceKey, Run, Suggestion, remedy};
use crate::store::record::{self, Record};

/// Short, since the wait blocks every change of the run. The engine retries for longer.
const RECORD_BUSY_TIMEOUT: Duration = Duration::from_millis(500);

/// Not part of the format: a refit that knows nothing of it can share the journal.
const ACTS: &str = "
CREATE TABLE IF NOT EXISTS acts (run TEXT NOT NULL, act TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS acts_by_run ON acts (run);";

pub struct OpenRun {
    pub(super) id: String,
    pub(super) journal: Journal,
    database: Connection,
    lock: Lock,
}

impl Journal {
    /// Takes the run's lock on this machine, and stores nothing.
    pub fn reserve(&self, id: &str) -> Result<OpenRun, Error> {
        self.write(id, |_| Ok(()))
    }

    /// Stores the run and claims its resources, unless another run has got to one of them first.
    pub fn begin(&self, run: &Run) -> Result<OpenRun, Error> {
        let mut open = self.reserve(&run.id)?;
        open.begin(run).map(|()| open)
    }

    /// Refuses a run for which [`Self::begin`] would find a resource taken.
    pub fn check_free(&self, run: &Run) -> Result<(), Error> {
        self.read(|database| self.refuse_if_claimed(database, run))
    }

    /// Takes an unfinished run over, provided that it is still as it was read. It writes nothing,
    /// so it works on a full disk.
    pub fn take_over(&self, run: &Run) -> Result<OpenRun, Error> {
        self.write(&run.id, |database| {
            // A plain start that saw this run dead may be committing its claim. This waits for it.
            drop(database.transaction_with_behavior(TransactionBehavior::Immediate));
            let mut stored = Run { id: run.id.clone(), ..Run::default() };
            replay(database, &mut stored)?;
            if stored.logs != run.logs || !holds_claims(database, &run.id)? {
                let message = format!("run {} has moved on since the preview", run.id);
                let hint = remedy!["see ", Suggestion::History(run.id.clone())];
                return Err(Error::refused(ErrorCode::Stale, message).hint(hint).into());
            }
            let claims = self.claims_in(database)?;
            let open = run.changes().filter(|(_, log)| log.is_open());
            let mut claims = open.filter_map(|(change, _)| claims.get(&change.key));
            let competing = claims.find(|claim| claim.holder.is_some() && claim.run != run.id);
            competing.map_or(Ok(()), |claim| Err(self.busy(&claim.run).into()))
        })
    }

    /// Gives up the claims of a run that nobody is working on, without reading its entries.
    pub fn release(&self, run: &DamagedRun) -> Result<(), Error> {
        self.reserve(&run.id)?.abandon()
    }

    fn refuse_if_claimed(&self, database: &Connection, run: &Run) -> Result<(), DatabaseError> {
        let claims = self.claims_in(database)?;
        for change in &run.plan.changes {
            let Some(claim) = claims.get(&change.key) else { continue };
            if !claim.allows_a_start() || !change.edit.is_plain_start() {
                let message = format!("run {} has taken {} since the preview", claim.run, change.title());
                let mut error = Error::refused(ErrorCode::Busy, message);
                error.cause = claim.holder.as_ref().map(|holder| format!("{holder} holds its lock"));
                return Err(error.hint("preview the change again once that run has ended").into());
            }
        }
        Ok(())
    }

    fn write(
        &self,
        id: &str,
        start: impl FnOnce(&mut Connection) -> Result<(), DatabaseError>,
    ) -> Result<OpenRun, Error> {
        let open = || {
            let database = database::open_or_create(&self.folder)?;
            let lock = Lock::take(&self.folder, id)?.ok_or_else(|| self.busy(id))?;
            let mut open = OpenRun { id: id.to_owned(), journal: self.clone(), database, lock };
            start(&mut open.database)?;
            Ok(open)
        };
        open().map_err(|error: DatabaseError| error.into_error("write", &self.folder))
    }
}

impl OpenRun {
    pub fn begin(&mut self, run: &Run) -> Result<(), Error> {
        let journal = self.journal.clone();
        self.transact(BUSY_TIMEOUT, |database, id| {
            journal.refuse_if_claimed(database, run)?;
            insert_run(database, &journal, run)?;
            run.plan.changes.iter().try_for_each(|change| insert_claim(database, id, &change.key))
        })
    }

    pub fn note(&mut self, act: &Act) -> Result<(), Error> {
        self.transact(RECORD_BUSY_TIMEOUT, |database, id| {
            insert_act(database, id, act)?;
            // This drops its cached summary.
            Ok(database.execute("UPDATE runs SET who = who WHERE id = ?1", [id]).map(drop)?)
        })
    }

    /// On disk when this returns. A change that has ended for good gives up its claim.
    pub fn record(&mut self, events: &[(ResourceKey, Timestamp, Event)]) -> Result<(), Error> {
        self.transact(RECORD_BUSY_TIMEOUT, |database, id| {
            for (key, at, event) in events {
                insert_event(database, id, key, *at, event)?;
                if matches!(event, Event::Ended(outcome) if !outcome.resumable) {
                    let release = "DELETE FROM claims WHERE run = ?1 AND resource = ?2";
                    database
                        .prepare_cached(release)?
                        .execute(params![id, record::ResourceKey::encode(key)?])?;
                }
            }
            Ok(())
        })
    }

    pub fn abandon(&mut self) -> Result<(), Error> {
        self.transact(RECORD_BUSY_TIMEOUT, |database, id| {
            database.execute("UPDATE runs SET abandoned = 1 WHERE id = ?1", [id])?;
            database.execute("DELETE FROM claims WHERE run = ?1", [id])?;
            Ok(())
        })
    }

    fn transact(
        &mut self,
        busy_timeout: Duration,
        work: impl FnOnce(&Connection, &str) -> Result<(), DatabaseError>,
    ) -> Result<(), Error> {
        let commit = || {
            self.database.busy_timeout(busy_timeout)?;
            let transaction = self.database.transaction_with_behavior(TransactionBehavior::Immediate)?;
            work(&transaction, &self.id)?;
            Ok(transaction.commit()?)
        };
        commit().map_err(|error: DatabaseError| error.into_error("write", &self.journal.folder))
    }
}

impl Drop for OpenRun {
    fn drop(&mut self) {
        let _ = self.journal.cache_summary(&self.database, &self.id);
        // An unfinished run keeps its file, so that resuming it needs no free space.
        if holds_claims(&self.database, &self.id).is_ok_and(|holds| !holds) {
            self.lock.remove_file();
        }
    }
}

pub(super) fn insert_run(database: &Connection, journal: &Journal, run: &Run) -> Result<(), DatabaseError> {
    let (plan, consent) = (record::Plan::encode(&run.plan)?, record::Consent::encode(&run.consent)?);
    database.execute(
        "INSERT INTO runs (id, account, endpoint, who, started, plan, consent) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
        params![run.id, journal.account, journal.endpoint, run.who, run.started.to_string(), plan, consent],
    )?;
    Ok(())
}

pub(super) fn insert_claim(database: &Connection, run: &str, key: &ResourceKey) -> Result<(), DatabaseError> {
    let row = params![run, record::ResourceKey::encode(key)?];
    database.prepare_cached("INSERT INTO claims VALUES (?1, ?2)")?.execute(row)?;
    Ok(())
}

pub(super) fn insert_event(
    database: &Connection,
    run: &str,
    key: &ResourceKey,
    at: Timestamp,
    event: &Event,
) -> Result<(), DatabaseError> {
    let row = params![run, record::ResourceKey::encode(key)?, at.to_string(), record::Event::encode(event)?];
    database
        .prepare_cached("INSERT INTO events (run, resource, at, event) VALUES (?1, ?2, ?3, ?4)")?
        .execute(row)?;
    Ok(())
}

pub(super) fn insert_act(database: &Connection, run: &str, act: &Act) -> Result<(), DatabaseError> {
    database.execute_batch(ACTS)?;
    database.execute("INSERT INTO acts VALUES (?1, ?2)", params![run, record::Act::encode(act)?])?;
    Ok(())
}

pub(super) fn acts(database: &Connection, run: &str) -> Result<Vec<Act>, DatabaseError> {
    if !database.table_exists(None, "acts")? {
        return Ok(Vec::new());
    }
    let mut query = database.prepare_cached("SELECT act FROM acts WHERE run = ?1 ORDER BY rowid")?;
    query.query_and_then([run], |row| decode::<record::Act>(row, 0))?.collect()
}

fn holds_claims(database: &Connection, id: &str) -> Result<bool, DatabaseError> {
    Ok(database.prepare("SELECT 1 FROM claims WHERE run = ?1")?.exists([id])?)
}
