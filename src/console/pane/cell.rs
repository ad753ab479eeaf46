//! What each column shows for a resource.

use super::{Column, Scene, column::time};
use crate::kinds::{Resource, instance::Instance};
use crate::model::Protection;
use crate::render::{Line, Tone, diff::shift, words};

pub(super) fn cell(column: &Column, resource: &Resource, scene: Scene<'_>) -> Line {
    let text = column.text(resource);
    let cell = (super::view(resource.key().kind).cell)(column, resource, scene).or_else(|| match column {
        Column::Protected(which) => Some(protection(resource, *which, scene)),
        Column::Name | Column::Tag(_) => {
            let edit = scene.draft.get(resource.key()).filter(|edit| !edit.tags.is_empty())?;
            let key = if let Column::Tag(key) = column { key } else { "Name" };
            staged(text, edit.tags.applied_to(resource.tags()).remove(key).as_deref().or(text.map(|_| "–")))
        }
        Column::Age | Column::Updated => time(resource).map(|at| {
            let ago = words::ago(at, scene.now);
            let is_age = *column == Column::Age;
            Line::of(Tone::Dim, if is_age { ago.replace("just now", "new").replace(" ago", "") } else { ago })
        }),
        Column::Id | Column::Vpc | Column::Subnet | Column::Image | Column::Description => {
            text.map(|text| Line::of(Tone::Dim, text))
        }
        _ => None,
    });
    cell.unwrap_or_else(|| text.map_or(Line::of(Tone::Dim, "–"), |text| Line::of(Tone::Plain, text)))
}

/// `before → after`, unless they are the same.
pub(super) fn staged(before: Option<&str>, after: Option<&str>) -> Option<Line> {
    after.filter(|after| Some(*after) != before).map(|after| shift(before.unwrap_or("–"), after))
}

pub(super) fn protection(resource: &Resource, which: Protection, scene: Scene<'_>) -> Line {
    if resource.instance().is_some_and(Instance::is_gone) {
        return Line::of(Tone::Dim, "–");
    }
    let now = scene.lookup.protection(resource.key(), which).value();
    match scene.draft.get(resource.key()).and_then(|edit| edit.protection.get(&which).copied()) {
        Some(after) if Some(after) != now => shift(words::flag(now), words::flag(Some(after))),
        _ => {
            Line::of(now.map_or(Tone::Dim, |on| if on { Tone::Good } else { Tone::Plain }), words::flag(now))
        }
    }
}
