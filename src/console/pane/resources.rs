//! A list of resources: its filter, order, marks and cursor.

use std::collections::BTreeSet;

use jiff::Timestamp;
use ratatui::layout::{Position, Rect};

use super::{
    Column, Count,
    advice::{self, Summary},
    listing::Listing,
    rows::{Entry, Rows, Slot},
};
use crate::console::{cache::Cache, keymap::Command, widget::Cursor};
use crate::kinds::{Kind, Resource};
use crate::model::{AwsError, Draft, Read, ResourceKey, Scope, is_reserved_tag};
use crate::query::{Filter, Spellings, spellings};

const MAX_TAG_COLUMNS: usize = 5;

#[derive(Default)]
pub struct ResourcePane {
    pub kind: Kind,
    pub listing: Listing,
    pub count: Count,
    /// How many rows [`Self::is_marking`] has marked since an edit was last staged on the marks.
    pub marked_late: usize,
    /// How often the operator has changed the marks.
    pub mark_edits: u64,
    /// Why a mark that rests on the cache cannot be confirmed.
    pub mark_failure: Option<AwsError>,
    /// What the filter and the order are waiting for.
    pub needs: BTreeSet<Read>,
    /// Empty for the built-in choice.
    pub chosen: Vec<Column>,
    /// The column, and whether the order is descending.
    pub sort: (Column, bool),
    /// Whether it shows as the Advice pane, which shares the rows, the filter and the marks.
    pub is_advising: bool,
    pub summary: Summary,
    /// The order of whichever of the two does not show.
    other_sort: (Column, bool),
    pub(super) filter: Filter,
    pub(super) rows: Rows,
    pub(super) shown: Vec<Slot>,
    /// The rows that the filter hides only for want of metrics.
    pub(super) lacking_metrics: Vec<Slot>,
    pub(super) cursor: Cursor,
    pub(super) area: Rect,
    pub(super) headings: Vec<(Column, Rect)>,
    pub(super) sorted: Vec<Slot>,
    marks: usize,
    pub(super) marking: bool,
    /// The filters under which "mark all" has marked rows that AWS has yet to confirm.
    pub(super) marked_by: Vec<String>,
    filter_text: String,
    tag_keys: Vec<(String, usize)>,
    /// The resource that the cursor stays on as rows come and go. Until then it is the top row.
    anchor: Option<ResourceKey>,
    pub(super) needs_sorting: bool,
    needs_filtering: bool,
    filter_changed: bool,
}

impl ResourcePane {
    pub fn new(kind: Kind, chosen: Vec<Column>) -> Self {
        Self { kind, chosen, other_sort: (advice::CHANGE, false), ..Self::default() }
    }

    /// The same view of another account or region.
    pub fn emptied(&self) -> Self {
        let mut pane = Self::new(self.kind, self.chosen.clone());
        (pane.sort, pane.other_sort, pane.is_advising) =
            (self.sort.clone(), self.other_sort.clone(), self.is_advising);
        pane.set_filter(&self.filter_text);
        pane
    }

    pub fn get(&self, key: &ResourceKey) -> Option<&Resource> {
        self.rows.slot(key).map(|slot| &self.rows[slot].resource)
    }

    /// True if anything about it is new. It counts as seen by the listing under way.
    pub fn put(&mut self, resource: &Resource) -> bool {
        let (slot, is_new) = self.rows.put(resource);
        self.rows[slot].listed_in =
            self.listing.region(&resource.key().scope).map_or(0, |region| region.ticket);
        self.rows[slot].recall.row = false;
        self.needs_sorting |= is_new;
        is_new
    }

    /// Removes and returns the rows that the listing did not have. A failed listing removes none.
    pub fn end_listing(&mut self, scope: &Scope, error: Option<AwsError>, now: Timestamp) -> Vec<Resource> {
        self.listing.end(scope, error, now);
        let succeeded = self.listing.region(scope).filter(|region| region.error.is_none());
        let Some(ticket) = succeeded.map(|region| region.ticket) else { return Vec::new() };
        self.remove(|row| row.listed_in != ticket && row.resource.key().scope == *scope)
    }

    pub(super) fn remove(&mut self, is_gone: impl Fn(&Entry) -> bool) -> Vec<Resource> {
        let gone = self.rows.remove(is_gone);
        if !gone.is_empty() {
            self.marks = self.rows.iter().filter(|entry| entry.marked).count();
            (self.sorted, self.shown, self.needs_sorting) = (Vec::new(), Vec::new(), true);
            self.lacking_metrics.clear();
        }
        gone
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn filter_text(&self) -> &str {
        &self.filter_text
    }

    pub fn set_filter(&mut self, text: &str) {
        // Clearing a filter keeps the cursor on its row. Any other change moves it to the best match.
        if !text.trim().is_empty() {
            (self.anchor, self.cursor.index) = (None, 0);
        }
        (self.filter, self.filter_text) = (Filter::parse(text), text.to_owned());
        (self.needs_filtering, self.filter_changed, self.marking) = (true, true, false);
    }

    /// Sorting again by the same column reverses the order.
    pub fn sort_by(&mut self, column: Column) {
        self.sort = (column.clone(), self.sort == (column, false));
        (self.anchor, self.cursor.index, self.needs_sorting) = (None, 0, true);
    }

    pub(super) fn show_advice(&mut self, on: bool) {
        if std::mem::replace(&mut self.is_advising, on) == on {
            return;
        }
        std::mem::swap(&mut self.sort, &mut self.other_sort);
        self.needs_sorting = true;
        // Advice opens at the largest saving, and the way back keeps the row.
        if on {
            (self.anchor, self.cursor.index) = (None, 0);
        } else {
            self.hold_cursor();
        }
    }

    pub fn shown(&self) -> impl Iterator<Item = &Resource> {
        self.shown.iter().map(|slot| &self.rows[*slot].resource)
    }

    pub fn is_lazy(&self) -> bool {
        self.filter.is_lazy() || self.sort.0.is_lazy()
    }

    pub(super) fn invalidate(&mut self) {
        self.needs_sorting |= self.sort.0.is_lazy();
        self.needs_filtering |= self.filter.is_lazy() || self.is_advising;
    }

    /// Brings the rows that show up to date. Everything that reads them comes after this.
    pub fn recompute(&mut self, cache: &Cache, draft: &Draft) {
        if self.needs_sorting || self.needs_filtering {
            self.rebuild(cache, draft);
        }
        self.settle_marks(cache, draft);
        if self.marking {
            self.marked_late += self.unmarked();
            self.mark_shown();
            self.marking = self.may_grow();
        }
    }

    /// Whether more rows may come to show once they are read.
    pub fn may_grow(&self) -> bool {
        let is_replacing_cache = self.listing.recalled().is_some() && self.listing.is_loading();
        self.count.unread + self.count.old_unread > 0 || self.listing.is_first_load() || is_replacing_cache
    }

    /// Whether "mark all" was pressed while rows were still loading, so that new matches are marked too.
    pub fn is_marking(&self) -> bool {
        self.marking
    }

    fn rebuild(&mut self, cache: &Cache, draft: &Draft) {
        let (lookup, with_old_flags) = (cache.lookup(), cache.lookup_with_old_flags());
        let resorted = std::mem::take(&mut self.needs_sorting);
        if resorted {
            self.sorted = self.rows.sorted(&self.sort.0, self.sort.1, &with_old_flags);
            self.tag_keys = self.rows.tag_keys();
            self.columns().into_iter().for_each(|(column, _)| self.rows.measure(column));
        }
        self.needs_filtering = false;
        self.apply_filter(&lookup, cache, draft);
        if self.is_advising {
            let shown = self.shown().filter_map(Resource::instance);
            self.summary = Summary::of(shown, self.count.lacking_metrics, &lookup, cache.now());
        }
        // If a lazy sort was not redone, it still needs the same reads.
        self.needs.retain(|_| !resorted && self.sort.0.is_lazy());
        self.needs.extend(lookup.needs().into_iter().chain(with_old_flags.needs()));
        let anchor = self.anchor.as_ref().and_then(|anchor| self.rows.slot(anchor));
        let found = anchor.and_then(|anchor| self.shown.iter().position(|slot| *slot == anchor));
        self.cursor.index = found.unwrap_or(self.cursor.index).min(self.shown.len().saturating_sub(1));
        if std::mem::take(&mut self.filter_changed) {
            self.cursor.centre();
        }
        if self.anchor.is_some()
            || (!self.listing.is_first_load() && self.count.unread == 0 && !self.is_advising)
        {
            self.hold_cursor();
        }
    }

    pub fn tag_keys(&self) -> impl Iterator<Item = &str> {
        self.tag_keys.iter().map(|(key, _)| key.as_str())
    }

    /// The user's own tag keys that at least a third of the rows have.
    pub fn common_tag_keys(&self) -> impl Iterator<Item = &str> {
        let common =
            self.tag_keys.iter().filter(|(key, count)| count * 3 >= self.rows.len() && !is_reserved_tag(key));
        common.map(|(key, _)| key.as_str()).take(MAX_TAG_COLUMNS)
    }

    /// The tag keys that the rows have in more than one spelling. `Name` is the one that AWS shows.
    pub fn spellings(&self) -> Vec<Spellings> {
        spellings(self.rows.has_names().then_some("Name").into_iter().chain(self.tag_keys()))
    }

    /// Those of [`Self::spellings`] that the filter names, or all if it names no key.
    pub fn misspelt_keys(&self) -> Vec<Spellings> {
        let (mut all, named) = (self.spellings(), Vec::from_iter(self.filter.tag_keys()));
        all.iter_mut().for_each(|it| it.others.retain(|key| named.is_empty() || named.contains(&key)));
        all.retain(|it| !it.others.is_empty());
        all
    }

    pub fn filters_on_tag_keys(&self) -> bool {
        self.filter.tag_keys().next().is_some()
    }

    /// In order, each with its rank. With several accounts or regions, those columns are always added.
    pub fn columns(&self) -> Vec<(Column, usize)> {
        let mut columns: Vec<_> = self.chosen.iter().cloned().zip(0..).collect();
        if self.is_advising {
            columns = advice::COLUMNS.into();
            let tags = self.common_tag_keys().map(|key| Column::Tag(key.to_owned()));
            columns.extend(tags.zip(Column::TAG_RANK..));
        } else if columns.is_empty() {
            columns = Column::built_in(self.kind);
            // Until metrics have been read, these would be empty.
            columns.retain(|(column, _)| {
                self.summary.advised > 0 || ![advice::CPU, advice::MEMORY].contains(column)
            });
            let at = columns.iter().position(|(_, rank)| *rank > Column::TAG_RANK).unwrap_or(columns.len());
            let tags = self.common_tag_keys().map(|key| Column::Tag(key.to_owned()));
            columns.splice(at..at, tags.zip(Column::TAG_RANK..));
        }
        let (accounts, regions) = self.listing.accounts_and_regions();
        for (column, count) in [(Column::Region, regions), (Column::Account, accounts)] {
            if count > 1 && columns.iter().all(|(shown, _)| *shown != column) {
                columns.insert(1, (column, 0));
            }
        }
        columns
    }

    pub fn choose_columns(&mut self, chosen: Vec<Column>) {
        (self.chosen, self.needs_sorting) = (chosen, true);
    }

    pub fn current(&self) -> Option<&Resource> {
        self.shown.get(self.cursor.index).map(|slot| &self.rows[*slot].resource)
    }

    pub fn has(&self, wanted: impl Fn(&Resource) -> bool) -> bool {
        self.sorted.iter().any(|slot| wanted(&self.rows[*slot].resource))
    }

    /// Puts the cursor on it, and clears a filter that hides it.
    pub fn reveal(&mut self, key: &ResourceKey) {
        if self.hides(key) {
            self.set_filter("");
        }
        (self.anchor, self.needs_filtering) = (Some(key.clone()), true);
    }

    /// From now on the cursor follows this resource, not this row number.
    pub fn hold_cursor(&mut self) {
        self.anchor = self.current().map(|resource| resource.key().clone());
    }

    pub fn step(&mut self, command: Command) {
        self.cursor.step(command, self.shown.len());
        self.hold_cursor();
    }

    /// A click on a heading sorts by it, and one at the left of a row marks it. True for one on the
    /// rest of the row that was selected already.
    pub fn click(&mut self, position: Position) -> bool {
        let (before, on_the_mark) = (self.cursor.index, position.x < self.area.x + 5);
        if let Some((column, _)) = self.headings.iter().find(|(_, area)| area.contains(position)) {
            self.sort_by(column.clone());
        } else if self.cursor.click(position, self.shown.len()) {
            self.hold_cursor();
            if on_the_mark {
                self.toggle_mark();
            }
            return !on_the_mark && self.cursor.index == before;
        }
        false
    }

    pub fn has_marks(&self) -> bool {
        self.marks > 0
    }

    /// How many rows are marked, and how many of those the filter hides.
    pub(super) fn marks(&self) -> (usize, usize) {
        let in_sight =
            if self.shown.len() == self.rows.len() { self.marks } else { self.shown.len() - self.unmarked() };
        (self.marks, self.marks - in_sight)
    }

    /// How many of the rows that show have no mark.
    fn unmarked(&self) -> usize {
        self.shown.iter().filter(|slot| !self.rows[**slot].marked).count()
    }

    pub(super) fn set_marks(&mut self, slots: impl IntoIterator<Item = Slot>, marked: bool) {
        let before = self.marks;
        for slot in slots {
            let was_marked = std::mem::replace(&mut self.rows[slot].marked, marked);
            self.marks = self.marks + usize::from(marked) - usize::from(was_marked);
        }
        self.needs_filtering |= self.marks != before && self.filter.is_lazy();
    }

    pub fn toggle_mark(&mut self) {
        if let Some(slot) = self.shown.get(self.cursor.index).copied() {
            self.set_marks([slot], !self.rows[slot].marked);
            (self.marking, self.mark_edits) = (false, self.mark_edits + 1);
        }
    }

    /// Marks all that show, or unmarks them if they all are.
    pub fn toggle_all_marks(&mut self) {
        let mark = !self.marking && (self.unmarked() > 0 || self.shown.is_empty());
        if mark {
            self.mark_shown();
        } else {
            self.set_marks(self.shown.clone(), false);
        }
        (self.marking, self.marked_late) = (mark && self.may_grow(), 0);
        self.mark_edits += 1;
    }

    pub fn clear_marks(&mut self) {
        self.set_marks(0..self.rows.len(), false);
        (self.marking, self.marked_late) = (false, 0);
        self.mark_edits += 1;
    }

    /// The marked rows, hidden ones too, or else the row under the cursor.
    pub fn targets(&self) -> Vec<&Resource> {
        if !self.has_marks() {
            return self.current().into_iter().collect();
        }
        let entries = self.sorted.iter().map(|slot| &self.rows[*slot]);
        entries.filter(|entry| entry.marked).map(|entry| &entry.resource).collect()
    }

    pub fn marked_or_shown(&self) -> Vec<&Resource> {
        if self.has_marks() { self.targets() } else { self.shown().collect() }
    }

    /// The targets that can still be changed, for an edit that is being staged on them.
    pub fn take_targets(&mut self) -> Vec<ResourceKey> {
        self.marked_late = 0;
        let alive = self.targets().into_iter().filter(|row| !row.is_gone());
        alive.map(|row| row.key().clone()).collect()
    }

    /// Like [`Self::take_targets`], but never the row under the cursor.
    pub fn take_marked(&mut self) -> Vec<ResourceKey> {
        if self.has_marks() { self.take_targets() } else { Vec::new() }
    }

    pub(super) fn hides(&self, key: &ResourceKey) -> bool {
        self.shown.len() < self.rows.len() && self.rows.slot(key).is_some_and(|slot| !self.rows[slot].shown)
    }

    pub fn on_screen(&self) -> impl Iterator<Item = &Resource> {
        let visible = self.shown.get(self.cursor.visible(self.shown.len())).filter(|_| !self.area.is_empty());
        visible.unwrap_or_default().iter().map(|slot| &self.rows[*slot].resource)
    }
}
