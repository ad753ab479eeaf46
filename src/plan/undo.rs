//! The request that reverses a run.

use crate::model::{
    Change, ChangeLog, Edit, Entry, Error, ErrorCode, FieldChange, MinHealthy, Power, Purpose, Request,
    Rollout, Run, RunState, Suggestion, Target, Undoing, remedy,
};

pub fn undo(run: &Run, rollout: Rollout) -> Result<Request, Error> {
    let id = &run.id;
    match run.state() {
        RunState::Running => {
            Err(Error::refused(ErrorCode::Busy, format!("run {id} is still running"))
                .hint("wait for it to end"))
        }
        RunState::Unfinished => {
            let (resume, roll_back) = (Suggestion::Resume(id.clone()), Suggestion::RollBack(id.clone()));
            Err(Error::refused(ErrorCode::UnfinishedRun, format!("run {id} did not finish")).hint(remedy![
                resume,
                " finishes it, and ",
                roll_back,
                " rolls it back"
            ]))
        }
        _ => {
            // What needed a drain on the way there needs one on the way back, with the same floor.
            let drained = run.plan.changes.iter().any(|change| change.drains());
            let is_given = rollout.min_healthy != MinHealthy::default();
            let min_healthy = if is_given { rollout.min_healthy } else { run.plan.rollout.min_healthy };
            let rollout =
                Rollout { drain: rollout.drain.or(drained.then_some(true)), min_healthy, ..rollout };
            let entries = run.changes().filter_map(|(change, log)| inverse(change, log)).collect();
            Ok(Request { entries, rollout, purpose: Purpose::Undo { run: id.clone() }, ..Request::default() })
        }
    }
}

fn inverse(change: &Change, log: &ChangeLog) -> Option<Entry> {
    if change.launch().is_some() {
        let turned_on = change.edit.protection.iter().filter(|(_, on)| **on);
        let edit = Edit {
            power: Some(Power::Terminate),
            protection: turned_on.map(|(which, _)| (*which, false)).collect(),
            undoing: Some(Undoing::default()),
            ..Edit::default()
        };
        return Some(Entry::new(Target::Exactly(log.subject(change)?), edit));
    }
    let changed = match &log.outcome {
        Some(outcome) if !outcome.resumable => outcome.changed(change),
        // It was abandoned part-way. Fields that it never reached plan as no change.
        _ if !log.steps.is_empty() => FieldChange::between(&change.before, &change.after),
        _ => return None,
    };
    let edit = change.key.kind.rules().invert(change, log, changed);
    Some(Entry::new(Target::Exactly(change.key.clone()), edit))
}
