//! Signs in: at the start, on a switch, and again when credentials expire, which keeps what is staged.

use jiff::{SignedDuration, Timestamp};
use strum::IntoEnumIterator;

use super::{App, staging::Staging};
use crate::console::{
    cache::Cache,
    context::Context,
    dialog::MfaPrompt,
    keymap::Command,
    message::{Effect, External, Work},
    pane::HistoryPane,
};
use crate::engine::Profile;
use crate::kinds::Kind;
use crate::model::{AwsErrorKind, Error, ErrorCode, Identity, MfaCode, Observation, Renewal, SignedOut};

pub(super) const RETRY_WHEN_OFFLINE: SignedDuration = SignedDuration::from_secs(10);

#[derive(Default)]
pub(super) struct Auth {
    /// Those in the AWS config files.
    pub profiles: Vec<Profile>,
    /// The profiles that wait for the user to sign in again.
    pub signed_out: Vec<SignedOut>,
    /// Counts sign-ins.
    pub connection: u64,
    /// The profiles that have not answered yet.
    signing_in: usize,
    /// Whether any profile has signed in.
    pub signed_in: bool,
    /// The profiles that could not sign in, and why.
    pub failures: Vec<(Option<String>, Error)>,
    /// Why the last try got no profile signed in.
    pub error: Option<Error>,
    /// When a profile last answered.
    tried: Timestamp,
}

impl Auth {
    pub fn is_signing_in(&self) -> bool {
        self.signing_in > 0
    }

    /// Only a network failure is retried automatically.
    pub fn should_retry(&self, now: Timestamp) -> bool {
        !self.is_signing_in()
            && now.duration_since(self.tried) >= RETRY_WHEN_OFFLINE
            && self.error.as_ref().is_some_and(|it| it.code == ErrorCode::Unreachable)
    }
}

impl App {
    pub(super) fn connect(&mut self) {
        let (sources, regions) =
            (self.context.accounts.sources(&self.context.source), self.context.accounts.regions.clone());
        self.auth.connection += 1;
        (self.auth.signing_in, self.auth.signed_in, self.auth.failures) = (sources.len(), false, Vec::new());
        self.state.cache.old_flags =
            std::mem::replace(&mut self.state.cache, Cache::new(self.state.now)).old_flags;
        // A preview that is still being made ends with the old connection.
        self.review_waits = false;
        let cut_off = Error::failed(ErrorCode::Credentials, "the preview was cut off by a new sign-in");
        self.dialogs.iter_mut().for_each(|dialog| dialog.previewed(Err(cut_off.clone())));
        let cache = (self.cache_use(), self.state.now);
        self.work(Work::Connect { connection: self.auth.connection, sources, regions, cache });
    }

    pub(super) fn switch(&mut self, context: Context) {
        self.save_flags();
        (self.recall, self.held, self.state.cache.old_flags) = Default::default();
        (self.context, self.auth.error) = (context, None);
        (self.state.identity, self.state.identities) = Default::default();
        self.state.staging = Staging::default();
        (self.export, self.detections) = Default::default();
        self.panes.lists.iter_mut().for_each(|pane| *pane = pane.emptied());
        (self.panes.history, self.run) = (HistoryPane::default(), None);
        self.dialogs.clear();
        self.connect();
    }

    pub(super) fn on_connected(&mut self, profile: Option<String>, result: Result<Vec<Identity>, Error>) {
        (self.auth.signing_in, self.auth.tried) = (self.auth.signing_in.saturating_sub(1), self.state.now);
        let identities = match result {
            Ok(identities) => identities,
            Err(error) => {
                self.auth.error = (!self.auth.signed_in).then(|| error.clone());
                return self.auth.failures.push((profile, error));
            }
        };
        // New credentials under the same name can belong to another account.
        let known = &self.state.identities;
        let moved = |new: &Identity| {
            known.iter().any(|old| old.profile == new.profile && old.scope.account != new.scope.account)
        };
        if identities.iter().any(moved) {
            self.switch(self.context.clone());
            self.warn("These credentials reach another account, so marks and staged changes were dropped.");
            return;
        }
        for identity in identities {
            let identity = self.context.describe(&identity);
            self.recall.presumed.remove(&identity.scope);
            if !std::mem::replace(&mut self.auth.signed_in, true) {
                (self.state.identity, self.auth.error) = (identity.clone(), None);
                self.state.cache.observation = Observation::at(&identity.scope);
            }
            Kind::iter().for_each(|kind| self.list(&identity.scope, kind));
            self.state.identities.retain(|old| old.scope != identity.scope);
            self.state.identities.push(identity);
        }
        // Reads for this account may have failed while only another profile was signed in.
        self.state.cache.forget(|_, reading| matches!(reading, Err(it) if it.kind == AwsErrorKind::SignIn));
        self.state.staging.invalidate(None);
        self.work(Work::History);
    }

    pub(super) fn on_signed_out(&mut self, profiles: Vec<SignedOut>) {
        self.auth.signed_out = profiles;
        // Prompt only at the start or after a wrong code. Later it would swallow keys meant for the rows.
        let is_starting = self.panes.of(Kind::Instance).len() == 0
            || self.recall.presumed.len() == self.state.identities.len();
        let is_expected = |signed_out: &SignedOut| {
            matches!(signed_out.renewal, Renewal::MfaCode(_)) && (signed_out.wrong_code || is_starting)
        };
        if self.dialogs.is_empty() && self.auth.signed_out.first().is_some_and(is_expected) {
            self.renew_credentials();
        }
    }

    /// Nothing may act on a row while signed out.
    pub(super) fn warn_signed_out(&mut self) {
        self.warn(format!("Not signed in. {} tries again.", self.key(Command::Refresh)));
    }

    pub(super) fn renew_credentials(&mut self) {
        match self.auth.signed_out.first().cloned() {
            Some(SignedOut { renewal: Renewal::Login(arguments), .. }) => {
                self.effects.push(Effect::External(External::Login(arguments)))
            }
            Some(SignedOut { renewal: Renewal::MfaCode(serial), profile, wrong_code }) => {
                self.open(MfaPrompt::new(profile, serial, wrong_code))
            }
            _ => self.sign_in_again(),
        }
    }

    pub(super) fn give_code(&mut self, serial: String, code: MfaCode) {
        self.work(Work::GiveCode(serial, code));
        self.sign_in_again();
    }

    /// A run keeps its connection, which finds the new credentials by itself.
    pub(super) fn sign_in_again(&mut self) {
        if self.running().is_some() {
            return self.refresh_everything();
        }
        self.auth.signed_out.clear();
        self.connect();
    }
}
