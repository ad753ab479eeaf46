//! Sums a run up as the one error that decides its exit status.

use super::context::RunContext;
use crate::engine::Preview;
use crate::model::{
    Change, Code, Error, ErrorCode, Finding, Grade, Outcome, Report, Status, Suggestion, remedy,
};

/// The worst thing that kept the run from doing all that was confirmed.
pub(super) fn worst_error(
    run: &RunContext<'_>,
    preview: &Preview,
    report: &Report,
    halted: Option<Error>,
) -> Option<Error> {
    let Preview { plan, rolling_back, .. } = preview;
    let ended: Vec<_> =
        plan.changes.iter().filter_map(|change| Some((change, report.outcomes.get(&change.key)?))).collect();
    let error = |code, what: &str, applies: &dyn Fn(&Change, &Outcome) -> bool| {
        let hit: Vec<_> = ended.iter().filter(|(change, outcome)| applies(change, outcome)).collect();
        let (change, outcome) = hit.first()?;
        let others = if hit.len() > 1 { format!(" and {} more", hit.len() - 1) } else { String::new() };
        let error = Error::failed(code, format!("{}{others}: {what}", change.title()));
        let cause = outcome.message.clone().or_else(|| Some(outcome.findings.first()?.message.clone()));
        Some(Error { cause, hint: outcome.hint.clone(), ..error })
    };
    let only_starts = plan.changes.iter().all(|change| change.edit.is_plain_start());
    let blocked = ended.iter().find_map(|(change, outcome)| {
        // What a resume leaves out was not skipped by choice, so it counts as well.
        let in_preview = change.obstacles(&run.record.consent).filter(|_| preview.resuming.is_some());
        let blockers = outcome.findings.iter().filter(|finding| finding.grade == Grade::Blocker);
        Some(left_alone(change, blockers.chain(in_preview).next()?))
    });
    let worst_first = [
        error(ErrorCode::LeftStopped, "LEFT STOPPED", &|_, it| {
            it.left_stopped && it.status != Status::Unknown
        }),
        error(ErrorCode::Unknown, "MAY BE LEFT STOPPED", &|_, it| it.left_stopped),
        error(ErrorCode::Unknown, "the outcome is unknown", &|_, it| it.status == Status::Unknown),
        run.journal_error.get().filter(|_| !only_starts).cloned(),
        run.lease
            .and_then(|it| it.lost())
            .filter(|_| ended.iter().any(|(_, it)| it.status != Status::Applied))
            .cloned(),
        error(ErrorCode::Failed, "the change failed", &|_, it| it.status == Status::Failed),
        run.control
            .is_interrupted()
            .then(|| Error::failed(ErrorCode::Interrupted, "the run was interrupted")),
        // A resume that can only finish a rollback has not done what the run was for.
        error(ErrorCode::RolledBack, "the change was rolled back", &|_, it| {
            it.status == Status::RolledBack && !rolling_back
        }),
        error(ErrorCode::Halted, "not started, since the rollout had halted", &|change, it| {
            it.status == Status::Skipped && change.steps.is_empty() && !rolling_back
        }),
        halted,
        blocked,
    ];
    worst_first.into_iter().flatten().next()
}

pub(super) fn left_alone(change: &Change, blocker: &Finding) -> Error {
    let code = if blocker.code == Code::Stale { ErrorCode::Stale } else { ErrorCode::Blocked };
    let error = Error::refused(code, format!("{} was left alone", change.title())).cause(&blocker.message);
    match blocker.grade {
        Grade::Risk => error.hint(remedy!["to accept that, use ", Suggestion::Allow([blocker.code].into())]),
        _ => Error { hint: blocker.remedy.clone(), ..error },
    }
}
