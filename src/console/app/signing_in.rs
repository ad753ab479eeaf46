//! Signing in: at the start, on a switch, and again after a lapse with all that is staged left in place.

use jiff::{SignedDuration, Timestamp};
use strum::IntoEnumIterator;

use super::{App, staging::Staging};
use crate::console::{
    context::Context,
    dialog::MfaPrompt,
    facts::Facts,
    keymap::Command,
    message::{Effect, External, Work},
    pane::HistoryPane,
};
use crate::kinds::Kind;
use crate::model::{AwsErrorKind, Error, ErrorCode, Identity, MfaCode, Observation, Renewal, SignedOut};

pub(super) const RETRY_WHEN_OFFLINE: SignedDuration = SignedDuration::from_secs(10);

pub(super) struct Link {
    /// Counts sign-ins.
    pub connection: u64,
    /// The profiles that have not answered yet.
    signing_in: usize,
    up: bool,
    /// The profiles that could not sign in, and why.
    pub failures: Vec<(Option<String>, Error)>,
    /// Why the last try got no profile signed in.
    pub error: Option<Error>,
    /// When a profile last answered.
    tried: Timestamp,
}

impl Link {
    pub fn new(now: Timestamp) -> Self {
        Self { connection: 0, signing_in: 0, up: false, failures: Vec::new(), error: None, tried: now }
    }

    pub fn is_signing_in(&self) -> bool {
        self.signing_in > 0
    }

    pub fn is_up(&self) -> bool {
        self.up
    }

    /// Only a lost network comes right by itself.
    pub fn is_due_another_try(&self, now: Timestamp) -> bool {
        !self.is_signing_in()
            && now.duration_since(self.tried) >= RETRY_WHEN_OFFLINE
            && self.error.as_ref().is_some_and(|it| it.code == ErrorCode::Unreachable)
    }
}

impl App {
    pub(super) fn connect(&mut self) {
        let (sources, regions) =
            (self.context.reach.sources(&self.context.source), self.context.reach.regions.clone());
        self.link.connection += 1;
        (self.link.signing_in, self.link.up, self.link.failures) = (sources.len(), false, Vec::new());
        self.known.facts = Facts::new(self.known.now);
        // A preview that is still being made ends with the old connection.
        self.review_waits = false;
        let cut_off = Error::failed(ErrorCode::Credentials, "the preview was cut off by a new sign-in");
        self.dialogs.iter_mut().for_each(|dialog| dialog.previewed(Err(cut_off.clone())));
        self.work(Work::Connect { connection: self.link.connection, sources, regions });
    }

    pub(super) fn switch(&mut self, context: Context) {
        (self.context, self.link.error) = (context, None);
        (self.known.identity, self.known.identities) = Default::default();
        self.known.staging = Staging::default();
        self.panes.lists.iter_mut().for_each(|pane| *pane = pane.emptied());
        (self.panes.history, self.run) = (HistoryPane::default(), None);
        self.dialogs.clear();
        self.connect();
    }

    pub(super) fn on_connected(&mut self, profile: Option<String>, result: Result<Vec<Identity>, Error>) {
        (self.link.signing_in, self.link.tried) = (self.link.signing_in.saturating_sub(1), self.known.now);
        let identities = match result {
            Ok(identities) => identities,
            Err(error) => {
                self.link.error = (!self.link.up).then(|| error.clone());
                return self.link.failures.push((profile, error));
            }
        };
        // New credentials under the same name can belong to another account.
        let moved = |new: &Identity| {
            self.known
                .identities
                .iter()
                .any(|old| old.profile == new.profile && old.scope.account != new.scope.account)
        };
        if identities.iter().any(moved) {
            self.switch(self.context.clone());
            return self
                .warn("These credentials reach another account, so marks and staged changes were dropped.");
        }
        for identity in identities {
            let identity = self.context.describe(&identity);
            if !std::mem::replace(&mut self.link.up, true) {
                (self.known.identity, self.link.error) = (identity.clone(), None);
                self.known.facts.observation = Observation::at(&identity.scope);
            }
            Kind::iter().for_each(|kind| self.list(&identity.scope, kind));
            self.known.identities.retain(|old| old.scope != identity.scope);
            self.known.identities.push(identity);
        }
        // Its rows may have been asked about while another profile was already signed in.
        self.known
            .facts
            .forget(|_, reading| reading.as_ref().is_err_and(|it| it.kind == AwsErrorKind::SignIn));
        self.known.staging.invalidate(None);
        self.work(Work::History);
    }

    pub(super) fn on_signed_out(&mut self, signed_out_profiles: Vec<SignedOut>) {
        self.signed_out_profiles = signed_out_profiles;
        // Later on, a dialog that opened by itself would catch keys that were meant for the rows.
        let is_expected = |signed_out: &SignedOut| {
            matches!(signed_out.renewal, Renewal::MfaCode(_))
                && (signed_out.wrong_code || self.panes.of(Kind::Instance).len() == 0)
        };
        if self.dialogs.is_empty() && self.signed_out_profiles.first().is_some_and(is_expected) {
            self.renew();
        }
    }

    /// The rows are out of sight meanwhile, so nothing may act on one.
    pub(super) fn warn_signed_out(&mut self) {
        self.warn(format!("Not signed in. {} tries again.", self.known.keys.label(Command::Refresh)));
    }

    pub(super) fn renew(&mut self) {
        match self.signed_out_profiles.first().cloned() {
            Some(SignedOut { renewal: Renewal::Login(arguments), .. }) => {
                self.effects.push(Effect::Lend(External::Login(arguments)))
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

    pub(super) fn on_login_ended(&mut self, result: Result<(), Error>) {
        match result {
            Ok(()) => self.sign_in_again(),
            Err(error) => self.show_error(&error),
        }
    }

    /// A run keeps its connection, which finds the new credentials by itself.
    fn sign_in_again(&mut self) {
        if self.running().is_some() {
            return self.refresh_everything();
        }
        self.signed_out_profiles.clear();
        self.connect();
    }
}
