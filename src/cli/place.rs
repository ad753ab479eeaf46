//! The flags that chose the account, repeated in each command that refit suggests.
//!
//! Without them a pasted `refit undo` or `refit start` would go to the default profile.

use super::Args;
use crate::model::Problem;

#[derive(Default)]
pub struct Place(Vec<(&'static str, Option<String>)>);

impl Place {
    pub fn of(args: &Args) -> Self {
        let config = args.config.as_ref().map(|path| path.display().to_string());
        let named = [
            ("--profile", &args.profile),
            ("--region", &args.region),
            ("--endpoint-url", &args.endpoint_url),
            ("--config", &config),
        ];
        let named =
            named.into_iter().filter(|(_, value)| value.is_some()).map(|(flag, value)| (flag, value.clone()));
        Self(args.demo.map(|_| ("--demo", None)).into_iter().chain(named).collect())
    }

    /// A flag that the command already has stands.
    pub(super) fn command(&self, command: &str) -> String {
        let missing = self.0.iter().filter(|(flag, _)| !command.split(' ').any(|word| word == *flag));
        missing.fold(command.to_owned(), |command, (flag, value)| {
            match value.as_deref().and_then(|value| shlex::try_quote(value).ok()) {
                Some(value) => format!("{command} {flag} {value}"),
                None => format!("{command} {flag}"),
            }
        })
    }

    /// Completes each command in backticks that has a verb.
    pub(super) fn text(&self, text: &str) -> String {
        let complete = |(index, piece): (usize, &str)| {
            let is_command = index % 2 == 1 && piece.starts_with("refit ") && !piece.starts_with("refit -");
            if is_command { self.command(piece) } else { piece.to_owned() }
        };
        text.split('`').enumerate().map(complete).collect::<Vec<_>>().join("`")
    }

    pub(super) fn problem(&self, problem: &Problem) -> Problem {
        Problem { hint: problem.hint.as_deref().map(|hint| self.text(hint)), ..problem.clone() }
    }
}
