//! Replays what happened between two calls in order, so that the result does not depend on who looked when.

use jiff::Timestamp;

use super::Fleet;
use crate::sim::clock::after_millis;

impl Fleet {
    /// Takes a step at each moment before `now` at which something can have changed.
    pub(in crate::sim) fn catch_up(&mut self, now: Timestamp) {
        let mut next = self.advanced.filter(|_| self.order_matters());
        while let Some(time) = next.filter(|time| *time < now) {
            self.step(time);
            next = self.deadlines().into_iter().filter(|due| *due > time).min();
        }
    }

    pub(in crate::sim) fn step(&mut self, now: Timestamp) {
        self.count_dropped(now);
        self.advance_instances(now);
        while self.advance_groups(now) {
            self.advance_instances(now);
        }
        self.end_outages(now);
        self.expire_stale_views(now);
        self.advanced = Some(now);
    }

    /// Power states alone follow from their stored times, and need no steps in between.
    fn order_matters(&self) -> bool {
        !self.scaling_groups.is_empty()
            || self.target_groups.iter().flat_map(|it| &it.targets).any(|it| it.outage.is_some())
            || self.instances.iter().any(|it| it.lifecycle.reboot_due.is_some())
    }

    fn deadlines(&self) -> Vec<Timestamp> {
        let timing = &self.timing;
        let mut times = Vec::new();
        for instance in &self.instances {
            let lifecycle = &instance.lifecycle;
            times.extend(instance.next_transition(timing).map(|(due, _)| due));
            times.push(after_millis(lifecycle.since, timing.warm_up));
            times.extend(lifecycle.reboot_due);
            if let Some(down) = &lifecycle.last_reboot {
                times.extend([down.end, after_millis(down.end, timing.warm_up)]);
            }
            times.extend(lifecycle.scaling_since.map(|since| after_millis(since, timing.standby)));
        }
        for group in &self.scaling_groups {
            times.extend(self.members(&group.name).map(|it| group.grace_end(it)));
        }
        for group in &self.target_groups {
            for target in &group.targets {
                times.extend(target.registered.map(|at| after_millis(at, timing.warm_up)));
                times.extend(target.outage.map(|it| after_millis(it.since, timing.detection)));
                times.extend(group.drain_end(target));
            }
        }
        times
    }
}
