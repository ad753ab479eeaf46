//! Catches a mistyped filter name before EC2 does, while its line is still known.

use super::KeyError;
use crate::model::spelling::{edit_distance, nearest};

const KNOWN: &str = include_str!("../../../../assets/instance-filters.txt");

/// A name that resembles no known one is left for EC2 to judge, since it may be new.
pub(super) fn check_name(name: &str) -> Result<(), KeyError> {
    if name.starts_with("tag:") || KNOWN.lines().any(|known| known == name) {
        return Ok(());
    }
    let plain = name.replace('_', "-");
    let meant = match name.split_once([':', '.']) {
        Some((prefix, key)) if edit_distance(prefix, "tag") <= 1 => Some(format!("tag:{key}")),
        _ => nearest(&plain, KNOWN.lines()).map(str::to_owned),
    };
    meant.map_or(Ok(()), |meant| {
        Err(KeyError::new("EC2 has no such filter").hint(format!("did you mean {meant}?")))
    })
}
