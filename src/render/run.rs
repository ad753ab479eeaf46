//! A run as lines: its progress while it lasts, and its record afterwards.

use std::time::Duration;

use jiff::Timestamp;

use super::{
    Line, Tone,
    diff::{self, Detail},
    words,
};
use crate::kinds::stack::{Stack, StackField};
use crate::model::{
    Change, ChangeLog, Error, ErrorCode, Field, Holder, Outcome, Run, RunState, RunSummary, Status,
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

fn mark(status: Status) -> (Tone, &'static str) {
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
    let (tone, symbol) = mark(outcome.status);
    let heading = Line::of(tone, format!("{symbol} ")).hang().join(diff::title(change));
    let mut heading = heading.add(tone, format!("  {}", outcome.status.label()));
    if let Some(id) = &outcome.launched {
        heading = heading.add(Tone::Dim, " · ").plain(id);
    }
    if outcome.left_stopped {
        heading = heading.add(
            Tone::Bad,
            if outcome.status == Status::Unknown { " · MAY BE LEFT STOPPED" } else { " · LEFT STOPPED" },
        );
    }
    if let Some(seconds) = outcome.downtime_seconds {
        heading = heading
            .add(Tone::Dim, " · ")
            .plain(format!("down {}", words::duration(Duration::from_secs(seconds))));
    }
    if let Some(address) = &outcome.new_public_ip {
        heading = heading.add(Tone::Dim, " · ").plain(if outcome.launched.is_some() {
            address.clone()
        } else {
            format!("new IP {address}")
        });
    }
    let indented = |tone, text: &str| Line::of(Tone::Plain, "    ").hang().add(tone, text);
    let mut lines = vec![heading];
    lines.extend(outcome.message.as_deref().map(|message| indented(Tone::Plain, message)));
    let state = Field::Stack(StackField::State);
    let values: Vec<_> = match outcome.now.get(&state) {
        Some(Value::Absent) => vec!["the stack does not exist".to_owned()],
        // `READY` stands for several statuses, and the message has the real one.
        _ => (outcome.now.iter())
            .filter(|(field, value)| **field != state || value.text() != Some(Stack::READY))
            .map(|(field, value)| format!("{field} {value}"))
            .collect(),
    };
    if outcome.status != Status::Applied && !values.is_empty() {
        lines.push(indented(Tone::Dim, "now: ").plain(values.join(", ")));
    }
    lines.extend(outcome.findings.iter().flat_map(|finding| diff::finding(finding, Detail::Full)));
    lines.extend(
        outcome
            .hint
            .as_ref()
            .map(|hint| Line::of(Tone::Accent, "    ↳ ").hang().add(Tone::Accent, hint.to_string())),
    );
    lines
}

/// One change with its steps. `working` is the symbol for the step under way, if the run is live.
pub fn progress(change: &Change, log: &ChangeLog, working: Option<&str>, now: Timestamp) -> Vec<Line> {
    let mut lines = match (&log.outcome, working) {
        (Some(ended), _) => outcome(change, ended),
        (None, _) if log.steps.is_empty() => {
            let word = if working.is_some() { "  waiting" } else { "  not started" };
            let heading = Line::of(Tone::Dim, "· ").join(diff::title(change)).add(Tone::Dim, word);
            let reason =
                log.waiting.iter().map(|reason| Line::of(Tone::Plain, "    ").hang().add(Tone::Warn, reason));
            return std::iter::once(heading).chain(reason).collect();
        }
        (None, Some(symbol)) => {
            let word = if log.rolling_back { "  rolling back" } else { "" };
            vec![Line::of(Tone::Accent, format!("{symbol} ")).join(diff::title(change)).add(Tone::Warn, word)]
        }
        (None, None) => {
            let word =
                if log.is_down(change) { "  unfinished · MAY BE LEFT STOPPED" } else { "  unfinished" };
            vec![Line::of(Tone::Bad, "? ").hang().join(diff::title(change)).add(Tone::Bad, word)]
        }
    };
    let last = log.steps.len().saturating_sub(1);
    let live = |index| working.filter(|_| index == last && log.outcome.is_none());
    lines.extend(log.steps.iter().enumerate().map(|(index, record)| step(record, live(index), now)));
    if log.outcome.is_none() {
        let latest = &log.notes[log.notes.len().saturating_sub(NOTES_SHOWN)..];
        lines.extend(latest.iter().map(|note| Line::of(Tone::Plain, "      ").hang().add(Tone::Dim, note)));
        lines.extend(
            log.waiting.as_ref().map(|reason| Line::of(Tone::Plain, "      ").hang().add(Tone::Warn, reason)),
        );
        let begun = |action: &_| log.steps.iter().any(|record| record.action == *action);
        let to_come = change.remaining_steps().filter(|step| !log.rolling_back && !begun(&step.action));
        lines.extend(to_come.map(|step| Line::of(Tone::Dim, format!("    · {}", step.action))));
    }
    lines
}

fn step(record: &StepRecord, working: Option<&str>, now: Timestamp) -> Line {
    let (tone, symbol) = match (&record.state, working) {
        (StepState::Settled, _) => (Tone::Good, "✓"),
        (StepState::Failed(_), _) => (Tone::Bad, "✗"),
        (StepState::Begun, Some(symbol)) => (Tone::Accent, symbol),
        (StepState::Begun, None) => (Tone::Warn, "?"),
    };
    let line = Line::of(tone, format!("    {symbol} "))
        .hang()
        .add(Tone::Warn, if record.in_rollback { "back: " } else { "" });
    let line = line.plain(record.action.to_string());
    let took = record
        .ended
        .or(working.map(|_| now))
        .map(|end| end.duration_since(record.began))
        .filter(|took| took.as_secs() > 0);
    let line = line.add(
        Tone::Dim,
        took.map(|took| format!("  {}", words::duration(took.unsigned_abs()))).unwrap_or_default(),
    );
    match &record.state {
        StepState::Failed(cause) => line.add(Tone::Dim, format!("  {cause}")),
        StepState::Begun | StepState::Settled => line,
    }
}

/// Who, when and where, then each change's diff and steps.
pub fn record(run: &Run, now: Timestamp) -> Vec<Line> {
    let fact = |label: &str, value: &str| Line::of(Tone::Dim, format!("{label:<6}")).hang().plain(value);
    let scope = &run.plan.scope;
    let endpoint = if run.endpoint.is_empty() { String::new() } else { format!(" · {}", run.endpoint) };
    let mut lines = vec![
        Line::of(Tone::Strong, format!("run {}  ", run.id)).join(state(run.state())),
        fact("what", &run.plan.summary()),
        fact("when", &words::time(run.started)),
        fact("who", &run.who),
        fact("where", &format!("{} · {}{endpoint}", scope.account, run.plan.region_names())),
    ];
    for (change, log) in run.changes() {
        let mut told = progress(change, log, run.live.then_some("…"), now);
        let inside = change.stack.iter().flat_map(|plan| super::stack::changes::plan(plan, Detail::Brief));
        told.splice(1..1, diff::fields(change).into_iter().chain(inside));
        lines.push(Line::default());
        lines.extend(told);
    }
    lines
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

/// The announcement of a run that did not finish.
pub fn unfinished(run: &RunSummary, current_region: &str) -> Error {
    let resume = Suggestion::Resume(run.id.clone());
    let resume =
        match run.regions.first().filter(|_| run.regions.iter().all(|region| region != current_region)) {
            Some(region) => Suggestion::InRegion(resume.into(), region.clone()),
            None => resume,
        };
    Error::failed(
        ErrorCode::UnfinishedRun,
        format!("run {} from {} did not finish", run.id, words::time(run.started)),
    )
    .cause(at_stake(run))
    .hint(remedy![resume, " shows what remains"])
}

/// The announcement of a run that a process is working on, or would be if it were not suspended.
pub fn held(run: &RunSummary, holder: Holder) -> Error {
    let id = &run.id;
    if holder.suspended {
        let error = Error::refused(ErrorCode::Busy, format!("run {id} is held up in {holder}"));
        return error.cause(at_stake(run)).hint(holder.remedy());
    }
    Error::refused(ErrorCode::Busy, format!("run {id} is still running in another process"))
        .cause(format!("{holder} is working on: {}", run.what))
        .hint(remedy![Suggestion::History(id.clone()), " shows how far it has got"])
}

fn at_stake(run: &RunSummary) -> String {
    let down: Vec<_> = run.down.iter().map(|instance| instance.title.as_str()).collect();
    if down.is_empty() { run.what.clone() } else { format!("it may have left {} stopped", down.join(", ")) }
}

/// What to say when refit exits in the middle of a run.
pub fn cut_short(run: &Run) -> Error {
    let down: Vec<_> = run.down().map(Change::title).collect();
    let cause = if down.is_empty() {
        "no instance is waiting to be started again".to_owned()
    } else {
        format!("DOWN: {}", down.join(", "))
    };
    if run.id.is_empty() {
        return Error::failed(ErrorCode::Interrupted, "interrupted before a run was recorded").cause(cause);
    }
    Error::failed(ErrorCode::Interrupted, format!("run {} was cut short", run.id))
        .cause(cause)
        .hint(remedy!["run ", Suggestion::Resume(run.id.clone())])
}
