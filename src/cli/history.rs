//! The `history` verb.

use std::{cmp::Reverse, sync::Arc};

use jiff::Timestamp;

use super::{Context, Format, args::History, bad_arguments, scan::ScanError, timeline};
use crate::engine::{Session, Wanted};
use crate::model::{Error, ErrorCode, Run, RunFilter, RunSummary};
use crate::render;
use crate::render::{Flags, Line, Tone, Wording, diff::Layout, words};

pub(super) async fn run(context: &mut Context, history: History) -> Result<(), Error> {
    let (filter, limit) = (history.filter(), history.limit.get());
    if filter.since.zip(filter.until).is_some_and(|(since, until)| since >= until) {
        return Err(bad_arguments(
            "--since is not before --until",
            "an age counts back from now: --since 7d --until 2d",
        ));
    }
    if history.cloudtrail && filter.resources.len() != 1 {
        let hint = "give one --id, --name, --stack or --environment";
        return Err(bad_arguments("--cloudtrail shows one resource at a time", hint));
    }
    let (sessions, failures) = sign_in(context).await?;
    context.document.set_unread(&failures);
    failures.iter().for_each(|failure| context.output.warn(&failure.located()));
    let wanted = match &history.run {
        Some(id) => Wanted::Run(id),
        // Any of the team's runs may be the one that passes.
        None => Wanted::Newest(if filter.is_empty() { limit } else { usize::MAX }),
    };
    for session in one_for_each_journal(&sessions) {
        copy_team_runs(context, session, wanted).await?;
    }
    match (&history.run, filter.resources.first()) {
        _ if sessions.is_empty() => {}
        (Some(id), _) => show(context, &sessions, id, Layout::expanded_if(history.expand))?,
        (None, Some(wanted)) if history.cloudtrail => {
            timeline::show(context, &sessions, wanted, &filter, limit).await?
        }
        (None, _) => list(context, &sessions, &filter, limit)?,
    }
    if failures.is_empty() {
        return Ok(());
    }
    let message =
        if sessions.is_empty() { "none of the profiles could be read" } else { "the history is partial" };
    Err(Error::failed(ErrorCode::Partial, message)
        .cause(format!("{} of the profiles could not sign in", failures.len()))
        .hint("mend what each warning names, or leave those out"))
}

/// A session for each account. With several profiles, one that fails does not hide the others.
async fn sign_in(context: &mut Context) -> Result<(Vec<Arc<Session>>, Vec<ScanError>), Error> {
    if context.accounts.profiles.is_empty() {
        return Ok((vec![context.connect_across().await?], Vec::new()));
    }
    let (mut sessions, mut failures) = (Vec::new(), Vec::new());
    for (opened, profile) in context.open_each().await?.into_iter().zip(&context.accounts.profiles) {
        match opened {
            Ok(session) => sessions.push(Arc::new(session)),
            Err(error) => failures.push(ScanError { profile: Some(profile.clone()), scope: None, error }),
        }
    }
    context.document.set_scopes(&Vec::from_iter(sessions.iter().flat_map(|it| it.scopes()).cloned()));
    for session in one_for_each_journal(&sessions) {
        // A journal that cannot be read is reported by the listing.
        let _ = context.announce_unfinished(session).await;
    }
    Ok((sessions, failures))
}

/// If the bucket fails, what this machine has is still shown.
async fn copy_team_runs(context: &mut Context, session: &Session, wanted: Wanted<'_>) -> Result<(), Error> {
    let syncs = async { Ok((session.sync(Wanted::Current).await, session.sync(wanted).await)) };
    if let (at_sign_in, Err(error)) = context.interrupts.cancellable(syncs).await? {
        // Signing in has warned of its own failure.
        if at_sign_in.is_ok() {
            context.output.warn(&error);
        }
        context.document.add_unread(&session.identity().scope.account, None, &error);
    }
    Ok(())
}

/// Two profiles can reach one account.
fn one_for_each_journal(sessions: &[Arc<Session>]) -> Vec<&Arc<Session>> {
    let journal = |it: &Session| (it.identity().scope.account.clone(), it.identity().cloud().to_owned());
    let is_first = |(place, it): &(usize, &Arc<Session>)| {
        sessions[..*place].iter().all(|other| journal(other) != journal(it))
    };
    sessions.iter().enumerate().filter(is_first).map(|(_, session)| session).collect()
}

/// The run and its profile. Its suggested commands name that profile alone.
pub(super) fn load(session: &Session, id: &str, flags: &Flags) -> Result<(Run, String), Error> {
    let (mut run, profile) = (session.run(id)?, &session.identity().profile);
    let is_another =
        |flag: &[String]| matches!(flag, [name, value] if name == "--profile" && value != profile);
    let own = flags.0.chunk_by(|_, next| !next.starts_with("--")).filter(|flag| !is_another(flag));
    Flags(own.flatten().cloned().collect()).word_run(&mut run);
    Ok((run, profile.clone()))
}

fn show(context: &mut Context, sessions: &[Arc<Session>], id: &str, layout: Layout) -> Result<(), Error> {
    let mut tries: Vec<_> =
        one_for_each_journal(sessions).iter().map(|it| load(it, id, &context.output.flags)).collect();
    // A run that cannot be read may be the one that was meant, so its error comes before any other run.
    tries.sort_by_key(|it| match it {
        Err(error) if error.code == ErrorCode::NoRun => (0, None),
        Ok((run, _)) => (1, Some(run.started)),
        Err(_) => (2, None),
    });
    let is_one_of_several = tries.len() > 1;
    let (run, profile) = match tries.pop() {
        Some(Err(error)) if error.code == ErrorCode::NoRun && is_one_of_several => {
            let what = if id == "last" { "runs".to_owned() } else { format!("run {id}") };
            return Err(Error { message: format!("the journal has no {what} for these accounts"), ..error });
        }
        Some(found) => found?,
        None => return Ok(()),
    };
    if context.output.format == Format::Json {
        context.document.set_runs([Ok((run, profile))].into_iter());
    } else {
        let heading = format!("Run {}: {}", run.id, run.state().label());
        context.output.section(&heading, &render::record::lines(&run, layout, Timestamp::now()));
    }
    Ok(())
}

fn list(
    context: &mut Context,
    sessions: &[Arc<Session>],
    filter: &RunFilter,
    limit: usize,
) -> Result<(), Error> {
    let (sessions, is_json) = (one_for_each_journal(sessions), context.output.format == Format::Json);
    let (mut runs, mut has_damage) = (Vec::new(), false);
    for session in &sessions {
        let found = session.find_runs(filter, limit, is_json)?;
        // Signing in has already warned of those that hold a resource.
        found
            .damaged
            .iter()
            .filter(|run| run.holds.is_empty())
            .for_each(|run| context.output.warn(&run.error));
        found
            .damaged
            .iter()
            .for_each(|run| context.document.add_unread(&session.identity().scope.account, None, &run.error));
        has_damage |= !found.damaged.is_empty();
        runs.extend(found.sound.into_iter().map(|run| (run, Arc::clone(session))));
    }
    if sessions.len() > 1 {
        runs.sort_by_key(|(run, _)| Reverse(run.started));
        runs.truncate(limit);
    }
    if is_json {
        let flags = context.output.flags.clone();
        context
            .document
            .set_runs(runs.into_iter().map(move |(run, session)| load(&session, &run.id, &flags)));
    } else if !runs.is_empty() {
        let skipped = if context.accounts.profiles.is_empty() { 2 } else { 0 };
        let headings = ["account", "profile", "run", "when", "who", "region", "state", "what"];
        let rows = runs.iter().map(|(run, session)| row(run, &session.identity().profile).split_off(skipped));
        context.output.table(&headings[skipped..], rows);
    } else if !has_damage {
        let accounts: Vec<_> = sessions.iter().map(|it| &*it.identity().scope.account).collect();
        let (which, plural) =
            (if filter.is_empty() { "yet" } else { "match" }, if accounts.len() > 1 { "s" } else { "" });
        context
            .output
            .note(Tone::Plain, format!("No runs {which} in account{plural} {}.", accounts.join(", ")));
    }
    Ok(())
}

fn row(run: &RunSummary, profile: &str) -> Vec<Line> {
    let plain = |text: &str| Line::of(Tone::Plain, text);
    vec![
        plain(&run.scope.account),
        plain(profile),
        plain(&run.id),
        plain(&words::time(run.started)),
        plain(words::caller(&run.who)),
        plain(&run.regions.join(", ")),
        render::run::state(run.state()),
        plain(&run.what),
    ]
}
