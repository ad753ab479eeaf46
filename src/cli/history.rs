//! The `history` verb.

use jiff::Timestamp;

use super::{Context, Format, args::History};
use crate::model::{Error, RunSummary};
use crate::render;
use crate::render::{Line, Tone, Wording, words};
use crate::store::Runs;

pub(super) async fn run(context: &mut Context, history: History) -> Result<(), Error> {
    let session = context.connect_across().await?;
    let (flags, is_json) = (context.output.flags.clone(), context.output.format == Format::Json);
    let reader = session.clone();
    let load = move |id: &str| -> Result<_, Error> {
        let mut run = reader.run(id)?;
        flags.word_run(&mut run);
        Ok(run)
    };
    if let Some(id) = &history.run {
        let run = load(id)?;
        if is_json {
            context.document.set_runs([Ok(run)].into_iter());
        } else {
            let heading = format!("Run {}: {}", run.id, run.state().label());
            context.output.section(&heading, &render::run::record(&run, Timestamp::now()));
        }
        return Ok(());
    }
    let limit = history.limit.get();
    let Runs { sound: runs, damaged } =
        if is_json { session.verified_runs(limit)? } else { session.recent_runs(limit)? };
    // Signing in has already warned of those that hold a resource.
    damaged.iter().filter(|run| run.holds.is_empty()).for_each(|run| context.output.warn(&run.error));
    context.document.set_damaged_runs(&damaged);
    if is_json {
        context.document.set_runs(runs.into_iter().map(move |summary| load(&summary.id)));
    } else if !runs.is_empty() {
        context.output.table(&["run", "when", "who", "region", "state", "what"], runs.iter().map(row));
    } else if damaged.is_empty() {
        let account = &session.identity().scope.account;
        context.output.note(Tone::Plain, format!("No runs yet in account {account}."));
    }
    Ok(())
}

fn row(run: &RunSummary) -> Vec<Line> {
    let plain = |text: &str| Line::of(Tone::Plain, text);
    vec![
        plain(&run.id),
        plain(&words::time(run.started)),
        plain(words::caller(&run.who)),
        plain(&run.regions.join(", ")),
        render::run::state(run.state()),
        plain(&run.what),
    ]
}
