//! The AWS config and credentials files, read by the rules of the AWS CLI.
//!
//! The SDK's own parser refuses or drops much that the CLI accepts, so it never sees these files.
//! It gets what [`super::sdk_files`] writes from them.

use std::{collections::BTreeMap, fs, path::PathBuf};

use configparser::ini::{Ini, IniDefault};

use crate::model::{Error, ErrorCode};

/// The section for lines before the first heading. No heading can have this name.
const NO_SECTION: &str = "\n";

/// By name.
pub(super) type Sections = BTreeMap<String, Section>;

#[derive(Default)]
pub(super) struct AwsFiles {
    pub profiles: Sections,
    pub sso_sessions: Sections,
    pub services: Sections,
}

#[derive(Default)]
pub(super) struct Section {
    pub name: String,
    /// Keys are in lower case. A value's continuation lines have lost their indentation.
    pub values: BTreeMap<String, String>,
}

impl Section {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str)
    }
}

impl AwsFiles {
    pub fn read() -> Result<Self, Error> {
        let [config, credentials] = paths().map(|path| {
            // Like the AWS CLI, this takes a file that cannot be opened for an empty one.
            sections(&String::from_utf8_lossy(&fs::read(&path).unwrap_or_default())).map_err(|cause| {
                Error::bad_input(ErrorCode::Profile, "cannot read the AWS profiles")
                    .cause(format!("in {} {cause}", path.display()))
                    .hint("mend that file")
            })
        });
        let mut files = Self::default();
        for section in config? {
            // The splitter would take a # in a name for a comment, so hide it.
            let words = shlex::split(&section.name.replace('#', "\0")).unwrap_or_default();
            let words: Vec<_> = words.iter().map(|word| word.replace('\0', "#")).collect();
            let (kind, name) = match words.as_slice() {
                [name] if section.name == "default" => (&mut files.profiles, name),
                [kind, name] if kind.starts_with("profile") => (&mut files.profiles, name),
                [kind, name] if kind.starts_with("sso-session") => (&mut files.sso_sessions, name),
                [kind, name] if kind.starts_with("services") => (&mut files.services, name),
                _ => continue,
            };
            kind.insert(name.clone(), Section { name: name.clone(), ..section });
        }
        for Section { name, values } in credentials? {
            let profile =
                files.profiles.entry(name.clone()).or_insert(Section { name, ..Section::default() });
            profile.values.extend(values);
        }
        Ok(files)
    }
}

/// The paths of the config file and the credentials file.
pub(super) fn paths() -> [PathBuf; 2] {
    [("AWS_CONFIG_FILE", "~/.aws/config"), ("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials")]
        .map(|(variable, usual)| expand_home(std::env::var_os(variable).map_or(usual.into(), PathBuf::from)))
}

pub(super) fn expand_home(path: PathBuf) -> PathBuf {
    let home = std::env::home_dir().unwrap_or_default();
    path.strip_prefix("~").map_or_else(|_| path.clone(), |rest| home.join(rest))
}

/// In the file's order, each with the keys of `[DEFAULT]`. An error quotes no line, since it may hold a secret.
fn sections(text: &str) -> Result<Vec<Section>, String> {
    let mut options = IniDefault::default();
    options.default_section = NO_SECTION.to_owned();
    (options.case_sensitive, options.multiline, options.enable_inline_comments) = (true, true, false);
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let parsed = Ini::new_from_defaults(options).read(text);
    let mut sections = Vec::new();
    for (name, pairs) in parsed.map_err(|error| format!("on {error}"))? {
        if name == NO_SECTION {
            return Err("a line comes before the first [section]".to_owned());
        }
        let pair =
            |(key, value): (String, Option<String>)| Some((key.to_lowercase(), without_comment(&value?)));
        let values = pairs.into_iter().map(pair).collect::<Option<_>>();
        sections
            .push(Section { values: values.ok_or_else(|| format!("a line of [{name}] has no ="))?, name });
    }
    let shared = sections.extract_if(.., |section| section.name == "DEFAULT").next().unwrap_or_default();
    for section in &mut sections {
        section.values =
            shared.values.clone().into_iter().chain(std::mem::take(&mut section.values)).collect();
    }
    Ok(sections)
}

/// Where a `#` or `;` follows a space. The SDKs take that for a comment.
pub(super) fn comment_marks(value: &str) -> impl Iterator<Item = usize> {
    value.match_indices(['#', ';']).map(|(at, _)| at).filter(|at| value[..*at].ends_with([' ', '\t']))
}

/// A mark inside quotes is part of a command.
fn without_comment(value: &str) -> String {
    let cut = |line| {
        let comment = comment_marks(line).find(|at| shlex::split(&line[..*at]).is_some());
        line[..comment.unwrap_or(line.len())].trim_end()
    };
    value.lines().map(cut).collect::<Vec<_>>().join("\n")
}
