//! CloudTrail's event history: the last 90 days of one region, newest first.

mod recording;

use std::cmp::Reverse;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    Fleet,
    clock::{after_millis, before, days},
    fleet::{TrailEvent, fingerprint},
    wire::{Answer, Paging, Refusal, Request, refuse_if},
};
pub use recording::record;

const PAGING: Paging = Paging { parameter: Some("MaxResults"), allowed: 1..=50, default: 50 };
const KEPT_DAYS: u32 = 90;
const ACCESS_KEY: &str = "ASIASIMULATEDCALLER0";

pub fn lookup_events(request: &Request, fleet: &Fleet) -> Answer {
    let bound =
        |name| Timestamp::from_millisecond((request.get(name)?.parse::<f64>().ok()? * 1e3) as i64).ok();
    let (start, end) = (bound("StartTime"), bound("EndTime"));
    let is_backwards = start.zip(end).is_some_and(|(start, end)| start > end);
    refuse_if(is_backwards, "InvalidTimeRangeException", "The start time must precede the end time.")?;
    // Only the first attribute counts. The others are ignored without a word.
    let attribute = ["AttributeKey", "AttributeValue"].map(|name| request.field("LookupAttributes.1", name));
    let oldest = before(request.time, days(KEPT_DAYS));
    let mut found = Vec::new();
    for event in &fleet.trail {
        let Some(time) = event.time else { continue };
        // Event times are whole seconds.
        let second = Timestamp::from_second(time.as_second()).unwrap_or(time);
        let is_delivered = after_millis(time, fleet.timing.trail) <= request.time;
        let is_in_range =
            time >= oldest && start.is_none_or(|it| second >= it) && end.is_none_or(|it| second <= it);
        if is_delivered && is_in_range && has_attribute(event, attribute)? {
            found.push((time, second, event));
        }
    }
    found.reverse();
    found.sort_by_key(|(time, ..)| Reverse(*time));
    let page = PAGING.page(request, fleet, found)?;
    let events = page.items.into_iter().map(|(_, second, event)| entry(event, second, fleet));
    let mut body = json!({ "Events": events.collect::<Vec<_>>() });
    if let Some(token) = page.next_token {
        body["NextToken"] = token.into();
    }
    Ok(body.to_string().into_bytes())
}

/// Every match is exact, so a stack's name does not find what is filed under its ARN.
fn has_attribute(event: &TrailEvent, attribute: [Option<&str>; 2]) -> Result<bool, Refusal> {
    let [Some(key), Some(value)] = attribute else { return Ok(true) };
    let (source, name) = source_and_name(event);
    Ok(match key {
        "EventName" => name == value,
        "EventSource" => source == value,
        "ReadOnly" => event.read_only.to_string() == value,
        "ResourceName" => event.resources.contains_key(value),
        "ResourceType" => event.resources.values().any(|it| it == value),
        _ => {
            let message = format!("The simulator has no lookup attribute {key}");
            return Err(Refusal::new("InvalidLookupAttributesException", message));
        }
    })
}

fn source_and_name(event: &TrailEvent) -> (String, &str) {
    let (service, name) = event.action.split_once(':').unwrap_or(("ec2", &event.action));
    (format!("{service}.amazonaws.com"), name)
}

fn entry(event: &TrailEvent, time: Timestamp, fleet: &Fleet) -> Value {
    let (source, name) = source_and_name(event);
    let id = format!("7d1e52c4-0b6a-4f3e-{:016x}", fingerprint(&format!("{event:?}"), 0));
    let mut record = json!({
        "eventVersion": "1.10",
        "userIdentity": identity(event, &fleet.account),
        "eventTime": time,
        "eventSource": source,
        "eventName": name,
        "awsRegion": fleet.region,
        "sourceIPAddress": event.invoked_by.as_deref().unwrap_or("198.51.100.7"),
        "userAgent": event.invoked_by.as_ref().unwrap_or(&event.agent),
        "requestParameters": event.parameters,
        "responseElements": null,
        "eventID": id,
        "readOnly": event.read_only,
        "eventType": "AwsApiCall",
        "recipientAccountId": fleet.account,
    });
    if let Some(code) = &event.error {
        record["errorCode"] = code.as_str().into();
    }
    // The console sends the browser's own user agent.
    if event.agent.starts_with("Mozilla/") {
        record["sessionCredentialFromConsole"] = "true".into();
    }
    let resource = |(name, kind)| json!({ "ResourceName": name, "ResourceType": kind });
    json!({
        "EventId": id,
        "EventName": name,
        "EventSource": source,
        "EventTime": time.as_second(),
        "ReadOnly": event.read_only.to_string(),
        "AccessKeyId": (!event.who.is_empty()).then_some(ACCESS_KEY),
        // For a role this is only the session's name.
        "Username": event.who.rsplit(['/', ':']).next().filter(|name| !name.is_empty()),
        "Resources": event.resources.iter().map(resource).collect::<Vec<_>>(),
        "CloudTrailEvent": record.to_string(),
    })
}

fn identity(event: &TrailEvent, account: &str) -> Value {
    let (kind, service) = match &event.who {
        who if who.is_empty() => return json!({ "type": "AWSService", "invokedBy": event.invoked_by }),
        who if who.contains("assumed-role/") => ("AssumedRole", "sts"),
        who if who.ends_with("root") => ("Root", "iam"),
        _ => ("IAMUser", "iam"),
    };
    let arn = match event.who.starts_with("arn:") {
        true => event.who.clone(),
        false => format!("arn:aws:{service}::{account}:{}", event.who),
    };
    let mut identity = json!({ "type": kind, "arn": arn, "accountId": account, "accessKeyId": ACCESS_KEY });
    if let Some(service) = &event.invoked_by {
        identity["invokedBy"] = service.as_str().into();
    }
    identity
}
