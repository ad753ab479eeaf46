//! The settings of a compute environment as fields, and the writes that change them.
//!
//! Every value is text, in one spelling for each meaning, so that equal values mean no change.

use std::fmt;

use crate::kinds::batch::Environment;
use crate::model::{Field, Power, Value, Values};

macro_rules! settings {
    ($($variant:ident $name:literal $label:literal,)*) => {
        /// In the order in which a diff lists them.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum BatchSetting { $($variant,)* }

        impl BatchSetting {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// Its key in request files, in JSON and in the journal.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn label(self) -> &'static str {
                match self { $(Self::$variant => $label,)* }
            }
        }
    };
}

settings! {
    State "compute_environment_state" "Batch state",
    Management "type" "management",
    ResourceType "compute_resource_type" "resource type",
    Min "minv_cpus" "min vCPUs",
    Desired "desiredv_cpus" "desired vCPUs",
    Max "maxv_cpus" "max vCPUs",
    InstanceTypes "instance_types" "instance types",
    Strategy "allocation_strategy" "allocation strategy",
    Bid "bid_percentage" "bid percentage",
    Subnets "subnets" "subnets",
    SecurityGroups "security_group_ids" "security groups",
    Image "image_id" "image",
    KeyPair "ec2_key_pair" "key pair",
    LaunchTemplate "launch_template" "launch template",
    InstanceRole "instance_role" "instance role",
    ServiceRole "service_role" "service role",
    SpotFleetRole "spot_iam_fleet_role" "Spot Fleet role",
}

impl BatchSetting {
    /// Empty for a setting that is not one of a few words.
    pub fn choices(self) -> &'static [&'static str] {
        match self {
            Self::State => &["ENABLED", "DISABLED"],
            Self::Management => &["MANAGED", "UNMANAGED"],
            Self::ResourceType => &["EC2", "SPOT", "FARGATE", "FARGATE_SPOT"],
            Self::Strategy => &[
                "BEST_FIT",
                "BEST_FIT_PROGRESSIVE",
                "BEST_FIT_PROGRESSIVE_ORDERED",
                "SPOT_CAPACITY_OPTIMIZED",
                "SPOT_PRICE_CAPACITY_OPTIMIZED",
                "SPOT_CAPACITY_OPTIMIZED_PRIORITIZED",
            ],
            _ => &[],
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Min | Self::Desired | Self::Max | Self::Bid)
    }

    pub fn is_list(self) -> bool {
        matches!(self, Self::InstanceTypes | Self::Subnets | Self::SecurityGroups)
    }

    /// The items of a list, as typed or as spelled by [`Self::list`].
    pub fn items(text: &str) -> impl Iterator<Item = &str> {
        text.split(|letter: char| letter == ',' || letter.is_whitespace()).filter(|item| !item.is_empty())
    }

    /// Order is part of the value only for instance types under a `strategy` that goes by it.
    pub fn list<'a>(self, items: impl IntoIterator<Item = &'a str>, strategy: &str) -> Value {
        let mut seen = std::collections::BTreeSet::new();
        let mut items: Vec<_> = items.into_iter().filter(|item| seen.insert(*item)).collect();
        if self != Self::InstanceTypes
            || !(strategy.ends_with("ORDERED") || strategy.ends_with("PRIORITIZED"))
        {
            items.sort_unstable();
        }
        if items.is_empty() { Value::Absent } else { Value::Text(items.join(", ")) }
    }
}

impl Environment {
    /// The value of [`Field::State`], which for an environment says whether it exists.
    pub fn presence(exists: bool) -> Value {
        if exists { "present" } else { "absent" }.into()
    }

    /// A start enables an environment, and a stop disables it.
    pub fn state_after(power: Power) -> Option<&'static str> {
        match power {
            Power::Start => Some("ENABLED"),
            Power::Stop => Some("DISABLED"),
            Power::Reboot | Power::Terminate => None,
        }
    }

    /// What Batch leaves out of its reply counts as the default that then applies.
    pub fn value(&self, setting: BatchSetting) -> Value {
        let it = &self.compute;
        let on_ec2 = matches!(self.type_name(), "EC2" | "SPOT");
        let strategy = it.strategy.as_deref().or(on_ec2.then_some("BEST_FIT"));
        let number = |number: Option<i64>| number.map(|number| number.to_string()).as_ref().into();
        let list =
            |items: &[String]| setting.list(items.iter().map(String::as_str), strategy.unwrap_or_default());
        match setting {
            BatchSetting::State => self.state.as_str().into(),
            BatchSetting::Management => self.management.as_str().into(),
            BatchSetting::ResourceType => it.resource_type.as_ref().into(),
            BatchSetting::Min => number(it.min.or(on_ec2.then_some(0))),
            BatchSetting::Desired => number(it.desired.or(on_ec2.then_some(0))),
            BatchSetting::Max => number(it.max),
            BatchSetting::InstanceTypes => list(&it.instance_types),
            BatchSetting::Strategy => strategy.map_or(Value::Absent, Value::from),
            BatchSetting::Bid => number(it.bid_percentage.filter(|bid| *bid > 0).or(on_ec2.then_some(100))),
            BatchSetting::Subnets => list(&it.subnets),
            BatchSetting::SecurityGroups => list(&it.security_groups),
            BatchSetting::Image => it.image.as_ref().into(),
            BatchSetting::KeyPair => it.key_pair.as_ref().into(),
            BatchSetting::LaunchTemplate => {
                it.launch_template.as_ref().map(ToString::to_string).as_ref().into()
            }
            BatchSetting::InstanceRole => it.instance_role.as_ref().into(),
            BatchSetting::ServiceRole => self.service_role.as_ref().into(),
            BatchSetting::SpotFleetRole => it.spot_fleet_role.as_ref().into(),
        }
    }
}
