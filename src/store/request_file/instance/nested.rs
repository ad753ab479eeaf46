//! The tables and the choices inside an `[[instance]]` table.

use std::{net::Ipv4Addr, num::NonZeroU16};

use schemars::JsonSchema;
use serde::Deserialize;

use crate::store::request_file::values::Texts;

macro_rules! choices {
    ($($name:ident { $($variant:ident $word:literal),* })*) => {$(
        #[derive(Clone, Copy, Deserialize, JsonSchema)]
        pub enum $name { $(#[serde(rename = $word)] $variant),* }

        impl $name {
            pub fn word(self) -> String {
                match self { $(Self::$variant => $word.to_owned()),* }
            }
        }
    )*};
}
pub(super) use choices;

choices! {
    Switch { Enabled "enabled", Disabled "disabled" }
    Tokens { Optional "optional", Required "required" }
    Tenancy { Default "default", Dedicated "dedicated", Host "host" }
    VolumeType { Gp3 "gp3", Gp2 "gp2", Io1 "io1", Io2 "io2", St1 "st1", Sc1 "sc1", Standard "standard" }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Network {
    /// Only at launch. Left out, the subnet decides.
    pub assign_public_ip: Option<bool>,
    /// Only at launch, and for one instance.
    pub private_ip_address: Option<Ipv4Addr>,
    /// Off for an instance that routes traffic for others.
    pub source_dest_check: Option<bool>,
    /// Ids of existing network interfaces to attach. At launch the first is the primary one.
    pub interfaces: Option<Texts>,
    /// Ids of network interfaces to detach.
    pub detach_interfaces: Option<Texts>,
    /// Another name for `vpc_subnet_id` beside this table.
    pub subnet_id: Option<String>,
    /// Another name for `security_groups` beside this table.
    pub groups: Option<Texts>,
    /// Only 0: this table describes the primary interface.
    pub device_index: Option<u32>,
    /// Only true: the interface that a launch makes ends with its instance.
    pub delete_on_termination: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct MetadataOptions {
    /// `required` allows only IMDSv2.
    pub http_tokens: Option<Tokens>,
    pub http_endpoint: Option<Switch>,
    #[schemars(range(min = 1, max = 64))]
    pub http_put_response_hop_limit: Option<u32>,
    pub http_protocol_ipv6: Option<Switch>,
    pub instance_metadata_tags: Option<Switch>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Volume {
    /// Such as /dev/sdf. The image's root device changes the root volume.
    pub device_name: String,
    pub ebs: Ebs,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Ebs {
    pub volume_type: Option<VolumeType>,
    /// In GiB.
    #[schemars(range(min = 1))]
    pub volume_size: Option<i32>,
    #[schemars(range(min = 1))]
    pub iops: Option<i32>,
    /// In MiB/s, for gp3.
    #[schemars(range(min = 1))]
    pub throughput: Option<i32>,
    pub encrypted: Option<bool>,
    pub kms_key_id: Option<String>,
    pub snapshot_id: Option<String>,
    pub delete_on_termination: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CpuOptions {
    pub core_count: NonZeroU16,
    pub threads_per_core: NonZeroU16,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Placement {
    /// A placement group.
    pub group_name: Option<String>,
    pub partition_number: Option<NonZeroU16>,
    pub tenancy: Option<Tenancy>,
    pub host_id: Option<String>,
    /// The same as `availability_zone` beside this table.
    pub availability_zone: Option<String>,
}
