//! The journal: each run's plan and events, in SQLite.
//!
//! A run *claims* each of its resources until that change has ended for good, so a run with claims
//! is unfinished. It is *live* while some process holds the lock on its file in `locks/`.

mod database;
mod launches;
mod open_run;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

pub(super) use database::file;
pub use open_run::{OpenRun, busy};
use rusqlite::{Connection, Params, Row, params};

use self::database::{Error, json};
use crate::model::{Claim, ErrorCode, Identity, Problem, ResourceKey, Run};

/// The part of the journal that belongs to one account at one endpoint.
#[derive(Clone)]
pub struct Journal {
    folder: PathBuf,
    account: String,
    endpoint: String,
}

/// The runs that could be read, and those that could not. Each newest first.
#[derive(Clone, Debug, Default)]
pub struct Runs {
    pub sound: Vec<Run>,
    pub damaged: Vec<DamagedRun>,
}

/// A run with an entry that cannot be read. Its claims are stored apart, and still count.
#[derive(Clone, Debug, PartialEq)]
pub struct DamagedRun {
    pub id: String,
    /// The ids of the resources that it holds.
    pub holds: Vec<String>,
    pub problem: Problem,
}

impl Runs {
    /// For a caller that would draw a wrong conclusion from a gap.
    pub fn whole(self) -> Result<Vec<Run>, Problem> {
        self.damaged.into_iter().next().map_or(Ok(self.sound), |run| Err(run.problem))
    }
}

impl Journal {
    pub fn new(folder: &Path, identity: &Identity) -> Self {
        Self {
            folder: folder.to_owned(),
            account: identity.scope.account.to_string(),
            endpoint: identity.cloud().to_owned(),
        }
    }

    /// Newest first.
    pub fn recent(&self, limit: usize) -> Result<Runs, Problem> {
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        self.scan("ORDER BY seq DESC LIMIT ?3", params![self.account, self.endpoint, limit])
    }

    /// The runs that hold claims, live or not. Newest first.
    pub fn unfinished(&self) -> Result<Runs, Problem> {
        self.scan(
            "AND id IN (SELECT run FROM claims) ORDER BY seq DESC",
            params![self.account, self.endpoint],
        )
    }

    pub fn find(&self, id: &str) -> Result<Option<Run>, Problem> {
        Ok(self.runs("AND id = ?3", params![self.account, self.endpoint, id])?.pop())
    }

    /// Whether a run that cannot be read has any event about this resource.
    pub fn touched(&self, run: &DamagedRun, key: &ResourceKey) -> Result<bool, Problem> {
        self.read(|database| {
            let mut query = database.prepare("SELECT 1 FROM events WHERE run = ?1 AND resource = ?2")?;
            Ok(query.exists(params![run.id, serde_json::to_string(key)?])?)
        })
    }

    pub fn claims(&self) -> Result<BTreeMap<ResourceKey, Claim>, Problem> {
        self.read(|database| self.claims_in(database))
    }

    fn claims_in(&self, database: &Connection) -> Result<BTreeMap<ResourceKey, Claim>, Error> {
        let mut query = database
            .prepare("SELECT run, resource FROM claims JOIN runs ON id = run WHERE account = ?1 AND endpoint = ?2 ORDER BY seq DESC")?;
        let mut rows = query.query(params![self.account, self.endpoint])?;
        let mut liveness = BTreeMap::new();
        let mut claims = BTreeMap::<ResourceKey, Claim>::new();
        while let Some(row) = rows.next()? {
            let run: String = row.get(0)?;
            let live = *liveness.entry(run.clone()).or_insert_with(|| open_run::is_live(&self.folder, &run));
            // A plain start may run beside a dead run's claim, and is then the one that matters.
            let key = json(row, 1)?;
            if claims.get(&key).is_none_or(|other| !other.live) {
                claims.insert(key, Claim { run, live });
            }
        }
        Ok(claims)
    }

    fn runs(&self, condition: &str, parameters: impl Params) -> Result<Vec<Run>, Problem> {
        self.scan(condition, parameters)?.whole()
    }

    fn scan(&self, condition: &str, parameters: impl Params) -> Result<Runs, Problem> {
        self.read(|database| {
            let columns = "id, started, who, plan, consent, abandoned";
            let mut query = database.prepare(&format!(
                "SELECT {columns} FROM runs WHERE account = ?1 AND endpoint = ?2 {condition}"
            ))?;
            let mut rows = query.query(parameters)?;
            let mut runs = Runs::default();
            while let Some(row) = rows.next()? {
                match self.run(database, row) {
                    Err(error) if error.is_of_an_entry() => {
                        runs.damaged.push(self.damaged(database, row.get(0)?, &error)?)
                    }
                    run => runs.sound.push(run?),
                }
            }
            Ok(runs)
        })
    }

    fn run(&self, database: &Connection, row: &Row<'_>) -> Result<Run, Error> {
        let id: String = row.get(0)?;
        let mut run = Run {
            started: row.get::<_, String>(1)?.parse()?,
            who: row.get(2)?,
            endpoint: self.endpoint.clone(),
            plan: json(row, 3)?,
            consent: json(row, 4)?,
            abandoned: row.get(5)?,
            live: open_run::is_live(&self.folder, &id),
            logs: BTreeMap::new(),
            id,
        };
        replay(database, &mut run)?;
        Ok(run)
    }

    fn damaged(&self, database: &Connection, id: String, error: &Error) -> Result<DamagedRun, Error> {
        let mut query = database.prepare_cached("SELECT resource FROM claims WHERE run = ?1")?;
        let held = |row: &Row<'_>| {
            Ok(json::<ResourceKey>(row, 0).map_or("an unknown resource".to_owned(), |key| key.id.to_string()))
        };
        let holds = query.query_map([&id], held)?.collect::<Result<Vec<_>, _>>()?;
        let hint = if holds.is_empty() {
            "it cannot be shown or undone; the other runs are not affected".to_owned()
        } else {
            format!(
                "it did not finish, and still holds {}: check that nothing is left stopped, then let go with `refit resume {id} --abandon`",
                holds.join(", ")
            )
        };
        let problem = Problem::failed(ErrorCode::Journal, format!("cannot read run {id} in the journal"));
        Ok(DamagedRun { problem: problem.cause(error).hint(hint), id, holds })
    }

    /// Reading never creates the journal.
    fn read<T: Default>(&self, query: impl FnOnce(&Connection) -> Result<T, Error>) -> Result<T, Problem> {
        let found = database::open_existing(&self.folder)
            .and_then(|database| database.as_ref().map(query).transpose());
        found.map(Option::unwrap_or_default).map_err(|error| error.problem("read", &self.folder))
    }
}

fn replay(database: &Connection, run: &mut Run) -> Result<(), Error> {
    let mut query =
        database.prepare_cached("SELECT resource, at, event FROM events WHERE run = ?1 ORDER BY seq")?;
    let mut rows = query.query([&run.id])?;
    while let Some(row) = rows.next()? {
        run.logs.entry(json(row, 0)?).or_default().record(row.get::<_, String>(1)?.parse()?, json(row, 2)?);
    }
    Ok(())
}
