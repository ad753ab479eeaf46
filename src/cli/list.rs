//! The `list` verb.

use super::{
    Context, Format,
    args::List,
    csv,
    kinds::{Columns, kind_to_list},
    scan::{Scan, ScanError, scan},
};
use crate::engine;
use crate::engine::Accounts;
use crate::kinds::{Kind, Resource};
use crate::model::{Error, ErrorCode, Lookup, Observation, Remedy, Scope, Selector, Suggestion, remedy};
use crate::render::{Line, Tone};

pub(super) async fn run(context: &mut Context, list: List) -> Result<(), Error> {
    let selector = Selector::from(list.select);
    let kind = kind_to_list(list.what, &selector)?;
    engine::validate_selector(&selector)?;
    let Scan { sessions, scopes, mut found, observation, failures } = loop {
        let scanning = scan(&context.setup, &context.accounts, kind, &selector, list.protection);
        let scan = context.interrupts.cancellable(async { Ok(scanning.await) }).await?;
        let is_signed_out = |it: &ScanError| it.scope.is_none() && it.error.code == ErrorCode::Credentials;
        if !scan.failures.iter().any(is_signed_out) || !context.ask_for_mfa_code().await {
            break scan;
        }
    };
    context.document.set_scopes(&scopes);
    if let Err(error) = sessions.iter().try_for_each(|session| context.announce_unfinished(session)) {
        context.output.warn(&error);
    }
    let wide = context.accounts.is_wide();
    if let Some(failure) = failures.first().filter(|_| !wide) {
        return Err(failure.error.clone());
    }
    // Each scope is listed once, and has at most one failure.
    if !failures.is_empty() && failures.iter().filter(|it| it.scope.is_some()).count() == scopes.len() {
        context.document.set_unread(&failures);
        return Err(nothing_read(context, &failures));
    }
    // Rows that need only the listing are quicker with an empty observation.
    let observation =
        if list.protection || kind == Kind::Environment { observation } else { Observation::default() };
    let lookup = observation.lookup().missing_at_most(0);
    unread(&found, &lookup).for_each(|error| context.output.warn(&error));
    found.sort_by(Resource::listing_order);
    let format = context.output.format;
    let columns = Columns { kind, scope: wide, protection: list.protection, exact: format == Format::Csv };
    match format {
        Format::Json => context.document.set_resources(found, &lookup),
        Format::Csv => {
            let rows = found.iter().map(|it| columns.row(it, &lookup));
            context.output.result_text(&csv::table(&columns.headings(), rows)?);
        }
        Format::Table if found.is_empty() => context.output.say(&[nothing_found(kind, &selector, &scopes)]),
        Format::Table | Format::Markdown => {
            found.sort_by(|a, b| (&a.key().scope, a.label()).cmp(&(&b.key().scope, b.label())));
            let cell = |text: String| Line::of(Tone::Plain, if text.is_empty() { "-" } else { &text });
            let rows = found.iter().map(|it| columns.row(it, &lookup).into_iter().map(cell).collect());
            context.output.table(&columns.headings(), rows);
        }
    }
    context.document.set_unread(&failures);
    failures.iter().for_each(|failure| context.output.warn(&failure.located()));
    if failures.is_empty() { Ok(()) } else { Err(partial(&failures, &scopes, &context.accounts)) }
}

/// Why some cells say "unknown".
fn unread(found: &[Resource], lookup: &Lookup<'_>) -> impl Iterator<Item = Error> {
    let keys = || found.iter().map(Resource::key);
    let flag = keys().find_map(|key| {
        key.kind.row().protections.iter().find_map(|which| lookup.protection(key, *which).error())
    });
    let queues =
        keys().filter(|key| key.kind == Kind::Environment).find_map(|key| lookup.job_queues(key).error());
    let flag = flag.map(|error| error.to_error("read every protection flag, so some are unknown"));
    flag.into_iter().chain(queues.map(|error| error.to_error("read the job queues, so they are unknown")))
}

fn nothing_found(kind: Kind, selector: &Selector, scopes: &[Scope]) -> Line {
    let place = match scopes {
        [Scope { account, region }] => format!("account {account}, {region}"),
        _ => "any region that was read".to_owned(),
    };
    let what = if selector.is_empty() { "" } else { " that match" };
    Line::of(Tone::Plain, format!("No {}s{what} in {place}.", kind.noun()))
}

/// Failures with the same remedy are reported as one error.
fn nothing_read(context: &Context, failures: &[ScanError]) -> Error {
    let error = Error::failed(ErrorCode::Partial, "none of the profiles and regions could be read");
    let alike = |one: &Error, other: &Error| {
        one.code == other.code && one.hint == other.hint && (one.hint.is_some() || one.cause == other.cause)
    };
    match failures {
        [first, rest @ ..] if rest.iter().all(|failure| alike(&failure.error, &first.error)) => {
            Error { hint: first.error.hint.clone(), ..error.cause(first.located().brief()) }
        }
        _ => {
            failures.iter().for_each(|failure| context.output.warn(&failure.located()));
            error.hint("mend what each warning names")
        }
    }
}

fn partial(failures: &[ScanError], scopes: &[Scope], accounts: &Accounts) -> Error {
    let failed: Vec<_> = failures.iter().flat_map(|it| &it.scope).map(|scope| &scope.region).collect();
    let (unread, read): (Vec<_>, Vec<_>) = scopes.iter().partition(|scope| failed.contains(&&scope.region));
    let mut hint = Remedy::from("mend what each warning names, or leave those out");
    if !unread.is_empty() && !read.is_empty() && !accounts.regions.is_empty() {
        let regions = read.iter().map(|scope| scope.region.to_string()).collect();
        hint = remedy![hint, " with ", Suggestion::ChooseRegions(regions)];
    }
    Error::failed(ErrorCode::Partial, "the list is partial")
        .cause(format!("{} of the profiles and regions could not be read", failures.len()))
        .hint(hint)
}
