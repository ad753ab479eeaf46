//! The request that reverses a run.

use crate::model::{
    Action, Change, ChangeLog, Code, Edit, Entry, Field, FieldChange, Finding, Kind, Power, Problem, Purpose,
    Request, Rollout, Run, RunState, State, Target, Undoing,
};

pub fn undo(run: &Run, rollout: Rollout) -> Result<Request, Problem> {
    let id = &run.id;
    match run.state() {
        RunState::Running => {
            Err(Problem::refused("busy", format!("run {id} is still running")).hint("wait for it to end"))
        }
        RunState::Unfinished => Err(Problem::refused("unfinished-run", format!("run {id} did not finish"))
            .hint(format!("`refit resume {id}` finishes it; with --rollback it goes back instead"))),
        _ => {
            let entries = run.changes().filter_map(|(change, log)| inverse(change, log)).collect();
            Ok(Request { entries, rollout, purpose: Purpose::Undo { run: id.clone() }, ..Request::default() })
        }
    }
}

fn inverse(change: &Change, log: &ChangeLog) -> Option<Entry> {
    if change.launch().is_some() {
        let edit =
            Edit { power: Some(Power::Terminate), undoing: Some(Undoing::default()), ..Edit::default() };
        return Some(Entry::new(Target::Exactly(log.subject(change)?), edit));
    }
    let mut changed = match &log.outcome {
        Some(outcome) if !outcome.resumable => outcome.changed(change),
        // It was abandoned part-way. Fields that it never reached plan as no change.
        _ if !log.steps.is_empty() => FieldChange::between(&change.before, &change.after),
        _ => return None,
    };
    if change.key.kind == Kind::Environment {
        let edit = super::environment::inverse(change, changed);
        return Some(Entry::new(Target::Exactly(change.key.clone()), edit));
    }
    if change.stack.is_some() {
        return Some(Entry::new(
            Target::Exactly(change.key.clone()),
            super::stack::inverse(change, log, changed),
        ));
    }
    // A resize that was abandoned half-way has also left the instance stopped.
    if log.is_open() && log.is_down(change) && change.field(&Field::State).is_none() {
        changed.push(FieldChange {
            field: Field::State,
            before: State::Running.into(),
            after: State::Stopped.into(),
        });
    }
    let mut edit = Edit::default();
    let terminated =
        changed.iter().any(|it| it.field == Field::State && it.after == State::Terminated.into());
    let lost = if terminated {
        changed.clear();
        vec![
            Code::Irreversible
                .blocker("a terminated instance cannot come back")
                .remedy("launch a new one from its image or a snapshot"),
        ]
    } else {
        lost_to_the_stop(change, log)
    };
    for field in &changed {
        edit.set(&field.field, &field.before);
    }
    edit.undoing = Some(Undoing { changed, lost });
    Some(Entry::new(Target::Exactly(change.key.clone()), edit))
}

fn lost_to_the_stop(change: &Change, log: &ChangeLog) -> Vec<Finding> {
    let stopped = log.steps.iter().any(|step| step.action == Action::Stop);
    let loss = |finding: &Finding| match finding.code {
        Code::PublicIp => Some("the public IP that it had before the run cannot come back"),
        Code::InstanceStore => Some("what was on its local disks before the run cannot come back"),
        Code::CpuOptions => Some("the custom CPU options that it had before the run are not restored"),
        _ => None,
    };
    change
        .findings
        .iter()
        .filter(|_| stopped)
        .filter_map(loss)
        .map(|message| Code::Irreversible.warning(message))
        .collect()
}
