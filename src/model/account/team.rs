//! The `[team]` table of the config: the bucket that several machines share as one journal.

use std::time::Duration;

use jiff::fmt::serde::unsigned_duration::friendly::compact::required;
use serde::{Deserialize, Deserializer, Serialize, de::Error};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Team {
    #[serde(deserialize_with = "bucket")]
    pub bucket: String,
    /// With no slash at either end.
    #[serde(default, deserialize_with = "prefix")]
    pub prefix: String,
    /// Where to ask first. S3 says so if the bucket is elsewhere.
    pub region: Option<String>,
    /// `None` for the credentials that do the work.
    pub profile: Option<String>,
    /// How long a holder may go on without renewing its lock.
    #[serde(default = "usual_lease", serialize_with = "required::serialize", deserialize_with = "lease")]
    pub lease: Duration,
}

impl Team {
    pub const SHORTEST_LEASE: Duration = Duration::from_secs(3);
    pub const LONGEST_LEASE: Duration = Duration::from_mins(10);

    /// The folder that holds one account's objects.
    pub fn folder(&self, account: &str) -> String {
        format!("{}/{account}/", self.prefix).trim_start_matches('/').to_owned()
    }
}

fn usual_lease() -> Duration {
    Duration::from_secs(30)
}

fn bucket<'de, D: Deserializer<'de>>(source: D) -> Result<String, D::Error> {
    let given = String::deserialize(source)?;
    let name = given.trim();
    let name = name.strip_prefix("s3://").or(name.strip_prefix("arn:aws:s3:::")).unwrap_or(name);
    let name = name.trim_end_matches('/');
    let is_allowed = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit() || ".-".contains(it);
    match name {
        _ if name.contains('/') => {
            Err(D::Error::custom("give the bucket's name alone, and a folder as `prefix`"))
        }
        _ if (3..=63).contains(&name.len()) && name.chars().all(is_allowed) => Ok(name.to_owned()),
        _ => Err(D::Error::custom("a bucket's name has 3 to 63 small letters, digits, dots and hyphens")),
    }
}

/// Two machines that spell one prefix in two ways would each lock a folder of their own.
fn prefix<'de, D: Deserializer<'de>>(source: D) -> Result<String, D::Error> {
    let given = String::deserialize(source)?;
    let parts: Vec<_> = given.trim().split('/').filter(|it| !["", "."].contains(it)).collect();
    let is_plain = |part: &&str| {
        *part != ".." && part.chars().all(|it| it.is_ascii_alphanumeric() || "._-".contains(it))
    };
    match given.len() <= 256 && parts.iter().all(is_plain) {
        true => Ok(parts.join("/")),
        false => Err(D::Error::custom(
            "a prefix has up to 256 letters, digits, dots, hyphens, underscores and slashes",
        )),
    }
}

fn lease<'de, D: Deserializer<'de>>(source: D) -> Result<Duration, D::Error> {
    let lease = required::deserialize(source)?;
    match (Team::SHORTEST_LEASE..=Team::LONGEST_LEASE).contains(&lease) {
        true => Ok(lease),
        false => Err(D::Error::custom("a lease is from 3s to 10m")),
    }
}
