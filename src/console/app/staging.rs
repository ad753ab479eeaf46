//! Stages and unstages edits, and keeps the live plan in step with them.

use std::collections::BTreeSet;

use super::{App, toggles::Toggle};
use crate::console::{
    dialog::menu::{self, is_already},
    keymap::Command,
    live_plan::LivePlan,
};
use crate::kinds::{Kind, Resource, batch::Environment, instance::Attribute};
use crate::model::{Draft, Edit, Field, Power, Read, ResourceKey, Value, phrase::listed};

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

    /// Marks the plan of one resource as outdated or, with `None`, of all.
    pub fn invalidate(&mut self, key: Option<&ResourceKey>) {
        match key {
            Some(key) => {
                self.live.invalidate(self.draft.get(key).map(|_| key));
                self.live.invalidate_owned();
            }
            None => self.live.invalidate(self.draft.iter().map(|(key, _)| key)),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.draft.is_empty() && self.toggles.is_empty()
    }

    /// True if anything was staged for it.
    pub fn unstage(&mut self, key: &ResourceKey) -> bool {
        let toggled = self.toggles.iter().any(|toggle| toggle.targets.contains(key));
        self.toggles.iter_mut().for_each(|toggle| toggle.targets.retain(|target| target != key));
        self.invalidate(Some(key));
        self.draft.unstage(key) || toggled
    }

    pub fn keys(&self) -> Vec<ResourceKey> {
        let toggled = self.toggles.iter().flat_map(|toggle| &toggle.targets);
        let keys: BTreeSet<_> = self.draft.iter().map(|(key, _)| key).chain(toggled).collect();
        keys.into_iter().cloned().collect()
    }
}

impl App {
    pub(super) fn stage_each(&mut self, keys: &[ResourceKey], mut change: impl FnMut(&mut Edit, &Resource)) {
        for resource in keys.iter().filter_map(|key| self.panes.get(key)) {
            self.state.staging.edit(resource.key(), |edit| change(edit, resource));
        }
    }

    pub(super) fn pick_type(&mut self, targets: &[ResourceKey], name: &str) {
        match self.with_dialogs(|_, app| menu::owner(targets, name, app)) {
            Some(menu) => self.open(menu),
            None => self.stage_resize(targets, name, false),
        }
    }

    pub(super) fn stage_resize(&mut self, targets: &[ResourceKey], name: &str, through_owner: bool) {
        self.stage_each(targets, |edit, resource| {
            let changing = resource.instance().filter(|it| it.instance_type != name);
            edit.instance.instance_type = changing.map(|_| name.to_owned());
            // The credits that came with advice suit only the type that it proposed.
            if !std::mem::take(&mut edit.instance.reasons).is_empty() {
                edit.instance.attributes.remove(&Attribute::Credits);
            }
            edit.instance.through_owner = through_owner && changing.and_then(menu::owner_of).is_some();
        });
        // Its price assumed the credits that go with it. An owner's template has its own.
        let lookup = self.state.cache.observation.lookup();
        for instance in
            targets.iter().filter(|_| !through_owner).filter_map(|key| self.panes.get(key)?.instance())
        {
            if let Some(advice) =
                lookup.advice(instance).value().flatten().filter(|it| it.proposed_type() == Some(name))
            {
                self.state.staging.edit(&instance.key, |edit| advice.stage_type(&mut edit.instance));
            }
        }
    }

    pub(super) fn stage_setting(&mut self, targets: &[ResourceKey], field: &Field, value: Option<&Value>) {
        // A file that is named again may have been edited since.
        self.state.cache.forget(|read, _| matches!(read.local(), Read::Withheld(_)));
        for key in targets {
            let now = self.state.cache.observation.lookup().value(key, field).value();
            self.state.staging.edit(key, |edit| {
                edit.unset(field);
                if let Some(value) = value.filter(|value| now.as_ref() != Some(value)) {
                    edit.set(field, value);
                }
            });
        }
    }

    /// Renames each misspelt key to its usual spelling. The planner blocks a rename that would lose a value.
    pub(super) fn merge_tag_keys(&mut self) {
        if !self.auth.signed_in {
            return self.warn_signed_out();
        }
        let pane = self.panes.list();
        let spellings = pane.misspelt_keys();
        let renames: Vec<_> =
            spellings.iter().flat_map(|it| it.others.iter().map(|old| (old, &it.usual))).collect();
        let (mut merged, mut staged, mut clashing) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        for row in pane.marked_or_shown().into_iter().filter(|it| !it.is_gone()) {
            for (old, new) in renames.iter().filter(|(old, _)| row.tags().contains_key(old)) {
                self.state.staging.edit(row.key(), |Edit { tags, .. }| {
                    let renamed = tags.then_rename(row.tags(), old, new);
                    if renamed.is_err() || !tags.conflicts(row.tags()).is_empty() {
                        clashing.insert(row.label());
                    }
                });
                merged.insert(format!("{old} → {new}"));
                staged.insert(row.key().clone());
            }
        }
        let done =
            format!("Staged {} for {}.", listed(&merged), self.panes.describe(&Vec::from_iter(staged)));
        let (clashing, editor) = (listed(clashing), self.key(Command::EditTags));
        match () {
            () if merged.is_empty() => self.warn("These rows have no tag key that is spelt in several ways."),
            () if clashing.is_empty() => self.notify(done),
            () => {
                self.warn(format!("{done} The values differ on {clashing}: {editor} removes the wrong one."))
            }
        }
    }

    pub(super) fn stage_power(&mut self, targets: &[ResourceKey], power: Power) {
        let mut already = 0;
        self.stage_each(targets, |edit, resource| {
            let is_there = is_already(resource, power);
            edit.power = (!is_there).then_some(power);
            already += usize::from(is_there);
        });
        if already < targets.len() {
            return;
        }
        let they = if already == 1 { "it is" } else { "they are" };
        match Environment::state_after(power).filter(|_| self.panes.list().kind == Kind::Environment) {
            Some(state) => self.warn(format!("Nothing to stage: {they} already {state}.")),
            None => self.warn(format!("Nothing to {}: {they} already {}.", power.verb(), power.leads_to())),
        }
    }

    pub(super) fn unstage_targets(&mut self) {
        let pane = self.panes.list();
        let (kind, keys) = (pane.kind, pane.targets().into_iter().map(|row| row.key().clone()).collect());
        self.unstage(keys);
        // Otherwise such a toggle would target the marked rows again once they are all read.
        self.state.staging.toggles.retain(|toggle| toggle.follows.is_none_or(|it| it.0 != kind));
    }

    pub(super) fn unstage_all(&mut self) {
        self.unstage(self.state.staging.keys());
        self.state.staging.toggles.clear();
    }

    pub(super) fn unstage(&mut self, keys: Vec<ResourceKey>) {
        let unstaged: Vec<_> = keys.into_iter().filter(|key| self.state.staging.unstage(key)).collect();
        let key = self.key(Command::UnstageAll);
        match self.state.staging.draft.len() {
            _ if !unstaged.is_empty() => self.notify(format!("Unstaged {}.", self.panes.describe(&unstaged))),
            0 => self.warn("Nothing is staged."),
            _ => self.warn(format!("Nothing is staged here. {key} unstages everything.")),
        }
    }
}
