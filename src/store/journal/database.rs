//! The journal's file: its schema, its format version, and its errors.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use rusqlite::{
    Connection,
    ErrorCode::{DatabaseBusy, DatabaseCorrupt, NotADatabase},
    Row, TransactionBehavior,
};

use crate::model::{Error, ErrorCode};
use crate::store::{
    files::create_private,
    record::{Format, Record, UnknownFormat},
};

pub(super) const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

const SCHEMA: &str = "
CREATE TABLE runs (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    account TEXT NOT NULL,
    endpoint TEXT NOT NULL,
    who TEXT NOT NULL,
    started TEXT NOT NULL,
    plan TEXT NOT NULL,
    consent TEXT NOT NULL,
    abandoned INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE events (
    seq INTEGER PRIMARY KEY,
    run TEXT NOT NULL REFERENCES runs (id),
    resource TEXT NOT NULL,
    at TEXT NOT NULL,
    event TEXT NOT NULL
);
CREATE INDEX events_by_run ON events (run);
CREATE TABLE claims (
    run TEXT NOT NULL REFERENCES runs (id),
    resource TEXT NOT NULL,
    PRIMARY KEY (run, resource)
);";

#[derive(Debug, thiserror::Error)]
pub(super) enum DatabaseError {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("an entry is damaged: {0}")]
    Json(#[from] serde_json::Error),
    #[error("an entry is damaged: {0}")]
    Time(#[from] jiff::Error),
    #[error(transparent)]
    Newer(#[from] UnknownFormat),
    #[error(transparent)]
    Refused(#[from] Error),
}

impl DatabaseError {
    /// Whether one stored value is unreadable, as opposed to the whole file.
    pub fn is_damaged_entry(&self) -> bool {
        use rusqlite::Error::{FromSqlConversionFailure, InvalidColumnType, Utf8Error};
        let Self::Sqlite(cause) = self else { return matches!(self, Self::Json(_) | Self::Time(_)) };
        matches!(cause, FromSqlConversionFailure(..) | InvalidColumnType(..) | Utf8Error(..))
    }

    pub fn into_error(self, verb: &str, folder: &Path) -> Error {
        let message = format!("cannot {verb} the journal {}", file(folder).display());
        let code = if let Self::Sqlite(cause) = &self { cause.sqlite_error_code() } else { None };
        let hint = match &self {
            Self::Refused(error) => return error.clone(),
            Self::Newer(_) => "upgrade refit",
            Self::Json(_) | Self::Time(_) => "move the file aside to start a new journal",
            _ if code == Some(DatabaseBusy) => {
                let hint = "close the program that has it open, or end a refit that is suspended";
                return Error::failed(ErrorCode::JournalLocked, message).cause(self).hint(hint);
            }
            _ if matches!(code, Some(NotADatabase | DatabaseCorrupt)) => {
                "it is damaged; move it aside to start a new journal"
            }
            Self::Sqlite(_) | Self::Io(_) => "check the disk's free space and the folder's permissions",
        };
        Error::failed(ErrorCode::Journal, message).cause(self).hint(hint)
    }
}

pub fn file(folder: &Path) -> PathBuf {
    folder.join("journal.sqlite")
}

/// SQLite's default journal mode is deliberate: each commit is synced, and unlike with a write-ahead
/// log, the file can still be read on a full disk.
fn connect(folder: &Path) -> Result<Connection, DatabaseError> {
    let database = Connection::open(file(folder))?;
    database.busy_timeout(BUSY_TIMEOUT)?;
    // Without it, a sync on macOS stops at the drive's cache.
    database.pragma_update(None, "fullfsync", true)?;
    Ok(database)
}

fn has_schema(database: &Connection) -> Result<bool, DatabaseError> {
    match database.pragma_query_value(None, "user_version", |row| row.get(0))? {
        0 => Ok(false),
        // Rows are read as the current format, so a journal of an older one must be rewritten here.
        number => match Format::numbered(number)? {
            Format::One => Ok(true),
        },
    }
}

pub(super) fn open_existing(folder: &Path) -> Result<Option<Connection>, DatabaseError> {
    if !file(folder).try_exists()? {
        return Ok(None);
    }
    let database = connect(folder)?;
    Ok(has_schema(&database)?.then_some(database))
}

pub(super) fn open_or_create(folder: &Path) -> Result<Connection, DatabaseError> {
    if let Some(database) = open_existing(folder)? {
        return Ok(database);
    }
    create_private(folder)?;
    let mut database = connect(folder)?;
    let transaction = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have got here first.
    if !has_schema(&transaction)? {
        transaction.execute_batch(SCHEMA)?;
        transaction.pragma_update(None, "user_version", Format::CURRENT as u32)?;
    }
    transaction.commit()?;
    Ok(database)
}

pub(super) fn decode<R: Record>(row: &Row<'_>, column: usize) -> Result<R::Live, DatabaseError> {
    Ok(R::decode(&row.get::<_, String>(column)?)?)
}
