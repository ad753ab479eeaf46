//! The keys of an `[[instance]]` table, the attribute that each sets, and Ansible's keys that it lacks.

use std::{collections::BTreeMap, num::NonZeroU32, path::PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    State,
    aliases::{Image, InterfaceId},
    nested::{CpuOptions, MetadataOptions, Network, Placement, Tenancy, Volume, choices},
};
use crate::kinds::instance::{Attribute, MAX_INSTANCES};
use crate::model::Value;
use crate::store::request_file::{
    KeyError,
    ansible::{Lacking, NOT_NEEDED},
    values::{LaunchTemplate, TagTable, Texts},
};

/// What should be true of the instances that `name`, `instance_ids` and `filters` select.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct InstanceTable {
    /// Selects by the Name tag, exactly. A new instance gets that tag.
    pub(super) name: Option<String>,
    /// Selects by id.
    pub(super) instance_ids: Option<Texts>,
    /// Selects by EC2 filters, which must all hold. A list gives alternatives; * and ? are wildcards.
    #[serde(default)]
    pub(super) filters: BTreeMap<String, Texts>,
    /// The power state. `present`, the default, leaves it untouched.
    pub(super) state: Option<State>,
    /// Launch or terminate until this many match.
    #[schemars(range(max = MAX_INSTANCES))]
    pub(super) exact_count: Option<u32>,
    /// Launch this many on every run, and leave those that exist alone.
    #[schemars(range(max = MAX_INSTANCES))]
    pub(super) count: Option<u32>,
    /// Whether to wait until the last change of power state is complete. The default is true.
    pub(super) wait: Option<bool>,
    /// Seconds to wait for each step, in place of the config's time-outs.
    pub(super) wait_timeout: Option<NonZeroU32>,
    /// Changing it on a running instance needs the risk `downtime` allowed.
    pub(super) instance_type: Option<String>,
    /// Give `instance_type` to the stack or Auto Scaling group that owns the instance, so that it lasts.
    pub(super) through_owner: Option<bool>,
    /// Changes only while the instance is stopped, like the type.
    pub(super) ebs_optimized: Option<bool>,
    pub(super) termination_protection: Option<bool>,
    /// It blocks termination too.
    pub(super) stop_protection: Option<bool>,
    /// {n} in a value is the instance's number: each keeps its own, and a new one takes the lowest free.
    pub(super) tags: Option<TagTable>,
    /// Remove the tags that `tags` does not name. The default is false.
    pub(super) purge_tags: Option<bool>,
    /// Keys of tags to remove.
    pub(super) remove_tags: Option<Texts>,
    /// The whole set of security groups, by name or id.
    pub(super) security_groups: Option<Texts>,
    /// The one security group, by name or id.
    pub(super) security_group: Option<String>,
    /// An instance profile's name or ARN; empty for none.
    pub(super) iam_instance_profile: Option<String>,
    /// Another name for `iam_instance_profile`.
    pub(super) instance_role: Option<String>,
    /// CloudWatch metrics every minute, at a charge.
    pub(super) detailed_monitoring: Option<bool>,
    /// For burstable types.
    pub(super) cpu_credit_specification: Option<Credits>,
    /// What a shutdown from inside the instance does.
    pub(super) instance_initiated_shutdown_behavior: Option<ShutdownBehavior>,
    pub(super) metadata_options: Option<MetadataOptions>,
    pub(super) network: Option<Network>,
    /// Only at launch.
    pub(super) image_id: Option<String>,
    /// Only at launch. The table's other keys override the template.
    pub(super) launch_template: Option<LaunchTemplate>,
    /// Only at launch.
    pub(super) key_name: Option<String>,
    /// Only at launch. Left out, a subnet of the default VPC is used.
    pub(super) vpc_subnet_id: Option<String>,
    /// Only at launch.
    pub(super) availability_zone: Option<String>,
    /// Only at launch, unless `modify_volumes` is set.
    #[serde(default)]
    pub(super) volumes: Vec<Volume>,
    /// Also give existing volumes the type, size, IOPS and throughput in `volumes`. Growth needs the risk `volume-growth` allowed.
    pub(super) modify_volumes: Option<bool>,
    /// Take snapshots before a change of type, or before a volume is modified.
    pub(super) snapshot: Option<bool>,
    /// Only at launch.
    pub(super) cpu_options: Option<CpuOptions>,
    /// Only at launch.
    pub(super) placement: Option<Placement>,
    /// Only at launch. Plain text, not base64.
    pub(super) user_data: Option<String>,
    /// Only at launch. A file that is sent byte for byte as the user data.
    pub(super) user_data_file: Option<PathBuf>,
    /// Another name for `tags`.
    pub(super) resource_tags: Option<TagTable>,
    /// Another name for `vpc_subnet_id`.
    pub(super) subnet_id: Option<String>,
    /// Another name for `network.source_dest_check`.
    pub(super) source_dest_check: Option<bool>,
    /// Another name for `placement.tenancy`.
    pub(super) tenancy: Option<Tenancy>,
    /// Another name for `placement.group_name`.
    pub(super) placement_group: Option<String>,
    /// Another form of `image_id`.
    pub(super) image: Option<Image>,
    /// Another form of `network`: a list of that one table.
    #[schemars(length(max = 1))]
    pub(super) network_interfaces: Option<Vec<Network>>,
    /// Another form of `network.interfaces`.
    pub(super) network_interfaces_ids: Option<Vec<InterfaceId>>,
}

choices! {
    Credits { Standard "standard", Unlimited "unlimited" }
    ShutdownBehavior { Stop "stop", Terminate "terminate" }
}

impl InstanceTable {
    /// `None` if the table leaves it out.
    pub(super) fn attribute(&self, attribute: Attribute) -> Result<Option<Value>, KeyError> {
        let metadata = self.metadata_options.as_ref();
        Ok(match attribute {
            Attribute::SecurityGroups => self.groups()?,
            Attribute::Profile => self.profile()?,
            Attribute::SourceDestCheck => {
                self.network.as_ref().and_then(|it| it.source_dest_check).map(Value::Flag)
            }
            Attribute::Monitoring => self.detailed_monitoring.map(Value::Flag),
            Attribute::Credits => self.cpu_credit_specification.map(|it| Value::Text(it.word())),
            Attribute::HttpTokens => metadata.and_then(|it| Some(Value::Text(it.http_tokens?.word()))),
            Attribute::HttpEndpoint => metadata.and_then(|it| Some(Value::Text(it.http_endpoint?.word()))),
            Attribute::ShutdownBehavior => {
                self.instance_initiated_shutdown_behavior.map(|it| Value::Text(it.word()))
            }
            Attribute::HttpPutResponseHopLimit => self.hop_limit()?,
            Attribute::HttpProtocolIpv6 => {
                metadata.and_then(|it| Some(Value::Text(it.http_protocol_ipv6?.word())))
            }
            Attribute::InstanceMetadataTags => {
                metadata.and_then(|it| Some(Value::Text(it.instance_metadata_tags?.word())))
            }
        })
    }
}

const BY_TEMPLATE: &str = "set it in a launch template, and name that in launch_template";
const BY_INTERFACE: &str = "make the interface beforehand, and give its id in network.interfaces";
const INTERFACE_KEYS: &[&str] = &["description", "ipv6_addresses", "private_ip_addresses"];

pub const LACKING: Lacking = &[
    ("instance", &["hibernation_options", "license_specifications"], BY_TEMPLATE),
    ("instance", &["aap_callback", "tower_callback"], "put the callback's script in user_data"),
    ("instance", &["additional_info"], NOT_NEEDED),
    ("instance.image", &["kernel", "ramdisk"], BY_TEMPLATE),
    ("instance.placement", &["affinity", "host_resource_group_arn"], BY_TEMPLATE),
    ("instance.volumes", &["virtual_name", "no_device"], BY_TEMPLATE),
    ("instance.network", INTERFACE_KEYS, BY_INTERFACE),
    ("instance.network_interfaces", INTERFACE_KEYS, BY_INTERFACE),
];
