//! Makes each call to AWS, logs it, and translates its error.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, PoisonError},
};

use aws_smithy_runtime_api::{
    box_error::BoxError,
    client::{
        interceptors::{Intercept, context::FinalizerInterceptorContextRef},
        orchestrator::{HttpResponse, Metadata},
        result::SdkError,
        runtime_components::RuntimeComponents,
    },
};
use aws_smithy_types::{config_bag::ConfigBag, error::metadata::ProvideErrorMetadata};
use aws_types::request_id::RequestId;
use futures_util::{TryFutureExt, future::BoxFuture};
use jiff::Timestamp;
use tokio::{sync::watch, time::Instant};

use super::{
    errors::{self, CallError, ServiceError},
    hints::Hints,
    pacing::{Meter, Pacer},
    paging::all_pages,
    scans::{Scan, ScanProgress, Scanned},
};
use crate::model::{ApiCall, AwsError, AwsErrorKind, Scope};

const KEPT_CALLS: usize = 500;
const TRIES_WHEN_THROTTLED: usize = 6;

/// Takes a reply apart into its items and its next token.
type Split<R, T> = fn(R) -> (Option<Vec<T>>, Option<String>);

/// The latest calls, oldest first, and the progress of the scans that are making them.
#[derive(Clone, Default)]
pub struct CallLog {
    calls: Arc<Mutex<VecDeque<ApiCall>>>,
    scans: watch::Sender<ScanProgress>,
}

impl CallLog {
    pub fn recent(&self) -> Vec<ApiCall> {
        self.calls.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect()
    }

    pub fn scans(&self) -> watch::Receiver<ScanProgress> {
        self.scans.subscribe()
    }

    pub(super) fn begin_scan(&self, what: Scanned, total: usize) -> Option<Scan> {
        Scan::begin(&self.scans, what, total)
    }

    fn push(&self, call: ApiCall) {
        let (request_id, error) = (call.request_id.as_deref(), call.error.as_deref());
        tracing::info!(action = call.action, ms = call.took.as_millis(), request_id, error);
        let mut calls = self.calls.lock().unwrap_or_else(PoisonError::into_inner);
        if calls.len() == KEPT_CALLS {
            calls.pop_front();
        }
        calls.push_back(call);
    }
}

/// An SDK client of the service `$sdk` for a caller's account and region.
macro_rules! client {
    ($sdk:ident, $config:expr, $caller:expr) => {
        $sdk::Client::from_conf(
            $sdk::config::Builder::from($config)
                // By default all accounts share a quota of retries, which one failing account would use up.
                .retry_partition($sdk::config::retry::RetryPartition::custom(stringify!($sdk)).build())
                .interceptor($caller.retry_watch())
                .interceptor($crate::aws::replies::ReplyCheck)
                .build(),
        )
    };
}
pub(super) use client;

/// Is told how each call ended, so that it can reload credentials that AWS has refused.
pub(super) trait ReplyObserver: Send + Sync {
    fn on_reply(&self, error: Option<&AwsError>);
}

#[derive(Clone)]
pub(super) struct Caller {
    pub log: CallLog,
    pub hints: Hints,
    pub pacer: Pacer,
    pub scope: Scope,
    /// `None` for credentials that refit does not load itself.
    pub observer: Option<Arc<dyn ReplyObserver>>,
}

impl Caller {
    pub fn retry_watch(&self) -> RetryWatch {
        RetryWatch { pacer: self.pacer.clone(), scope: self.scope.clone() }
    }

    /// Waits until the action's bucket of instances, if it has one, holds this many.
    pub async fn pace_instances(&self, action: &str, count: usize) {
        self.pacer.acquire(&self.scope, action, Meter::Instances, count).await;
    }

    /// The same for CloudWatch's bucket of data points.
    pub async fn pace_points(&self, action: &str, count: usize) {
        self.pacer.acquire(&self.scope, action, Meter::Points, count).await;
    }

    /// `action` is the IAM action that the call needs.
    ///
    /// The SDK's futures are tens of kilobytes each, so they are boxed before anything holds them.
    pub fn call<'a, T: RequestId + Send, E: ServiceError>(
        &'a self,
        action: &'static str,
        send: impl Future<Output = Result<T, SdkError<E, HttpResponse>>> + Send + 'a,
    ) -> BoxFuture<'a, Result<T, AwsError>> {
        self.call_scrubbing(action, send, str::to_owned)
    }

    /// For a call that carries a secret, which AWS's refusal may quote.
    pub fn call_scrubbing<'a, T: RequestId + Send, E: ServiceError>(
        &'a self,
        action: &'static str,
        send: impl Future<Output = Result<T, SdkError<E, HttpResponse>>> + Send + 'a,
        scrub: impl Fn(&str) -> String + Send + 'a,
    ) -> BoxFuture<'a, Result<T, AwsError>> {
        Box::pin(async move {
            let _permit = self.pacer.acquire(&self.scope, action, Meter::Requests, 1).await;
            let began = (Timestamp::now(), Instant::now());
            match send.await {
                Ok(output) => {
                    self.record(action, began, output.request_id(), None);
                    Ok(output)
                }
                Err(cause) => Err(self.failed(action, began, errors::erase(cause), &scrub)),
            }
        })
    }

    /// Not generic, since a copy for each of the SDK's operations would slow the build.
    fn failed(
        &self,
        action: &'static str,
        began: (Timestamp, Instant),
        cause: CallError,
        scrub: &dyn Fn(&str) -> String,
    ) -> AwsError {
        let error = errors::translate(action, &cause, &self.hints);
        let error = AwsError { message: scrub(&error.message), ..error };
        if error.kind == AwsErrorKind::Throttled {
            self.pacer.back_off(&self.scope, action);
        }
        self.record(action, began, cause.request_id().or_else(|| cause.meta().request_id()), Some(&error));
        error
    }

    fn record(
        &self,
        action: &'static str,
        (at, started): (Timestamp, Instant),
        request_id: Option<&str>,
        error: Option<&AwsError>,
    ) {
        self.observer.iter().for_each(|observer| observer.on_reply(error));
        // EC2 reports a permitted dry run as this error.
        let error = error.filter(|error| error.code != "DryRunOperation").map(AwsError::to_string);
        let request_id = request_id.map(str::to_owned);
        self.log.push(ApiCall { at, action, took: started.elapsed(), request_id, error });
    }

    /// Sends the request for each page, and returns the items of them all.
    pub async fn paginate<T, R: RequestId + Send, E: ServiceError, F>(
        &self,
        action: &'static str,
        send: impl Fn(Option<String>) -> F,
        split: Split<R, T>,
    ) -> Result<Vec<T>, AwsError>
    where
        F: Future<Output = Result<R, SdkError<E, HttpResponse>>> + Send,
    {
        let page = |token| self.call(action, send(token)).map_ok(split);
        all_pages(|token| page(token).map_ok(|(items, next)| (items.unwrap_or_default(), next))).await
    }
}

/// Tells the pacer of throttling that the SDK's retries would hide.
#[derive(Debug)]
pub(super) struct RetryWatch {
    pacer: Pacer,
    scope: Scope,
}

impl Intercept for RetryWatch {
    fn name(&self) -> &'static str {
        "RetryWatch"
    }

    fn read_after_attempt(
        &self,
        attempt: &FinalizerInterceptorContextRef<'_>,
        _: &RuntimeComponents,
        config: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        if attempt.response().is_some_and(errors::is_throttling)
            && let Some(call) = config.load::<Metadata>()
        {
            let service = call.service().to_lowercase().replace(' ', "");
            self.pacer.back_off(&self.scope, &format!("{service}:{}", call.name()));
        }
        Ok(())
    }
}

/// For one call of many, where giving up would throw away the others' results. The pacer spaces the tries.
pub(super) async fn retry_throttled<T, F>(call: impl FnMut() -> F) -> Result<T, AwsError>
where
    F: Future<Output = Result<T, AwsError>>,
{
    retry(TRIES_WHEN_THROTTLED, |error| error.kind == AwsErrorKind::Throttled, call).await
}

/// Makes the call up to `tries` times, for as long as its error `may_pass`.
pub(super) async fn retry<T, F>(
    tries: usize,
    may_pass: fn(&AwsError) -> bool,
    mut call: impl FnMut() -> F,
) -> Result<T, AwsError>
where
    F: Future<Output = Result<T, AwsError>>,
{
    for _ in 1..tries {
        match call().await {
            Err(error) if may_pass(&error) => {}
            result => return result,
        }
    }
    call().await
}
