//! The `advise` verb.

use std::{path::Path, sync::Arc};

use futures_util::future::join_all;

use super::{
    Context, Format,
    args::Advise,
    kinds::{self, Listed, selector_of_one_kind},
};
use crate::advice::{Settings, exemption};
use crate::engine::{ReadCost, Session};
use crate::kinds::{
    Kind, Resource,
    instance::{Advice, Instance, Totals},
};
use crate::model::{AwsError, Consent, Edit, Error, Lookup, Observation, Selector, Suggestion};
use crate::query;
use crate::render::{self, Line, Tone, Wording, words};
use crate::store::request_file::{self, Staged};

/// A region's session, and its instances.
type Region = (Arc<Session>, Vec<Resource>);

pub(super) async fn run(context: &mut Context, advise: Advise) -> Result<(), Error> {
    let selector = selector_of_one_kind(Some(Listed::Instances), advise.select)?;
    if advise.out.is_some() && !context.accounts.regions.is_empty() {
        return Err(super::bad_arguments(
            "a request file is for one region",
            "give --region once, or leave out --out",
        ));
    }
    let session = context.connect_across().await?;
    let (mut regions, mut undecided) =
        context.interrupts.cancellable(list(&session, &selector, true)).await?;
    let settings = context.setup.advice.clone();
    let failure = read_usage(context, &regions, &settings, advise.refresh).await?;
    // A term such as `cpu<5` can be judged only now.
    if undecided.is_some() {
        (regions, undecided) = context.interrupts.cancellable(list(&session, &selector, false)).await?;
    }
    let judged = join_all(regions.iter().map(async |(session, found)| {
        let advice = session.advise(&instances(found), &settings).await;
        found.iter().cloned().zip(advice).filter_map(|(it, advice)| Some((it, advice?))).collect::<Vec<_>>()
    }));
    let mut rows = context.interrupts.cancellable(async { Ok(judged.await.concat()) }).await?;
    let order = |(it, advice): &(Resource, Advice)| (advice.verdict, it.label().to_owned());
    rows.sort_by_cached_key(order);
    rows.sort_by(|a, b| {
        b.1.has_proposal().cmp(&a.1.has_proposal()).then(a.1.difference().total_cmp(&b.1.difference()))
    });
    print(context, &rows, &session, advise.reasons || rows.len() == 1)?;
    if let Some(error) = failure {
        return Err(error.to_error("read all the metrics, so some verdicts are unknown"));
    }
    undecided.map_or(Ok(()), Err)?;
    advise.out.map_or(Ok(()), |path| save(context, &path, &rows))
}

/// With the error for instances that the filter cannot judge, which are kept if `keep_undecided`.
async fn list(
    session: &Arc<Session>,
    selector: &Selector,
    keep_undecided: bool,
) -> Result<(Vec<Region>, Option<Error>), Error> {
    let select = |lookup: &Lookup<'_>| -> Result<(Vec<Resource>, _), Error> {
        let listed = query::list(Kind::Instance, selector, false, lookup)?;
        let found =
            listed.matching.into_iter().chain(listed.undecided.into_iter().filter(|_| keep_undecided));
        Ok((found.filter(|it| !it.is_gone()).cloned().collect(), listed.error))
    };
    let listed = session.scopes().iter().map(async |scope| {
        let there = session.elsewhere(scope)?.unwrap_or_else(|| session.clone());
        let (found, error) = there.observe(select).await.0?;
        Ok(((there, found), error))
    });
    let (regions, errors): (Vec<_>, Vec<_>) =
        join_all(listed).await.into_iter().collect::<Result<_, Error>>()?;
    Ok((regions, errors.into_iter().flatten().next()))
}

fn instances(found: &[Resource]) -> Vec<&Instance> {
    found.iter().filter_map(Resource::instance).collect()
}

/// Says what the read costs, and makes it. Gives its first error.
async fn read_usage(
    context: &mut Context,
    regions: &[Region],
    settings: &Settings,
    refresh: bool,
) -> Result<Option<AwsError>, Error> {
    let mut reads = Vec::new();
    for (session, found) in regions {
        let (mut due, exempt): (Vec<_>, Vec<_>) =
            instances(found).into_iter().partition(|it| exemption(it, settings).is_none());
        due.retain(|it| refresh || session.is_usage_due(it));
        session.skip_usage(&exempt);
        reads.push((session, due));
    }
    let cost = ReadCost::of(reads.iter().flat_map(|(_, due)| due.iter().copied()));
    if cost.instances > 0 {
        let (instances, price) =
            (words::count(cost.instances, "instance"), render::advice::read_cost(cost.dollars()));
        let text =
            format!("Reading {} metrics of {instances} from CloudWatch, which costs {price}.", cost.metrics);
        context.output.note(Tone::Dim, text);
    }
    let reading = join_all(reads.iter().map(|(session, due)| session.read_usage(due)));
    context.interrupts.cancellable(async { Ok(reading.await.into_iter().flatten().next()) }).await
}

fn print(
    context: &mut Context,
    rows: &[(Resource, Advice)],
    session: &Session,
    explain: bool,
) -> Result<(), Error> {
    let mut totals = Totals::default();
    rows.iter().for_each(|(_, advice)| totals.add(advice));
    let (wide, output) = (context.accounts.is_wide(), &context.output);
    let caveats = render::advice::caveats(totals).map(|text| Line::of(Tone::Dim, text));
    let summary = render::advice::totals(totals).aside(&session.identity().prices);
    let summary: Vec<_> = [summary].into_iter().chain(caveats).collect();
    match output.format {
        Format::Json => {
            let found = rows.iter().map(|(it, _)| it.clone()).collect();
            context.document.set_resources(found, &Observation::default().lookup().missing_at_most(0));
            context.document.advice = rows.iter().map(kinds::advice::json).collect();
            context.document.advice_totals = kinds::advice::totals_json(totals);
        }
        Format::Csv => {
            output.result_text(&kinds::advice::csv(rows, wide)?);
            output.say(&summary);
        }
        Format::Table if rows.is_empty() => output.note(Tone::Plain, "There are no instances to advise on."),
        Format::Table if explain => {
            rows.iter().for_each(|row| output.result(&kinds::advice::explained(row, wide)));
            output.result(&summary);
        }
        Format::Table | Format::Markdown => {
            output
                .table(&kinds::advice::headings(wide), rows.iter().map(|row| kinds::advice::row(row, wide)));
            output.result(&[vec![Line::default()], summary].concat());
            output.note(
                Tone::Dim,
                "--reasons explains each row and each !, and --out FILE saves the proposals.",
            );
        }
    }
    Ok(())
}

fn save(context: &Context, path: &Path, rows: &[(Resource, Advice)]) -> Result<(), Error> {
    let staged = |(resource, advice): &(Resource, Advice)| {
        let mut edit = Edit::default();
        advice.stage(&mut edit.instance);
        (!edit.is_empty()).then(|| Staged {
            fields: Vec::new(),
            resource: resource.clone(),
            edit,
            shown: Vec::new(),
            drains: false,
        })
    };
    let edits: Vec<_> = rows.iter().filter_map(staged).collect();
    if edits.is_empty() {
        context
            .output
            .note(Tone::Plain, format!("Nothing is proposed, so {} was not written.", path.display()));
        return Ok(());
    }
    request_file::save(path, &edits, &Consent::new())?;
    let (name, count) = (path.display().to_string(), words::count(edits.len(), "instance"));
    let plan = Suggestion::Refit(format!("plan {}", shlex::try_quote(&name).unwrap_or_default()));
    let plan = context.output.flags.suggestion(&plan);
    context.output.note(Tone::Plain, format!("Saved the proposals for {count}. {plan} shows the diff."));
    Ok(())
}
