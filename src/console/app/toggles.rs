//! The protection keys. Which way one goes depends on flags that may still have to be read.

use std::collections::BTreeSet;

use super::{App, staging::Toggle};
use crate::kinds::Resource;
use crate::model::{Known, Protection, Read, ResourceKey};
use crate::render::words;

impl App {
    pub(super) fn toggle(&mut self, which: Protection) {
        let pane = self.panes.list_mut();
        if pane.is_marking() && self.link.is_up() {
            let targets = if pane.has_marks() { pane.take_targets() } else { Vec::new() };
            let follows = Some(pane.kind);
            self.begin_toggle(Toggle { targets, which, follows });
        } else {
            self.with_targets(|app, targets| app.begin_toggle(Toggle { targets, which, follows: None }));
        }
    }

    fn begin_toggle(&mut self, toggle: Toggle) {
        // A read that failed gets another try, now that something depends on it.
        let reads: BTreeSet<_> =
            toggle.targets.iter().map(|key| Read::Protection(key.clone(), toggle.which)).collect();
        self.known.facts.forget(|read, reading| reading.is_err() && reads.contains(read));
        self.known.staging.toggles.push(toggle);
    }

    /// In the order that they were pressed.
    pub(super) fn resolve_toggles(&mut self) {
        self.known.staging.awaited.clear();
        while !self.known.staging.toggles.is_empty() {
            let mut toggle = self.known.staging.toggles.remove(0);
            if let Some(kind) = toggle.follows.take_if(|kind| !self.panes.of(*kind).is_marking()) {
                let pane = self.panes.of_mut(kind);
                // With its marks cleared, the toggle is for no row.
                toggle.targets = if pane.has_marks() { pane.take_targets() } else { Vec::new() };
            }
            if toggle.follows.is_some() || !self.resolve_toggle(&toggle) {
                return self.known.staging.toggles.insert(0, toggle);
            }
        }
    }

    /// Protection goes off only if it is known to be on everywhere. False while that is open.
    fn resolve_toggle(&mut self, Toggle { targets, which, .. }: &Toggle) -> bool {
        let lookup = self.known.facts.observation.lookup();
        let (mut flags, mut failure) = (Vec::new(), None);
        for key in targets {
            let staged =
                self.known.staging.draft.get(key).and_then(|edit| edit.protection.get(which).copied());
            match lookup.protection(key, *which) {
                Known::Failed(aws_error) if staged.is_none() => {
                    failure = Some(aws_error.to_error(&format!("read {}", which.label())))
                }
                actual => flags.push((key.clone(), actual.value(), staged.or(actual.value()))),
            }
        }
        let count = |wanted| flags.iter().filter(|(.., shown)| *shown == wanted).count();
        let (on, off, unread) = (count(Some(true)), count(Some(false)), count(None));
        if off == 0 && unread > 0 {
            self.known.staging.awaited = lookup.needs();
            return false;
        }
        let (wanted, label) = (off > 0, which.label());
        // A flag that could not be read may be off, so protection comes off none of the others.
        for (key, actual, _) in flags.iter().filter(|_| wanted || failure.is_none()) {
            self.known.staging.edit(key, |edit| {
                edit.protection.remove(which);
                edit.protection.extend((*actual != Some(wanted)).then_some((*which, wanted)));
            });
        }
        let names = self.panes.describe(targets);
        let in_hand = self.panes.list().current().map(Resource::key);
        if let Some(mut error) = failure {
            let (rows, there) =
                (words::count(targets.len() - flags.len(), "row"), if wanted { " there" } else { "" });
            error.message += &format!(" of {rows}, so nothing is staged{there}");
            self.show_error(&error);
        } else if wanted && on > 0 {
            self.warn(format!("The selection is mixed, so {label} goes on for {names}; {on} had it."));
        } else if targets.iter().any(|key| Some(key) != in_hand) {
            let unread = if unread > 0 {
                format!(" {unread} still unread; any that has it stays as it is.")
            } else {
                String::new()
            };
            self.tell(format!("Staged {label} {} for {names}.{unread}", if wanted { "on" } else { "off" }));
        }
        true
    }

    /// A flag that was staged before it was read may turn out to need no change.
    pub(super) fn drop_needless_protection(&mut self, key: &ResourceKey, which: Protection, actual: bool) {
        if self.known.staging.draft.get(key).is_some_and(|edit| edit.protection.get(&which) == Some(&actual))
        {
            self.known.staging.edit(key, |edit| _ = edit.protection.remove(&which));
        }
    }
}
