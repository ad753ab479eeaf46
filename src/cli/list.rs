//! The `list` verb.

use super::{
    Context, Format,
    args::{List, Listed},
    environment, json,
    survey::{Survey, survey},
};
use crate::{
    engine,
    model::{Kind, Known, Lookup, Observation, Problem, Protection, Read, Resource, Scope, Selector},
    render::{self, Line, Tone},
};

pub(super) async fn run(context: &mut Context, list: List) -> Result<(), Problem> {
    let selector = Selector::from(list.select);
    let kind = kind_to_list(list.what, &selector)?;
    engine::validate_selector(&selector)?;
    let Survey { sessions, scopes, mut found, observation, gaps } = loop {
        let surveying = survey(&context.setup, &context.reach, kind, &selector, list.protection);
        let survey = context.interrupts.cancelling(async { Ok(surveying.await) }).await?;
        let signed_out =
            survey.gaps.iter().any(|gap| gap.scope.is_none() && gap.problem.code == "credentials");
        if !signed_out || !super::prompt::mfa_code(context).await {
            break survey;
        }
    };
    context.document.set_scopes(&scopes);
    if let Err(problem) = sessions.iter().try_for_each(|session| context.announce_unfinished(session)) {
        context.output.warn(&problem);
    }
    let wide = context.reach.is_wide();
    if let Some(gap) = gaps.first().filter(|_| !wide) {
        return Err(gap.problem.clone());
    }
    let flags =
        if list.protection || kind == Kind::Environment { observation } else { Observation::default() };
    let flags = flags.lookup().missing_at_most(0);
    if let Some(fault) = found.iter().flat_map(|it| protections(it, &flags)).find_map(|flag| flag.fault()) {
        context.output.warn(&fault.problem("read every protection flag, so some are unknown"));
    }
    let queues = found.iter().map(|it| flags.names(Read::JobQueues(it.key().clone())));
    if let Some(fault) = queues.take(1).find_map(|queues| queues.fault()) {
        context.output.warn(&fault.problem("read the job queues, so they are unknown"));
    }
    json::sort(&mut found);
    let rows = |found: &[Resource]| -> Vec<_> {
        let place = |Scope { account, region }: &Scope| {
            [account, region].map(|part| part.to_string()).into_iter().filter(|_| wide)
        };
        found
            .iter()
            .map(|it| place(&it.key().scope).chain(row(it, &flags, list.protection)).collect::<Vec<_>>())
            .collect()
    };
    let headings: Vec<_> =
        ["account", "region"].into_iter().filter(|_| wide).chain(headings(kind, list.protection)).collect();
    match context.output.format {
        Format::Json => context.document.set_resources(found, &flags),
        Format::Csv => context.output.result_text(&csv(headings, rows(&found))?),
        Format::Table if found.is_empty() => {
            let place = match scopes.as_slice() {
                [Scope { account, region }] => format!("account {account}, {region}"),
                _ => "any region that was read".to_owned(),
            };
            let what = if selector.is_empty() { "" } else { " that match" };
            context.output.say(&[Line::of(Tone::Plain, format!("No {}s{what} in {place}.", kind.noun()))]);
        }
        Format::Table => {
            found.sort_by(|a, b| (&a.key().scope, a.label()).cmp(&(&b.key().scope, b.label())));
            let heading =
                headings.iter().map(|it| Line::of(Tone::Dim, it.replace('_', " ").to_uppercase())).collect();
            let cells = |row: Vec<String>| {
                row.iter()
                    .map(|cell| Line::of(Tone::Plain, if cell.is_empty() { "-" } else { cell }))
                    .collect()
            };
            context.output.table([heading].into_iter().chain(rows(&found).into_iter().map(cells)).collect());
        }
    }
    context.document.set_gaps(&gaps);
    gaps.iter().for_each(|gap| context.output.warn(&gap.located()));
    let has_gap = |scope: &&Scope| gaps.iter().flat_map(|gap| &gap.scope).any(|it| it.region == scope.region);
    let (unread, read): (Vec<_>, Vec<_>) = scopes.iter().partition(has_gap);
    let flags = match unread.is_empty() || read.is_empty() || context.reach.regions.is_empty() {
        true => String::new(),
        false => format!(" with {}", Scope::region_flags(read)),
    };
    match gaps.len() {
        0 => Ok(()),
        count => Err(Problem::failed("partial", "the list is partial")
            .cause(format!("{count} of the profiles and regions could not be read"))
            .hint(format!("mend what each warning names, or leave those out{flags}"))),
    }
}

fn kind_to_list(asked: Option<Listed>, selector: &Selector) -> Result<Kind, Problem> {
    let selected = [
        (selector.selects_instances(), Kind::Instance, "--id, --name, --tag and --filter select"),
        (!selector.stacks.is_empty(), Kind::Stack, "--stack selects"),
        (!selector.environments.is_empty(), Kind::Environment, "--environment selects"),
    ];
    let mut selected = selected.into_iter().filter(|(given, ..)| *given).peekable();
    let kind = match asked {
        Some(Listed::Instances) => Kind::Instance,
        Some(Listed::Stacks) => Kind::Stack,
        Some(Listed::Environments) => Kind::Environment,
        None => selected.peek().map_or(Kind::Instance, |(_, kind, _)| *kind),
    };
    let Some((_, other, flags)) = selected.find(|(_, other, _)| *other != kind) else { return Ok(kind) };
    let hint = if [kind, other].contains(&Kind::Environment) {
        "a compute environment is --environment NAME, and `list` shows one kind at a time"
    } else {
        "a stack is --stack NAME; its instances are --tag aws:cloudformation:stack-name=NAME"
    };
    Err(Problem::bad_input("selector", format!("{flags} {}s, not {}s", other.noun(), kind.noun())).hint(hint))
}

fn headings(kind: Kind, protection: bool) -> Vec<&'static str> {
    let (always, flags): (&[_], &[_]) = match kind {
        Kind::Instance => (
            &["name", "id", "state", "type", "zone", "private_ip", "public_ip"],
            &["protected", "stop_protected"],
        ),
        Kind::Stack => (&["name", "status", "updated", "root"], &["protected"]),
        Kind::Environment => (environment::HEADINGS, &[]),
    };
    always.iter().chain(flags.iter().filter(|_| protection)).copied().collect()
}

fn protections<'a>(resource: &Resource, flags: &Lookup<'a>) -> Vec<Known<'a, bool>> {
    resource
        .key()
        .kind
        .protections()
        .iter()
        .map(|which: &Protection| flags.protection(resource.key(), *which))
        .collect()
}

fn row(resource: &Resource, flags: &Lookup<'_>, protection: bool) -> Vec<String> {
    let text = |text: Option<&str>| text.unwrap_or_default().to_owned();
    let mut row = match resource {
        Resource::Instance(instance) => vec![
            text(instance.name()),
            instance.key.id.to_string(),
            instance.state.name().to_owned(),
            instance.instance_type.clone(),
            text(instance.zone.as_deref()),
            text(instance.private_ip.as_deref()),
            text(instance.public_ip.as_deref()),
        ],
        Resource::Stack(stack) => vec![
            stack.name.clone(),
            stack.status.clone(),
            stack.updated.or(stack.created).map(render::words::time).unwrap_or_default(),
            text(stack.root_name()),
        ],
        Resource::Environment(found) => environment::row(found, flags),
    };
    let flags = protections(resource, flags).into_iter().filter(|_| protection);
    row.extend(flags.map(|flag| render::words::flag(flag.value()).to_owned()));
    row
}

fn csv(headings: Vec<&str>, rows: Vec<Vec<String>>) -> Result<String, Problem> {
    // A spreadsheet would run a cell that looks like a formula.
    let as_text = |cell: &String| {
        format!(
            "{}{}",
            if cell.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" },
            render::visible(cell)
        )
    };
    let mut bytes = Vec::new();
    let mut writer = csv::Writer::from_writer(&mut bytes);
    let written = writer
        .write_record(headings)
        .and_then(|()| rows.iter().try_for_each(|row| writer.write_record(row.iter().map(as_text))));
    written.map_err(|error| Problem::failed("output", "cannot write the CSV").cause(error))?;
    drop(writer);
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
