//! Warns of a stack that another service or tool manages, and may overwrite.

use super::Stack;
use crate::model::{Change, Code, Finding, Lookup};

pub(super) fn warning(change: &Change, stack: &Stack, lookup: &Lookup<'_>) -> Option<Finding> {
    let is_tagged = |prefix| stack.tags.keys().any(|key| key.starts_with(prefix));
    let (owner, remedy) = if stack.name.starts_with("StackSet-") {
        ("a stack set", "change the stack set, or this stack instance's overrides")
    } else if is_tagged("aws:servicecatalog:")
        || (stack.name.starts_with("SC-") && stack.name.contains("-pp-"))
    {
        ("Service Catalog", "change the provisioned product")
    } else if is_tagged("elasticbeanstalk:environment-") {
        ("Elastic Beanstalk", "change the environment")
    } else if is_from_the_cdk(change, stack, lookup) {
        ("the CDK", "make the same change in the CDK app")
    } else {
        return None;
    };
    let message = format!("{owner} manages it, and may undo this change or fail on it");
    Some(Code::Managed.warning(message).remedy(remedy))
}

fn is_from_the_cdk(change: &Change, stack: &Stack, lookup: &Lookup<'_>) -> bool {
    // Protection alone is often set on many stacks at once, and is not worth a read for each.
    let is_worth_reading = change.stack.is_some() && stack.is_ready();
    let summary = || is_worth_reading.then(|| lookup.summary(&stack.key, None))?.value();
    stack.name == "CDKToolkit"
        || stack.parameters.get("BootstrapVersion").is_some_and(|it| it.starts_with("/cdk-bootstrap/"))
        || summary().is_some_and(|it| it.resource_types.iter().any(|it| it == "AWS::CDK::Metadata"))
}
