//! The document that `-o json` prints. Scripts depend on it: add keys, and never change one.

mod change;
pub(super) mod object;

use std::{slice, sync::Arc};

use serde::Serialize;
use serde_json::{Value, json};

use self::change::{RunStream, change};
use super::{Verb, kinds, scan::ScanError};
use crate::kinds::{Resource, instance::Member};
use crate::model::{
    Change, Consent, Error, Finding, Lookup, Observation, Outcome, Plan, Report, ResourceKey, Run, Scope,
    Status,
};

#[derive(Default, Serialize)]
pub(super) struct Document {
    format: u32,
    changed: bool,
    check: bool,
    pub run: Option<String>,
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
    /// Resources that need no change, but have a finding.
    warnings: Vec<Value>,
    /// What will still differ from the request after the changes.
    unmet: Vec<Value>,
    /// The warnings that were printed to stderr, such as an unfinished run.
    notices: Vec<Value>,
    /// Empty except for `history`.
    runs: RunStream,
    /// Null except for `history --cloudtrail`.
    pub timeline: Value,
    /// Null except for `doctor`.
    pub doctor: Value,
    /// Empty except for `advise`.
    pub advice: Vec<Value>,
    /// Null except for `advise`.
    pub advice_totals: Value,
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

    pub fn set_unread(&mut self, failures: &[ScanError]) {
        let entry = |ScanError { profile, scope, error }: &ScanError| {
            let (account, region) = scope.as_ref().map(|scope| (&scope.account, &scope.region)).unzip();
            json!({ "profile": profile, "account": account, "region": region, "error": error_json(error) })
        };
        (self.partial, self.unread) = (!failures.is_empty(), failures.iter().map(entry).collect());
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
        self.warnings = plan.remarks.iter().map(|it| findings_json(Some(it), &it.findings)).collect();
        self.warnings.extend((!plan.warnings.is_empty()).then(|| findings_json(None, &plan.warnings)));
        let unmet = plan.unmet().into_iter();
        self.unmet = unmet.map(|(change, finding)| findings_json(change, slice::from_ref(finding))).collect();
        self.set_matched(plan, Vec::new(), observation);
    }

    pub fn set_report(&mut self, plan: &Plan, report: &Report) {
        self.run.clone_from(&report.run);
        self.changed = report.changed(plan);
        let mut launched = Vec::new();
        for (entry, planned) in self.changes.iter_mut().zip(&plan.changes) {
            let Some(outcome) = report.outcomes.get(&planned.key) else { continue };
            *entry = change(planned, outcome);
            launched.extend(outcome.launched.iter().map(|id| planned.key.scope.key(planned.key.kind, id)));
        }
        launched.retain(|key| !plan.matched.contains(key));
        if let Some(after) = &report.after {
            self.set_matched(plan, launched, after);
        }
    }

    fn set_matched(&mut self, plan: &Plan, launched: Vec<ResourceKey>, observation: &Observation) {
        let lookup = observation.lookup();
        let keys = plan.matched.iter().chain(&launched);
        let mut found: Vec<_> = keys.filter_map(|key| lookup.resource(key).value()?.cloned()).collect();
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

    pub fn set_resources(&mut self, resources: Vec<Resource>, lookup: &Lookup<'_>) {
        self.instance_ids = resources.iter().filter_map(|it| Some(it.instance()?.key.id.clone())).collect();
        self.resources = kinds::Resources::new(resources, lookup);
    }

    /// Adds the keys of `details` to the one stack.
    pub fn set_stack_details(&mut self, details: Value) {
        if let Some(Value::Object(stack)) = self.resources.stacks.first_mut()
            && let Value::Object(details) = details
        {
            stack.extend(details);
        }
    }

    /// For a gap that is not a whole profile or region, such as a damaged run.
    pub fn add_unread(&mut self, account: &str, region: Option<&str>, error: &Error) {
        self.partial = true;
        self.unread.push(
            json!({ "profile": null, "account": account, "region": region, "error": error_json(error) }),
        );
    }

    /// Each with the profile through which it was read.
    pub fn set_runs(&mut self, runs: impl Iterator<Item = Result<(Run, String), Error>> + 'static) {
        self.runs.0.set(Some(Box::new(runs)));
    }
}

fn error_json(error: &Error) -> Value {
    json!({ "code": error.code, "message": error.message, "cause": error.cause, "hint": error.hint })
}

/// With no change, the findings are about the whole plan.
fn findings_json(change: Option<&Change>, findings: &[Finding]) -> Value {
    let key = change.map(|change| &change.key);
    json!({
        "kind": key.map(|key| key.kind),
        "id": key.map(|key| &key.id),
        "name": change.and_then(|change| change.name.as_ref()),
        "account": key.map(|key| &key.scope.account),
        "region": key.map(|key| &key.scope.region),
        "findings": findings,
    })
}
