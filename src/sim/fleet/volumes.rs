//! An instance's volumes as they change over time, and their snapshots.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Disk, Instance, instance::Volume};
use crate::sim::Sim;

/// An entry of an instance's `disks`, which describe its volumes in order, the root first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DiskSpec {
    pub size: Option<u32>,
    #[serde(rename = "type")]
    pub volume_type: Option<String>,
    pub iops: Option<u32>,
    pub throughput: Option<u32>,
    /// It is attached to an instance outside the fleet as well.
    pub shared: bool,
    /// A modification is accepted, and then fails.
    pub modification_fails: bool,
    /// A snapshot is accepted, and then fails.
    pub snapshot_fails: bool,
}

impl DiskSpec {
    pub(super) fn over(&self, usual: Disk) -> Disk {
        let volume_type = self.volume_type.as_ref().unwrap_or(&usual.volume_type);
        usual.with(volume_type, self.size.unwrap_or(usual.size), self.iops, self.throughput)
    }
}

impl Disk {
    /// A speed that is left out is the type's default, whatever the volume had before.
    pub(in crate::sim) fn with(
        &self,
        volume_type: &str,
        size: u32,
        iops: Option<u32>,
        throughput: Option<u32>,
    ) -> Disk {
        let iops = match volume_type {
            "gp2" => size.saturating_mul(3).clamp(100, 16_000),
            _ => iops.unwrap_or(3000),
        };
        let throughput = (volume_type == "gp3").then(|| throughput.unwrap_or(125));
        Disk { volume_type: volume_type.to_owned(), size, iops, throughput, ..self.clone() }
    }

    /// Disks that spin show none.
    pub(in crate::sim) fn shown_iops(&self) -> Option<u32> {
        self.volume_type.starts_with(['g', 'i']).then_some(self.iops)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Modification {
    pub volume_id: String,
    pub original: Disk,
    pub target: Disk,
    pub started: Timestamp,
    /// When it stops `modifying`, and when it stops `optimizing`.
    pub usable: Timestamp,
    pub completed: Timestamp,
    pub fails: bool,
}

impl Modification {
    pub(in crate::sim) fn state(&self, now: Timestamp) -> &'static str {
        match () {
            () if now < self.usable => "modifying",
            () if self.fails => "failed",
            () if now < self.completed => "optimizing",
            () => "completed",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Snapshot {
    pub id: String,
    pub volume_id: String,
    /// The volume at that moment.
    pub disk: Disk,
    pub description: String,
    pub tags: BTreeMap<String, String>,
    pub started: Timestamp,
    pub completed: Timestamp,
    pub fails: bool,
}

impl Instance {
    /// A volume shows its target from the start of a modification, while that cannot be used yet.
    pub(in crate::sim) fn volumes_at(&self, now: Timestamp) -> impl Iterator<Item = Volume> {
        self.attached_volumes().map(move |volume| match self.latest_modification(&volume.id) {
            Some(it) if it.state(now) == "failed" => Volume { disk: it.original.clone(), ..volume },
            Some(it) => Volume { disk: it.target.clone(), ..volume },
            None => volume,
        })
    }

    pub(in crate::sim) fn latest_modification(&self, volume_id: &str) -> Option<&Modification> {
        self.modifications.iter().rfind(|it| it.volume_id == volume_id)
    }
}

impl Sim {
    /// The instance's volumes as they are now, the root first.
    pub fn disks(&self, name_or_id: &str) -> Vec<Disk> {
        let disks = |it: Instance| it.volumes_at(self.clock.now()).map(|volume| volume.disk).collect();
        self.instance(name_or_id).map(disks).unwrap_or_default()
    }
}
