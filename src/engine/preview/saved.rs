//! Previews a request file or a saved plan.

use std::collections::BTreeSet;

use super::{Preview, Session, WhenBlocked, hooks_missing, preview_in, refusal};
use crate::model::{Error, ErrorCode, Scope, Suggestion, phrase::in_words, remedy};
use crate::plan;
use crate::store::{Opened, SavedPlan, request_file};

/// A request is previewed in every account, and a saved plan in those that it was made for.
pub async fn preview_file_in(sessions: &[&Session], opened: &Opened) -> Result<Vec<Preview>, Error> {
    let file = match opened {
        Opened::Request(file) => file,
        Opened::Plans(saved) => return preview_saved(sessions, saved).await,
    };
    let mut previews = preview_in(sessions, &file.request).await?;
    previews.iter_mut().for_each(|preview| preview.allowed.clone_from(&file.allow));
    if let Some(first) = previews.first_mut() {
        first.plan.warnings.extend(file.warnings.iter().cloned());
    }
    Ok(previews)
}

/// The saved plans with fresh readings, provided that nothing they rest on has moved.
async fn preview_saved(open: &[&Session], plans: &[SavedPlan]) -> Result<Vec<Preview>, Error> {
    let (Some(first), Some(any)) = (plans.first(), open.first()) else { return Ok(Vec::new()) };
    let mut sessions = Vec::new();
    for saved in plans {
        let session = open.iter().find(|it| it.identity.scope.account == saved.plan.scope.account);
        if session.is_none() && plans.len().max(open.len()) > 1 {
            let accounts = in_words(plans.iter().map(|it| &*it.plan.scope.account));
            let noun = if plans.len() == 1 { "account" } else { "accounts" };
            return Err(Error::refused(ErrorCode::WrongScope, format!("the plan is for {noun} {accounts}"))
                .cause(format!("no profile that was given reaches {}", saved.plan.scope.account))
                .hint(remedy!["add it with ", Suggestion::ChooseProfile]));
        }
        let session = *session.unwrap_or(any);
        session.check_saved(saved).await?;
        sessions.push(session);
    }
    let mut previews = preview_in(&sessions, &first.request).await.map_err(|error| match error.code {
        ErrorCode::NoMatch | ErrorCode::Conflict | ErrorCode::Selector => plan::stale_plan(error.message),
        _ => error,
    })?;
    for ((preview, saved), session) in previews.iter_mut().zip(plans).zip(sessions) {
        // Whatever else has moved, it is a colleague's run that has moved it.
        let refused = refusal(&preview.plan, &saved.allow, WhenBlocked::ApplyNothing);
        let is_same = || plan::same_as_saved(&saved.plan, &preview.plan, &preview.observation.lookup());
        refused
            .filter(|error| error.code == ErrorCode::Busy)
            .map_or_else(is_same, Err)
            .map_err(|error| if plans.len() > 1 { session.identity.locate(error) } else { error })?;
        preview.allowed.clone_from(&saved.allow);
    }
    Ok(previews)
}

impl Session {
    /// What can be told of a saved plan before it is planned again.
    async fn check_saved(&self, saved: &SavedPlan) -> Result<(), Error> {
        let (there, here) = (&saved.plan.scope, &self.identity.scope);
        if there != here || saved.endpoint != self.identity.cloud() {
            let place = |Scope { account, region }: &Scope, endpoint: &str| {
                let at = if endpoint.is_empty() { "" } else { " at " };
                format!("account {account}, region {region}{at}{endpoint}")
            };
            let message = format!("the plan is for {}", place(there, &saved.endpoint));
            return Err(Error::refused(ErrorCode::WrongScope, message)
                .cause(format!("this is {}", place(here, &self.identity.endpoint)))
                .hint(remedy!["check ", Suggestion::ChooseProfile, " and ", Suggestion::ChooseRegion]));
        }
        let has_hooks = saved.plan.changes.iter().flat_map(|it| &it.steps).any(|it| it.action.is_hook());
        if let Some(flags) = self.hooks.missing(saved.plan.rollout.hooks).filter(|_| has_hooks) {
            return Err(hooks_missing(format!("the plan was made with {flags}")));
        }
        self.observe(|lookup| plan::already_launched(&saved.plan, lookup)).await.0?;
        let launches = saved.plan.changes.iter().filter_map(|change| change.launch());
        for source in launches.filter_map(|it| it.blueprint.user_data.as_ref()).collect::<BTreeSet<_>>() {
            request_file::user_data(source)?;
        }
        Ok(())
    }
}
