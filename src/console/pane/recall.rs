//! A pane's cached rows, and the marks that rest on them.

use jiff::Timestamp;

use super::ResourcePane;
use crate::kinds::Resource;
use crate::model::{ResourceKey, Scope};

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
        self.is_marking() && self.rows.slot(key).is_some_and(|slot| self.rows[slot].recall.mark)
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

    /// Marks the rows that show, and unmarks those that were marked on cached values and no longer match.
    pub(super) fn mark_shown(&mut self) {
        let (is_filtered, has_old_flags) = (self.shown.len() < self.rows.len(), self.count.old > 0);
        let mut lapsed = Vec::new();
        for (slot, entry) in self.rows.iter_mut().enumerate() {
            let (shows, Recall { row, verdict, mark }) = (entry.shown || !is_filtered, entry.recall);
            let mark = mark && self.marking;
            lapsed.extend((mark && !shows).then_some(slot));
            entry.recall.mark = shows && (row || (verdict && has_old_flags)) && (mark || !entry.marked);
        }
        self.set_marks(lapsed, false);
        self.set_marks(self.shown.clone(), true);
    }
}
