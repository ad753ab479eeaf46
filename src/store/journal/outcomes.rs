//! The latest outcomes, which reads of AWS may not show yet.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{Journal, database::decode};
use crate::model::{Error, Event, ResourceKey, Values};
use crate::store::record;

impl Journal {
    /// For each resource whose change has ended since then: when, and the values that were read back.
    pub fn ended_since(&self, since: Timestamp) -> Result<BTreeMap<ResourceKey, (Timestamp, Values)>, Error> {
        self.read(|database| {
            // Other accounts are skipped here and not by SQLite, which would search all their events.
            let mut query = database.prepare(
                "SELECT at, account, endpoint, resource, event FROM events CROSS JOIN runs ON id = run
                 ORDER BY events.seq DESC",
            )?;
            let (mut rows, mut ended) = (query.query([])?, BTreeMap::new());
            while let Some(row) = rows.next()? {
                let text = |column| row.get::<_, String>(column);
                let at: Timestamp = text(0)?.parse()?;
                if at < since {
                    break;
                }
                if text(1)? == self.account
                    && text(2)? == self.endpoint
                    && let Event::Ended(outcome) = decode::<record::Event>(row, 4)?
                    && !outcome.now.is_empty()
                {
                    let key = decode::<record::ResourceKey>(row, 3)?;
                    let key = key.scope.key(key.kind, outcome.launched.as_deref().unwrap_or(&key.id));
                    ended.entry(key).or_insert((at, outcome.now));
                }
            }
            Ok(ended)
        })
    }
}
