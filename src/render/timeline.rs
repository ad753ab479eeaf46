//! The entries of a resource's timeline, in words.

use super::{Line, Tone, run::mark, words};
use crate::model::{NamedResource, Timeline, TimelineEntry};

pub const LAG: &str = "CloudTrail keeps 90 days, and can take 15 minutes to show a call.";

/// Such as `web-1 (i-0a1b…) in eu-west-1`.
pub fn title(resource: &NamedResource) -> String {
    let NamedResource { key, .. } = resource;
    match (resource.label(), resource.handle()) {
        (label, handle) if label == handle => format!("{} {label} in {}", key.kind.noun(), key.scope.region),
        (label, id) => format!("{label} ({id}) in {}", key.scope.region),
    }
}

/// A caller from outside the resource's `account` must not pass for a namesake within it.
pub fn who(entry: &TimelineEntry, account: &str) -> Line {
    let other = entry.who().split(':').nth(4).filter(|it| !it.is_empty() && *it != account);
    Line::of(Tone::Plain, words::caller(entry.who()))
        .plain(other.map(|it| format!(" of account {it}")).unwrap_or_default())
}

pub fn via(entry: &TimelineEntry) -> Line {
    match entry {
        TimelineEntry::Run(part) => Line::of(Tone::Accent, format!("refit run {}", part.run)),
        TimelineEntry::Call(event) => match (&event.run, &event.via) {
            (Some(run), _) => Line::of(Tone::Plain, format!("refit run {run}")),
            (None, via) => Line::of(Tone::Plain, via.as_deref().unwrap_or_default()),
        },
    }
}

/// What was done, and how it ended. A call that was accepted says no more than that.
pub fn what(entry: &TimelineEntry) -> Line {
    match entry {
        TimelineEntry::Run(part) => {
            let (tone, _) = mark(part.status);
            Line::of(Tone::Plain, &part.what).dim(" · ").add(tone, part.status.label())
        }
        TimelineEntry::Call(event) => {
            let line = Line::of(Tone::Plain, event.summary());
            event
                .error
                .iter()
                .fold(line, |line, code| line.dim(" · ").add(Tone::Bad, format!("failed with {code}")))
        }
    }
}

/// Where the search of CloudTrail gave up, if it did.
pub fn cut_short(timeline: &Timeline) -> Option<String> {
    let at = timeline.trail.as_ref()?.cut_at?;
    Some(format!(
        "CloudTrail has too many events to search, so calls before {} may be missing",
        words::time(at)
    ))
}
