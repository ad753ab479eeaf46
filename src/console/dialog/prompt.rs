//! Prompts for one line of text: the path of a file, or an MFA code.

use ratatui::layout::Rect;

use super::{AppView, Dialog, Input, Intent, Response};
use crate::console::{
    keymap::Command,
    widget::{Canvas, Hint, TextField, centred, fixed_hints, take_rows},
};
use crate::model::MfaCode;
use crate::render::{Line, Tone};

const FILE_WIDTH: usize = 66;
const REQUEST_EXAMPLE: &str = "a path, such as web.toml";
const MFA_WIDTH: usize = 64;

pub struct FilePrompt {
    title: &'static str,
    about: String,
    /// What Enter does, in a word.
    verb: &'static str,
    intent: fn(String) -> Intent,
    example: &'static str,
    field: TextField,
}

impl FilePrompt {
    /// `last` is the path that was typed the time before.
    pub fn to_open(last: &str) -> Self {
        Self {
            title: "Open a request file",
            about: "A request in TOML or JSON, a CSV, or a saved plan. It is previewed, and nothing is sent until you confirm.".into(),
            verb: "preview",
            intent: Intent::OpenFile,
 example: REQUEST_EXAMPLE,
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
            example: REQUEST_EXAMPLE,
            field: TextField::default(),
        }
    }

    pub fn to_export(rows: &str) -> Self {
        Self {
            title: "Export as CSV",
            about: format!("A new file with {rows}. Staged changes are left out."),
            verb: "export",
            intent: Intent::Export,
            example: "a path, such as audit.csv",
            field: TextField::default(),
        }
    }
}

impl Dialog for FilePrompt {
    fn input(&mut self, input: Input, _: AppView<'_>) -> Response {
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

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, _: AppView<'_>) {
        let width = FILE_WIDTH.min(area.width.into()).saturating_sub(4);
        let about = Line::of(Tone::Dim, &self.about).wrapped(width);
        let mut inner = canvas.dialog(centred(area, FILE_WIDTH, about.len() + 4), self.title);
        self.field.draw(canvas, take_rows(&mut inner, 2), "› ", self.example);
        canvas.lines(inner, about);
    }

    fn hints(&self, _: AppView<'_>) -> Vec<Hint> {
        fixed_hints(&[("enter", self.verb), ("ctrl-u", "clear"), ("esc", "cancel")])
    }
}

pub struct MfaPrompt {
    profile: String,
    serial: String,
    field: TextField,
    error_text: &'static str,
}

impl MfaPrompt {
    pub fn new(profile: String, serial: String, wrong_code: bool) -> Self {
        let error_text = if wrong_code { "AWS refused that code. Wait for the next one." } else { "" };
        Self { profile, serial, field: TextField::default(), error_text }
    }
}

impl Dialog for MfaPrompt {
    fn input(&mut self, input: Input, _: AppView<'_>) -> Response {
        match input {
            Input::Command(Command::Back) => return Response::Close,
            Input::Command(Command::Open) => match MfaCode::parse(self.field.text()) {
                Some(code) => return Response::CloseAnd(Intent::GiveCode(self.serial.clone(), code)),
                None => self.error_text = "A code has six digits.",
            },
            _ => _ = input.type_into(&mut self.field),
        }
        Response::Stay
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, _: AppView<'_>) {
        let width = MFA_WIDTH.min(area.width.into()).saturating_sub(4);
        let device = Line::of(Tone::Dim, &self.serial).wrapped(width);
        let title = format!("MFA code for {}", self.profile);
        let mut inner = canvas.dialog(centred(area, MFA_WIDTH, device.len() + 5), title);
        canvas.lines(take_rows(&mut inner, device.len() + 1), device);
        self.field.draw(canvas, take_rows(&mut inner, 1), "› ", "six digits");
        canvas.line(inner, Line::of(Tone::Bad, self.error_text));
    }

    fn hints(&self, _: AppView<'_>) -> Vec<Hint> {
        fixed_hints(&[("enter", "sign in"), ("esc", "not now")])
    }
}
