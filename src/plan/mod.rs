//! The planner: pure functions from a request and what has been read to a plan.
//!
//! Each function works with whatever its [`Lookup`] holds. Its result is final only once the lookup
//! has no more needs; until then the engine reads those and calls it again.

mod environment;
mod guards;
mod instance;
mod limits;
mod overlap;
mod protection;
mod recheck;
mod regions;
mod resume;
mod saved;
mod settings;
mod settle;
mod stack;
mod undo;
mod validate;

pub use environment::aftermath;
pub use instance::{
    MAX_TAGS,
    fleet::{already_launched, launched_by, recount},
    type_obstacle, type_warnings,
};
pub use limits::{enforce, last_stopped, off_limits};
pub use recheck::recheck;
pub use regions::across;
pub use resume::resume;
pub use saved::same_as_saved;
pub use settings::settings;
pub use settle::{Settling, Watch, checks_hint, in_transition, is_sent, new_public_ip, restart_hint, shows};
pub use stack::review_hint;
pub use undo::undo;
pub use validate::validate;

pub use crate::model::validate_tag;

use std::collections::HashMap;

use self::{
    instance::fleet::{self, Shape},
    overlap::Wish,
};
use crate::{
    model::{
        Change, Code, Edit, Entry, Environment, Fault, Field, FieldChange, Finding, Known, Lookup, Plan,
        Power, Problem, Request, Resource, ResourceKey, Rollout, Scope, Selector, Target, Value,
    },
    query,
};

/// The remedy for a check that refit could not make.
const BY_HAND: &str = "check it yourself before you confirm";

pub fn plan(request: &Request, scope: &Scope, lookup: &Lookup<'_>) -> Result<Plan, Problem> {
    guards::place(request, scope)?;
    let mut plan = Plan {
        scope: scope.clone(),
        purpose: request.purpose.clone(),
        rollout: request.rollout,
        ..Plan::default()
    };
    let mut wishes = HashMap::<&ResourceKey, Vec<Wish<'_>>>::new();
    let mut resources = Vec::new();
    let mut first_problem = None;
    // A fleet's terminations and launches are listed after its other changes, in their own order.
    let mut turns = HashMap::new();
    let mut claims = fleet::Claims::default();
    for entry @ Entry { target, edit, .. } in &request.entries {
        let targets = match target {
            Target::Matching(selector) => matching(selector, edit, scope, lookup).map(|it| alike(it, edit)),
            Target::Exactly(key) => exactly(key, scope, lookup).map(|it| alike(it, edit)),
            Target::Fleet(described) => fleet::shape(entry, described, scope, lookup),
            Target::Environment(name) => {
                exactly(&Environment::key_for(scope, name), scope, lookup).map(|(found, missing)| {
                    for key in missing {
                        plan.matched.extend((edit.power != Some(Power::Terminate)).then(|| key.clone()));
                        add(
                            &mut plan,
                            Change { wait: entry.wait, ..environment::create(key, edit, lookup) },
                            lookup,
                        );
                    }
                    alike((found, Vec::new()), edit)
                })
            }
            Target::Stack(name) => {
                stack::named(name, entry, &mut plan, lookup).map(|found| alike((found, Vec::new()), edit))
            }
        };
        // The other entries still get to ask for their reads, so that all are made in one round.
        let shape = targets.unwrap_or_else(|problem| {
            first_problem.get_or_insert_with(|| entry.locate(problem));
            Shape::default()
        });
        // A file is run again and again, so a key that it has already removed is no news.
        if entry.origin.is_none() {
            let found: Vec<_> = shape.members.iter().map(|(resource, _)| *resource).collect();
            plan.warnings.extend(instance::absent_keys(&edit.tags, &found));
        }
        plan.changes.extend(shape.missing.into_iter().map(|key| not_found(key, edit)));
        plan.warnings.extend(shape.warning);
        for (resource, own) in shape.members {
            if let Err(problem) = claims.for_member(entry, resource, &own) {
                first_problem.get_or_insert(problem);
            }
            if own.power == Some(Power::Terminate) && edit.power != own.power {
                turns.insert(resource.key().clone(), turns.len() + 1);
            }
            let so_far = wishes.entry(resource.key()).or_default();
            resources.extend(so_far.is_empty().then_some(resource));
            so_far.push(Wish { entry, edit: own });
        }
        for launch in shape.launches {
            let overlap = fleet::check_overlap(entry, &launch, &request.entries);
            if let Err(problem) = overlap.and_then(|()| claims.for_launch(entry, &launch)) {
                first_problem.get_or_insert(problem);
            }
            turns.insert(launch.key.clone(), turns.len() + 1);
            add(&mut plan, launch, lookup);
        }
        plan.headcounts.extend(shape.headcount);
        guards::launch_limit(&plan)?;
    }
    first_problem.map_or(Ok(()), Err)?;
    for resource in resources {
        let wishes = wishes.remove(resource.key()).unwrap_or_default();
        plan.matched.push(resource.key().clone());
        let edit = overlap::merge(resource, &wishes)?;
        fleet::check_stays(resource, &wishes, &edit, lookup)?;
        let mut change = change_for(resource, &edit, request.rollout, lookup);
        change.wait = overlap::longest_wait(&wishes);
        change.findings.extend(wishes.iter().flat_map(|wish| fleet::differences(wish, resource, lookup)));
        add(&mut plan, change, lookup);
    }
    plan.changes.sort_by_cached_key(|it| {
        (it.key.kind, turns.get(&it.key).copied(), it.label().to_owned(), it.key.id.clone())
    });
    Ok(plan)
}

/// Files the change under those to make or those only to remark on, or drops it.
fn add(plan: &mut Plan, mut change: Change, lookup: &Lookup<'_>) {
    let remarkable = !change.findings.is_empty() && change.edit.undoing.is_none();
    guards::unfinished_run(&mut change, lookup);
    change.findings.sort_by(|a, b| (a.grade, a.code, &a.message).cmp(&(b.grade, b.code, &b.message)));
    // Two checks can share a read, and so its failure.
    change.findings.dedup();
    if !change.steps.is_empty() || change.has_blocker() {
        plan.changes.push(change);
    } else if remarkable {
        plan.remarks.push(change);
    }
}

/// The resources that were found, and the keys of those that were named and are not there.
type Targets<'a> = (Vec<&'a Resource>, Vec<ResourceKey>);

fn alike<'a>((found, missing): Targets<'a>, edit: &Edit) -> Shape<'a> {
    Shape { members: found.into_iter().map(|it| (it, edit.clone())).collect(), missing, ..Shape::default() }
}

fn no_match(selector: &Selector, scope: &Scope) -> Problem {
    Problem::failed("no-match", format!("nothing matches {}", query::describe(selector)))
        .cause(format!("looked in account {}, region {}", scope.account, scope.region))
        .hint("names and tags match exactly, case included; `refit list` shows what is there")
}

/// "did you mean …?", if one of `known` is a few slips away from what was typed.
fn near_miss<'a>(typed: &str, known: impl Iterator<Item = &'a str>) -> Option<String> {
    let slips =
        known.map(|name| (strsim::damerau_levenshtein(&typed.to_lowercase(), &name.to_lowercase()), name));
    slips.filter(|(slips, _)| *slips <= 2).min().map(|(_, name)| format!("did you mean {name}?"))
}

fn matching<'a>(
    selector: &Selector,
    edit: &Edit,
    scope: &Scope,
    lookup: &Lookup<'a>,
) -> Result<Targets<'a>, Problem> {
    let mut resources = query::select(selector, lookup)?.resources;
    // EC2 lists a terminated instance for an hour, often beside its replacement of the same name.
    if edit.power != Some(Power::Terminate) {
        let by_id = |resource: &Resource| selector.ids.iter().any(|id| **id == *resource.key().id);
        resources.retain(|resource| {
            by_id(resource) || !resource.instance().is_some_and(|instance| instance.is_gone())
        });
    }
    if resources.is_empty() {
        return Err(no_match(selector, scope));
    }
    let missing = query::unmatched(selector, &resources);
    Ok((resources, missing.into_iter().map(|(kind, text)| scope.key(kind, &text)).collect()))
}

fn exactly<'a>(key: &ResourceKey, scope: &Scope, lookup: &Lookup<'a>) -> Result<Targets<'a>, Problem> {
    if key.scope != *scope {
        let Scope { account, region } = &key.scope;
        return Err(Problem::refused(
            "wrong-scope",
            format!("{} is in account {account}, region {region}", key.id),
        )
        .cause(format!("these credentials reach account {}, region {}", scope.account, scope.region)));
    }
    match lookup.resource(key) {
        Known::Is(Some(resource)) => Ok((vec![resource], Vec::new())),
        Known::Is(None) => Ok((Vec::new(), vec![key.clone()])),
        Known::Unread => Ok(Targets::default()),
        Known::Failed(fault) => Err(fault.problem(&format!("read {}", key.id))),
    }
}

fn not_found(key: ResourceKey, edit: &Edit) -> Change {
    let finding =
        Code::NotFound.blocker(format!("there is no such {} in {}", key.kind.noun(), key.scope.region));
    let mut findings = edit.undoing.as_ref().map(|undoing| undoing.lost.clone()).unwrap_or_default();
    let remedy = if edit.undoing.is_some() {
        "--skip-blocked undoes the rest"
    } else {
        "check the spelling and the region"
    };
    findings.insert(0, finding.remedy(remedy));
    Change { key, findings, ..Change::default() }
}

fn change_for(resource: &Resource, edit: &Edit, rollout: Rollout, lookup: &Lookup<'_>) -> Change {
    let mut change = Change {
        key: resource.key().clone(),
        name: resource.name().map(str::to_owned),
        edit: edit.clone(),
        public_ip: resource.instance().and_then(|instance| instance.public_ip.clone()),
        ..Change::default()
    };
    match resource {
        Resource::Instance(instance) => instance::plan(&mut change, instance, edit, rollout, lookup),
        Resource::Stack(stack) => stack::plan(&mut change, stack, edit, lookup),
        Resource::Environment(it) => environment::plan(&mut change, it, edit, lookup),
    }
    guards::moved_since(&mut change, lookup);
    change.fields.sort_by(|a, b| a.field.cmp(&b.field));
    change
}

/// Records that the plan relies on `before` and ends with `after`. True if that is a change.
fn want(change: &mut Change, field: Field, before: Value, after: Value) -> bool {
    let differs = before != after;
    change.before.insert(field.clone(), before.clone());
    change.after.insert(field.clone(), after.clone());
    if differs {
        change.fields.push(FieldChange { field, before, after });
    }
    differs
}

/// For a safety check whose read failed: the work goes on, and the operator is told.
fn unchecked(what: &str, fault: &Fault) -> Finding {
    let finding = Code::Unchecked.warning(format!("{what} could not be checked: {}", fault.brief()));
    finding.remedy(fault.hint.as_deref().unwrap_or(BY_HAND))
}

/// For a value that the change itself depends on.
fn unknown(what: &str, fault: &Fault) -> Finding {
    let finding = Code::Unknown.blocker(format!("{what} could not be read: {}", fault.brief()));
    finding.remedy(fault.hint.as_deref().unwrap_or("preview the change again"))
}
