//! What each column shows for a resource.

use super::{
    Column, Scene,
    column::{price, time},
    environment,
};
use crate::kinds::{
    Resource,
    instance::{Checks, Instance, State},
};
use crate::model::{Edit, Known, Lookup, Protection};
use crate::render::{Line, Tone, diff::shift, stack, words};

pub(super) fn cell(column: &Column, resource: &Resource, scene: Scene<'_>) -> Line {
    let edit = scene.draft.get(resource.key());
    let text = column.text(resource);
    let staged = |after: Option<&str>| {
        after.filter(|after| Some(*after) != text).map(|after| shift(text.unwrap_or("–"), after))
    };
    let cell = match (column, resource) {
        (_, Resource::Environment(it)) if !matches!(column, Column::Tag(_)) => {
            environment::cell(column, it, scene)
        }
        (Column::Protected(which), _) => Some(protection(resource, *which, scene)),
        (Column::State, Resource::Instance(instance)) => {
            let after = edit.and_then(|edit| edit.power).map(|power| power.leads_to());
            staged(after.as_ref().and_then(|after| after.text()))
                .or_else(|| Some(state(instance, scene.lookup)))
        }
        (Column::Type, _) => staged(edit.and_then(|edit| edit.instance.instance_type.as_deref())),
        // CloudFormation names a nested stack after its parent, so it sorts right below.
        (Column::Name, Resource::Stack(stack)) => {
            Some(Line::of(Tone::Dim, if stack.parent_id.is_some() { "└ " } else { "" }).plain(&stack.name))
        }
        (Column::Status, Resource::Stack(_)) if edit.is_some_and(|edit| edit.power.is_some()) => {
            staged(Some("deleted"))
        }
        (Column::Name | Column::Tag(_), _) => edit.filter(|edit| !edit.tags.is_empty()).and_then(|edit| {
            let key = if let Column::Tag(key) = column { key } else { "Name" };
            let after = edit.tags.applied_to(resource.tags()).remove(key);
            staged(after.as_deref().or(text.map(|_| "–")))
        }),
        (Column::Checks, Resource::Instance(instance)) => checks(instance, scene.lookup),
        (Column::Monthly, Resource::Instance(instance)) => monthly(instance, edit, scene.lookup),
        (Column::Age | Column::Updated, _) => time(resource).map(|at| {
            let ago = words::ago(at, scene.now);
            Line::of(
                Tone::Dim,
                if *column == Column::Age { ago.replace("just now", "new").replace(" ago", "") } else { ago },
            )
        }),
        (Column::Status, _) => text.map(stack::status),
        (Column::Id | Column::Vpc | Column::Subnet | Column::Image | Column::Description, _) => {
            text.map(|text| Line::of(Tone::Dim, text))
        }
        _ => None,
    };
    cell.unwrap_or_else(|| text.map_or(Line::of(Tone::Dim, "–"), |text| Line::of(Tone::Plain, text)))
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

pub(super) fn state(instance: &Instance, lookup: &Lookup<'_>) -> Line {
    let name = instance.state.name();
    let health = || lookup.health(&instance.key).value();
    match instance.state {
        State::Running if health().is_some_and(|it| it.checks == Checks::Failing) => {
            Line::of(Tone::Bad, format!("{name} ✗"))
        }
        State::Running if health().is_some_and(|it| !it.events.is_empty()) => {
            Line::of(Tone::Warn, format!("{name} !"))
        }
        State::Running => Line::of(Tone::Good, name),
        State::Stopped | State::Terminated => Line::of(Tone::Dim, name),
        _ => Line::of(Tone::Warn, name),
    }
}

pub(super) fn checks(instance: &Instance, lookup: &Lookup<'_>) -> Option<Line> {
    let Known::Is(health) = (!instance.is_gone()).then(|| lookup.health(&instance.key))? else {
        return Some(Line::of(Tone::Dim, "unknown"));
    };
    match health.checks {
        Checks::Failing if instance.state == State::Running => Some(Line::of(Tone::Bad, "failing")),
        _ if !health.events.is_empty() => Some(Line::of(Tone::Warn, "event")),
        _ if instance.state != State::Running => None,
        Checks::Passing => Some(Line::of(Tone::Plain, "ok")),
        _ => Some(Line::of(Tone::Warn, "booting")),
    }
}

fn monthly(instance: &Instance, edit: Option<&Edit>, lookup: &Lookup<'_>) -> Option<Line> {
    let sum = |name: &str| price(instance, name, lookup).map_or("?".to_owned(), |sum| format!("{sum:.0}"));
    match edit.and_then(|edit| edit.instance.instance_type.as_deref()) {
        _ if instance.state.heading() != State::Running => None,
        _ if instance.is_spot() => Some(Line::of(Tone::Dim, "spot")),
        Some(after) => Some(shift(&sum(&instance.instance_type), &sum(after))),
        None => Some(Line::of(Tone::Plain, sum(&instance.instance_type))),
    }
}
