//! What each page of text says.

use std::path::PathBuf;

use jiff::Timestamp;

use super::{Intent, pager::Pager};
use crate::{
    console::{
        keymap::{COMMANDS, Command, Place},
        message::Work,
        pane,
        widget::{hint, trouble},
    },
    model::{ApiCall, Known, Read, Resource},
    render::{self, Line, Tone},
};

const READING_WIDTH: usize = 100;
const ERRORS_SHOWN: usize = 8;

const FILTER_HELP: [(&str, &str); 9] = [
    ("web", "a name, loosely; or the start of an id, type, address or tag value"),
    ("state:running", "state:stopped,stopping for either"),
    ("type:t3", "type:t3.large for one type, type:.large for one size"),
    ("tag:Env=prod", "tag:Env for any value, tag:Env=prod* for a prefix"),
    ("zone:1a", "also name:, id: and ip:"),
    ("is:unprotected", "also protected, stop-protected, failing, scheduled, public, spot, marked, staged"),
    ("!tag:Owner", "! turns any word round"),
    ("\"tag:Team=a b\"", "quotes keep a space"),
    ("web state:run", "every word must hold"),
];

const SIGN_HELP: [(&str, &str); 4] = [
    ("●", "marked: commands go to all marked rows, hidden ones too"),
    ("~", "has staged changes; nothing is sent until you review and apply"),
    ("✗", "blocked, or failing"),
    ("!", "a risk, which needs your consent"),
];

/// The keys of `place` come first.
pub fn help(place: Place) -> Pager {
    let pager = Pager::new("Help", move |behind| {
        let keys = behind.scene.keys;
        let entry = |key: &str, does: &str| {
            Line::of(Tone::Accent, format!("  {key}")).pad_to(19).plain(" ").hang().plain(does)
        };
        let mut groups: Vec<_> = COMMANDS.chunk_by(|a, b| a.group == b.group).collect();
        groups.sort_by_key(|group| !group.iter().all(|binding| binding.places == [place]));
        let mut sections: Vec<(&str, Vec<Line>)> = groups
            .into_iter()
            .map(|group| {
                (group[0].group, group.iter().map(|it| entry(&keys.labels(it.command), it.help)).collect())
            })
            .collect();
        sections.push(("Filters", FILTER_HELP.map(|(word, means)| entry(word, means)).into()));
        sections.push(("Signs", SIGN_HELP.map(|(sign, means)| entry(sign, means)).into()));
        let (review, apply) = (keys.label(Command::Review), keys.label(Command::Apply));
        let mut lines = vec![Line::of(
            Tone::Plain,
            format!("Keys only stage changes. Nothing is sent until {review}, then {apply}."),
        )];
        for (title, entries) in sections {
            lines.extend([Line::default(), Line::of(Tone::Strong, title)].into_iter().chain(entries));
        }
        lines
    });
    pager.snug(READING_WIDTH)
}

pub fn details(resource: &Resource) -> Pager {
    let key = resource.key().clone();
    let pager = Pager::new(resource.label(), move |behind| {
        match behind.scene.lookup.resource(&key).value().flatten() {
            Some(resource) => pane::details::lines(resource, behind.scene),
            None => vec![Line::of(Tone::Warn, format!("This {} is gone.", key.kind.noun()))],
        }
    });
    pager.snug(READING_WIDTH)
}

pub fn run(id: String) -> Pager {
    Pager::new("Run", move |behind| {
        let run = behind.panes.history.runs().iter().find(|run| run.id == id);
        run.map(|run| render::run::record(run, behind.scene.now)).unwrap_or_default()
    })
}

pub fn console_output(resource: &Resource) -> Pager {
    let read = Read::ConsoleOutput(resource.key().clone());
    let refresh = Intent::Reread(read.clone());
    let pager = Pager::new(format!("Console output of {}", resource.label()), move |behind| {
        match behind.scene.lookup.text(read.clone()) {
            Known::Unread => vec![Line::of(Tone::Dim, "Reading…")],
            Known::Failed(fault) => trouble(
                &fault.problem("read the console output"),
                &[hint(behind.scene.keys, Command::Refresh, "try again")],
            ),
            Known::Is(None) => vec![Line::of(
                Tone::Plain,
                "There is no output yet. It can take a few minutes to appear after a start.",
            )],
            Known::Is(Some(text)) => text
                .lines()
                .map(|line| Line::of(Tone::Plain, line.trim_end().replace('\t', "    ")))
                .collect(),
        }
    });
    pager.refreshed_by(refresh).at_its_end()
}

/// `errors` are those that the console has shown, oldest first.
pub fn calls(errors: Vec<(Timestamp, String)>, log: PathBuf) -> Pager {
    let clock = |at: Timestamp| Line::of(Tone::Dim, at.strftime("%H:%M:%S ").to_string());
    let call = move |call: &ApiCall| {
        let (tone, sign) = if call.error.is_some() { (Tone::Bad, "✗ ") } else { (Tone::Plain, "  ") };
        let line = clock(call.at).add(tone, sign).hang().add(tone, call.action).pad_to(48);
        line.add(
            Tone::Dim,
            format!(
                " {:>5} ms  {}",
                call.took.as_millis(),
                call.request_id.as_deref().unwrap_or("no request id")
            ),
        )
    };
    let pager = Pager::new("Errors and API calls, newest first (UTC)", move |behind| {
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
        lines.extend(behind.calls.iter().rev().map(call));
        lines
    });
    pager.polling(Intent::Work(Work::Calls))
}
