//! Who changed a resource.

use jiff::Timestamp;

use super::{Page, READING_WIDTH};
use crate::console::{
    dialog::{AppView, Intent},
    message::Work,
    widget::error_lines,
};
use crate::model::{NamedResource, Timeline, TimelineEntry};
use crate::render::{self, Line, Tone, words};

pub fn timeline(resource: NamedResource) -> Page {
    let title = format!("Who changed {}", render::timeline::title(&resource));
    let refresh = Some(Intent::Work(Work::Timeline(resource.clone())));
    let text = move |app: AppView<'_>, _| match &app.panes.history.timeline {
        Some(timeline) if timeline.resource == resource => lines(timeline, app.scene.now),
        _ => vec![Line::of(Tone::Dim, "Reading…")],
    };
    Page { refresh, width: Some(READING_WIDTH), ..Page::new(title, text) }
}

/// What is missing comes first, where it cannot scroll out of sight unseen.
fn lines(timeline: &Timeline, now: Timestamp) -> Vec<Line> {
    let mut lines = match timeline.trail.as_ref().map(|trail| &trail.error) {
        None => vec![Line::of(Tone::Accent, "Asking CloudTrail… So far these are only refit's own runs.")],
        Some(Some(error)) => error_lines(error, &[]),
        Some(None) => vec![Line::of(Tone::Dim, render::timeline::LAG)],
    };
    lines.extend(render::timeline::cut_short(timeline).map(|text| Line::of(Tone::Warn, format!("{text}."))));
    lines.extend(timeline.journal_errors.iter().flat_map(|error| error_lines(error, &[])));
    lines.push(Line::default());
    lines.extend(timeline.entries.iter().flat_map(|it| entry(it, &timeline.resource.key.scope.account, now)));
    if timeline.entries.is_empty() && timeline.trail.as_ref().is_some_and(|it| it.error.is_none()) {
        lines.push(Line::of(Tone::Plain, "Found no change."));
    }
    if timeline.has_more {
        lines.push(Line::of(
            Tone::Dim,
            "There are older changes, which `refit history --cloudtrail` can list.",
        ));
    }
    lines
}

fn entry(entry: &TimelineEntry, account: &str, now: Timestamp) -> Vec<Line> {
    let age = Line::of(Tone::Plain, words::ago(entry.at(), now)).pad_to(10).hang();
    let via = render::timeline::via(entry);
    let heading = age
        .join(render::timeline::who(entry, account).toned(Tone::Strong))
        .dim(if via.width() > 0 { " · " } else { "" });
    let mut lines = vec![
        heading.join(via).dim(format!(" · {}", words::time(entry.at()))),
        Line::indent(10).join(render::timeline::what(entry)),
    ];
    if let TimelineEntry::Run(part) = entry
        && !part.calls.is_empty()
    {
        let mut calls: Vec<_> = part.calls.iter().map(|call| call.action.as_str()).collect();
        calls.dedup();
        lines.push(Line::indent(10).dim(calls.join(", ")));
    }
    lines
}
