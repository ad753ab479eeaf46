//! A run as it happens, and then its result.

use ratatui::layout::Rect;

use super::{AppView, Dialog, Input, Intent, Response};
use crate::console::{
    keymap::{Command, Mode},
    live_run::{LiveRun, Turn},
    message::Subject,
    pane::{Focus, Scene},
    widget::{Canvas, Hint, Scroller, alert, busy, error_lines, spinner},
};
use crate::model::{Change, Run, RunState, Status, phrase::first_of};
use crate::render::{self, Line, Tone, group::Names, outcomes, words};

const BAR_WIDTH: usize = 20;
const ACCOUNTS_NAMED: usize = 3;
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
        let (done, all) = live.progress();
        let filled = BAR_WIDTH * done / all.max(1);
        let went_wrong = live.run.changes().filter(|(change, log)| {
            log.outcome.as_ref().is_some_and(|outcome| outcomes::went_wrong(change, outcome))
        });
        let wrong = match went_wrong.count() {
            0 => String::new(),
            count => format!(" · {count} went wrong"),
        };
        let doing = match (live.halting, live.probing) {
            (true, _) => Line::of(Tone::Warn, "Halting and restoring"),
            (_, true) => Line::of(Tone::Strong, "Checking permissions"),
            _ => Line::of(Tone::Strong, "Applying"),
        };
        let bar = Line::of(Tone::Accent, "━".repeat(filled))
            .add(Tone::Dim, "─".repeat(BAR_WIDTH.saturating_sub(filled)));
        busy(scene.now, " ")
            .join(doing)
            .plain("  ")
            .join(bar)
            .plain("  ")
            .join(live.tally())
            .add(Tone::Bad, wrong)
    } else if live.errors.is_empty() && live.later.is_empty() {
        Line::of(Tone::Good, "✓ ").add(Tone::Strong, "Done: ").join(live.tally())
    } else if live.progress().0 == 0 {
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
    if !live.later.is_empty() {
        let name = |turn: &Turn| scene.identity_of(&turn.preview.plan.scope).account_name();
        let names = first_of(ACCOUNTS_NAMED, live.later.iter().map(name));
        let staged =
            if live.later.iter().all(|turn| turn.edits.is_empty()) { "" } else { ", and staged again" };
        top.push(match live.is_running() && !live.halting {
            true => Line::of(Tone::Dim, "Next: ").hang().plain(names),
            false => alert(
                Tone::Warn,
                "! ",
                format!("Not begun{}: {names}", if live.is_running() { "" } else { staged }),
            ),
        });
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

/// A long run: what is in flight, what went wrong, and then the rest in groups.
fn digest(run: &Run, is_running: bool, scene: Scene<'_>, width: usize) -> Vec<Line> {
    let spinner = is_running.then(|| spinner(scene.now));
    let (in_full, quiet) = outcomes::by_attention(run);
    let mut blocks = Vec::from_iter(
        in_full.into_iter().map(|(change, log)| render::run::progress(change, log, spinner, scene.now)),
    );
    let names = Names::new(run.plan.changes.iter().map(Change::label), width, usize::MAX);
    blocks.extend(outcomes::quiet(&quiet, is_running, &names));
    blocks.retain(|block| !block.is_empty());
    blocks.join(&Line::default())
}

/// The lines, and the first one that needs attention.
fn changes(run: &Run, is_running: bool, scene: Scene<'_>, width: usize) -> (Vec<Line>, usize) {
    if run.plan.changes.len() > outcomes::MAX_SHOWN_IN_FULL {
        return (digest(run, is_running, scene, width), 0);
    }
    let spinner = is_running.then(|| spinner(scene.now));
    let (mut lines, mut attention, mut spaced) = (Vec::new(), None, false);
    for (change, log) in run.changes() {
        let went_well = log.outcome.as_ref().filter(|outcome| outcome.is_as_planned(change));
        let mut block = render::run::progress(change, log, spinner, scene.now);
        if went_well.is_some() && change.resumed.is_none() {
            block.splice(1..1, render::diff::fields(change));
        }
        if !lines.is_empty() && (spaced || block.len() > 1) {
            lines.push(Line::default());
        }
        let in_flight = log.outcome.is_none() && !log.steps.is_empty();
        let wanted = if is_running { in_flight } else { went_well.is_none() };
        attention = attention.or(wanted.then_some(lines.len()));
        spaced = block.len() > 1;
        lines.extend(block);
    }
    (lines, attention.unwrap_or(0))
}

/// The same for the runs of all the accounts that have begun, each under a heading.
fn all_changes(live: &LiveRun, scene: Scene<'_>, width: usize) -> (Vec<Line>, usize) {
    if !live.spans_accounts() {
        return changes(&live.run, live.is_running(), scene, width);
    }
    let (mut lines, mut attention) = (Vec::new(), 0);
    for (index, run) in live.runs().enumerate() {
        let (own, wanted) = changes(run, live.is_running() && index == live.earlier.len(), scene, width);
        lines.extend((index > 0).then(Line::default));
        attention = lines.len() + if wanted > 0 { wanted + 1 } else { 0 };
        let id = if run.id.is_empty() { String::new() } else { format!(" · run {}", run.id) };
        let name = scene.identity_of(&run.plan.scope).account_name();
        lines.push(Line::of(Tone::Dim, "── ").add(Tone::Accent, name).dim(format!("{id} ──")));
        lines.extend(own);
    }
    (lines, if live.is_running() || !live.errors.is_empty() { attention } else { 0 })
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
        let title = match live.earlier.len() + 1 + live.later.len() {
            1 => Line::of(Tone::Strong, title).add(Tone::Dim, format!(" · {}", live.run.plan.summary())),
            accounts => Line::of(Tone::Strong, format!("Runs in {accounts} accounts")),
        };
        let mut inner = canvas.frame(area, title, true);
        let mut top = overview(live, scene);
        top.push(Line::of(Tone::Dim, "─".repeat(inner.width.into())));
        canvas.lines_above(&mut inner, &top);
        let (lines, attention) = all_changes(live, scene, inner.width.into());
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
    // With several runs, History is the place to choose one.
    changed
        && live.earlier.is_empty()
        && live.is_recorded()
        && live.run.plan.is_reversible()
        && live.run.state() != RunState::Unfinished
}
