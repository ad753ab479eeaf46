//! Reads the hourly usage of instances.

mod agent;
mod queries;

use std::{collections::BTreeMap, ops::Range, time::SystemTime};

use aws_sdk_cloudwatch::types::{MetricDataResult, StatusCode};
use aws_smithy_types::DateTime;
use futures_util::{Stream, StreamExt, stream};
use jiff::Timestamp;

use self::queries::Query;
use super::{Check, ReadClients};
use crate::aws::{
    calls::{retry, retry_throttled},
    paging::Tokens,
};
use crate::kinds::instance::{Instance, SECONDS_PER_HOUR, Usage};
use crate::model::{AwsError, AwsErrorKind};

const ACTION: &str = "cloudwatch:GetMetricData";
const QUERIES_PER_CALL: usize = 500;
/// A call that asks for no more has one page, so that no metric is billed twice.
const POINTS_PER_CALL: usize = 100_800;
/// Each reply takes some megabytes while it is read.
const CALLS_AT_ONCE: usize = 4;
const TRIES_AFTER_A_FAULT: usize = 2;

/// The position of an instance among those that were asked about, and its queries.
type Batch = Vec<(usize, Vec<Query>)>;

/// The SDK's, which is the one that a request's times are judged by.
pub fn now(aws: &ReadClients) -> Timestamp {
    let now = aws.cloudwatch.config().time_source().map_or_else(SystemTime::now, |time| time.now());
    Timestamp::try_from(now).unwrap_or_default()
}

/// Reads each instance from its own first hour up to `now`. Each is given with its position as soon as it is read.
pub async fn usage<'a>(
    aws: &'a ReadClients,
    wanted: &'a [(&'a Instance, i64)],
    now: Timestamp,
) -> impl Stream<Item = (usize, Result<Usage, AwsError>)> + 'a {
    let instances: Vec<_> = wanted.iter().map(|(instance, _)| *instance).collect();
    // Without the permission, advice can still keep the memory. Any other failure must not be cached.
    let (memory, memory_error, failure) = match retry_faults(|| agent::memory_queries(aws, &instances)).await
    {
        Ok(queries) => (queries, None, None),
        Err(error) if error.kind == AwsErrorKind::Denied => (Vec::new(), Some(error.brief()), None),
        Err(error) => (Vec::new(), None, Some(error)),
    };
    let (end, mut memory) = (Usage::hour_of(now), memory.into_iter());
    let mut by_start = BTreeMap::<i64, Batch>::new();
    for (index, (instance, start)) in wanted.iter().enumerate() {
        let queries = [queries::of_ec2(instance), memory.next().unwrap_or_default()].concat();
        by_start.entry(*start).or_default().push((index, queries));
    }
    let calls: Vec<_> = by_start.into_iter().flat_map(|(start, all)| batches(start..end, all)).collect();
    let read = move |(hours, batch): (Range<i64>, Batch)| {
        let blank = Usage { read_at: now, hours, memory_error: memory_error.clone(), ..Usage::default() };
        let failure = failure.clone();
        async move {
            let result = match failure {
                Some(error) => Err(error),
                None => retry_faults(|| read_batch(aws, &batch, &blank)).await,
            };
            let results: Vec<_> = match result {
                Ok(all) => all.into_iter().map(Ok).collect(),
                Err(error) => vec![Err(error); batch.len()],
            };
            stream::iter(batch.into_iter().map(|(index, _)| index).zip(results).collect::<Vec<_>>())
        }
    };
    stream::iter(calls).map(read).buffer_unordered(CALLS_AT_ONCE).flatten()
}

async fn retry_faults<T, F: Future<Output = Result<T, AwsError>>>(
    read: impl Fn() -> F,
) -> Result<T, AwsError> {
    retry(1 + TRIES_AFTER_A_FAULT, AwsError::may_have_taken_effect, read).await
}

/// An instance is never split, so that it is either read or not.
fn batches(hours: Range<i64>, all: Batch) -> Vec<(Range<i64>, Batch)> {
    let room = (POINTS_PER_CALL / hours.clone().count().max(1)).min(QUERIES_PER_CALL);
    let (mut calls, mut used) = (Vec::<(Range<i64>, Batch)>::new(), 0);
    for entry in all {
        used += entry.1.len();
        match calls.last_mut().filter(|_| used <= room) {
            Some((_, batch)) => batch.push(entry),
            None => {
                used = entry.1.len();
                calls.push((hours.clone(), vec![entry]));
            }
        }
    }
    calls
}

async fn read_batch(aws: &ReadClients, batch: &Batch, blank: &Usage) -> Result<Vec<Usage>, AwsError> {
    let (hours, length) = (&blank.hours, blank.hours.clone().count());
    let mut usages = vec![blank.clone(); batch.len()];
    let mut queries = Vec::new();
    for (owner, (_, own)) in batch.iter().enumerate() {
        usages[owner].series = own.iter().map(|query| (query.series, vec![f32::NAN; length])).collect();
        queries.extend(own.iter().map(|query| (owner, query)));
    }
    let numbered = queries.iter().enumerate().map(|(index, (_, query))| query.numbered(index));
    let [start, end] = [hours.start, hours.end].map(|hour| DateTime::from_secs(hour * SECONDS_PER_HOUR));
    let request = aws.cloudwatch.get_metric_data().start_time(start).end_time(end);
    let request = request.set_metric_data_queries(Some(numbered.collect()));
    aws.caller.pace_points(ACTION, queries.len() * length).await;
    let (mut token, mut is_complete) = (None, vec![false; queries.len()]);
    let mut tokens = Tokens::default();
    loop {
        let page = || aws.caller.call(ACTION, request.clone().set_next_token(token.clone()).send());
        let reply = retry_throttled(page).await?;
        for result in reply.metric_data_results() {
            let index = result.id().and_then(|id| id.strip_prefix('m')?.parse::<usize>().ok());
            let Some((index, (owner, query))) = index.and_then(|it| Some((it, queries.get(it)?))) else {
                continue;
            };
            is_complete[index] = status(result)?;
            let Some(series) = usages[*owner].series.get_mut(&query.series) else { continue };
            for (time, value) in result.timestamps().iter().zip(result.values()) {
                let slot = series.get_mut((time.secs() / SECONDS_PER_HOUR - hours.start) as usize);
                let value = (value * query.factor) as f32;
                if let Some(slot) = slot.filter(|_| (0.0..f32::INFINITY).contains(&value)) {
                    *slot = query.combine(*slot, value);
                }
            }
        }
        token = tokens.next(reply.next_token)?;
        if token.is_none() {
            break;
        }
    }
    // The hours that are missing may hold the peak.
    if is_complete.contains(&false) {
        return Err(AwsError::new(AwsErrorKind::Garbled, ACTION, "CloudWatch sent only part of the data"));
    }
    Ok(usages)
}

/// Whether the series is complete. One can fail inside a reply that succeeds.
fn status(result: &MetricDataResult) -> Result<bool, AwsError> {
    let (kind, code) = match result.status_code() {
        Some(code @ StatusCode::Forbidden) => (AwsErrorKind::Denied, code),
        Some(code @ StatusCode::InternalError) => (AwsErrorKind::Unavailable, code),
        code => return Ok(code != Some(&StatusCode::PartialData)),
    };
    Err(AwsError {
        code: code.to_string(),
        ..AwsError::new(kind, ACTION, "CloudWatch could not read a metric")
    })
}

pub fn checks(aws: &ReadClients) -> Vec<Check<'_>> {
    let mut instance = Instance::default();
    instance.key.id = "i-00000000000000000".into();
    let query = queries::of_ec2(&instance).first().map(|query| vec![query.numbered(0)]);
    let [start, end] = [SECONDS_PER_HOUR, 0].map(|ago| DateTime::from_secs(now(aws).as_second() - ago));
    let data =
        aws.cloudwatch.get_metric_data().start_time(start).end_time(end).set_metric_data_queries(query);
    let listing = aws.cloudwatch.list_metrics().namespace("CWAgent").metric_name("mem_used_percent");
    vec![
        check!(aws, "cloudwatch:GetMetricData", "advice, charts", data),
        check!(aws, "cloudwatch:ListMetrics", "memory in advice", listing),
    ]
}
