//! Previews a saved plan.

use super::{Preview, Session};
use crate::{
    model::{Problem, ProblemKind},
    plan,
    store::SavedPlan,
};

impl Session {
    /// The saved plan with fresh readings, provided that nothing it rests on has moved.
    pub async fn preview_saved(&self, saved: &SavedPlan) -> Result<Preview, Problem> {
        let (there, here) = (&saved.plan.scope, &self.identity.scope);
        if there != here || saved.endpoint != self.identity.endpoint {
            let at =
                |endpoint: &str| if endpoint.is_empty() { String::new() } else { format!(" at {endpoint}") };
            let message = format!(
                "the plan is for account {}, region {}{}",
                there.account,
                there.region,
                at(&saved.endpoint)
            );
            let cause = format!(
                "this is account {}, region {}{}",
                here.account,
                here.region,
                at(&self.identity.endpoint)
            );
            return Err(Problem::refused("wrong-scope", message)
                .cause(cause)
                .hint("check --profile and --region"));
        }
        let preview = self.preview(&saved.request).await.map_err(|problem| match problem.code {
            "no-match" | "conflict" => Problem {
                kind: ProblemKind::Refused,
                code: "stale",
                message: "the saved plan is stale, so nothing was changed".into(),
                cause: Some(problem.message),
                hint: Some("make a new plan, and review that".into()),
            },
            _ => problem,
        })?;
        plan::same_as_saved(&saved.plan, &preview.plan, &preview.observation.lookup())?;
        Ok(preview)
    }
}
