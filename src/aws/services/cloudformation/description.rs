//! Describes a change set in full: every page, its nested change sets, and why it failed.
//!
//! Asked for property values, DescribeChangeSet can leave out whole resources and the reason for a
//! failure, and still succeed. So the plain reply decides, and a second one only adds the values.

use std::collections::BTreeMap;

use aws_sdk_cloudformation::{operation::describe_change_set::DescribeChangeSetOutput, types as sdk};
use futures_util::{FutureExt, future::BoxFuture};

use super::{capabilities, change_sets::ChangeSets, parameters, tags, word};
use crate::aws::{paging::Tokens, present, timestamp};
use crate::kinds::stack::{ChangeSet, NESTED_STACK, PropertyChange, Replacement, ResourceChange, Stack};
use crate::model::{AwsError, MASK};

const MAX_VALIDATION_ERRORS: usize = 10;

impl<'a> ChangeSets<'a> {
    /// A nested change set is found by its id alone, with no `stack`.
    pub(super) fn expand(
        self,
        stack: Option<&'a str>,
        name: String,
        depth: usize,
    ) -> BoxFuture<'a, Result<ChangeSet, AwsError>> {
        async move {
            let (reply, listed) = self.pages(stack, &name, false).await?;
            let mut set = without_changes(reply);
            if set.is_being_made() {
                return Ok(set);
            }
            let mut values = BTreeMap::new();
            if set.status == "CREATE_COMPLETE" && listed.iter().any(modifies) {
                let valued = optional(self.pages(stack, &name, true).await)?.map(|(_, changes)| changes);
                values.extend(valued.into_iter().flatten().map(|it| (it.logical_resource_id, it.details)));
            }
            for found in listed {
                let (child, is_modified) = (present(found.change_set_id.clone()), modifies(&found));
                let valued = values.remove(&found.logical_resource_id).flatten().unwrap_or_default();
                let mut change = resource_change(found, valued);
                match child.filter(|_| depth < Stack::MAX_NESTING) {
                    Some(child) => match optional(self.expand(None, child, depth + 1).await)? {
                        Ok(child) if child.has_failed() => {
                            change.uninspected = child.reason.or(Some(child.status))
                        }
                        Ok(child) => change.nested = child.changes,
                        Err(error) => change.uninspected = Some(error.brief()),
                    },
                    None if change.resource_type == NESTED_STACK && is_modified => {
                        change.uninspected = Some("the change set does not reach into it".into())
                    }
                    None => {}
                }
                set.changes.push(change);
            }
            // AWS promises no order, and two change sets are compared.
            set.changes.sort();
            if set.has_failed() {
                set.reason = Some(self.failure(&set, depth).await?);
            }
            let masked = set.parameters.iter().filter(|(_, value)| *value == MASK);
            ResourceChange::conceal(&mut set.changes, &masked.map(|(key, _)| key.clone()).collect(), &[]);
            Ok(set)
        }
        .boxed()
    }

    /// The first page, and the changes of them all.
    async fn pages(
        self,
        stack: Option<&str>,
        name: &str,
        with_values: bool,
    ) -> Result<(DescribeChangeSetOutput, Vec<sdk::ResourceChange>), AwsError> {
        let page = |token| {
            let request = (self.client.describe_change_set().change_set_name(name))
                .set_stack_name(stack.map(str::to_owned))
                .set_include_property_values(with_values.then_some(true))
                .set_next_token(token);
            self.caller.call("cloudformation:DescribeChangeSet", request.send())
        };
        let mut first = page(None).await?;
        let (mut changes, mut token) = (first.changes.take().unwrap_or_default(), first.next_token.take());
        let mut tokens = Tokens::default();
        while let Some(next) = tokens.next(token)? {
            let more = page(Some(next)).await?;
            changes.extend(more.changes.into_iter().flatten());
            token = more.next_token;
        }
        Ok((first, changes.into_iter().filter_map(|change| change.resource_change).collect()))
    }

    /// The reason, with the details that AWS keeps elsewhere and deletes with the change set.
    async fn failure(self, set: &ChangeSet, depth: usize) -> Result<String, AwsError> {
        let reason = set.reason.as_deref().unwrap_or("no reason was given");
        let nested = set.changes.iter().filter_map(|it| Some((&it.logical_id, it.uninspected.as_ref()?)));
        let mut details: Vec<_> = nested.map(|(name, why)| format!("in {name}: {why}")).collect();
        // The root need not list the nested stack whose change set it blames.
        let blamed = reason.split(' ').find(|word| word.starts_with("arn:") && word.contains(":changeSet/"));
        if let Some(child) =
            blamed.filter(|id| details.is_empty() && *id != set.id && depth < Stack::MAX_NESTING)
        {
            let child = optional(self.expand(None, child.to_owned(), depth + 1).await)?;
            details.extend(child.ok().and_then(|child| child.reason));
        }
        if set.failed_validation() {
            match optional(self.validation_errors(&set.id).await)? {
                Ok(errors) => details.extend(errors),
                Err(error) => details.push(format!("the details could not be read: {}", error.brief())),
            }
        }
        if details.is_empty() {
            return Ok(reason.to_owned());
        }
        let summary = reason.split(" To troubleshoot").next().unwrap_or(reason).trim_end_matches('.');
        Ok(format!("{summary}; {}", details.join("; ")))
    }

    async fn validation_errors(self, id: &str) -> Result<Vec<String>, AwsError> {
        let failed = sdk::EventFilter::builder().failed_events(true).build();
        let request = self.client.describe_events().change_set_name(id).filters(failed);
        let send = |token| request.clone().set_next_token(token).send();
        let events = self
            .caller
            .paginate("cloudformation:DescribeEvents", send, |it| (it.operation_events, it.next_token));
        let error = |event: sdk::OperationEvent| {
            let cause = present(event.validation_status_reason).or(present(event.hook_status_reason))?;
            let resource = match (present(event.logical_resource_id), present(event.resource_type)) {
                (Some(name), Some(kind)) => format!("{name} ({kind}): "),
                (name, _) => name.map(|name| format!("{name}: ")).unwrap_or_default(),
            };
            let path = present(event.validation_path).filter(|path| path.contains("/Properties/"));
            let path = path.map(|path| format!(" (at {path})")).unwrap_or_default();
            Some(format!("{resource}{}{path}", cause.trim_end_matches('.')))
        };
        let fails =
            |event: &sdk::OperationEvent| event.validation_failure_mode != Some(sdk::HookFailureMode::Warn);
        let mut errors: Vec<_> = events.await?.into_iter().filter(fails).filter_map(error).collect();
        let more = errors.len().saturating_sub(MAX_VALIDATION_ERRORS);
        errors.truncate(MAX_VALIDATION_ERRORS);
        errors.extend((more > 0).then(|| format!("and {more} more")));
        Ok(errors)
    }
}

/// For a read that a description can do without. A lost connection still fails it, so that it is retried.
fn optional<T>(reply: Result<T, AwsError>) -> Result<Result<T, AwsError>, AwsError> {
    match reply {
        Err(error) if error.is_loss_of_contact() => Err(error),
        reply => Ok(reply),
    }
}

fn without_changes(reply: DescribeChangeSetOutput) -> ChangeSet {
    ChangeSet {
        id: reply.change_set_id.unwrap_or_default(),
        name: reply.change_set_name.unwrap_or_default(),
        description: present(reply.description),
        created: reply.creation_time.as_ref().and_then(timestamp),
        status: word(reply.status),
        execution: word(reply.execution_status),
        reason: present(reply.status_reason),
        parameters: parameters(reply.parameters),
        tags: reply.tags.map(tags),
        capabilities: capabilities(reply.capabilities).collect(),
        has_failure_rule: reply.on_stack_failure.is_some(),
        skips_nested: reply.include_nested_stacks == Some(false),
        changes: Vec::new(),
    }
}

/// Whether the resource is in the stack both before and after.
fn modifies(change: &sdk::ResourceChange) -> bool {
    use sdk::ChangeAction::{Add, Import, Remove};
    !matches!(change.action, Some(Add | Import | Remove))
}

fn resource_change(found: sdk::ResourceChange, valued: Vec<sdk::ResourceChangeDetail>) -> ResourceChange {
    // AWS can say that a new resource is replaced, though there is no old one to lose.
    let is_new = found.action == Some(sdk::ChangeAction::Add);
    let replacement = if is_new { Replacement::No } else { resource_replacement(&found) };
    ResourceChange {
        logical_id: found.logical_resource_id.unwrap_or_default(),
        resource_type: found.resource_type.unwrap_or_default(),
        action: word(found.action),
        replacement,
        policy: crate::aws::word(found.policy_action).filter(|_| !is_new),
        properties: if is_new { Vec::new() } else { with_values(found.details.unwrap_or_default(), valued) },
        ..ResourceChange::default()
    }
}

/// AWS gives the flag only for a `Modify`. What a nested stack loses is in its own change set.
fn resource_replacement(change: &sdk::ResourceChange) -> Replacement {
    let is_open =
        change.action == Some(sdk::ChangeAction::Dynamic) && change.resource_type() != Some(NESTED_STACK);
    let has_policy = change.policy_action().is_some_and(|policy| policy.as_str().starts_with("ReplaceAnd"));
    match &change.replacement {
        Some(flag) => replacement(flag.as_str()),
        None if is_open || has_policy => Replacement::Maybe,
        None => Replacement::No,
    }
}

/// A plain detail names a whole property, and those with values name the paths inside it.
fn with_values(
    plain: Vec<sdk::ResourceChangeDetail>,
    valued: Vec<sdk::ResourceChangeDetail>,
) -> Vec<PropertyChange> {
    let mut all = properties(valued);
    for whole in properties(plain) {
        let mut paths: Vec<_> = all.iter_mut().filter(|path| path.root() == whole.root()).collect();
        let is_flagged = paths.iter().any(|path| path.replacement >= whole.replacement);
        for path in &mut paths {
            // These decide whether a value is masked.
            path.causes.extend(whole.causes.iter().cloned());
            if !is_flagged {
                path.replacement = whole.replacement;
            }
        }
        if paths.is_empty() {
            all.push(whole);
        }
    }
    all.sort();
    all
}

fn properties(details: Vec<sdk::ResourceChangeDetail>) -> Vec<PropertyChange> {
    // A property comes once for each cause.
    let mut properties = BTreeMap::<String, PropertyChange>::new();
    for detail in details {
        let Some(target) = detail.target else { continue };
        let path = present(target.path)
            .map(|path| path.trim_start_matches("/Properties").trim_matches('/').to_owned());
        let name = path.or(present(target.name)).unwrap_or_else(|| word(target.attribute));
        let property = properties.entry(name.clone()).or_default();
        property.name = name;
        property.before = property.before.take().or(target.before_value);
        property.after = property.after.take().or(target.after_value);
        property.replacement = property.replacement.max(replacement(&word(target.requires_recreation)));
        property.causes.extend(present(detail.causing_entity));
    }
    properties.into_values().collect()
}

fn replacement(word: &str) -> Replacement {
    match word {
        "True" | "Always" => Replacement::Yes,
        "Conditional" | "Conditionally" => Replacement::Maybe,
        _ => Replacement::No,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn change_with_no_flag_may_replace_unless_its_action_rules_that_out() {
        for (action, kind, policy, expected) in [
            ("Dynamic", "AWS::SQS::Queue", None, Replacement::Maybe),
            ("Modify", "AWS::SQS::Queue", Some("ReplaceAndDelete"), Replacement::Maybe),
            ("Dynamic", NESTED_STACK, None, Replacement::No),
            ("Modify", "AWS::SQS::Queue", None, Replacement::No),
            ("Add", "AWS::SQS::Queue", Some("ReplaceAndDelete"), Replacement::No),
        ] {
            let found = sdk::ResourceChange::builder().action(action.into()).resource_type(kind);
            let found = found.set_policy_action(policy.map(Into::into)).build();
            assert_eq!(resource_change(found, Vec::new()).replacement, expected, "{action} {kind}");
        }
    }
}
