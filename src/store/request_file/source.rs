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
use crate::store::{
    files, nesting, saved_plan,
    typing::{self, line_at},
};

const MAX_REQUEST_BYTES: usize = 1 << 20;

pub(in crate::store) struct Source {
    pub text: String,
    pub absolute: PathBuf,
    /// The path as it was typed.
    name: String,
    is_json: bool,
    /// For an error that has no hint of its own.
    guidance: Remedy,
    lines: OnceCell<Lines>,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let name = path.display().to_string();
        let error = Error::bad_input(ErrorCode::RequestFile, format!("cannot read {name}"));
        let Some(text) = files::read_text(path, saved_plan::MAX_BYTES, &error)? else {
            return Err(error.cause("it is larger than 64 MiB").hint("check that it is the right file"));
        };
        let is_json = text.trim_start().starts_with('{')
            || path.extension().is_some_and(|it| it.eq_ignore_ascii_case("json"));
        let absolute = std::path::absolute(path).map_err(|cause| error.cause(cause))?;
        let guidance = remedy![Suggestion::Refit("schema".into()), " describes every key"];
        Ok(Self { text, absolute, name, is_json, guidance, lines: OnceCell::new() })
    }

    /// For a file that can be nothing else, whatever it is called.
    pub(super) fn into_json(self, guidance: &str) -> Self {
        Self { is_json: true, guidance: guidance.into(), ..self }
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
            return parsed.map_err(|error| self.syntax(Some(error.line().max(1)), &error.to_string()));
        }
        if let Some(line) = nesting::line_too_deep(&self.text) {
            return Err(KeyError { line: Some(line), ..KeyError::new(nesting::too_deep()) });
        }
        toml::from_str(&self.text).map_err(|error| {
            let line = error.span().map(|span| line_at(&self.text, span.start));
            self.syntax(line, error.message())
        })
    }

    /// The line itself is not shown, since it may hold a secret or user data.
    fn syntax(&self, line: Option<usize>, message: &str) -> KeyError {
        let text = line.and_then(|line| self.text.lines().nth(line - 1)).unwrap_or_default();
        let language = if self.is_json { "JSON" } else { "TOML" };
        let hint = if self.name.ends_with(".yml") || self.name.ends_with(".yaml") {
            "refit reads this file as TOML or JSON, not YAML"
        } else if self.is_json && text.trim_start().starts_with(['/', '#']) {
            "JSON has no comments; remove it"
        } else {
            typing::paste_hint(text).unwrap_or("mend that line")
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
        let key =
            Some(key_error.key()).filter(|key| !key.is_empty()).map(|key| key + ": ").unwrap_or_default();
        let error = Error::bad_input(ErrorCode::RequestFile, format!("{place}: {key}{}", key_error.message));
        error.hint(key_error.hint.unwrap_or_else(|| self.guidance.clone()))
    }

    /// The line of the key, or of the nearest table around it that is in the file.
    fn line_of(&self, path: &[Segment]) -> Option<usize> {
        // An error with no path may be that the text cannot be walked.
        path.first()?;
        self.lines.get_or_init(|| Lines::of(&self.text, self.is_json)).nearest(path)
    }
}
