//! An Auto Scaling group as a fleet file describes it, and who its members are.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Fleet, Instance, LaunchTemplate, Stale, State};
use crate::sim::clock::{after, after_millis};

pub const PENDING: &str = "Pending";
pub const IN_SERVICE: &str = "InService";
pub const ENTERING_STANDBY: &str = "EnteringStandby";
pub const STANDBY: &str = "Standby";
pub const TERMINATING: &str = "Terminating";

/// A `[[scaling_group]]` table. Its members are the instances that name it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ScalingGroup {
    pub name: String,
    pub min: u32,
    /// 100 by default.
    pub max: u32,
    /// If it is left out, the simulator sets it to the number of members in service.
    pub desired: Option<u32>,
    /// By name. Members in service start out registered, whether or not the target group lists them.
    pub target_groups: Vec<String>,
    pub health_check: HealthCheck,
    /// For this many seconds after a member enters service, its targets' health is ignored.
    pub grace: u32,
    /// Such as `Launch`, `Terminate`, `HealthCheck`, `ReplaceUnhealthy` or `AddToLoadBalancer`.
    pub suspended: Vec<String>,
    /// By name. A group without one has a launch configuration.
    pub launch_template: Option<String>,
    /// A number, `$Latest` or, by default, `$Default`.
    pub version: String,
    /// By default named like the group.
    pub launch_configuration: Option<String>,
    /// The types of a mixed instances policy, which take the place of the template's.
    pub overrides: Vec<String>,
    /// For some of those types, the name and the version of a template of their own.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub override_templates: BTreeMap<String, (String, String)>,
    pub tags: BTreeMap<String, String>,
    /// How many members it has found unhealthy, and terminated. The simulator sets this and the rest.
    pub replaced: u32,
    /// Only its members name it. Such a group neither launches nor terminates.
    pub implied: bool,
    pub created: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum HealthCheck {
    Ec2,
    Elb,
}

impl Default for ScalingGroup {
    fn default() -> ScalingGroup {
        ScalingGroup {
            name: String::new(),
            min: 0,
            max: 100,
            desired: None,
            target_groups: Vec::new(),
            health_check: HealthCheck::Ec2,
            grace: 0,
            suspended: Vec::new(),
            launch_template: None,
            version: "$Default".into(),
            launch_configuration: None,
            overrides: Vec::new(),
            override_templates: BTreeMap::new(),
            tags: BTreeMap::new(),
            replaced: 0,
            implied: false,
            created: None,
        }
    }
}

impl ScalingGroup {
    pub fn desired_capacity(&self) -> u32 {
        self.desired.unwrap_or(self.min)
    }

    pub(in crate::sim) fn suspends(&self, process: &str) -> bool {
        self.suspended.iter().any(|it| it == process)
    }

    pub(super) fn grace_end(&self, member: &Instance) -> Timestamp {
        let entered = member.lifecycle.scaling_since.unwrap_or(member.lifecycle.created);
        after(entered, Duration::from_secs(self.grace.into()))
    }
}

impl Instance {
    /// Its lifecycle state in its Auto Scaling group.
    pub fn group_state(&self) -> &str {
        self.scaling_state.as_deref().unwrap_or(IN_SERVICE)
    }

    pub(in crate::sim) fn is_member_of(&self, group: &str) -> bool {
        self.auto_scaling_group.as_deref() == Some(group) && self.state != State::Terminated
    }

    pub(super) fn counts_as_capacity(&self) -> bool {
        self.group_state() == IN_SERVICE || self.group_state().starts_with(PENDING)
    }
}

impl Fleet {
    /// The group's table, or the plain group that its members imply.
    pub fn scaling_group(&self, name: &str) -> Option<ScalingGroup> {
        self.scaling_groups.iter().find(|it| it.name == name).cloned().or_else(|| {
            Some(ScalingGroup {
                name: name.to_owned(),
                created: Some(self.members(name).map(|it| it.lifecycle.created).min()?),
                max: self.members(name).count() as u32,
                desired: Some(self.capacity(name)),
                implied: true,
                ..ScalingGroup::default()
            })
        })
    }

    /// The groups as reads show them, lagging behind writes.
    pub(in crate::sim) fn visible_groups(&self) -> Vec<ScalingGroup> {
        let implied = self.instances.iter().filter_map(|it| it.auto_scaling_group.as_ref());
        let names: BTreeSet<_> = self.scaling_groups.iter().map(|it| &it.name).chain(implied).collect();
        let stale = |name| self.stale_groups.iter().map(|view| &view.value).find(|it| it.name == name);
        names
            .into_iter()
            .filter_map(|it| stale(it.as_str()).cloned().or_else(|| self.scaling_group(it)))
            .collect()
    }

    /// Stores a changed group, and keeps its old state for lagging reads.
    pub(in crate::sim) fn write_group(&mut self, group: ScalingGroup, now: Timestamp) {
        if let Some(value) = self.scaling_group(&group.name).filter(|_| self.timing.read_lag > 0) {
            self.stale_groups.push(Stale { until: after_millis(now, self.timing.read_lag), value });
        }
        match self.scaling_groups.iter_mut().find(|it| it.name == group.name) {
            Some(stored) => *stored = group,
            None => self.scaling_groups.push(group),
        }
    }

    pub(in crate::sim) fn members<'a>(&'a self, group: &'a str) -> impl Iterator<Item = &'a Instance> {
        self.instances.iter().filter(move |it| it.is_member_of(group))
    }

    /// The members that are in service, or on their way there.
    pub(super) fn capacity(&self, group: &str) -> u32 {
        self.members(group).filter(|it| it.counts_as_capacity()).count() as u32
    }

    /// The number and the contents of the version that the group would launch now.
    pub fn group_template(&self, group: &ScalingGroup) -> Option<(usize, &LaunchTemplate)> {
        self.template_versions(group.launch_template.as_ref()?).get(&group.version)
    }

    pub(super) fn check_group(&self, group: &ScalingGroup) -> Result<(), String> {
        let name = &group.name;
        let is_known = |name: &&String| self.target_groups.iter().any(|it| it.name == **name);
        if let Some(missing) = group.target_groups.iter().find(|name| !is_known(name)) {
            return Err(format!("the target group {missing} of {name} does not exist"));
        }
        if group.launch_template.is_some() && self.group_template(group).is_none() {
            return Err(format!("the launch template of {name} has no version {}", group.version));
        }
        let desired = group.desired.unwrap_or_else(|| self.capacity(name).max(group.min));
        if !(group.min..=group.max).contains(&desired) {
            return Err(format!("the desired capacity of {name} is not between its min and max"));
        }
        Ok(())
    }
}
