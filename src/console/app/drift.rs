//! Detects the drift of several stacks, a few at a time.

use super::App;
use crate::console::widget::alert;
use crate::kinds::stack::{Stack, StackFact, StackRead};
use crate::model::{Fact, Read, Reading, ResourceKey, phrase::first_of};
use crate::render::{Tone, words};

/// A detection reads each resource with the caller's own API allowance, and leaves out those that are throttled.
const AT_ONCE: usize = 3;
const MOST_NAMED: usize = 4;

#[derive(Default)]
pub(super) struct Detections {
    waiting: Vec<Read>,
    drifted: Vec<String>,
    /// The detection failed, or could not check every resource.
    unchecked: Vec<String>,
    in_sync: usize,
}

impl Detections {
    pub fn next(&self) -> impl Iterator<Item = &Read> {
        self.waiting.iter().take(AT_ONCE)
    }

    fn summary(&self) -> String {
        let named = |names: &[String], what| {
            (!names.is_empty()).then(|| format!("{} {what} ({})", names.len(), first_of(MOST_NAMED, names)))
        };
        let parts = [
            named(&self.drifted, "drifted"),
            (self.in_sync > 0).then(|| format!("{} in sync", self.in_sync)),
            named(&self.unchecked, "not fully checked"),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

impl App {
    pub(super) fn detect_drift(&mut self, targets: Vec<ResourceKey>) {
        let reads = targets.into_iter().map(|key| Read::Stack(key, StackRead::Drift));
        let new: Vec<_> = reads.filter(|read| !self.detections.waiting.contains(read)).collect();
        self.state.cache.forget(|read, _| new.contains(read));
        self.detections.waiting.extend(new);
        self.show_detections_left();
    }

    fn show_detections_left(&mut self) {
        let text =
            format!("Detecting drift: {} to go.", words::count(self.detections.waiting.len(), "stack"));
        self.notices.current = Some((alert(Tone::Accent, "… ", text), None));
    }

    pub(super) fn on_drift(&mut self, key: &ResourceKey, reading: &Reading) {
        // The stack itself has the new status, and its row shows that.
        self.state.cache.reread([Read::Resource(key.clone())]);
        let Some(place) = self.detections.waiting.iter().position(|it| it.key() == Some(key)) else { return };
        self.detections.waiting.remove(place);
        let name = Stack::name_in(&key.id).to_owned();
        if let Err(error) = reading {
            self.log_error(&error.to_error(&format!("detect the drift of {name}")));
        }
        let fact = if let Ok(Fact::Stack(fact)) = reading { Some(&**fact) } else { None };
        match fact {
            Some(StackFact::Drift(it)) if it.status == "DRIFTED" => self.detections.drifted.push(name),
            Some(StackFact::Drift(it)) if it.status == "IN_SYNC" && it.incomplete.is_none() => {
                self.detections.in_sync += 1
            }
            _ => self.detections.unchecked.push(name),
        }
        if !self.detections.waiting.is_empty() {
            return self.show_detections_left();
        }
        let ended = std::mem::take(&mut self.detections);
        if ended.drifted.is_empty() && ended.unchecked.is_empty() {
            self.notify(format!("No drift: {}.", ended.summary()));
        } else {
            self.warn(format!("Drift: {}.", ended.summary()));
        }
    }
}
