//! Catches a mistyped filter name before EC2 does, while its line is still known.

use super::Flaw;

const KNOWN: &str = include_str!("../../../../assets/instance-filters.txt");

/// A name that resembles no known one is left for EC2 to judge, since it may be new.
pub(super) fn check_name(name: &str) -> Result<(), Flaw> {
    if name.starts_with("tag:") || KNOWN.lines().any(|known| known == name) {
        return Ok(());
    }
    let plain = name.to_lowercase().replace('_', "-");
    let slips = KNOWN.lines().map(|known| (strsim::damerau_levenshtein(&plain, known), known));
    let meant = match name.split_once([':', '.']) {
        Some((prefix, key)) if strsim::damerau_levenshtein(&prefix.to_lowercase(), "tag") <= 1 => {
            Some(format!("tag:{key}"))
        }
        _ => slips.filter(|(slips, _)| *slips <= 2).min().map(|(_, known)| known.to_owned()),
    };
    meant.map_or(Ok(()), |meant| {
        Err(Flaw::new("EC2 has no such filter").hint(format!("did you mean {meant}?")))
    })
}
