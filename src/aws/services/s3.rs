//! The team's bucket: reads, listings, and writes that hold only if the object is as it was read.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use aws_config::{Region, SdkConfig};
use aws_sdk_s3::config::{RequestChecksumCalculation, ResponseChecksumValidation};
use aws_smithy_runtime_api::{
    box_error::BoxError,
    client::{
        interceptors::{Intercept, context::BeforeDeserializationInterceptorContextRef},
        runtime_components::RuntimeComponents,
    },
};
use aws_smithy_types::{config_bag::ConfigBag, retry::RetryConfig};
use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use tokio::time::Instant;

use crate::aws::{calls::Caller, paging::all_pages, present, replies::ReplyCheck, timestamp};
use crate::model::{AwsError, AwsErrorKind};

const GET: &str = "s3:GetObject";
const PUT: &str = "s3:PutObject";
const LIST: &str = "s3:ListBucket";
/// A call gets this long, and a second more for each `SLOWEST_LINE` bytes.
const TIMEOUT: Duration = Duration::from_secs(5);
const SLOWEST_LINE: usize = 100_000;

pub struct Bucket {
    name: String,
    client: aws_sdk_s3::Client,
    caller: Caller,
    heard: Heard,
}

pub struct Object {
    pub body: Vec<u8>,
    pub etag: String,
}

pub struct Listed {
    pub key: String,
    pub etag: String,
    pub modified: Option<Timestamp>,
}

impl Bucket {
    /// A server that is not AWS seldom has a host name for each bucket.
    pub(in crate::aws) fn new(name: &str, config: &SdkConfig, caller: Caller, is_aws: bool) -> Self {
        let heard = Heard::default();
        let config = aws_sdk_s3::config::Builder::from(config)
            // The SDK's retry of a write whose reply was lost would be refused, because of that very write.
            .retry_config(RetryConfig::disabled())
            .force_path_style(!is_aws)
            .request_checksum_calculation(RequestChecksumCalculation::WhenRequired)
            .response_checksum_validation(ResponseChecksumValidation::WhenRequired)
            .interceptor(ReplyCheck)
            .interceptor(heard.clone());
        Self { name: name.to_owned(), client: aws_sdk_s3::Client::from_conf(config.build()), caller, heard }
    }

    /// What S3's clock shows now, to the second. `None` before its first reply.
    pub fn now(&self) -> Option<Timestamp> {
        let (date, when) = self.heard.headers().date?;
        date.checked_add(when.elapsed()).ok()
    }

    /// `None` if there is no such object.
    pub async fn get(&self, key: &str, max_bytes: usize) -> Result<Option<Object>, AwsError> {
        let request = || self.client.get_object().bucket(&self.name).key(key).customize();
        let send = || self.caller.call(GET, request().config_override(self.in_its_region()).send());
        let reply = match self.following_redirect(GET, 0, send).await {
            Err(error) if error.code == "NoSuchKey" => return Ok(None),
            reply => reply?,
        };
        let size = reply.content_length.and_then(|it| usize::try_from(it).ok()).unwrap_or_default();
        let etag = from_s3(GET, reply.e_tag)?;
        let (mut stream, mut body) = (reply.body, Vec::new());
        let read = async {
            while size.max(body.len()) <= max_bytes {
                match stream.try_next().await {
                    Ok(Some(bytes)) => body.extend_from_slice(&bytes),
                    Ok(None) => return Ok(()),
                    Err(_) => {
                        return Err(AwsError::new(AwsErrorKind::Garbled, GET, "S3's reply is cut short"));
                    }
                }
            }
            Err(AwsError::local(format!("{key} is larger than {} MiB", max_bytes >> 20)))
        };
        within(GET, size.min(max_bytes), read).await?;
        Ok(Some(Object { body, etag }))
    }

    /// Writes the object if it still has this ETag or, with none, if it is not there. `None` if that was not so.
    pub async fn put(&self, key: &str, body: &[u8], etag: Option<&str>) -> Result<Option<String>, AwsError> {
        let send = || {
            let request = self.client.put_object().bucket(&self.name).key(key).body(body.to_vec().into());
            let request = match etag {
                Some(etag) => request.if_match(etag),
                None => request.if_none_match("*"),
            };
            let request = request.content_type("application/json").customize();
            self.caller.call(PUT, request.config_override(self.in_its_region()).send())
        };
        // The second means that another write was under way, and the third that the object has been deleted.
        let lost = ["PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey"];
        match self.following_redirect(PUT, body.len(), send).await {
            Err(error) if lost.contains(&error.code.as_str()) => Ok(None),
            reply => from_s3(PUT, reply?.e_tag).map(Some),
        }
    }

    pub async fn list(&self, prefix: &str) -> Result<Vec<Listed>, AwsError> {
        let page = |token: Option<String>| async move {
            let send = || {
                let request = self.client.list_objects_v2().bucket(&self.name).prefix(prefix);
                let request = request.set_continuation_token(token.clone()).customize();
                self.caller.call(LIST, request.config_override(self.in_its_region()).send())
            };
            let reply = self.following_redirect(LIST, 4 * SLOWEST_LINE, send).await?;
            let listed = |it: aws_sdk_s3::types::Object| {
                Some(Listed {
                    modified: it.last_modified.as_ref().and_then(timestamp),
                    key: it.key?,
                    etag: it.e_tag?,
                })
            };
            Ok((
                reply.contents.into_iter().flatten().filter_map(listed).collect(),
                reply.next_continuation_token,
            ))
        };
        all_pages(page).await
    }

    fn in_its_region(&self) -> aws_sdk_s3::config::Builder {
        let mut config = aws_sdk_s3::config::Builder::default();
        if let Some(region) = self.heard.headers().region.clone() {
            config.set_region(Some(Region::new(region)));
        }
        config
    }

    /// S3 refuses a call that goes to the wrong region, and names the right one. The SDK does not follow that.
    async fn following_redirect<T, F>(
        &self,
        action: &'static str,
        bytes: usize,
        send: impl Fn() -> F,
    ) -> Result<T, AwsError>
    where
        F: Future<Output = Result<T, AwsError>>,
    {
        let asked = self.heard.headers().region.clone();
        match within(action, bytes, send()).await {
            Err(_) if self.heard.headers().region != asked => within(action, bytes, send()).await,
            reply => reply,
        }
    }
}

async fn within<T>(
    action: &'static str,
    bytes: usize,
    call: impl Future<Output = Result<T, AwsError>>,
) -> Result<T, AwsError> {
    let limit = TIMEOUT + Duration::from_secs((bytes / SLOWEST_LINE) as u64);
    let late = |_| Err(AwsError::new(AwsErrorKind::Unreachable, action, "S3 did not answer in time"));
    tokio::time::timeout(limit, call).await.unwrap_or_else(late)
}

/// A proxy's web page passes for success, but has no ETag.
fn from_s3(action: &'static str, etag: Option<String>) -> Result<String, AwsError> {
    present(etag).ok_or_else(|| AwsError::new(AwsErrorKind::Garbled, action, "the reply is not from S3"))
}

/// Keeps the headers that the SDK's replies leave out.
#[derive(Clone, Debug, Default)]
struct Heard(Arc<Mutex<Headers>>);

#[derive(Debug, Default)]
struct Headers {
    date: Option<(Timestamp, Instant)>,
    /// The bucket's region, once a refusal has named it.
    region: Option<String>,
}

impl Heard {
    fn headers(&self) -> std::sync::MutexGuard<'_, Headers> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Intercept for Heard {
    fn name(&self) -> &'static str {
        "Heard"
    }

    fn read_before_deserialization(
        &self,
        call: &BeforeDeserializationInterceptorContextRef<'_>,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        let (reply, mut heard) = (call.response(), self.headers());
        if let Some(date) =
            reply.headers().get("date").and_then(|it| DateTimeParser::new().parse_timestamp(it).ok())
        {
            heard.date = Some((date, Instant::now()));
        }
        if let Some(region) =
            reply.headers().get("x-amz-bucket-region").filter(|_| !reply.status().is_success())
        {
            heard.region = Some(region.to_owned());
        }
        Ok(())
    }
}
