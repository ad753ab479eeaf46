//! The table of a compute environment's settings.
//!
//! Values are normalised, so that equal values mean no change.

use crate::kinds::batch::Environment;
use crate::model::{Power, Value, ValueType};

pub type BatchEdit = std::collections::BTreeMap<BatchSetting, Value>;

/// In the order in which a diff lists them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::EnumIter)]
#[rustfmt::skip]
pub enum BatchSetting {
    State, Management, ResourceType, Min, Desired, Max, InstanceTypes, Strategy, Bid, Subnets, SecurityGroups,
    Image, KeyPair, LaunchTemplate, InstanceRole, ServiceRole, SpotFleetRole,
}

const STRATEGIES: &[&str] = &[
    "BEST_FIT",
    "BEST_FIT_PROGRESSIVE",
    "BEST_FIT_PROGRESSIVE_ORDERED",
    "SPOT_CAPACITY_OPTIMIZED",
    "SPOT_PRICE_CAPACITY_OPTIMIZED",
    "SPOT_CAPACITY_OPTIMIZED_PRIORITIZED",
];

impl BatchSetting {
    /// Its key in request files, in JSON and in the journal; its label; and its type.
    #[rustfmt::skip]
    fn row(self) -> (&'static str, &'static str, ValueType) {
        use ValueType::{Choice, Number, Text};
        let list = ValueType::List(&[',', ' ']);
        match self {
            Self::State => ("compute_environment_state", "Batch state", Choice(&["ENABLED", "DISABLED"])),
            Self::Management => ("type", "management", Choice(&["MANAGED", "UNMANAGED"])),
            Self::ResourceType => ("compute_resource_type", "resource type", Choice(&["EC2", "SPOT", "FARGATE", "FARGATE_SPOT"])),
            Self::Min => ("minv_cpus", "min vCPUs", Number),
            Self::Desired => ("desiredv_cpus", "desired vCPUs", Number),
            Self::Max => ("maxv_cpus", "max vCPUs", Number),
            Self::InstanceTypes => ("instance_types", "instance types", list),
            Self::Strategy => ("allocation_strategy", "allocation strategy", Choice(STRATEGIES)),
            Self::Bid => ("bid_percentage", "bid percentage", Number),
            Self::Subnets => ("subnets", "subnets", list),
            Self::SecurityGroups => ("security_group_ids", "security groups", list),
            Self::Image => ("image_id", "image", Text),
            Self::KeyPair => ("ec2_key_pair", "key pair", Text),
            Self::LaunchTemplate => ("launch_template", "launch template", Text),
            Self::InstanceRole => ("instance_role", "instance role", Text),
            Self::ServiceRole => ("service_role", "service role", Text),
            Self::SpotFleetRole => ("spot_iam_fleet_role", "Spot Fleet role", Text),
        }
    }

    pub fn name(self) -> &'static str {
        self.row().0
    }

    pub fn label(self) -> &'static str {
        self.row().1
    }

    pub fn value_type(self) -> ValueType {
        self.row().2
    }

    /// Empty for a setting that is not one of a few words.
    pub fn choices(self) -> &'static [&'static str] {
        if let ValueType::Choice(words) = self.value_type() { words } else { &[] }
    }

    /// Order is part of the value only for instance types under a `strategy` that goes by it.
    pub fn list(self, items: &[String], strategy: &str) -> Value {
        let mut seen = std::collections::BTreeSet::new();
        let mut items: Vec<_> = items.iter().filter(|item| seen.insert(*item)).collect();
        if self != Self::InstanceTypes
            || !(strategy.ends_with("ORDERED") || strategy.ends_with("PRIORITIZED"))
        {
            items.sort_unstable();
        }
        if items.is_empty() { Value::Absent } else { items.into_iter().collect() }
    }
}

impl Environment {
    /// The value of `Field::State`, which for an environment says whether it exists.
    pub fn presence(exists: bool) -> Value {
        if exists { "present" } else { "absent" }.into()
    }

    /// A start enables an environment, and a stop disables it.
    pub fn state_after(power: Power) -> Option<&'static str> {
        match power {
            Power::Start => Some("ENABLED"),
            Power::Stop => Some("DISABLED"),
            Power::Reboot | Power::Relocate | Power::Terminate => None,
        }
    }

    /// What Batch leaves out of its reply counts as the default that then applies.
    pub fn value(&self, setting: BatchSetting) -> Value {
        let it = &self.compute;
        let on_ec2 = matches!(self.type_name(), "EC2" | "SPOT");
        let strategy = it.strategy.as_deref().or(on_ec2.then_some("BEST_FIT"));
        let number = |number: Option<i64>| number.map_or(Value::Absent, Value::Number);
        let list = |items: &[String]| setting.list(items, strategy.unwrap_or_default());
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn order_counts_only_for_instance_types_under_an_ordered_strategy() {
        let items = ["r7i", "c7i", "r7i"].map(String::from);
        let list = |setting: BatchSetting, strategy| setting.list(&items, strategy).to_string();
        assert_eq!(list(BatchSetting::InstanceTypes, "BEST_FIT_PROGRESSIVE_ORDERED"), "r7i, c7i");
        assert_eq!(list(BatchSetting::InstanceTypes, "BEST_FIT_PROGRESSIVE"), "c7i, r7i");
        assert_eq!(list(BatchSetting::Subnets, "BEST_FIT_PROGRESSIVE_ORDERED"), "c7i, r7i");
    }
}
