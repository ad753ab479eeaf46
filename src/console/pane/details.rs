//! Everything worth knowing about one resource, the most urgent first.

use super::Scene;
use crate::console::widget::detail;
use crate::kinds::Resource;
use crate::render::{Line, Tone};

pub fn lines(resource: &Resource, scene: Scene<'_>) -> Vec<Line> {
    let tags = resource.tags().iter().filter(|(key, _)| *key != "Name");
    let tags = tags.enumerate().map(|(index, (key, value))| {
        detail(
            if index == 0 { "tags" } else { "" },
            Line::of(Tone::Accent, key).add(Tone::Dim, " = ").plain(value),
        )
    });
    let [first, rest] = (super::view(resource.key().kind).details)(resource, scene).unwrap_or_default();
    first.into_iter().flatten().chain(tags).chain(rest.into_iter().flatten()).collect()
}
