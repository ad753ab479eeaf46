//! Snapshots before a resize or a modification: which to take, and how a run finds its own.

use std::time::Duration;

use super::modifications;
use crate::kinds::{
    Watch,
    common::evidence::{Sighting, Trust},
    instance::{Attachment, Instance, InstanceAction, Snapshot, SnapshotSet, TakenSnapshot},
};
use crate::model::{
    Action, AwsError, Change, ChangeLog, Code, Finding, Known, Lookup, ResourceKey, Role, Step,
};

/// The most data volumes that one call can leave out.
const MAX_EXCLUDED: usize = 40;

/// Puts the snapshots before every other step, so that a refusal costs no downtime. A resize takes
/// all the volumes, and a modification only its own.
pub(in crate::kinds::instance) fn plan(change: &mut Change, instance: &Instance) {
    if !change.edit.instance.snapshot || !can_precede(change) {
        return;
    }
    let resizes = change.steps.iter().any(|step| step.action.needs_outage());
    let is_root = |it: &Attachment| instance.root_device.as_ref() == Some(&it.device);
    let (mut taken, left): (Vec<_>, Vec<_>) = instance
        .volumes
        .iter()
        .partition(|it| resizes || modifications(change).any(|own| own.device == it.device));
    let (root, mut data): (Vec<_>, Vec<_>) = left.into_iter().partition(|it| is_root(it));
    data.sort_by_key(|it| &it.device);
    taken.extend(data.split_off(data.len().min(MAX_EXCLUDED)));
    taken.sort_by_key(|it| (!is_root(it), &it.device));
    if taken.is_empty() {
        let finding = Code::Unsupported.blocker("it has no EBS volume to take a snapshot of");
        return change.report(finding.remedy("leave the snapshots out"));
    }
    let set = SnapshotSet {
        volumes: taken.iter().map(|it| (it.device.clone(), it.volume_id.clone())).collect(),
        excludes_root: !root.is_empty(),
        excluded: data.iter().map(|it| it.volume_id.clone()).collect(),
    };
    // A rollback keeps them: that is when they may be needed.
    change.steps.insert(0, Step::one_way(InstanceAction::Snapshot(set.into())).marked(Role::Reversible));
}

/// Whether the change is one that snapshots can be asked for.
pub fn can_precede(change: &Change) -> bool {
    change.steps.iter().any(|step| step.action.needs_outage()) || modifications(change).next().is_some()
}

pub(in crate::kinds::instance) struct SnapshotWatch {
    pub key: ResourceKey,
    pub set: SnapshotSet,
    pub run: String,
}

impl Watch for SnapshotWatch {
    /// A snapshot holds the volume as it was at the call, so there is no need to wait for its upload.
    fn judge<'a>(&mut self, lookup: &Lookup<'a>, waited: Duration) -> Known<'a, Sighting> {
        lookup.snapshots(&self.key, &self.run).map(|found| {
            let is_missing = |(_, id): &(_, String)| found.iter().all(|it| it.volume_id != *id);
            match failure(found) {
                Some(cause) => Sighting::broken(cause, Trust::Fresh),
                None if self.set.volumes.iter().any(is_missing) => {
                    Sighting::not_shown(waited, "AWS accepted it, but does not show the snapshots".into())
                }
                None => Sighting::done(),
            }
        })
    }

    fn shows_write<'a>(&self, lookup: &Lookup<'a>, _: bool) -> Known<'a, bool> {
        self.is_sent(lookup)
    }

    fn is_sent<'a>(&self, lookup: &Lookup<'a>) -> Known<'a, bool> {
        lookup.snapshots(&self.key, &self.run).map(|found| !found.is_empty())
    }
}

fn failure(found: &[Snapshot]) -> Option<String> {
    found.iter().find_map(|it| Some(format!("snapshot {} failed ({})", it.id, it.failure.as_ref()?)))
}

/// The snapshots that the run has taken for a change, and a warning if one has failed since.
pub fn taken_snapshots<'a>(
    key: &ResourceKey,
    log: &ChangeLog,
    run: &str,
    lookup: &Lookup<'a>,
) -> Known<'a, (Vec<TakenSnapshot>, Option<Finding>)> {
    let Some(set) = log.steps.iter().find_map(|step| step.action.of_instance()?.of_snapshots()) else {
        return Known::Is(Default::default());
    };
    lookup.snapshots(key, run).map(|found| {
        let mut taken = Vec::new();
        for (device, id) in &set.volumes {
            let sound = found.iter().filter(|it| it.volume_id == *id && it.failure.is_none());
            taken.extend(sound.map(|it| TakenSnapshot {
                snapshot_id: it.id.clone(),
                volume_id: id.clone(),
                device_name: device.clone(),
            }));
        }
        let warning =
            |cause| Code::Snapshot.warning(cause).remedy("nothing can be restored from it; delete it");
        (taken, failure(found).map(warning))
    })
}

pub fn unlisted_snapshots(run: &str, error: &AwsError) -> Finding {
    let finding = Code::Unchecked.warning(format!("its snapshots could not be listed: {}", error.brief()));
    finding.remedy(format!("any that were taken have the tag {}={run}", SnapshotSet::RUN_TAG))
}

pub(crate) fn is_snapshot(action: &Action) -> bool {
    action.of_instance().and_then(InstanceAction::of_snapshots).is_some()
}
