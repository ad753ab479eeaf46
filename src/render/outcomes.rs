//! The results of a run. Those of a long one are grouped, and what went wrong comes first.

use std::time::Duration;

use super::{
    Line, Tone,
    group::{Name, Names, group_by},
    run, words,
};
use crate::model::{Change, ChangeLog, Outcome, Run, Status};

/// A run of more changes than this is a long one.
pub const MAX_SHOWN_IN_FULL: usize = 3;

/// Whether it is neither what was asked for, nor simply left alone.
pub fn went_wrong(change: &Change, outcome: &Outcome) -> bool {
    let left_alone = outcome.status == Status::Skipped && !outcome.left_stopped;
    !outcome.is_as_planned(change) && !left_alone
}

type Logged<'a> = (&'a Change, &'a ChangeLog);

/// The changes to show in full, which are those in flight and then those that went wrong, and the quiet rest.
pub fn by_attention(run: &Run) -> (Vec<Logged<'_>>, Vec<Logged<'_>>) {
    let (mut in_flight, mut wrong, mut quiet) = (Vec::new(), Vec::new(), Vec::new());
    for (change, log) in run.changes() {
        match &log.outcome {
            None if !log.steps.is_empty() || log.waiting.is_some() => in_flight.push((change, log)),
            Some(outcome) if went_wrong(change, outcome) => wrong.push((change, log)),
            _ => quiet.push((change, log)),
        }
    }
    ([in_flight, wrong].concat(), quiet)
}

/// Of quiet changes, those that have ended, and those that have not begun.
pub fn quiet(changes: &[Logged<'_>], is_running: bool, names: &Names) -> [Vec<Line>; 2] {
    let ended = changes.iter().filter_map(|(change, log)| Some((*change, log.outcome.as_ref()?)));
    let not_begun = changes.iter().filter(|(_, log)| log.outcome.is_none()).map(|(change, _)| *change);
    [grouped(&Vec::from_iter(ended), names), waiting(&Vec::from_iter(not_begun), is_running, names)]
}

/// Results that differ only in their downtime are shown once, with their names.
pub fn grouped(ended: &[(&Change, &Outcome)], names: &Names) -> Vec<Line> {
    let mut groups = group_by(ended.iter().copied(), |&(change, outcome)| {
        let details: Vec<_> = run::outcome(change, outcome).iter().skip(1).map(Line::text).collect();
        // The heading tells these, and each is about one resource.
        let is_apart = outcome.left_stopped || outcome.launched.is_some() || outcome.new_public_ip.is_some();
        (change.key.kind.noun(), outcome.status.label(), details, is_apart.then_some(&change.key))
    });
    groups.sort_by_key(|members| (!went_wrong(members[0].0, members[0].1), members[0].1.status));
    groups.iter().flat_map(|members| group(members, names)).collect()
}

fn group(members: &[(&Change, &Outcome)], names: &Names) -> Vec<Line> {
    let (first, outcome) = members[0];
    let mut lines = run::outcome(first, outcome);
    if members.len() > 1 {
        let (tone, symbol) = run::mark(outcome.status);
        let heading = Line::of(tone, format!("{symbol} "))
            .add(Tone::Strong, words::count(members.len(), first.key.kind.noun()))
            .add(tone, format!("  {}", outcome.status.label()));
        let listed = list(members.iter().map(|(change, _)| *change), names);
        lines.splice(..1, [heading.detail(downtime(members))].into_iter().chain(listed));
    }
    lines
}

fn downtime(members: &[(&Change, &Outcome)]) -> Option<String> {
    let seconds = || members.iter().filter_map(|(_, outcome)| outcome.downtime_seconds);
    let [least, most] =
        [seconds().min()?, seconds().max()?].map(|it| words::duration(Duration::from_secs(it)));
    let some =
        if seconds().count() < members.len() { format!("{} ", seconds().count()) } else { String::new() };
    Some(if least == most {
        format!("{some}down {most} each")
    } else {
        format!("{some}down {least} to {most}")
    })
}

/// The changes that have not begun, in the order in which they will.
fn waiting(changes: &[&Change], is_live: bool, names: &Names) -> Vec<Line> {
    if changes.is_empty() {
        return Vec::new();
    }
    let word = if is_live { "waiting" } else { "not started" };
    let heading = Line::of(Tone::Dim, format!("· {} {word}", changes.len()));
    [heading].into_iter().chain(list(changes.iter().copied(), names)).collect()
}

fn list<'a>(changes: impl Iterator<Item = &'a Change>, names: &Names) -> Vec<Line> {
    let listed: Vec<_> = changes.map(|change| Name::of(change, false)).collect();
    names.list(Line::indent(2), 2, listed.iter())
}
