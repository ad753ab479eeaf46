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
    if let Some(id) = &history.run {
        let mut run = session.run(id)?;
        flags.word_run(&mut run);
        if is_json {
            context.document.set_runs([Ok(run)].into_iter());
        } else {
            context.output.result(&render::run::record(&run, Timestamp::now()));
        }
        return Ok(());
    }
    let limit = history.limit.get();
    let Runs { sound: runs, damaged } =
        if is_json { session.verified_runs(limit)? } else { session.recent_runs(limit)? };
    // Those that hold a resource have just been announced.
    damaged.iter().filter(|run| run.holds.is_empty()).for_each(|run| context.output.warn(&run.error));
    context.document.set_damaged_runs(&damaged);
    if is_json {
        context.document.set_runs(runs.into_iter().map(move |summary| {
            let mut run = session.run(&summary.id)?;
            flags.word_run(&mut run);
            Ok(run)
        }));
    } else if !runs.is_empty() {
        let heading = ["RUN", "WHEN", "WHO", "REGION", "STATE", "WHAT"]
            .map(|title| Line::of(Tone::Dim, title))
            .to_vec();
        context.output.table([heading].into_iter().chain(runs.iter().map(row)).collect());
    } else if damaged.is_empty() {
        let account = &session.identity().scope.account;
        context.output.say(&[Line::of(Tone::Plain, format!("No runs yet in account {account}."))]);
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
