//! The command line: arguments to a request, and the result as a table, JSON or CSV.

mod args;
mod bar;
mod doctor;
mod environment;
mod file;
mod history;
mod interrupt;
mod json;
mod list;
mod object;
mod output;
mod prompt;
mod reference;
mod request;
mod spec;
mod stack;
mod survey;
mod usage;
mod write;

use std::{process::ExitCode, sync::Arc};

pub use args::{Args, Demo, Format, Verb};
pub use output::Output;
pub use reference::reference;
pub use usage::usage;

use self::{interrupt::Interrupts, json::Document};
use crate::{
    engine::{Reach, Session, Setup},
    model::{Problem, ProblemKind, Rollout},
    render,
    signals::Signals,
};

/// What every verb works with.
struct Context {
    setup: Setup,
    reach: Reach,
    rollout: Rollout,
    output: Output,
    interrupts: Interrupts,
    /// Filled in as the verb goes, so that a failure at any point prints what is known.
    document: Document,
    /// Whether `--exit-code` asked to hear that changes are pending.
    pending: bool,
}

impl Context {
    /// Signs in to one region, for a verb that has no meaning across several.
    async fn connect(&mut self, announce: bool) -> Result<Arc<Session>, Problem> {
        if !self.reach.regions.is_empty() {
            return Err(Problem::bad_input("arguments", "this command works in one region at a time")
                .hint("give --region once, with a region's name"));
        }
        self.connect_across(announce).await
    }

    /// Signs in, and announces any run that did not finish.
    async fn connect_across(&mut self, announce: bool) -> Result<Arc<Session>, Problem> {
        if !self.reach.profiles.is_empty() {
            return Err(Problem::bad_input("arguments", "only `list` and the console take several profiles")
                .cause("a plan and its history belong to one account")
                .hint("give --profile once"));
        }
        let session = loop {
            match self.interrupts.cancelling(Session::open_across(&self.setup, &self.reach.regions)).await {
                Err(problem) if problem.code == "credentials" && prompt::mfa_code(self).await => {}
                opened => break opened?,
            }
        };
        self.document.set_scopes(session.scopes());
        if announce {
            // A journal that cannot be read is reported by whatever goes on to need it.
            let _ = self.announce_unfinished(&session);
        }
        Ok(Arc::new(session))
    }

    fn announce_unfinished(&self, session: &Session) -> Result<(), Problem> {
        let open = session.open_runs()?;
        for run in open.sound.iter().filter(|run| !run.live) {
            self.output.warn(&render::run::unfinished(run, &session.identity().scope.region));
        }
        open.damaged.iter().for_each(|run| self.output.warn(&run.problem));
        Ok(())
    }
}

pub async fn run(
    verb: Verb,
    output: Output,
    setup: Setup,
    reach: Reach,
    rollout: Rollout,
    signals: Signals,
) -> ExitCode {
    let mut context = Context {
        setup,
        reach,
        rollout,
        output,
        interrupts: Interrupts::watch(signals),
        document: Document::for_verb(Some(&verb)),
        pending: false,
    };
    let result = match verb {
        Verb::Reference(verb) => return reference(&verb, context.output),
        Verb::List(list) => list::run(&mut context, list).await,
        _ if context.output.format == Format::Csv => {
            Err(Problem::bad_input("arguments", "only `list` prints CSV").hint("use -o table or -o json"))
        }
        Verb::Stack(show) => stack::show(&mut context, show).await,
        Verb::Doctor => doctor::run(&mut context).await,
        Verb::History(history) => history::run(&mut context, history).await,
        Verb::Write(verb) => write::run(&mut context, verb).await,
    };
    context.setup.mishaps.take().iter().for_each(|problem| context.output.warn(problem));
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
        output.result_json(&document);
    }
    // The process is about to end, and freeing a large fleet piece by piece would only delay that.
    std::mem::forget(document);
    problem = problem.or_else(|| output.failure());
    let Some(problem) = problem else { return 0 };
    output.error(&problem);
    match problem.kind {
        ProblemKind::Failed => 1,
        ProblemKind::BadInput => 2,
        ProblemKind::Refused => 3,
    }
}
