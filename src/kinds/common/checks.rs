//! Checks that hold for every kind of resource.

use crate::kinds::instance::MAX_INSTANCES;
use crate::model::{
    Change, Claim, Code, Entry, Error, ErrorCode, ErrorKind, Finding, Grade, Known, Lookup, Request, Scope,
    Suggestion, Value, remedy,
};

/// A request or an entry that names its account or region is refused anywhere else.
pub(crate) fn place(request: &Request, entry: &Entry, scope: &Scope) -> Result<(), Error> {
    let account = entry.account.as_ref().or(request.account.as_ref());
    let region = entry.region.as_ref().or(request.region.as_ref());
    let parts = [
        ("account", account, &scope.account, Suggestion::ChooseProfile),
        ("region", region, &scope.region, Suggestion::ChooseRegion),
    ];
    for (what, wanted, actual, choose) in parts {
        if let Some(wanted) = wanted.filter(|wanted| wanted.as_str() != &**actual) {
            let error = Error::refused(ErrorCode::WrongScope, format!("the request is for {what} {wanted}"))
                .cause(format!("this is {what} {actual}"));
            return Err(match entry.account.is_some() || entry.region.is_some() {
                true => {
                    let hint =
                        remedy!["add that one with ", choose, format!(", or make a file for each {what}")];
                    entry.locate(Error { kind: ErrorKind::BadInput, ..error.hint(hint) })
                }
                false => error.hint(remedy!["choose that one with ", choose]),
            });
        }
    }
    Ok(())
}

pub(crate) fn launch_limit(launches: usize) -> Result<(), Error> {
    if launches <= MAX_INSTANCES as usize {
        return Ok(());
    }
    let message = format!("the request would launch more than {MAX_INSTANCES} instances");
    Err(Error::bad_input(ErrorCode::Limit, message).hint("split them over several requests"))
}

/// Applies even to an empty change: a resize that died after setting the type looks done, but its instance is
/// still stopped.
pub(crate) fn unfinished_run(change: &mut Change, lookup: &Lookup<'_>) {
    let finding = match lookup.claim(&change.key) {
        Known::Is(Some(claim)) if !claim.allows_a_start() || !change.edit.is_plain_start() => claimed(claim),
        Known::Is(Some(claim @ Claim { holder: Some(holder), .. })) if holder.is_silent() => {
            Finding { grade: Grade::Warning, ..claimed(claim) }
        }
        Known::Is(Some(Claim { run, holder: Some(holder) })) => {
            Code::Busy.warning(format!("run {run} holds it, but {holder} cannot start it")).remedy(remedy![
                "that run goes on when it is continued; ",
                Suggestion::History(run.clone()),
                " shows how far it got"
            ])
        }
        Known::Failed(error) => Code::Unchecked
            .warning(format!(
                "unfinished runs could not be checked, and only a start can be applied: {error}"
            ))
            .remedy(error.hint.clone().unwrap_or_else(|| "preview the change again".into())),
        Known::Is(_) | Known::Unread => return,
    };
    change.findings.push(finding);
}

pub(crate) fn claimed(Claim { run, holder }: &Claim) -> Finding {
    if let Some(holder) = holder {
        let message = match &holder.remote {
            Some(_) if holder.suspended => format!("run {run} still holds it, and {holder} has gone silent"),
            Some(_) => format!("{holder} is working on it, in run {run}"),
            None => format!("run {run} is working on it now, in {holder}"),
        };
        return Code::Busy.blocker(message).remedy(holder.remedy(run));
    }
    Code::UnfinishedRun.blocker(format!("run {run} did not finish, and still holds it")).remedy(remedy![
        Suggestion::Resume(run.clone()),
        " finishes it, ",
        Suggestion::RollBack(run.clone()),
        " rolls it back, and ",
        Suggestion::Abandon(run.clone()),
        " releases it"
    ])
}

/// An undo must not overwrite what somebody set after the run.
pub(crate) fn moved_since(change: &mut Change, lookup: &Lookup<'_>) {
    let Some(undoing) = &change.edit.undoing else { return };
    for left in &undoing.changed {
        if let Known::Is(now) = lookup.value(&change.key, &left.field)
            && now != left.after
            && now != left.before
        {
            let field = &left.field;
            let message = match (lookup.exact(&change.key, field, now), &left.after) {
                (Value::Absent, after) => format!("{field} is gone, but the run left it {after}"),
                (now, Value::Absent) => format!("{field} is now {now}, but the run removed it"),
                (now, after) => format!("{field} is now {now}, but the run left it {after}"),
            };
            let remedy = match &left.before {
                Value::Absent => "if it should still go, remove it directly".to_owned(),
                before => format!("if {before} is still right, set it directly"),
            };
            change.findings.push(Code::Moved.blocker(message).remedy(remedy));
        }
    }
    change.findings.extend(undoing.lost.iter().cloned());
}
