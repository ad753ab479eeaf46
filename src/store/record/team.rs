//! Records of what a team keeps in its bucket, and of who did what with a run.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;

use super::{
    convert::{Record, is_default, records},
    plan::{Consent, Plan},
    run::Event,
};
use crate::model::{self, ActKind};
use crate::store::team;

records! {
    struct Act for model::Act { kind: ActKind, by: Operator, at: Timestamp };

    struct Operator for model::Operator { who: String, host: Option<String> };

    struct Holder for model::Holder { suspended: bool, remote: Option<Box<Remote>> } unstored { pid };

    struct Remote for model::Remote { operator: Operator, since: Timestamp, heard: Timestamp };

    struct Locks for team::Locks {
        generation: u64, open: BTreeMap<String, Option<Lock>>, ended: BTreeMap<String, Ended>,
    };

    struct Lock for team::Lock {
        token: String, operator: Operator, since: Timestamp, heard: Timestamp, renewals: u64, lease: Duration,
        #[serde(default, skip_serializing_if = "is_default")] wanted_by: Option<Operator>,
    };

    struct Ended for team::Ended { at: Timestamp, revision: u64 };

    struct Intent for team::Intent { id: String, started: Timestamp, who: String, plan: Plan, consent: Consent };

    struct RunLog for team::RunLog {
        revision: u64, writer: String, abandoned: bool, acts: Vec<Act>, events: Vec<Logged>,
    };

    struct Logged for team::Logged { change: usize, at: Timestamp, event: Event };
}
