//! `history --cloudtrail`: who changed one resource.

use std::sync::Arc;

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{Context, Format, Output, history::load};
use crate::engine::Session;
use crate::kinds::Kind;
use crate::model::{
    Error, ErrorCode, NamedResource, ResourceMatch, RunFilter, Timeline, TimelineEntry, TrailEvent,
};
use crate::render::{self, Line, Tone, words};

type Found = (NamedResource, Arc<Session>);

pub(super) async fn show(
    context: &mut Context,
    sessions: &[Arc<Session>],
    wanted: &ResourceMatch,
    filter: &RunFilter,
    limit: usize,
) -> Result<(), Error> {
    let (resource, session) =
        context.interrupts.cancellable(locate(sessions, wanted, &context.output)).await?;
    let account = (sessions.len() > 1).then(|| format!(", account {}", session.identity().account_name()));
    let title = render::timeline::title(&resource) + &account.unwrap_or_default();
    context.output.note(Tone::Dim, format!("Asking CloudTrail about {title}…"));
    let trail = context.interrupts.cancellable(async { Ok(session.trail(&resource, filter).await) }).await?;
    let mut timeline = session.own_timeline(&resource, filter, limit);
    timeline.merge(trail, filter, limit);

    if context.output.format == Format::Json {
        context.document.timeline = timeline_json(&timeline);
        let runs = timeline.entries.iter().filter_map(|entry| match entry {
            TimelineEntry::Run(part) => Some(part.run.clone()),
            TimelineEntry::Call(_) => None,
        });
        let (runs, flags) = (Vec::from_iter(runs), context.output.flags.clone());
        context.document.set_runs(runs.into_iter().map(move |id| load(&session, &id, &flags)));
    } else if timeline.entries.is_empty() {
        let what = if gaps(&timeline).next().is_some() { "no run of refit's on" } else { "no change to" };
        context.output.note(Tone::Plain, format!("Found {what} {title}."));
    } else {
        context.output.table(
            &["when", "who", "via", "what"],
            timeline.entries.iter().map(|it| row(it, &resource.key.scope.account)),
        );
    }
    if timeline.has_more {
        context.output.note(Tone::Dim, format!("These are the newest {limit}. A higher --limit shows more."));
    }
    if timeline.trail.as_ref().is_some_and(|trail| trail.error.is_none()) {
        context.output.note(Tone::Dim, render::timeline::LAG);
    }
    let scope = &resource.key.scope;
    for gap in gaps(&timeline) {
        context.output.warn(&gap);
        context.document.add_unread(&scope.account, Some(&scope.region), &gap);
    }
    Ok(())
}

fn gaps(timeline: &Timeline) -> impl Iterator<Item = Error> {
    let trail = timeline.trail.as_ref();
    let cut = render::timeline::cut_short(timeline).zip(trail.and_then(|it| it.cut_at));
    let cut = cut.map(|(message, at)| {
        // --until leaves out its own second, in which there may be more.
        let next = at.checked_add(jiff::SignedDuration::from_secs(1)).unwrap_or(at);
        Error::failed(ErrorCode::Partial, message).hint(format!("go on from there with --until {next}"))
    });
    timeline.journal_errors.iter().cloned().chain(trail.and_then(|it| it.error.clone())).chain(cut)
}

/// The one resource that is meant. It may be gone, and then the journal may know where it was.
async fn locate(sessions: &[Arc<Session>], wanted: &ResourceMatch, output: &Output) -> Result<Found, Error> {
    let (mut found, mut failure) = (Vec::<Found>::new(), None);
    let add = |found: &mut Vec<Found>, resources: Vec<NamedResource>, session: &Arc<Session>| {
        for resource in resources {
            if !found.iter().any(|(other, _)| other.is(&resource)) {
                found.push((resource, session.clone()));
            }
        }
    };
    for (session, regions) in
        sessions.iter().zip(join_all(sessions.iter().map(|it| it.live_matches(wanted))).await)
    {
        for listed in regions {
            match listed {
                Ok(resources) => add(&mut found, resources, session),
                Err(error) => failure = Some(error),
            }
        }
    }
    if found.is_empty() {
        // The timeline reports a journal that cannot be read.
        sessions.iter().for_each(|it| add(&mut found, it.past_matches(wanted).unwrap_or_default(), it));
        // An id is in one region only, but a name can be another resource's in each.
        let is_open = |(it, session): &Found| session.scopes().contains(&it.key.scope);
        found.retain(|it| is_open(it) || matches!(wanted, ResourceMatch::Id(_)));
    }
    if found.len() > 1 {
        let places = Vec::from_iter(
            found.iter().take(5).map(|(it, _)| format!("{} in {}", it.key.id, it.key.scope.region)),
        );
        let error = Error::bad_input(ErrorCode::Selector, format!("{} resources match", found.len()));
        return Err(error
            .cause(places.join(", "))
            .hint("--cloudtrail shows one at a time: give its --id, or one --region"));
    }
    let is_known = !found.is_empty();
    let chosen = found.pop().map_or_else(|| presume(sessions, wanted), Ok);
    let chosen = chosen.map_err(|error| failure.clone().unwrap_or(error))?;
    match failure {
        Some(error) => output.warn(&error),
        // Or a misspelt name would pass for a resource that nobody has changed.
        None if !is_known => {
            let title = render::timeline::title(&chosen.0);
            output.note(Tone::Warn, format!("There is no {title} now, and no run has touched one."));
        }
        None => {}
    }
    Ok(chosen)
}

/// CloudTrail may remember what neither AWS nor the journal has, if there is only one place to ask.
fn presume(sessions: &[Arc<Session>], wanted: &ResourceMatch) -> Result<Found, Error> {
    let missing = |message: String, hint: &str| Err(Error::failed(ErrorCode::NoMatch, message).hint(hint));
    let (kind, id) = match wanted {
        ResourceMatch::Exactly(it) => {
            let message = format!("these credentials do not reach account {}", it.key.scope.account);
            return Err(Error::refused(ErrorCode::WrongScope, message).hint("give that account's --profile"));
        }
        ResourceMatch::Name(Kind::Instance, name) => {
            return missing(format!("no instance is named {name}"), "for one that is gone, give its --id");
        }
        ResourceMatch::Id(id) => (Kind::Instance, id),
        ResourceMatch::Name(kind, name) => (*kind, name),
    };
    match sessions {
        [session] if session.scopes().len() == 1 => {
            Ok((NamedResource { key: session.identity().scope.key(kind, id), name: None }, session.clone()))
        }
        _ => missing(
            format!("none of the regions has the {} {id}", kind.noun()),
            "for one that is gone, give the one --profile and --region that it was in",
        ),
    }
}

fn row(entry: &TimelineEntry, account: &str) -> Vec<Line> {
    let via = Some(render::timeline::via(entry)).filter(|via| via.width() > 0);
    vec![
        Line::of(Tone::Plain, words::time(entry.at())),
        render::timeline::who(entry, account),
        via.unwrap_or_else(|| Line::of(Tone::Plain, "-")),
        render::timeline::what(entry),
    ]
}

fn timeline_json(timeline: &Timeline) -> Value {
    let call = |it: &TrailEvent| json!({ "event_id": it.id, "at": it.at, "action": it.action, "details": it.details, "error": it.error });
    let entry = |entry: &TimelineEntry| match entry {
        TimelineEntry::Run(part) => json!({
            "source": "journal", "at": part.at, "who": part.who, "via": "refit", "run": part.run,
            "summary": part.what, "status": part.status, "calls": Vec::from_iter(part.calls.iter().map(call)),
        }),
        TimelineEntry::Call(event) => json!({
            "source": "cloudtrail", "at": event.at, "who": event.who, "via": event.via, "run": event.run,
            "summary": event.summary(), "status": event.error.as_ref().map(|_| "failed"), "calls": [call(event)],
        }),
    };
    let NamedResource { key, name } = &timeline.resource;
    json!({
        "kind": key.kind,
        "id": key.id,
        "name": name,
        "account": key.scope.account,
        "region": key.scope.region,
        "entries": Vec::from_iter(timeline.entries.iter().map(entry)),
        "has_more": timeline.has_more,
        "cut_at": timeline.trail.as_ref().and_then(|trail| trail.cut_at),
    })
}
