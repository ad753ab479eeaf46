//! Errors in a request for a stack that need no read to find.

use super::{SCRATCH_PREFIX, Template};
use crate::kinds::Kind;
use crate::model::{Edit, Error, ErrorCode, Suggestion, Target, remedy};

const CAPABILITIES: [&str; 3] = ["CAPABILITY_IAM", "CAPABILITY_NAMED_IAM", "CAPABILITY_AUTO_EXPAND"];
const MAX_NAME_LENGTH: usize = 128;
const MAX_TOPICS: usize = 5;
const MAX_POLICY_BYTES: usize = 16_384;

pub(crate) fn validate(target: &Target, edit: &Edit) -> Result<(), Error> {
    let desired = &edit.stack;
    let bad = |message: String, hint: &str| Err(Error::bad_input(ErrorCode::Stack, message).hint(hint));
    match target {
        Target::Stack(name) if !name.starts_with("arn:") => name_of("stack", name)?,
        Target::Matching(selector) if selector.selects_instances() && !desired.is_empty() => {
            let error =
                Error::bad_input(ErrorCode::Stack, "only a stack has a template, parameters or change sets");
            return Err(error.hint(remedy!["choose with ", Suggestion::Select(Kind::Stack)]));
        }
        _ => {}
    }
    if let Some(name) = &desired.change_set_name {
        name_of("change set", name)?;
        if name.starts_with(SCRATCH_PREFIX) {
            return bad(
                format!("refit deletes change sets whose names begin with {SCRATCH_PREFIX}"),
                "choose another name",
            );
        }
    }
    if let Some(unknown) = desired.capabilities.iter().find(|it| !CAPABILITIES.contains(&it.as_str())) {
        return bad(
            format!("there is no capability {unknown}"),
            &format!("choose from {}", CAPABILITIES.join(", ")),
        );
    }
    if let Some(arn) =
        desired.role.iter().chain(desired.topics.iter().flatten()).find(|arn| !arn.starts_with("arn:"))
    {
        return bad(
            format!("\"{arn}\" is not an ARN"),
            "give the role or topic in full, beginning with arn:",
        );
    }
    if desired.topics.as_ref().is_some_and(|topics| topics.len() > MAX_TOPICS) {
        return bad(format!("a stack takes at most {MAX_TOPICS} notification ARNs"), "leave some out");
    }
    if let Some(policy) = &desired.policy {
        if policy.len() > MAX_POLICY_BYTES {
            return bad(format!("the stack policy is longer than {MAX_POLICY_BYTES} bytes"), "shorten it");
        }
        if let Err(error) = serde_json::from_str::<serde_json::Map<_, _>>(policy) {
            return Err(
                Error::bad_input(ErrorCode::Stack, "the stack policy is not a JSON object").cause(error)
            );
        }
    }
    match &desired.template {
        Some(Template::Url(url)) if !url.starts_with("https://") && !url.starts_with("http://") => bad(
            format!("{url} is not a template URL"),
            "give the object's address, such as https://BUCKET.s3.amazonaws.com/KEY",
        ),
        // A plan is stored with its URL.
        Some(Template::Url(url))
            if ["x-amz-", "signature="].iter().any(|part| {
                url.split_once('?').is_some_and(|(_, query)| query.to_lowercase().contains(part))
            }) =>
        {
            bad(
                "the template's URL is presigned, and refit stores no credentials".into(),
                "leave out the signature: CloudFormation reads the template with your own permissions",
            )
        }
        _ => Ok(()),
    }
}

fn name_of(noun: &str, name: &str) -> Result<(), Error> {
    let fits = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-')
        && name.len() <= MAX_NAME_LENGTH;
    let error = Error::bad_input(ErrorCode::Stack, format!("\"{name}\" cannot be the name of a {noun}"));
    fits.then_some(())
        .ok_or_else(|| error.hint("begin with a letter, then use letters, digits and hyphens, 128 at most"))
}
