//! Batch's REST-JSON: the path names the action, and may hold an ARN.

use serde_json::{Value, json};

const ACTIONS: [&str; 5] = [
    "CreateComputeEnvironment",
    "DeleteComputeEnvironment",
    "DescribeComputeEnvironments",
    "DescribeJobQueues",
    "UpdateComputeEnvironment",
];

/// The action, and its input with the members from the path and the query put back in.
pub fn parse(uri: &str, body: &[u8]) -> (String, Value) {
    let route = uri.split_once("/v1/").map_or(uri, |(_, route)| route);
    let (path, query) = route.split_once('?').unwrap_or((route, ""));
    let input: Value = serde_json::from_slice(body).unwrap_or_default();
    let Some(arn) = path.strip_prefix("tags/") else {
        let action = ACTIONS.into_iter().find(|action| action.eq_ignore_ascii_case(path));
        return (action.unwrap_or(path).to_owned(), input);
    };
    let arn: String = form_urlencoded::parse(arn.as_bytes()).map(|(text, _)| text).collect();
    let keys: Vec<_> = form_urlencoded::parse(query.as_bytes()).map(|(_, key)| key).collect();
    if keys.is_empty() {
        ("TagResource".to_owned(), json!({ "resourceArn": arn, "tags": input["tags"] }))
    } else {
        ("UntagResource".to_owned(), json!({ "resourceArn": arn, "tagKeys": keys }))
    }
}
