//! The config file. Every key has a default, and `config.example.toml` documents them all.

use std::{collections::BTreeMap, path::Path, time::Duration};

use serde::{Deserialize, Serialize};

use super::{files, syntax};
use crate::advice;
use crate::kinds::Kind;
use crate::model::{Error, ErrorCode, Guard, Hooks, Pacing, Rollout, Team, Timeouts};

const FORMAT: u32 = 1;
const MAX_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub format: u32,
    pub read_only: bool,
    pub rollout: Rollout,
    pub hooks: Hooks,
    pub timeouts: Timeouts,
    pub pacing: Pacing,
    pub advice: advice::Settings,
    #[serde(rename = "guard", skip_serializing_if = "Vec::is_empty")]
    pub guards: Vec<Guard>,
    pub team: Option<Team>,
    pub console: ConsoleConfig,
    /// Saved filters, by name.
    pub filters: BTreeMap<String, String>,
    /// Keys in place of the default ones, by command.
    pub keys: BTreeMap<String, Keys>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            format: FORMAT,
            read_only: false,
            rollout: Rollout::default(),
            hooks: Hooks::default(),
            timeouts: Timeouts::default(),
            pacing: Pacing::default(),
            advice: advice::Settings::default(),
            guards: Vec::new(),
            team: None,
            console: ConsoleConfig::default(),
            filters: BTreeMap::new(),
            keys: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConsoleConfig {
    /// Zero turns background refreshing off.
    #[serde(with = "jiff::fmt::serde::unsigned_duration::friendly::compact::required")]
    pub refresh: Duration,
    pub theme: ThemeName,
    pub mouse: bool,
    /// Whether the last listing and flags are kept on disk, to show at the next start.
    pub cache_rows: bool,
    /// Empty for the built-in choice.
    pub instance_columns: Vec<String>,
    pub stack_columns: Vec<String>,
    pub environment_columns: Vec<String>,
}

/// The columns that were picked in the console. A list is empty if none were.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PickedColumns {
    instance_columns: Vec<String>,
    stack_columns: Vec<String>,
    environment_columns: Vec<String>,
}

impl PickedColumns {
    pub fn of(&mut self, kind: Kind) -> &mut Vec<String> {
        match kind {
            Kind::Instance => &mut self.instance_columns,
            Kind::Stack => &mut self.stack_columns,
            Kind::Environment => &mut self.environment_columns,
        }
    }
}

impl ConsoleConfig {
    pub fn columns(&self, kind: Kind) -> &[String] {
        match kind {
            Kind::Instance => &self.instance_columns,
            Kind::Stack => &self.stack_columns,
            Kind::Environment => &self.environment_columns,
        }
    }
}

impl Default for ConsoleConfig {
    fn default() -> Self {
        Self {
            refresh: Duration::from_secs(30),
            theme: ThemeName::default(),
            mouse: true,
            cache_rows: true,
            instance_columns: Vec::new(),
            stack_columns: Vec::new(),
            environment_columns: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ThemeName {
    /// The terminal's own palette, which suits its background whatever that is.
    #[default]
    Terminal,
    Dark,
    Light,
    Plain,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a key in quotes, such as \"ctrl-r\", or a list of them")]
pub enum Keys {
    One(String),
    Many(Vec<String>),
}

impl Keys {
    pub fn names(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Many(names) => names,
        }
    }
}

impl Config {
    /// A file that was asked for by name must exist. The usual one need not.
    pub fn load(path: &Path, named: bool) -> Result<Self, Error> {
        if !named && path.metadata().is_err_and(|cause| files::is_absent(&cause)) {
            return Ok(Self::default());
        }
        let error = Error::bad_input(ErrorCode::Config, format!("cannot read the config {}", path.display()));
        match files::read_text(path, MAX_BYTES, &error)? {
            Some(text) => Self::parse(&text).map_err(|found| Error { message: error.message, ..found }),
            None => Err(error.cause("it is larger than 1 MiB").hint("check that it is the right file")),
        }
    }

    pub fn parse(text: &str) -> Result<Self, Error> {
        let error = Error::bad_input(ErrorCode::Config, "cannot read the config");
        if let Some(line) = syntax::line_too_deep(text) {
            let cause = format!("line {line}: {}", syntax::too_deep());
            return Err(error.cause(cause).hint("check that it is the right file"));
        }
        // Checked first: a newer file's unknown keys are not the real cause.
        let format = text.parse::<toml::Table>().ok().and_then(|table| table.get("format")?.as_integer());
        if let Some(format) = format.filter(|format| *format != i64::from(FORMAT)) {
            let (cause, hint) = files::other_format(format, FORMAT);
            return Err(error.cause(cause).hint(hint));
        }
        toml::from_str(text).map_err(|cause| {
            let number = cause.span().map(|span| syntax::line_at(text, span.start));
            let line = number.and_then(|number| text.lines().nth(number - 1)).unwrap_or_default();
            let place =
                number.map(|number| format!("line {number}, `{}`: ", excerpt(line))).unwrap_or_default();
            let message = match cause.message().split_once(", expected ") {
                Some((found, expected)) => format!("{found}, expected {}", syntax::plain_type_name(expected)),
                None => cause.message().to_owned(),
            };
            let hint =
                syntax::paste_hint(line).unwrap_or("mend that line; config.example.toml shows every key");
            error.cause(place + &message).hint(hint)
        })
    }
}

/// Spells out a no-break space, which comes with text copied from a web page and looks like any other.
fn excerpt(line: &str) -> String {
    let show = |letter: char| match letter.is_whitespace() && !letter.is_ascii() {
        true => format!("‹U+{:04X}›", u32::from(letter)),
        false => letter.to_string(),
    };
    line.trim_ascii().chars().take(60).map(show).collect()
}
