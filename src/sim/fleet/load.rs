//! What runs on an instance, as CloudWatch sees it.

use serde::{Deserialize, Serialize};

/// An instance's `load` table. Like its `cpu`, percentages are of the type that it was launched as.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Load {
    /// The usual memory use, in percent. Without it, the instance has no CloudWatch agent.
    pub memory: Option<f64>,
    /// The percentage points by which memory use climbs between fortnightly restarts of its program.
    pub leak: f64,
    /// The dimensions of the agent's metrics; `InstanceId` by default. The agent's own default is `host`.
    pub dimensions: Vec<String>,
    /// The usual Mbit/s going out; by default half of `cpu`.
    pub network: Option<f64>,
    /// The usual EBS operations a second; by default four times `cpu`.
    pub iops: Option<f64>,
    /// How many times as busy it is in the last two days of a month.
    pub month_end: Option<f64>,
}

impl Load {
    pub(super) fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

/// A `[[reserved_instances]]` table.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReservedInstances {
    #[serde(rename = "type")]
    pub instance_type: String,
    pub count: u32,
    /// Without it, they apply to the whole region.
    pub zone: Option<String>,
    /// `Linux/UNIX (Amazon VPC)` by default.
    pub product: Option<String>,
    /// They are retired if this is negative.
    pub days_left: i32,
}
