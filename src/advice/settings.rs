//! The `[advice]` table of the config.

use serde::{Deserialize, Serialize};

use crate::kinds::instance::{Instance, TypeSpec};
use crate::query::wildcard_matches;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub headroom: Headroom,
    /// Memory to leave free at the highest peak.
    pub spare_memory_mib: u32,
    /// How many of the hours with the highest CPU peaks need not fit.
    pub ignored_cpu_peaks: usize,
    /// With EC2's wildcards. Empty for the built-in choice.
    #[serde(deserialize_with = "families")]
    pub families: Vec<String>,
    /// `KEY` or `KEY=VALUE`.
    pub opt_out_tag: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            headroom: Headroom(20),
            spare_memory_mib: 768,
            ignored_cpu_peaks: 0,
            families: Vec::new(),
            opt_out_tag: "refit:advice=off".into(),
        }
    }
}

/// A name that could match no family would leave every instance `right` in silence.
fn families<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    let names = Vec::<String>::deserialize(input)?;
    match names.iter().find(|it| it.contains(['.', ',']) || it.trim().is_empty()) {
        Some(name) => Err(serde::de::Error::custom(format!("\"{name}\" is not a family, such as \"m7i\""))),
        None => Ok(names.iter().map(|it| it.trim().to_lowercase()).collect()),
    }
}

/// The percentage of a type that is left free in its busy hours.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "i64")]
pub struct Headroom(u8);

impl TryFrom<i64> for Headroom {
    type Error = &'static str;

    fn try_from(percent: i64) -> Result<Self, Self::Error> {
        let percent = u8::try_from(percent).ok().filter(|it| *it <= 90);
        percent.map(Self).ok_or("headroom is a percentage from 0 to 90")
    }
}

impl Settings {
    /// The share of a type that its busy hours may use.
    pub(super) fn ceiling(&self) -> f64 {
        1.0 - f64::from(self.headroom.0) / 100.0
    }

    pub(super) fn opts_out(&self, instance: &Instance) -> bool {
        match self.opt_out_tag.split_once('=') {
            Some((key, value)) => instance.tag(key) == Some(value),
            None => instance.tag(&self.opt_out_tag).is_some(),
        }
    }

    /// `None` if the choice is left to refit.
    pub(super) fn allows(&self, spec: &TypeSpec) -> Option<bool> {
        let is_listed = self.families.iter().any(|pattern| wildcard_matches(pattern, spec.family()));
        (!self.families.is_empty()).then_some(is_listed)
    }
}
