//! The `history` verb.

use jiff::Timestamp;

use super::{Context, Format, args::History};
use crate::{
    model::{Problem, Run},
    render::{self, Line, Tone, words},
    store::Runs,
};

pub(super) async fn run(context: &mut Context, history: History) -> Result<(), Problem> {
    let session = context.connect_across().await?;
    let Runs { sound: mut runs, damaged } = match &history.run {
        Some(id) => Runs { sound: vec![session.run(id)?], damaged: Vec::new() },
        None => session.recent_runs(history.limit.get())?,
    };
    // Those that hold a resource have just been announced.
    damaged.iter().filter(|run| run.holds.is_empty()).for_each(|run| context.output.warn(&run.problem));
    context.document.set_damaged_runs(&damaged);
    runs.iter_mut().for_each(|run| context.output.place.complete_run(run));
    context.document.set_runs(&runs);
    match (runs.as_slice(), history.run) {
        _ if context.output.format == Format::Json => {}
        ([run], Some(_)) => context.output.result(&render::run::record(run, Timestamp::now())),
        ([], _) if !damaged.is_empty() => {}
        ([], _) => context.output.say(&[Line::of(
            Tone::Plain,
            format!("No runs yet in account {}.", session.identity().scope.account),
        )]),
        (runs, _) => {
            let heading = ["RUN", "WHEN", "WHO", "REGION", "STATE", "WHAT"]
                .map(|title| Line::of(Tone::Dim, title))
                .to_vec();
            context.output.table([heading].into_iter().chain(runs.iter().map(row)).collect());
        }
    }
    Ok(())
}

fn row(run: &Run) -> Vec<Line> {
    let plain = |text: &str| Line::of(Tone::Plain, text);
    vec![
        plain(&run.id),
        plain(&words::time(run.started)),
        plain(words::caller(&run.who)),
        plain(&run.plan.region_names()),
        render::run::state(run.state()),
        plain(&render::run::summary(&run.plan)),
    ]
}
