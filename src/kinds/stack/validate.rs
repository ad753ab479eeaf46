//! Errors in a request for a stack that need no read to find.

use super::{SCRATCH_PREFIX, Template};
use crate::kinds::Kind;
use crate::model::{Edit, Error, ErrorCode, Remedy, Suggestion, Target, remedy};

const CAPABILITIES: [&str; 3] = ["CAPABILITY_IAM", "CAPABILITY_NAMED_IAM", "CAPABILITY_AUTO_EXPAND"];
const MAX_NAME_LENGTH: usize = 128;
const MAX_TOPICS: usize = 5;
const MAX_POLICY_BYTES: usize = 16_384;

pub(crate) fn validate(target: &Target, edit: &Edit) -> Result<(), Error> {
    let desired = &edit.stack;
    match target {
        Target::Stack(name) if !name.starts_with("arn:") => validate_name("stack", name)?,
        Target::Matching(selector) if selector.selects_instances() && !desired.is_empty() => {
            let hint = remedy!["choose with ", Suggestion::Select(Kind::Stack)];
            return invalid("only a stack has a template, parameters or change sets", hint);
        }
        _ => {}
    }
    if let Some(name) = &desired.change_set_name {
        validate_name("change set", name)?;
        if name.starts_with(SCRATCH_PREFIX) {
            let message = format!("refit deletes change sets whose names begin with {SCRATCH_PREFIX}");
            return invalid(message, "choose another name");
        }
    }
    if let Some(unknown) = desired.capabilities.iter().find(|it| !CAPABILITIES.contains(&it.as_str())) {
        let hint = format!("choose from {}", CAPABILITIES.join(", "));
        return invalid(format!("there is no capability {unknown}"), hint);
    }
    let mut arns = desired.role.iter().chain(desired.topics.iter().flatten());
    if let Some(arn) = arns.find(|arn| !arn.starts_with("arn:")) {
        let hint = "give the role or topic in full, beginning with arn:";
        return invalid(format!("\"{arn}\" is not an ARN"), hint);
    }
    if desired.topics.as_ref().is_some_and(|topics| topics.len() > MAX_TOPICS) {
        return invalid(format!("a stack takes at most {MAX_TOPICS} notification ARNs"), "leave some out");
    }
    if let Some(policy) = &desired.policy {
        if policy.len() > MAX_POLICY_BYTES {
            let message = format!("the stack policy is longer than {MAX_POLICY_BYTES} bytes");
            return invalid(message, "shorten it");
        }
        serde_json::from_str::<serde_json::Map<_, _>>(policy).map_err(|error| {
            Error::bad_input(ErrorCode::Stack, "the stack policy is not a JSON object").cause(error)
        })?;
    }
    let Some(Template::Url(url)) = &desired.template else { return Ok(()) };
    if !url.starts_with("https://") && !url.starts_with("http://") {
        let hint = "give the object's address, such as https://BUCKET.s3.amazonaws.com/KEY";
        return invalid(format!("{url} is not a template URL"), hint);
    }
    // A plan is stored with its URL, so the URL must hold no credentials.
    let query = url.split_once('?').map(|(_, query)| query.to_lowercase()).unwrap_or_default();
    if query.contains("x-amz-") || query.contains("signature=") {
        let hint = "leave out the signature: CloudFormation reads the template with your own permissions";
        return invalid("the template's URL is presigned, and refit stores no credentials", hint);
    }
    Ok(())
}

fn validate_name(noun: &str, name: &str) -> Result<(), Error> {
    let fits = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-')
        && name.len() <= MAX_NAME_LENGTH;
    let hint = "begin with a letter, then use letters, digits and hyphens, 128 at most";
    if fits { Ok(()) } else { invalid(format!("\"{name}\" cannot be the name of a {noun}"), hint) }
}

fn invalid(message: impl Into<String>, hint: impl Into<Remedy>) -> Result<(), Error> {
    Err(Error::bad_input(ErrorCode::Stack, message).hint(hint))
}
