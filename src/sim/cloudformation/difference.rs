//! The resource changes between a stack and another template.

use std::collections::BTreeSet;

use super::{Pairs, compute::LAUNCH_PROPERTIES};
use crate::sim::{
    Fleet,
    fleet::{Built, GROUP, INSTANCE, LAUNCH_CONFIGURATION, Proposal, Resource},
};

/// Properties whose change replaces the resource, whatever its type.
const IMMUTABLE: [&str; 15] = [
    "AvailabilityZone",
    "BackupVaultName",
    "BucketName",
    "CidrBlock",
    "DBName",
    "Engine",
    "FifoQueue",
    "ImageId",
    "IndexId",
    "MasterUsername",
    "QueueName",
    "RoleName",
    "TableName",
    "TopicName",
    "VpcId",
];
const UNTAGGABLE: [&str; 2] = ["AWS::CloudFormation::WaitConditionHandle", "AWS::IAM::InstanceProfile"];

#[derive(Default)]
pub struct Change {
    pub before: Option<Resource>,
    pub after: Option<Resource>,
    pub properties: BTreeSet<String>,
    pub retagged: bool,
    pub nested: Vec<Change>,
    /// As it was, or as it will be if it is new.
    pub resource: Resource,
}

impl Change {
    pub fn touches(&self, property: &str) -> bool {
        self.before.is_none() || self.properties.contains(property)
    }

    pub fn verb(&self) -> &'static str {
        if self.before.is_some() { "UPDATE" } else { "CREATE" }
    }

    /// AWS cannot resolve the values of a property that holds free-form JSON.
    pub fn has_opaque_values(&self) -> bool {
        self.properties.contains("Configuration")
    }

    pub fn replaces(&self) -> bool {
        self.properties.iter().any(|property| self.recreation(property) == "Always")
    }

    pub fn recreation(&self, property: &str) -> &'static str {
        let kind = self.resource.kind.as_str();
        match property {
            _ if kind == LAUNCH_CONFIGURATION => "Always",
            "LaunchTemplate" if kind == INSTANCE => "Always",
            _ if kind == GROUP && LAUNCH_PROPERTIES.contains(&property) => "Conditionally",
            _ if IMMUTABLE.contains(&property) => "Always",
            "InstanceType" | "UserData" => "Conditionally",
            _ => "Never",
        }
    }
}

/// The changes as a change set lists them. Without `with_nested`, every nested stack is listed as modified.
pub fn listed(fleet: &Fleet, stack: Option<usize>, proposal: &Proposal, with_nested: bool) -> Vec<Change> {
    let mut all = changes(fleet, stack, &proposal.built, &proposal.tags);
    for resource in proposal.built.resources.iter().filter(|it| it.nested.is_some() && !with_nested) {
        if all.iter().all(|change| change.resource.logical_id != resource.logical_id) {
            let (before, after) = (Some(resource.clone()), Some(resource.clone()));
            all.push(Change { before, after, resource: resource.clone(), ..Change::default() });
        }
    }
    all
}

pub fn changes(fleet: &Fleet, stack: Option<usize>, built: &Built, tags: &Pairs) -> Vec<Change> {
    let stack = stack.map(|position| &fleet.stacks[position]);
    let old = stack.map_or(&[][..], |stack| &stack.record.built.resources);
    let change = |before: Option<&Resource>, after: Option<&Resource>| {
        let resource = before.or(after)?.clone();
        let (mut properties, mut retagged) = (BTreeSet::new(), false);
        if let (Some(before), Some(after)) = (before, after) {
            let keys = before.properties.keys().chain(after.properties.keys());
            let differs = |key: &&String| before.properties.get(*key) != after.properties.get(*key);
            properties = keys.filter(differs).cloned().collect();
            retagged =
                stack.is_some_and(|stack| stack.tags != *tags) && !UNTAGGABLE.contains(&after.kind.as_str());
        }
        let child = stack.and_then(|stack| fleet.child(&stack.name, &resource.logical_id));
        let inner = after.and_then(|it| it.nested.as_ref());
        let nested = inner.map(|inner| changes(fleet, child, inner, tags)).unwrap_or_default();
        let after = after.map(|it| Resource { physical_id: resource.physical_id.clone(), ..it.clone() });
        let differs =
            before.is_none() || after.is_none() || retagged || !properties.is_empty() || !nested.is_empty();
        differs.then(|| Change { before: before.cloned(), after, properties, retagged, nested, resource })
    };
    let old_version = |new: &Resource| old.iter().find(|it| it.logical_id == new.logical_id);
    let kept = built.resources.iter().filter_map(|new| change(old_version(new), Some(new)));
    let removed = old.iter().filter(|it| built.resource(&it.logical_id).is_none());
    kept.chain(removed.filter_map(|it| change(Some(it), None))).collect()
}
