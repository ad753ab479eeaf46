//! The rows of one list, indexed so that no key press takes more than one pass over a large fleet.

use std::{
    collections::HashMap,
    ops::{Deref, DerefMut},
};

use super::{Column, order::Keys, recall::Recall};
use crate::kinds::Resource;
use crate::model::{Lookup, ResourceKey};
use crate::query::Words;
use crate::render::{Natural, text_width};

/// A row's index in [`Rows`]. It is valid until rows are removed.
pub(super) type Slot = usize;

pub(super) struct Entry {
    pub resource: Resource,
    pub words: Words,
    pub marked: bool,
    pub shown: bool,
    pub recall: Recall,
    /// The ticket of the last listing that had it.
    pub listed_in: u64,
    name: Option<Natural>,
}

#[derive(Default)]
pub(super) struct Rows {
    entries: Vec<Entry>,
    slots: HashMap<ResourceKey, Slot>,
    by_name: Vec<Slot>,
    /// New or renamed, and not in `by_name` yet.
    unplaced: Vec<Slot>,
    renamed: bool,
    tag_counts: HashMap<String, usize>,
    /// The widest text of each column that has been asked about.
    widths: HashMap<Column, usize>,
}

impl Deref for Rows {
    type Target = [Entry];

    fn deref(&self) -> &[Entry] {
        &self.entries
    }
}

impl DerefMut for Rows {
    fn deref_mut(&mut self) -> &mut [Entry] {
        &mut self.entries
    }
}

impl Rows {
    pub fn slot(&self, key: &ResourceKey) -> Option<Slot> {
        self.slots.get(key).copied()
    }

    /// Returns its slot, and whether anything about it is new.
    pub fn put(&mut self, resource: &Resource) -> (Slot, bool) {
        let known = self.slot(resource.key());
        if let Some(slot) = known.filter(|slot| self.entries[*slot].resource == *resource) {
            return (slot, false);
        }
        for key in resource.tags().keys() {
            match self.tag_counts.get_mut(key) {
                Some(count) => *count += 1,
                None => _ = self.tag_counts.insert(key.clone(), 1),
            }
        }
        for (column, widest) in &mut self.widths {
            *widest = width(column, resource).max(*widest);
        }
        let (name, words, resource) =
            (resource.name().map(Natural::of), Words::of(resource), resource.clone());
        let Some(slot) = known else {
            let slot = self.entries.len();
            self.slots.insert(resource.key().clone(), slot);
            self.entries.push(Entry {
                resource,
                words,
                marked: false,
                shown: false,
                recall: Recall::default(),
                listed_in: 0,
                name,
            });
            self.unplaced.push(slot);
            return (slot, true);
        };
        let entry = &mut self.entries[slot];
        uncount(&mut self.tag_counts, &entry.resource);
        self.renamed |= entry.name != name;
        (entry.resource, entry.words, entry.name) = (resource, words, name);
        (slot, true)
    }

    /// Removing any row invalidates every slot.
    pub fn remove(&mut self, is_gone: impl Fn(&Entry) -> bool) -> Vec<Resource> {
        let mut kept = 0..;
        let moved: Vec<_> =
            self.entries.iter().map(|entry| if is_gone(entry) { None } else { kept.next() }).collect();
        let gone: Vec<_> =
            self.entries.extract_if(.., |entry| is_gone(entry)).map(|entry| entry.resource).collect();
        if !gone.is_empty() {
            let follow = |slot: &mut Slot| moved[*slot].map(|new| *slot = new).is_some();
            self.slots.retain(|_, slot| follow(slot));
            self.by_name.retain_mut(follow);
            self.unplaced.retain_mut(follow);
            gone.iter().for_each(|resource| uncount(&mut self.tag_counts, resource));
        }
        gone
    }

    /// Each page is sorted alone and merged in, so that loading stays linear.
    fn merge_unplaced(&mut self) {
        let rank = |slot: &Slot| {
            let entry = &self.entries[*slot];
            (entry.name.is_none(), &entry.name, entry.resource.key())
        };
        if std::mem::take(&mut self.renamed) {
            self.by_name.sort_by_key(rank);
        }
        self.unplaced.sort_unstable_by_key(rank);
        let (mut merged, mut rest) = (Vec::with_capacity(self.entries.len()), &self.by_name[..]);
        for slot in self.unplaced.drain(..) {
            let (before, after) = rest.split_at(rest.partition_point(|other| rank(other) < rank(&slot)));
            merged.extend_from_slice(before);
            merged.push(slot);
            rest = after;
        }
        merged.extend_from_slice(rest);
        self.by_name = merged;
    }

    /// Ties go by name, and a missing value goes last in either direction.
    pub fn sorted(&mut self, column: &Column, descending: bool, lookup: &Lookup<'_>) -> Vec<Slot> {
        self.merge_unplaced();
        if *column == Column::Name && !descending {
            return self.by_name.clone();
        }
        // A pass of its own, in the order in memory, lets the processor fetch several rows at once.
        let keys = Vec::from_iter(self.entries.iter().map(|entry| column.sort_key(&entry.resource, lookup)));
        Keys::from_iter(keys).sort(&self.by_name, descending)
    }

    pub fn has_names(&self) -> bool {
        self.tag_counts.get("Name").is_some_and(|count| *count > 0)
    }

    /// Tag keys other than the name, with the number of rows that have each, commonest first.
    pub fn tag_keys(&self) -> Vec<(String, usize)> {
        let counted = self.tag_counts.iter().filter(|(key, count)| **count > 0 && *key != "Name");
        let mut keys: Vec<_> = counted.map(|(key, count)| (key.clone(), *count)).collect();
        keys.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        keys
    }

    /// Widths come from every row, so that columns hold still while the list scrolls.
    pub fn measure(&mut self, column: Column) {
        let texts = |column: &Column| self.entries.iter().map(|entry| width(column, &entry.resource)).max();
        self.widths.entry(column).or_insert_with_key(|column| texts(column).unwrap_or(0));
    }

    pub fn width(&self, column: &Column) -> usize {
        self.widths.get(column).copied().unwrap_or(0)
    }
}

fn uncount(tag_counts: &mut HashMap<String, usize>, resource: &Resource) {
    for key in resource.tags().keys() {
        tag_counts.get_mut(key).into_iter().for_each(|count| *count = count.saturating_sub(1));
    }
}

/// A nested stack's name is drawn after a tree branch.
fn width(column: &Column, resource: &Resource) -> usize {
    let is_nested = *column == Column::Name && resource.stack().is_some_and(|it| it.parent_id.is_some());
    column.text(resource).map_or(0, text_width) + if is_nested { text_width("└ ") } else { 0 }
}
