//! The `history` verb.

use jiff::Timestamp;

use super::{Context, Format, args::History};
use crate::{
    model::{Problem, Run},
    render::{self, Line, Tone, words},
};

pub(super) async fn run(context: &mut Context, history: History) -> Result<(), Problem> {
    let session = context.connect_across(true).await?;
    let mut runs = match &history.run {
        Some(id) => vec![session.run(id)?],
        None => session.history(history.limit.get())?,
    };
    runs.iter_mut().for_each(|run| context.output.place.complete_run(run));
    context.document.set_runs(&runs);
    match (runs.as_slice(), history.run) {
        _ if context.output.format == Format::Json => {}
        ([run], Some(_)) => context.output.result(&render::run::record(run, Timestamp::now())),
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
