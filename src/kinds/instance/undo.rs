//! The edit that reverses what a run did to an instance.

use super::{InstanceAction, State, volumes, watch::left_by};
use crate::model::{Change, ChangeLog, Code, Edit, Field, FieldChange, Finding, Undoing};

pub(crate) fn inverse(change: &Change, log: &ChangeLog, mut changed: Vec<FieldChange>) -> Edit {
    // A resize that was abandoned half-way has also left the instance stopped.
    if log.is_open() && log.is_down(change) && change.field(&Field::State).is_none() {
        let (before, after) = (State::Running.into(), State::Stopped.into());
        changed.push(FieldChange { field: Field::State, before, after });
    }
    for (field, after) in log.unpaid(change).filter(|_| log.is_open()).flat_map(left_by) {
        changed.extend(change.before.get(&field).cloned().map(|before| FieldChange { field, before, after }));
    }
    let mut edit = Edit::default();
    let terminated =
        changed.iter().any(|it| it.field == Field::State && it.after == State::Terminated.into());
    let lost = if terminated {
        changed.clear();
        let finding = Code::Irreversible.blocker("a terminated instance cannot come back");
        vec![finding.remedy("launch a new one from its image or a snapshot")]
    } else {
        [lost_to_the_stop(change, log), volumes::keep_sizes(&mut changed, log)].concat()
    };
    for field in &changed {
        edit.set(&field.field, &field.before);
    }
    let volumes =
        volumes::modifications(change).map(|it| (it.device.clone(), it.volume_id.clone())).collect();
    Edit { undoing: Some(Undoing { changed, lost, volumes }), ..edit }
}

fn lost_to_the_stop(change: &Change, log: &ChangeLog) -> Vec<Finding> {
    let stopped = log.steps.iter().any(|step| step.action == InstanceAction::Stop);
    let loss = |finding: &Finding| match finding.code {
        Code::PublicIp => Some("the public IP that it had before the run cannot come back"),
        Code::InstanceStore => Some("what was on its local disks before the run cannot come back"),
        Code::CpuOptions => Some("the custom CPU options that it had before the run are not restored"),
        _ => None,
    };
    let losses = change.findings.iter().filter(|_| stopped).filter_map(loss);
    losses.map(|message| Code::Irreversible.warning(message)).collect()
}
