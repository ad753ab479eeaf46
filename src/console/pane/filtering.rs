//! Which rows of a pane pass a filter, and how many it cannot judge.

use super::{
    Column, ResourcePane,
    rows::{Entry, Slot},
};
use crate::console::cache::Cache;
use crate::kinds::Resource;
use crate::model::{Draft, Lookup};
use crate::query::{Filter, Row, Verdict};
use crate::render::{Line, Tone};

/// How many rows a filter shows, and how many wait for a read or had one fail.
#[derive(Clone, Copy, Default)]
pub struct Count {
    pub shown: usize,
    pub unread: usize,
    pub unknown: usize,
    /// Those of `unknown` whose metrics the operator has not asked for.
    pub lacking_metrics: usize,
    /// Those that a cached flag has let in or kept out.
    pub old: usize,
    /// Those of `old` whose flag is yet to be read again.
    pub(super) old_unread: usize,
}

impl Count {
    /// `unknown` describes the rows whose read failed.
    pub fn warnings(self, unknown: &str) -> Line {
        let counts = [
            (self.unread, "still unread"),
            (self.old, "by cached flags"),
            (self.lacking_metrics, "without metrics"),
            (self.unknown - self.lacking_metrics, unknown),
        ];
        let counts = counts.into_iter().filter(|it| it.0 > 0);
        counts.fold(Line::default(), |line, (count, what)| line.add(Tone::Warn, format!(" · {count} {what}")))
    }
}

pub enum Match {
    Passes,
    PassesByCachedFlag,
    LacksMetrics,
}

impl ResourcePane {
    pub(super) fn apply_filter(&mut self, lookup: &Lookup<'_>, cache: &Cache, draft: &Draft) {
        self.lacking_metrics.clear();
        if self.filter_text().trim().is_empty() {
            if self.count.old > 0 {
                self.rows.iter_mut().for_each(|entry| entry.recall.verdict = false);
            }
            self.count = Count { shown: self.rows.len(), ..Count::default() };
            return self.shown.clone_from(&self.sorted);
        }
        let by_closeness = self.filter.has_text() && self.sort == (Column::Name, false);
        let mut ranks = vec![None; self.rows.len()];
        let mut by_old_flags = vec![false; self.rows.len()];
        let mut lacking_metrics = Vec::new();
        self.count = self.count_matches(&self.filter, lookup, cache, draft, |slot, found| {
            match found {
                Match::Passes => {}
                Match::PassesByCachedFlag => by_old_flags[slot] = true,
                Match::LacksMetrics => return lacking_metrics.push(slot),
            }
            ranks[slot] = Some(if by_closeness { self.filter.closeness(&self.rows[slot].words) } else { 0 });
        });
        self.lacking_metrics = lacking_metrics;
        for ((entry, rank), is_old) in self.rows.iter_mut().zip(&ranks).zip(by_old_flags) {
            (entry.shown, entry.recall.verdict) = (rank.is_some(), is_old);
        }
        self.shown = self.sorted.iter().copied().filter(|slot| ranks[*slot].is_some()).collect();
        if by_closeness {
            self.shown.sort_by_key(|slot| ranks[*slot]);
        }
    }

    /// Counts the rows that `filter` would show, and tells `each` of them, and of those that lack metrics.
    pub fn count_matches(
        &self,
        filter: &Filter,
        lookup: &Lookup<'_>,
        cache: &Cache,
        draft: &Draft,
        mut each: impl FnMut(Slot, Match),
    ) -> Count {
        filter.fit_to(self.rows.iter().map(|entry| &entry.words));
        let (mut count, lazy) = (Count::default(), filter.is_lazy());
        let with_old_flags = (!cache.old_flags.recalled.is_empty()).then(|| cache.lookup_with_old_flags());
        for (slot, Entry { resource, words, marked, .. }) in self.rows.iter().enumerate() {
            let staged = lazy && draft.get(resource.key()).is_some();
            let row = Row { resource, words, marked: *marked, staged };
            let judge = |lookup: &Lookup<'_>| filter.judge(row, lookup);
            let is_decided = |verdict: &Verdict| matches!(verdict, Verdict::Yes | Verdict::No);
            // The fresh lookup is asked first, so that it notes the flags to read again.
            let fresh = judge(lookup);
            let old = with_old_flags.as_ref().filter(|_| !is_decided(&fresh)).map(judge).filter(is_decided);
            count.old += usize::from(old.is_some());
            count.old_unread += usize::from(old.is_some() && fresh == Verdict::Unread);
            match old.unwrap_or(fresh) {
                Verdict::Yes => {
                    count.shown += 1;
                    each(slot, if old.is_some() { Match::PassesByCachedFlag } else { Match::Passes });
                }
                Verdict::Unread => count.unread += 1,
                Verdict::Unknown => {
                    count.unknown += 1;
                    if filter.lacks_metrics(row, lookup) {
                        count.lacking_metrics += 1;
                        each(slot, Match::LacksMetrics);
                    }
                }
                Verdict::No => {}
            }
        }
        count
    }

    /// The marked rows or else all that show, and those that the filter hides only for want of metrics.
    pub fn metrics_targets(&self) -> Vec<&Resource> {
        let hidden = self.lacking_metrics.iter().map(|slot| &self.rows[*slot]).filter(|it| !it.marked);
        self.marked_or_shown().into_iter().chain(hidden.map(|it| &it.resource)).collect()
    }
}
