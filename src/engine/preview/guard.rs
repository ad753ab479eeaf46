//! Applies the config's guards to every preview, and again before any plan may write.

use super::{Preview, Session};
use crate::aws::WriteAccess;
use crate::model::{Consent, Error, ErrorCode, Fact, Plan, Read, ResourceKey, Suggestion, remedy};
use crate::plan;

impl Preview {
    /// Passes on what the operator typed, for a guard that asks for a word.
    pub fn with_typed(self, typed: Option<String>) -> Self {
        Self { typed, ..self }
    }
}

impl Session {
    pub(in crate::engine) fn guarded(&self, mut preview: Preview) -> Preview {
        // Damage to the journal must not keep down an instance that the damaged part may have stopped.
        let refit_stopped =
            |key: &ResourceKey| self.journal.logs_of(key).map_or(true, |logs| plan::last_stopped(&logs));
        plan::enforce(&mut preview.plan, &self.identity.guard, &preview.observation.lookup(), refit_stopped);
        preview
    }

    /// For the one write that comes before a plan. What cannot be read counts as off limits.
    pub(in crate::engine) async fn is_off_limits(&self, key: &ResourceKey) -> bool {
        let guard = &self.identity.guard;
        if guard.off_limits.is_empty() {
            return false;
        }
        match self.read([Read::Resource(key.clone())]).await.pop() {
            Some((_, Ok(Fact::Resource(found)))) => {
                found.is_some_and(|it| guard.excluding(it.tags()).is_some())
            }
            _ => true,
        }
    }

    /// Fails in read-only mode, so that a front end can say so before it asks anything.
    pub fn check_writable(&self) -> Result<(), Error> {
        self.write_access.as_ref().map(drop).ok_or_else(|| self.read_only())
    }

    /// Like [`Self::check_writable`], but a read-only guard lets a restart through.
    pub fn check_applicable(&self, plan: &Plan, consent: &Consent) -> Result<(), Error> {
        self.access_for(plan, consent).map(drop)
    }

    pub(super) fn access_for(&self, plan: &Plan, consent: &Consent) -> Result<&WriteAccess, Error> {
        let for_restarts =
            self.restart_access.as_ref().filter(|_| !self.identity.guard.forbids(plan, consent));
        self.write_access.as_ref().or(for_restarts).ok_or_else(|| self.read_only())
    }

    /// `typed` may be the guard's word alone, as a script gives it, or the whole phrase.
    pub fn check_typed(&self, plan: &Plan, consent: &Consent, typed: Option<&str>) -> Result<(), Error> {
        let guard = &self.identity.guard;
        let Some(word) = guard.word_for(plan, consent) else { return Ok(()) };
        if typed.is_some_and(|typed| typed == word || Some(typed) == guard.phrase(plan, consent).as_deref()) {
            return Ok(());
        }
        let account = &self.identity.scope.account;
        let error = Error::refused(ErrorCode::NotConfirmed, "it was not confirmed, so nothing was changed");
        let given = typed.map_or(" to be typed".into(), |typed| format!(", not \"{typed}\""));
        Err(error
            .cause(format!("a guard on account {account} asks for \"{word}\"{given}"))
            .hint(remedy!["if this is the account that you mean, add ", Suggestion::Confirm(word.into())]))
    }

    fn read_only(&self) -> Error {
        if !self.identity.guard.read_only {
            return Error::refused(ErrorCode::ReadOnly, "refit is in read-only mode, so nothing was changed")
                .hint("leave out --read-only, and see `read_only` in the config");
        }
        let account = &self.identity.scope.account;
        let message = format!("a guard makes account {account} read-only, so nothing was changed");
        Error::refused(ErrorCode::ReadOnly, message)
            .hint("see [[guard]] in the config; the verb start still works on what refit stopped")
    }
}
