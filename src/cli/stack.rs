//! The `stack` verb.

use serde_json::Value;

use super::{
    Context, Format,
    args::Show,
    kinds::stack::{change_set, details},
};
use crate::kinds::stack::Template;
use crate::model::{Error, ErrorCode, Known, Lookup, Read, Remedy, ResourceKey, Suggestion, remedy};
use crate::render;
use crate::render::{Line, Tone, stack::Part};

pub(super) async fn show(context: &mut Context, show: Show) -> Result<(), Error> {
    let session = context.connect().await?;
    let reading = async { Ok(session.observe(|lookup| read(&show, lookup)).await) };
    let (found, observation) = context.interrupts.cancellable(reading).await?;
    let (key, lines, details) = found?;
    let lookup = observation.lookup();
    context.document.set_resources(Vec::from_iter(lookup.resource(&key).value().flatten().cloned()), &lookup);
    context.document.set_stack_details(details);
    let is_template = show.part == Part::Template && show.change_set.is_none();
    let is_raw = is_template && context.output.format == Format::Table;
    match lookup.template(&key, None).value().filter(|_| is_raw) {
        // Unwrapped and with its tabs, so that it can be saved and deployed again.
        Some(text) => {
            let safe =
                |line: &str| line.split('\t').map(render::visible).collect::<Vec<_>>().join("\t") + "\n";
            context.output.result_text(&text.lines().map(safe).collect::<String>());
            if Template::may_be_damaged(text) {
                let caution =
                    "AWS gives each letter outside ASCII as ?, so check each ? before you deploy this copy.";
                context.output.note(Tone::Warn, caution);
            }
        }
        None if lines.is_empty() => context.output.note(Tone::Dim, "There are none."),
        None => context.output.result(&lines),
    }
    Ok(())
}

/// The lines to print, and the keys to add to the stack in JSON.
fn read(show: &Show, lookup: &Lookup<'_>) -> Result<(ResourceKey, Vec<Line>, Value), Error> {
    let missing = |what: String, hint: Remedy| Error::failed(ErrorCode::NoMatch, what).hint(hint);
    let found = or_error(lookup.listing(Read::StackNamed(show.name.clone())), &show.name)?;
    let hint = remedy![Suggestion::Refit("list stacks".into()), " shows what is there"];
    let stack = found.and_then(|found| found.first()?.stack());
    let stack = stack.ok_or_else(|| missing(format!("there is no stack {}", show.name), hint))?;
    let Some(name) = &show.change_set else {
        let rows = or_error(render::stack::part(show.part, stack, lookup), &show.name)?.unwrap_or_default();
        let lines = rows.into_iter().map(|(line, _)| line).collect();
        return Ok((stack.key.clone(), lines, details(show.part, stack, lookup).unwrap_or_default()));
    };
    let lines = or_error(render::stack::change_set(stack, name, lookup), &show.name)?.flatten();
    let hint =
        remedy![Suggestion::Refit(format!("stack {} change-sets", stack.name)), " lists those that are"];
    let (lines, set) = (lines.zip(lookup.change_set(&stack.key, name).value().flatten()))
        .ok_or_else(|| missing(format!("no change set {name} is waiting"), hint))?;
    Ok((stack.key.clone(), lines, change_set(set, stack)))
}

fn or_error<T>(known: Known<'_, T>, stack: &str) -> Result<Option<T>, Error> {
    match known {
        Known::Failed(error) => Err(error.to_error(&format!("read stack {stack}"))),
        known => Ok(known.value()),
    }
}
