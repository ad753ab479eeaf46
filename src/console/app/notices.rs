//! The notice above the footer, and the log of recent errors.

use std::collections::VecDeque;

use jiff::{SignedDuration, Timestamp};

use super::App;
use crate::console::widget::{error_text, warning};
use crate::model::Error;
use crate::render::{Line, Tone, Wording};

const NOTICE_DURATION: SignedDuration = SignedDuration::from_secs(8);
const ERRORS_KEPT: usize = 50;

#[derive(Default)]
pub(super) struct Notices {
    /// Any key clears it. A success notice also expires, at the time given.
    pub current: Option<(Line, Option<Timestamp>)>,
    pub errors: VecDeque<(Timestamp, String)>,
}

impl App {
    pub(super) fn notify(&mut self, text: impl AsRef<str>) {
        let line = Line::of(Tone::Good, "✓ ").hang().plain(text);
        self.notices.current = Some((line, self.state.now.checked_add(NOTICE_DURATION).ok()));
    }

    pub(super) fn warn(&mut self, text: impl AsRef<str>) {
        self.notices.current = Some((warning(text), None));
    }

    pub(super) fn show_error(&mut self, error: &Error) {
        let error = &self.context.wording(&self.state.identity, &self.state.keys).error(error);
        let hint = error.hint.as_ref().map(|hint| format!(" ({hint})")).unwrap_or_default();
        self.notices.current = Some((error_text(error.brief()).add(Tone::Dim, hint), None));
        self.log_error(error);
    }

    pub(super) fn log_error(&mut self, error: &Error) {
        if self.notices.errors.len() == ERRORS_KEPT {
            self.notices.errors.pop_front();
        }
        self.notices.errors.push_back((self.state.now, error.brief()));
    }
}
