//! An instance's volumes in its details.

use crate::console::widget::{detail, dotted};
use crate::kinds::instance::{Attachment, Instance};
use crate::model::Lookup;
use crate::render::{Line, Tone, words};

pub(super) fn details(instance: &Instance, lookup: &Lookup<'_>) -> Vec<Line> {
    let root = instance.has_instance_store_root().then(|| Line::of(Tone::Plain, "instance-store root"));
    let lines = root.into_iter().chain(instance.volumes.iter().flat_map(|it| volume(it, instance, lookup)));
    let labels = std::iter::once("volumes").chain(std::iter::repeat(""));
    labels.zip(lines).map(|(label, line)| detail(label, line)).collect()
}

/// Two short lines, so that they fit the panel at the side. A third shows a modification that is under way.
fn volume(
    Attachment { device, volume_id, .. }: &Attachment,
    instance: &Instance,
    lookup: &Lookup<'_>,
) -> Vec<Line> {
    let name = Line::of(Tone::Accent, device).plain("  ");
    let volume =
        lookup.volumes(&instance.key).value().and_then(|all| all.iter().find(|it| it.id == *volume_id));
    let latest = lookup.modification(&instance.key, volume_id).value().flatten();
    let Some((volume, it)) = volume.and_then(|volume| Some((volume, volume.settings()?))) else {
        return vec![name.dim(volume_id)];
    };
    let prices = lookup.within(&instance.key.scope, || lookup.volume_prices()).value();
    let first = [
        Some(format!("{} GiB {}", it.size, it.volume_type)),
        Some(if volume.encrypted { "encrypted" } else { "unencrypted" }.to_owned()),
        prices.and_then(|prices| prices.monthly(&it)).map(|sum| format!("{}/month", words::dollars(sum))),
    ];
    let second = [
        it.steady_iops().map(|iops| format!("{iops} IOPS")),
        it.peak_throughput().map(|throughput| format!("{throughput} MiB/s")),
        Some(volume_id.clone()),
    ];
    let joined =
        |tone, parts: [Option<String>; 3]| dotted(parts.into_iter().flatten().map(|it| Line::of(tone, it)));
    let busy = latest.filter(|it| it.is_under_way()).map(|it| Line::indent(2).add(Tone::Warn, it.status()));
    let lines = [name.join(joined(Tone::Plain, first)), Line::indent(2).join(joined(Tone::Dim, second))];
    lines.into_iter().chain(busy).collect()
}
