//! Instances that a request describes, and the launches that bring them about.

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::{Attribute, Claim, Filter, Scope, SecurityGroup, Selector, Tags};

/// The most instances that one request may count or launch.
pub const MAX_INSTANCES: u32 = 1000;

/// The instances that a selector finds, and how to make those that are missing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fleet {
    pub selector: Selector,
    pub size: Size,
    pub blueprint: Blueprint,
    /// Random, and the start of each launch's client token.
    pub token: String,
}

impl Fleet {
    pub fn can_launch(&self) -> bool {
        self.selector.ids.is_empty()
            && (self.blueprint.image_id.is_some() || self.blueprint.launch_template.is_some())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Size {
    /// As many as there are, but at least one.
    #[default]
    Any,
    Exactly(u32),
    /// This many new ones, whatever there is.
    More(u32),
}

/// What only a launch sets.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Blueprint {
    pub image_id: Option<String>,
    pub launch_template: Option<TemplateChoice>,
    pub key_name: Option<String>,
    pub subnet_id: Option<String>,
    pub availability_zone: Option<String>,
    pub assign_public_ip: Option<bool>,
    pub private_ip_address: Option<String>,
    /// Existing network interfaces, the primary one first.
    pub interfaces: Vec<String>,
    pub volumes: Vec<VolumeSpec>,
    pub core_count: Option<i32>,
    pub threads_per_core: Option<i32>,
    pub placement_group: Option<String>,
    pub tenancy: Option<String>,
    pub host_id: Option<String>,
    pub partition_number: Option<i32>,
    pub user_data: Option<UserData>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TemplateChoice {
    pub id: Option<String>,
    pub name: Option<String>,
    /// A number, `$Latest` or `$Default`. A plan always has the number.
    pub version: String,
}

impl TemplateChoice {
    pub fn label(&self) -> &str {
        self.name.as_deref().or(self.id.as_deref()).unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct VolumeSpec {
    pub device_name: String,
    pub volume_type: Option<String>,
    pub volume_size: Option<i32>,
    pub iops: Option<i32>,
    pub throughput: Option<i32>,
    pub encrypted: Option<bool>,
    pub kms_key_id: Option<String>,
    pub snapshot_id: Option<String>,
    pub delete_on_termination: Option<bool>,
}

/// Where user data is read from. The data itself is held only for the call that sends it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct UserData {
    pub file: PathBuf,
    /// Which `[[instance]]` table of that file had it; `None` if the whole file is the data.
    pub table: Option<usize>,
    pub bytes: usize,
    pub checksum: String,
}

/// FNV-1a, which unlike the standard library's hash stays the same from one release to the next.
pub fn checksum(bytes: &[u8]) -> String {
    let mix = |sum: u64, byte: &u8| (sum ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", bytes.iter().fold(0xcbf2_9ce4_8422_2325, mix))
}

/// One RunInstances call for one instance, with every choice made.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Launch {
    pub client_token: String,
    pub instance_type: String,
    pub blueprint: Blueprint,
    pub wiring: Wiring,
    pub vpc_id: Option<String>,
    pub architecture: Option<String>,
    pub security_groups: Vec<SecurityGroup>,
    pub ebs_optimized: Option<bool>,
    pub profile: Option<String>,
    pub monitoring: Option<bool>,
    pub credits: Option<String>,
    pub metadata: BTreeMap<Attribute, String>,
    pub termination_protection: Option<bool>,
    pub stop_protection: Option<bool>,
    pub tags: Tags,
}

impl Launch {
    /// A search that finds the instance once reads show it; its client token then tells it from the
    /// others. Launches that share a tag share the search.
    pub fn search(&self) -> Filter {
        let plain = |text: &str| !text.is_empty() && !text.contains(['*', '?', '\\']);
        match self.tags.iter().filter(|(_, value)| plain(value)).min_by_key(|(key, _)| *key == "Name") {
            Some((key, value)) => Filter { name: format!("tag:{key}"), values: vec![value.clone()] },
            None => Filter { name: "client-token".into(), values: vec![self.client_token.clone()] },
        }
    }
}

/// How the call says where the instance is on the network. EC2 refuses a mix of these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wiring {
    /// A subnet and groups, given to the instance.
    #[default]
    Plain,
    NewInterface,
    ExistingInterfaces,
    /// The launch template says it all.
    Template,
}

/// A launch in the journal that is recent, or whose run has not finished with it.
#[derive(Clone, Debug, PartialEq)]
pub struct PastLaunch {
    pub launch: Launch,
    /// `None` if no reply was recorded.
    pub instance_id: Option<String>,
    pub claim: Option<Claim>,
}

/// The instances that an entry counted, on which its launches and terminations rest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Headcount {
    pub origin: Option<String>,
    pub scope: Scope,
    pub selector: Selector,
    pub wanted: u32,
    /// Oldest first.
    pub members: Vec<Member>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    /// Or the client token, for a launch that got no reply.
    pub id: String,
    pub name: Option<String>,
    /// `None` for a launch that reads do not show yet.
    pub state: Option<String>,
}

impl Member {
    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.id)
    }
}

/// `1 core × 2 threads`
pub fn cpu_layout(cores: i32, threads: i32) -> String {
    let plural = |count| if count == 1 { "" } else { "s" };
    format!("{cores} core{} × {threads} thread{}", plural(cores), plural(threads))
}
