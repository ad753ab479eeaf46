//! The plans in a review: one for each account, shown as one.

use std::{num::NonZeroUsize, sync::Arc};

use super::AppView;
use crate::console::{message::Previews, widget::alert};
use crate::engine::Preview;
use crate::model::{Code, Consent, Error, Identity, Plan, phrase::first_of};
use crate::render::{Line, Tone, Wording, diff};

const PROFILES_NAMED: usize = 6;

pub struct ReviewPlans {
    previews: Vec<Arc<Preview>>,
    left_out: Vec<Error>,
    /// All of them together, if there are several.
    joined: Option<Plan>,
}

/// An account that a confirmed review writes to.
pub struct Writable<'a> {
    pub preview: &'a Preview,
    pub identity: &'a Identity,
    /// What must be typed for it.
    pub phrase: Option<String>,
}

impl ReviewPlans {
    pub fn new(Previews { made, left_out }: Previews) -> Self {
        let joined = (made.len() > 1).then(|| Plan::joined(made.iter().map(|it| it.plan.clone())));
        Self { previews: made, left_out, joined }
    }

    pub fn whole(&self) -> Option<&Plan> {
        self.joined.as_ref().or(self.previews.first().map(|only| &only.plan))
    }

    pub fn is_several(&self) -> bool {
        self.joined.is_some()
    }

    /// The risks that the request's file accepts.
    pub fn allowed(&self) -> Consent {
        self.previews.iter().flat_map(|it| &it.allowed).copied().collect()
    }

    pub fn identities<'a>(&self, app: AppView<'a>) -> Vec<&'a Identity> {
        self.previews.iter().map(|it| app.scene.identity_of(&it.plan.scope)).collect()
    }

    pub fn set_batch(&mut self, batch: NonZeroUsize) {
        let plans = self.previews.iter_mut().map(|it| &mut Arc::make_mut(it).plan);
        plans.chain(&mut self.joined).for_each(|plan| plan.rollout.batch = batch);
    }

    /// Whether nothing may be written in any of the accounts.
    pub fn is_read_only(&self, consent: &Consent, app: AppView<'_>) -> bool {
        self.previews.iter().all(|it| is_read_only(&it.plan, consent, app))
    }

    /// In the order of their runs.
    pub fn writable<'a>(&'a self, consent: &Consent, app: AppView<'a>) -> Vec<Writable<'a>> {
        let has_work =
            |plan: &Plan| plan.ready(consent).next().is_some() && !is_read_only(plan, consent, app);
        let writable = |preview: &'a Arc<Preview>| {
            let identity = app.scene.identity_of(&preview.plan.scope);
            Writable { preview, identity, phrase: identity.guard.phrase(&preview.plan, consent) }
        };
        self.previews.iter().filter(|it| has_work(&it.plan)).map(writable).collect()
    }

    /// The whole, with each remedy worded for its own account. Beside accounts that can be changed, the changes
    /// of a read-only one are blocked.
    pub fn worded(&mut self, consent: &Consent, app: AppView<'_>) -> Plan {
        let blocks = self.is_several() && !self.is_read_only(consent, app);
        let word = |preview: &Arc<Preview>| {
            let mut plan = preview.plan.clone();
            app.context.wording(app.scene.identity_of(&plan.scope), app.scene.keys).word_plan(&mut plan);
            if blocks && is_read_only(&plan, &Code::RISKS.into(), app) {
                let finding = Code::OffLimits.blocker("a guard makes its account read-only");
                plan.changes.iter_mut().for_each(|change| change.findings.insert(0, finding.clone()));
            }
            plan
        };
        let whole = Plan::joined(self.previews.iter().map(word));
        self.joined.iter_mut().for_each(|joined| joined.clone_from(&whole));
        whole
    }

    /// What stays in view: where the changes go, and the accounts that could not be planned.
    pub fn heading(&self, app: AppView<'_>) -> Vec<Line> {
        let target = match &self.previews[..] {
            [only] => diff::target_of(app.scene.identity_of(&only.plan.scope), &only.plan),
            several => {
                let profiles = first_of(PROFILES_NAMED, self.identities(app).iter().map(|it| &it.profile));
                let line = Line::of(Tone::Strong, format!("{} accounts", several.len()));
                line.dim(" in turn: ").plain(profiles).dim(" · a failure halts the rest")
            }
        };
        let left_out =
            |error: &Error| alert(Tone::Bad, "✗ ", format!("Left out, and still staged: {}", error.brief()));
        let more = self.left_out.len().saturating_sub(1);
        let more = (more > 0).then(|| Line::of(Tone::Bad, format!("  and {more} more")));
        [target].into_iter().chain(self.left_out.first().map(left_out)).chain(more).collect()
    }

    /// A line for each of several accounts, with its guard's label and its share of the changes.
    pub fn accounts(&self, consent: &Consent, app: AppView<'_>) -> Vec<Line> {
        let line = |preview: &Arc<Preview>| {
            let (plan, identity) = (&preview.plan, app.scene.identity_of(&preview.plan.scope));
            let label =
                identity.guard.label.as_deref().map(|label| format!("{label} · ")).unwrap_or_default();
            let share = match is_read_only(plan, consent, app) {
                true => Line::of(Tone::Warn, "read-only"),
                false => diff::counts(plan, consent),
            };
            let line =
                Line::of(Tone::Warn, label).add(Tone::Strong, &*plan.scope.account).aside(&identity.profile);
            line.detail(Some(plan.region_names())).dim(" · ").join(share)
        };
        self.previews.iter().filter(|_| self.is_several()).map(line).collect()
    }
}

fn is_read_only(plan: &Plan, consent: &Consent, app: AppView<'_>) -> bool {
    app.context.read_only || app.scene.identity_of(&plan.scope).guard.forbids(plan, consent)
}
