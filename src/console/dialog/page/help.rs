//! The help: every bound key, the filter language, and the signs in the lists.

use super::Page;
use crate::console::{
    keymap::{Binding, COMMANDS, Command, Mode},
    widget::hint_line,
};
use crate::render::{Line, Tone};

const HELP_COLUMN: usize = 62;

/// They lead, since a small window shows only the first section.
const MAIN_JOBS: [&[(Command, &str)]; 2] = [
    &[
        (Command::Filter, "find"),
        (Command::Audits, "audit"),
        (Command::Mark, "mark"),
        (Command::ShowAdvice, "advice on cost"),
    ],
    &[
        (Command::Resize, "resize"),
        (Command::EditTags, "tag"),
        (Command::Protect, "protect"),
        (Command::Review, "review"),
        (Command::Undo, "undo"),
    ],
];

const FILTER_HELP: [(&str, &str); 10] = [
    ("web", "the start of a name, id, type, address or tag value; failing that, loosely. web|api for either"),
    ("state:running", "state:stopped,stopping for either"),
    ("type:t3", "type:t3.large for one type, type:.large for one size"),
    ("tag:Env=prod", "tag:Env for any value, =prod,dev for either, =prod* for a prefix"),
    ("zone:1a", "also name:, id:, ip:, region: and account:"),
    ("is:unprotected", "also protected, stop-protected, failing, scheduled, public, spot, marked, staged"),
    ("monthly>150", "also cpu<5; and imds:v1, drift:drifted, generation:previous"),
    ("!tag:Owner", "! negates any word"),
    ("\"tag:Team=a b\"", "quotes keep a space"),
    ("web state:run", "every word must hold, unless `or` joins two"),
];

const SIGN_HELP: [(&str, &str); 4] = [
    ("●", "marked: commands go to all marked rows, hidden ones too"),
    ("~", "has staged changes; nothing is sent until you review and apply"),
    ("✗", "blocked, or failing"),
    ("!", "a risk, which needs your consent; or a scheduled event"),
];

/// The keys of `mode` come first.
pub fn help(mode: Mode) -> Page {
    let page = Page::new("Help", move |app, width| {
        let keys = app.scene.keys;
        let mut groups: Vec<_> = COMMANDS.chunk_by(|a, b| a.group == b.group).collect();
        groups.sort_by_key(|group| !group.iter().all(|binding| binding.modes == [mode]));
        let of_group = |group: &[Binding]| {
            section(group[0].group, group.iter().map(|it| (keys.labels(it.command), it.help)))
        };
        let mut sections: Vec<_> = groups.into_iter().map(of_group).collect();
        sections.extend([section("Filters", FILTER_HELP), section("Signs", SIGN_HELP)]);
        let (review, apply) = (keys.label(Command::Review), keys.label(Command::Apply));
        let rule = format!("Keys only stage changes. Nothing is sent until {review}, then {apply}.");
        let jobs = MAIN_JOBS.map(|jobs| {
            let hints: Vec<_> = jobs.iter().map(|(command, does)| keys.hint(*command, does)).collect();
            hint_line(&hints, usize::MAX)
        });
        [Line::of(Tone::Plain, rule)].into_iter().chain(jobs).chain(in_columns(&sections, width)).collect()
    });
    Page { width: Some(2 * HELP_COLUMN + 8), ..page }
}

fn section<K: AsRef<str>>(title: &str, entries: impl IntoIterator<Item = (K, &'static str)>) -> Vec<Line> {
    let indented = |key: K| Line::of(Tone::Accent, format!("  {}", key.as_ref()));
    let entries: Vec<_> = entries.into_iter().map(|(key, does)| (indented(key), does)).collect();
    let widest = entries.iter().map(|(key, _)| key.width()).max().unwrap_or(0).max(7);
    let entries = entries.into_iter().map(|(key, does)| key.pad_to(widest + 2).hang().plain(does));
    [Line::default(), Line::of(Tone::Strong, title)].into_iter().chain(entries).collect()
}

/// Side by side if there is room, each section going to the shorter column.
fn in_columns(sections: &[Vec<Line>], width: usize) -> Vec<Line> {
    if width < 2 * HELP_COLUMN {
        return sections.concat();
    }
    let (mut left, mut right) = (Vec::new(), Vec::new());
    for section in sections {
        let shorter = if left.len() <= right.len() { &mut left } else { &mut right };
        shorter.extend(section.iter().flat_map(|line| line.wrapped(width / 2 - 1)));
    }
    left.resize(left.len().max(right.len()), Line::default());
    right.resize(left.len(), Line::default());
    left.into_iter().zip(right).map(|(left, right)| left.pad_to(width / 2 + 1).join(right)).collect()
}
