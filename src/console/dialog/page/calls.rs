//! Recent errors, and the calls made to AWS.

use jiff::Timestamp;

use super::{Page, READING_WIDTH};
use crate::console::{dialog::Intent, message::Work};
use crate::model::ApiCall;
use crate::render::{Line, Tone};

const ERRORS_SHOWN: usize = 8;

/// `errors` are those that the console has shown, oldest first.
pub fn calls(errors: Vec<(Timestamp, String)>) -> Page {
    let clock = |at: Timestamp| Line::of(Tone::Dim, at.strftime("%H:%M:%S ").to_string());
    let call = move |call: &ApiCall, wide: bool| {
        let (tone, sign) = if call.error.is_some() { (Tone::Bad, "✗ ") } else { (Tone::Plain, "  ") };
        let (line, id) =
            (clock(call.at).add(tone, sign).hang(), call.request_id.as_deref().unwrap_or("no request id"));
        if wide {
            let took = call.took.as_millis();
            return line.add(tone, call.action).pad_to(62).add(Tone::Dim, format!(" {took:>5} ms  {id}"));
        }
        let action = call.action.rsplit(':').next().unwrap_or_default();
        line.add(tone, action).truncated(39).pad_to(39).add(Tone::Dim, format!(" {id}"))
    };
    let page = Page::new("Errors and API calls, newest first (UTC)", move |app, width| {
        let failed = app.calls.iter().filter_map(|it| {
            let id = it.request_id.as_ref().map(|id| format!(" (request {id})")).unwrap_or_default();
            Some((it.at, format!("{}: {}{id}", it.action, it.error.as_ref()?)))
        });
        let mut errors: Vec<_> = errors.iter().cloned().chain(failed).collect();
        errors.sort_by_key(|(at, _)| std::cmp::Reverse(*at));
        let mut lines = vec![Line::of(Tone::Strong, "Errors")];
        lines.extend(errors.is_empty().then(|| Line::of(Tone::Dim, "none")));
        for (at, text) in errors.iter().take(ERRORS_SHOWN) {
            lines.push(clock(*at).add(Tone::Bad, "✗ ").hang().plain(text));
        }
        let log = format!("  all are in {}", app.context.log.display());
        lines.extend([Line::default(), Line::of(Tone::Strong, "Calls").add(Tone::Dim, log)]);
        lines.extend(app.calls.iter().rev().map(|it| call(it, width > READING_WIDTH)));
        lines
    });
    Page { poll: Some(Intent::Work(Work::Calls)), ..page }
}
