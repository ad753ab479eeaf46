//! The runs that pass a filter.

use rusqlite::Connection;

use super::{
    Journal, Runs, damaged,
    database::{DatabaseError, decode},
};
use crate::model::{Error, Event, NamedResource, RunFilter, RunSummary};
use crate::store::record;

impl Journal {
    /// The newest that pass. A damaged run may be one of them, so all of those are reported.
    /// With `verify`, each is read in full, which finds any damage.
    pub fn search(&self, filter: &RunFilter, limit: usize, verify: bool) -> Result<Runs, Error> {
        if filter.is_empty() {
            return if verify { self.recent_verified(limit) } else { self.recent(limit) };
        }
        let all = self.recent(usize::MAX)?;
        self.read(|database| {
            let passes = |run: &RunSummary| -> Result<bool, DatabaseError> {
                if filter.needs_resources() && !filter.admits_resources(run, &resources(database, run)?) {
                    return Ok(false);
                }
                if verify {
                    self.load(database, &run.id)?;
                }
                Ok(true)
            };
            let mut found = Runs { sound: Vec::new(), damaged: all.damaged };
            for run in all.sound.into_iter().filter(|run| filter.admits(run)) {
                match passes(&run) {
                    Ok(passes) => found.sound.extend(passes.then_some(run)),
                    Err(error) if error.is_damaged_entry() => {
                        found.damaged.push(damaged(database, run.id, &error)?)
                    }
                    Err(error) => return Err(error),
                }
                if found.sound.len() >= limit {
                    break;
                }
            }
            Ok(found)
        })
    }

    pub fn resources_of(&self, runs: &[RunSummary]) -> Result<Vec<NamedResource>, Error> {
        self.read(|database| {
            Ok(runs.iter().map(|run| resources(database, run)).collect::<Result<Vec<_>, _>>()?.concat())
        })
    }
}

fn resources(database: &Connection, run: &RunSummary) -> Result<Vec<NamedResource>, DatabaseError> {
    let mut plan = database.prepare_cached("SELECT plan FROM runs WHERE id = ?1")?;
    let mut resources =
        record::planned_resources(&plan.query_row([&run.id], |row| row.get::<_, String>(0))?)?;
    if run.launches {
        let mut events = database.prepare_cached(
            "SELECT resource, event FROM events WHERE run = ?1 AND event LIKE '{\"launched\"%'",
        )?;
        let mut rows = events.query([&run.id])?;
        while let Some(row) = rows.next()? {
            let placeholder = decode::<record::ResourceKey>(row, 0)?;
            if let Event::Launched(id) = decode::<record::Event>(row, 1)?
                && let Some(launched) = resources.iter_mut().find(|it| it.key == placeholder)
            {
                launched.key.id = id.into();
            }
        }
    }
    Ok(resources)
}
