//! The plan for a request in one region.

use std::collections::HashMap;

use super::targets;
use crate::kinds::{
    Resource,
    common::{
        change::change_for,
        checks,
        overlap::{self, EntryEdit, Overlap},
        selection::Selection,
        tags,
    },
    instance::fleet,
    stack::Routes,
};
use crate::model::{
    Change, Code, Entry, Error, Finding, Lookup, Plan, Request, ResourceKey, Scope, Suggestion, Target,
    remedy,
};
use crate::query;

pub fn plan(request: &Request, scope: &Scope, lookup: &Lookup<'_>) -> Result<Plan, Error> {
    request.entries.iter().try_for_each(|entry| checks::place(request, entry, scope))?;
    // Every entry asks for its reads before any error is looked at, so that all are made in one round.
    let mut selections = Vec::new();
    let mut launches = 0;
    let mut overlap = Overlap::default();
    for entry in &request.entries {
        let selection = targets::selection(entry, scope, lookup).map_err(|error| entry.locate(error));
        launches += selection.iter().flat_map(|it| &it.creations).filter(|it| it.launch().is_some()).count();
        checks::launch_limit(launches)?;
        selection.iter().try_for_each(|selection| overlap.add(entry, &selection.members))?;
        selections.push(selection);
    }
    let plan = Plan {
        scope: scope.clone(),
        purpose: request.purpose.clone(),
        rollout: request.rollout,
        ..Plan::default()
    };
    let mut builder = PlanBuilder { plan, ..PlanBuilder::default() };
    for (entry, selection) in request.entries.iter().zip(selections) {
        builder.add(entry, selection?, &request.entries, lookup)?;
    }
    builder.into_plan(lookup)
}

/// What the entries ask for, by resource, since several can select the same one.
#[derive(Default)]
struct PlanBuilder<'a> {
    plan: Plan,
    /// In the order in which they were first selected.
    resources: Vec<&'a Resource>,
    entry_edits: HashMap<&'a ResourceKey, Vec<EntryEdit<'a>>>,
    /// A fleet's terminations and launches are listed after its other changes, in their own order.
    fleet_order: HashMap<ResourceKey, usize>,
    findings: HashMap<ResourceKey, Vec<Finding>>,
    unique: fleet::Unique<'a>,
}

impl<'a> PlanBuilder<'a> {
    fn add(
        &mut self,
        entry: &'a Entry,
        selection: Selection<'a>,
        all: &[Entry],
        lookup: &Lookup<'_>,
    ) -> Result<(), Error> {
        let edit = &entry.edit;
        // A file is run again and again, so a key that it has already removed needs no warning.
        if entry.origin.is_none() {
            let found: Vec<_> = selection.members.iter().map(|(resource, _)| *resource).collect();
            self.plan.warnings.extend(tags::absent_keys(&edit.tags, &found));
        }
        self.plan.changes.extend(selection.missing.into_iter().map(|key| not_found(key, entry)));
        self.plan.warnings.extend(selection.warning);
        self.plan.headcounts.extend(selection.headcount);
        for (key, finding) in selection.findings {
            self.findings.entry(key).or_default().push(finding);
        }
        for (resource, own) in selection.members {
            self.unique.for_member(entry, resource, &own)?;
            if own.removes() && !edit.removes() {
                self.fleet_order.insert(resource.key().clone(), self.fleet_order.len());
            }
            let so_far = self.entry_edits.entry(resource.key()).or_default();
            self.resources.extend(so_far.is_empty().then_some(resource));
            so_far.push(EntryEdit { entry, edit: own });
        }
        for creation in selection.creations {
            if creation.launch().is_some() {
                fleet::check_overlap(entry, &creation, all)?;
                self.unique.for_launch(entry, &creation)?;
                self.fleet_order.insert(creation.key.clone(), self.fleet_order.len());
            } else if !creation.steps.is_empty() {
                self.plan.matched.push(creation.key.clone());
            }
            add_change(&mut self.plan, creation, lookup);
        }
        Ok(())
    }

    fn into_plan(self, lookup: &Lookup<'a>) -> Result<Plan, Error> {
        let Self { mut plan, resources, mut entry_edits, fleet_order, mut findings, .. } = self;
        let mut edits = Vec::new();
        for resource in resources {
            let entry_edits = entry_edits.get(resource.key()).map_or(&[][..], Vec::as_slice);
            plan.matched.push(resource.key().clone());
            let edit = overlap::merge(resource, entry_edits)?;
            fleet::check_stays(resource, entry_edits, &edit, lookup)?;
            edits.push((resource, edit));
        }
        let mut routes = Routes::take(&mut edits, lookup);
        for (resource, edit) in &edits {
            let entry_edits = entry_edits.remove(resource.key()).unwrap_or_default();
            let mut change = change_for(resource, edit, plan.rollout, lookup);
            routes.annotate(&mut change, &edits);
            change.wait = overlap::longest_wait(&entry_edits);
            change
                .findings
                .extend(entry_edits.iter().flat_map(|asked| fleet::differences(asked, resource, lookup)));
            change.findings.extend(findings.remove(resource.key()).into_iter().flatten());
            add_change(&mut plan, change, lookup);
        }
        plan.changes.sort_by_cached_key(|it| {
            (it.key.kind, fleet_order.get(&it.key).copied(), it.label().to_owned(), it.key.id.clone())
        });
        super::arrange::arrange(&mut plan, lookup);
        Ok(plan)
    }
}

/// Adds it to the changes if it has steps or is blocked, or else to the remarks if it has findings.
fn add_change(plan: &mut Plan, mut change: Change, lookup: &Lookup<'_>) {
    let has_remarks = !change.findings.is_empty() && change.edit.undoing.is_none();
    checks::unfinished_run(&mut change, lookup);
    change.findings.sort_by(|a, b| (a.grade, a.code, &a.message).cmp(&(b.grade, b.code, &b.message)));
    // Two checks can share a read, and so its failure.
    change.findings.dedup();
    if !change.steps.is_empty() || change.has_blocker() {
        plan.changes.push(change);
    } else if has_remarks {
        plan.remarks.push(change);
    }
}

fn not_found(key: ResourceKey, entry: &Entry) -> Change {
    let edit = &entry.edit;
    let finding =
        Code::NotFound.blocker(format!("there is no such {} in {}", key.kind.noun(), key.scope.region));
    let mut findings = edit.undoing.as_ref().map(|undoing| undoing.lost.clone()).unwrap_or_default();
    let remedy = if edit.undoing.is_some() {
        remedy![Suggestion::SkipBlocked, " undoes the rest"]
    } else if let Target::Row(..) = entry.target {
        format!("mend or delete the row at {}", overlap::name(entry)).into()
    } else if key.id.contains('*') {
        query::NO_WILDCARDS.into()
    } else {
        "check the spelling and the region".into()
    };
    findings.insert(0, finding.remedy(remedy));
    Change { key, findings, ..Change::default() }
}
