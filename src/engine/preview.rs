//! From a request to a preview.

use super::Session;
use crate::{
    model::{Consent, Observation, Plan, Problem, Request, Run},
    plan,
};

/// A plan, with what it was made from.
#[derive(Clone, Debug)]
pub struct Preview {
    pub plan: Plan,
    pub observation: Observation,
    /// The risks that the request's file accepts.
    pub allowed: Consent,
    /// The run that this plan carries on, as it was read.
    pub(super) resuming: Option<Run>,
    /// Whether the operator asked for that run to go back.
    pub(super) going_back: bool,
    pub(super) typed: Option<String>,
}

impl Preview {
    pub(super) fn new(plan: Plan, observation: Observation) -> Self {
        Self { plan, observation, allowed: Consent::new(), resuming: None, going_back: false, typed: None }
    }
}

impl Session {
    pub async fn preview(&self, request: &Request) -> Result<Preview, Problem> {
        plan::validate(request)?;
        let (plan, observation) = self.observe(|lookup| plan::across(request, &self.scopes, lookup)).await;
        Ok(self.guarded(Preview::new(plan?, observation)))
    }
}
