//! Text to read and scroll. Each file here writes some.

mod calls;
mod help;
mod row;

use ratatui::layout::Rect;

use super::{Backdrop, Dialog, Input, Intent, Response};
use crate::console::{
    keymap::{COMMANDS, Command, Place},
    widget::{Canvas, Hint, Scroller, centred, hint, scroll_hint},
};
use crate::kinds::Resource;
use crate::model::ResourceKey;
use crate::render::{Line, Tone};
pub use calls::calls;
pub use help::help;
pub use row::{console_output, details, run};

const READING_WIDTH: usize = 100;

/// Gives the text for a width.
type Text = dyn Fn(Backdrop<'_>, usize) -> Vec<Line>;

const ROW_COMMANDS: [(Command, &str); 9] = [
    (Command::Resize, "resize"),
    (Command::EditTags, "tags"),
    (Command::Protect, "protect"),
    (Command::Power, "power"),
    (Command::Output, "boot log"),
    (Command::EditSettings, "edit"),
    (Command::Copy, "copy"),
    (Command::Shell, "shell"),
    (Command::ProtectStop, "stop protection"),
];

pub struct Page {
    title: String,
    text: Box<Text>,
    scroller: Scroller,
    /// `None` fills the window.
    width: Option<usize>,
    refresh: Option<Intent>,
    poll: Option<Intent>,
    /// The row that it tells of, whose keys work here too.
    row: Option<ResourceKey>,
}

impl Page {
    /// `text` is asked at every frame, so the page follows what arrives.
    fn new(title: impl Into<String>, text: impl Fn(Backdrop<'_>, usize) -> Vec<Line> + 'static) -> Self {
        Self {
            title: title.into(),
            text: Box::new(text),
            scroller: Scroller::default(),
            width: None,
            refresh: None,
            poll: None,
            row: None,
        }
    }

    /// No wider than this, and no taller than its text.
    fn snug(self, width: usize) -> Self {
        Self { width: Some(width), ..self }
    }

    fn refreshed_by(self, intent: Intent) -> Self {
        Self { refresh: Some(intent), ..self }
    }

    fn polling(self, intent: Intent) -> Self {
        Self { poll: Some(intent), ..self }
    }

    fn of_row(self, key: ResourceKey) -> Self {
        Self { row: Some(key), ..self }
    }

    /// Those commands of the pane that would act on this row and no other.
    fn row_commands(&self, behind: Backdrop<'_>) -> Vec<(Command, &'static str)> {
        let pane = behind.panes.list();
        let is_target =
            !pane.has_marks() && self.row.is_some() && pane.current().map(Resource::key) == self.row.as_ref();
        let works_here = |command| {
            COMMANDS.iter().any(|it| it.command == command && it.places.contains(&Place::of(pane.kind)))
        };
        ROW_COMMANDS.into_iter().filter(|(command, _)| is_target && works_here(*command)).collect()
    }

    fn at_its_end(mut self) -> Self {
        self.scroller.step(Command::Bottom);
        self
    }
}

impl Dialog for Page {
    fn place(&self) -> Option<Place> {
        Some(Place::Reading)
    }

    fn input(&mut self, input: Input, behind: Backdrop<'_>) -> Response {
        match input {
            Input::Command(Command::Back | Command::Quit | Command::Open | Command::Help) => Response::Close,
            Input::Command(Command::Refresh) => self.refresh.clone().map_or(Response::Stay, Response::Do),
            Input::Command(command) => {
                self.scroller.step(command);
                Response::Stay
            }
            Input::Key(key) => {
                let command = behind.scene.keys.command(Place::of(behind.panes.list().kind), key);
                let offered =
                    command.filter(|command| self.row_commands(behind).iter().any(|(it, _)| it == command));
                offered.map_or(Response::Stay, |command| Response::CloseAnd(Intent::Command(command)))
            }
            Input::Paste(_) | Input::Click(_) => Response::Stay,
        }
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, behind: Backdrop<'_>) {
        let room =
            usize::from(self.width.map_or(area, |width| centred(area, width, 1)).width).saturating_sub(4);
        let text = (self.text)(behind, room);
        let height = || text.iter().map(|line| line.wrapped(room).len()).sum::<usize>() + 2;
        let frame = self.width.map_or(area, |width| centred(area, width, height()));
        self.scroller.set(text);
        let inner = canvas.frame(frame, Line::of(Tone::Strong, &self.title), true);
        self.scroller.draw(canvas, frame, inner);
    }

    fn hints(&self, behind: Backdrop<'_>) -> Vec<Hint> {
        let keys = behind.scene.keys;
        let refresh = self.refresh.as_ref().map(|_| hint(keys, Command::Refresh, "read again"));
        let of_row = self.row_commands(behind).into_iter().map(|(command, does)| hint(keys, command, does));
        [scroll_hint(keys)]
            .into_iter()
            .chain(refresh)
            .chain(of_row)
            .chain([hint(keys, Command::Back, "close")])
            .collect()
    }

    fn poll(&self) -> Option<Intent> {
        self.poll.clone()
    }
}
