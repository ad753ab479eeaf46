//! The `list` verb.

use super::{
    Context, Format,
    args::List,
    csv,
    kinds::kind_to_list,
    rows::Columns,
    survey::{Gap, Survey, survey},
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
    let Survey { sessions, scopes, mut found, observation, gaps } = loop {
        let surveying = survey(&context.setup, &context.accounts, kind, &selector, list.protection);
        let survey = context.interrupts.cancelling(async { Ok(surveying.await) }).await?;
        let signed_out =
            survey.gaps.iter().any(|gap| gap.scope.is_none() && gap.error.code == ErrorCode::Credentials);
        if !signed_out || !context.ask_for_mfa_code().await {
            break survey;
        }
    };
    context.document.set_scopes(&scopes);
    if let Err(error) = sessions.iter().try_for_each(|session| context.announce_unfinished(session)) {
        context.output.warn(&error);
    }
    let wide = context.accounts.is_wide();
    if let Some(gap) = gaps.first().filter(|_| !wide) {
        return Err(gap.error.clone());
    }
    // Each scope is listed once, and has at most one gap.
    if !gaps.is_empty() && gaps.iter().filter(|gap| gap.scope.is_some()).count() == scopes.len() {
        context.document.set_gaps(&gaps);
        return Err(nothing_read(context, &gaps));
    }
    // With nothing but the listing in it, it would only slow each row down.
    let observation =
        if list.protection || kind == Kind::Environment { observation } else { Observation::default() };
    let lookup = observation.lookup().missing_at_most(0);
    unread(&found, &lookup).for_each(|error| context.output.warn(&error));
    found.sort_by(Resource::listing_order);
    let format = context.output.format;
    let columns = Columns { kind, place: wide, protection: list.protection, exact: format == Format::Csv };
    match format {
        Format::Json => context.document.set_resources(found, &lookup),
        Format::Csv => {
            let rows = found.iter().map(|it| columns.row(it, &lookup));
            context.output.result_text(&csv::table(&columns.headings(), rows)?);
        }
        Format::Table if found.is_empty() => context.output.say(&[nothing_found(kind, &selector, &scopes)]),
        Format::Table => context.output.table(table(found, columns, &lookup)),
    }
    context.document.set_gaps(&gaps);
    gaps.iter().for_each(|gap| context.output.warn(&gap.located()));
    if gaps.is_empty() { Ok(()) } else { Err(partial(&gaps, &scopes, &context.accounts)) }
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

fn table(mut found: Vec<Resource>, columns: Columns, lookup: &Lookup<'_>) -> Vec<Vec<Line>> {
    found.sort_by(|a, b| (&a.key().scope, a.label()).cmp(&(&b.key().scope, b.label())));
    let heading = |name: &str| Line::of(Tone::Dim, name.replace('_', " ").to_uppercase());
    let cell = |text: String| Line::of(Tone::Plain, if text.is_empty() { "-" } else { &text });
    let rows = found.iter().map(|it| columns.row(it, lookup).into_iter().map(cell).collect());
    [columns.headings().into_iter().map(heading).collect()].into_iter().chain(rows).collect()
}

/// Gaps that have one remedy are told as one error.
fn nothing_read(context: &Context, gaps: &[Gap]) -> Error {
    let error = Error::failed(ErrorCode::Partial, "none of the profiles and regions could be read");
    let alike = |one: &Error, other: &Error| {
        one.code == other.code && one.hint == other.hint && (one.hint.is_some() || one.cause == other.cause)
    };
    match gaps {
        [first, rest @ ..] if rest.iter().all(|gap| alike(&gap.error, &first.error)) => {
            Error { hint: first.error.hint.clone(), ..error.cause(first.located().brief()) }
        }
        _ => {
            gaps.iter().for_each(|gap| context.output.warn(&gap.located()));
            error.hint("mend what each warning names")
        }
    }
}

fn partial(gaps: &[Gap], scopes: &[Scope], accounts: &Accounts) -> Error {
    let has_gap = |scope: &&Scope| gaps.iter().flat_map(|gap| &gap.scope).any(|it| it.region == scope.region);
    let (unread, read): (Vec<_>, Vec<_>) = scopes.iter().partition(has_gap);
    let way_round = match unread.is_empty() || read.is_empty() || accounts.regions.is_empty() {
        true => Remedy::default(),
        false => remedy![
            " with ",
            Suggestion::ChooseRegions(read.iter().map(|it| it.region.to_string()).collect())
        ],
    };
    Error::failed(ErrorCode::Partial, "the list is partial")
        .cause(format!("{} of the profiles and regions could not be read", gaps.len()))
        .hint(remedy!["mend what each warning names, or leave those out", way_round])
}
