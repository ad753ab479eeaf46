//! A run as lines: its progress and results, and what to know if it is unfinished.

use std::time::Duration;

use jiff::Timestamp;

use super::{Detail, Line, Tone, diff, words};
use crate::kinds::{
    instance::TakenSnapshot,
    stack::{Stack, StackField},
};
use crate::model::{
    Change, ChangeLog, Error, ErrorCode, Field, Holder, Outcome, Remote, Run, RunState, RunSummary, Status,
    StepRecord, StepState, Suggestion, Value, remedy,
};

const NOTES_SHOWN: usize = 8;

pub fn state(state: RunState) -> Line {
    let tone = match state {
        RunState::Applied => Tone::Good,
        RunState::Running => Tone::Accent,
        RunState::Unfinished | RunState::Failed => Tone::Bad,
        RunState::RolledBack | RunState::Partial => Tone::Warn,
        RunState::Abandoned => Tone::Dim,
    };
    Line::of(tone, state.label())
}

pub(super) fn mark(status: Status) -> (Tone, &'static str) {
    match status {
        Status::Applied => (Tone::Good, "✓"),
        Status::RolledBack => (Tone::Warn, "↩"),
        Status::Failed | Status::Blocked => (Tone::Bad, "✗"),
        Status::Unknown => (Tone::Bad, "?"),
        Status::Planned | Status::Skipped => (Tone::Dim, "·"),
    }
}

/// The result for one resource.
pub fn outcome(change: &Change, outcome: &Outcome) -> Vec<Line> {
    [status(change, outcome), guest_commands(outcome)].concat()
}

fn status(change: &Change, outcome: &Outcome) -> Vec<Line> {
    let (tone, symbol) = mark(outcome.status);
    let heading = diff::heading(tone, symbol, change).add(tone, format!("  {}", outcome.status.label()));
    let stopped = match (outcome.left_stopped, outcome.status) {
        (false, _) => "",
        (true, Status::Unknown) => " · MAY BE LEFT STOPPED",
        (true, _) => " · LEFT STOPPED",
    };
    let downtime =
        outcome.downtime_seconds.map(|it| format!("down {}", words::duration(Duration::from_secs(it))));
    let new = if outcome.launched.is_some() { "" } else { "new IP " };
    let address = outcome.new_public_ip.as_ref().map(|address| format!("{new}{address}"));
    let heading = heading.detail(outcome.launched.as_ref()).add(Tone::Bad, stopped);
    let mut lines = vec![heading.detail(downtime).detail(address)];
    lines.extend(outcome.message.iter().map(|message| Line::indent(4).plain(message)));
    let state = Field::Stack(StackField::State);
    let values: Vec<_> = match outcome.now.get(&state) {
        Some(Value::Absent) => vec!["the stack does not exist".to_owned()],
        // `READY` stands for several statuses, and the message has the real one.
        _ => (outcome.now.iter())
            .filter(|(field, value)| **field != state || value.text() != Some(Stack::READY))
            .map(|(field, value)| format!("{field} {}", field.show(value)))
            .collect(),
    };
    if outcome.status != Status::Applied && !values.is_empty() {
        lines.push(Line::indent(4).dim("now: ").plain(values.join(", ")));
    }
    let snapshot = |it: &TakenSnapshot| {
        Line::indent(4).dim("snapshot ").plain(&it.snapshot_id).dim(format!(" of {}", it.device_name))
    };
    lines.extend(outcome.volumes.snapshots.iter().map(snapshot));
    lines.extend(outcome.findings.iter().flat_map(|finding| diff::finding(finding, Detail::Full)));
    lines.extend(outcome.hint.iter().map(|hint| diff::remedy_line(Tone::Accent, hint)));
    lines
}

fn guest_commands(outcome: &Outcome) -> Vec<Line> {
    let mut lines = Vec::new();
    if !outcome.volumes.guest_commands.is_empty() {
        lines.push(diff::remedy_line(Tone::Accent, &"to use the new room, run this in the instance:".into()));
        let tone = |command: &str| if command.starts_with('#') { Tone::Dim } else { Tone::Plain };
        lines.extend(outcome.volumes.guest_commands.iter().map(|it| Line::indent(4).add(tone(it), it)));
    }
    lines
}

/// One change with its steps. `working` is the symbol for the step under way, if the run is live.
pub fn progress(change: &Change, log: &ChangeLog, working: Option<&str>, now: Timestamp) -> Vec<Line> {
    let mut lines = match (&log.outcome, working) {
        (Some(ended), _) => status(change, ended),
        (None, _) if log.steps.is_empty() => {
            let word = if working.is_some() { "  waiting" } else { "  not started" };
            let heading = Line::of(Tone::Dim, "· ").join(diff::title(change)).dim(word);
            let reason = log.waiting.iter().map(|reason| Line::indent(4).add(Tone::Warn, reason));
            return std::iter::once(heading).chain(reason).collect();
        }
        (None, Some(symbol)) => {
            let word = if log.rolling_back { "  rolling back" } else { "" };
            vec![Line::of(Tone::Accent, format!("{symbol} ")).join(diff::title(change)).add(Tone::Warn, word)]
        }
        (None, None) => {
            let word =
                if log.is_down(change) { "  unfinished · MAY BE LEFT STOPPED" } else { "  unfinished" };
            vec![diff::heading(Tone::Bad, "?", change).add(Tone::Bad, word)]
        }
    };
    let last = log.steps.len().saturating_sub(1);
    let live = |index| working.filter(|_| index == last && log.outcome.is_none());
    let notes = |from: usize, to: usize| {
        let latest = log.notes.get(from.max(to.saturating_sub(NOTES_SHOWN))..to).unwrap_or_default();
        latest.iter().map(|note| Line::indent(6).dim(note))
    };
    for (index, record) in log.steps.iter().enumerate() {
        lines.push(step(record, live(index), now));
        // A hook's output stays with its step, since nothing else keeps it.
        if record.action.is_hook() || (index == last && log.outcome.is_none()) {
            lines.extend(notes(
                record.first_note,
                log.steps.get(index + 1).map_or(log.notes.len(), |it| it.first_note),
            ));
        }
    }
    if log.outcome.is_none() {
        lines.extend(log.waiting.as_ref().map(|reason| Line::indent(6).add(Tone::Warn, reason)));
        let begun = |action: &_| log.steps.iter().any(|record| record.action == *action);
        let to_come = change.remaining_steps().filter(|step| !log.rolling_back && !begun(&step.action));
        lines.extend(to_come.map(|step| Line::of(Tone::Dim, format!("    · {}", step.action))));
    }
    lines.extend(log.outcome.iter().flat_map(guest_commands));
    lines
}

fn step(record: &StepRecord, working: Option<&str>, now: Timestamp) -> Line {
    let (tone, symbol) = match (&record.state, working) {
        (StepState::Settled, _) => (Tone::Good, "✓"),
        (StepState::Failed(_), _) => (Tone::Bad, "✗"),
        (StepState::Begun, Some(symbol)) => (Tone::Accent, symbol),
        (StepState::Begun, None) => (Tone::Warn, "?"),
    };
    let direction = if record.in_rollback { "back: " } else { "" };
    let line = Line::of(tone, format!("    {symbol} ")).hang().add(Tone::Warn, direction);
    let mut line = line.plain(record.action.to_string());
    let took = record.ended.or(working.map(|_| now)).map(|end| end.duration_since(record.began));
    if let Some(took) = took.filter(|took| took.as_secs() > 0) {
        line = line.dim(format!("  {}", words::duration(took.unsigned_abs())));
    }
    match &record.state {
        StepState::Failed(cause) => line.dim(format!("  {cause}")),
        StepState::Begun | StepState::Settled => line,
    }
}

/// How many resources ended each way.
pub fn tally<'a>(outcomes: impl Iterator<Item = &'a Outcome>) -> Line {
    let mut statuses: Vec<_> = outcomes.map(|outcome| outcome.status).collect();
    statuses.sort();
    statuses.chunk_by(|a, b| a == b).enumerate().fold(Line::default(), |line, (index, same)| {
        line.plain(if index > 0 { ", " } else { "" })
            .add(mark(same[0]).0, format!("{} {}", same.len(), same[0].label()))
    })
}

/// The warning about a run that did not finish.
pub fn unfinished(run: &RunSummary, current_region: &str) -> Error {
    let verb = if run.holder.is_some() { Suggestion::TakeOver } else { Suggestion::Resume };
    let mut resume = verb(run.id.clone());
    if let Some(region) = run.regions.first().filter(|_| run.regions.iter().all(|it| it != current_region)) {
        resume = Suggestion::InRegion(resume.into(), region.clone());
    }
    let message = format!("run {} from {} did not finish", run.id, words::time(run.started));
    let silent = run.holder.iter().map(|holder| format!("; {holder} has gone silent"));
    let error =
        Error::failed(ErrorCode::UnfinishedRun, message).cause(silent.fold(impact(run), |all, it| all + &it));
    error.hint(remedy![resume, " shows what remains"])
}

/// The warning about a run that another process holds, whether running or suspended.
pub fn held(run: &RunSummary, holder: &Holder) -> Error {
    let id = &run.id;
    if holder.suspended {
        let error = Error::refused(ErrorCode::Busy, format!("run {id} is held up in {holder}"));
        return error.cause(impact(run)).hint(holder.remedy(id));
    }
    Error::refused(ErrorCode::Busy, format!("run {id} is still running in another process"))
        .cause(format!("{holder} is working on: {}", run.what))
        .hint(remedy![Suggestion::History(id.clone()), " shows how far it has got"])
}

/// What to know before taking a run from a holder on another machine.
pub fn to_take_over(run: &RunSummary, now: Timestamp) -> Vec<String> {
    let Some(Remote { operator, since, heard }) = run.holder.as_ref().and_then(|it| it.remote.as_deref())
    else {
        return Vec::new();
    };
    let mut sentences = vec![
        format!("Run {} ({}) has been held by {operator} since {}.", run.id, run.what, words::time(*since)),
        format!("It was last heard from {}, at {}.", words::ago(*heard, now), heard.strftime("%T UTC")),
    ];
    sentences
        .extend(Some(impact(run)).filter(|it| *it != run.what).map(|it| format!("If it has died: {it}.")));
    sentences
}

fn impact(run: &RunSummary) -> String {
    let down: Vec<_> = run.down.iter().map(|instance| instance.title.as_str()).collect();
    let stopped = (!down.is_empty()).then(|| format!("it may have left {} stopped", down.join(", ")));
    let owed = run.still_to_do.iter().map(|it| format!("still to do for {it}"));
    stopped
        .into_iter()
        .chain(owed)
        .reduce(|all, next| format!("{all}; {next}"))
        .unwrap_or_else(|| run.what.clone())
}

/// The error for when refit exits in the middle of a run.
pub fn cut_short(run: &Run) -> Error {
    let down: Vec<_> = run.down().map(Change::title).collect();
    let cause = match down.is_empty() {
        true => "no instance is waiting to be started again".to_owned(),
        false => format!("DOWN: {}", down.join(", ")),
    };
    let cause = run.still_to_do().iter().fold(cause, |cause, it| format!("{cause}; still to do for {it}"));
    if run.id.is_empty() {
        return Error::failed(ErrorCode::Interrupted, "interrupted before a run was recorded").cause(cause);
    }
    Error::failed(ErrorCode::Interrupted, format!("run {} was cut short", run.id))
        .cause(cause)
        .hint(remedy!["run ", Suggestion::Resume(run.id.clone())])
}
