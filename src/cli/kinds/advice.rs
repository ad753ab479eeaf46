//! An instance's advice as a row, as CSV and as JSON.

use serde_json::{Value, json};

use crate::kinds::{
    Resource,
    instance::{Advice, Totals, Trace, VolumeProposal},
};
use crate::model::Error;
use crate::render::{Line, Tone, advice as render};

type Row = (Resource, Advice);

pub fn headings(wide: bool) -> Vec<&'static str> {
    let own = ["name", "verdict", "type", "proposed", "cpu", "mem", "change"];
    wide.then_some("region").into_iter().chain(own).collect()
}

pub fn row((resource, advice): &Row, wide: bool) -> Vec<Line> {
    let text = |text: &str| Some(Line::of(Tone::Plain, text));
    let history = advice.history.as_ref();
    let cells = [
        text(resource.label()),
        Some(render::verdict(advice.verdict)),
        text(&advice.instance_type),
        render::proposal(advice),
        history.map(|it| render::peak(&it.cpu)),
        history.and_then(|it| it.memory.as_ref()).map(render::peak),
        render::difference(advice),
    ];
    let region = wide.then(|| text(&resource.key().scope.region));
    region.into_iter().chain(cells).map(|cell| cell.unwrap_or(Line::of(Tone::Dim, "-"))).collect()
}

/// A heading, and every reason under it.
pub fn explained((resource, advice): &Row, wide: bool) -> Vec<Line> {
    let key = resource.key();
    let id = resource.name().map(|_| &*key.id).unwrap_or_default();
    let mut heading =
        Line::of(Tone::Strong, resource.label()).aside(id).detail(wide.then_some(&key.scope.region));
    heading = heading.dim(" · ").join(render::verdict(advice.verdict)).detail(Some(&advice.instance_type));
    if let Some((proposal, difference)) = render::proposal(advice).zip(render::difference(advice)) {
        heading = heading.dim(if advice.proposal.is_some() { " → " } else { " " }).join(proposal);
        let unit = if difference.text().contains('$') { "/month" } else { "" };
        heading = heading.dim(" · ").join(difference).plain(unit);
    }
    let reasons = render::reasons(advice, 2);
    [heading].into_iter().chain(reasons).chain([Line::default()]).collect()
}

fn cents(dollars: f64) -> f64 {
    // Adding zero turns a negative zero into a plain one.
    (dollars * 100.0).round() / 100.0 + 0.0
}

fn percent(trace: &Trace) -> f64 {
    (trace.peak_percent() * 10.0).round() / 10.0
}

pub fn json((resource, advice): &Row) -> Value {
    let (key, history) = (resource.key(), advice.history.as_ref());
    let volume = |it: &VolumeProposal| {
        let settings = &it.change.settings;
        json!({
            "volume_id": it.volume_id, "device": it.device, "proposed_type": settings.volume_type,
            "iops": settings.iops, "throughput": settings.throughput,
            "monthly_price_difference": it.change.monthly_difference.map(cents),
        })
    };
    json!({
        "instance_id": key.id,
        "name": resource.name(),
        "account": key.scope.account,
        "region": key.scope.region,
        "verdict": advice.verdict.to_string(),
        "instance_type": advice.instance_type,
        "proposed_type": advice.proposed_type(),
        "monthly_price": advice.monthly_price.map(cents),
        "monthly_price_difference": advice.type_difference().map(cents),
        "monthly_volume_price_difference": cents(advice.volume_difference()),
        "days": history.map(|it| it.days),
        "cpu_peak_percent": history.map(|it| percent(&it.cpu)),
        "memory_peak_percent": history.and_then(|it| it.memory.as_ref()).map(percent),
        "reasons": advice.reasons().collect::<Vec<_>>(),
        "volumes": advice.volumes.iter().map(volume).collect::<Vec<_>>(),
    })
}

pub fn totals_json(totals: Totals) -> Value {
    json!({
        "monthly_price": cents(totals.bill),
        "monthly_saving": cents(totals.saving),
        "monthly_increase": cents(totals.increase),
        "notes": render::caveats(totals).collect::<Vec<_>>(),
    })
}

/// Its columns are keys of the JSON.
pub fn csv(rows: &[Row], wide: bool) -> Result<String, Error> {
    let own = [
        "name",
        "instance_id",
        "verdict",
        "instance_type",
        "proposed_type",
        "monthly_price",
        "monthly_price_difference",
        "monthly_volume_price_difference",
        "days",
        "cpu_peak_percent",
        "memory_peak_percent",
        "reasons",
    ];
    let headings: Vec<_> = ["account", "region"].into_iter().filter(|_| wide).chain(own).collect();
    let cell = |value: &Value| match value {
        Value::Array(sentences) => sentences.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" "),
        Value::Number(number) => number.to_string(),
        other => other.as_str().unwrap_or_default().to_owned(),
    };
    let cells = |entry: Value| headings.iter().map(|key| cell(&entry[key])).collect();
    crate::render::table::csv(&headings, rows.iter().map(json).map(cells))
}
