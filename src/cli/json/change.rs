//! Changes and runs as JSON.

use std::cell::Cell;

use serde::{
    Serialize, Serializer,
    ser::{Error as _, SerializeSeq},
};
use serde_json::{Value, json};

use crate::cli::kinds;
use crate::kinds::stack::ResizedInstance;
use crate::model::{Change, ChangeLog, Error, Field, FieldChange, Outcome, Purpose, Run, Status, StepState};

pub(super) fn change(change: &Change, outcome: &Outcome) -> Value {
    let later = outcome.findings.iter().filter(|it| !change.findings.contains(it));
    // Of a stack's instances, only those count that will run on the new type.
    let costs = change.costs().filter(|cost| cost.billed || change.cost.is_some());
    let dollars = costs.map(|cost| cost.monthly_difference()).reduce(|a, b| Some(a? + b?)).flatten();
    json!({
        "kind": change.key.kind,
        "id": if change.launch().is_some() { outcome.launched.as_deref() } else { Some(&*change.key.id) },
        "name": change.name,
        "account": change.key.scope.account,
        "region": change.key.scope.region,
        "status": outcome.status,
        "fields": change.fields.iter().map(field).collect::<Vec<_>>(),
        "findings": change.findings.iter().chain(later).collect::<Vec<_>>(),
        "steps": change.remaining_steps().map(|step| step.action.to_string()).collect::<Vec<_>>(),
        "monthly_price_difference": dollars.map(to_the_cent),
        "resource_changes": change.stack.as_ref().map_or(&[][..], |plan| &plan.resources),
        "instances": change.resized().iter().map(resized).collect::<Vec<_>>(),
        "message": outcome.message,
        "hint": outcome.hint,
        "downtime_seconds": outcome.downtime_seconds,
        "new_public_ip": outcome.new_public_ip,
        "snapshots": outcome.volumes.snapshots,
        "guest_commands": outcome.volumes.guest_commands,
        "left_stopped": outcome.left_stopped,
        "left_deregistered": outcome.left_deregistered(),
        "still_to_do": outcome.owed.iter().map(ToString::to_string).collect::<Vec<_>>(),
        "spec": kinds::instance::launch_json(change),
    })
}

fn to_the_cent(dollars: f64) -> f64 {
    (dollars * 100.0).round() / 100.0
}

fn resized(instance: &ResizedInstance) -> Value {
    json!({
        "id": instance.id,
        "name": instance.name,
        "before": instance.before,
        "after": instance.after,
        "effect": <&str>::from(instance.effect),
        "auto_scaling_group": instance.group,
        "monthly_price_difference": instance.cost.and_then(|cost| cost.monthly_difference()).map(to_the_cent),
    })
}

/// The document's `runs`. Each is read only as it is printed, since together they can be gigabytes.
#[derive(Default)]
pub(super) struct RunStream(pub Cell<Option<Runs>>);

type Runs = Box<dyn Iterator<Item = Result<(Run, String), Error>>>;

impl Serialize for RunStream {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        for run in self.0.take().into_iter().flatten() {
            let (run, profile) = run.map_err(|error| S::Error::custom(error.brief()))?;
            list.serialize_element(&run_json(&run, &profile))?;
        }
        list.end()
    }
}

fn run_json(run: &Run, profile: &str) -> Value {
    let entry = |(planned, log): (&Change, &ChangeLog)| {
        let mut entry = change(planned, &log.outcome_so_far(planned, Status::Planned));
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
    let regions = run.plan.regions();
    json!({
        "run": run.id,
        "state": run.state(),
        "started": run.started,
        "who": run.who,
        "acts": Vec::from_iter(run.acts.iter().map(|it| json!({ "act": it.kind, "who": it.by.who, "host": it.by.host, "at": it.at }))),
        "account": run.plan.scope.account,
        "profile": profile,
        "region": regions.first().filter(|_| regions.len() == 1),
        "regions": regions,
        "endpoint": Some(&run.endpoint).filter(|endpoint| !endpoint.is_empty()),
        "summary": run.plan.summary(),
        "undoes": if let Purpose::Undo { run } = &run.plan.purpose { Some(run) } else { None },
        "changes": run.changes().map(entry).collect::<Vec<_>>(),
    })
}

/// Numbers and lists have their JSON type. Format 1 gives those of instances and stacks as text.
fn field(change: &FieldChange) -> Value {
    let typed = |value: &crate::model::Value| match (&change.field, value) {
        (Field::Attribute(_) | Field::Stack(_), _) => json!(value),
        (_, crate::model::Value::Number(number)) => json!(number),
        (_, crate::model::Value::List(items)) => json!(items),
        _ => json!(value),
    };
    json!({ "field": change.field, "before": typed(&change.before), "after": typed(&change.after) })
}
