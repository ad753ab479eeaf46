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
    Change, Consent, Error, Finding, Identity, Lookup, Observation, Outcome, Plan, Report, ResourceKey, Run,
    Scope, Status,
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
    /// Only from a writing verb that reached several accounts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    accounts: Vec<Value>,
    /// By the scope of each plan.
    #[serde(skip)]
    parts: Vec<(Scope, Part)>,
    /// The newest readings of what the plans matched.
    #[serde(skip)]
    observation: Observation,
}

/// What is kept of one account's plan until the document is printed.
#[derive(Default)]
struct Part {
    first_change: usize,
    run: Option<String>,
    found: Vec<Resource>,
    unseen: Vec<Arc<str>>,
}

#[derive(Clone, Copy)]
pub(super) enum AccountResult<'a> {
    NothingToDo,
    NotBegun,
    Ran(&'a Report),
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

    /// Called once for each account.
    pub fn add_plan(&mut self, plan: &Plan, consent: &Consent, observation: &Observation) {
        let outcome = |change: &Change| Outcome {
            status: if change.is_blocked(consent) { Status::Blocked } else { Status::Planned },
            ..Outcome::default()
        };
        self.changed |= self.check && plan.ready(consent).next().is_some();
        let part = Part { first_change: self.changes.len(), ..Part::default() };
        self.parts.push((plan.scope.clone(), part));
        self.changes.extend(plan.changes.iter().map(|it| change(it, &outcome(it))));
        self.warnings.extend(plan.remarks.iter().map(|it| findings_json(Some(it), &it.findings)));
        self.warnings.extend((!plan.warnings.is_empty()).then(|| findings_json(None, &plan.warnings)));
        let unmet = plan.unmet().into_iter();
        self.unmet.extend(unmet.map(|(change, finding)| findings_json(change, slice::from_ref(finding))));
        self.set_matched(plan, Vec::new(), observation);
    }

    pub fn add_report(&mut self, plan: &Plan, report: &Report) {
        let Some(part) = self.part(plan) else { return };
        part.run.clone_from(&report.run);
        let first_change = part.first_change;
        let mut runs = self.parts.iter().filter_map(|(_, part)| part.run.clone());
        self.run = runs.next().filter(|_| runs.next().is_none());
        self.changed |= report.changed(plan);
        let mut launched = Vec::new();
        for (entry, planned) in self.changes.iter_mut().skip(first_change).zip(&plan.changes) {
            let Some(outcome) = report.outcomes.get(&planned.key) else { continue };
            *entry = change(planned, outcome);
            launched.extend(outcome.launched.iter().map(|id| planned.key.scope.key(planned.key.kind, id)));
        }
        launched.retain(|key| !plan.matched.contains(key));
        if let Some(after) = &report.after {
            self.set_matched(plan, launched, after);
        }
    }

    /// Adds or replaces the account's entry in `accounts`.
    pub fn set_account(&mut self, identity: &Identity, result: AccountResult<'_>) {
        let (status, report) = match result {
            AccountResult::NothingToDo => ("nothing_to_do", None),
            AccountResult::NotBegun => ("not_begun", None),
            AccountResult::Ran(report) => {
                (if report.error.is_some() { "failed" } else { "applied" }, Some(report))
            }
        };
        let (account, run) = (&*identity.scope.account, report.and_then(|it| it.run.as_ref()));
        let entry = json!({ "account": account, "profile": identity.profile, "status": status, "run": run });
        match self.accounts.iter_mut().find(|it| it["account"] == account) {
            Some(old) => *old = entry,
            None => self.accounts.push(entry),
        }
    }

    fn part(&mut self, plan: &Plan) -> Option<&mut Part> {
        self.parts.iter_mut().find(|(scope, _)| *scope == plan.scope).map(|(_, part)| part)
    }

    fn set_matched(&mut self, plan: &Plan, launched: Vec<ResourceKey>, observation: &Observation) {
        let Some(part) = self.part(plan) else { return };
        let lookup = observation.lookup();
        let keys = plan.matched.iter().chain(&launched);
        part.found = keys.filter_map(|key| lookup.resource(key).value()?.cloned()).collect();
        // An instance that reads do not show yet has nothing but its id.
        let unseen = plan.headcounts.iter().flat_map(|it| &it.members).filter_map(Member::unseen_id);
        part.unseen = unseen.map(Arc::from).chain(launched.into_iter().map(|key| key.id)).collect();
        self.observation.absorb(observation.clone());
    }

    /// Lists what the plans of all accounts matched. Call it once, before printing.
    pub fn gather_matched(&mut self) {
        if self.parts.is_empty() {
            return;
        }
        let (mut found, mut unseen) = (Vec::new(), Vec::new());
        for (_, part) in std::mem::take(&mut self.parts) {
            found.extend(part.found);
            unseen.extend(part.unseen);
        }
        found.sort_by(Resource::listing_order);
        let observation = std::mem::take(&mut self.observation);
        self.set_resources(found, &observation.lookup());
        for id in unseen {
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
