//! Dialogs. They form a stack, and the top one gets all input. A dialog changes only itself: for
//! anything else it answers with an [`Intent`].

mod editor;

mod filter_bar;
pub mod menu;
pub mod page;
mod prompt;
mod question;
mod review;
mod review_list;
mod review_plans;
mod run_view;
mod settings_editor;
mod stack_view;
mod tag_editor;
mod type_choices;
mod type_picker;

use std::{collections::BTreeSet, sync::Arc};

use crossterm::event::KeyEvent;
use ratatui::layout::{Position, Rect};

use super::{
    context::Context,
    keymap::{Command, Mode},
    live_run::LiveRun,
    message::{Previews, Subject, Work},
    pane::{Column, Panes, Scene},
    widget::{Canvas, Hint, TextField},
};
use crate::engine::{Preview, ScanProgress};
use crate::kinds::{Resource, stack::Waiting};
use crate::model::{ApiCall, Consent, Error, Field, MfaCode, Power, Read, ResourceKey, Value};
pub use filter_bar::FilterBar;
pub use prompt::{FilePrompt, MfaPrompt};
pub use question::Question;
pub use review::Review;
pub use run_view::RunView;
pub use settings_editor::SettingsEditor;
pub use stack_view::StackView;
pub use tag_editor::{TagChange, TagEditor};
pub use type_picker::TypePicker;

pub enum Input {
    Command(Command),
    /// A key that is no command here.
    Key(KeyEvent),
    Paste(String),
    Click(Position),
}

impl Input {
    /// True if it was text, or an edit to it.
    fn type_into(&self, field: &mut TextField) -> bool {
        match self {
            Self::Key(key) => field.key(*key),
            Self::Paste(text) => field.paste(text),
            Self::Command(_) | Self::Click(_) => false,
        }
    }

    /// The index in a numbered list that a digit picks.
    fn pick(&self) -> Option<usize> {
        let Self::Key(key) = self else { return None };
        (key.code.as_char()?.to_digit(10)? as usize).checked_sub(1)
    }
}

#[derive(Clone)]
pub enum Intent {
    Command(Command),
    /// A type was picked. If an instance has an owner, a menu asks which way to go.
    Resize(Vec<ResourceKey>, String),
    StageResize {
        targets: Vec<ResourceKey>,
        name: String,
        through_owner: bool,
    },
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
    /// Discards what is staged, and does not ask.
    ForceSwitch(Box<Context>),
    ReadUsage(Vec<ResourceKey>),
    Reread(Read),
    RereadStacks,
    ShowStack(ResourceKey),
    EditStack(ResourceKey),
    /// To its row in its pane.
    GoTo(ResourceKey),
    ChangeSet(ResourceKey, Waiting),
    OpenFile(String),
    SaveFile(String),
    Export(String),
    Review(Subject),
    /// For the review that is open.
    Preview(Subject),
    /// The same, with draining turned on or off.
    Drain(Subject, bool),
    /// The same for what is staged, with snapshots turned on or off.
    Snapshots(bool),
    /// Unstages these, and previews what is left.
    UnstageReviewed(Vec<ResourceKey>),
    /// One preview for each account, in turn.
    Apply(Vec<Arc<Preview>>, Consent),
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

/// A read-only view of the app, for dialogs.
#[derive(Clone, Copy)]
pub struct AppView<'a> {
    pub scene: Scene<'a>,
    pub context: &'a Context,
    pub panes: &'a Panes,
    pub run: Option<&'a LiveRun>,
    pub calls: &'a [ApiCall],
    pub scan: Option<ScanProgress>,
}

pub trait Dialog {
    /// `None` while it takes text, so that no letter is a command.
    fn mode(&self) -> Option<Mode> {
        None
    }

    fn input(&mut self, input: Input, app: AppView<'_>) -> Response;

    /// `area` is all the room there is; a dialog takes what it needs.
    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, app: AppView<'_>);

    fn hints(&self, app: AppView<'_>) -> Vec<Hint>;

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

    /// An intent to carry out at each tick, to keep it up to date.
    fn poll(&self) -> Option<Intent> {
        None
    }

    fn awaits_previews(&self) -> bool {
        false
    }

    fn previewed(&mut self, _previews: Result<Previews, Error>) {}
}

fn resources<'a>(keys: &[ResourceKey], scene: Scene<'a>) -> Vec<&'a Resource> {
    keys.iter().filter_map(|key| scene.lookup.resource(key).value()?).collect()
}
