//! Decides, for every service, whether a reply is a whole document from AWS.
//!
//! The SDK reads what it can: half a listing is a shorter listing, and a proxy's web page is success
//! for a call that returns nothing. Only a whole document is an answer, and only a whole document with
//! an error code is a refusal. Anything else says nothing about what AWS did.

use aws_smithy_runtime_api::{
    box_error::BoxError,
    client::{
        interceptors::{Intercept, context::FinalizerInterceptorContextMut},
        orchestrator::{Metadata, OrchestratorError},
        runtime_components::RuntimeComponents,
    },
};
use aws_smithy_types::config_bag::ConfigBag;
use quick_xml::events::Event;
use serde::de::IgnoredAny;

#[derive(Debug, thiserror::Error)]
#[error("the reply is cut short, or is not from AWS")]
pub(super) struct Garbled;

/// Turns a garbled reply into an error, whatever the SDK made of it.
#[derive(Debug)]
pub(super) struct ReplyCheck;

impl Intercept for ReplyCheck {
    fn name(&self) -> &'static str {
        "ReplyCheck"
    }

    fn modify_before_attempt_completion(
        &self,
        attempt: &mut FinalizerInterceptorContextMut<'_>,
        _: &RuntimeComponents,
        config: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        let (Some(reply), Some(call)) = (attempt.response(), config.load::<Metadata>()) else {
            return Ok(());
        };
        let succeeded = reply.status().is_success();
        // The SDK does reject CBOR that is cut short, and a second pass over a fleet's metrics would take seconds.
        let is_cbor_map = reply.body().bytes().is_some_and(|body| matches!(body, [0xa0..=0xbf, ..]));
        let was_parsed = attempt.output_or_error().is_some_and(|result| result.is_ok());
        if is_cbor_map && was_parsed && call.service().eq_ignore_ascii_case("cloudwatch") {
            return Ok(());
        }
        if reply.body().bytes().is_some_and(|body| !is_whole(call, succeeded, body))
            && let Some(result) = attempt.output_or_error_mut()
        {
            // The SDK retries a read for the first kind, and leaves the second to the reply's status.
            *result = Err(match succeeded {
                true => OrchestratorError::response(Box::new(Garbled)),
                false => OrchestratorError::other(Garbled),
            });
        }
        Ok(())
    }
}

fn is_whole(call: &Metadata, succeeded: bool, body: &[u8]) -> bool {
    // Batch's protocol lets a write, or an error whose code is in a header, come with no body.
    let may_be_empty = !succeeded || !call.name().starts_with("Describe");
    match call.service().to_lowercase().as_str() {
        "batch" if body.is_empty() => may_be_empty,
        "batch" | "cloudtrail" | "pricing" => {
            body.trim_ascii_start().starts_with(b"{") && serde_json::from_slice::<IgnoredAny>(body).is_ok()
        }
        "cloudwatch" => ciborium::from_reader::<ciborium::Value, _>(body).is_ok_and(|value| value.is_map()),
        // An object is any bytes, and comes with an ETag that shows where it is from.
        "s3" if succeeded => {
            call.name() != "ListObjectsV2" || xml_root(body).is_some_and(|it| it == "ListBucketResult")
        }
        _ => xml_root(body).is_some_and(|root| !succeeded || root == format!("{}Response", call.name())),
    }
}

/// The name of the root element, if that is properly closed.
fn xml_root(body: &[u8]) -> Option<String> {
    let mut reader = quick_xml::Reader::from_str(str::from_utf8(body).ok()?);
    let (mut root, mut depth) = (None, 0_usize);
    loop {
        match reader.read_event().ok()? {
            Event::Start(element) => {
                root.get_or_insert_with(|| element.local_name().as_ref().to_owned());
                depth += 1;
            }
            Event::End(_) => depth = depth.checked_sub(1)?,
            Event::Empty(element) if depth == 0 => return Some(element.local_name().as_ref().to_owned()),
            Event::Eof => return None,
            _ => {}
        }
        if depth == 0 && root.is_some() {
            return root;
        }
    }
}
