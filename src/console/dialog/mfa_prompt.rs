//! Asks for the code of an MFA device.

use ratatui::layout::Rect;

use super::{Backdrop, Dialog, Input, Intent, Response};
use crate::console::{
    keymap::{Command, Place},
    widget::{Canvas, Hint, TextField, centred, fixed_hint, take_rows},
};
use crate::model::MfaCode;
use crate::render::{Line, Tone};

const WIDTH: usize = 64;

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
    fn place(&self) -> Option<Place> {
        None
    }

    fn input(&mut self, input: Input, _: Backdrop<'_>) -> Response {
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

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, _: Backdrop<'_>) {
        let width = WIDTH.min(area.width.into()).saturating_sub(4);
        let device = Line::of(Tone::Dim, &self.serial).wrapped(width);
        let title = Line::of(Tone::Strong, format!("MFA code for {}", self.profile));
        let mut inner = canvas.frame(centred(area, WIDTH, device.len() + 5), title, true);
        canvas.lines(take_rows(&mut inner, device.len() + 1), device);
        self.field.draw(canvas, take_rows(&mut inner, 1), Line::of(Tone::Accent, "› "), "six digits");
        canvas.line(inner, Line::of(Tone::Bad, self.error_text));
    }

    fn hints(&self, _: Backdrop<'_>) -> Vec<Hint> {
        vec![fixed_hint("enter", "sign in"), fixed_hint("esc", "not now")]
    }
}
