//! A pane's cached rows, and the marks that rest on them.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{ResourcePane, rows::Entry};
use crate::console::cache::Cache;
use crate::kinds::Resource;
use crate::model::{AwsError, AwsErrorKind, Draft, Read, ResourceKey, Scope};
use crate::query::{Filter, Row, Verdict};

/// What a row owes to an earlier session.
#[derive(Clone, Copy, Default)]
pub(super) struct Recall {
    /// AWS has not shown it since.
    pub row: bool,
    /// The filter shows it on the strength of a cached flag.
    pub verdict: bool,
    /// "Mark all" marked it while one of those held, so the mark goes if the row turns out not to match.
    pub mark: bool,
}

/// A throttled read is tried again shortly.
fn is_final(failure: &AwsError) -> bool {
    failure.kind != AwsErrorKind::Throttled
}

fn row_of<'a>(Entry { resource, words, marked, .. }: &'a Entry, draft: &Draft) -> Row<'a> {
    Row { resource, words, marked: *marked, staged: draft.get(resource.key()).is_some() }
}

impl ResourcePane {
    /// Call it before the scope's first listing, whose end removes those that it did not have.
    pub fn recall(&mut self, scope: &Scope, at: Timestamp, rows: Vec<Resource>) {
        self.listing.recall(scope, at);
        for resource in rows {
            let (slot, _) = self.rows.put(&resource);
            self.rows[slot].recall.row = true;
        }
        self.needs_sorting = true;
    }

    pub fn is_recalled(&self, key: &ResourceKey) -> bool {
        self.rows.slot(key).is_some_and(|slot| self.rows[slot].recall.row)
    }

    pub fn is_marked_for_now(&self, key: &ResourceKey) -> bool {
        self.rows.slot(key).is_some_and(|slot| self.rows[slot].recall.mark)
    }

    /// Whether it has no mark, and only a cached flag lets it through the filter.
    pub fn shows_by_cached_flag(&self, key: &ResourceKey) -> bool {
        let entry = self.rows.slot(key).map(|slot| &self.rows[slot]);
        entry.is_some_and(|it| it.recall.verdict && !it.marked)
    }

    /// The reads that the filter needs to judge these rows by fresh values, or why one failed.
    pub fn reads_to_judge<'a>(
        &self,
        keys: impl IntoIterator<Item = &'a ResourceKey>,
        cache: &Cache,
        draft: &Draft,
    ) -> Result<BTreeSet<Read>, AwsError> {
        let lookup = cache.lookup();
        for slot in keys.into_iter().filter_map(|key| self.rows.slot(key)) {
            let row = row_of(&self.rows[slot], draft);
            if self.filter.judge(row, &lookup) == Verdict::Unknown
                && let Some((_, why)) = self.filter.why_unknown(row, &lookup).filter(|(_, why)| is_final(why))
            {
                return Err(why.clone());
            }
        }
        Ok(lookup.needs())
    }

    pub fn all_in(&self, scope: &Scope) -> Vec<Resource> {
        self.rows.iter().map(|entry| &entry.resource).filter(|it| it.key().scope == *scope).cloned().collect()
    }

    pub fn remove_recalled(&mut self, is_gone: impl Fn(&ResourceKey) -> bool) -> Vec<Resource> {
        self.remove(|entry| entry.recall.row && is_gone(entry.resource.key()))
    }

    /// "Mark all" ends too, or it would go on to the rows of another account.
    pub fn forget_scope(&mut self, scope: &Scope) {
        self.remove(|entry| entry.resource.key().scope == *scope);
        self.listing.forget(scope);
        self.marking = false;
    }

    pub fn has_marks_for_now(&self) -> bool {
        !self.marked_by.is_empty()
    }

    pub(super) fn mark_shown(&mut self) {
        let mut rests_on_cache = false;
        for slot in &self.shown {
            let entry = &mut self.rows[*slot];
            if !entry.marked {
                entry.recall.mark = entry.recall.row || entry.recall.verdict;
                rests_on_cache |= entry.recall.mark;
            }
        }
        if rests_on_cache && self.marked_by.iter().all(|text| text != self.filter_text()) {
            self.marked_by.push(self.filter_text().to_owned());
        }
        self.set_marks(self.shown.clone(), true);
    }

    /// Holds each mark that rests on cached values to the filter that made it, whatever the filter is by now.
    pub(super) fn settle_marks(&mut self, cache: &Cache, draft: &Draft) {
        self.mark_failure = None;
        if !self.has_marks_for_now() {
            return;
        }
        let (filters, lookup) =
            (Vec::from_iter(self.marked_by.iter().map(|text| Filter::parse(text))), cache.lookup());
        filters.iter().for_each(|filter| filter.fit_to(self.rows.iter().map(|entry| &entry.words)));
        let (mut lapsed, is_listing, mut failure) = (Vec::new(), self.listing.is_loading(), None);
        for (slot, entry) in self.rows.iter_mut().enumerate().filter(|(_, it)| it.recall.mark) {
            let row = || row_of(entry, draft);
            let verdicts = || filters.iter().map(|filter| filter.judge(row(), &lookup));
            if !entry.marked || (!entry.recall.row && verdicts().any(|it| matches!(it, Verdict::Yes))) {
                entry.recall.mark = false;
            } else if entry.recall.row {
                // With no listing under way, only a read by id will confirm it.
                let read = (!is_listing).then(|| Read::Resource(entry.resource.key().clone()));
                failure = failure.or_else(|| cache.observation.get(read.as_ref()?)?.as_ref().err());
                self.needs.extend(read);
            } else if verdicts().all(|it| matches!(it, Verdict::No)) {
                entry.recall.mark = false;
                lapsed.push(slot);
            } else if !verdicts().any(|it| matches!(it, Verdict::Unread)) {
                let why = |filter: &Filter| Some(filter.why_unknown(row(), &lookup)?.1);
                failure = failure.or(filters.iter().find_map(why).filter(|it| is_final(it)));
            }
        }
        self.mark_failure = failure.cloned();
        self.needs.extend(lookup.needs());
        self.set_marks(lapsed, false);
        if !self.rows.iter().any(|entry| entry.recall.mark) {
            self.marked_by.clear();
        }
    }
}
