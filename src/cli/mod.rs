//! The command line: arguments to a request, and the result as a table, JSON or CSV.

mod accounts;
mod advise;
mod args;
mod context;
mod doctor;
mod exit;
mod history;
mod interrupt;
mod json;
mod kinds;
mod list;
mod output;
mod piped_ids;
mod progress;
mod prompt;
mod reference;
mod request;
mod resume;
mod review;
mod scan;
mod scan_progress;
mod stack;
mod timeline;
mod usage;
mod write;

use std::process::ExitCode;

use self::{
    context::Context,
    exit::{Exit, finish},
    interrupt::Interrupts,
    json::Document,
};
use crate::engine::{Accounts, Setup};
use crate::model::Rollout;
use crate::signals::Signals;
pub use args::{Args, Demo, Format, Verb};
pub use exit::fail;
pub use interrupt::wait_for_cleanup;
pub use output::Output;
pub use reference::reference;
pub use usage::{bad_arguments, parse};

pub async fn run(
    verb: Verb,
    output: Output,
    setup: Setup,
    accounts: Accounts,
    rollout: Rollout,
    signals: Signals,
) -> ExitCode {
    let (interrupts, document) =
        (Interrupts::watch(signals, setup.calls.scans()), Document::for_verb(Some(&verb)));
    let mut context =
        Context { setup, accounts, rollout, output, interrupts, document, session: None, pending: false };
    let result = match verb {
        Verb::Reference(verb) => return reference(&verb, context.output),
        _ if context.output.format == Format::Markdown && !is_plan_or_run(&verb) => {
            let hint = "use it with a command that makes changes, `plan` or `history RUN`";
            Err(bad_arguments("only a plan or a run prints as Markdown", hint))
        }
        Verb::List(list) => list::run(&mut context, list).await,
        Verb::Advise(advise) => advise::run(&mut context, advise).await,
        _ if context.output.format == Format::Csv => {
            Err(bad_arguments("only `list` and `advise` print CSV", "use -o table or -o json"))
        }
        Verb::Stack(show) => stack::show(&mut context, show).await,
        Verb::Doctor => doctor::run(&mut context).await,
        Verb::History(history) => history::run(&mut context, history).await,
        Verb::Write(verb) => write::run(&mut context, verb).await,
    };
    context.setup.warnings.take().iter().for_each(|error| context.output.warn(error));
    let exit = if context.pending { Exit::Pending } else { Exit::Done };
    finish(&context.output, context.document, result.map(|()| exit))
}

fn is_plan_or_run(verb: &Verb) -> bool {
    matches!(verb, Verb::Write(_) | Verb::History(args::History { run: Some(_), .. }))
}
