//! Findings and errors that several kinds of resource share.

use std::fmt::Display;

use crate::kinds::Kind;
use crate::model::{
    AwsError, Change, Code, Error, ErrorCode, Field, Finding, Known, Remedy, ResourceKey, Scope, Selector,
    Suggestion, Tags, owning_stack, remedy,
};
use crate::query;

/// The remedy for a check that refit could not make.
const BY_HAND: &str = "check it yourself before you confirm";

impl Change {
    pub(crate) fn report(&mut self, finding: Finding) {
        self.findings.push(finding);
    }

    /// Reports a finding and returns `None`, for a planning function that cannot go on.
    pub(crate) fn give_up<T>(&mut self, finding: Finding) -> Option<T> {
        self.report(finding);
        None
    }

    /// The value of a read that only a safety check needs. A failed read is reported as a warning.
    pub(crate) fn optional_read<T>(&mut self, what: &str, read: Known<'_, T>) -> Option<T> {
        if let Known::Failed(error) = read { self.give_up(unchecked(what, error)) } else { read.value() }
    }

    /// The value of a read that the change depends on. A failed read is reported as a blocker.
    pub(crate) fn required_read<T>(&mut self, what: &str, read: Known<'_, T>) -> Option<T> {
        if let Known::Failed(error) = read { self.give_up(unknown(what, error)) } else { read.value() }
    }
}

/// Runs a safety check on the value of a read. A failed read gives a warning instead.
pub(crate) fn check_read<T>(
    what: impl Display,
    read: Known<'_, T>,
    check: impl FnOnce(T) -> Option<Finding>,
) -> Option<Finding> {
    if let Known::Failed(error) = read { Some(unchecked(what, error)) } else { check(read.value()?) }
}

/// A remedy that ends in an AWS CLI command.
pub(crate) fn aws_cli(text: &str, command: &str) -> Remedy {
    remedy![text, Suggestion::Aws(command.into())]
}

pub(crate) fn abandon() -> Remedy {
    remedy![Suggestion::Abandon(String::new()), " releases it"]
}

pub(crate) fn start_or_abandon(key: &ResourceKey) -> Remedy {
    remedy![Suggestion::Start(key.clone()), " still starts it, and ", abandon()]
}

/// For what cannot be rolled back. `then` continues the sentence.
pub(crate) fn resume_instead(then: &str) -> Remedy {
    remedy![Suggestion::Resume(String::new()), " finishes the run", then]
}

/// For a safety check whose read failed: the work goes on, and the operator is told.
pub(crate) fn unchecked(what: impl Display, error: &AwsError) -> Finding {
    let finding = Code::Unchecked.warning(format!("{what} could not be checked: {}", error.brief()));
    finding.remedy(error.hint.clone().unwrap_or_else(|| BY_HAND.into()))
}

/// For a safety check that refit has no way to make.
pub(crate) fn cannot_check(message: String) -> Finding {
    Code::Unchecked.warning(message).remedy(BY_HAND)
}

/// For a value that the change itself depends on.
pub(crate) fn unknown(what: &str, error: &AwsError) -> Finding {
    let finding = Code::Unknown.blocker(format!("{what} could not be read: {}", error.brief()));
    finding.remedy(error.hint.clone().unwrap_or_else(|| "preview the change again".into()))
}

pub(crate) fn no_match(selector: &Selector, scope: &Scope) -> Error {
    let list = match selector.kinds()[..] {
        [kind] if kind != Kind::Instance => Suggestion::Refit(format!("list {}", kind.list_name())),
        _ => Suggestion::List,
    };
    let hint = match query::no_match_hint(selector, query::Purpose::Write) {
        Some(hint) => hint.into(),
        None if !selector.conditions.is_empty() => remedy![list, " shows what is there"],
        None => {
            remedy!["names and tags match exactly, case included; ", list, " shows what is there"]
        }
    };
    Error::failed(ErrorCode::NoMatch, format!("nothing matches {}", query::describe(selector)))
        .cause(format!("looked in account {}, region {}", scope.account, scope.region))
        .hint(hint)
}

pub(crate) fn missing(what: &str) -> Finding {
    let finding = Code::NotFound.blocker(format!("there is no {what}"));
    finding.remedy("check the spelling; ids differ from region to region")
}

pub fn stale(what: impl Into<String>) -> Finding {
    Code::Stale.blocker(what).remedy("preview the change again")
}

pub(crate) fn moved(what: impl Display, was: impl Display, is: impl Display) -> String {
    format!("{what} was {was} in the preview, and is now {is}")
}

pub fn stale_plan(cause: impl ToString) -> Error {
    Error::refused(ErrorCode::Stale, "the saved plan is stale, so nothing was changed")
        .cause(cause)
        .hint("make a new plan, and review that")
}

pub(crate) fn stack_owned(tags: &Tags) -> Option<Finding> {
    let message = format!("stack {} owns it, and will drift from its template", owning_stack(tags)?);
    Some(Code::StackOwned.warning(message).remedy("make the same change in the template"))
}

pub(crate) fn not_shown(field: Field) -> Finding {
    let finding = Code::Unknown.blocker(format!("EC2 does not show its setting for {field}"));
    finding.remedy("leave that setting out")
}
