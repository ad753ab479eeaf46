//! The one place that prints an error and picks the exit status.

use std::process::ExitCode;

use super::{Format, Output, Verb, json::Document};
use crate::model::{Error, ErrorKind};
use crate::render;
use crate::render::Wording;

pub(super) enum Exit {
    Done = 0,
    Failed = 1,
    BadInput = 2,
    Refused = 3,
    Pending = 4,
}

/// Reports an error that comes before any verb can run.
pub fn fail(output: &Output, verb: Option<&Verb>, error: Error) -> ExitCode {
    finish(output, Document::for_verb(verb), Err(error))
}

pub(super) fn finish(output: &Output, mut document: Document, result: Result<Exit, Error>) -> ExitCode {
    if output.format == Format::Json {
        let error = result.as_ref().err().map(|error| output.flags.error(error));
        document.set_errors(error, &output.take_warnings());
        document.gather_matched();
        output.result_json(&document);
    }
    // The process is about to end, and freeing a large fleet piece by piece would only delay that.
    std::mem::forget(document);
    let exit = result.and_then(|exit| output.failure().map_or(Ok(exit), Err)).unwrap_or_else(|error| {
        output.say(&render::error(&output.flags.error(&error)));
        match error.kind {
            ErrorKind::Failed => Exit::Failed,
            ErrorKind::BadInput => Exit::BadInput,
            ErrorKind::Refused => Exit::Refused,
        }
    });
    ExitCode::from(exit as u8)
}
