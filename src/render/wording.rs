//! Rewords the suggestions in plans, runs and errors for a front end: as commands, or as keys.

use crate::model::{Error, Outcome, Plan, Remedy, Run, Suggestion};

pub trait Wording {
    fn suggestion(&self, suggestion: &Suggestion) -> String;

    fn word(&self, remedy: &mut Option<Remedy>) {
        remedy.iter_mut().for_each(|remedy| remedy.reword(|it| self.suggestion(it)));
    }

    fn error(&self, error: &Error) -> Error {
        let mut error = error.clone();
        self.word(&mut error.hint);
        error
    }

    fn word_plan(&self, plan: &mut Plan) {
        let findings =
            plan.changes.iter_mut().chain(&mut plan.remarks).flat_map(|change| &mut change.findings);
        findings.for_each(|finding| self.word(&mut finding.remedy));
    }

    fn word_outcome(&self, outcome: &mut Outcome) {
        self.word(&mut outcome.hint);
        outcome.findings.iter_mut().for_each(|finding| self.word(&mut finding.remedy));
    }

    fn word_run(&self, run: &mut Run) {
        self.word_plan(&mut run.plan);
        run.logs.values_mut().filter_map(|log| log.outcome.as_mut()).for_each(|it| self.word_outcome(it));
    }
}

/// The flags that chose the account, as a shell would pass them: `--region`, `eu-west-1`. Each suggested
/// command repeats them, or a pasted one would go to the default profile.
#[derive(Clone, Debug, Default)]
pub struct Flags(pub Vec<String>);

impl Flags {
    /// Without the profiles that `keep` refuses.
    pub fn for_profiles(&self, keep: impl Fn(&str) -> bool) -> Self {
        let flags = self.0.chunk_by(|_, next| !next.starts_with("--"));
        let kept = flags.filter(|flag| !matches!(flag, [name, value] if name == "--profile" && !keep(value)));
        Self(kept.flatten().cloned().collect())
    }
}

impl Wording for Flags {
    fn suggestion(&self, suggestion: &Suggestion) -> String {
        let Some(command) = suggestion.command() else { return suggestion.to_string() };
        // The AWS CLI takes one profile, one region and one endpoint, and none of refit's own flags.
        let suits_aws = |flag: &[String]| {
            matches!(flag, [name, value] if name != "--config" && name != "--except-region" && value != "all")
                && self.0.iter().filter(|it| **it == flag[0]).count() == 1
        };
        let flags = self.0.chunk_by(|_, next| !next.starts_with("--"));
        let missing = flags
            .filter(|flag| !command.starts_with("aws ") || suits_aws(flag))
            .filter(|flag| !command.split(' ').any(|word| word == flag[0].replace("--except-", "--")));
        let quoted = missing.flatten().map(|word| shlex::try_quote(word).unwrap_or_default());
        let missing: String = quoted.map(|word| format!(" {word}")).collect();
        format!("`{command}{missing}`")
    }
}
