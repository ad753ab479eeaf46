//! A run as it happens, and then its result.

use ratatui::layout::Rect;

use super::{Backdrop, Dialog, Input, Intent, Response};
use crate::console::{
    keymap::{Command, Place},
    live_run::LiveRun,
    message::Subject,
    pane::{Focus, Scene},
    widget::{Canvas, Hint, Scroller, error_lines, hint, scroll_hint, spinner},
};
use crate::model::{RunState, Status};
use crate::render;
use crate::render::{Line, Tone, words};

/// Past this many changes, one that went well takes a single line.
const TOLD_IN_FULL: usize = 3;
const BAR_WIDTH: usize = 20;

#[derive(Default)]
pub struct RunView {
    scroller: Scroller,
    /// Once the operator scrolls, the view no longer follows the work.
    scrolled: bool,
}

fn status(live: &LiveRun, scene: Scene<'_>) -> Line {
    let took = live.ended.unwrap_or(scene.now).duration_since(live.began).unsigned_abs();
    let line = if live.is_going() {
        let filled = BAR_WIDTH * live.run.outcomes().count() / live.run.plan.changes.len().max(1);
        let doing = match (live.halting, live.probing) {
            (true, _) => Line::of(Tone::Warn, "Halting and restoring"),
            (_, true) => Line::of(Tone::Strong, "Checking permissions"),
            _ => Line::of(Tone::Strong, "Applying"),
        };
        let bar = Line::of(Tone::Accent, "━".repeat(filled))
            .add(Tone::Dim, "─".repeat(BAR_WIDTH.saturating_sub(filled)));
        Line::of(Tone::Accent, spinner(scene.now))
            .plain(" ")
            .join(doing)
            .plain("  ")
            .join(bar)
            .plain("  ")
            .join(live.tally())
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
        // The cause and the hint of a change that failed are told below, with that change.
        let texts =
            live.run.outcomes().any(|outcome| outcome.message.is_some() && outcome.message == error.cause);
        top.extend(error_lines(error, &[]).into_iter().take(if texts { 1 } else { usize::MAX }));
    }
    if !live.stuck().is_empty() {
        top.push(Line::of(
            Tone::Warn,
            format!("! A stop is stuck. Wait, or press {} to force it.", scene.keys.label(Command::Force)),
        ));
    }
    if !live.is_going() && live.is_recorded() && live.run.state() == RunState::Unfinished {
        let (history, resume) = (scene.keys.label(Command::ShowHistory), scene.keys.label(Command::Resume));
        top.push(Line::of(
            Tone::Warn,
            format!("! The run is unfinished. Press {history}, then {resume}, to resume it."),
        ));
    }
    top
}

/// The lines, and the first one that needs attention.
fn changes(live: &LiveRun, scene: Scene<'_>) -> (Vec<Line>, usize) {
    let brief = live.run.plan.changes.len() > TOLD_IN_FULL;
    let (mut lines, mut attention, mut spaced) = (Vec::new(), None, false);
    for (change, log) in live.run.changes() {
        let went_well = log.outcome.as_ref().filter(|outcome| outcome.is_as_planned(change));
        let mut texts = match went_well.filter(|_| brief) {
            Some(outcome) => render::run::outcome(change, outcome),
            None => {
                render::run::progress(change, log, live.is_going().then(|| spinner(scene.now)), scene.now)
            }
        };
        if went_well.is_some() && !brief && change.resumed.is_none() {
            texts.splice(1..1, render::diff::fields(change));
        }
        if !lines.is_empty() && (spaced || texts.len() > 1) {
            lines.push(Line::default());
        }
        let wanted = if live.is_going() {
            log.outcome.is_none() && !log.steps.is_empty()
        } else {
            went_well.is_none()
        };
        attention = attention.or(wanted.then_some(lines.len()));
        spaced = texts.len() > 1;
        lines.extend(texts);
    }
    (lines, attention.unwrap_or(0))
}

impl Dialog for RunView {
    fn place(&self) -> Option<Place> {
        Some(Place::Run)
    }

    fn input(&mut self, input: Input, behind: Backdrop<'_>) -> Response {
        let going = behind.run.is_some_and(LiveRun::is_going);
        match input {
            Input::Command(Command::Back) => Response::Close,
            Input::Command(Command::Open) if !going => Response::Close,
            Input::Command(Command::Undo) => match behind.run.filter(|live| !going && can_be_undone(live)) {
                Some(live) => Response::CloseAnd(Intent::Review(Subject::Undo(live.run.id.clone()))),
                None => Response::Stay,
            },
            Input::Command(
                command @ (Command::Output
                | Command::Halt
                | Command::Force
                | Command::Quit
                | Command::Help
                | Command::SignIn),
            ) => Response::Do(Intent::Command(command)),
            Input::Command(command) => {
                self.scrolled |= self.scroller.step(command);
                Response::Stay
            }
            // Once it has ended, a pane's key needs no Esc first.
            Input::Key(key) if !going => {
                let goes_to_a_pane =
                    |command: &Command| Focus::all().iter().any(|pane| pane.tab().0 == *command);
                let command = behind.scene.keys.command(Place::Instances, key).filter(goes_to_a_pane);
                command.map_or(Response::Stay, |command| Response::CloseAnd(Intent::Command(command)))
            }
            Input::Key(_) | Input::Paste(_) | Input::Click(_) => Response::Stay,
        }
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, behind: Backdrop<'_>) {
        let (Some(live), scene) = (behind.run, behind.scene) else { return };

        let title = Line::of(
            Tone::Strong,
            if live.is_recorded() { format!("Run {}", live.run.id) } else { "Run".to_owned() },
        );
        let mut inner =
            canvas.frame(area, title.add(Tone::Dim, format!(" · {}", live.run.plan.summary())), true);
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

    fn hints(&self, behind: Backdrop<'_>) -> Vec<Hint> {
        let (Some(live), keys) = (behind.run, behind.scene.keys) else { return Vec::new() };
        let going = live.is_going();
        [
            (!live.stuck().is_empty()).then(|| hint(keys, Command::Force, "force the stop")),
            (going && !live.halting).then(|| hint(keys, Command::Halt, "halt")),
            (!going && can_be_undone(live)).then(|| hint(keys, Command::Undo, "undo")),
            live.current_instance().map(|_| hint(keys, Command::Output, "boot log")),
            Some(scroll_hint(keys)),
            Some(hint(keys, Command::Back, if going { "browse while it runs" } else { "close" })),
        ]
        .into_iter()
        .flatten()
        .collect()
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
