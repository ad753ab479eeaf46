//! Asks for the path of a request file, to open or to save.

use ratatui::layout::Rect;

use super::{Backdrop, Dialog, Input, Intent, Response};
use crate::console::{
    keymap::{Command, Place},
    widget::{Canvas, Hint, TextField, centred, fixed_hint, take_rows},
};
use crate::render::{Line, Tone};

const WIDTH: usize = 66;

pub struct FilePrompt {
    title: &'static str,
    about: String,
    /// What Enter does, in a word.
    verb: &'static str,
    intent: fn(String) -> Intent,
    field: TextField,
}

impl FilePrompt {
    /// `last` is the path that was typed the time before.
    pub fn to_open(last: &str) -> Self {
        Self {
            title: "Open a request file",
            about: "A request in TOML or JSON, or a saved plan. It is previewed, and nothing is sent until you confirm.".into(),
            verb: "preview",
            intent: Intent::OpenFile,
            field: TextField::new(last),
        }
    }

    pub fn to_save(staged: &str) -> Self {
        Self {
            title: "Save as a request file",
            about: format!(
                "`refit apply` can then repeat what is staged for {staged}. It stays staged here."
            ),
            verb: "save",
            intent: Intent::SaveFile,
            field: TextField::default(),
        }
    }
}

impl Dialog for FilePrompt {
    fn place(&self) -> Option<Place> {
        None
    }

    fn input(&mut self, input: Input, _: Backdrop<'_>) -> Response {
        // A file that is dropped on a terminal arrives in quotes.
        let path = self.field.text().trim().trim_matches(['\'', '"']);
        match input {
            Input::Command(Command::Open) if !path.is_empty() => {
                return Response::CloseAnd((self.intent)(path.to_owned()));
            }
            Input::Command(Command::Back) => return Response::Close,
            _ => _ = input.type_into(&mut self.field),
        }
        Response::Stay
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, _: Backdrop<'_>) {
        let about = Line::of(Tone::Dim, &self.about).wrapped(WIDTH.min(area.width.into()).saturating_sub(4));
        let mut inner =
            canvas.frame(centred(area, WIDTH, about.len() + 4), Line::of(Tone::Strong, self.title), true);
        self.field.draw(
            canvas,
            take_rows(&mut inner, 1),
            Line::of(Tone::Accent, "› "),
            "a path, such as web.toml",
        );
        take_rows(&mut inner, 1);
        canvas.lines(inner, about);
    }

    fn hints(&self, _: Backdrop<'_>) -> Vec<Hint> {
        vec![fixed_hint("enter", self.verb), fixed_hint("ctrl-u", "clear"), fixed_hint("esc", "cancel")]
    }
}
