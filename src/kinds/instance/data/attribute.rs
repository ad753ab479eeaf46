//! The table of the settings that change while an instance runs.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::kinds::instance::{Instance, SecurityGroup};
use crate::model::{Field, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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
}

impl Attribute {
    pub const ALL: [Self; 10] = [
        Self::SecurityGroups,
        Self::Profile,
        Self::SourceDestCheck,
        Self::Monitoring,
        Self::Credits,
        Self::HttpTokens,
        Self::HttpEndpoint,
        Self::HttpPutResponseHopLimit,
        Self::HttpProtocolIpv6,
        Self::InstanceMetadataTags,
    ];

    /// Its key in a request file, which is also its name in JSON and the journal, and its label.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::SecurityGroups => ("security_groups", "security groups"),
            Self::Profile => ("iam_instance_profile", "instance profile"),
            Self::SourceDestCheck => ("network.source_dest_check", "source/dest check"),
            Self::Monitoring => ("detailed_monitoring", "detailed monitoring"),
            Self::Credits => ("cpu_credit_specification", "CPU credits"),
            Self::HttpTokens => ("metadata_options.http_tokens", "metadata tokens"),
            Self::HttpEndpoint => ("metadata_options.http_endpoint", "metadata service"),
            Self::HttpPutResponseHopLimit => {
                ("metadata_options.http_put_response_hop_limit", "metadata hop limit")
            }
            Self::HttpProtocolIpv6 => ("metadata_options.http_protocol_ipv6", "metadata over IPv6"),
            Self::InstanceMetadataTags => ("metadata_options.instance_metadata_tags", "tags in metadata"),
        }
    }

    pub fn key(self) -> &'static str {
        self.names().0
    }

    pub fn label(self) -> &'static str {
        self.names().1
    }

    pub fn is_metadata(self) -> bool {
        self.key().starts_with("metadata_options.")
    }

    /// What DescribeInstances shows of it, which is nothing of the credits.
    pub(crate) fn of(self, instance: &Instance) -> Value {
        let flag = |on: Option<bool>| on.map_or(Value::Absent, Value::Flag);
        match self {
            Self::SecurityGroups => groups_value(&instance.security_groups),
            Self::Profile => {
                instance.profile_arn.as_deref().map_or(Value::Absent, |arn| profile_name(arn).into())
            }
            Self::SourceDestCheck => flag(instance.source_dest_check),
            Self::Monitoring => flag(instance.detailed_monitoring),
            _ => instance.metadata_option(self).into(),
        }
    }
}

/// The name in an instance profile's ARN. A name is unique in its account, whatever its path.
pub fn profile_name(name_or_arn: &str) -> &str {
    name_or_arn.rsplit('/').next().unwrap_or_default()
}

/// Groups as one value: their names in order, parted by commas. A name that holds a comma could not
/// be told from two, so its id stands in for it.
pub fn groups_value<'a>(groups: impl IntoIterator<Item = &'a SecurityGroup>) -> Value {
    let label = |group: &'a SecurityGroup| {
        if group.name.is_empty() || group.name.contains(',') { &*group.id } else { &*group.name }
    };
    let labels: std::collections::BTreeSet<_> = groups.into_iter().map(label).collect();
    Value::Text(Vec::from_iter(labels).join(", "))
}

/// The names and ids in a value of [`Attribute::SecurityGroups`].
pub fn group_names(value: &Value) -> Vec<&str> {
    value.text().unwrap_or_default().split(',').map(str::trim).filter(|name| !name.is_empty()).collect()
}
