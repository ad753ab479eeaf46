//! Shows the cached rows until AWS has answered, and has each whole listing saved for the next start.
//!
//! A cached row is only in its pane, never in the observation. So whatever plans reads it from AWS.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};

use super::App;
use crate::console::{
    keymap::Command,
    message::{CacheUse, Effect, Keep, Work},
    widget::alert,
};
use crate::kinds::Kind;
use crate::model::{AwsError, AwsErrorKind, DatedFlags, Identity, Read, Scope};
use crate::render::{Line, Tone, words};
use crate::store::Recalled;

const SAVE_FLAGS_EVERY: SignedDuration = SignedDuration::from_secs(30);

#[derive(Default)]
pub(super) struct Recall {
    /// The scopes in view that STS has not confirmed. Nothing is asked of AWS about them.
    pub presumed: BTreeSet<Scope>,
    flags_saved: Timestamp,
}

impl App {
    pub(super) fn cache_use(&self) -> CacheUse {
        match () {
            () if !self.config.console.cache_rows => CacheUse::Off,
            () if self.state.identities.is_empty() => CacheUse::ShowAndSave,
            () => CacheUse::Save,
        }
    }

    pub(super) fn on_recalled(&mut self, recalled: Vec<Recalled>) {
        for Recalled { identity, listings, mut flags } in recalled {
            if self.state.identities.iter().any(|known| known.scope == identity.scope) {
                continue;
            }
            for (kind, at, rows) in listings {
                self.panes.of_mut(kind).recall(&identity.scope, at, rows);
            }
            flags.retain(|read, _| read.key().is_some_and(|key| self.panes.get(key).is_some()));
            self.state.cache.old_flags.recalled.append(&mut flags);
            if self.state.identities.is_empty() {
                self.state.identity = identity.clone();
            }
            self.recall.presumed.insert(identity.scope.clone());
            self.state.identities.push(identity);
        }
    }

    /// Drops all that was shown on a guess which STS has proved wrong.
    pub(super) fn on_identified(&mut self, real: &[Identity]) {
        let is_wrong = |guess: &mut Identity| {
            self.recall.presumed.contains(&guess.scope)
                && real.iter().any(|it| it.profile == guess.profile || it.scope == guess.scope)
                && !real.iter().any(|it| it.is_at(guess))
        };
        let wrong: Vec<_> = self.state.identities.extract_if(.., is_wrong).collect();
        for Identity { scope, .. } in &wrong {
            self.recall.presumed.remove(scope);
            self.panes.lists.iter_mut().for_each(|pane| pane.forget_scope(scope));
            self.state.cache.old_flags.recalled.retain(|read, _| read.scope() != Some(scope));
            if self.dialog_scope == *scope {
                self.dialogs.retain(|dialog| dialog.is_bar());
            }
        }
        if !wrong.is_empty() && !self.auth.signed_in {
            self.state.identity = self.state.identities.first().cloned().unwrap_or_default();
        }
        if wrong.iter().any(|guess| real.iter().all(|it| it.scope.account != guess.scope.account)) {
            self.held = None;
            self.warn("These credentials now reach another account, so the cached rows were dropped.");
        }
    }

    /// Once every profile has answered, what is still presumed will not be listed.
    pub(super) fn end_presumed_listings(&mut self) {
        if self.auth.is_signing_in() {
            return;
        }
        let error = AwsError::new(AwsErrorKind::SignIn, "", "not signed in");
        for scope in &self.recall.presumed {
            for pane in &mut self.panes.lists {
                pane.listing.end(scope, Some(error.clone()), self.state.now);
            }
        }
    }

    /// Whether the panes show, in place of the sign-in screen.
    pub(super) fn has_rows_to_show(&self) -> bool {
        self.auth.signed_in || !self.recall.presumed.is_empty()
    }

    /// What the sign-in screen would have said.
    pub(super) fn cached_only_banner(&self) -> Option<Line> {
        let is_unsaid = !self.auth.signed_in && self.has_rows_to_show() && self.auth.signed_out.is_empty();
        let error = self.auth.error.as_ref().filter(|_| is_unsaid)?;
        let hint = error.hint.as_ref().map(|hint| format!(" ({hint})")).unwrap_or_default();
        let state = format!("These rows are cached, and {} tries again. ", self.key(Command::Refresh));
        Some(alert(Tone::Bad, "✗ ", state).plain(error.brief()).dim(hint))
    }

    /// For the header, while the pane has cached rows.
    pub(super) fn cached_status(&self) -> Option<Line> {
        let listing = &self.panes.list().listing;
        let age = words::ago(listing.recalled()?, self.state.now);
        let (tone, state) = match () {
            () if self.auth.is_signing_in() => (Tone::Warn, ", signing in…"),
            () if listing.is_loading() => (Tone::Warn, ""),
            () => (Tone::Bad, ""),
        };
        Some(Line::of(tone, format!("cached {age}{state}")))
    }

    /// They wait for the listing, which is more urgent and says which resources are gone.
    pub(super) fn flags_to_renew(&mut self) -> Vec<Read> {
        if self.panes.lists.iter().any(|pane| pane.listing.is_first_load()) {
            return Vec::new();
        }
        let cache = &mut self.state.cache;
        cache.old_flags.next_to_renew(&cache.observation, |scope| !self.recall.presumed.contains(scope))
    }

    /// Call it only when a listing has ended whole.
    pub(super) fn save_rows(&mut self, scope: &Scope, kind: Kind) {
        if let Some(identity) = self.identity_to_save(scope) {
            let rows = self.panes.of(kind).all_in(scope);
            self.work(Work::Keep(Box::new(Keep::Rows(identity, kind, self.state.now, rows))));
        }
    }

    pub(super) fn save_flags_if_due(&mut self) {
        if self.state.now.duration_since(self.recall.flags_saved) >= SAVE_FLAGS_EVERY {
            self.save_flags();
        }
    }

    pub(super) fn save_flags(&mut self) {
        let mut by_scope = BTreeMap::<_, DatedFlags>::new();
        for (read, flag) in std::mem::take(&mut self.state.cache.old_flags.unsaved) {
            by_scope.entry(read.scope().cloned()).or_default().insert(read, flag);
        }
        for (scope, flags) in by_scope {
            if let Some(identity) = scope.and_then(|scope| self.identity_to_save(&scope)) {
                self.recall.flags_saved = self.state.now;
                self.work(Work::Keep(Box::new(Keep::Flags(identity, self.state.now, flags))));
            }
        }
    }

    fn identity_to_save(&self, scope: &Scope) -> Option<Identity> {
        self.state.identities.iter().find(|it| it.scope == *scope && self.config.console.cache_rows).cloned()
    }

    /// What is still to be saved when the console closes.
    pub fn closing_work(&mut self) -> Vec<Work> {
        self.save_flags();
        let saving = |effect| if let Effect::Work(work @ Work::Keep(_)) = effect { Some(work) } else { None };
        self.effects.drain(..).filter_map(saving).collect()
    }
}
