//! Asks for a listing's next page while the SDK still parses this one, so that both use a core.
//!
//! The token in a raw reply is only a guess, since that reply may yet turn out garbled and be read
//! again. A page counts only if the parsed page before it names the same token.

use aws_smithy_runtime_api::{
    box_error::BoxError,
    client::{
        interceptors::{Intercept, context::BeforeDeserializationInterceptorContextMut},
        runtime_components::RuntimeComponents,
    },
};
use aws_smithy_types::{body::SdkBody, config_bag::ConfigBag};
use futures_util::stream;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use tokio::{sync::mpsc, task::JoinSet};

use crate::aws::{Urgency, calls::retry_throttled, paging::Tokens, present, services::Page};
use crate::kinds::Resource;
use crate::model::AwsError;

/// All the pages, in order, with at most two under way. `page` must give its request the watch.
pub(super) async fn pages<F>(
    page: impl Fn(Option<String>, TokenWatch) -> F + Clone + Send + Sync + 'static,
) -> Result<Vec<Resource>, AwsError>
where
    F: Future<Output = Page> + Send + 'static,
{
    let start = |token| Fetch::start(token, page.clone());
    let (mut resources, mut fetch, mut tokens) = (Vec::new(), start(None), Tokens::default());
    loop {
        let ahead = fetch.guesses.recv().await.map(|guess| start(Some(guess)));
        let (more, next) = fetch.finish().await?;
        resources.extend(more);
        let next @ Some(_) = tokens.next(next)? else { return Ok(resources) };
        fetch = ahead.filter(|it| it.token == next).unwrap_or_else(|| start(next));
    }
}

/// One page in a task of its own. Dropping it cancels the call.
struct Fetch {
    token: Option<String>,
    /// Closes when the call ends.
    guesses: mpsc::UnboundedReceiver<String>,
    task: JoinSet<Page>,
}

impl Fetch {
    fn start<F>(
        token: Option<String>,
        page: impl Fn(Option<String>, TokenWatch) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Page> + Send + 'static,
    {
        let ((sender, guesses), mut task) = (mpsc::unbounded_channel(), JoinSet::new());
        let asked = token.clone();
        let call = async move {
            let send = || page(asked.clone(), TokenWatch(sender.clone()));
            // To give up on a later page would throw away those before it.
            if asked.is_some() { retry_throttled(send).await } else { send().await }
        };
        task.spawn(Urgency::current().of(call));
        Self { token, guesses, task }
    }

    async fn finish(mut self) -> Page {
        let page = self.task.join_next().await.and_then(Result::ok);
        page.unwrap_or_else(|| Err(AwsError::local("a page of the listing could not be read")))
    }
}

/// Reports the next token as soon as a reply has arrived.
#[derive(Debug)]
pub(super) struct TokenWatch(mpsc::UnboundedSender<String>);

impl Intercept for TokenWatch {
    fn name(&self) -> &'static str {
        "TokenWatch"
    }

    /// The SDK has no hook between reading a body and parsing it, so the body itself reports.
    fn modify_before_deserialization(
        &self,
        attempt: &mut BeforeDeserializationInterceptorContextMut<'_>,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        let (body, guesses) = (attempt.response_mut().take_body(), self.0.clone());
        let read = async move {
            let bytes = body.collect().await?.to_bytes();
            if let Some(token) = next_token(&bytes) {
                let _ = guesses.send(token);
            }
            // The connection's own task waits on this thread, and the next request needs it.
            tokio::task::yield_now().await;
            Ok::<_, BoxError>(Frame::data(bytes))
        };
        *attempt.response_mut().body_mut() = SdkBody::from_body_1_x(StreamBody::new(stream::once(read)));
        Ok(())
    }
}

fn next_token(body: &[u8]) -> Option<String> {
    let (_, rest) = str::from_utf8(body).ok()?.rsplit_once("<nextToken>")?;
    let (escaped, _) = rest.split_once("</nextToken>")?;
    present(Some(quick_xml::escape::unescape(escaped).ok()?.into_owned()))
}

#[test]
fn only_a_whole_token_is_a_guess() {
    let cases = [
        ("<a><nextToken>x+/&amp;=</nextToken></a>", Some("x+/&=")),
        ("<a><nextToken>x", None),
        ("<a><nextToken></nextToken></a>", None),
        ("<a><value>&lt;nextToken>x&lt;/nextToken></value></a>", None),
    ];
    for (body, token) in cases {
        assert_eq!(next_token(body.as_bytes()).as_deref(), token, "{body}");
    }
}
