//! Brings the fleet up to a given time. Nothing runs in the background: each call does this first.

use jiff::Timestamp;

use super::{Fleet, cloudformation};

impl Fleet {
    /// Stacks go in the middle, since they take over new instances and terminate old ones.
    pub(super) fn advance(&mut self, now: Timestamp) {
        for region in &mut self.other_regions {
            region.account.clone_from(&self.account);
            region.advance(now);
        }
        self.identify_new_stacks(now);
        self.launch_new_instances(now);
        cloudformation::advance(self, now);
        self.advance_instances(now);
        self.advance_environments(now);
    }
}
