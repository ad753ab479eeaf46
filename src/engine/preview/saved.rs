//! Previews a request file or a saved plan.

use std::collections::BTreeSet;

use super::{Preview, Session, WhenBlocked, hooks_missing, refusal};
use crate::model::{Error, ErrorCode, Scope, Suggestion, remedy};
use crate::plan;
use crate::store::{Opened, SavedPlan, request_file};

impl Session {
    pub async fn preview_file(&self, opened: &Opened) -> Result<Preview, Error> {
        let (preview, allowed) = match opened {
            Opened::Request(file) => {
                let mut preview = self.preview(&file.request).await?;
                preview.plan.warnings.extend(file.warnings.iter().cloned());
                (preview, file.allow.clone())
            }
            Opened::Plan(saved) => (self.preview_saved(saved).await?, saved.allow.clone()),
        };
        Ok(Preview { allowed, ..preview })
    }

    /// The saved plan with fresh readings, provided that nothing it rests on has moved.
    async fn preview_saved(&self, saved: &SavedPlan) -> Result<Preview, Error> {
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
        let preview = self.preview(&saved.request).await.map_err(|error| match error.code {
            ErrorCode::NoMatch | ErrorCode::Conflict | ErrorCode::Selector => plan::stale_plan(error.message),
            _ => error,
        })?;
        // Whatever else has moved, it is a colleague's run that has moved it.
        let refused = refusal(&preview.plan, &saved.allow, WhenBlocked::ApplyNothing);
        refused.filter(|error| error.code == ErrorCode::Busy).map_or(Ok(()), Err)?;
        plan::same_as_saved(&saved.plan, &preview.plan, &preview.observation.lookup())?;
        Ok(preview)
    }
}
