//! CloudWatch: CPU utilisation, made up from each instance's usual level.

use std::f64::consts::TAU;

use ciborium::Value;
use jiff::Timestamp;

use super::{
    Fleet, Instance, State,
    fleet::fingerprint,
    wire::{Answer, Refusal, Request, cbor_body, cbor_map},
};

const MAX_QUERIES: usize = 500;
const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;
/// Basic monitoring reports every five minutes.
const SAMPLE_INTERVAL: i64 = 300;
const CBOR_TIMESTAMP_TAG: u64 = 1;

pub fn get_metric_data(request: &Request, fleet: &Fleet) -> Answer {
    let (start, end) = (seconds(request, "StartTime")?, seconds(request, "EndTime")?);
    request.invalid_if(start >= end, "The parameter StartTime must be less than parameter EndTime.")?;
    let queries = request.entries("MetricDataQueries");
    let message = format!("MetricDataQueries must have from 1 to {MAX_QUERIES} members.");
    request.invalid_if(!(1..=MAX_QUERIES).contains(&queries.len()), message)?;
    let results = queries.iter().map(|query| result(request, fleet, query, start - start % 60, end));
    cbor_body(&cbor_map([("MetricDataResults", Value::Array(results.collect::<Result<_, _>>()?))]))
}

fn result(request: &Request, fleet: &Fleet, query: &str, start: i64, end: i64) -> Result<Value, Refusal> {
    let part = |name: &str| request.require(&format!("{query}.{name}"));
    let period = seconds(request, &format!("{query}.MetricStat.Period"))?;
    request.invalid_if(period <= 0 || period % 60 != 0, "The parameter Period must be a multiple of 60.")?;
    let statistic: fn(&[f64]) -> f64 = match part("MetricStat.Stat")? {
        "Average" => |samples| samples.iter().sum::<f64>() / samples.len() as f64,
        "Maximum" => |samples| samples.iter().copied().fold(0.0, f64::max),
        other => return Err(request.invalid(format!("The simulator has no statistic {other}"))),
    };
    let samples = measured_instance(request, fleet, query)
        .map_or_else(Vec::new, |instance| samples(instance, start, end, request.time.as_second()));
    let period_start = |time: i64| time - (time - start) % period;
    let (mut times, mut values): (Vec<Value>, Vec<Value>) = samples
        .chunk_by(|a, b| period_start(a.0) == period_start(b.0))
        .map(|chunk| {
            let time = Box::new(period_start(chunk[0].0).into());
            let levels: Vec<f64> = chunk.iter().map(|sample| sample.1).collect();
            (Value::Tag(CBOR_TIMESTAMP_TAG, time), Value::Float(statistic(&levels)))
        })
        .unzip();
    if request.get("ScanBy") != Some("TimestampAscending") {
        times.reverse();
        values.reverse();
    }
    Ok(cbor_map([
        ("Id", part("Id")?.into()),
        ("Label", part("MetricStat.Metric.MetricName")?.into()),
        ("Timestamps", times.into()),
        ("Values", values.into()),
        ("StatusCode", "Complete".into()),
    ]))
}

/// Any other metric is not an error: it just has no data.
fn measured_instance<'a>(request: &Request, fleet: &'a Fleet, query: &str) -> Option<&'a Instance> {
    let metric = |name: &str| request.get(&format!("{query}.MetricStat.Metric.{name}"));
    let is_cpu = metric("Namespace")? == "AWS/EC2"
        && metric("MetricName")? == "CPUUtilization"
        && metric("Dimensions.1.Name")? == "InstanceId";
    let id = metric("Dimensions.1.Value").filter(|_| is_cpu)?;
    fleet.instances.iter().find(|instance| instance.id == id)
}

/// A time or a period. The bound keeps sums of them from overflowing.
fn seconds(request: &Request, name: &str) -> Result<i64, Refusal> {
    let parsed = request.require(name)?.parse::<f64>().ok();
    let time = parsed.and_then(|number| Timestamp::from_second(number as i64).ok());
    Ok(time.ok_or_else(|| request.invalid(format!("The parameter {name} is invalid.")))?.as_second())
}

/// Times and levels, for the part of `start..end` during which the instance ran.
fn samples(instance: &Instance, start: i64, end: i64, now: i64) -> Vec<(i64, f64)> {
    let Some(first_ran) = instance.lifecycle.first_ran else { return Vec::new() };
    let last_ran = if instance.state == State::Running { now } else { instance.lifecycle.since.as_second() };
    let (from, until) = (start.max(first_ran.as_second()), end.min(last_ran));
    let seed = fingerprint(&instance.id, 0);
    (from / SAMPLE_INTERVAL..=until / SAMPLE_INTERVAL)
        .map(|index| index * SAMPLE_INTERVAL)
        .filter(|time| (from..until).contains(time))
        .map(|time| (time, (instance.cpu * load(seed, time)).clamp(0.1, 100.0)))
        .collect()
}

/// A factor around 1: high in the afternoon, low at weekends, with noise and rare bursts.
fn load(seed: u64, time: i64) -> f64 {
    let noise = |span: i64| {
        let salt = seed ^ (time / span * span + span).cast_unsigned();
        (fingerprint("load", salt) % 1000) as f64 / 1000.0
    };
    let from_peak = (time - 14 * HOUR) as f64 / DAY as f64;
    let daily = 1.0 + 0.45 * (from_peak * TAU).cos();
    // The epoch was a Thursday.
    let is_weekend = matches!(time / DAY % 7, 2 | 3);
    let weekly = if is_weekend { 0.65 } else { 1.1 };
    let jitter = 0.8 + 0.15 * noise(DAY) + 0.15 * noise(HOUR) + 0.1 * noise(SAMPLE_INTERVAL);
    let burst = if noise(900) > 0.99 { 1.35 } else { 1.0 };
    daily * weekly * jitter * burst
}
