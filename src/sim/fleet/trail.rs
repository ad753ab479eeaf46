//! The calls that CloudTrail has recorded in one region.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Fleet;
use crate::sim::clock::before;

/// CloudTrail has no such limit. It keeps the demo's state file small.
const MOST_RECORDED: usize = 2000;

/// A `[[trail_event]]` table.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TrailEvent {
    /// The service's IAM prefix and the call: `ec2:StopInstances`.
    pub action: String,
    /// By default worked out from `age_hours`.
    pub time: Option<Timestamp>,
    pub age_hours: u64,
    /// An ARN, or its last part: `user/sam`, `assumed-role/Admin/maria`, `root`. Empty for AWS itself.
    pub who: String,
    /// The service that made the call, such as `autoscaling.amazonaws.com`.
    pub invoked_by: Option<String>,
    pub agent: String,
    pub read_only: bool,
    pub error: Option<String>,
    /// The ids, names and ARNs under which a lookup finds it, with the type of each.
    pub resources: BTreeMap<String, String>,
    /// As CloudTrail spells them. Null if left out.
    pub parameters: Value,
}

impl Fleet {
    pub(in crate::sim) fn date_trail_events(&mut self, now: Timestamp) {
        for event in self.trail.iter_mut().filter(|event| event.time.is_none()) {
            let age = Duration::from_secs(event.age_hours.saturating_mul(3600));
            Arc::make_mut(event).time = Some(before(now, age));
        }
    }

    pub(in crate::sim) fn add_trail_event(&mut self, event: TrailEvent) {
        if self.trail.len() == MOST_RECORDED {
            self.trail.remove(0);
        }
        self.trail.push(event.into());
    }
}
