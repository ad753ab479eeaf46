//! The whole state of the simulated account: TOML when written by hand, JSON when persisted.

mod environment;
mod ids;
mod instance;
mod launch_template;
mod lifecycle;
mod load;
mod parts;
mod scaling;
mod scaling_group;
mod stack;
mod stack_record;
mod target_group;
mod timeline;
mod traffic;
mod trail;
mod volumes;

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    path::PathBuf,
    sync::Arc,
};

pub use environment::Environment;
pub use ids::{derived_id, fingerprint, group_id, vpc_id};
pub(super) use instance::Volume;
pub use instance::{Addressing, CpuOptions, Instance, Platform, Reservation, RootDevice};
use jiff::Timestamp;
pub use launch_template::{BlockDevice, LaunchTemplate, Requirements, Versions};
pub use lifecycle::{Lifecycle, State};
pub use load::{Load, ReservedInstances};
pub use parts::{Disk, Image, NetworkInterface, Origin, Parts, Subnet};
pub use scaling_group::{ENTERING_STANDBY, HealthCheck, IN_SERVICE, PENDING, STANDBY, ScalingGroup};
use serde::{Deserialize, Serialize};
pub use stack::Stack;
pub use stack_record::{
    Built, ChangeSet, ChangeSetError, Event, GROUP, INSTANCE, LAUNCH_CONFIGURATION, LAUNCH_TEMPLATE, NESTED,
    Operation, Output, Proposal, Record, Resource, Restart,
};

pub use target_group::{Target, TargetGroup};
pub use trail::TrailEvent;
pub use volumes::{DiskSpec, Modification, Snapshot};

use super::{catalogue, clock::after_millis};

#[derive(Debug, thiserror::Error)]
pub enum FleetError {
    #[error("the fleet cannot be read: {0}")]
    Syntax(#[from] toml::de::Error),
    #[error("the fleet cannot be read: {0}")]
    Shape(#[from] serde_json::Error),
    #[error("the fleet is inconsistent: {0}")]
    Inconsistent(String),
    #[error("cannot use {}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("{} is damaged", path.display())]
    Damaged { path: PathBuf, source: serde_json::Error },
    #[error("{} has format {found}, and this version reads format {expected}", path.display())]
    OtherFormat { path: PathBuf, found: u32, expected: u32 },
}

const DEFAULT_REGIONS: &str = "ap-northeast-1 ap-northeast-2 ap-northeast-3 ap-south-1 ap-southeast-1 \
    ap-southeast-2 ca-central-1 eu-central-1 eu-north-1 eu-west-1 eu-west-2 eu-west-3 sa-east-1 us-east-1 \
    us-east-2 us-west-1 us-west-2";

/// Every key has a default, and an unknown key is an error.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Fleet {
    /// 111122223333 by default.
    pub account: String,
    /// eu-west-1 by default. It has three zones, `a` to `c`.
    pub region: String,
    /// The regions that are enabled: by default the 17 that need no opting in.
    pub regions: Vec<String>,
    /// Pins the time at which the simulator starts, as a quoted RFC 3339 string.
    pub now: Option<Timestamp>,
    pub timing: Timing,
    /// Types that are offered but have no capacity: starting one fails.
    pub sold_out: Vec<String>,
    /// Types missing from a zone: `{ eu-west-1c = ["m7a.large"] }`.
    pub not_offered: BTreeMap<String, Vec<String>>,
    /// The most vCPUs that may run at once.
    pub vcpu_limit: Option<u32>,
    /// Caps the length of every page, to force paging.
    pub page_size: Option<usize>,
    /// Enforces the request rates of EC2, load balancing, Auto Scaling, CloudFormation, CloudTrail and the Price List API.
    pub throttle: bool,
    #[serde(rename = "instance")]
    pub instances: Vec<Instance>,
    #[serde(rename = "stack")]
    pub stacks: Vec<Stack>,
    #[serde(rename = "compute_environment")]
    pub environments: Vec<Environment>,
    #[serde(rename = "target_group")]
    pub target_groups: Vec<TargetGroup>,
    #[serde(rename = "scaling_group")]
    pub scaling_groups: Vec<ScalingGroup>,
    /// The names of IAM roles and instance profiles that do not exist. Any other does.
    pub missing_roles: Vec<String>,
    /// The other regions that have anything in them. Each has its own `region` and timing.
    #[serde(rename = "other_region")]
    pub other_regions: Vec<Fleet>,
    /// Templates in S3, by URL.
    pub templates: BTreeMap<String, String>,
    /// Why a stack's resource fails: by a property's value, or for its deletion by `stack/LogicalId`.
    pub rejected: BTreeMap<String, String>,
    /// The names of queues, buckets and the like that exist outside any stack.
    pub taken_names: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reserved_instances: Vec<ReservedInstances>,
    /// The status that CloudWatch gives every series inside a reply that succeeds, such as `InternalError`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metric_status: Option<String>,
    /// Shared, since a history of the account copies it at every write.
    #[serde(rename = "trail_event", skip_serializing_if = "Vec::is_empty")]
    pub trail: Vec<Arc<TrailEvent>>,
    pub parts: Parts,
    public_ips_issued: u32,
    /// What reads still show, oldest first.
    stale_views: Vec<StaleView>,
    stale_groups: Vec<Stale<ScalingGroup>>,
    stale_templates: Vec<Stale<Vec<LaunchTemplate>>>,
    /// The time that the fleet has been brought up to.
    advanced: Option<Timestamp>,
}

/// How long things take, in milliseconds. Even at zero, a write's own reply shows the
/// transitional state.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Timing {
    /// Before each request arrives.
    pub latency: u64,
    /// From `stopping` to `stopped`.
    pub stop: u64,
    /// From `pending` to `running`.
    pub start: u64,
    /// From `running` until the status checks have a result.
    pub checks: u64,
    /// From a start or a registration until a load balancer's health checks have a result.
    pub warm_up: u64,
    /// From the start of an outage until those health checks notice it.
    pub detection: u64,
    /// From a request to reboot until the guest goes down.
    pub reboot_delay: u64,
    /// How long the guest is then down, while the instance stays `running`.
    pub reboot: u64,
    /// The least time that a member of an Auto Scaling group is `EnteringStandby` or `Pending`.
    pub standby: u64,
    /// From `shutting-down` to `terminated`.
    pub terminate: u64,
    /// For this long after a write, reads show the instance, group or launch template as it was before.
    pub read_lag: u64,
    /// For this long after a type change, a start fails because the launch plan does not match.
    pub type_lag: u64,
    /// From a write to a compute environment until its status settles.
    pub batch: u64,
    /// To make a change set, or detect drift.
    pub change_set: u64,
    /// For a stack to create, update or delete one resource.
    pub resource: u64,
    /// How long a volume is `modifying`, and then `optimizing`.
    pub modify: u64,
    pub optimize: u64,
    /// How long a snapshot is `pending`.
    pub snapshot: u64,
    /// From a call until CloudTrail shows it. AWS takes about five minutes.
    pub trail: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct StaleView {
    until: Timestamp,
    instance: Instance,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Stale<T> {
    until: Timestamp,
    value: T,
}

impl Default for Fleet {
    fn default() -> Fleet {
        Fleet {
            account: "111122223333".into(),
            region: "eu-west-1".into(),
            regions: DEFAULT_REGIONS.split_whitespace().map(str::to_owned).collect(),
            now: None,
            timing: Timing::default(),
            sold_out: Vec::new(),
            not_offered: BTreeMap::new(),
            vcpu_limit: None,
            page_size: None,
            throttle: false,
            instances: Vec::new(),
            stacks: Vec::new(),
            environments: Vec::new(),
            target_groups: Vec::new(),
            scaling_groups: Vec::new(),
            missing_roles: Vec::new(),
            other_regions: Vec::new(),
            templates: BTreeMap::new(),
            rejected: BTreeMap::new(),
            taken_names: Vec::new(),
            reserved_instances: Vec::new(),
            metric_status: None,
            trail: Vec::new(),
            parts: Parts::default(),
            public_ips_issued: 0,
            stale_views: Vec::new(),
            stale_groups: Vec::new(),
            stale_templates: Vec::new(),
            advanced: None,
        }
    }
}

impl Fleet {
    pub fn demo() -> Result<Fleet, FleetError> {
        Fleet::from_toml(concat!(
            include_str!("../../../assets/demo-fleet.toml"),
            include_str!("../../../assets/demo-stacks.toml"),
            include_str!("../../../assets/demo-trail.toml"),
            include_str!("../../../assets/demo-us-east-1.toml")
        ))
    }

    /// The demo's second account.
    pub fn demo_test() -> Result<Fleet, FleetError> {
        Fleet::from_toml(include_str!("../../../assets/demo-test.toml"))
    }

    pub fn from_toml(text: &str) -> Result<Fleet, FleetError> {
        // By way of JSON, as the state file is, so that this large reader is compiled only once.
        let fleet: Fleet = serde_json::from_value(toml::from_str(text)?)?;
        fleet.check().map_err(FleetError::Inconsistent)?;
        Ok(fleet)
    }

    /// Finds an instance by its id, its `name` key or its present Name tag.
    pub fn instance(&self, name_or_id: &str) -> Option<&Instance> {
        let elsewhere = self.other_regions.iter().flat_map(|region| &region.instances);
        self.instances.iter().chain(elsewhere).find(|it| it.has_name_or_id(name_or_id))
    }

    pub fn instance_mut(&mut self, name_or_id: &str) -> Option<&mut Instance> {
        self.instances.iter_mut().find(|it| it.has_name_or_id(name_or_id))
    }

    pub fn stack(&self, name_or_id: &str) -> Option<&Stack> {
        self.stacks.iter().rfind(|it| it.has_name_or_id(name_or_id))
    }

    pub fn stack_mut(&mut self, name_or_id: &str) -> Option<&mut Stack> {
        self.stacks.iter_mut().rfind(|it| it.has_name_or_id(name_or_id))
    }

    fn check(&self) -> Result<(), String> {
        self.other_regions.iter().try_for_each(Fleet::check)?;
        let in_use = self.instances.iter().map(|it| &it.instance_type);
        let mut types = in_use.chain(&self.sold_out).chain(self.not_offered.values().flatten());
        if let Some(name) = types.find(|name| catalogue::find(name).is_none()) {
            return Err(format!("the catalogue has no instance type {name}"));
        }
        let mut parents = self.stacks.iter().filter_map(|it| it.parent.as_ref());
        if let Some(name) = parents.find(|name| self.stack(name).is_none()) {
            return Err(format!("the parent stack {name} does not exist"));
        }
        if let Some(stack) = self.stacks.iter().find(|it| self.root_of(it).parent.is_some()) {
            return Err(format!("the parents of stack {} go in a circle", stack.name));
        }
        self.scaling_groups.iter().try_for_each(|group| self.check_group(group))?;
        let mut seen = BTreeSet::new();
        let mut ids = self.instances.iter().map(|it| &it.id);
        let repeated = ids.find(|id| !id.is_empty() && !seen.insert(*id));
        repeated.map_or(Ok(()), |id| Err(format!("two instances have the id {id}")))
    }

    fn expire_stale_views(&mut self, now: Timestamp) {
        self.stale_views.retain(|view| now < view.until);
        self.stale_groups.retain(|view| now < view.until);
        self.stale_templates.retain(|view| now < view.until);
    }

    /// The same account in another region.
    pub(super) fn empty_in(&self, region: &str) -> Fleet {
        Fleet {
            account: self.account.clone(),
            region: region.to_owned(),
            regions: self.regions.clone(),
            page_size: self.page_size,
            ..Fleet::default()
        }
    }

    pub(super) fn caller_arn(&self) -> String {
        format!("arn:aws:sts::{}:assumed-role/Operator/demo", self.account)
    }

    pub(super) fn profile_arn(&self, name: &str) -> String {
        format!("arn:aws:iam::{}:instance-profile/{name}", self.account)
    }

    pub(super) fn zones(&self) -> [String; 3] {
        ['a', 'b', 'c'].map(|letter| format!("{}{letter}", self.region))
    }

    pub(super) fn offers(&self, instance_type: &str, zone: &str) -> bool {
        self.not_offered.get(zone).is_none_or(|missing| missing.iter().all(|name| name != instance_type))
    }

    /// The instances as reads show them: lagging behind writes, and without the long terminated.
    pub(super) fn visible_instances(&self, now: Timestamp) -> impl Iterator<Item = &Instance> {
        let listed = self.instances.iter().filter(move |it| it.is_listed(now));
        listed.map(|current| {
            let mut stale = self.stale_views.iter().map(|view| &view.instance);
            stale.find(|it| it.id == current.id).unwrap_or(current)
        })
    }

    /// Returns the instance at `position` for a write, and keeps its old state for lagging reads.
    pub(super) fn write_instance(&mut self, position: usize, now: Timestamp) -> &mut Instance {
        let instance = &mut self.instances[position];
        if self.timing.read_lag > 0 {
            let until = after_millis(now, self.timing.read_lag);
            self.stale_views.push(StaleView { until, instance: instance.clone() });
        }
        instance
    }

    /// Addresses come from a range reserved for documentation.
    pub(super) fn issue_public_ip(&mut self) -> String {
        self.public_ips_issued += 1;
        format!("203.0.113.{}", (self.public_ips_issued + 5) % 254 + 1)
    }
}
