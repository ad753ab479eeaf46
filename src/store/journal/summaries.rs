//! Listings of runs, from a cache of their summaries inside the journal.
//!
//! The cache is not part of the format. A refit that knows nothing of it can share the journal,
//! since triggers delete a summary when its run changes. A summary that is missing is worked out
//! from the run, and stored if the journal can be written.

use std::time::Duration;

use rusqlite::{Connection, Transaction, TransactionBehavior, params};

use super::{Journal, database::DatabaseError, shared};
use crate::model::{Error, RunSummary};
use crate::store::record::{self, Record};

const SCHEMA: &str = "
CREATE TABLE IF NOT EXISTS summaries (run TEXT PRIMARY KEY, summary TEXT NOT NULL);
CREATE TRIGGER IF NOT EXISTS run_updated AFTER UPDATE ON runs
    BEGIN DELETE FROM summaries WHERE run = OLD.id; END;
CREATE TRIGGER IF NOT EXISTS run_deleted AFTER DELETE ON runs
    BEGIN DELETE FROM summaries WHERE run = OLD.id; END;
CREATE TRIGGER IF NOT EXISTS event_inserted AFTER INSERT ON events
    BEGIN DELETE FROM summaries WHERE run = NEW.run; END;
CREATE TRIGGER IF NOT EXISTS event_updated AFTER UPDATE ON events
    BEGIN DELETE FROM summaries WHERE run = OLD.run; END;
CREATE TRIGGER IF NOT EXISTS event_deleted AFTER DELETE ON events
    BEGIN DELETE FROM summaries WHERE run = OLD.run; END;
CREATE INDEX IF NOT EXISTS events_by_resource ON events (resource);
CREATE INDEX IF NOT EXISTS events_by_time ON events (at);";

/// The runs that could be read, and those that could not. Each newest first.
#[derive(Clone, Debug, Default)]
pub struct Runs {
    pub sound: Vec<RunSummary>,
    pub damaged: Vec<DamagedRun>,
}

/// A run with an entry that cannot be read. Its claims are stored apart, and still count.
#[derive(Clone, Debug, PartialEq)]
pub struct DamagedRun {
    pub id: String,
    /// The ids of the resources that it holds.
    pub holds: Vec<String>,
    pub error: Error,
}

impl Runs {
    /// Fails if any run is damaged, for a caller that needs them all.
    pub fn whole(self) -> Result<Vec<RunSummary>, Error> {
        self.damaged.into_iter().next().map_or(Ok(self.sound), |run| Err(run.error))
    }
}

impl Journal {
    pub fn recent(&self, limit: usize) -> Result<Runs, Error> {
        self.list("", limit, Self::summary)
    }

    /// Like [`Self::recent`], but it reads each run in full, and so finds any damage.
    pub fn recent_verified(&self, limit: usize) -> Result<Runs, Error> {
        self.list("", limit, |journal, database, id| Ok(journal.load(database, id)?.summary()))
    }

    /// The runs that hold claims, live or not.
    pub fn unfinished(&self) -> Result<Runs, Error> {
        self.list("AND id IN (SELECT run FROM claims)", usize::MAX, Self::summary)
    }

    fn list(
        &self,
        condition: &str,
        limit: usize,
        summary: fn(&Self, &Connection, &str) -> Result<RunSummary, DatabaseError>,
    ) -> Result<Runs, Error> {
        let values = (&self.account, &self.endpoint, i64::try_from(limit).unwrap_or(i64::MAX));
        self.read(|database| {
            let mut runs = Runs::default();
            for id in super::ids(
                database,
                &format!("{condition} ORDER BY {} LIMIT ?3", super::newest_first(database)?),
                values,
            )? {
                // Read the lock first, or a run that ends in between would look as if it had crashed.
                let holder = self.holder_in(database, &id);
                match summary(self, database, &id) {
                    Ok(mut summary) => {
                        (summary.holder, summary.is_imported) = (holder, shared::is_imported(database, &id));
                        runs.sound.push(summary);
                    }
                    Err(error) if !error.is_damaged_entry() => return Err(error),
                    Err(error) => runs.damaged.push(super::damaged(database, id, &error)?),
                }
            }
            Ok(runs)
        })
    }

    fn summary(&self, database: &Connection, id: &str) -> Result<RunSummary, DatabaseError> {
        if let Some(summary) = cached(database, id) {
            return Ok(summary);
        }
        let before = data_version(database)?;
        let run = self.load(database, id)?;
        let summary = run.summary();
        // A live run's next event would only delete it again.
        if !run.live {
            let _ = store(database, &summary, before);
        }
        Ok(summary)
    }

    /// Called by the process that holds the run's lock, which saves later listings the work.
    pub(super) fn cache_summary(&self, database: &Connection, id: &str) -> Result<(), DatabaseError> {
        let summary = self.load(database, id)?.summary();
        insert(Transaction::new_unchecked(database, TransactionBehavior::Immediate)?, &summary)
    }
}

/// `None` too if there is no cache yet, or if another version of refit wrote it in another shape.
pub(super) fn cached(database: &Connection, id: &str) -> Option<RunSummary> {
    let mut query = database.prepare_cached("SELECT summary FROM summaries WHERE run = ?1").ok()?;
    record::RunSummary::decode(&query.query_row([id], |row| row.get::<_, String>(0)).ok()?).ok()
}

/// It changes whenever another connection commits.
fn data_version(database: &Connection) -> Result<i64, DatabaseError> {
    Ok(database.pragma_query_value(None, "data_version", |row| row.get(0))?)
}

/// A listing never waits for a writer in order to fill the cache.
fn store(database: &Connection, summary: &RunSummary, read_at: i64) -> Result<(), DatabaseError> {
    let write = || {
        let transaction = Transaction::new_unchecked(database, TransactionBehavior::Immediate)?;
        if data_version(&transaction)? == read_at { insert(transaction, summary) } else { Ok(()) }
    };
    database.busy_timeout(Duration::ZERO)?;
    let written = write();
    database.busy_timeout(super::database::BUSY_TIMEOUT)?;
    written
}

fn insert(transaction: Transaction<'_>, summary: &RunSummary) -> Result<(), DatabaseError> {
    transaction.execute_batch(SCHEMA)?;
    let row = params![summary.id, record::RunSummary::encode(summary)?];
    transaction.execute("INSERT OR REPLACE INTO summaries VALUES (?1, ?2)", row)?;
    Ok(transaction.commit()?)
}
