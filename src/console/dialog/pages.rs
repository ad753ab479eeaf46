//! What each page of text says.

use std::path::PathBuf;

use jiff::Timestamp;

use super::{Intent, pager::Pager};
use crate::{
    console::{
        keymap::{Binding, COMMANDS, Command, Place},
        message::Work,
        pane,
        widget::{hint, trouble},
    },
    model::{ApiCall, Known, Read, Resource},
    render::{self, Line, Tone},
};

const READING_WIDTH: usize = 100;
const HELP_COLUMN: usize = 62;
const ERRORS_SHOWN: usize = 8;

const FILTER_HELP: [(&str, &str); 9] = [
    ("web", "the start of a name, id, type, address or tag value; failing that, loosely. web|api for either"),
    ("state:running", "state:stopped,stopping for either"),
    ("type:t3", "type:t3.large for one type, type:.large for one size"),
    ("tag:Env=prod", "tag:Env for any value, =prod,dev for either, =prod* for a prefix"),
    ("zone:1a", "also name:, id:, ip:, region: and account:"),
    ("is:unprotected", "also protected, stop-protected, failing, scheduled, public, spot, marked, staged"),
    ("!tag:Owner", "! turns any word round"),
    ("\"tag:Team=a b\"", "quotes keep a space"),
    ("web state:run", "every word must hold"),
];

const SIGN_HELP: [(&str, &str); 4] = [
    ("●", "marked: commands go to all marked rows, hidden ones too"),
    ("~", "has staged changes; nothing is sent until you review and apply"),
    ("✗", "blocked, or failing"),
    ("!", "a risk, which needs your consent; or a scheduled event"),
];

/// The keys of `place` come first.
pub fn help(place: Place) -> Pager {
    let pager = Pager::new("Help", move |behind, width| {
        let keys = behind.scene.keys;
        let mut groups: Vec<_> = COMMANDS.chunk_by(|a, b| a.group == b.group).collect();
        groups.sort_by_key(|group| !group.iter().all(|binding| binding.places == [place]));
        let of_group = |group: &[Binding]| {
            section(group[0].group, group.iter().map(|it| (keys.labels(it.command), it.help)))
        };
        let mut sections: Vec<_> = groups.into_iter().map(of_group).collect();
        sections.extend([section("Filters", FILTER_HELP), section("Signs", SIGN_HELP)]);
        let (review, apply) = (keys.label(Command::Review), keys.label(Command::Apply));
        let rule = Line::of(
            Tone::Plain,
            format!("Keys only stage changes. Nothing is sent until {review}, then {apply}."),
        );
        [rule].into_iter().chain(in_columns(&sections, width)).collect()
    });
    pager.snug(2 * HELP_COLUMN + 8)
}

fn section<K: AsRef<str>>(title: &str, entries: impl IntoIterator<Item = (K, &'static str)>) -> Vec<Line> {
    let entries: Vec<_> = entries
        .into_iter()
        .map(|(key, does)| (Line::of(Tone::Accent, format!("  {}", key.as_ref())), does))
        .collect();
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

pub fn details(resource: &Resource) -> Pager {
    let key = resource.key().clone();
    let pager = Pager::new(resource.label(), move |behind, _| {
        match behind.scene.lookup.resource(&key).value().flatten() {
            Some(resource) => pane::details::lines(resource, behind.scene),
            None => vec![Line::of(Tone::Warn, format!("This {} is gone.", key.kind.noun()))],
        }
    });
    pager.snug(READING_WIDTH).of_row(resource.key().clone())
}

pub fn run(id: String) -> Pager {
    Pager::new("Run", move |behind, _| {
        let run = behind.panes.history.runs().iter().find(|run| run.id == id);
        run.map(|run| render::run::record(run, behind.scene.now)).unwrap_or_default()
    })
}

pub fn console_output(resource: &Resource) -> Pager {
    let read = Read::ConsoleOutput(resource.key().clone());
    let refresh = Intent::Reread(read.clone());
    let pager = Pager::new(format!("Console output of {}", resource.label()), move |behind, _| match behind
        .scene
        .lookup
        .text(read.clone())
    {
        Known::Unread => vec![Line::of(Tone::Dim, "Reading…")],
        Known::Failed(fault) => trouble(
            &fault.problem("read the console output"),
            &[hint(behind.scene.keys, Command::Refresh, "try again")],
        ),
        Known::Is(None) => vec![Line::of(
            Tone::Plain,
            "There is no output yet. It can take a few minutes to appear after a start.",
        )],
        Known::Is(Some(text)) => {
            text.lines().map(|line| Line::of(Tone::Plain, line.trim_end().replace('\t', "    "))).collect()
        }
    });
    pager.refreshed_by(refresh).at_its_end()
}

/// `errors` are those that the console has shown, oldest first.
pub fn calls(errors: Vec<(Timestamp, String)>, log: PathBuf) -> Pager {
    let clock = |at: Timestamp| Line::of(Tone::Dim, at.strftime("%H:%M:%S ").to_string());
    let call = move |call: &ApiCall, roomy: bool| {
        let (tone, sign) = if call.error.is_some() { (Tone::Bad, "✗ ") } else { (Tone::Plain, "  ") };
        let (line, id) =
            (clock(call.at).add(tone, sign).hang(), call.request_id.as_deref().unwrap_or("no request id"));
        match roomy {
            true => line
                .add(tone, call.action)
                .pad_to(54)
                .add(Tone::Dim, format!(" {:>5} ms  {id}", call.took.as_millis())),
            false => line
                .add(tone, call.action.rsplit(':').next().unwrap_or_default())
                .pad_to(38)
                .add(Tone::Dim, format!(" {id}")),
        }
    };
    let pager = Pager::new("Errors and API calls, newest first (UTC)", move |behind, width| {
        let failed = behind.calls.iter().filter_map(|it| {
            let id = it.request_id.as_ref().map(|id| format!(" (request {id})")).unwrap_or_default();
            Some((it.at, format!("{}: {}{id}", it.action, it.error.as_ref()?)))
        });
        let mut errors: Vec<_> = errors.iter().cloned().chain(failed).collect();
        errors.sort_by_key(|(at, _)| std::cmp::Reverse(*at));
        let mut lines = vec![Line::of(Tone::Strong, "Errors")];
        lines.extend(errors.is_empty().then(|| Line::of(Tone::Dim, "none")));
        lines.extend(
            errors
                .iter()
                .take(ERRORS_SHOWN)
                .map(|(at, text)| clock(*at).add(Tone::Bad, "✗ ").hang().plain(text)),
        );
        lines.extend([
            Line::default(),
            Line::of(Tone::Strong, "Calls").add(Tone::Dim, format!("  all are in {}", log.display())),
        ]);
        lines.extend(behind.calls.iter().rev().map(|it| call(it, width > READING_WIDTH)));
        lines
    });
    pager.polling(Intent::Work(Work::Calls))
}
