//! A run as it happens, and then its result.

use ratatui::layout::Rect;

use super::{AppView, Dialog, Input, Intent, Response};
use crate::console::{
    keymap::{Command, Mode},
    live_run::LiveRun,
    message::Subject,
    pane::{Focus, Scene},
    widget::{Canvas, Hint, Scroller, busy, error_lines, spinner},
};
use crate::model::{RunState, Status};
use crate::render::{self, Line, Tone, words};

/// Past this many changes, one that went well takes a single line.
const MAX_SHOWN_IN_FULL: usize = 3;
const BAR_WIDTH: usize = 20;
/// Passed on to the app.
const APP_COMMANDS: [Command; 6] =
    [Command::Output, Command::Halt, Command::Force, Command::Quit, Command::Help, Command::SignIn];

#[derive(Default)]
pub struct RunView {
    scroller: Scroller,
    /// Once the user scrolls, the view no longer follows the work.
    scrolled: bool,
}

fn status(live: &LiveRun, scene: Scene<'_>) -> Line {
    let took = live.ended.unwrap_or(scene.now).duration_since(live.began).unsigned_abs();
    let line = if live.is_running() {
        let filled = BAR_WIDTH * live.run.outcomes().count() / live.run.plan.changes.len().max(1);
        let doing = match (live.halting, live.probing) {
            (true, _) => Line::of(Tone::Warn, "Halting and restoring"),
            (_, true) => Line::of(Tone::Strong, "Checking permissions"),
            _ => Line::of(Tone::Strong, "Applying"),
        };
        let bar = Line::of(Tone::Accent, "━".repeat(filled))
            .add(Tone::Dim, "─".repeat(BAR_WIDTH.saturating_sub(filled)));
        busy(scene.now, " ").join(doing).plain("  ").join(bar).plain("  ").join(live.tally())
    } else if live.errors.is_empty() {
        Line::of(Tone::Good, "✓ ").add(Tone::Strong, "Done: ").join(live.tally())
    } else if live.run.outcomes().next().is_none() {
        Line::of(Tone::Strong, "Nothing was applied")
    } else {
        Line::of(Tone::Strong, "Ended: ").join(live.tally())
    };
    let left_out = if live.left_out > 0 { format!(" · {} left out", live.left_out) } else { String::new() };
    line.add(Tone::Warn, left_out).add(Tone::Dim, format!(" · {}", words::duration(took)))
}

/// What stays in view above the changes.
fn overview(live: &LiveRun, scene: Scene<'_>) -> Vec<Line> {
    let mut top = vec![status(live, scene)];
    for error in &live.errors {
        // The cause and the hint of a failed change are shown below, with that change.
        let repeats = live.run.outcomes().any(|it| it.message.is_some() && it.message == error.cause);
        top.extend(error_lines(error, &[]).into_iter().take(if repeats { 1 } else { usize::MAX }));
    }
    if !live.stuck().is_empty() {
        let force = scene.keys.label(Command::Force);
        top.push(Line::of(Tone::Warn, format!("! A stop is stuck. Wait, or press {force} to force it.")));
    }
    if !live.is_running() && live.is_recorded() && live.run.state() == RunState::Unfinished {
        let (history, resume) = (scene.keys.label(Command::ShowHistory), scene.keys.label(Command::Resume));
        let text = format!("! The run is unfinished. Press {history}, then {resume}, to resume it.");
        top.push(Line::of(Tone::Warn, text));
    }
    top
}

/// The lines, and the first one that needs attention.
fn changes(live: &LiveRun, scene: Scene<'_>) -> (Vec<Line>, usize) {
    let spinner = live.is_running().then(|| spinner(scene.now));
    let brief = live.run.plan.changes.len() > MAX_SHOWN_IN_FULL;
    let (mut lines, mut attention, mut spaced) = (Vec::new(), None, false);
    for (change, log) in live.run.changes() {
        let went_well = log.outcome.as_ref().filter(|outcome| outcome.is_as_planned(change));
        let mut block = match went_well.filter(|_| brief) {
            Some(outcome) => render::run::outcome(change, outcome),
            None => render::run::progress(change, log, spinner, scene.now),
        };
        if went_well.is_some() && !brief && change.resumed.is_none() {
            block.splice(1..1, render::diff::fields(change));
        }
        if !lines.is_empty() && (spaced || block.len() > 1) {
            lines.push(Line::default());
        }
        let in_flight = log.outcome.is_none() && !log.steps.is_empty();
        let wanted = if live.is_running() { in_flight } else { went_well.is_none() };
        attention = attention.or(wanted.then_some(lines.len()));
        spaced = block.len() > 1;
        lines.extend(block);
    }
    (lines, attention.unwrap_or(0))
}

impl Dialog for RunView {
    fn mode(&self) -> Option<Mode> {
        Some(Mode::Run)
    }

    fn input(&mut self, input: Input, app: AppView<'_>) -> Response {
        let going = app.run.is_some_and(LiveRun::is_running);
        match input {
            Input::Command(Command::Back) => Response::Close,
            Input::Command(Command::Open) if !going => Response::Close,
            Input::Command(Command::Undo) => match app.run.filter(|live| !going && can_be_undone(live)) {
                Some(live) => Response::CloseAnd(Intent::Review(Subject::Undo(live.run.id.clone()))),
                None => Response::Stay,
            },
            Input::Command(command) if self.scroller.step(command) => {
                self.scrolled = true;
                Response::Stay
            }
            Input::Command(command) if APP_COMMANDS.contains(&command) => {
                Response::Do(Intent::Command(command))
            }
            // Once it has ended, a pane's key needs no Esc first.
            Input::Key(key) if !going => {
                let goes_to_a_pane =
                    |command: &Command| Focus::all().iter().any(|pane| pane.tab().0 == *command);
                let command = app.scene.keys.command(Mode::Instances, key).filter(goes_to_a_pane);
                command.map_or(Response::Stay, |command| Response::CloseAnd(Intent::Command(command)))
            }
            Input::Command(_) | Input::Key(_) | Input::Paste(_) | Input::Click(_) => Response::Stay,
        }
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, app: AppView<'_>) {
        let (Some(live), scene) = (app.run, app.scene) else { return };
        let title = if live.is_recorded() { format!("Run {}", live.run.id) } else { "Run".to_owned() };
        let title = Line::of(Tone::Strong, title).add(Tone::Dim, format!(" · {}", live.run.plan.summary()));
        let mut inner = canvas.frame(area, title, true);
        let mut top = overview(live, scene);
        top.push(Line::of(Tone::Dim, "─".repeat(inner.width.into())));
        canvas.lines_above(&mut inner, &top);
        let (lines, attention) = changes(live, scene);
        self.scroller.set(lines);
        if !self.scrolled {
            self.scroller.show(attention, inner.width);
        }
        self.scroller.draw(canvas, area, inner);
    }

    fn hints(&self, app: AppView<'_>) -> Vec<Hint> {
        let (Some(live), keys) = (app.run, app.scene.keys) else { return Vec::new() };
        let going = live.is_running();
        vec![
            keys.hint_if(!live.stuck().is_empty(), Command::Force, "force the stop"),
            keys.hint_if(going && !live.halting, Command::Halt, "halt"),
            keys.hint_if(!going && can_be_undone(live), Command::Undo, "undo"),
            keys.hint_if(live.current_instance().is_some(), Command::Output, "boot log"),
            keys.scroll_hint(),
            keys.hint(Command::Back, if going { "browse while it runs" } else { "close" }),
        ]
    }

    fn shows_the_run(&self) -> bool {
        true
    }
}

fn can_be_undone(live: &LiveRun) -> bool {
    let changed =
        live.run.outcomes().any(|outcome| matches!(outcome.status, Status::Applied | Status::Failed));
    changed && live.is_recorded() && live.run.plan.is_reversible() && live.run.state() != RunState::Unfinished
}
