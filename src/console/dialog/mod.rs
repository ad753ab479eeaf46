//! Dialogs. They form a stack, and the top one gets all input. A dialog changes only itself: for
//! anything else it answers with an [`Intent`].

mod file_prompt;
mod filter_bar;
mod menu;
pub mod menus;
mod mfa_prompt;
mod pager;
pub mod pages;
mod question;
mod review;
mod run_view;
mod settings_editor;
mod stack_view;
mod tag_editor;
mod type_choices;
mod type_picker;

use std::{collections::BTreeSet, sync::Arc};

use crossterm::event::KeyEvent;
pub use file_prompt::FilePrompt;
pub use filter_bar::FilterBar;
pub use mfa_prompt::MfaPrompt;
pub use question::Question;
use ratatui::layout::{Constraint, Position, Rect};
pub use review::Review;
pub use run_view::RunView;
pub use settings_editor::SettingsEditor;
pub use stack_view::StackView;
pub use tag_editor::{TagChange, TagEditor};
pub use type_picker::TypePicker;

use super::{
    context::Context,
    keymap::{Command, Place},
    live_run::LiveRun,
    message::{Subject, Work},
    pane::{Column, Panes, Scene},
    widget::{Canvas, Hint},
};
use crate::{
    engine::Preview,
    model::{ApiCall, Consent, Field, MfaCode, Power, Problem, Read, Resource, ResourceKey, Value, Waiting},
    render::words,
};

pub enum Input {
    Command(Command),
    /// A key that is no command here.
    Key(KeyEvent),
    Paste(String),
    Click(Position),
}

#[derive(Clone)]
pub enum Intent {
    Command(Command),
    Resize(Vec<ResourceKey>, String),
    Power(Vec<ResourceKey>, Power),
    Tags(Vec<ResourceKey>, TagChange),
    /// `None` unstages the field.
    Set(Vec<ResourceKey>, Field, Option<Value>),
    Filter(String),
    /// A filter's name, and its text or `None` to forget it.
    SaveFilter(String, Option<String>),
    Sort(Column),
    Columns(Vec<Column>),
    /// What it is, and the text.
    Copy(String, String),
    Switch(Box<Context>),
    DiscardAndSwitch(Box<Context>),
    Reread(Read),
    RereadStacks,
    ShowStack(ResourceKey),
    /// To its row in its pane.
    GoTo(ResourceKey),
    ChangeSet(ResourceKey, Waiting),
    OpenFile(String),
    SaveFile(String),
    Review(Subject),
    /// For the review that is open.
    Preview(Subject),
    Apply(Arc<Preview>, Consent),
    /// An MFA device's serial, and its code.
    GiveCode(String, MfaCode),
    Warn(String),
    Work(Work),
    Quit,
}

pub enum Response {
    Stay,
    Close,
    Do(Intent),
    CloseAnd(Intent),
}

/// All that lies behind a dialog.
#[derive(Clone, Copy)]
pub struct Backdrop<'a> {
    pub scene: Scene<'a>,
    pub context: &'a Context,
    pub panes: &'a Panes,
    pub run: Option<&'a LiveRun>,
    pub calls: &'a [ApiCall],
}

pub trait Dialog {
    /// Whose keys it uses. `None` while it takes text, so that no letter is a command.
    fn place(&self) -> Option<Place>;

    fn input(&mut self, input: Input, behind: Backdrop<'_>) -> Response;

    /// `area` is all the room there is; a dialog takes what it needs.
    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, behind: Backdrop<'_>);

    fn hints(&self, behind: Backdrop<'_>) -> Vec<Hint>;

    /// It is cancelled if one of these disappears.
    fn targets(&self) -> &[ResourceKey] {
        &[]
    }

    /// Reads that it waits for, beyond those that its drawing misses.
    fn needs(&self) -> Option<&BTreeSet<Read>> {
        None
    }

    /// Reads that are made again every few seconds while it is on top.
    fn follows(&self) -> Vec<Read> {
        Vec::new()
    }

    /// Whether it is one row under the panes, and not a window over them.
    fn is_bar(&self) -> bool {
        false
    }

    fn asks_to_quit(&self) -> bool {
        false
    }

    fn shows_the_run(&self) -> bool {
        false
    }

    /// Whether it shows a spinner.
    fn is_waiting(&self) -> bool {
        false
    }

    /// What keeps it up to date, asked at each tick.
    fn poll(&self) -> Option<Intent> {
        None
    }

    fn previewed(&mut self, _preview: Result<Arc<Preview>, Problem>) {}
}

/// It takes the whole width sooner than leave slivers of the pane at its sides.
fn centred(area: Rect, width: usize, height: usize) -> Rect {
    const LEAST_MARGINS: usize = 14;
    let length = |wanted: usize| Constraint::Length(wanted.try_into().unwrap_or(u16::MAX));
    let width = if width + LEAST_MARGINS > area.width.into() { area.width.into() } else { width };
    area.centered(length(width), length(height))
}

/// Takes `count` rows off the top of `area`.
fn take_rows(area: &mut Rect, count: usize) -> Rect {
    let height = u16::try_from(count).unwrap_or(u16::MAX).min(area.height);
    let taken = Rect { height, ..*area };
    (area.y, area.height) = (area.y + height, area.height - height);
    taken
}

/// "web-1", or "3 instances".
pub fn name_of(targets: &[&Resource]) -> String {
    match targets {
        [] => "nothing".to_owned(),
        [only] => only.label().to_owned(),
        [first, rest @ ..] if rest.iter().all(|it| it.key().kind == first.key().kind) => {
            words::count(targets.len(), first.key().kind.noun())
        }
        _ => words::count(targets.len(), "resource"),
    }
}

fn resources<'a>(keys: &[ResourceKey], scene: Scene<'a>) -> Vec<&'a Resource> {
    keys.iter().filter_map(|key| scene.lookup.resource(key).value()?).collect()
}

/// The targets' name, and how many of them are out of sight.
fn describe_targets(keys: &[ResourceKey], behind: Backdrop<'_>) -> String {
    let name = name_of(&resources(keys, behind.scene));
    match behind.panes.list().hidden(keys.iter()).len() {
        0 => name,
        _ if keys.len() == 1 => format!("{name} (marked, hidden by the filter)"),
        hidden => format!("{name} ({hidden} hidden by the filter)"),
    }
}
