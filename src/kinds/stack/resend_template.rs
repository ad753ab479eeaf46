//! Sends a stack's own template again where `UsePreviousTemplate` would be wrong.

use super::{Deployment, Template};
use crate::kinds::common::findings::{unchecked, unknown};
use crate::model::{Change, Code, Finding, Known, Lookup, Origin, Suggestion, remedy};

pub(super) const LANGUAGE_EXTENSIONS: &str = "AWS::LanguageExtensions";

/// With that transform, the "previous template" is the expanded one, in which the parameters' old
/// values are fixed. `None` while something is unread, or after a blocker.
pub(super) fn resend(
    change: &mut Change,
    deployment: &mut Deployment,
    sets_parameters: bool,
    lookup: &Lookup<'_>,
) -> Option<()> {
    let text = lookup.summary(&change.key, None).and_then(|summary| {
        match summary.transforms.iter().any(|it| it == LANGUAGE_EXTENSIONS) {
            true => lookup.template(&change.key, None).map(Some),
            false => Known::Is(None),
        }
    });
    match text {
        Known::Unread => return None,
        Known::Failed(error) if sets_parameters => return change.give_up(unknown("its template", error)),
        Known::Failed(error) => change.report(unchecked("its template's transforms", error)),
        Known::Is(None) => {}
        Known::Is(Some(text)) => match cannot_resend(text) {
            Some(finding) => return change.give_up(finding),
            None => deployment.template = Some(Template::body(Origin::Deployed, text)),
        },
    }
    Some(())
}

/// Why text from GetTemplate cannot be sent back, if that is so.
pub(super) fn cannot_resend(text: &str) -> Option<Finding> {
    let (why, remedy, form) = if text.len() > Template::MAX_BODY {
        let why = format!("it has {} bytes, of which a request takes {}", text.len(), Template::MAX_BODY);
        (why, "give the original's address in S3: template_url in a request, or ", "URL")
    } else if Template::may_be_damaged(text) {
        let why = "AWS's copy has a ?, which may stand for a letter outside ASCII";
        (why.to_owned(), "give the original file: template in a request, or ", "FILE")
    } else {
        return None;
    };
    let message = format!("its template uses {LANGUAGE_EXTENSIONS} and must be sent again, but {why}");
    Some(Code::Template.blocker(message).remedy(remedy![remedy, Suggestion::Template(form)]))
}
