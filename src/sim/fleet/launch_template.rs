//! Launch templates and their versions.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{CpuOptions, Fleet, Stale, derived_id};
use crate::sim::clock::after_millis;

/// One version of a template. Its number is its place among those of the same name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LaunchTemplate {
    pub name: String,
    pub image: Option<String>,
    #[serde(rename = "type")]
    pub instance_type: Option<String>,
    /// Puts a network interface in the template, in this subnet and with these groups.
    pub subnet: Option<String>,
    pub security_groups: Vec<String>,
    /// An existing interface, in place of a new one in `subnet`.
    pub interface: Option<String>,
    /// A zone, which the template holds by its id.
    pub zone: Option<String>,
    pub placement_group: Option<String>,
    /// Security groups outside any interface, which the template holds by id.
    pub groups_by_id: Vec<String>,
    /// The same, held by name.
    pub groups_by_name: Vec<String>,
    pub metadata_tags: bool,
    pub tags: BTreeMap<String, String>,
    pub volume_tags: BTreeMap<String, String>,
    /// Makes this the default version. Otherwise the first is.
    pub default: bool,
    pub description: Option<String>,
    pub block_devices: Vec<BlockDevice>,
    pub cpu_options: Option<CpuOptions>,
    /// `standard` or `unlimited`.
    pub credits: Option<String>,
    /// In place of a type.
    pub requirements: Option<Requirements>,
    /// In base64.
    pub user_data: Option<String>,
    /// A deleted version keeps its place, since its number is never used again.
    pub deleted: bool,
    /// The token of the call that made it, and a hash of that call's parameters.
    pub client_token: Option<(String, u64)>,
}

impl LaunchTemplate {
    pub(in crate::sim) fn id(&self) -> String {
        derived_id("lt", &self.name, 0)
    }

    pub(in crate::sim) fn has_interface(&self) -> bool {
        self.subnet.is_some() || self.interface.is_some()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BlockDevice {
    pub device: String,
    pub snapshot: Option<String>,
    pub size: Option<u32>,
    #[serde(rename = "type")]
    pub volume_type: Option<String>,
    pub iops: Option<u32>,
    pub throughput: Option<u32>,
    pub encrypted: Option<bool>,
    pub kms_key: Option<String>,
    pub delete_on_termination: Option<bool>,
    /// Such as `ephemeral0`, for instance store.
    pub virtual_name: Option<String>,
    /// Leaves out a device that the image has.
    pub no_device: bool,
}

/// The least that a type must have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Requirements {
    pub vcpus: u32,
    pub memory_mib: u32,
}

/// The versions that one template still has, oldest first, each with its number.
pub struct Versions<'a>(pub Vec<(usize, &'a LaunchTemplate)>);

impl<'a> Versions<'a> {
    pub(in crate::sim) fn of(all: &'a [LaunchTemplate], name: &str) -> Versions<'a> {
        Versions((1..).zip(all.iter().filter(|it| it.name == name)).filter(|(_, it)| !it.deleted).collect())
    }

    /// `version` is a number, `$Latest` or `$Default`.
    pub fn get(&self, version: &str) -> Option<(usize, &'a LaunchTemplate)> {
        let found = match version {
            "$Default" => self.0.iter().find(|(_, it)| it.default).or(self.0.first()),
            "$Latest" => self.0.last(),
            number => self.0.iter().find(|it| number.parse() == Ok(it.0)),
        };
        found.copied()
    }

    pub fn is_default(&self, number: usize) -> bool {
        self.get("$Default").is_some_and(|it| it.0 == number)
    }
}

impl Fleet {
    pub fn template_versions(&self, name: &str) -> Versions<'_> {
        Versions::of(&self.parts.launch_templates, name)
    }

    /// The templates as reads show them, lagging behind writes.
    pub(in crate::sim) fn visible_templates(&self) -> &[LaunchTemplate] {
        self.stale_templates.first().map_or(&self.parts.launch_templates, |view| &view.value)
    }

    /// Returns the templates for a write, and keeps their old state for lagging reads.
    pub(in crate::sim) fn write_templates(&mut self, now: Timestamp) -> &mut Vec<LaunchTemplate> {
        if self.timing.read_lag > 0 {
            let until = after_millis(now, self.timing.read_lag);
            self.stale_templates.push(Stale { until, value: self.parts.launch_templates.clone() });
        }
        &mut self.parts.launch_templates
    }
}
