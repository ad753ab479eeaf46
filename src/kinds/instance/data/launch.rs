//! What a new instance is made of, and the call that launches it.

use std::{collections::BTreeMap, path::PathBuf};

use serde::Serialize;

use crate::kinds::instance::{Attribute, SecurityGroup};
use crate::model::{Claim, Filter, Tags};

/// What only a launch sets.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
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

impl Blueprint {
    /// The image's id, unless it is a reference that EC2 resolves only at the launch.
    pub(crate) fn ami(&self) -> Option<&str> {
        self.image_id.as_deref().filter(|id| id.starts_with("ami-"))
    }

    pub(crate) fn names_a_network(&self) -> bool {
        self.subnet_id.is_some() || self.availability_zone.is_some() || !self.interfaces.is_empty()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct TemplateChoice {
    pub id: Option<String>,
    pub name: Option<String>,
    /// A number, `$Latest` or `$Default`. A plan always has the number.
    pub version: String,
}

impl TemplateChoice {
    /// From `NAME` or `ID`, with or without `:VERSION`.
    pub fn parse(text: &str) -> Self {
        let (label, version) = text.split_once(':').unwrap_or((text, "$Default"));
        let digits = label.strip_prefix("lt-").unwrap_or_default();
        let is_id = digits.len() >= 8 && digits.chars().all(|it| it.is_ascii_hexdigit());
        Self {
            id: is_id.then(|| label.to_owned()),
            name: (!is_id).then(|| label.to_owned()),
            version: version.to_owned(),
        }
    }

    pub fn label(&self) -> &str {
        self.name.as_deref().or(self.id.as_deref()).unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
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
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct UserData {
    pub file: PathBuf,
    /// The file is a request that holds the data, rather than the data itself.
    pub inline: bool,
    pub bytes: usize,
    pub checksum: String,
    pub byte_order_mark: bool,
}

/// One RunInstances call for one instance, with every choice made.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Launch {
    pub client_token: String,
    pub instance_type: String,
    pub blueprint: Blueprint,
    pub wiring: Wiring,
    pub vpc_id: Option<String>,
    pub outpost_arn: Option<String>,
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
    pub template_volume_tags: Tags,
    /// Set for a second try, once EC2 has refused the volumes' tags.
    pub skip_volume_tags: bool,
}

impl Launch {
    /// The instance's tags, except where the launch template has its own for volumes.
    /// `None` if the call has nothing to add to the template's.
    pub fn volume_tags(&self) -> Option<Tags> {
        let tags: Tags = self.tags.clone().into_iter().chain(self.template_volume_tags.clone()).collect();
        (!self.skip_volume_tags && tags != self.template_volume_tags).then_some(tags)
    }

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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wiring {
    /// A subnet and groups, given to the instance.
    #[default]
    Plain,
    NewInterface,
    ExistingInterfaces,
    /// The call says nothing, and the launch template decides.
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
