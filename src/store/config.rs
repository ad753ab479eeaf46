//! The config file. Every key has a default, and `config.example.toml` documents them all.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Read},
    path::Path,
    time::Duration,
};

use serde::{Deserialize, Serialize};

use crate::model::{Guard, Pacing, Problem, Rollout, Timeouts};

const FORMAT: u32 = 1;
const MAX_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub format: u32,
    pub read_only: bool,
    pub rollout: Rollout,
    pub timeouts: Timeouts,
    pub pacing: Pacing,
    #[serde(rename = "guard", skip_serializing_if = "Vec::is_empty")]
    pub guards: Vec<Guard>,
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
            timeouts: Timeouts::default(),
            pacing: Pacing::default(),
            guards: Vec::new(),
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
    /// Empty for the built-in choice.
    pub instance_columns: Vec<String>,
    pub stack_columns: Vec<String>,
    pub environment_columns: Vec<String>,
}

impl Default for ConsoleConfig {
    fn default() -> Self {
        Self {
            refresh: Duration::from_secs(30),
            theme: ThemeName::default(),
            mouse: true,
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
    pub fn load(path: &Path, named: bool) -> Result<Self, Problem> {
        let problem = || Problem::bad_input("config", format!("cannot read the config {}", path.display()));
        let mut text = String::new();
        match File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_string(&mut text)) {
            Ok(size) if size as u64 > MAX_BYTES => {
                Err(problem().cause("it is larger than 1 MiB").hint("check that it is the right file"))
            }
            Ok(_) => Self::parse(&text).map_err(|found| Problem { message: problem().message, ..found }),
            Err(error) if super::is_absent(&error) && !named => Ok(Self::default()),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                Err(problem().cause(error).hint("save it as UTF-8"))
            }
            Err(error) => Err(problem().cause(error).hint("check the path, or leave --config out")),
        }
    }

    pub fn parse(text: &str) -> Result<Self, Problem> {
        let problem = Problem::bad_input("config", "cannot read the config");
        // Checked first: a newer file's unknown keys are not the real cause.
        let format = text.parse::<toml::Table>().ok().and_then(|table| table.get("format")?.as_integer());
        if let Some(format) = format.filter(|format| *format != i64::from(FORMAT)) {
            return Err(problem
                .cause(format!("it is format {format}, and this refit reads format {FORMAT}"))
                .hint("upgrade refit"));
        }
        toml::from_str(text).map_err(|error| {
            let place = error.span().and_then(|span| text.get(..span.start)).map(|before| {
                let number = before.matches('\n').count();
                let line = excerpt(text.lines().nth(number).unwrap_or_default());
                format!("line {}, `{line}`: ", number + 1)
            });
            let cause = format!("{}{}", place.unwrap_or_default(), error.message());
            problem.cause(cause).hint("mend that line; config.example.toml shows every key")
        })
    }
}

/// Spells out a no-break space, which comes with text copied from a web page and looks like any other.
fn excerpt(line: &str) -> String {
    let show = |letter: char| {
        if letter.is_whitespace() && !letter.is_ascii() {
            format!("‹U+{:04X}›", u32::from(letter))
        } else {
            letter.to_string()
        }
    };
    line.trim_ascii().chars().take(60).map(show).collect()
}
