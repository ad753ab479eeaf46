//! The protection keys, whose direction and targets may wait for reads.

use std::collections::BTreeSet;

use super::{App, held::cannot_confirm};
use crate::kinds::{Kind, Resource};
use crate::model::{Known, Protection, Read, ResourceKey};
use crate::render::words;

/// A press of a protection key whose direction depends on flags that are still unread.
pub(super) struct Toggle {
    pub targets: Vec<ResourceKey>,
    which: Protection,
    /// The pane that is still marking rows, which are targets too, and its count of edits to the marks.
    pub follows: Option<(Kind, u64)>,
}

impl App {
    /// Which way a protection key goes depends on flags that may still have to be read.
    pub(super) fn toggle(&mut self, which: Protection) {
        let pane = self.panes.list_mut();
        if pane.is_marking() && self.auth.signed_in {
            let toggle =
                Toggle { targets: pane.take_marked(), which, follows: Some((pane.kind, pane.mark_edits)) };
            self.notify(format!("Once all the rows are marked, {} is toggled for them.", which.label()));
            self.begin_toggle(toggle);
        } else {
            self.with_targets(|app, targets| app.begin_toggle(Toggle { targets, which, follows: None }));
        }
    }

    fn begin_toggle(&mut self, toggle: Toggle) {
        // A read that failed gets another try, now that something depends on it.
        let reads: BTreeSet<_> =
            toggle.targets.iter().map(|key| Read::Protection(key.clone(), toggle.which)).collect();
        self.state.cache.forget(|read, reading| reading.is_err() && reads.contains(read));
        self.state.staging.toggles.push(toggle);
    }

    /// In the order that they were pressed.
    pub(super) fn resolve_toggles(&mut self) {
        self.state.staging.awaited.clear();
        while !self.state.staging.toggles.is_empty() {
            let mut toggle = self.state.staging.toggles.remove(0);
            if let Some((kind, mark_edits)) = toggle.follows {
                let (pane, label) = (self.panes.of_mut(kind), toggle.which.label());
                // The key was pressed for the marks as they were, and must not reach any others.
                if pane.mark_edits != mark_edits {
                    self.warn(format!(
                        "You changed the marks before they were complete, so {label} is left alone."
                    ));
                    continue;
                }
                if let Some(error) = pane.mark_failure.as_ref().map(cannot_confirm) {
                    self.show_error(&error);
                    continue;
                }
                if !pane.is_marking() && !pane.has_marks_for_now() {
                    (toggle.targets, toggle.follows) = (pane.take_marked(), None);
                }
            }
            if toggle.follows.is_some() || !self.resolve_toggle(&toggle) {
                return self.state.staging.toggles.insert(0, toggle);
            }
        }
    }

    /// Protection goes off only if it is known to be on everywhere. False while unread flags leave that
    /// undecided.
    fn resolve_toggle(&mut self, Toggle { targets, which, .. }: &Toggle) -> bool {
        let lookup = self.state.cache.observation.lookup();
        let (mut flags, mut failure) = (Vec::new(), None);
        for key in targets {
            let staged =
                self.state.staging.draft.get(key).and_then(|edit| edit.protection.get(which).copied());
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
            self.state.staging.awaited = lookup.needs();
            return false;
        }
        let (wanted, label) = (off > 0, which.label());
        // A flag that could not be read may be off, so protection is not turned off for the others.
        for (key, actual, _) in flags.iter().filter(|_| wanted || failure.is_none()) {
            self.state.staging.edit(key, |edit| {
                edit.protection.remove(which);
                edit.protection.extend((*actual != Some(wanted)).then_some((*which, wanted)));
            });
        }
        let names = self.panes.describe(targets);
        let current = self.panes.list().current().map(Resource::key);
        if let Some(mut error) = failure {
            let (rows, there) =
                (words::count(targets.len() - flags.len(), "row"), if wanted { " there" } else { "" });
            error.message += &format!(" of {rows}, so nothing is staged{there}");
            self.show_error(&error);
        } else if wanted && on > 0 {
            self.warn(format!("The selection is mixed, so {label} goes on for {names}; {on} had it."));
        } else if targets.iter().any(|key| Some(key) != current) {
            let note = format!(" {unread} still unread; any that has it stays as it is.");
            let unread = if unread > 0 { note.as_str() } else { "" };
            self.notify(format!("Staged {label} {} for {names}.{unread}", if wanted { "on" } else { "off" }));
        }
        true
    }

    /// A flag that was staged before it was read may turn out to need no change.
    pub(super) fn drop_needless_protection(&mut self, key: &ResourceKey, which: Protection, actual: bool) {
        if self.state.staging.draft.get(key).is_some_and(|edit| edit.protection.get(&which) == Some(&actual))
        {
            self.state.staging.edit(key, |edit| _ = edit.protection.remove(&which));
        }
    }
}
