//! Findings and errors that several kinds of resource share.

use std::fmt::Display;

use crate::model::{
    AwsError, Code, Error, ErrorCode, Field, Finding, Remedy, ResourceKey, Scope, Selector, Suggestion, Tags,
    owning_stack, remedy,
};
use crate::query;

/// The remedy for a check that refit could not make.
pub(crate) const BY_HAND: &str = "check it yourself before you confirm";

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
pub(crate) fn unchecked(what: &str, error: &AwsError) -> Finding {
    let finding = Code::Unchecked.warning(format!("{what} could not be checked: {}", error.brief()));
    finding.remedy(error.hint.clone().unwrap_or_else(|| BY_HAND.into()))
}

/// For a value that the change itself depends on.
pub(crate) fn unknown(what: &str, error: &AwsError) -> Finding {
    let finding = Code::Unknown.blocker(format!("{what} could not be read: {}", error.brief()));
    finding.remedy(error.hint.clone().unwrap_or_else(|| "preview the change again".into()))
}

pub(crate) fn no_match(selector: &Selector, scope: &Scope) -> Error {
    Error::failed(ErrorCode::NoMatch, format!("nothing matches {}", query::describe(selector)))
        .cause(format!("looked in account {}, region {}", scope.account, scope.region))
        .hint(remedy![
            "names and tags match exactly, case included; ",
            Suggestion::List,
            " shows what is there"
        ])
}

pub(crate) fn missing(what: &str) -> Finding {
    Code::NotFound
        .blocker(format!("there is no {what}"))
        .remedy("check the spelling; ids differ from region to region")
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
    Code::Unknown
        .blocker(format!("EC2 does not show its setting for {field}"))
        .remedy("leave that setting out")
}
