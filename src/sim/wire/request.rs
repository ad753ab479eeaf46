//! A request in any of the protocols, reduced to an action and flat parameters.

use std::{cell::RefCell, collections::BTreeMap, fmt::Display};

use ciborium::Value;
use jiff::Timestamp;
use serde_json::json;

use super::Refusal;

/// Batch's REST paths are these names in lower case.
const BATCH_ACTIONS: [&str; 5] = [
    "CreateComputeEnvironment",
    "DeleteComputeEnvironment",
    "DescribeComputeEnvironments",
    "DescribeJobQueues",
    "UpdateComputeEnvironment",
];

/// Parses from its signing name, and displays as its IAM prefix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Service {
    AutoScaling,
    Batch,
    CloudFormation,
    CloudTrail,
    #[strum(serialize = "monitoring", to_string = "cloudwatch")]
    CloudWatch,
    Ec2,
    ElasticLoadBalancing,
    Pricing,
    S3,
    Sts,
}

pub struct Request {
    pub id: String,
    pub time: Timestamp,
    pub service: Service,
    pub region: Option<String>,
    pub access_key: String,
    pub action: String,
    /// The `User-Agent` header.
    pub agent: String,
    pub params: BTreeMap<String, String>,
    /// Batch's parameters as they came, since flattening loses an empty list.
    pub input: serde_json::Value,
    /// What is sent to S3.
    pub body: Vec<u8>,
    pub(super) reply_headers: RefCell<Vec<(&'static str, String)>>,
}

impl Request {
    /// Every service shares one endpoint, so the signature's scope says which is meant.
    /// A body that cannot be parsed has no parameters, and is refused for lacking them.
    pub fn parse(
        path: &str,
        header: impl Fn(&str) -> Option<String>,
        body: &[u8],
        serial: u64,
        time: Timestamp,
    ) -> Request {
        // Credential=KEY/DATE/REGION/SERVICE/aws4_request
        let authorization = header("authorization").unwrap_or_default();
        let mut scope = authorization.split('/');
        let access_key = scope.next().and_then(|it| it.rsplit('=').next()).unwrap_or_default().to_owned();
        scope.next();
        let region = scope.next().map(str::to_owned);
        let service = scope.next().and_then(|name| name.parse().ok()).unwrap_or(Service::Ec2);

        let last_part = |text: &str, separator| text.rsplit(separator).next().map(str::to_owned);
        let mut params = BTreeMap::new();
        let mut input = serde_json::Value::Null;
        let (action, document) = match service {
            Service::Batch => {
                let action;
                (action, input) = parse_rest(path, body);
                (Some(action), Value::serialized(&input).ok())
            }
            Service::S3 => (Some(parse_s3(path, &header, &mut params)), None),
            Service::CloudWatch => (last_part(path, '/'), ciborium::from_reader(body).ok()),
            Service::CloudTrail | Service::Pricing => (
                header("x-amz-target").and_then(|target| last_part(&target, '.')),
                serde_json::from_slice(body).ok(),
            ),
            _ => {
                params.extend(form_urlencoded::parse(body).into_owned());
                params.remove("Version");
                (params.remove("Action"), None)
            }
        };
        if let Some(document) = document {
            flatten("", document, &mut params);
        }
        let id = format!("5f0c7a1e-93b4-4d62-8a07-{serial:012x}");
        let agent = header("user-agent").unwrap_or_default();
        let (action, body) =
            (action.unwrap_or_default(), if service == Service::S3 { body.to_vec() } else { Vec::new() });
        Request {
            id,
            time,
            service,
            region,
            access_key,
            agent,
            action,
            params,
            input,
            body,
            reply_headers: RefCell::default(),
        }
    }

    pub fn reply_with(&self, header: &'static str, value: String) {
        self.reply_headers.borrow_mut().push((header, value));
    }

    /// The service's own error for a parameter with a bad value.
    pub fn invalid(&self, message: impl Display) -> Refusal {
        Refusal::invalid_value(self.service, message)
    }

    pub fn invalid_if(&self, condition: bool, message: impl Display) -> Result<(), Refusal> {
        if condition { Err(self.invalid(message)) } else { Ok(()) }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.params.get(name).map(String::as_str)
    }

    pub fn require(&self, name: &str) -> Result<&str, Refusal> {
        self.get(name).ok_or_else(|| Refusal::missing_parameter(self.service, name))
    }

    pub fn number(&self, name: &str) -> Result<Option<u32>, Refusal> {
        let invalid = |text| self.invalid(format!("Value ({text}) for parameter {name} is invalid."));
        self.get(name).map(|text| text.parse().map_err(|_| invalid(text))).transpose()
    }

    pub fn flag(&self, name: &str) -> bool {
        self.get(name) == Some("true")
    }

    /// The values of `NAME.1`, `NAME.2` and so on.
    pub fn list(&self, name: &str) -> Vec<&str> {
        (1..).map_while(|index| self.get(&format!("{name}.{index}"))).collect()
    }

    pub fn owned_list(&self, name: &str) -> Vec<String> {
        self.list(name).into_iter().map(str::to_owned).collect()
    }

    /// The prefixes `NAME.1`, `NAME.2` and so on of a list of structures.
    pub fn entries(&self, name: &str) -> Vec<String> {
        let is_present = |entry: &String| {
            let prefix = format!("{entry}.");
            let next = self.params.range(prefix.clone()..).next();
            next.is_some_and(|(key, _)| key.starts_with(&prefix))
        };
        (1..).map(|index| format!("{name}.{index}")).take_while(is_present).collect()
    }

    pub fn field(&self, entry: &str, name: &str) -> Option<&str> {
        self.get(&format!("{entry}.{name}"))
    }

    pub fn resource_ids(&self) -> Vec<String> {
        let mut ids: Vec<_> = ["InstanceId", "InstanceSpecification.InstanceId", "VolumeId", "StackName"]
            .iter()
            .filter_map(|name| self.get(name))
            .collect();
        let environments =
            ["computeEnvironment", "computeEnvironmentName", "resourceArn"].map(|name| self.get(name));
        let environments = environments.into_iter().flatten().chain(self.list("computeEnvironments"));
        ids.extend(environments.filter_map(|name_or_arn| name_or_arn.rsplit('/').next()));
        for list in ["InstanceId", "ResourceId", "InstanceIds.member"] {
            ids.extend(self.list(list));
        }
        if ids.is_empty() {
            let owners = ["AutoScalingGroupName", "LaunchTemplateId", "LaunchTemplateName"];
            ids.extend(owners.iter().filter_map(|name| self.get(name)));
            ids.extend(self.list("AutoScalingGroupNames.member"));
        }
        for (key, value) in &self.params {
            let Some(entry) = key.strip_suffix(".Name") else { continue };
            match value.as_str() {
                "instance-id" | "attachment.instance-id" => ids.extend(self.list(&format!("{entry}.Value"))),
                "InstanceId" => ids.extend(self.field(entry, "Value")),
                _ => {}
            }
        }
        ids.into_iter().map(str::to_owned).collect()
    }
}

/// Names each leaf as a query string would. A timestamp becomes seconds since the epoch.
fn flatten(path: &str, value: Value, params: &mut BTreeMap<String, String>) {
    let child = |name: &str| if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
    let leaf = match value {
        Value::Map(members) => {
            for (name, member) in members {
                flatten(&child(name.as_text().unwrap_or_default()), member, params);
            }
            return;
        }
        Value::Array(items) => {
            for (index, item) in (1..).zip(items) {
                flatten(&child(&index.to_string()), item, params);
            }
            return;
        }
        Value::Tag(_, tagged) => return flatten(path, *tagged, params),
        Value::Text(text) => text,
        Value::Integer(number) => i128::from(number).to_string(),
        Value::Float(number) => number.to_string(),
        Value::Bool(flag) => flag.to_string(),
        _ => return,
    };
    params.insert(path.to_owned(), leaf);
}

/// The bucket is the first part of the host's name or of the path. The SDK names the action in the query.
fn parse_s3(
    uri: &str,
    header: impl Fn(&str) -> Option<String>,
    params: &mut BTreeMap<String, String>,
) -> String {
    let uri: hyper::Uri = uri.parse().unwrap_or_default();
    let path = uri.path().trim_start_matches('/');
    let in_host = uri.host().and_then(|host| host.split_once(".s3.")).map(|(bucket, _)| (bucket, path));
    let (bucket, key) = in_host.or(path.split_once('/')).unwrap_or((path, ""));
    params.extend([("Bucket".to_owned(), bucket.to_owned()), ("Key".to_owned(), key.to_owned())]);
    params.extend(form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned());
    params.extend(
        ["If-Match", "If-None-Match"]
            .into_iter()
            .filter_map(|it| Some((it.to_owned(), header(&it.to_lowercase())?))),
    );
    params.remove("x-id").unwrap_or_else(|| "ListObjectsV2".to_owned())
}

/// For Batch: the action that the path names, and its input with the members from the URI put back in.
fn parse_rest(uri: &str, body: &[u8]) -> (String, serde_json::Value) {
    let route = uri.split_once("/v1/").map_or(uri, |(_, route)| route);
    let (path, query) = route.split_once('?').unwrap_or((route, ""));
    let input: serde_json::Value = serde_json::from_slice(body).unwrap_or_default();
    let Some(arn) = path.strip_prefix("tags/") else {
        let action = BATCH_ACTIONS.into_iter().find(|action| action.eq_ignore_ascii_case(path));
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
