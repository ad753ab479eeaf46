//! Plans the creation, update or deletion of a Batch compute environment.

mod checks;
mod data;
mod desired;
mod recovery;
mod rules;
mod watch;

use std::collections::BTreeSet;

use strum::IntoEnumIterator;

use self::{BatchSetting::*, desired::DesiredEnvironment};
use super::common::{findings::aws_cli, tags};
use crate::model::{
    Change, Code, Edit, Field, FieldChange, Finding, Form, Known, Lookup, ResourceKey, Setting, Step, Tags,
    Value, ValueType, Values, phrase::in_words,
};
pub use data::{LaunchTemplate, *};
pub(super) use rules::BatchRules;

/// What Batch lets an editor change on this environment.
fn settings(environment: &Environment) -> Vec<Setting> {
    let name = environment.type_name();
    let role = environment.value(ServiceRole);
    let is_frozen = checks::why_no_replacement(&role, &environment.value(Strategy)).is_some();
    let is_editable = |setting: BatchSetting| match setting {
        // The state is changed by the enable and disable commands instead.
        State | Management | SpotFleetRole => false,
        ServiceRole => !desired::is_linked_role(&role),
        Desired => environment.orchestrator.as_deref() != Some("EKS"),
        ResourceType => !is_frozen && matches!(name, "EC2" | "SPOT"),
        _ => !(is_frozen && desired::is_infrastructure(setting)) || desired::is_fargate(name),
    };
    let form = |setting: BatchSetting| match setting.choices() {
        [] if setting.value_type() == ValueType::Number => Form::Number,
        [] => Form::Text,
        choices => {
            let open = choices.iter().filter(|choice| **choice != "BEST_FIT" && !desired::is_fargate(choice));
            let open =
                open.filter(|choice| desired::type_for_strategy(choice).is_none_or(|only| only == name));
            Form::Choice(open.map(|choice| (*choice).to_owned()).collect())
        }
    };
    // Those that replace no instances come first, where the cursor starts.
    let mut open: Vec<_> =
        BatchSetting::iter().filter(|it| desired::applies(*it, name) && is_editable(*it)).collect();
    open.sort_by_key(|setting| desired::is_infrastructure(*setting));
    open.into_iter().map(|setting| Setting { field: Field::Batch(setting), form: form(setting) }).collect()
}

fn supports(edit: &Edit) -> bool {
    let mut rest = Edit { tags: Default::default(), undoing: None, ..edit.clone() };
    rest.power.take_if(|power| !power.restarts());
    rest.batch.clear();
    rest.is_empty()
}

fn plan(change: &mut Change, environment: &Environment, edit: &Edit, lookup: &Lookup<'_>) {
    // Always read, since the result of a run lists them.
    let queues = lookup.job_queues(&environment.key);
    if !supports(edit) {
        let finding = Code::Unsupported.blocker("a compute environment has no such setting or action");
        return change.report(finding.remedy("tag, start, stop or terminate it, or use a request file"));
    }
    if edit.removes() {
        return delete(change, environment, queues);
    }
    if environment.status == "DELETING" {
        let finding = Code::WrongState.blocker("it is being deleted");
        return change
            .report(finding.remedy("wait until it is gone; a request file can then create it again"));
    }
    retag(change, &environment.tags, edit);
    let (mut desired, findings) = DesiredEnvironment::new(Some(environment), edit, &environment.key.scope);
    change.findings.extend(findings);
    change.findings.extend(drop_lower_desired(&mut desired));
    // An undo cannot be given another maximum, so it restores the rest. With nothing else to restore, it is
    // blocked.
    if edit.undoing.is_some() && (desired.changed.len() > 1 || !change.steps.is_empty()) {
        change.findings.extend(defer_lower_maximum(&mut desired));
    }
    change.findings.extend(checks::all(&desired, lookup));
    for (setting, after) in desired.unchanged.iter().chain(&desired.changed) {
        let (field, before) = (Field::Batch(*setting), desired.before(*setting));
        if *setting != Desired {
            change.want(field, before, after.clone());
        } else if before != *after {
            // Batch changes this value by itself, so it is shown but neither rechecked nor read back.
            change.fields.push(FieldChange { field, before, after: after.clone() });
        }
    }
    change.steps.extend(updates(&desired, environment));
    change.findings.extend(invalid(&desired, environment));
    if let Known::Is(queues) = queues
        && !queues.is_empty()
        && desired.changed.get(&State) == Some(&"DISABLED".into())
    {
        let queues = in_words(queues.iter().map(String::as_str));
        let finding =
            Code::JobQueues.warning(format!("running jobs finish, but it starts no more from {queues}"));
        change.report(finding.remedy("jobs wait unless their queue has another environment"));
    }
}

fn retag(change: &mut Change, before: &Tags, edit: &Edit) {
    tags::retag(change, before, &edit.tags, "Batch");
    change.findings.extend(tags::reserved_values(&edit.tags, "Batch"));
}

fn drop_lower_desired(desired: &mut DesiredEnvironment<'_>) -> Option<Finding> {
    let (now, asked) = (desired.now?.compute.desired?, desired.number(Desired)?);
    (asked < now).then(|| {
        desired.changed.remove(&Desired);
        let message = format!(
            "{asked} desired vCPUs is not sent: Batch has scaled it to {now}, and only Batch lowers that"
        );
        Code::DesiredVcpus.warning(message).remedy("it scales down to the minimum as jobs finish")
    })
}

fn defer_lower_maximum(desired: &mut DesiredEnvironment<'_>) -> Option<Finding> {
    let (scaled, max) = (desired.now?.compute.desired?, desired.number(Max)?);
    let message = format!("the maximum does not go back to {max} yet: Batch has scaled it to {scaled} vCPUs");
    let remedy = "undo the same run again once Batch has scaled it down";
    (max < scaled && desired.changed.remove(&Max).is_some())
        .then(|| Code::VcpuRange.warning(message).remedy(remedy))
}

fn invalid(desired: &DesiredEnvironment<'_>, environment: &Environment) -> Option<Finding> {
    let reason = environment.status_reason.as_deref().unwrap_or("no reason given");
    let only_disables = BatchAction::Update(as_values(&desired.changed)) == BatchAction::state(false);
    let remedy = if desired.changed.is_empty() || only_disables {
        "it runs no jobs until that is mended"
    } else {
        "the run fails unless the update mends that, and the update then stays"
    };
    let message = format!("it is INVALID: {reason}");
    environment.is_invalid().then(|| Code::InvalidEnvironment.warning(message).remedy(remedy))
}

fn updates(desired: &DesiredEnvironment<'_>, environment: &Environment) -> Vec<Step> {
    // Growth past the old maximum cannot be rolled back, so the other settings, which could make the
    // environment INVALID, go first.
    let outgrows = [Min, Desired].iter().any(|it| desired.number(*it) > environment.compute.max);
    let is_growth = |(it, _): &(BatchSetting, Value)| outgrows && matches!(it, Min | Desired | Max);
    let (growth, rest): (BatchEdit, BatchEdit) = desired.changed.clone().into_iter().partition(is_growth);
    let step = |settings: BatchEdit| {
        let update = |settings: &BatchEdit| BatchAction::Update(as_values(settings));
        let back: BatchEdit =
            settings.keys().filter(|it| **it != Desired).map(|it| (*it, desired.before(*it))).collect();
        let step = match back.is_empty() {
            true => Step::one_way(update(&settings)),
            false => Step::reversible(update(&settings), update(&back)),
        };
        // Rolling back to settings that were INVALID would fix nothing.
        step.keep_on_failure(environment.is_invalid())
    };
    [rest, growth].into_iter().filter(|settings| !settings.is_empty()).map(step).collect()
}

fn as_values(settings: &BatchEdit) -> Values {
    settings.iter().map(|(setting, value)| (Field::Batch(*setting), value.clone())).collect()
}

fn delete(change: &mut Change, environment: &Environment, queues: Known<'_, &BTreeSet<String>>) {
    if environment.status == "DELETING" {
        return;
    }
    change.want(Field::State, Environment::presence(true), Environment::presence(false));
    let message = "it is deleted for good, with its instances and any job that still runs on them";
    change
        .report(Code::Terminate.risk(message).remedy("first leave it disabled until its jobs have finished"));
    if let Some(queues) = change.optional_read("its job queues", queues).filter(|it| !it.is_empty()) {
        let plural = if queues.len() == 1 { "" } else { "s" };
        let names = in_words(queues.iter().map(String::as_str));
        let finding = Code::JobQueues.blocker(format!("it is attached to job queue{plural} {names}"));
        change.report(finding.remedy(aws_cli("detach it first, with ", "batch update-job-queue")));
    }
    if environment.state != "DISABLED" {
        change.steps.push(Step::reversible(BatchAction::state(false), BatchAction::state(true)));
    }
    change.steps.push(Step::one_way(BatchAction::Delete));
}

/// The change for an environment that does not exist. It has no steps if that is as requested.
fn create(key: ResourceKey, edit: &Edit, lookup: &Lookup<'_>) -> Change {
    let name = Some(Environment::name_in(&key.id).to_owned());
    let mut change = Change { key, name, edit: edit.clone(), ..Change::default() };
    if edit.removes() {
        return change;
    }
    let (mut desired, findings) = DesiredEnvironment::new(None, edit, &change.key.scope);
    lookup.job_queues(&change.key);
    // Batch's own default strategy, BEST_FIT, would rule out most later updates.
    let defaults = [
        (State, "ENABLED"),
        (Management, "MANAGED"),
        (ResourceType, "EC2"),
        (Min, "0"),
        (Strategy, "BEST_FIT_PROGRESSIVE"),
    ];
    for (setting, default) in defaults {
        if desired::applies(setting, &desired.type_name()) {
            desired.changed.entry(setting).or_insert_with(|| setting.value_type().convert(default.into()));
        }
    }
    // The tags go with the create, and need no steps or read-back of their own.
    retag(&mut change, &Tags::new(), edit);
    (change.steps, change.before, change.after) = Default::default();
    change.findings.extend(findings.into_iter().chain(checks::all(&desired, lookup)));
    let added = |(field, after)| FieldChange { field, before: Value::Absent, after };
    change.fields.extend(as_values(&desired.changed).into_iter().map(added));
    let mut values: Values = change.fields.iter().map(|it| (it.field.clone(), it.after.clone())).collect();
    values.remove(&Field::Batch(State));
    change.want(Field::State, Environment::presence(false), Environment::presence(true));
    change.fields.sort_by(|a, b| a.field.cmp(&b.field));
    // Batch cannot create a disabled environment.
    let disable = (desired.text(State) == "DISABLED").then(|| BatchAction::state(false));
    let writes = [BatchAction::Create(values)].into_iter().chain(disable);
    change.steps.extend(writes.map(Step::one_way));
    change
}
