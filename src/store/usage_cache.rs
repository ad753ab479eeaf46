//! The metrics that have been paid for, in a file for each instance.
//!
//! The files are CBOR, with each series as packed floats: as JSON, a fleet's would take seconds to load.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use ciborium::Value;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{cache::file_name, files};
use crate::kinds::instance::Usage;
use crate::model::{Error, ErrorCode, Identity};

const FORMAT: u32 = 1;

pub struct UsageCache {
    folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    format: u32,
    instance_type: String,
    read_at: Timestamp,
    first_hour: i32,
    hours: u16,
    /// Little-endian 32-bit floats, by the metric's name.
    series: BTreeMap<String, Value>,
    resized: Option<Timestamp>,
    memory_error: Option<String>,
}

impl UsageCache {
    pub fn new(root: &Path, identity: &Identity) -> Self {
        let region = root.join(file_name(&[&identity.scope.region, &identity.endpoint]));
        Self { folder: region.join(file_name(&["usage", &identity.scope.account])) }
    }

    /// The format is in the name too, so that two versions of refit never replace each other's files.
    fn path(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{}.{FORMAT}.cbor", file_name(&[id])))
    }

    /// `None` if it is missing or damaged.
    pub fn get(&self, id: &str) -> Option<Usage> {
        let entry: Entry = ciborium::from_reader(&fs::read(self.path(id)).ok()?[..]).ok()?;
        let Entry {
            format: FORMAT,
            instance_type,
            read_at,
            first_hour,
            hours,
            series,
            resized,
            memory_error,
        } = entry
        else {
            return None;
        };
        let unpack = |(name, packed): (String, Value)| {
            let floats = packed.as_bytes()?.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes));
            (floats.len() == usize::from(hours)).then_some((name.parse().ok()?, floats.collect()))
        };
        let series = series.into_iter().map(unpack).collect::<Option<_>>()?;
        let hours = i64::from(first_hour)..i64::from(first_hour) + i64::from(hours);
        Some(Usage { instance_type, read_at, hours, series, resized, memory_error })
    }

    pub fn put(&self, id: &str, usage: &Usage) -> Result<(), Error> {
        let pack = |values: &[f32]| Vec::from_iter(values.iter().map(|it| it.to_le_bytes())).into_flattened();
        let save = || {
            let entry = Entry {
                format: FORMAT,
                instance_type: usage.instance_type.clone(),
                read_at: usage.read_at,
                first_hour: usage.hours.start.try_into().map_err(io::Error::other)?,
                hours: usage.hours.clone().count().try_into().map_err(io::Error::other)?,
                series: usage
                    .series
                    .iter()
                    .map(|(name, it)| (name.to_string(), Value::Bytes(pack(it))))
                    .collect(),
                resized: usage.resized,
                memory_error: usage.memory_error.clone(),
            };
            let mut bytes = Vec::new();
            ciborium::into_writer(&entry, &mut bytes).map_err(io::Error::other)?;
            files::create_private(&self.folder)?;
            files::replace(&self.path(id), &bytes)
        };
        save().map_err(|cause| super::cannot_write(ErrorCode::Cache, "the cache", &self.folder, &cause))
    }

    /// Deletes the files whose every hour has aged out, such as those of terminated instances.
    pub fn prune(&self) {
        let kept_for = Duration::from_hours(24 * Usage::DAYS.unsigned_abs());
        for file in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let age = file.metadata().and_then(|it| it.modified()).ok().and_then(|at| at.elapsed().ok());
            if age.is_some_and(|age| age > kept_for) {
                let _ = fs::remove_file(file.path());
            }
        }
    }
}
