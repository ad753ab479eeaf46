//! The document that `-o json` prints. Scripts depend on it: add keys, and never change one.

use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::{Verb, object::object, survey::Gap};
use crate::{
    model::{
        Change, ChangeLog, Consent, Direction, Instance, Lookup, Observation, Outcome, Plan, Problem,
        Protection, Purpose, Report, Resource, ResourceKey, Run, Scope, Stack, Status, StepState,
    },
    render,
};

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
    instances: Vec<InstanceEntry>,
    stacks: Vec<Value>,
    compute_environments: Vec<Value>,
    /// Resources that need no change, and have a finding all the same.
    warnings: Vec<Value>,
    /// Only `history` has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    runs: Option<Vec<Value>>,
    /// Only `doctor` has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    doctor: Option<Value>,
}

impl Document {
    pub fn new(check: bool, history: bool) -> Self {
        Self { format: 1, check, runs: history.then(Vec::new), ..Self::default() }
    }

    pub fn for_verb(verb: Option<&Verb>) -> Self {
        let check = matches!(verb, Some(Verb::Write(verb)) if verb.confirm().check);
        Self::new(check, matches!(verb, Some(Verb::History(_))))
    }

    /// The account and the region are each named if there is only one.
    pub fn set_scopes(&mut self, scopes: &[Scope]) {
        let only = |part: fn(&Scope) -> &Arc<str>| {
            scopes.first().map(part).filter(|first| scopes.iter().all(|it| part(it) == *first)).cloned()
        };
        (self.account, self.region) = (only(|scope| &scope.account), only(|scope| &scope.region));
    }

    pub fn set_gaps(&mut self, gaps: &[Gap]) {
        let gap = |Gap { profile, scope, problem }: &Gap| {
            let (account, region) = scope.as_ref().map(|scope| (&scope.account, &scope.region)).unzip();
            json!({ "profile": profile, "account": account, "region": region, "error": error(problem) })
        };
        (self.partial, self.unread) = (!gaps.is_empty(), gaps.iter().map(gap).collect());
    }

    pub fn set_doctor(&mut self, report: Value) {
        self.doctor = Some(report);
    }

    pub fn set_run(&mut self, id: &str) {
        self.run = Some(id.to_owned());
    }

    pub fn set_error(&mut self, problem: Option<Problem>) {
        self.error = problem.as_ref().map(error);
    }

    pub fn set_plan(&mut self, plan: &Plan, consent: &Consent, observation: &Observation) {
        let outcome = |change: &Change| Outcome {
            status: if change.is_blocked(consent) { Status::Blocked } else { Status::Planned },
            ..Outcome::default()
        };
        self.changed = self.check && plan.ready(consent).next().is_some();
        self.changes = plan.changes.iter().map(|it| change(it, &outcome(it))).collect();
        let warning = |it: &Change| json!({ "kind": it.key.kind, "id": it.key.id, "name": it.name, "findings": it.findings });
        self.warnings = plan.remarks.iter().map(warning).collect();
        let general = json!({ "kind": null, "id": null, "name": null, "findings": plan.warnings });
        self.warnings.extend((!plan.warnings.is_empty()).then_some(general));
        self.set_matched(plan, Vec::new(), observation);
    }

    pub fn set_report(&mut self, plan: &Plan, report: &Report) {
        let ended: Vec<_> =
            plan.changes.iter().filter_map(|it| Some((it, report.outcomes.get(&it.key)?))).collect();
        self.run.clone_from(&report.run);
        self.changed = ended.iter().any(|(change, outcome)| match outcome.status {
            Status::Applied | Status::Unknown => true,
            Status::RolledBack => change.resumed == Some(Direction::Back),
            _ => !outcome.changed(change).is_empty(),
        });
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
        sort(&mut found);
        self.set_resources(found, &lookup);
        // An instance that reads do not show yet has nothing but its id.
        let members = plan
            .headcounts
            .iter()
            .flat_map(|it| &it.members)
            .filter(|it| it.state.is_none() && it.id.starts_with("i-"));
        for id in members.map(|it| Arc::from(&*it.id)).chain(launched.into_iter().map(|key| key.id)) {
            if !self.instance_ids.contains(&id) {
                self.instance_ids.push(id);
            }
        }
    }

    pub fn set_resources(&mut self, resources: Vec<Resource>, flags: &Lookup<'_>) {
        (self.instances, self.stacks, self.compute_environments) = Default::default();
        for resource in resources {
            let [termination, stop] =
                Protection::BOTH.map(|which| flags.protection(resource.key(), which).value());
            match resource {
                Resource::Instance(instance) => {
                    self.instances.push(InstanceEntry { instance, termination, stop })
                }
                Resource::Stack(found) => self.stacks.push(stack(&found, termination)),
                Resource::Environment(found) => {
                    self.compute_environments.push(super::environment::json(&found, flags))
                }
            }
        }
        self.instance_ids = self.instances.iter().map(|entry| entry.instance.key.id.clone()).collect();
    }

    /// Adds the keys of `details` to the one stack.
    pub fn set_stack_details(&mut self, details: Value) {
        if let (Some(Value::Object(stack)), Value::Object(details)) = (self.stacks.first_mut(), details) {
            stack.extend(details);
        }
    }

    pub fn set_damaged_runs(&mut self, runs: &[crate::store::DamagedRun]) {
        let gap = |problem| json!({ "profile": null, "account": self.account, "region": null, "error": error(problem) });
        (self.partial, self.unread) = (!runs.is_empty(), runs.iter().map(|run| gap(&run.problem)).collect());
    }

    pub fn set_runs(&mut self, runs: &[Run]) {
        self.runs = Some(runs.iter().map(run).collect());
    }
}

/// Instances oldest first, the rest by name. `launch_time` would reorder instances at every start.
pub(super) fn sort(resources: &mut [Resource]) {
    resources.sort_by_cached_key(|resource| match resource {
        Resource::Instance(instance) => {
            (instance.created.unwrap_or(jiff::Timestamp::MAX), instance.key.id.to_string())
        }
        _ => (jiff::Timestamp::MAX, resource.label().to_owned()),
    });
}

fn error(problem: &Problem) -> Value {
    json!({ "code": problem.code, "message": problem.message, "cause": problem.cause, "hint": problem.hint })
}

fn change(change: &Change, outcome: &Outcome) -> Value {
    json!({
        "kind": change.key.kind,
        "id": if change.launch().is_some() { outcome.launched.as_deref() } else { Some(&*change.key.id) },
        "name": change.name,
        "account": change.key.scope.account,
        "region": change.key.scope.region,
        "status": outcome.status,
        "fields": change.fields.iter().map(super::environment::field).collect::<Vec<_>>(),
        "findings": change.findings.iter().chain(outcome.findings.iter().filter(|it| !change.findings.contains(it))).collect::<Vec<_>>(),
        "steps": change.remaining_steps().map(|step| step.action.to_string()).collect::<Vec<_>>(),
        "monthly_price_difference": change.cost.and_then(|cost| cost.monthly_difference()).map(|sum| (sum * 100.0).round() / 100.0),
        "resource_changes": change.stack.as_ref().map_or(&[][..], |plan| &plan.resources),
        "message": outcome.message,
        "hint": outcome.hint,
        "downtime_seconds": outcome.downtime_seconds,
        "new_public_ip": outcome.new_public_ip,
        "left_stopped": outcome.left_stopped,
        "spec": super::spec::of(change),
    })
}

fn run(run: &Run) -> Value {
    let entry = |(planned, log): (&Change, &ChangeLog)| {
        let status = if log.steps.is_empty() { Status::Planned } else { Status::Unknown };
        let unfinished = Outcome {
            status,
            left_stopped: log.is_down(planned),
            launched: log.launched.clone(),
            ..Outcome::default()
        };
        let mut entry = change(planned, log.outcome.as_ref().unwrap_or(&unfinished));
        let steps = log.steps.iter().map(|step| {
            let (result, cause) = match &step.state {
                StepState::Begun => ("unknown", None),
                StepState::Settled => ("done", None),
                StepState::Failed(cause) => ("failed", Some(cause)),
            };
            json!({
                "step": step.action.to_string(), "rollback": step.in_rollback, "result": result, "cause": cause,
                "began": step.began, "ended": step.ended,
            })
        });
        entry["log"] = steps.collect();
        entry
    };
    json!({
        "run": run.id,
        "state": run.state(),
        "started": run.started,
        "who": run.who,
        "account": run.plan.scope.account,
        "region": run.plan.regions().first(),
        "regions": run.plan.regions(),
        "endpoint": Some(&run.endpoint).filter(|endpoint| !endpoint.is_empty()),
        "summary": render::run::summary(&run.plan),
        "undoes": if let Purpose::Undo { run } = &run.plan.purpose { Some(run) } else { None },
        "changes": run.changes().map(entry).collect::<Vec<_>>(),
    })
}

/// Turned into JSON only as it is written, since a fleet can be very large.
struct InstanceEntry {
    instance: Arc<Instance>,
    termination: Option<bool>,
    stop: Option<bool>,
}

impl Serialize for InstanceEntry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let it = &self.instance;
        let groups = it
            .security_groups
            .iter()
            .map(|group| object!({ "group_id": &group.id, "group_name": &group.name }));
        let volumes = it.volumes.iter().map(|volume| {
            object!({ "device_name": &volume.device, "ebs": object!({ "volume_id": &volume.volume_id, "delete_on_termination": &volume.delete_on_termination }) })
        });
        object!({
            "instance_id": &it.key.id,
            "account": &it.key.scope.account,
            "region": &it.key.scope.region,
            "instance_type": &it.instance_type,
            "state": object!({ "name": it.state.name() }),
            "state_reason": it.state_reason.as_ref().map(|reason| object!({ "code": &reason.code, "message": &reason.message })),
            "launch_time": &it.launch_time,
            "image_id": &it.image_id,
            "architecture": &it.architecture,
            "platform_details": &it.platform_details,
            "instance_lifecycle": &it.lifecycle,
            "key_name": &it.key_name,
            "iam_instance_profile": it.profile_arn.as_ref().map(|arn| object!({ "arn": arn })),
            "placement": object!({ "availability_zone": &it.zone, "tenancy": &it.tenancy, "group_name": &it.placement_group }),
            "vpc_id": &it.vpc_id,
            "subnet_id": &it.subnet_id,
            "private_ip_address": &it.private_ip,
            "public_ip_address": &it.public_ip,
            "security_groups": groups.collect::<Vec<_>>(),
            "root_device_type": &it.root_device_type,
            "block_device_mappings": volumes.collect::<Vec<_>>(),
            "ebs_optimized": &it.ebs_optimized,
            "ena_support": &it.ena_support,
            "source_dest_check": it.source_dest_check,
            "monitoring": it.detailed_monitoring.map(|on| object!({ "state": if on { "enabled" } else { "disabled" } })),
            "metadata_options": std::collections::BTreeMap::from_iter(it.metadata.iter().map(|(option, text)| (option, super::spec::option(text)))),
            "cpu_options": it.cpu_options.map(|(cores, threads)| object!({ "core_count": cores, "threads_per_core": threads })),
            "network_interfaces": it.interfaces.iter().map(|interface| object!({ "network_interface_id": &interface.id, "attachment": object!({ "device_index": interface.device_index }) })).collect::<Vec<_>>(),
            "disable_api_termination": self.termination,
            "disable_api_stop": self.stop,
            "tags": &it.tags,
        })
        .serialize(serializer)
    }
}

fn stack(stack: &Stack, protection: Option<bool>) -> Value {
    json!({
        "stack_id": stack.key.id,
        "account": stack.key.scope.account,
        "region": stack.key.scope.region,
        "stack_name": stack.name,
        "stack_status": stack.status,
        "stack_status_reason": stack.status_reason,
        "description": stack.description,
        "creation_time": stack.created,
        "last_updated_time": stack.updated,
        "parent_id": stack.parent_id,
        "root_id": stack.root_id,
        "role_arn": stack.role_arn,
        "enable_termination_protection": protection,
        "capabilities": stack.capabilities,
        "notification_arns": stack.topics,
        "parameters": stack.parameters,
        "tags": stack.tags,
    })
}
