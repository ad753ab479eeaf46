//! A list of resources: its rows, filter, order, marks and cursor.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use jiff::Timestamp;
use ratatui::layout::{Position, Rect};
use unicode_width::UnicodeWidthStr;

use super::{Column, column::SortKey};
use crate::{
    console::{keymap::Command, widget::Cursor},
    model::{Draft, Fault, Kind, Lookup, Observation, Read, Resource, ResourceKey, is_reserved_tag},
    query::{Filter, Row, Verdict},
};

#[derive(Default)]
pub struct Listing {
    pub ticket: u64,
    /// The keys that the listing under way has brought so far.
    seen: Option<HashSet<ResourceKey>>,
    pub ended: Option<Timestamp>,
    /// When a listing last reached its end.
    pub completed: Option<Timestamp>,
    pub fault: Option<Fault>,
}

impl Listing {
    pub fn is_loading(&self) -> bool {
        self.seen.is_some()
    }
}

/// How many rows a filter shows, and how many it cannot judge.
#[derive(Clone, Copy, Default)]
pub struct Count {
    pub shown: usize,
    pub unread: usize,
    pub unknown: usize,
}

pub struct ResourcePane {
    pub kind: Kind,
    pub listing: Listing,
    pub marks: BTreeSet<ResourceKey>,
    pub count: Count,
    /// All were marked while the filter could not yet tell which rows it shows.
    pub marked_while_unread: bool,
    /// What the filter and the order are waiting for.
    pub needs: BTreeSet<Read>,
    /// Empty for the built-in choice.
    pub chosen: Vec<Column>,
    pub(super) sort: (Column, bool),
    pub(super) filter: Filter,
    filter_text: String,
    rows: HashMap<ResourceKey, Resource>,
    sorted: Vec<Resource>,
    pub(super) shown: Vec<Resource>,
    pub(super) widths: HashMap<Column, usize>,
    /// Tag keys with the number of rows that have each, commonest first.
    tag_keys: Vec<(String, usize)>,
    pub(super) cursor: Cursor,
    /// The resource that the cursor stays on as rows come and go. Until then it is the top row.
    anchor: Option<ResourceKey>,
    pub(super) area: Rect,
    needs_sorting: bool,
    needs_filtering: bool,
    filter_changed: bool,
}

impl ResourcePane {
    pub fn new(kind: Kind, chosen: Vec<Column>) -> Self {
        Self {
            kind,
            chosen,
            listing: Listing::default(),
            marks: BTreeSet::new(),
            count: Count::default(),
            marked_while_unread: false,
            needs: BTreeSet::new(),
            sort: (Column::Name, false),
            filter: Filter::default(),
            filter_text: String::new(),
            rows: HashMap::new(),
            sorted: Vec::new(),
            shown: Vec::new(),
            widths: HashMap::new(),
            tag_keys: Vec::new(),
            cursor: Cursor::default(),
            anchor: None,
            area: Rect::default(),
            needs_sorting: false,
            needs_filtering: false,
            filter_changed: false,
        }
    }

    /// The same view of another account or region.
    pub fn emptied(&self) -> Self {
        let mut pane = Self { sort: self.sort.clone(), ..Self::new(self.kind, self.chosen.clone()) };
        pane.set_filter(&self.filter_text);
        pane
    }

    pub fn begin_listing(&mut self) -> u64 {
        self.listing.seen = Some(HashSet::new());
        self.listing.ticket += 1;
        self.listing.ticket
    }

    pub fn count_as_listed(&mut self, page: &[Resource]) {
        if let Some(seen) = &mut self.listing.seen {
            seen.extend(page.iter().map(|resource| resource.key().clone()));
        }
    }

    pub fn get(&self, key: &ResourceKey) -> Option<&Resource> {
        self.rows.get(key)
    }

    pub fn put(&mut self, resource: Resource) {
        if self.rows.get(resource.key()) != Some(&resource) {
            self.rows.insert(resource.key().clone(), resource);
            self.needs_sorting = true;
        }
    }

    /// Gives the rows that have gone. A listing that failed proves nothing gone.
    pub fn end_listing(&mut self, fault: Option<Fault>, now: Timestamp) -> Vec<Resource> {
        let seen = self.listing.seen.take().unwrap_or_default();
        (self.listing.ended, self.listing.fault) = (Some(now), fault);
        if self.listing.fault.is_some() {
            return Vec::new();
        }
        self.listing.completed = Some(now);
        let gone: Vec<_> = self.rows.extract_if(|key, _| !seen.contains(key)).map(|(_, row)| row).collect();
        self.marks.retain(|key| self.rows.contains_key(key));
        self.needs_sorting |= !gone.is_empty();
        gone
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn filter_text(&self) -> &str {
        &self.filter_text
    }

    pub fn set_filter(&mut self, text: &str) {
        // Clearing a filter keeps the row that it led to. Any other change goes to the best match.
        if !text.trim().is_empty() {
            (self.anchor, self.cursor.index) = (None, 0);
        }
        (self.filter, self.filter_text, self.needs_filtering) = (Filter::parse(text), text.to_owned(), true);
        (self.marked_while_unread, self.filter_changed) = (false, true);
    }

    pub fn complaint(&self) -> Option<&str> {
        self.filter.complaint()
    }

    /// Sorting again by the same column reverses the order.
    pub fn sort_by(&mut self, column: Column) {
        self.sort = (column.clone(), self.sort == (column, false));
        (self.anchor, self.cursor.index, self.needs_sorting) = (None, 0, true);
    }

    pub fn sorted_by(&self) -> &Column {
        &self.sort.0
    }

    pub fn is_lazy(&self) -> bool {
        self.filter.is_lazy() || self.sort.0.is_lazy()
    }

    /// After anything that a lazy filter or order may depend on has changed.
    pub fn reconsider(&mut self) {
        self.needs_sorting |= self.sort.0.is_lazy();
        self.needs_filtering |= self.filter.is_lazy();
    }

    /// Brings the rows that show up to date. Everything that reads them comes after this.
    pub fn settle(&mut self, observation: &Observation, draft: &Draft) {
        if !self.needs_sorting && !self.needs_filtering {
            return;
        }
        let lookup = observation.lookup();
        if std::mem::take(&mut self.needs_sorting) {
            self.sort_rows(&lookup);
            self.measure();
        }
        self.needs_filtering = false;
        let mut shown = Vec::new();
        self.count = self.judge(&self.filter, &lookup, draft, |resource| shown.push(resource.clone()));
        if self.filter.has_text() && self.sort == (Column::Name, false) {
            shown.sort_by_cached_key(|resource| self.filter.closeness(resource));
        }
        self.shown = shown;
        self.needs = lookup.needs();
        let found = self
            .anchor
            .as_ref()
            .and_then(|anchor| self.shown.iter().position(|resource| resource.key() == anchor));
        self.cursor.index = found.unwrap_or(self.cursor.index).min(self.shown.len().saturating_sub(1));
        if std::mem::take(&mut self.filter_changed) {
            self.cursor.centre();
        }
        if self.anchor.is_some() || (self.listing.completed.is_some() && self.count.unread == 0) {
            self.hold_cursor();
        }
    }

    fn sort_rows(&mut self, lookup: &Lookup<'_>) {
        let (column, descending) = &self.sort;
        let keys =
            |resource| (column.sort_key(resource, lookup), Column::Name.sort_key(resource, lookup), resource);
        let mut keyed: Vec<_> = self.rows.values().map(keys).collect();
        keyed.sort_unstable_by(|a, b| {
            // A missing value goes last in either direction.
            let reversed = *descending && a.0 != SortKey::Missing && b.0 != SortKey::Missing;
            let first = if reversed { b.0.cmp(&a.0) } else { a.0.cmp(&b.0) };
            first.then_with(|| a.1.cmp(&b.1)).then_with(|| a.2.key().cmp(b.2.key()))
        });
        self.sorted = keyed.into_iter().map(|(.., resource)| resource.clone()).collect();
    }

    /// Widths come from every row, so that columns hold still while the list scrolls.
    fn measure(&mut self) {
        let mut counts = BTreeMap::<&str, usize>::new();
        for key in self.sorted.iter().flat_map(|resource| resource.tags().keys()).filter(|key| *key != "Name")
        {
            *counts.entry(key).or_default() += 1;
        }
        self.tag_keys = counts.into_iter().map(|(key, count)| (key.to_owned(), count)).collect();
        self.tag_keys.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        let widest = |column: &Column| {
            self.sorted.iter().filter_map(|it| column.text(it)).map(str::width).max().unwrap_or(0)
        };
        self.widths =
            self.columns().into_iter().map(|(column, _)| (column.clone(), widest(&column))).collect();
    }

    /// Counts the rows that `filter` would show, and hands each to `each`.
    pub fn judge(
        &self,
        filter: &Filter,
        lookup: &Lookup<'_>,
        draft: &Draft,
        mut each: impl FnMut(&Resource),
    ) -> Count {
        let mut count = Count::default();
        for resource in &self.sorted {
            let key = resource.key();
            match filter.judge(
                Row { resource, marked: self.marks.contains(key), staged: draft.get(key).is_some() },
                lookup,
            ) {
                Verdict::Yes => {
                    count.shown += 1;
                    each(resource);
                }
                Verdict::Unread => count.unread += 1,
                Verdict::Unknown => count.unknown += 1,
                Verdict::No => {}
            }
        }
        count
    }

    pub fn tag_keys(&self) -> impl Iterator<Item = &str> {
        self.tag_keys.iter().map(|(key, _)| key.as_str())
    }

    /// The operator's own tag keys that at least a third of the rows have.
    pub fn common_tag_keys(&self) -> impl Iterator<Item = &str> {
        let common =
            self.tag_keys.iter().filter(|(key, count)| count * 3 >= self.rows.len() && !is_reserved_tag(key));
        common.map(|(key, _)| key.as_str()).take(5)
    }

    /// In order, each with its rank.
    pub fn columns(&self) -> Vec<(Column, usize)> {
        if !self.chosen.is_empty() {
            return self.chosen.iter().cloned().zip(0..).collect();
        }
        let mut columns = Column::built_in(self.kind);
        let place = columns.iter().position(|(_, rank)| *rank > Column::TAG_RANK).unwrap_or(columns.len());
        columns.splice(
            place..place,
            self.common_tag_keys().map(|key| Column::Tag(key.to_owned())).zip(Column::TAG_RANK..),
        );
        columns
    }

    pub fn choose_columns(&mut self, chosen: Vec<Column>) {
        (self.chosen, self.needs_sorting) = (chosen, true);
    }

    pub fn current(&self) -> Option<&Resource> {
        self.shown.get(self.cursor.index)
    }

    /// From now on the cursor follows this resource, not this row number.
    pub fn hold_cursor(&mut self) {
        self.anchor = self.current().map(|resource| resource.key().clone());
    }

    pub fn step(&mut self, command: Command) -> bool {
        let moved = self.cursor.step(command, self.shown.len());
        self.hold_cursor();
        moved
    }

    pub fn contains(&self, position: Position) -> bool {
        self.area.contains(position)
    }

    /// A click on the marks at the left of a row marks it.
    pub fn click(&mut self, position: Position) {
        if self.cursor.click(position, self.shown.len()) {
            self.hold_cursor();
            if position.x < self.area.x + 5 {
                self.toggle_mark();
            }
        }
    }

    pub fn toggle_mark(&mut self) {
        if let Some(key) = self.current().map(|resource| resource.key().clone())
            && !self.marks.remove(&key)
        {
            self.marks.insert(key);
        }
        self.reconsider();
    }

    /// Marks all that show, or unmarks them if they all are.
    pub fn toggle_all_marks(&mut self) {
        if self.shown.iter().all(|resource| self.marks.contains(resource.key())) {
            self.shown.iter().for_each(|resource| _ = self.marks.remove(resource.key()));
        } else {
            self.marks.extend(self.shown.iter().map(|resource| resource.key().clone()));
        }
        self.marked_while_unread =
            !self.marks.is_empty() && (self.count.unread > 0 || self.listing.completed.is_none());
        self.reconsider();
    }

    pub fn clear_marks(&mut self) {
        (self.marks, self.marked_while_unread) = (BTreeSet::new(), false);
        self.reconsider();
    }

    /// How many of the rows that show have no mark.
    pub fn unmarked(&self) -> usize {
        self.shown.iter().filter(|resource| !self.marks.contains(resource.key())).count()
    }

    /// The marked rows, hidden ones too, or else the row under the cursor.
    pub fn targets(&self) -> Vec<&Resource> {
        if self.marks.is_empty() {
            return self.current().into_iter().collect();
        }
        self.sorted.iter().filter(|resource| self.marks.contains(resource.key())).collect()
    }

    /// Those of `keys` that this pane has and its filter hides.
    pub fn hidden<'a>(&self, keys: impl Iterator<Item = &'a ResourceKey>) -> BTreeSet<ResourceKey> {
        if self.shown.len() == self.rows.len() {
            return BTreeSet::new();
        }
        let mut hidden: BTreeSet<_> = keys.filter(|key| self.rows.contains_key(key)).cloned().collect();
        if !hidden.is_empty() {
            self.shown.iter().for_each(|resource| _ = hidden.remove(resource.key()));
        }
        hidden
    }

    pub fn on_screen(&self) -> &[Resource] {
        self.shown
            .get(self.cursor.visible(self.shown.len()))
            .filter(|_| !self.area.is_empty())
            .unwrap_or_default()
    }

    pub fn hide(&mut self) {
        self.area = Rect::default();
    }
}
