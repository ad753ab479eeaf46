//! The record of a run, as the history shows it.

use jiff::Timestamp;

use super::{
    Detail, Line, Tone,
    diff::{self, Layout, NAMES_WIDTH},
    group::{Names, group_by},
    outcomes, run as run_lines, stack, words,
};
use crate::model::{Act, Change, Run};

/// Who, when and where, then each change's diff and steps. A long run leads with what needs attention.
pub fn lines(run: &Run, layout: Layout, now: Timestamp) -> Vec<Line> {
    let (mut blocks, mut changes, mut quiet) = (vec![facts(run)], Vec::from_iter(run.changes()), Vec::new());
    if changes.len() > outcomes::MAX_SHOWN_IN_FULL {
        (changes, quiet) = outcomes::by_attention(run);
        if layout != Layout::Grouped {
            changes.append(&mut quiet);
        }
    }
    for (change, log) in changes {
        let mut block = run_lines::progress(change, log, run.live.then_some("…"), now);
        block.splice(1..1, edits(change));
        blocks.push(block);
    }
    let names = Names::new(run.plan.changes.iter().map(Change::label), NAMES_WIDTH, usize::MAX);
    for alike in group_by(quiet.into_iter(), |(it, _)| Vec::from_iter(edits(it).map(|line| line.text()))) {
        let mut block = outcomes::quiet(&alike, run.live, &names).concat();
        block.extend(edits(alike[0].0));
        blocks.push(block);
    }
    blocks.join(&Line::default())
}

fn facts(run: &Run) -> Vec<Line> {
    let fact = |label: &str, value: &str| Line::of(Tone::Dim, format!("{label:<6}")).hang().plain(value);
    let act =
        |it: &Act| fact("", &format!("{} by {}", it.kind, it.by)).dim(format!(" · {}", words::time(it.at)));
    let mut lines = vec![
        Line::of(Tone::Strong, format!("run {}  ", run.id)).join(run_lines::state(run.state())),
        fact("what", &run.plan.summary()),
        fact("when", &words::time(run.started)),
        fact("who", &run.who),
    ];
    lines.extend(run.acts.iter().map(act));
    let endpoint = if run.endpoint.is_empty() { String::new() } else { format!(" · {}", run.endpoint) };
    lines.push(fact("where", &format!("{} · {}{endpoint}", run.plan.scope.account, run.plan.region_names())));
    if run.plan.changes.len() > outcomes::MAX_SHOWN_IN_FULL && run.outcomes().next().is_some() {
        lines.push(fact("ended", "").join(run_lines::tally(run.outcomes())));
    }
    lines
}

fn edits(change: &Change) -> impl Iterator<Item = Line> {
    let of_stack = change.stack.iter().flat_map(|plan| stack::changes::plan(plan, Detail::Brief));
    diff::fields(change).into_iter().chain(of_stack)
}
