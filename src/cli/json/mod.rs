//! The document that `-o json` prints. Scripts depend on it: add keys, and never change one.

mod change;
pub(super) mod object;
mod runs;
pub(super) mod spec;

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};

use self::{change::change, runs::RunStream};
use super::{Verb, kinds, survey::Gap};
use crate::kinds::{Resource, instance::Member};
use crate::model::{
    Change, Consent, Error, Finding, Lookup, Observation, Outcome, Plan, Report, ResourceKey, Run, Scope,
    Status,
};
use crate::store::DamagedRun;

#[derive(Default, Serialize)]
pub(super) struct Document {
    format: u32,
    changed: bool,
    check: bool,
    run: Option<String>,
    error: Option<Value>,
    account: Option<Arc<str>>,
    region: Option<Arc<str>>,
    /// Whether `unread` has any profile or region.
    partial: bool,
    unread: Vec<Value>,
    changes: Vec<Value>,
    instance_ids: Vec<Arc<str>>,
    #[serde(flatten)]
    resources: kinds::Resources,
    /// Resources that need no change, and have a finding all the same.
    warnings: Vec<Value>,
    /// What will still differ from the request after the changes.
    unmet: Vec<Value>,
    /// What stderr was warned of, such as an unfinished run.
    notices: Vec<Value>,
    /// Empty but for `history`.
    runs: RunStream,
    /// Null but for `doctor`.
    doctor: Option<Value>,
}

impl Document {
    pub fn new(check: bool) -> Self {
        Self { format: 1, check, ..Self::default() }
    }

    pub fn for_verb(verb: Option<&Verb>) -> Self {
        Self::new(matches!(verb, Some(Verb::Write(verb)) if verb.confirm().check))
    }

    /// The account and the region are each named if there is only one.
    pub fn set_scopes(&mut self, scopes: &[Scope]) {
        let only = |part: fn(&Scope) -> &Arc<str>| {
            scopes.first().map(part).filter(|first| scopes.iter().all(|it| part(it) == *first)).cloned()
        };
        (self.account, self.region) = (only(|scope| &scope.account), only(|scope| &scope.region));
    }

    pub fn set_gaps(&mut self, gaps: &[Gap]) {
        let gap = |Gap { profile, scope, error }: &Gap| {
            let (account, region) = scope.as_ref().map(|scope| (&scope.account, &scope.region)).unzip();
            json!({ "profile": profile, "account": account, "region": region, "error": error_json(error) })
        };
        (self.partial, self.unread) = (!gaps.is_empty(), gaps.iter().map(gap).collect());
    }

    pub fn set_doctor(&mut self, report: Value) {
        self.doctor = Some(report);
    }

    pub fn set_run(&mut self, id: &str) {
        self.run = Some(id.to_owned());
    }

    pub fn set_errors(&mut self, error: Option<Error>, warnings: &[Error]) {
        self.error = error.as_ref().map(error_json);
        self.notices = warnings.iter().map(error_json).collect();
    }

    pub fn set_plan(&mut self, plan: &Plan, consent: &Consent, observation: &Observation) {
        let outcome = |change: &Change| Outcome {
            status: if change.is_blocked(consent) { Status::Blocked } else { Status::Planned },
            ..Outcome::default()
        };
        self.changed = self.check && plan.ready(consent).next().is_some();
        self.changes = plan.changes.iter().map(|it| change(it, &outcome(it))).collect();
        let warning = |key: Option<&ResourceKey>, name: Option<&String>, findings: &[Finding]| {
            json!({
                "kind": key.map(|key| key.kind),
                "id": key.map(|key| &key.id),
                "name": name,
                "account": key.map(|key| &key.scope.account),
                "region": key.map(|key| &key.scope.region),
                "findings": findings,
            })
        };
        self.warnings =
            plan.remarks.iter().map(|it| warning(Some(&it.key), it.name.as_ref(), &it.findings)).collect();
        self.warnings.extend((!plan.warnings.is_empty()).then(|| warning(None, None, &plan.warnings)));
        let unmet = |(change, finding): (Option<&Change>, &Finding)| {
            warning(
                change.map(|it| &it.key),
                change.and_then(|it| it.name.as_ref()),
                std::slice::from_ref(finding),
            )
        };
        self.unmet = plan.unmet().into_iter().map(unmet).collect();
        self.set_matched(plan, Vec::new(), observation);
    }

    pub fn set_report(&mut self, plan: &Plan, report: &Report) {
        let ended: Vec<_> =
            plan.changes.iter().filter_map(|it| Some((it, report.outcomes.get(&it.key)?))).collect();
        self.run.clone_from(&report.run);
        self.changed = report.changed(plan);
        for (entry, planned) in self.changes.iter_mut().zip(&plan.changes) {
            if let Some(outcome) = report.outcomes.get(&planned.key) {
                *entry = change(planned, outcome);
            }
        }
        if let Some(after) = &report.after {
            let launched = ended
                .iter()
                .filter_map(|(it, outcome)| Some(it.key.scope.key(it.key.kind, outcome.launched.as_ref()?)));
            self.set_matched(plan, launched.filter(|key| !plan.matched.contains(key)).collect(), after);
        }
    }

    fn set_matched(&mut self, plan: &Plan, launched: Vec<ResourceKey>, observation: &Observation) {
        let lookup = observation.lookup();
        let mut found: Vec<_> = plan
            .matched
            .iter()
            .chain(&launched)
            .filter_map(|key| lookup.resource(key).value()?.cloned())
            .collect();
        found.sort_by(Resource::listing_order);
        self.set_resources(found, &lookup);
        // An instance that reads do not show yet has nothing but its id.
        let unseen = plan.headcounts.iter().flat_map(|it| &it.members).filter_map(Member::unseen_id);
        for id in unseen.map(Arc::from).chain(launched.into_iter().map(|key| key.id)) {
            if !self.instance_ids.contains(&id) {
                self.instance_ids.push(id);
            }
        }
    }

    pub fn set_resources(&mut self, resources: Vec<Resource>, flags: &Lookup<'_>) {
        self.instance_ids = resources.iter().filter_map(|it| Some(it.instance()?.key.id.clone())).collect();
        self.resources = kinds::Resources::new(resources, flags);
    }

    /// Adds the keys of `details` to the one stack.
    pub fn set_stack_details(&mut self, details: Value) {
        if let (Some(Value::Object(stack)), Value::Object(details)) =
            (self.resources.stacks.first_mut(), details)
        {
            stack.extend(details);
        }
    }

    pub fn set_damaged_runs(&mut self, runs: &[DamagedRun]) {
        let gap = |error| json!({ "profile": null, "account": self.account, "region": null, "error": error_json(error) });
        (self.partial, self.unread) = (!runs.is_empty(), runs.iter().map(|run| gap(&run.error)).collect());
    }

    pub fn set_runs(&mut self, runs: impl Iterator<Item = Result<Run, Error>> + 'static) {
        self.runs = RunStream::new(Box::new(runs));
    }
}

fn error_json(error: &Error) -> Value {
    json!({ "code": error.code, "message": error.message, "cause": error.cause, "hint": error.hint })
}
