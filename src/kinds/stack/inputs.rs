//! Reads the template and the secrets of a plan, which stores only where to find them.

use std::collections::BTreeMap;

use super::{Parameter, Template, resend_template::cannot_resend};
use crate::kinds::common::findings::stale;
use crate::model::{AwsError, Code, Finding, Known, Lookup, Origin, ResourceKey, Withheld};

/// `Ok(false)` while something is still unread.
pub(super) fn fetch(
    key: &ResourceKey,
    template: &mut Option<Template>,
    parameters: &mut BTreeMap<String, Parameter>,
    lookup: &Lookup<'_>,
) -> Result<bool, Finding> {
    let unreadable = |code: Code, what: &str, error: &AwsError| {
        let finding = code.blocker(format!("{what} cannot be read: {}", error.message));
        Err(Finding { remedy: error.hint.clone(), ..finding })
    };
    let mut complete = true;
    if let Some(Template::Body { text, digest }) = template {
        let read = match text.origin {
            Origin::Deployed => lookup.template(key, None).map(|body| Withheld::new(Origin::Deployed, body)),
            _ => lookup.withheld(text),
        };
        match read {
            Known::Unread => complete = false,
            Known::Failed(error) => return unreadable(Code::Template, "the template", error),
            Known::Is(read) => {
                let body = read.text().unwrap_or_default();
                if read.origin == Origin::Deployed
                    && let Some(finding) = cannot_resend(body)
                {
                    return Err(finding);
                }
                let now = Template::digest(body);
                if *digest.get_or_insert_with(|| now.clone()) != now {
                    return Err(stale("the template has been edited since the preview"));
                }
                *text = read;
            }
        }
    }
    for (name, parameter) in parameters {
        let Parameter::Withheld(secret) = parameter else { continue };
        match lookup.withheld(secret) {
            Known::Unread => complete = false,
            Known::Failed(error) => return unreadable(Code::Secret, &format!("parameter {name}"), error),
            Known::Is(read) => *secret = read,
        }
    }
    Ok(complete)
}
