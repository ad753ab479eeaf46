//! A run that this process is working on, and alone may write to.

use std::{
    fs::{File, TryLockError},
    path::{Path, PathBuf},
    time::Duration,
};

use jiff::Timestamp;
use rusqlite::{Connection, TransactionBehavior, params};
use serde_json::to_string as json;

use super::{
    DamagedRun, Journal,
    database::{self, Error},
    replay,
};
use crate::{
    model::{ErrorCode, Event, Problem, ResourceKey, Run},
    store::files::create_private,
};

/// This wait blocks every change of the run, so a longer one is left to the engine.
const RECORD_PATIENCE: Duration = Duration::from_millis(500);
const LOCK_TRIES: usize = 4;
const LOCK_PAUSE: Duration = Duration::from_millis(5);

pub struct OpenRun {
    id: String,
    folder: PathBuf,
    database: Connection,
    /// The system releases it however the process ends.
    lock: File,
}

impl Journal {
    /// A run of any account that some process is working on. It works on a damaged journal too.
    pub fn any_live_run(folder: &Path) -> Option<String> {
        let locks = std::fs::read_dir(folder.join("locks")).ok()?.flatten();
        locks.filter_map(|lock| lock.file_name().into_string().ok()).find(|id| is_live(folder, id))
    }

    /// Stores the run and claims its resources, unless another run has got to one of them first.
    pub fn begin(&self, run: &Run) -> Result<OpenRun, Problem> {
        self.write(&run.id, |database| {
            let transaction = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
            self.refuse_if_claimed(&transaction, run)?;
            transaction.execute(
                "INSERT INTO runs (id, account, endpoint, who, started, plan, consent) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
                params![run.id, self.account, self.endpoint, run.who, run.started.to_string(), json(&run.plan)?, json(&run.consent)?],
            )?;
            for change in &run.plan.changes {
                transaction.prepare_cached("INSERT INTO claims VALUES (?1, ?2)")?.execute(params![run.id, json(&change.key)?])?;
            }
            Ok(transaction.commit()?)
        })
    }

    /// Takes an unfinished run over, provided that it is still as it was read. It writes nothing,
    /// so it works on a full disk.
    pub fn take_over(&self, run: &Run) -> Result<OpenRun, Problem> {
        self.write(&run.id, |database| {
            // A plain start that saw this run dead may be committing its claim. This waits for it.
            drop(database.transaction_with_behavior(TransactionBehavior::Immediate));
            let mut stored = Run { id: run.id.clone(), ..Run::default() };
            replay(database, &mut stored)?;
            if stored.logs != run.logs || !holds_claims(database, &run.id)? {
                let problem = Problem::refused(
                    ErrorCode::Stale,
                    format!("run {} has moved on since the preview", run.id),
                );
                return Err(Error::Refused(problem.hint(format!("see `refit history {}`", run.id))));
            }
            let claims = self.claims_in(database)?;
            let rival = run
                .plan
                .changes
                .iter()
                .filter_map(|change| claims.get(&change.key))
                .find(|claim| claim.live && claim.run != run.id);
            rival.map_or(Ok(()), |claim| Err(Error::Refused(busy(&claim.run))))
        })
    }

    /// Gives up the claims of a run that nobody is working on, without reading its entries.
    pub fn release(&self, run: &DamagedRun) -> Result<(), Problem> {
        self.write(&run.id, |_| Ok(()))?.abandon()
    }

    fn refuse_if_claimed(&self, database: &Connection, run: &Run) -> Result<(), Error> {
        let claims = self.claims_in(database)?;
        for change in &run.plan.changes {
            if let Some(claim) =
                claims.get(&change.key).filter(|claim| claim.live || !change.edit.is_plain_start())
            {
                let problem = Problem::refused(
                    ErrorCode::Busy,
                    format!("run {} has taken {} since the preview", claim.run, change.title()),
                );
                return Err(Error::Refused(problem.hint("preview the change again once that run has ended")));
            }
        }
        Ok(())
    }

    fn write(
        &self,
        id: &str,
        start: impl FnOnce(&mut Connection) -> Result<(), Error>,
    ) -> Result<OpenRun, Problem> {
        let open = || {
            let database = database::open_or_create(&self.folder)?;
            let mut open = OpenRun {
                id: id.to_owned(),
                folder: self.folder.clone(),
                database,
                lock: lock(&self.folder, id)?,
            };
            start(&mut open.database)?;
            open.database.busy_timeout(RECORD_PATIENCE)?;
            Ok(open)
        };
        open().map_err(|error: Error| error.problem("write", &self.folder))
    }
}

impl OpenRun {
    /// On disk when this returns. A change that has ended for good gives up its claim.
    pub fn record(&mut self, events: &[(ResourceKey, Timestamp, Event)]) -> Result<(), Problem> {
        self.transact(|database, id| {
            for (key, at, event) in events {
                let mut insert = database.prepare_cached(
                    "INSERT INTO events (run, resource, at, event) VALUES (?1, ?2, ?3, ?4)",
                )?;
                insert.execute(params![id, json(key)?, at.to_string(), json(event)?])?;
                if matches!(event, Event::Ended(outcome) if !outcome.resumable) {
                    database
                        .prepare_cached("DELETE FROM claims WHERE run = ?1 AND resource = ?2")?
                        .execute(params![id, json(key)?])?;
                }
            }
            Ok(())
        })
    }

    pub fn abandon(mut self) -> Result<(), Problem> {
        self.transact(|database, id| {
            database.execute("UPDATE runs SET abandoned = 1 WHERE id = ?1", [id])?;
            database.execute("DELETE FROM claims WHERE run = ?1", [id])?;
            Ok(())
        })
    }

    fn transact(&mut self, work: impl FnOnce(&Connection, &str) -> Result<(), Error>) -> Result<(), Problem> {
        let commit = || {
            let transaction = self.database.transaction_with_behavior(TransactionBehavior::Immediate)?;
            work(&transaction, &self.id)?;
            Ok(transaction.commit()?)
        };
        commit().map_err(|error: Error| error.problem("write", &self.folder))
    }
}

impl Drop for OpenRun {
    fn drop(&mut self) {
        // An unfinished run keeps its file, so that resuming it needs no free space.
        if holds_claims(&self.database, &self.id).is_ok_and(|holds| !holds) {
            let _ = std::fs::remove_file(lock_file(&self.folder, &self.id));
        }
        // Closing is not enough: a child process that is just being started shares the open file.
        let _ = self.lock.unlock();
    }
}

fn holds_claims(database: &Connection, id: &str) -> Result<bool, Error> {
    Ok(database.prepare("SELECT 1 FROM claims WHERE run = ?1")?.exists([id])?)
}

fn lock_file(folder: &Path, id: &str) -> PathBuf {
    folder.join("locks").join(id)
}

fn lock(folder: &Path, id: &str) -> Result<File, Error> {
    create_private(&folder.join("locks"))?;
    let file = File::options().create(true).append(true).read(true).open(lock_file(folder, id))?;
    // A process that only asks whether the run is live holds the lock too, for an instant.
    for _ in 0..LOCK_TRIES {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_PAUSE),
            Err(TryLockError::Error(error)) => return Err(error.into()),
        }
    }
    Err(Error::Refused(busy(id)))
}

pub(super) fn is_live(folder: &Path, id: &str) -> bool {
    File::open(lock_file(folder, id)).is_ok_and(|file| {
        let live = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        let _ = file.unlock();
        live
    })
}

pub fn busy(run: &str) -> Problem {
    Problem::refused(ErrorCode::Busy, format!("another refit is working on run {run}"))
        .hint("wait for it to end")
}
