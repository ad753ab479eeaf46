//! The command line: arguments to a request, and the result as a table, JSON or CSV.

mod args;
mod environment;
mod file;
mod history;
mod interrupt;
mod json;
mod list;
mod output;
mod prompt;
mod request;
mod usage;
mod write;

use std::{process::ExitCode, sync::Arc};

pub use args::{Args, Demo, Format, Verb};
pub use output::Output;
pub use usage::usage;

use self::{interrupt::Interrupts, json::Document};
use crate::{
    engine::{Session, Setup},
    model::{Problem, ProblemKind, Rollout},
    render,
    signals::Signals,
};

/// What every verb works with.
struct Context {
    setup: Setup,
    rollout: Rollout,
    output: Output,
    interrupts: Interrupts,
    /// Filled in as the verb goes, so that a failure at any point prints what is known.
    document: Document,
    /// Whether `--exit-code` asked to hear that changes are pending.
    pending: bool,
}

impl Context {
    /// Signs in, and announces any run that did not finish.
    async fn connect(&mut self, announce: bool) -> Result<Arc<Session>, Problem> {
        let session = loop {
            match self.interrupts.cancelling(Session::open(&self.setup)).await {
                Err(problem) if problem.code == "credentials" && prompt::mfa_code(self).await => {}
                opened => break opened?,
            }
        };
        self.document.set_scope(&session.identity().scope);
        // A journal that cannot be read is reported by whatever goes on to need it.
        for run in announce.then(|| session.unfinished_runs().ok()).flatten().unwrap_or_default() {
            self.output.warn(&render::run::unfinished(&run, &session.identity().scope.region));
        }
        Ok(Arc::new(session))
    }
}

pub async fn run(verb: Verb, output: Output, setup: Setup, rollout: Rollout, signals: Signals) -> ExitCode {
    let mut context = Context {
        setup,
        rollout,
        output,
        interrupts: Interrupts::watch(signals),
        document: Document::for_verb(Some(&verb)),
        pending: false,
    };
    let result = match verb {
        Verb::Schema => {
            context.output.result_text(&crate::store::request_file::schema());
            // The schema is the whole output, whatever -o says.
            context.output.format = Format::Table;
            Ok(())
        }
        Verb::List(list) => list::run(&mut context, list).await,
        _ if context.output.format == Format::Csv => {
            Err(Problem::bad_input("arguments", "only `list` prints CSV").hint("use -o table or -o json"))
        }
        Verb::History(history) => history::run(&mut context, history).await,
        Verb::Write(verb) => write::run(&mut context, verb).await,
    };
    let status = conclude(&context.output, context.document, result.err());
    if context.pending && status == 0 { ExitCode::from(4) } else { ExitCode::from(status) }
}

/// For a problem that comes before any verb can run.
pub fn fail(output: &Output, verb: Option<&Verb>, problem: Problem) -> ExitCode {
    ExitCode::from(conclude(output, Document::for_verb(verb), Some(problem)))
}

/// The one place that prints an error and picks the exit status.
fn conclude(output: &Output, mut document: Document, mut problem: Option<Problem>) -> u8 {
    if output.format == Format::Json {
        document.set_error(problem.as_ref().map(|problem| output.place.problem(problem)));
        output.result_text(&document.to_json());
    }
    problem = problem.or_else(|| output.failure());
    let Some(problem) = problem else { return 0 };
    output.error(&problem);
    match problem.kind {
        ProblemKind::Failed => 1,
        ProblemKind::BadInput => 2,
        ProblemKind::Refused => 3,
    }
}
