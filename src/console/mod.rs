//! The console. Keys, ticks and replies arrive as messages; [`App`] changes only on a message and
//! does no I/O, but returns effects; a [`Worker`] carries those out in the background.

mod app;
mod cache;
mod context;
mod dialog;
mod external;
mod keeper;
mod keymap;
mod live_plan;
mod live_run;
mod message;
mod old_flags;
mod pane;
mod previews;
pub mod terminal;
mod theme;
mod widget;
mod wording;
mod worker;

use std::{
    io::{self, IsTerminal, Write},
    panic::AssertUnwindSafe,
    time::Duration,
};

use futures_util::FutureExt;
use tokio::{sync::mpsc, time::Instant};

use self::{
    message::crashed,
    terminal::{Screen, unusable},
};
use crate::engine::{Accounts, Setup};
use crate::model::{Error, ErrorCode};
use crate::render::Line;
use crate::signals::{Signal, Signals};
use crate::store::{Config, LastContext, ThemeName};
pub use app::App;
pub use context::Context;
pub use keymap::{COMMANDS, KeyMap};
pub use message::{Effect, External, Message, Reply, Work};
#[cfg(test)]
pub(crate) use pane::Column;
pub use worker::Worker;

const ANIMATED_TICK: Duration = Duration::from_millis(120);
const IDLE_TICK: Duration = Duration::from_secs(1);
/// Messages handled between two frames, so that a flood of replies cannot freeze the screen.
const MESSAGES_PER_FRAME: usize = 256;

type Inbox = mpsc::UnboundedReceiver<Message>;

/// Returns what to print once the terminal is restored.
pub async fn run(
    setup: Setup,
    accounts: Accounts,
    mut config: Config,
    mut signals: Signals,
) -> Result<Vec<Line>, Error> {
    let is_set = |name: &str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    if is_set("NO_COLOR") {
        config.console.theme = ThemeName::Plain;
    }
    let last = LastContext::load(&setup.paths.data);
    let context = Context::new(&setup, accounts, &last, is_set);
    let mouse = config.console.mouse;
    let mut app = App::new(config, context, last, jiff::Timestamp::now())?;
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Err(Error::bad_input(ErrorCode::Terminal, "the console needs a terminal")
            .hint("for scripts there are commands: see `refit --help`"));
    }
    let (outbox, mut inbox) = mpsc::unbounded_channel();
    let mut worker = Worker::new(setup.clone(), outbox.clone());
    let mut screen = Screen::enter(mouse, outbox).map_err(unusable)?;
    let events = event_loop(&mut app, &mut screen, &mut worker, &mut inbox, &mut signals);
    let ended = AssertUnwindSafe(events).catch_unwind().await;
    drop(screen);
    let screen_error = ended.unwrap_or_else(|_| Err(crashed())).err();
    // However the console ended, wait for a run in flight to reach a safe state.
    let run_error = halt_and_wait(&mut app, &worker, &mut inbox, &mut signals).await;
    app.closing_work().into_iter().for_each(|work| worker.start(work));
    worker.finish_saving().await;
    if let Some(last) = app.last_context() {
        last.save(&setup.paths.data);
    }
    let exit_summary = app.exit_summary();
    if let Some(error) = run_error.or(screen_error) {
        print_to_stderr(&exit_summary);
        return Err(error);
    }
    Ok(exit_summary)
}

async fn event_loop(
    app: &mut App,
    screen: &mut Screen,
    worker: &mut Worker,
    inbox: &mut Inbox,
    signals: &mut Signals,
) -> Result<(), Error> {
    let mut ticked = Instant::now();
    loop {
        screen.draw(|frame| app.draw(frame)).map_err(unusable)?;
        for effect in app.take_effects() {
            match effect {
                Effect::Quit => return Ok(()),
                Effect::Copy(text) => screen.copy(&text).map_err(unusable)?,
                Effect::External(external) => {
                    screen.leave();
                    let Some(ended) = external::run(external, signals).await else { return Ok(()) };
                    screen.reclaim().map_err(unusable)?;
                    worker.post(ended);
                }
                Effect::Work(work) => worker.start(work),
            }
        }
        let tick = ticked + if app.is_animated() { ANIMATED_TICK } else { IDLE_TICK };
        let first = tokio::select! {
            biased;
            _ = signals.next() => return Ok(()),
            () = tokio::time::sleep_until(tick) => {
                ticked = Instant::now();
                Some(Message::Tick(jiff::Timestamp::now()))
            }
            message = inbox.recv() => message,
        };
        let waiting = std::iter::from_fn(|| inbox.try_recv().ok());
        for message in first.into_iter().chain(waiting).take(MESSAGES_PER_FRAME) {
            match message {
                Message::Fatal(error) => return Err(error),
                message => app.update(message),
            }
        }
    }
}

/// Interrupts the run in flight, if there is one, and waits until it is safe to exit.
async fn halt_and_wait(
    app: &mut App,
    worker: &Worker,
    inbox: &mut Inbox,
    signals: &mut Signals,
) -> Option<Error> {
    if !worker.interrupt() {
        return None;
    }
    let notice = "Interrupted: restoring what is in flight, and starting nothing new. Ctrl-C exits at once.";
    print_to_stderr(&[Line::default().plain(notice)]);
    loop {
        tokio::select! {
            Some(message) = inbox.recv() => {
                let Message::Reply { reply, .. } = &message else { continue };
                let ended = if let Reply::RunEnded(report) = reply { Some(report.error.clone()) } else { None };
                app.update(message);
                if let Some(error) = ended {
                    return error;
                }
            }
            signal = signals.next() => if signal == Signal::Interrupt {
                return app.interrupted_error();
            },
        }
    }
}

fn print_to_stderr(lines: &[Line]) {
    let _ = lines.iter().try_for_each(|line| writeln!(io::stderr(), "{}", line.text()));
}
