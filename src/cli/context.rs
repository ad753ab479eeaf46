//! What every verb works with, and signing in.

use std::sync::Arc;

use super::{Output, bad_arguments, interrupt::Interrupts, json::Document};
use crate::engine::{Accounts, Session, Setup, Wanted};
use crate::model::{Error, ErrorCode, Rollout};
use crate::render;

pub(super) struct Context {
    pub setup: Setup,
    pub accounts: Accounts,
    pub rollout: Rollout,
    pub output: Output,
    pub interrupts: Interrupts,
    /// Filled in as the verb goes, so that a failure at any point prints what is known.
    pub document: Document,
    /// Set once one of several accounts has been chosen.
    pub session: Option<Arc<Session>>,
    /// Set if changes are pending and `--exit-code` was given.
    pub pending: bool,
}

impl Context {
    /// Signs in to one region, for a verb that has no meaning across several.
    pub async fn connect(&mut self) -> Result<Arc<Session>, Error> {
        if !self.accounts.regions.is_empty() {
            let hint = "give --region once, with a region's name";
            return Err(bad_arguments("this command works in one region at a time", hint));
        }
        self.connect_across().await
    }

    /// Signs in, and announces any run that did not finish.
    pub async fn connect_across(&mut self) -> Result<Arc<Session>, Error> {
        let session = self.sign_in().await?;
        // A journal that cannot be read is reported by whatever goes on to need it.
        let _ = self.announce_unfinished(&session).await;
        Ok(session)
    }

    pub async fn sign_in(&mut self) -> Result<Arc<Session>, Error> {
        if let Some(session) = &self.session {
            return Ok(session.clone());
        }
        if !self.accounts.profiles.is_empty() {
            return Err(bad_arguments("this command works in one account at a time", "give --profile once"));
        }
        let session = loop {
            let opening = Session::open_across(&self.setup, &self.accounts.regions);
            match self.interrupts.cancellable(opening).await {
                Err(error) if error.code == ErrorCode::Credentials && self.ask_for_mfa_code().await => {}
                opened => break opened?,
            }
        };
        self.document.set_scopes(session.scopes());
        Ok(Arc::new(session))
    }

    pub async fn announce_unfinished(&mut self, session: &Session) -> Result<(), Error> {
        if let Err(error) = session.sync(Wanted::Current).await {
            self.output.warn(&error);
        }
        let open = session.open_runs()?;
        for run in &open.sound {
            match run.holder.as_ref().filter(|holder| !holder.is_silent()) {
                None => self.output.warn(&render::run::unfinished(run, &session.identity().scope.region)),
                Some(holder) if holder.suspended => self.output.warn(&render::run::held(run, holder)),
                Some(_) => {}
            }
        }
        open.damaged.iter().for_each(|run| self.output.warn(&run.error));
        Ok(())
    }
}
