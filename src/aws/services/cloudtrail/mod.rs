//! The writes to one resource, from CloudTrail's event history.

mod event;

use std::{cmp::Reverse, collections::BTreeSet};

use aws_sdk_cloudtrail::types::{LookupAttribute, LookupAttributeKey};
use aws_smithy_types::DateTime;
use jiff::Timestamp;

use super::{Check, ReadClients};
use crate::aws::{calls::retry_throttled, present, timestamp};
use crate::kinds::Kind;
use crate::model::{AwsError, NamedResource, RunFilter, Trail};
pub use event::RUN_MARK;

const PAGE_SIZE: i32 = 50;
/// For all the lookups of one resource. The whole account gets two calls a second, and reads fill pages too.
const MOST_PAGES: usize = 30;
const BATCH_WRITES: [&str; 5] = [
    "UpdateComputeEnvironment",
    "CreateComputeEnvironment",
    "DeleteComputeEnvironment",
    "TagResource",
    "UntagResource",
];

pub fn checks(aws: &ReadClients) -> Vec<Check<'_>> {
    vec![check!(
        aws,
        "cloudtrail:LookupEvents",
        "who changed a resource",
        aws.cloudtrail.lookup_events().max_results(1)
    )]
}

/// What was read before a failure is kept.
pub async fn writes(aws: &ReadClients, resource: &NamedResource, filter: &RunFilter) -> Trail {
    let (lookups, mut trail, mut pages_left) = (lookups(resource), Trail::default(), MOST_PAGES);
    for (done, lookup) in lookups.iter().enumerate() {
        let share = pages_left / (lookups.len() - done);
        match look_up(aws, lookup, resource, filter, share, &mut trail).await {
            Ok(pages) => pages_left -= pages,
            Err(error) => {
                trail.error =
                    Some(error.to_error("read CloudTrail, so changes made outside refit may be missing"));
                break;
            }
        }
    }
    let mut seen = BTreeSet::new();
    trail.events.retain(|event| seen.insert(event.id.clone()));
    trail.events.sort_by_key(|event| Reverse(event.at));
    trail
}

/// A lookup takes one attribute and matches it exactly.
fn lookups(resource: &NamedResource) -> Vec<(LookupAttributeKey, &str)> {
    match resource.key.kind {
        // A stack's events are filed under its name or its ARN, whichever the caller used.
        Kind::Instance | Kind::Stack => BTreeSet::from([resource.handle(), &resource.key.id])
            .into_iter()
            .map(|name| (LookupAttributeKey::ResourceName, name))
            .collect(),
        // Batch's events need not list a resource, and a lookup by service would drown in jobs.
        Kind::Environment => BATCH_WRITES.map(|name| (LookupAttributeKey::EventName, name)).into(),
    }
}

/// Returns how many pages it read.
async fn look_up(
    aws: &ReadClients,
    (key, value): &(LookupAttributeKey, &str),
    resource: &NamedResource,
    filter: &RunFilter,
    most_pages: usize,
    trail: &mut Trail,
) -> Result<usize, AwsError> {
    let attribute = LookupAttribute::builder().attribute_key(key.clone()).attribute_value(*value).build();
    let time = |at: Timestamp| DateTime::from_secs(at.as_second().max(0));
    let request = (aws.cloudtrail.lookup_events().max_results(PAGE_SIZE))
        .lookup_attributes(attribute.map_err(|error| AwsError::local(error.to_string()))?)
        .set_start_time(filter.since.map(time))
        .set_end_time(filter.until.map(time));
    let (mut token, mut oldest) = (None, None);
    for page in 1..=most_pages {
        let send = || {
            aws.caller.call("cloudtrail:LookupEvents", request.clone().set_next_token(token.clone()).send())
        };
        let reply = retry_throttled(send).await?;
        oldest = reply.events().last().and_then(|event| timestamp(event.event_time()?)).or(oldest);
        trail.events.extend(reply.events().iter().filter_map(|event| event::write_to(resource, event)));
        token = present(reply.next_token);
        if token.is_none() {
            return Ok(page);
        }
    }
    trail.cut_at = trail.cut_at.max(oldest.or(filter.until).or_else(|| Some(Timestamp::now())));
    Ok(most_pages)
}
