//! The journal: each run's plan and events, in SQLite.
//!
//! A run *claims* each of its resources until that change has ended for good, so a run with claims
//! is unfinished. It is *live* while some process holds the lock on its file in `locks/`.

mod database;
mod lock;
mod open_run;
mod recent;
mod resizes;
mod search;
mod shared;
mod summaries;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use rusqlite::{Connection, Params, Row, params};

use self::database::{DatabaseError, decode};
use super::record::{self, Record};
use crate::model::{
    ChangeLog, Claim, Error, ErrorCode, Event, Holder, Identity, ResourceKey, Run, Suggestion, remedy,
};
pub(super) use database::file;
pub use open_run::OpenRun;
pub use shared::{Fetched, Shared};
pub use summaries::{DamagedRun, Runs};

/// The part of the journal that belongs to one account at one endpoint.
#[derive(Clone)]
pub struct Journal {
    folder: PathBuf,
    account: String,
    endpoint: String,
}

impl Journal {
    pub fn new(folder: &Path, identity: &Identity) -> Self {
        Self {
            folder: folder.to_owned(),
            account: identity.scope.account.to_string(),
            endpoint: identity.cloud().to_owned(),
        }
    }

    /// The whole run, which can be large. Listings take [`Self::recent`].
    pub fn find(&self, id: &str) -> Result<Option<Run>, Error> {
        self.read(|database| {
            let found = ids(database, "AND id = ?3", params![self.account, self.endpoint, id])?;
            found.first().map(|id| self.load_or_explain(database, id)).transpose()
        })
    }

    /// What each run did to one resource, newest run first.
    pub fn logs_of(&self, key: &ResourceKey) -> Result<Vec<ChangeLog>, Error> {
        self.read(|database| {
            let mut query = database.prepare(&format!(
                "SELECT id, at, event FROM events CROSS JOIN runs ON id = run
                 WHERE account = ?1 AND endpoint = ?2 AND resource = ?3 ORDER BY {}, events.seq",
                newest_first(database)?,
            ))?;
            let key = record::ResourceKey::encode(key)?;
            let mut rows = query.query(params![self.account, self.endpoint, key])?;
            let mut logs = Vec::<(String, ChangeLog)>::new();
            while let Some(row) = rows.next()? {
                let id = row.get(0)?;
                let mut log = logs.pop_if(|(last, _)| *last == id).unwrap_or_default().1;
                log.record(row.get::<_, String>(1)?.parse()?, decode::<record::Event>(row, 2)?);
                logs.push((id, log));
            }
            Ok(logs.into_iter().map(|(_, log)| log).collect())
        })
    }

    /// A run of any account that some process is working on. It works on a damaged journal too.
    pub fn any_live_run(folder: &Path) -> Option<String> {
        lock::runs(folder).find(|id| lock::holder(folder, id).is_some())
    }

    pub fn holder(&self, run: &str) -> Option<Holder> {
        self.read(|database| Ok(self.holder_in(database, run)))
            .unwrap_or_else(|_| lock::holder(&self.folder, run))
    }

    /// The refusal to touch a run that is live.
    pub fn busy(&self, run: &str) -> Error {
        let holder = self.holder(run).unwrap_or_default();
        let is = if holder.is_silent() { "may still be" } else { "is" };
        Error::refused(ErrorCode::Busy, format!("another refit {is} working on run {run}"))
            .cause(format!("{holder} holds its lock"))
            .hint(holder.remedy(run))
    }

    pub fn claims(&self) -> Result<BTreeMap<ResourceKey, Claim>, Error> {
        self.read(|database| self.claims_in(database))
    }

    fn claims_in(&self, database: &Connection) -> Result<BTreeMap<ResourceKey, Claim>, DatabaseError> {
        let mut query = database
            .prepare("SELECT run, resource FROM claims JOIN runs ON id = run WHERE account = ?1 AND endpoint = ?2 ORDER BY seq DESC")?;
        let mut rows = query.query(params![self.account, self.endpoint])?;
        let mut holders = BTreeMap::new();
        let mut claims = BTreeMap::<ResourceKey, Claim>::new();
        // A plain start may claim a resource that a dead or suspended run also claims. The active run wins.
        let rank = |claim: &Claim| claim.holder.as_ref().map(|holder| !holder.suspended);
        while let Some(row) = rows.next()? {
            let run: String = row.get(0)?;
            let holder = holders.entry(run.clone()).or_insert_with(|| self.holder_in(database, &run)).clone();
            let (key, claim) = (decode::<record::ResourceKey>(row, 1)?, Claim { run, holder });
            if claims.get(&key).is_none_or(|other| other.holder.is_none() || rank(other) < rank(&claim)) {
                claims.insert(key, claim);
            }
        }
        Ok(claims)
    }

    fn load(&self, database: &Connection, id: &str) -> Result<Run, DatabaseError> {
        let live = self.holder_in(database, id).is_some_and(|holder| !holder.is_silent());
        let columns = "SELECT started, who, plan, consent, abandoned FROM runs WHERE id = ?1";
        let mut run = database.query_row_and_then(columns, [id], |row| -> Result<_, DatabaseError> {
            Ok(Run {
                id: id.to_owned(),
                started: row.get::<_, String>(0)?.parse()?,
                who: row.get(1)?,
                endpoint: self.endpoint.clone(),
                plan: decode::<record::Plan>(row, 2)?,
                consent: decode::<record::Consent>(row, 3)?,
                acts: open_run::acts(database, id)?,
                abandoned: row.get(4)?,
                logs: BTreeMap::new(),
                live,
                is_imported: shared::is_imported(database, id),
            })
        })?;
        replay(database, &mut run)?;
        Ok(run)
    }

    fn load_or_explain(&self, database: &Connection, id: &str) -> Result<Run, DatabaseError> {
        match self.load(database, id) {
            Err(error) if error.is_damaged_entry() => Err(damaged(database, id.into(), &error)?.error.into()),
            loaded => loaded,
        }
    }

    /// Reading never creates the journal.
    fn read<T: Default>(
        &self,
        query: impl FnOnce(&Connection) -> Result<T, DatabaseError>,
    ) -> Result<T, Error> {
        let found = database::open_existing(&self.folder)
            .and_then(|database| database.as_ref().map(query).transpose());
        found.map(Option::unwrap_or_default).map_err(|error| error.into_error("read", &self.folder))
    }
}

/// An order of `runs`. Those of a team are copied in any order, so they go by the clock.
fn newest_first(database: &Connection) -> Result<&'static str, DatabaseError> {
    Ok(if database.table_exists(None, "shared")? {
        "julianday(started) DESC, runs.seq DESC"
    } else {
        "runs.seq DESC"
    })
}

/// The first two parameters are the account and the endpoint.
fn ids(database: &Connection, condition: &str, values: impl Params) -> Result<Vec<String>, DatabaseError> {
    let mut query =
        database.prepare(&format!("SELECT id FROM runs WHERE account = ?1 AND endpoint = ?2 {condition}"))?;
    Ok(query.query_map(values, |row| row.get(0))?.collect::<Result<_, _>>()?)
}

fn damaged(database: &Connection, id: String, cause: &DatabaseError) -> Result<DamagedRun, DatabaseError> {
    let mut query = database.prepare_cached("SELECT resource FROM claims WHERE run = ?1")?;
    let held = |row: &Row<'_>| match decode::<record::ResourceKey>(row, 0) {
        Ok(key) => Ok(key.id.to_string()),
        Err(_) => Ok("an unknown resource".to_owned()),
    };
    let holds = query.query_map([&id], held)?.collect::<Result<Vec<_>, _>>()?;
    let hint = if holds.is_empty() {
        "it cannot be shown or undone; the other runs are not affected".into()
    } else {
        let state = format!("it did not finish, and still holds {}", holds.join(", "));
        remedy![state, ": check that nothing is left stopped, then use ", Suggestion::Abandon(id.clone())]
    };
    let error = Error::failed(ErrorCode::Journal, format!("cannot read run {id} in the journal"));
    Ok(DamagedRun { error: error.cause(cause).hint(hint), id, holds })
}

fn replay(database: &Connection, run: &mut Run) -> Result<(), DatabaseError> {
    each_event(database, &run.id, |key, at, event| run.logs.entry(key).or_default().record(at, event))
}

/// Oldest first.
fn each_event(
    database: &Connection,
    run: &str,
    mut visit: impl FnMut(ResourceKey, Timestamp, Event),
) -> Result<(), DatabaseError> {
    let mut query =
        database.prepare_cached("SELECT resource, at, event FROM events WHERE run = ?1 ORDER BY seq")?;
    let mut rows = query.query([run])?;
    while let Some(row) = rows.next()? {
        let key = decode::<record::ResourceKey>(row, 0)?;
        visit(key, row.get::<_, String>(1)?.parse()?, decode::<record::Event>(row, 2)?);
    }
    Ok(())
}
