//! The flags that chose the account, repeated in each command that refit suggests.
//!
//! Without them a pasted `refit undo` or `aws ec2 …` would go to the default profile. A command is
//! known by its backticks.

use crate::model::{Error, Finding, Outcome, Plan, Run};

#[derive(Clone, Debug, Default)]
pub struct Place(Vec<String>);

impl Place {
    /// `flags` are words as a shell would pass them: `--region`, `eu-west-1`.
    pub fn new(flags: Vec<String>) -> Self {
        Self(flags)
    }

    /// Of the flags that the program takes. One that the command already has stands.
    fn missing_from(&self, command: &str, takes: impl Fn(&[String]) -> bool + Copy) -> String {
        let flags = self.0.chunk_by(|_, next| !next.starts_with("--")).filter(|flag| takes(flag));
        let missing = flags.filter(|flag| !command.split(' ').any(|word| word == flag[0]));
        missing.flatten().map(|word| format!(" {}", shlex::try_quote(word).unwrap_or_default())).collect()
    }

    /// Completes each command in backticks that has a verb.
    pub fn text(&self, text: &str) -> String {
        let for_refit = self.complete(text, "`refit ", |_| true);
        // The AWS CLI takes one of each.
        let names_one = |flag: &[String]| matches!(flag, [name, value] if name != "--config" && value != "all" && self.0.iter().filter(|it| *it == name).count() == 1);
        ["`aws ec2 ", "`aws cloudformation ", "`aws batch "]
            .iter()
            .fold(for_refit, |text, opening| self.complete(&text, opening, names_one))
    }

    fn complete(&self, text: &str, opening: &str, takes: impl Fn(&[String]) -> bool + Copy) -> String {
        let complete = |(index, piece): (usize, &str)| match piece.split_once('`') {
            Some((command, rest))
                if index > 0 && !command.starts_with('-') && !command.ends_with(" help") =>
            {
                format!("{command}{}`{rest}", self.missing_from(command, takes))
            }
            _ => piece.to_owned(),
        };
        text.split(opening).enumerate().map(complete).collect::<Vec<_>>().join(opening)
    }

    pub fn error(&self, error: &Error) -> Error {
        Error { hint: error.hint.as_deref().map(|hint| self.text(hint)), ..error.clone() }
    }

    pub fn complete_plan(&self, plan: &mut Plan) {
        let changes = plan.changes.iter_mut().chain(&mut plan.remarks);
        changes.for_each(|change| self.complete_findings(&mut change.findings));
    }

    pub fn complete_outcome(&self, outcome: &mut Outcome) {
        outcome.hint = outcome.hint.as_deref().map(|hint| self.text(hint));
        self.complete_findings(&mut outcome.findings);
    }

    pub fn complete_run(&self, run: &mut Run) {
        self.complete_plan(&mut run.plan);
        let outcomes = run.logs.values_mut().filter_map(|log| log.outcome.as_mut());
        outcomes.for_each(|outcome| self.complete_outcome(outcome));
    }

    fn complete_findings(&self, findings: &mut [Finding]) {
        for remedy in findings.iter_mut().filter_map(|finding| finding.remedy.as_mut()) {
            *remedy = self.text(remedy);
        }
    }
}
