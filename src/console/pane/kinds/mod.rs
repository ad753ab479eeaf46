//! What the console shows and offers for each kind of resource.

pub(super) mod batch;
mod instance;
mod stack;
mod volumes;

use super::{Column, Scene};
use crate::console::widget::detail;
use crate::kinds::{Kind, Resource};
use crate::model::Power;
use crate::render::{Line, Tone};

/// A resource's detail lines above its tags, and those below.
type Details = [Vec<Option<Line>>; 2];

pub struct View {
    pub title: &'static str,
    /// Each with its name in the config, and its rank in the built-in choice if it is part of that.
    pub columns: &'static [(Column, &'static str, Option<usize>)],
    /// `None` falls back to the cell that all kinds share.
    pub cell: fn(&Column, &Resource, Scene<'_>) -> Option<Line>,
    pub details: fn(&Resource, Scene<'_>) -> Option<Details>,
    /// Each with its label and its filter.
    pub audits: &'static [(&'static str, &'static str)],
    pub filter_example: &'static str,
    /// Each with its verb and its effect.
    pub power: &'static [(Power, &'static str, &'static str)],
    /// Whether it is in the state that this leads to, or on its way there.
    pub is_already: fn(&Resource, Power) -> bool,
    /// Its service and page in AWS's web console, from its id as it is and URL-encoded.
    pub web_page: fn(&str, &str) -> (&'static str, String),
}

pub fn view(kind: Kind) -> &'static View {
    match kind {
        Kind::Instance => &instance::VIEW,
        Kind::Stack => &stack::VIEW,
        Kind::Environment => &batch::VIEW,
    }
}

/// Everything worth knowing about one resource, the most urgent first.
pub fn details(resource: &Resource, scene: Scene<'_>) -> Vec<Line> {
    let tags = resource.tags().iter().filter(|(key, _)| *key != "Name");
    let tags = tags.enumerate().map(|(index, (key, value))| {
        let label = if index == 0 { "tags" } else { "" };
        detail(label, Line::of(Tone::Accent, key).add(Tone::Dim, " = ").plain(value))
    });
    let [first, rest] = (view(resource.key().kind).details)(resource, scene).unwrap_or_default();
    first.into_iter().flatten().chain(tags).chain(rest.into_iter().flatten()).collect()
}
