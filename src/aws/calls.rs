//! Makes each call to AWS, logs it, and translates its error.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, PoisonError},
};

use aws_smithy_runtime_api::client::{orchestrator::HttpResponse, result::SdkError};
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use aws_types::request_id::RequestId;
use jiff::Timestamp;
use tokio::{sync::Semaphore, time::Instant};

use super::faults::{self, Advice};
use crate::model::{ApiCall, Fault};

const KEPT_CALLS: usize = 500;
/// Enough to hide latency, and few enough to leave the account's rate limits some room.
const CALLS_AT_ONCE: usize = 8;

/// The latest calls, oldest first.
#[derive(Clone, Default)]
pub struct CallLog(Arc<Mutex<VecDeque<ApiCall>>>);

impl CallLog {
    pub fn recent(&self) -> Vec<ApiCall> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect()
    }

    fn push(&self, call: ApiCall) {
        let (request_id, error) = (call.request_id.as_deref(), call.error.as_deref());
        tracing::info!(action = call.action, ms = call.took.as_millis(), request_id, error);
        let mut calls = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if calls.len() == KEPT_CALLS {
            calls.pop_front();
        }
        calls.push_back(call);
    }
}

/// Each caller has its own limit, so that a write never queues behind background reads.
pub(super) struct Caller {
    log: CallLog,
    advice: Advice,
    slots: Semaphore,
}

impl Caller {
    pub fn new(log: CallLog, advice: Advice) -> Self {
        Self { log, advice, slots: Semaphore::new(CALLS_AT_ONCE) }
    }

    /// `action` is the IAM action that the call needs.
    ///
    /// The SDK's futures are tens of kilobytes each, so they are boxed before anything holds them.
    pub fn call<'a, T, E>(
        &'a self,
        action: &'static str,
        send: impl Future<Output = Result<T, SdkError<E, HttpResponse>>> + Send + 'a,
    ) -> futures_util::future::BoxFuture<'a, Result<T, Fault>>
    where
        T: RequestId + Send,
        E: ProvideErrorMetadata + std::error::Error + Send + 'static,
    {
        Box::pin(async move {
            let _slot = self.slots.acquire().await;
            let (at, started) = (Timestamp::now(), Instant::now());
            let reply = send.await;
            let request_id = match &reply {
                Ok(output) => output.request_id(),
                Err(error) => error.request_id().or_else(|| error.meta().request_id()),
            };
            let request_id = request_id.map(str::to_owned);
            let reply = reply.map_err(|error| faults::translate(action, &error, &self.advice));
            // That error is how EC2 says yes to a dry run.
            let error =
                reply.as_ref().err().filter(|fault| fault.code != "DryRunOperation").map(Fault::to_string);
            self.log.push(ApiCall { at, action, took: started.elapsed(), request_id, error });
            reply
        })
    }
}

/// Follows page tokens to the end. A page may be empty and still have a successor.
pub(super) async fn all_pages<T, F>(mut page: impl FnMut(Option<String>) -> F) -> Result<Vec<T>, Fault>
where
    F: Future<Output = Result<(Vec<T>, Option<String>), Fault>>,
{
    let (mut items, mut token) = (Vec::new(), None);
    loop {
        let (more, next) = page(token.take()).await?;
        items.extend(more);
        token = super::present(next);
        if token.is_none() {
            return Ok(items);
        }
    }
}
