//! The line of news above the hints, and the errors that it has told.

use std::collections::VecDeque;

use jiff::{SignedDuration, Timestamp};

use super::App;
use crate::console::widget::{error_text, warning};
use crate::model::Error;
use crate::render::{Line, Tone, Wording};

const NEWS_LASTS: SignedDuration = SignedDuration::from_secs(8);
const ERRORS_KEPT: usize = 50;

#[derive(Default)]
pub(super) struct Notices {
    /// Any key clears it. Good news also goes by itself, at the time given.
    pub current: Option<(Line, Option<Timestamp>)>,
    pub errors: VecDeque<(Timestamp, String)>,
}

impl Notices {
    pub fn expire(&mut self, now: Timestamp) {
        self.current.take_if(|(_, until)| until.is_some_and(|until| until <= now));
    }

    pub fn log(&mut self, now: Timestamp, error: &Error) {
        if self.errors.len() == ERRORS_KEPT {
            self.errors.pop_front();
        }
        self.errors.push_back((now, error.brief()));
    }
}

impl App {
    pub(super) fn tell(&mut self, text: impl AsRef<str>) {
        let line = Line::of(Tone::Good, "✓ ").hang().plain(text);
        self.notices.current = Some((line, self.known.now.checked_add(NEWS_LASTS).ok()));
    }

    pub(super) fn warn(&mut self, text: impl AsRef<str>) {
        self.notices.current = Some((warning(text), None));
    }

    pub(super) fn show_error(&mut self, error: &Error) {
        let error = &self.context.wording(&self.known.identity, &self.known.keys).error(error);
        let hint = error.hint.as_ref().map(|hint| format!(" ({hint})")).unwrap_or_default();
        self.notices.current = Some((error_text(error.brief()).add(Tone::Dim, hint), None));
        self.notices.log(self.known.now, error);
    }
}
