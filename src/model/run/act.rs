//! Who did what with a run.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::phrase;

#[derive(Clone, Debug, PartialEq)]
pub struct Act {
    pub kind: ActKind,
    pub by: Operator,
    pub at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum ActKind {
    Begun,
    Resumed,
    #[strum(serialize = "taken over")]
    TakenOver,
    Abandoned,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Operator {
    /// The caller's ARN.
    pub who: String,
    /// The machine's name. It is recorded only in a team.
    pub host: Option<String>,
}

impl std::fmt::Display for Operator {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(phrase::caller(&self.who))?;
        self.host.iter().try_for_each(|host| write!(out, " on {host}"))
    }
}
