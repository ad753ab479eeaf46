//! The table of an instance's settings that change while it runs, and an edit of them.
//!
//! A new setting is a variant and a row here. The compiler then asks for its calls in
//! `aws/services/ec2/attributes.rs`, and for its key in `store/request_file/instance/table.rs`.
#![deny(clippy::wildcard_enum_match_arm)]

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::kinds::instance::{Instance, SecurityGroup};
use crate::model::{Value, ValueType, Values};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct InstanceEdit {
    pub instance_type: Option<String>,
    pub ebs_optimized: Option<bool>,
    pub attributes: BTreeMap<Attribute, Value>,
    /// Whether each of these network interfaces is to be attached.
    pub interfaces: BTreeMap<String, bool>,
    /// The fields that only an undo asks for, such as a target's registration.
    pub restored: Values,
    /// Gives the new type to the stack or Auto Scaling group that owns the instance, so that it lasts.
    pub through_owner: bool,
    /// Why the advice proposed this, for the diff.
    pub reasons: Vec<String>,
    /// Fields of volumes. A device may be named by [`super::ROOT_DEVICE`], or without its `/dev/`.
    pub volumes: Values,
    /// Takes snapshots first, if the instance is resized or a volume is modified.
    pub snapshot: bool,
}

impl InstanceEdit {
    pub fn resize(to: impl Into<String>) -> Self {
        Self { instance_type: Some(to.into()), ..Self::default() }
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, strum::EnumIter,
)]
#[serde(rename_all = "snake_case")]
pub enum Attribute {
    SecurityGroups,
    Profile,
    SourceDestCheck,
    Monitoring,
    Credits,
    HttpTokens,
    HttpEndpoint,
    HttpPutResponseHopLimit,
    HttpProtocolIpv6,
    InstanceMetadataTags,
    ShutdownBehavior,
}

pub struct AttributeRow {
    /// Its key in a request file, which is also its name in JSON and the journal.
    pub key: &'static str,
    pub label: &'static str,
    pub value_type: ValueType,
    pub source: AttributeSource,
    pub at_launch: AtLaunch,
}

/// Where its present value comes from.
pub enum AttributeSource {
    /// DescribeInstances, by way of [`Instance::attributes`].
    Listing,
    /// Other members of the instance.
    Derived(fn(&Instance) -> Value),
    SeparateRead,
}

/// How a new instance gets it.
#[derive(PartialEq)]
pub enum AtLaunch {
    /// As a member of [`super::Launch`].
    InRunInstances,
    /// By a step after the launch.
    Afterwards,
}

impl Attribute {
    #[rustfmt::skip]
    pub fn row(self) -> AttributeRow {
        use self::{AtLaunch::*, AttributeSource::*};
        use ValueType::*;
        let switch = Choice(&["enabled", "disabled"]);
        let groups = Derived(|it| groups_value(&it.security_groups));
        let profile = Derived(|it| it.profile_arn.as_deref().map_or(Value::Absent, |arn| profile_name(arn).into()));
        let (key, label, value_type, source, at_launch) = match self {
            Self::SecurityGroups => ("security_groups", "security groups", List(&[',']), groups, InRunInstances),
            Self::Profile => ("iam_instance_profile", "instance profile", Text, profile, InRunInstances),
            Self::SourceDestCheck => ("network.source_dest_check", "source/dest check", Flag, Listing, Afterwards),
            Self::Monitoring => ("detailed_monitoring", "detailed monitoring", Flag, Listing, InRunInstances),
            Self::Credits => ("cpu_credit_specification", "CPU credits", Choice(&["standard", "unlimited"]), SeparateRead, InRunInstances),
            Self::HttpTokens => ("metadata_options.http_tokens", "IMDSv2", Choice(&["required", "optional"]), Listing, InRunInstances),
            Self::HttpEndpoint => ("metadata_options.http_endpoint", "metadata service", switch, Listing, InRunInstances),
            Self::HttpPutResponseHopLimit => ("metadata_options.http_put_response_hop_limit", "metadata hop limit", Number, Listing, InRunInstances),
            Self::HttpProtocolIpv6 => ("metadata_options.http_protocol_ipv6", "metadata over IPv6", switch, Listing, InRunInstances),
            Self::InstanceMetadataTags => ("metadata_options.instance_metadata_tags", "tags in metadata", switch, Listing, InRunInstances),
            Self::ShutdownBehavior => ("instance_initiated_shutdown_behavior", "shutdown behaviour", Choice(&["stop", "terminate"]), SeparateRead, Afterwards),
        };
        AttributeRow { key, label, value_type, source, at_launch }
    }

    pub fn is_metadata(self) -> bool {
        self.row().key.starts_with("metadata_options.")
    }
}

/// The name in an instance profile's ARN. A name is unique in its account, whatever its path.
pub fn profile_name(name_or_arn: &str) -> &str {
    name_or_arn.rsplit('/').next().unwrap_or_default()
}

/// The groups' names, sorted. A name with a comma would be stored as two, so the group's id is used.
pub fn groups_value<'a>(groups: impl IntoIterator<Item = &'a SecurityGroup>) -> Value {
    let label = |group: &'a SecurityGroup| {
        if group.name.is_empty() || group.name.contains(',') { &*group.id } else { &*group.name }
    };
    groups.into_iter().map(label).collect::<BTreeSet<_>>().into_iter().collect()
}

/// The names and ids in a value of [`Attribute::SecurityGroups`].
pub fn group_names(value: &Value) -> Vec<&str> {
    value.items().iter().map(String::as_str).collect()
}
