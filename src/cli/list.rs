//! The `list` verb.

use super::{
    Context, Format,
    args::List,
    bad_arguments,
    kinds::selector_of_one_kind,
    scan::{Query, Rows, Scan, ScanError, scan},
};
use crate::engine::Accounts;
use crate::kinds::{Kind, Resource};
use crate::model::{Error, ErrorCode, Lookup, Remedy, Scope, Selector, Suggestion, remedy};
use crate::query::{self, Purpose};
use crate::render::{
    Line, Tone,
    table::{self, Column},
};

pub(super) async fn run(context: &mut Context, list: List) -> Result<(), Error> {
    let (format, wide) = (context.output.format, context.accounts.is_wide());
    let selector = selector_of_one_kind(list.what, list.select)?;
    let columns = choose_columns(selector.kind, &list.columns, list.protection, format, wide)?;
    let query = Query { selector, protection: list.protection, columns, exact: format == Format::Csv };
    let Scan { sessions, scopes, rows, observation, failures } = loop {
        let scanning = scan(&context.setup, &context.accounts, &query);
        let scan = context.interrupts.cancellable(async { Ok(scanning.await) }).await?;
        let is_signed_out = |it: &ScanError| it.scope.is_none() && it.error.code == ErrorCode::Credentials;
        if !scan.failures.iter().any(is_signed_out) || !context.ask_for_mfa_code().await {
            break scan;
        }
    };
    context.document.set_scopes(&scopes);
    for session in &sessions {
        if let Err(error) = context.announce_unfinished(session).await {
            context.output.warn(&error);
            break;
        }
    }
    if let Some(failure) = failures.first().filter(|_| !wide) {
        return Err(failure.error.clone());
    }
    // Each scope is listed once, and has at most one failure.
    if !failures.is_empty() && failures.iter().filter(|it| it.scope.is_some()).count() == scopes.len() {
        context.document.set_unread(&failures);
        return Err(nothing_read(context, &failures));
    }
    let Rows { mut found, mut undecided, unknown } = rows;
    let has_flags = list.protection || query.columns.iter().any(|it| it.heading.ends_with("protected"));
    // Rows that need only the listing are quicker with an empty observation.
    let observation =
        if has_flags || query.selector.kind == Kind::Environment { observation } else { Default::default() };
    let lookup = observation.lookup().missing_at_most(0);
    unread(&found, &lookup).chain(unknown).for_each(|error| context.output.warn(&error));
    found.sort_by(|a, b| a.0.listing_order(&b.0));
    let headings: Vec<_> = query.columns.iter().map(|it| it.heading.as_str()).collect();
    match format {
        Format::Json => {
            context.document.set_resources(found.into_iter().map(|(it, _)| it).collect(), &lookup)
        }
        Format::Csv => {
            context.output.result_text(&table::csv(&headings, found.into_iter().map(|(_, row)| row))?)
        }
        _ if found.is_empty() && !undecided.is_empty() => {}
        _ if found.is_empty() => context.output.say(&nothing_found(&query.selector, &scopes)),
        _ => {
            found.sort_by(|(a, _), (b, _)| (&a.key().scope, a.label()).cmp(&(&b.key().scope, b.label())));
            let cell = |text: String| Line::of(Tone::Plain, if text.is_empty() { "-" } else { &text });
            let names_profiles = list.columns.is_empty() && !context.accounts.profiles.is_empty();
            let row = |(resource, cells): (Resource, Vec<String>)| {
                let mut row = Vec::from_iter(cells.into_iter().map(cell));
                let session = sessions.iter().find(|it| it.scopes().contains(&resource.key().scope));
                if let (Some(account), Some(session), true) = (row.first_mut(), session, names_profiles) {
                    *account = std::mem::take(account).aside(&session.identity().profile);
                }
                row
            };
            context.output.table(&headings, found.into_iter().map(row));
        }
    }
    context.document.set_unread(&failures);
    failures.iter().for_each(|failure| context.output.warn(&failure.located()));
    let error = if failures.is_empty() {
        undecided.pop()
    } else {
        Some(partial(&failures, &scopes, &context.accounts))
    };
    undecided.iter().for_each(|error| context.output.warn(error));
    error.map_or(Ok(()), Err)
}

fn choose_columns(
    kind: Kind,
    chosen: &[String],
    protection: bool,
    format: Format,
    wide: bool,
) -> Result<Vec<Column>, Error> {
    if format == Format::Json {
        let error = bad_arguments("JSON has no columns", "use --columns with -o table or -o csv");
        return if chosen.is_empty() { Ok(Vec::new()) } else { Err(error) };
    }
    let mut names: Vec<_> = chosen.iter().map(String::as_str).collect();
    if names.is_empty() {
        names.extend(["account", "region"].into_iter().filter(|_| wide));
        names.extend(table::usual(kind, format == Format::Csv));
    }
    names.extend(
        ["protected", "stop_protected"].into_iter().take(kind.row().protections.len()).filter(|_| protection),
    );
    let mut columns = Vec::<Column>::new();
    for name in names {
        let column = Column::parse(kind, name)?;
        if columns.iter().all(|other| other.heading != column.heading) {
            columns.push(column);
        }
    }
    Ok(columns)
}

/// Why some cells say "unknown".
fn unread(found: &[(Resource, Vec<String>)], lookup: &Lookup<'_>) -> impl Iterator<Item = Error> {
    let keys = || found.iter().map(|(it, _)| it.key());
    let flag = keys().find_map(|key| {
        key.kind.row().protections.iter().find_map(|which| lookup.protection(key, *which).error())
    });
    let queues =
        keys().filter(|key| key.kind == Kind::Environment).find_map(|key| lookup.job_queues(key).error());
    let flag = flag.map(|error| error.to_error("read every protection flag, so some are unknown"));
    flag.into_iter().chain(queues.map(|error| error.to_error("read the job queues, so they are unknown")))
}

fn nothing_found(selector: &Selector, scopes: &[Scope]) -> Vec<Line> {
    let place = match scopes {
        [Scope { account, region }] => format!("account {account}, {region}"),
        _ => "any region that was read".to_owned(),
    };
    let what = if selector.is_empty() { "" } else { " that match" };
    let hint = query::no_match_hint(selector, Purpose::Read)
        .map(|hint| Line::of(Tone::Dim, "  hint:  ").hang().plain(hint));
    [Line::of(Tone::Plain, format!("No {}s{what} in {place}.", selector.kind.noun()))]
        .into_iter()
        .chain(hint)
        .collect()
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
