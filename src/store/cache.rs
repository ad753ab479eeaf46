//! The type catalogue and prices, kept on disk because they are large and change slowly.
//! An entry that is old, damaged or of another format is read from AWS again.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{
    Warnings, files,
    record::{Format, Record, TypeSpec},
};
use crate::model::{Error, ErrorCode, Fact, Identity, Read};

const CATALOGUE_TTL: SignedDuration = SignedDuration::from_hours(24);
const PRICE_TTL: SignedDuration = SignedDuration::from_hours(7 * 24);

pub struct Cache {
    folder: PathBuf,
    warnings: Warnings,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    format: u32,
    saved: Timestamp,
    content: Content,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Content {
    Types(BTreeMap<String, TypeSpec>),
    Prices(Arc<BTreeMap<String, f64>>),
}

impl Cache {
    pub fn new(root: &Path, identity: &Identity, warnings: Warnings) -> Self {
        Self { folder: root.join(file_name(&[&identity.scope.region, &identity.endpoint])), warnings }
    }

    pub fn get(&self, read: &Read) -> Option<Fact> {
        if let Read::Price(platform, _) = read
            && let Some(all) = self.get(&Read::Prices(platform.clone()))
        {
            return Some(all);
        }
        let (path, ttl) = self.location(read)?;
        let entry = files::load_json::<Entry>(&path)?;
        let age = Timestamp::now().duration_since(entry.saved);
        (age.abs() < ttl).then(|| match entry.content {
            Content::Types(types) => Fact::Types(Arc::new(types.into_live())),
            Content::Prices(prices) => Fact::Prices(prices),
        })
    }

    pub fn put(&self, read: &Read, fact: &Fact) {
        let Some((path, _)) = self.location(read) else { return };
        let content = match fact {
            Fact::Types(types) if !types.is_empty() => Content::Types(Record::from_live(&**types)),
            Fact::Prices(prices) if !prices.is_empty() => Content::Prices(prices.clone()),
            _ => return,
        };
        let entry = Entry { format: Format::CURRENT as u32, saved: Timestamp::now(), content };
        if let Err(error) = replace(&path, &entry) {
            self.warnings.note(error);
        }
    }

    fn location(&self, read: &Read) -> Option<(PathBuf, SignedDuration)> {
        let (parts, ttl) = match read {
            Read::Catalogue => (vec!["types"], CATALOGUE_TTL),
            Read::Prices(it) => (vec!["prices", &it.operation, &it.tenancy], PRICE_TTL),
            Read::VolumePrices => (vec!["volume-prices"], PRICE_TTL),
            Read::Price(it, name) => (vec!["price", &it.operation, &it.tenancy, name], PRICE_TTL),
            _ => return None,
        };
        Some((self.folder.join(file_name(&parts) + ".json"), ttl))
    }
}

/// An error is a warning for the operator. It can come even though the entry was saved.
fn replace(path: &Path, entry: &Entry) -> Result<(), Error> {
    let error = || Error::failed(ErrorCode::Cache, format!("cannot read the cache {}", path.display()));
    if let Some(newer) = files::newer_format(path) {
        return Err(error().cause(newer).hint("AWS was asked instead; upgrade refit, or delete the file"));
    }
    let was_damaged = path.exists() && files::load_json::<Entry>(path).is_none();
    files::save_json(path, entry)
        .map_err(|cause| super::cannot_write(ErrorCode::Cache, "the cache", path, &cause))?;
    if was_damaged {
        return Err(error().cause("it was damaged").hint("it has been filled from AWS again"));
    }
    Ok(())
}

/// The parts come from outside, so nothing in them may act as a path.
pub(super) fn file_name(parts: &[&str]) -> String {
    let safe = |part: &&str| part.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
    parts.iter().filter(|part| !part.is_empty()).map(safe).collect::<Vec<_>>().join("_")
}
