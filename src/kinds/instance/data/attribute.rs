//! The settings of an instance that change in place, and the writes that change them.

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

/// One write to a setting. `interface` is the primary one, named only where there are several.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Adjustment {
    Groups { interface: Option<String>, groups: Vec<SecurityGroup> },
    SourceDestCheck { interface: Option<String>, on: bool },
    Profile(Option<String>),
    Monitoring(bool),
    Credits(String),
    Metadata(Attribute, String),
    Attach { interface: String, device_index: i32 },
    Detach { interface: String },
}

impl Adjustment {
    /// What a read shows once it has taken effect.
    pub fn outcome(&self) -> (Field, Value) {
        let (attribute, value) = match self {
            Self::Attach { interface, .. } => return (Field::Interface(interface.clone()), true.into()),
            Self::Detach { interface } => return (Field::Interface(interface.clone()), false.into()),
            Self::Groups { groups, .. } => (Attribute::SecurityGroups, groups_value(groups)),
            Self::SourceDestCheck { on, .. } => (Attribute::SourceDestCheck, (*on).into()),
            Self::Profile(name) => (Attribute::Profile, name.as_ref().into()),
            Self::Monitoring(on) => (Attribute::Monitoring, (*on).into()),
            Self::Credits(mode) => (Attribute::Credits, mode.as_str().into()),
            Self::Metadata(option, text) => (*option, text.as_str().into()),
        };
        (Field::Attribute(attribute), value)
    }
}

impl fmt::Display for Adjustment {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, self.outcome()) {
            (Self::Attach { interface, .. }, _) => write!(out, "attach {interface}"),
            (Self::Detach { interface }, _) => write!(out, "detach {interface}"),
            (_, (field, Value::Flag(on))) => write!(out, "turn {field} {}", if on { "on" } else { "off" }),
            (_, (field, Value::Absent)) => write!(out, "remove {field}"),
            (_, (field, _)) => write!(out, "set {field}"),
        }
    }
}
