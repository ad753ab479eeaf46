//! The draft: staging edits, and keeping the plan that the rows and the diff show in step with it.

use std::collections::BTreeSet;

use super::App;
use crate::{
    console::{dialog::name_of, keymap::Command, live_plan::LivePlan},
    model::{
        Draft, Edit, Environment, Field, Kind, Known, Power, Protection, Read, Resource, ResourceKey, Value,
    },
    render::words,
};

/// A press of a protection key whose direction depends on flags that are still unread.
pub(super) struct Toggle {
    targets: Vec<ResourceKey>,
    which: Protection,
    /// The pane that is still marking rows, which are targets too.
    follows: Option<Kind>,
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
        self.live.outdate([key]);
    }

    /// After news of one resource or, with `None`, news that may concern any.
    pub fn reconsider(&mut self, key: Option<&ResourceKey>) {
        match key {
            Some(key) => self.live.outdate(self.draft.get(key).map(|_| key)),
            None => self.live.outdate(self.draft.iter().map(|(key, _)| key)),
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
        self.reconsider(Some(key));
        self.draft.unstage(key) || toggled > 0
    }

    pub fn keys(&self) -> Vec<ResourceKey> {
        let toggled = self.toggles.iter().flat_map(|toggle| &toggle.targets);
        let keys: BTreeSet<_> = self.draft.iter().map(|(key, _)| key).chain(toggled).collect();
        keys.into_iter().cloned().collect()
    }
}

impl App {
    fn resources(&self, keys: &[ResourceKey]) -> Vec<Resource> {
        keys.iter().filter_map(|key| self.panes.of(key.kind).get(key).cloned()).collect()
    }

    /// Names them, and says how many of them are out of sight.
    fn describe(&self, keys: &[ResourceKey]) -> String {
        let hidden: usize = self.panes.lists().into_iter().map(|pane| pane.hidden(keys.iter()).len()).sum();
        let name = name_of(&self.resources(keys).iter().collect::<Vec<_>>());
        if hidden == 0 { name } else { format!("{name} ({hidden} hidden by the filter)") }
    }

    pub(super) fn stage_each(
        &mut self,
        targets: &[ResourceKey],
        mut change: impl FnMut(&mut Edit, &Resource),
    ) {
        for resource in self.resources(targets) {
            self.known.staging.edit(resource.key(), |edit| change(edit, &resource));
        }
    }

    pub(super) fn stage_resize(&mut self, targets: &[ResourceKey], name: &str) {
        self.stage_each(targets, |edit, resource| {
            edit.instance_type =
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
                value
                    .filter(|value| now.as_ref() != Some(value))
                    .into_iter()
                    .for_each(|value| edit.set(field, value));
            });
        }
    }

    pub(super) fn stage_power(&mut self, targets: &[ResourceKey], power: Power) {
        let mut moot = 0;
        self.stage_each(targets, |edit, resource| {
            let is_there = match resource {
                Resource::Environment(it) => Environment::state_after(power) == Some(&it.state),
                _ => resource.instance().is_some_and(|it| power.leads_to() == it.state.heading().into()),
            };
            edit.power = (!is_there).then_some(power);
            moot += usize::from(is_there);
        });
        if moot == targets.len() && self.panes.list().kind == Kind::Environment {
            let state = Environment::state_after(power).unwrap_or_default();
            self.warn(format!(
                "Nothing to stage: {} already {state}.",
                if moot == 1 { "it is" } else { "they are" }
            ));
        } else if moot == targets.len() {
            self.warn(format!(
                "Nothing to {}: {} already {}.",
                power.verb(),
                if moot == 1 { "it is" } else { "they are" },
                power.leads_to()
            ));
        }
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
            _ if !unstaged.is_empty() => self.tell(format!("Unstaged {}.", self.describe(&unstaged))),
            0 => self.warn("Nothing is staged."),
            _ => self.warn(format!(
                "Nothing is staged here. {} unstages everything.",
                self.known.keys.label(Command::UnstageAll)
            )),
        }
    }

    pub(super) fn toggle(&mut self, which: Protection) {
        let pane = self.panes.list_mut();
        if pane.is_marking() {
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
    pub(super) fn settle_toggles(&mut self) {
        self.known.staging.awaited.clear();
        while !self.known.staging.toggles.is_empty() {
            let mut toggle = self.known.staging.toggles.remove(0);
            if let Some(kind) = toggle.follows.take_if(|kind| !self.panes.of(*kind).is_marking()) {
                let pane = self.panes.of_mut(kind);
                // With its marks cleared, the toggle is for no row.
                toggle.targets = if pane.has_marks() { pane.take_targets() } else { Vec::new() };
            }
            if toggle.follows.is_some() || !self.settle_toggle(&toggle) {
                return self.known.staging.toggles.insert(0, toggle);
            }
        }
    }

    /// Protection goes off only if it is known to be on everywhere. False while that is open.
    fn settle_toggle(&mut self, Toggle { targets, which, .. }: &Toggle) -> bool {
        let lookup = self.known.facts.observation.lookup();
        let (mut flags, mut failure) = (Vec::new(), None);
        for key in targets {
            let staged =
                self.known.staging.draft.get(key).and_then(|edit| edit.protection.get(which).copied());
            match lookup.protection(key, *which) {
                Known::Failed(fault) if staged.is_none() => {
                    failure = Some(fault.problem(&format!("read {}", which.label())))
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
        let names = self.describe(targets);
        let in_hand = self.panes.list().current().map(Resource::key);
        if let Some(mut problem) = failure {
            let (rows, there) =
                (words::count(targets.len() - flags.len(), "row"), if wanted { " there" } else { "" });
            problem.message += &format!(" of {rows}, so nothing is staged{there}");
            self.complain(&problem);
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
    pub(super) fn drop_moot_protection(&mut self, key: &ResourceKey, which: Protection, actual: bool) {
        if self.known.staging.draft.get(key).is_some_and(|edit| edit.protection.get(&which) == Some(&actual))
        {
            self.known.staging.edit(key, |edit| _ = edit.protection.remove(&which));
        }
    }
}
