//! The console's last listings and protection flags, which it shows until AWS has answered.

use std::{
    collections::HashMap,
    fs, io,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

use jiff::{SignedDuration, Timestamp};
use strum::IntoEnumIterator;

use super::{
    cache::file_name,
    cannot_write, files, json_lines,
    record::{Flag, Record, Row, SignIn},
};
use crate::kinds::{Kind, Resource};
use crate::model::{DatedFlag, DatedFlags, Error, ErrorCode, Identity, Read, digest};

const MAX_AGE: SignedDuration = SignedDuration::from_hours(30 * 24);
/// A value from further in the future than this has no age to show.
const MAX_CLOCK_ERROR: SignedDuration = SignedDuration::from_hours(1);
/// What has not changed is written again only this often, to renew its time.
const REWRITE_AFTER: SignedDuration = SignedDuration::from_mins(10);
/// Temporary keys make a new entry each time.
const SIGN_INS_KEPT: usize = 100;

/// Every method blocks on the disk.
pub struct ListingCache {
    folder: PathBuf,
    /// The checksum and the time of each listing that this process wrote. Every write holds this lock.
    written: Mutex<HashMap<PathBuf, (u64, Timestamp)>>,
}

/// What the cache has of one account and region.
pub struct Recalled {
    pub identity: Identity,
    /// Each with the time at which it ended.
    pub listings: Vec<(Kind, Timestamp, Vec<Resource>)>,
    pub flags: DatedFlags,
}

fn is_recent(at: Timestamp, now: Timestamp) -> bool {
    (-MAX_CLOCK_ERROR..MAX_AGE).contains(&now.duration_since(at))
}

fn failure(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| cannot_write(ErrorCode::Cache, "the cache", path, &cause)
}

impl ListingCache {
    pub fn new(root: &Path) -> Self {
        Self { folder: root.join("listings"), written: Mutex::default() }
    }

    /// Where the last sign-in with these settings led. The identities have no guards.
    pub fn last_identities(&self, settings: &str) -> Vec<Identity> {
        let found = self.sign_ins().into_iter().find(|it| it.0 == settings);
        found.map(|it| it.1.into_live()).unwrap_or_default()
    }

    pub fn save_identities(
        &self,
        settings: String,
        identities: &[Identity],
        now: Timestamp,
    ) -> Result<(), Error> {
        let _writing = self.lock();
        let (mut all, path) = (self.sign_ins(), self.sign_ins_path());
        let newest = SignIn(settings, identities.iter().map(Record::from_live).collect());
        if all.first() == Some(&newest) {
            return Ok(());
        }
        all.retain(|it| it.0 != newest.0);
        all.insert(0, newest);
        all.truncate(SIGN_INS_KEPT);
        let checksum = json_lines::checksum(all.iter());
        checksum.and_then(|it| json_lines::save(&path, now, it, all.iter())).map_err(failure(&path))
    }

    pub fn load(&self, identity: Identity, now: Timestamp) -> Recalled {
        let listing = |kind: Kind| {
            let path = self.path(&identity, kind.noun());
            let (at, rows) = json_lines::load(&path, |row: Row| row.placed_in(&identity.scope))?;
            (is_recent(at, now) && rows.iter().all(|row| row.key().kind == kind)).then_some((kind, at, rows))
        };
        Recalled {
            listings: Kind::iter().filter_map(listing).collect(),
            flags: self.flags(&identity, now),
            identity,
        }
    }

    /// `rows` must be a whole listing, which ended `at`.
    pub fn save_rows(
        &self,
        identity: &Identity,
        kind: Kind,
        at: Timestamp,
        rows: &[Resource],
    ) -> Result<(), Error> {
        let (mut written, path) = (self.lock(), self.path(identity, kind.noun()));
        let checksum = json_lines::checksum(rows.iter().map(Row::of)).map_err(failure(&path))?;
        let is_needless = |(same, then): &(u64, Timestamp)| {
            at < *then || (*same == checksum && at.duration_since(*then) < REWRITE_AFTER)
        };
        if !written.get(&path).is_some_and(is_needless) {
            json_lines::save(&path, at, checksum, rows.iter().map(Row::of)).map_err(failure(&path))?;
            written.insert(path, (checksum, at));
        }
        Ok(())
    }

    /// Adds to those that are there, since one session reads only some of a fleet's flags.
    pub fn save_flags(&self, identity: &Identity, read: DatedFlags, now: Timestamp) -> Result<(), Error> {
        let _writing = self.lock();
        let (mut all, path) = (self.flags(identity, now), self.path(identity, "flag"));
        let is_news = |(read, new): &(Read, DatedFlag)| {
            all.get(read).is_none_or(|old| {
                let later_by = new.read_at.duration_since(old.read_at);
                later_by >= REWRITE_AFTER || (old.on != new.on && !later_by.is_negative())
            })
        };
        let news: Vec<_> = read.into_iter().filter(is_news).collect();
        if news.is_empty() {
            return Ok(());
        }
        all.extend(news);
        let records = || all.iter().filter_map(|(read, flag)| Flag::of(read, flag));
        let checksum = json_lines::checksum(records());
        checksum.and_then(|it| json_lines::save(&path, now, it, records())).map_err(failure(&path))
    }

    pub fn remove_all(&self) -> Result<(), Error> {
        match fs::remove_dir_all(&self.folder) {
            Err(cause) if !files::is_absent(&cause) => {
                let message = format!("cannot remove the cached rows in {}", self.folder.display());
                Err(Error::failed(ErrorCode::Cache, message).cause(cause).hint("delete that folder yourself"))
            }
            _ => Ok(()),
        }
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<PathBuf, (u64, Timestamp)>> {
        self.written.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn sign_ins_path(&self) -> PathBuf {
        self.folder.join("sign-ins.jsonl")
    }

    /// The newest first.
    fn sign_ins(&self) -> Vec<SignIn> {
        json_lines::load(&self.sign_ins_path(), |it| it).map(|(_, all)| all).unwrap_or_default()
    }

    fn flags(&self, identity: &Identity, now: Timestamp) -> DatedFlags {
        let loaded = json_lines::load(&self.path(identity, "flag"), |it: Flag| it.placed_in(&identity.scope));
        loaded.into_iter().flat_map(|(_, all)| all).filter(|(_, flag)| is_recent(flag.read_at, now)).collect()
    }

    /// The digest keeps apart the endpoints that a file name would spell alike.
    fn path(&self, Identity { scope, endpoint, .. }: &Identity, noun: &str) -> PathBuf {
        let place = digest(&format!("{} {} {endpoint}", scope.account, scope.region));
        self.folder
            .join(file_name(&[&scope.account, &scope.region, &place]))
            .join(file_name(&[noun]) + "s.jsonl")
    }
}
