//! The journal's copies of a team's runs, so that all that reads the journal sees those too.
//!
//! A copy is a run like any other. One more table says where it stands against the bucket.

use std::collections::BTreeMap;

use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};

use super::{
    Journal, OpenRun,
    database::{self, DatabaseError, decode},
    each_event, ids, lock,
    open_run::{insert_act, insert_claim, insert_event, insert_run},
};
use crate::model::{Error, Holder, ResourceKey, Run};
use crate::store::{
    record::{self, Record},
    team::{Intent, Logged, RunLog},
};

const SCHEMA: &str = "
CREATE TABLE IF NOT EXISTS shared (
    run TEXT PRIMARY KEY,
    place TEXT NOT NULL,
    imported INTEGER NOT NULL DEFAULT 0,
    revision INTEGER NOT NULL DEFAULT 0,
    etag TEXT,
    token TEXT,
    holder TEXT
);";

/// Where a run of this journal stands against the bucket.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shared {
    /// Of the log that was last copied from the bucket.
    pub revision: u64,
    pub etag: Option<String>,
    /// Set from when this machine asks for the run's lock until the bucket has all that it did.
    pub token: Option<String>,
    pub is_open: bool,
    /// Whether a process on this machine is working on it.
    pub is_live: bool,
}

/// A run as it was read from the bucket.
pub struct Fetched {
    pub intent: Intent,
    pub log: RunLog,
    pub etag: Option<String>,
    /// The ETag of this journal's copy before the read.
    pub replaces: Option<String>,
}

impl Journal {
    /// The runs that are shared through `place`, which is a folder in a bucket.
    pub fn shared(&self, place: &str) -> Result<BTreeMap<String, Shared>, Error> {
        self.read(|database| {
            if !database.table_exists(None, "shared")? {
                return Ok(BTreeMap::new());
            }
            let mut query = database.prepare(
                "SELECT run, revision, etag, token, run IN (SELECT run FROM claims) FROM shared WHERE place = ?1",
            )?;
            let rows = query.query_map([place], |row| {
                let (id, token, is_open): (String, Option<String>, _) = (row.get(0)?, row.get(3)?, row.get(4)?);
                let is_live = (is_open || token.is_some()) && lock::holder(&self.folder, &id).is_some();
                Ok((id, Shared { revision: row.get::<_, u32>(1)?.into(), etag: row.get(2)?, token, is_open, is_live }))
            })?;
            Ok(rows.collect::<Result<_, _>>()?)
        })
    }

    /// Stores the bucket's runs, but for any that this machine has got further with. One transaction serves them all.
    pub fn import(&self, place: &str, runs: Vec<Fetched>) -> Result<(), Error> {
        self.change_shared(|database| {
            runs.into_iter().try_for_each(|run| self.import_one(database, place, run))
        })
    }

    fn import_one(&self, database: &Connection, place: &str, fetched: Fetched) -> Result<(), DatabaseError> {
        let Fetched { intent: Intent { id, started, who, plan, consent }, log, etag, replaces } = fetched;
        let revision = u32::try_from(log.revision).unwrap_or(u32::MAX);
        let exists = database.prepare_cached("SELECT 1 FROM runs WHERE id = ?1")?.exists([&id])?;
        // An earlier revision is one that was restored, unless another process has just copied a later one.
        let mut is_behind = database.prepare_cached(
            "SELECT place = ?2 AND token IS NULL AND (revision <= ?3 OR etag IS ?4) FROM shared WHERE run = ?1",
        )?;
        let is_behind =
            is_behind.query_row(params![id, place, revision, replaces], |row| row.get(0)).optional()?;
        if !is_behind.unwrap_or(!exists) || lock::holder(&self.folder, &id).is_some() {
            return Ok(());
        }
        let mut run = Run { id, started, who, plan, consent, ..Run::default() };
        if exists {
            delete_log(database, &run.id)?;
        } else {
            insert_run(database, self, &run)?;
        }
        for Logged { change, at, event } in log.events {
            let Some(change) = run.plan.changes.get(change) else { continue };
            insert_event(database, &run.id, &change.key, at, &event)?;
            run.logs.entry(change.key.clone()).or_default().record(at, event);
        }
        for (change, _) in run.changes().filter(|(_, it)| it.is_open() && !log.abandoned) {
            insert_claim(database, &run.id, &change.key)?;
        }
        log.acts.iter().try_for_each(|act| insert_act(database, &run.id, act))?;
        database.execute("UPDATE runs SET abandoned = ?2 WHERE id = ?1", params![run.id, log.abandoned])?;
        database.execute(
            "INSERT INTO shared (run, place, imported, revision, etag) VALUES (?1, ?2, 1, ?3, ?4)
             ON CONFLICT DO UPDATE SET revision = ?3, etag = ?4",
            params![run.id, place, revision, etag],
        )?;
        Ok(())
    }

    /// Forgets the copy of a run that took its lock and never began.
    pub fn forget(&self, id: &str) -> Result<(), Error> {
        self.change_shared(|database| {
            if database.execute(
                "DELETE FROM shared WHERE run = ?1 AND imported AND etag IS NULL AND token IS NULL",
                [id],
            )? > 0
            {
                delete_log(database, id)?;
                database.execute("DELETE FROM runs WHERE id = ?1", [id])?;
            }
            Ok(())
        })
    }

    /// The holders on other machines, as they were last noted.
    pub fn remote_holders(&self, place: &str) -> Result<BTreeMap<String, Holder>, Error> {
        self.read(|database| {
            if !database.table_exists(None, "shared")? {
                return Ok(BTreeMap::new());
            }
            let mut query =
                database.prepare("SELECT run, holder FROM shared WHERE place = ?1 AND holder NOT NULL")?;
            query
                .query_and_then([place], |row| Ok((row.get(0)?, decode::<record::Holder>(row, 1)?)))?
                .collect()
        })
    }

    pub fn set_remote_holders(&self, place: &str, holders: &BTreeMap<String, Holder>) -> Result<(), Error> {
        if self.remote_holders(place)? == *holders {
            return Ok(());
        }
        self.change_shared(|database| {
            database
                .execute("UPDATE shared SET holder = NULL WHERE place = ?1 AND holder NOT NULL", [place])?;
            for (id, holder) in holders {
                let row = params![id, place, record::Holder::encode(holder)?];
                database.execute("UPDATE shared SET holder = ?3 WHERE run = ?1 AND place = ?2", row)?;
            }
            Ok(())
        })
    }

    /// For a journal that no longer has the team in its config, and so cannot ask the bucket.
    pub fn clear_remote_holder(&self, id: &str) -> Result<(), Error> {
        self.change_shared(|database| {
            Ok(database.execute("UPDATE shared SET holder = NULL WHERE run = ?1", [id]).map(drop)?)
        })
    }

    /// The newest run that was begun on this machine. A script's `undo last` must never reach a colleague's.
    pub fn last_own(&self) -> Result<Option<String>, Error> {
        self.read(|database| {
            let own = match database.table_exists(None, "shared")? {
                true => "AND id NOT IN (SELECT run FROM shared WHERE imported)",
                false => "",
            };
            Ok(ids(database, &format!("{own} ORDER BY seq DESC LIMIT 1"), [&self.account, &self.endpoint])?
                .pop())
        })
    }

    /// Whether a run that began after `run` has done anything with the resource.
    pub fn has_later_run(&self, key: &ResourceKey, run: &str) -> Result<bool, Error> {
        self.read(|database| {
            let mut query = database.prepare(
                "SELECT 1 FROM events CROSS JOIN runs ON id = run WHERE resource = ?1 AND endpoint = ?2
                 AND julianday(started) > (SELECT julianday(started) FROM runs WHERE id = ?3)",
            )?;
            Ok(query.exists(params![record::ResourceKey::encode(key)?, self.endpoint, run])?)
        })
    }

    /// The process that is working on the run, on this machine or another.
    pub(super) fn holder_in(&self, database: &Connection, id: &str) -> Option<Holder> {
        let remote = || {
            let mut query = database.prepare_cached("SELECT holder FROM shared WHERE run = ?1").ok()?;
            record::Holder::decode(&query.query_row([id], |row| row.get::<_, String>(0)).ok()?).ok()
        };
        lock::holder(&self.folder, id).or_else(remote)
    }

    fn change_shared(
        &self,
        change: impl FnOnce(&Connection) -> Result<(), DatabaseError>,
    ) -> Result<(), Error> {
        let write = || -> Result<(), DatabaseError> {
            let mut database = database::open_or_create(&self.folder)?;
            let transaction = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
            transaction.execute_batch(SCHEMA)?;
            change(&transaction)?;
            Ok(transaction.commit()?)
        };
        write().map_err(|error| error.into_error("write", &self.folder))
    }
}

impl OpenRun {
    /// Notes, before the lock is asked for, that the bucket may come to lack what happens here.
    pub fn set_token(&mut self, place: &str, token: &str) -> Result<(), Error> {
        self.journal.change_shared(|database| {
            let upsert = "INSERT INTO shared (run, place, token) VALUES (?1, ?2, ?3)
                ON CONFLICT DO UPDATE SET place = ?2, token = ?3, holder = NULL";
            Ok(database.execute(upsert, params![self.id, place, token]).map(drop)?)
        })
    }

    /// Notes that nothing more is to go to the bucket. From then on, what the bucket has replaces this copy.
    pub fn clear_token(&mut self) -> Result<(), Error> {
        self.journal.change_shared(|database| {
            database.execute("UPDATE shared SET token = NULL WHERE run = ?1", [&self.id])?;
            database.execute(
                "DELETE FROM shared WHERE run = ?1 AND run NOT IN (SELECT id FROM runs)",
                [&self.id],
            )?;
            Ok(())
        })
    }

    /// The run and its events as the bucket stores them, by this machine's clock. `None` if it has not begun.
    pub fn export(&self) -> Result<Option<(Run, RunLog)>, Error> {
        let Some(run) = self.journal.find(&self.id)? else { return Ok(None) };
        let places: BTreeMap<_, _> =
            run.plan.changes.iter().enumerate().map(|(place, it)| (&it.key, place)).collect();
        let events = self.journal.read(|database| {
            let mut events = Vec::new();
            each_event(database, &self.id, |key, at, event| {
                events.extend(places.get(&key).map(|&change| Logged { change, at, event }));
            })?;
            Ok(events)
        })?;
        let log = RunLog { abandoned: run.abandoned, acts: run.acts.clone(), events, ..RunLog::default() };
        Ok(Some((run, log)))
    }
}

/// Whether the run was begun on another machine.
pub(super) fn is_imported(database: &Connection, id: &str) -> bool {
    let query = database.prepare_cached("SELECT 1 FROM shared WHERE run = ?1 AND imported");
    query.and_then(|mut query| query.exists([id])).unwrap_or(false)
}

fn delete_log(database: &Connection, id: &str) -> Result<(), DatabaseError> {
    for table in ["events", "claims", "acts"] {
        if database.table_exists(None, table)? {
            database.execute(&format!("DELETE FROM {table} WHERE run = ?1"), [id])?;
        }
    }
    Ok(())
}
