//! CloudWatch: listing metrics, and reading them.

mod metrics;
mod workload;

use std::collections::BTreeMap;

use ciborium::Value;
use jiff::Timestamp;

use self::{
    metrics::Metric,
    workload::{DAY, HOUR},
};
use super::{
    Fleet,
    wire::{Answer, Paging, Refusal, Request, cbor_body, cbor_map},
};

const MAX_QUERIES: usize = 500;
const POINT_PAGING: Paging =
    Paging { parameter: Some("MaxDatapoints"), allowed: 1..=100_800, default: 100_800 };
const METRIC_PAGING: Paging = Paging { parameter: None, allowed: 500..=500, default: 500 };
/// A metric that has been silent for longer is not listed, though it can still be read.
const LISTED_FOR: i64 = 14 * DAY;
const CBOR_TIMESTAMP_TAG: u64 = 1;

/// The times and the values of one series.
type Columns = (Vec<Value>, Vec<Value>);

pub fn answer(request: &Request, fleet: &Fleet) -> Answer {
    match request.action.as_str() {
        "GetMetricData" => get_metric_data(request, fleet),
        "ListMetrics" => list_metrics(request, fleet),
        _ => Err(Refusal::unknown_action(request)),
    }
}

fn list_metrics(request: &Request, fleet: &Fleet) -> Answer {
    let filters = dimensions(request, "Dimensions");
    let now = request.time.as_second();
    let is_wanted = |it: &Metric<'_>| {
        let has = |(name, value): (&&str, &&str)| {
            it.dimensions.get(*name).is_some_and(|own| value.is_empty() || own == value)
        };
        request.get("Namespace").is_none_or(|name| name == it.namespace)
            && request.get("MetricName").is_none_or(|name| name == it.name)
            && filters.iter().all(has)
            && it.reported.end > now - LISTED_FOR
    };
    let all = fleet.instances.iter().flat_map(|instance| Metric::all(instance, &fleet.region, now));
    let page = METRIC_PAGING.page(request, fleet, all.filter(is_wanted))?;
    let describe = |it: Metric<'_>| {
        let dimension =
            |(name, value): (String, String)| cbor_map([("Name", name.into()), ("Value", value.into())]);
        let dimensions = Value::Array(it.dimensions.into_iter().map(dimension).collect());
        cbor_map([
            ("Namespace", it.namespace.into()),
            ("MetricName", it.name.into()),
            ("Dimensions", dimensions),
        ])
    };
    paged_body("Metrics", page.items.into_iter().map(describe).collect(), page.next_token)
}

fn get_metric_data(request: &Request, fleet: &Fleet) -> Answer {
    let (start, end) = (seconds(request, "StartTime")?, seconds(request, "EndTime")?);
    request.invalid_if(start >= end, "The parameter StartTime must be less than parameter EndTime.")?;
    let queries = request.entries("MetricDataQueries");
    let message = format!("MetricDataQueries must have from 1 to {MAX_QUERIES} members.");
    request.invalid_if(!(1..=MAX_QUERIES).contains(&queries.len()), message)?;
    let series = queries.iter().map(|query| points(request, fleet, query, start - start % 60, end));
    let series = series.collect::<Result<Vec<_>, _>>()?;
    // A page can end in the middle of a series, which then goes on in the next under the same id.
    let all = series.iter().enumerate().flat_map(|(index, points)| points.iter().map(move |it| (index, it)));
    let page = POINT_PAGING.page(request, fleet, all)?;
    let mut columns = vec![(Vec::new(), Vec::new()); queries.len()];
    for (index, (time, value)) in &page.items {
        columns[*index].0.push(Value::Tag(CBOR_TIMESTAMP_TAG, Box::new((*time).into())));
        columns[*index].1.push(Value::Float(*value));
    }
    let cut_at = page.next_token.as_ref().and(page.items.last()).map_or(usize::MAX, |(index, _)| *index);
    let result = |(index, (query, (times, values))): (usize, (&String, Columns))| {
        let part = |name: &str| request.require(&format!("{query}.{name}"));
        let status =
            fleet.metric_status.as_deref().unwrap_or(if index < cut_at { "Complete" } else { "PartialData" });
        Ok(cbor_map([
            ("Id", part("Id")?.into()),
            ("Label", part("MetricStat.Metric.MetricName")?.into()),
            ("Timestamps", times.into()),
            ("Values", values.into()),
            ("StatusCode", status.into()),
        ]))
    };
    let results = queries.iter().zip(columns).enumerate().map(result).collect::<Result<_, Refusal>>()?;
    paged_body("MetricDataResults", results, page.next_token)
}

fn paged_body(name: &str, items: Vec<Value>, next_token: Option<String>) -> Answer {
    let token = next_token.map(|token| ("NextToken".into(), token.into()));
    cbor_body(&Value::Map([(name.into(), Value::Array(items))].into_iter().chain(token).collect()))
}

/// A metric that does not exist is no error, and nor is a period too fine for its age: there is just no data.
fn points(
    request: &Request,
    fleet: &Fleet,
    query: &str,
    start: i64,
    end: i64,
) -> Result<Vec<(i64, f64)>, Refusal> {
    let part = |name: &str| request.require(&format!("{query}.MetricStat.{name}"));
    let period = seconds(request, &format!("{query}.MetricStat.Period"))?;
    request.invalid_if(period <= 0 || period % 60 != 0, "The parameter Period must be a multiple of 60.")?;
    let statistic = part("Stat")?;
    let statistic = statistic
        .parse()
        .map_err(|_| request.invalid(format!("The simulator has no statistic {statistic}")))?;
    let now = request.time.as_second();
    let finest = match (now - start) / DAY {
        ..15 => 60,
        15..63 => 300,
        _ => HOUR,
    };
    let wanted = dimensions(request, &format!("{query}.MetricStat.Metric.Dimensions"));
    let found = Metric::find(fleet, part("Metric.Namespace")?, part("Metric.MetricName")?, &wanted, now);
    let Some(metric) = found.filter(|_| period % finest == 0) else { return Ok(Vec::new()) };
    let first = start + (metric.reported.start - start).max(0) / period * period;
    let times = (first..end.min(metric.reported.end)).step_by(period as usize);
    let mut points: Vec<_> = times.map(|time| (time, metric.statistic(statistic, time, period))).collect();
    if request.get("ScanBy") != Some("TimestampAscending") {
        points.reverse();
    }
    Ok(points)
}

/// A filter may give a name alone, which has the empty value here.
fn dimensions<'a>(request: &'a Request, list: &str) -> BTreeMap<&'a str, &'a str> {
    let pair =
        |entry: &String| Some((request.field(entry, "Name")?, request.field(entry, "Value").unwrap_or("")));
    request.entries(list).iter().filter_map(pair).collect()
}

/// A time or a period. The bound keeps sums of them from overflowing.
fn seconds(request: &Request, name: &str) -> Result<i64, Refusal> {
    let parsed = request.require(name)?.parse::<f64>().ok();
    let time = parsed.and_then(|number| Timestamp::from_second(number as i64).ok());
    Ok(time.ok_or_else(|| request.invalid(format!("The parameter {name} is invalid.")))?.as_second())
}
