//! The text of a request file: reading it, parsing it, and saying where an error is.

use std::{
    cell::OnceCell,
    path::{Path, PathBuf},
};

use serde_json::Value;

use super::{
    key_error::{KeyError, Segment},
    lines::{self, Lines},
};
use crate::model::{Error, ErrorCode, Remedy, Suggestion, remedy};
use crate::store::{files, saved_plan, syntax};

const MAX_REQUEST_BYTES: usize = 1 << 20;

pub(in crate::store) struct Source {
    pub text: String,
    pub absolute: PathBuf,
    /// The path as it was typed.
    pub name: String,
    pub is_piped: bool,
    is_json: bool,
    /// For an error that has no hint of its own.
    default_hint: Remedy,
    lines: OnceCell<Lines>,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self, Error> {
        Self::new(path, path.display().to_string(), |error| {
            files::read_text(path, saved_plan::MAX_BYTES, error)
        })
    }

    /// Paths in it are relative to the working folder.
    pub fn stdin() -> Result<Self, Error> {
        let source = Self::new(Path::new("-"), "stdin".into(), |error| {
            files::read_stdin(saved_plan::MAX_BYTES, error)
        });
        Ok(Self { is_piped: true, ..source? })
    }

    fn new(
        path: &Path,
        name: String,
        read: impl FnOnce(&Error) -> Result<Option<String>, Error>,
    ) -> Result<Self, Error> {
        let error = Error::bad_input(ErrorCode::RequestFile, format!("cannot read {name}"));
        let Some(text) = read(&error)? else {
            return Err(error.cause("it is larger than 64 MiB").hint("check that it is the right file"));
        };
        let is_json = text.trim_start().starts_with('{')
            || path.extension().is_some_and(|it| it.eq_ignore_ascii_case("json"));
        let absolute = std::path::absolute(path).map_err(|cause| error.cause(cause))?;
        let default_hint = remedy![Suggestion::Refit("schema".into()), " describes every key"];
        Ok(Self { text, absolute, name, is_piped: false, is_json, default_hint, lines: OnceCell::new() })
    }

    /// Parses it as JSON, whatever its extension.
    pub(super) fn into_json(self, default_hint: &str) -> Self {
        Self { is_json: true, default_hint: default_hint.into(), ..self }
    }

    pub(super) fn tree(&self) -> Result<Value, KeyError> {
        if self.text.len() > MAX_REQUEST_BYTES {
            return Err(KeyError::new("it is larger than 1 MiB").hint("split it into several files"));
        }
        if self.is_json && self.text.trim().is_empty() {
            return Err(KeyError::new("it is empty"));
        }
        if self.is_json {
            // serde_json alone would keep the last of two equal keys.
            let parsed =
                lines::walk_json(&self.text, &mut |_, _| {}).and_then(|()| serde_json::from_str(&self.text));
            return parsed.map_err(|error| self.syntax_error(Some(error.line().max(1)), &error.to_string()));
        }
        if let Some(line) = syntax::line_too_deep(&self.text) {
            return Err(KeyError { line: Some(line), ..KeyError::new(syntax::too_deep()) });
        }
        toml::from_str(&self.text).map_err(|error| {
            let line = error.span().map(|span| syntax::line_at(&self.text, span.start));
            self.syntax_error(line, error.message())
        })
    }

    /// The line itself is not shown, since it may hold a secret or user data.
    fn syntax_error(&self, line: Option<usize>, message: &str) -> KeyError {
        let text = line.and_then(|line| self.text.lines().nth(line - 1)).unwrap_or_default();
        let language = if self.is_json { "JSON" } else { "TOML" };
        let hint = if self.is_piped && !self.is_json {
            "mend that line; CSV needs a header row, with a column id or name and one to change"
        } else if self.name.ends_with(".yml") || self.name.ends_with(".yaml") {
            "refit reads this file as TOML or JSON, not YAML"
        } else if self.is_json && text.trim_start().starts_with(['/', '#']) {
            "JSON has no comments; remove it"
        } else {
            syntax::paste_hint(text).unwrap_or("mend that line")
        };
        KeyError { line, ..KeyError::new(format!("it is not valid {language}: {message}")).hint(hint) }
    }

    /// `web.toml:12`.
    pub(super) fn origin(&self, kind: &str, index: usize) -> String {
        self.place(self.line_of(&[Segment::Key(kind.to_owned()), Segment::Index(index)]))
    }

    fn place(&self, line: Option<usize>) -> String {
        line.map_or_else(|| self.name.clone(), |line| format!("{}:{line}", self.name))
    }

    pub(super) fn error(&self, key_error: KeyError) -> Error {
        let place = self.place(key_error.line.or_else(|| self.line_of(&key_error.path)));
        let key = key_error.key();
        let key = if key.is_empty() { key } else { key + ": " };
        let error = Error::bad_input(ErrorCode::RequestFile, format!("{place}: {key}{}", key_error.message));
        error.hint(key_error.hint.unwrap_or_else(|| self.default_hint.clone()))
    }

    /// The line of the key, or of the nearest table around it that is in the file.
    fn line_of(&self, path: &[Segment]) -> Option<usize> {
        // An error with no path may be a syntax error, and then the text must not be walked.
        path.first()?;
        self.lines.get_or_init(|| Lines::of(&self.text, self.is_json)).nearest(path)
    }
}
