//! Signs in to every account that a writing verb is for.

use std::sync::Arc;

use futures_util::future::join_all;

use super::{Context, bad_arguments};
use crate::engine::{Preview, Session, Setup, Source, Wanted};
use crate::model::{Error, ErrorCode, RunState, Suggestion, phrase::in_words, remedy};
use crate::render::{Flags, Tone};

#[derive(Clone)]
pub(super) struct Account {
    pub session: Arc<Session>,
    /// For suggested commands, which must reach this account and no other.
    pub flags: Flags,
}

impl Account {
    /// The one that the preview was made in.
    pub fn of<'a>(accounts: &'a [Self], preview: &Preview) -> Option<&'a Self> {
        accounts.iter().find(|it| it.session.identity().scope == preview.plan.scope)
    }
}

impl Context {
    /// One for each account, in the order of the profiles. Any run that did not finish is announced.
    pub async fn connect_each(&mut self) -> Result<Vec<Account>, Error> {
        if self.accounts.profiles.is_empty() {
            return Ok(vec![Account {
                session: self.connect_across().await?,
                flags: self.output.flags.clone(),
            }]);
        }
        let (accounts, all) = (self.sign_in_each().await?, self.output.flags.clone());
        for account in &accounts {
            self.output.flags = account.flags.clone();
            let _ = self.announce_unfinished(&account.session).await;
        }
        self.output.flags = all;
        Ok(accounts)
    }

    /// Of several profiles, goes on with the one whose account has the run, or else has an unfinished one.
    pub async fn narrow_to_run(&mut self, run: Option<&str>) -> Result<(), Error> {
        if self.accounts.profiles.is_empty() {
            return Ok(());
        }
        if run == Some("last") {
            let hint =
                remedy!["give one --profile, or the id that ", Suggestion::History(String::new()), " shows"];
            return Err(bad_arguments("each account has a last run of its own", hint));
        }
        let accounts = self.sign_in_each().await?;
        let id = run.map(str::to_lowercase);
        for Account { session, .. } in &accounts {
            // The run may be a colleague's, and so far only in the team's journal.
            let syncing =
                async { Ok(session.sync(id.as_deref().map_or(Wanted::Current, Wanted::Run)).await) };
            if let Err(error) = self.interrupts.cancellable(syncing).await? {
                self.output.warn(&session.identity().locate(error));
            }
        }
        // A run that can be resumed comes first. Then one that is held or cannot be read, so that the verb says so.
        let rank = |account: &Account| match (run, account.session.open_runs()) {
            (Some(id), _) => {
                (!account.session.run(id).is_err_and(|error| error.code == ErrorCode::NoRun)).then_some(0)
            }
            (None, Ok(runs)) if runs.sound.iter().any(|run| run.state() == RunState::Unfinished) => Some(0),
            (None, Ok(runs)) if runs.sound.is_empty() && runs.damaged.is_empty() => Some(2),
            (None, _) => Some(1),
        };
        let ranked = accounts.iter().filter_map(|account| Some((rank(account)?, account)));
        let Some((_, account)) = ranked.min_by_key(|(rank, _)| *rank) else {
            let names = in_words(self.accounts.profiles.iter().map(String::as_str));
            let message =
                format!("the journal has no run {} for the profiles {names}", run.unwrap_or_default());
            let hint = remedy![Suggestion::History(String::new()), " lists them"];
            return Err(Error::failed(ErrorCode::NoRun, message).hint(hint));
        };
        for other in accounts.iter().filter(|it| !Arc::ptr_eq(&it.session, &account.session)) {
            self.output.flags = other.flags.clone();
            let _ = self.announce_unfinished(&other.session).await;
        }
        self.output.flags = account.flags.clone();
        self.document.set_scopes(account.session.scopes());
        self.accounts.profiles.clear();
        self.session = Some(account.session.clone());
        Ok(())
    }

    /// Signs in with every profile at once, in their order, and asks for MFA codes as they are needed.
    pub async fn open_each(&mut self) -> Result<Vec<Result<Session, Error>>, Error> {
        loop {
            let (setup, regions) = (&self.setup, &self.accounts.regions);
            let open = async |source: Source| {
                Session::open_across(&Setup { source, ..setup.clone() }, regions).await
            };
            let opening = join_all(self.accounts.sources(&setup.source).into_iter().map(open));
            let opened = self.interrupts.cancellable(async { Ok(opening.await) }).await?;
            let is_signed_out =
                opened.iter().any(|it| it.as_ref().is_err_and(|it| it.code == ErrorCode::Credentials));
            if !is_signed_out || !self.ask_for_mfa_code().await {
                return Ok(opened);
            }
        }
    }

    /// It fails if any profile does, so that no account is left out unseen.
    async fn sign_in_each(&mut self) -> Result<Vec<Account>, Error> {
        let opened = self.open_each().await?;
        let (mut sessions, mut errors) = (Vec::<(Session, Vec<&String>)>::new(), Vec::new());
        for (profile, opened) in self.accounts.profiles.iter().zip(opened) {
            let new = match opened {
                Ok(session) => session,
                Err(error) => {
                    errors.push(Error { message: format!("profile {profile}: {}", error.message), ..error });
                    continue;
                }
            };
            match sessions
                .iter_mut()
                .find(|(it, _)| it.identity().scope.account == new.identity().scope.account)
            {
                Some((first, profiles)) => {
                    merge(first, &new)?;
                    let first = first.identity();
                    let note = format!(
                        "Profile {profile} reaches account {} too, so {} is used for both.",
                        first.scope.account, first.profile
                    );
                    self.output.note(Tone::Dim, note);
                    profiles.push(profile);
                }
                None => sessions.push((new, vec![profile])),
            }
        }
        if let Some(last) = errors.pop() {
            errors.iter().for_each(|error| self.output.warn(error));
            return Err(Error {
                message: format!("{}, so nothing is planned in any account", last.message),
                ..last
            });
        }
        self.document.set_scopes(&Vec::from_iter(sessions.iter().flat_map(|(it, _)| it.scopes()).cloned()));
        let account = |(session, profiles): (Session, Vec<&String>)| Account {
            session: Arc::new(session),
            flags: self.output.flags.for_profiles(|name| profiles.iter().any(|it| *it == name)),
        };
        Ok(sessions.into_iter().map(account).collect())
    }
}

/// One account has one plan, so the first profile takes on the regions of the other. That must lift no guard.
fn merge(first: &mut Session, other: &Session) -> Result<(), Error> {
    let (kept, dropped) = (first.identity(), other.identity());
    if kept.guard != dropped.guard || kept.cloud() != dropped.cloud() {
        let message = format!(
            "profiles {} and {} both reach account {}",
            kept.profile, dropped.profile, kept.scope.account
        );
        let error = bad_arguments(message, "give one of them, and --region for each region");
        return Err(error.cause("their guards or endpoints differ, and an account has one plan"));
    }
    other.scopes().iter().try_for_each(|scope| first.look_in(&scope.region))
}
