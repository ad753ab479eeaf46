//! The requests that load balancers send to targets that are down.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Fleet, Instance, Target, TargetGroup};

/// Lasts while a target is down and still gets requests.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Outage {
    pub(super) since: Timestamp,
    /// The requests that are already in the group's count.
    counted: u32,
}

impl Fleet {
    /// Call it just before the instance or its guest goes down.
    pub(in crate::sim) fn begin_outage(&mut self, position: usize, now: Timestamp) {
        let instance = &self.instances[position];
        let serving = self.targets_where(|group, target| {
            instance.is_up()
                && instance.has_name_or_id(&target.instance)
                && target.outage.is_none()
                && self.recipient(group, target, now).is_some()
        });
        for (group, target) in serving {
            // One request is in flight, however short the outage is.
            let group = &mut self.target_groups[group];
            group.targets[target].outage = Some(Outage { since: now, counted: 1 });
            group.dropped = group.dropped.saturating_add(1);
        }
    }

    pub(super) fn count_dropped(&mut self, now: Timestamp) {
        for group in &mut self.target_groups {
            for outage in group.targets.iter_mut().filter_map(|it| it.outage.as_mut()) {
                let sent = now.duration_since(outage.since).as_millis() * i128::from(group.rate) / 1000;
                let sent = u32::try_from(sent.max(outage.counted.into())).unwrap_or(u32::MAX);
                group.dropped = group.dropped.saturating_add(sent - outage.counted);
                outage.counted = sent;
            }
        }
    }

    pub(super) fn end_outages(&mut self, now: Timestamp) {
        let ended = self.targets_where(|group, target| {
            target.outage.is_some()
                && self.recipient(group, target, now).is_none_or(Instance::answers_requests)
        });
        for (group, target) in ended {
            self.target_groups[group].targets[target].outage = None;
        }
    }

    /// The target's instance, if the load balancer sends it requests.
    fn recipient(&self, group: &TargetGroup, target: &Target, now: Timestamp) -> Option<&Instance> {
        let view = self.view_target(group, target, now)?;
        (group.in_use && matches!(view.state, "healthy" | "draining" | "unavailable"))
            .then_some(view.instance)
    }

    /// The positions of each matching target's group, and of the target in it.
    fn targets_where(&self, matches: impl Fn(&TargetGroup, &Target) -> bool) -> Vec<(usize, usize)> {
        let mut found = Vec::new();
        for (position, group) in self.target_groups.iter().enumerate() {
            let targets = group.targets.iter().enumerate().filter(|(_, it)| matches(group, it));
            found.extend(targets.map(|(target, _)| (position, target)));
        }
        found
    }
}
