//! An instance's volumes in its details.

use crate::console::widget::{detail, dotted};
use crate::kinds::instance::{Attachment, Instance, Volume};
use crate::model::Lookup;
use crate::render::{Line, Tone, words};

/// A line for each volume, and below it its id and any modification that is under way.
pub(super) fn details(instance: &Instance, lookup: &Lookup<'_>) -> Vec<Line> {
    let root = instance.has_instance_store_root().then(|| Line::of(Tone::Plain, "instance-store root"));
    let mut lines = Vec::from_iter(root);
    let width = instance.volumes.iter().map(|it| it.device.len()).max().unwrap_or(0) + 2;
    for Attachment { device, volume_id, .. } in &instance.volumes {
        let volume =
            lookup.volumes(&instance.key).value().and_then(|all| all.iter().find(|it| it.id == *volume_id));
        let settings =
            volume.map_or_else(|| Line::of(Tone::Dim, "unknown"), |it| settings(it, instance, lookup));
        lines.push(Line::of(Tone::Accent, device).pad_to(width).join(settings));
        let encryption = volume.map(|it| if it.encrypted { "encrypted" } else { "not encrypted" });
        let latest = lookup.modification(&instance.key, volume_id).value().flatten();
        let busy = latest.filter(|it| it.is_under_way()).map(|it| Line::of(Tone::Warn, it.status()));
        let facts = [Some(&**volume_id), encryption].into_iter().flatten().map(|it| Line::of(Tone::Dim, it));
        lines.push(Line::indent(width).join(dotted(facts)));
        lines.extend(busy.map(|it| Line::indent(width).join(it)));
    }
    let labels = std::iter::once("volumes").chain(std::iter::repeat(""));
    labels.zip(lines).map(|(label, line)| detail(label, line)).collect()
}

fn settings(volume: &Volume, instance: &Instance, lookup: &Lookup<'_>) -> Line {
    let Some(it) = volume.settings() else { return Line::of(Tone::Dim, "unknown") };
    let prices = lookup.within(&instance.key.scope, || lookup.volume_prices()).value();
    let parts = [
        Some(format!("{} GiB {}", it.size, it.volume_type)),
        it.steady_iops().map(|iops| format!("{iops} IOPS")),
        it.peak_throughput().map(|throughput| format!("{throughput} MiB/s")),
        prices.and_then(|prices| prices.monthly(&it)).map(|sum| format!("{}/month", words::dollars(sum))),
    ];
    dotted(parts.into_iter().flatten().map(|part| Line::of(Tone::Plain, part)))
}
