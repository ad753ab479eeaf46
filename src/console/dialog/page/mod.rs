//! A dialog of text to read and scroll. Each file here builds some pages.

mod calls;
mod help;
mod row;
mod timeline;

use ratatui::layout::Rect;

use super::{AppView, Dialog, Input, Intent, Response};
use crate::console::{
    keymap::{Command, Mode},
    widget::{Canvas, Hint, Scroller, centred},
};
use crate::kinds::Resource;
use crate::model::ResourceKey;
use crate::render::Line;
pub use calls::calls;
pub use help::help;
pub use row::{advice, console_output, details, run};
pub use timeline::timeline;

const READING_WIDTH: usize = 100;

/// Returns the text for a width.
type Text = dyn Fn(AppView<'_>, usize) -> Vec<Line>;

const ROW_COMMANDS: [(Command, &str); 11] = [
    (Command::Resize, "resize"),
    (Command::EditTags, "tags"),
    (Command::Protect, "protect"),
    (Command::Power, "power"),
    (Command::Output, "boot log"),
    (Command::EditVolumes, "volumes"),
    (Command::EditSettings, "edit"),
    (Command::Timeline, "who changed it"),
    (Command::Copy, "copy"),
    (Command::Shell, "shell"),
    (Command::ProtectStop, "stop protection"),
];

pub struct Page {
    title: String,
    text: Box<Text>,
    scroller: Scroller,
    /// With a width, it is also no taller than its text. `None` fills the window.
    width: Option<usize>,
    refresh: Option<Intent>,
    poll: Option<Intent>,
    /// The row that it describes, whose keys work here too.
    row: Option<ResourceKey>,
}

impl Page {
    /// `text` is asked at every frame, so the page follows what arrives.
    fn new(title: impl Into<String>, text: impl Fn(AppView<'_>, usize) -> Vec<Line> + 'static) -> Self {
        let (title, text, scroller) = (title.into(), Box::new(text), Scroller::default());
        Self { title, text, scroller, width: None, refresh: None, poll: None, row: None }
    }

    /// Those commands of the pane that would act on this row and no other.
    fn row_commands(&self, app: AppView<'_>) -> Vec<(Command, &'static str)> {
        let pane = app.panes.list();
        let is_target =
            !pane.has_marks() && self.row.is_some() && pane.current().map(Resource::key) == self.row.as_ref();
        ROW_COMMANDS.into_iter().filter(|(it, _)| is_target && it.works_in(Mode::of(pane.kind))).collect()
    }
}

impl Dialog for Page {
    fn mode(&self) -> Option<Mode> {
        Some(Mode::Pager)
    }

    fn input(&mut self, input: Input, app: AppView<'_>) -> Response {
        match input {
            Input::Command(Command::Back | Command::Quit | Command::Open | Command::Help) => Response::Close,
            Input::Command(Command::Refresh) => self.refresh.clone().map_or(Response::Stay, Response::Do),
            Input::Command(command) => {
                self.scroller.step(command);
                Response::Stay
            }
            Input::Key(key) => {
                let command = app.scene.keys.command(Mode::of(app.panes.list().kind), key);
                let offered =
                    command.filter(|command| self.row_commands(app).iter().any(|(it, _)| it == command));
                offered.map_or(Response::Stay, |command| Response::CloseAnd(Intent::Command(command)))
            }
            Input::Paste(_) | Input::Click(_) => Response::Stay,
        }
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, app: AppView<'_>) {
        let room =
            usize::from(self.width.map_or(area, |width| centred(area, width, 1)).width).saturating_sub(4);
        let text = (self.text)(app, room);
        let height = || text.iter().map(|line| line.wrapped(room).len()).sum::<usize>() + 2;
        let frame = self.width.map_or(area, |width| centred(area, width, height()));
        self.scroller.set(text);
        let inner = canvas.dialog(frame, &self.title);
        self.scroller.draw(canvas, frame, inner);
    }

    fn hints(&self, app: AppView<'_>) -> Vec<Hint> {
        let keys = app.scene.keys;
        let refresh = keys.hint_if(self.refresh.is_some(), Command::Refresh, "read again");
        let of_row = self.row_commands(app).into_iter().map(|(command, does)| keys.hint(command, does));
        let close = keys.hint(Command::Back, "close");
        [keys.scroll_hint(), refresh].into_iter().chain(of_row).chain([close]).collect()
    }

    fn poll(&self) -> Option<Intent> {
        self.poll.clone()
    }
}
