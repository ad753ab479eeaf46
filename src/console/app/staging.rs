//! The draft: staging edits, and keeping the plan that the rows and the diff show in step with it.

use std::collections::BTreeSet;

use super::App;
use crate::console::{dialog::menu::is_already, keymap::Command, live_plan::LivePlan};
use crate::kinds::{Kind, Resource, batch::Environment};
use crate::model::{Draft, Edit, Field, Power, Protection, Read, ResourceKey, Value};

/// A press of a protection key whose direction depends on flags that are still unread.
pub(super) struct Toggle {
    pub targets: Vec<ResourceKey>,
    pub which: Protection,
    /// The pane that is still marking rows, which are targets too.
    pub follows: Option<Kind>,
}

#[derive(Default)]
pub(super) struct Staging {
    pub draft: Draft,
    pub live: LivePlan,
    pub toggles: Vec<Toggle>,
    /// The flags that toggles are waiting for.
    pub awaited: BTreeSet<Read>,
}

impl Staging {
    pub fn edit(&mut self, key: &ResourceKey, change: impl FnOnce(&mut Edit)) {
        self.draft.stage(key, change);
        self.live.invalidate([key]);
    }

    /// After news of one resource or, with `None`, news that may concern any.
    pub fn invalidate(&mut self, key: Option<&ResourceKey>) {
        match key {
            Some(key) => self.live.invalidate(self.draft.get(key).map(|_| key)),
            None => self.live.invalidate(self.draft.iter().map(|(key, _)| key)),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.draft.is_empty() && self.toggles.is_empty()
    }

    /// True if anything was staged for it.
    pub fn unstage(&mut self, key: &ResourceKey) -> bool {
        let toggled = self
            .toggles
            .iter_mut()
            .map(|toggle| toggle.targets.extract_if(.., |target| target == key).count())
            .sum::<usize>();
        self.invalidate(Some(key));
        self.draft.unstage(key) || toggled > 0
    }

    pub fn keys(&self) -> Vec<ResourceKey> {
        let toggled = self.toggles.iter().flat_map(|toggle| &toggle.targets);
        let keys: BTreeSet<_> = self.draft.iter().map(|(key, _)| key).chain(toggled).collect();
        keys.into_iter().cloned().collect()
    }
}

impl App {
    pub(super) fn stage_each(
        &mut self,
        targets: &[ResourceKey],
        mut change: impl FnMut(&mut Edit, &Resource),
    ) {
        for resource in targets.iter().filter_map(|key| self.panes.get(key)) {
            self.known.staging.edit(resource.key(), |edit| change(edit, resource));
        }
    }

    pub(super) fn stage_resize(&mut self, targets: &[ResourceKey], name: &str) {
        self.stage_each(targets, |edit, resource| {
            edit.instance.instance_type =
                resource.instance().filter(|it| it.instance_type != name).map(|_| name.to_owned());
        });
    }

    pub(super) fn stage_setting(&mut self, targets: &[ResourceKey], field: &Field, value: Option<&Value>) {
        // A file that is named again may have been edited since.
        self.known.facts.forget(|read, _| matches!(read.local(), Read::Withheld(_)));
        for key in targets {
            let now = self.known.facts.observation.lookup().value(key, field).value();
            self.known.staging.edit(key, |edit| {
                edit.unset(field);
                if let Some(value) = value.filter(|value| now.as_ref() != Some(value)) {
                    edit.set(field, value);
                }
            });
        }
    }

    pub(super) fn stage_power(&mut self, targets: &[ResourceKey], power: Power) {
        let mut moot = 0;
        self.stage_each(targets, |edit, resource| {
            let is_there = is_already(resource, power);
            edit.power = (!is_there).then_some(power);
            moot += usize::from(is_there);
        });
        if moot < targets.len() {
            return;
        }
        let they = if moot == 1 { "it is" } else { "they are" };
        self.warn(
            match Environment::state_after(power).filter(|_| self.panes.list().kind == Kind::Environment) {
                Some(state) => format!("Nothing to stage: {they} already {state}."),
                None => format!("Nothing to {}: {they} already {}.", power.verb(), power.leads_to()),
            },
        );
    }

    pub(super) fn unstage_targets(&mut self) {
        let pane = self.panes.list();
        let (kind, keys) = (pane.kind, pane.targets().into_iter().map(|row| row.key().clone()).collect());
        self.unstage(keys);
        // It would take the marked rows up again once they are all read.
        self.known.staging.toggles.retain(|toggle| toggle.follows != Some(kind));
    }

    pub(super) fn unstage_all(&mut self) {
        self.unstage(self.known.staging.keys());
        self.known.staging.toggles.clear();
    }

    fn unstage(&mut self, keys: Vec<ResourceKey>) {
        let unstaged: Vec<_> = keys.into_iter().filter(|key| self.known.staging.unstage(key)).collect();
        match self.known.staging.draft.len() {
            _ if !unstaged.is_empty() => self.tell(format!("Unstaged {}.", self.panes.describe(&unstaged))),
            0 => self.warn("Nothing is staged."),
            _ => self.warn(format!(
                "Nothing is staged here. {} unstages everything.",
                self.known.keys.label(Command::UnstageAll)
            )),
        }
    }
}
