//! What the operator can still say to a run that is under way.

use std::{collections::BTreeSet, time::Duration};

use tokio::sync::watch;

use crate::model::ResourceKey;

#[derive(Default)]
struct Commands {
    interrupted: bool,
    forced: BTreeSet<ResourceKey>,
}

#[derive(Clone, Default)]
pub struct Control(watch::Sender<Commands>);

impl Control {
    /// Brings what is in flight back to its power state, and starts nothing new.
    pub fn interrupt(&self) {
        self.0.send_modify(|commands| commands.interrupted = true);
    }

    pub fn is_interrupted(&self) -> bool {
        self.0.borrow().interrupted
    }

    /// Accepts the risk of forcing this resource's stuck step.
    pub fn force(&self, key: ResourceKey) {
        self.0.send_modify(|commands| commands.forced.extend([key]));
    }

    pub(super) fn is_forced(&self, key: &ResourceKey) -> bool {
        self.0.borrow().forced.contains(key)
    }

    /// Sleeps, but no longer than until the operator says something.
    pub(super) async fn pause(&self, duration: Duration) {
        let _ = tokio::time::timeout(duration, self.0.subscribe().changed()).await;
    }
}
