//! Everything worth knowing about one resource, the most urgent first.

use super::{Scene, column, environment};
use crate::{
    console::widget::dotted,
    model::{Instance, Protection, Resource, Stack, State},
    render::{self, Line, Tone, words},
};

const LABEL_WIDTH: usize = 12;

pub fn lines(resource: &Resource, scene: Scene<'_>) -> Vec<Line> {
    let tags = resource.tags().iter().filter(|(key, _)| *key != "Name");
    let tags = tags.enumerate().map(|(index, (key, value))| {
        row(
            if index == 0 { "tags" } else { "" },
            Line::of(Tone::Accent, key).add(Tone::Dim, " = ").plain(value),
        )
    });
    let (first, rest) = match resource {
        Resource::Instance(instance) => (summary(resource, instance, scene), surroundings(instance)),
        Resource::Environment(it) => (environment::summary(it, scene), environment::surroundings(it)),
        Resource::Stack(stack) => {
            (of_stack(resource, stack, scene), vec![text("id", [Some(&*stack.key.id)])])
        }
    };
    first.into_iter().flatten().chain(tags).chain(rest.into_iter().flatten()).collect()
}

pub(super) fn row(label: &str, value: Line) -> Line {
    Line::of(Tone::Dim, label).pad_to(LABEL_WIDTH).hang().join(value)
}

/// A row of the parts that are there, or none if none is.
pub(super) fn text<S: AsRef<str>>(label: &str, parts: impl IntoIterator<Item = Option<S>>) -> Option<Line> {
    let mut parts = parts.into_iter().flatten().map(|part| Line::of(Tone::Plain, part)).peekable();
    parts.peek().is_some().then(|| row(label, dotted(parts)))
}

fn summary(resource: &Resource, instance: &Instance, scene: Scene<'_>) -> Vec<Option<Line>> {
    let lookup = scene.lookup;
    let mut state = column::state(instance, lookup);
    if instance.state == State::Running {
        state = state.add(
            Tone::Dim,
            instance
                .launch_time
                .map(|at| format!(", started {}", words::ago(at, scene.now)))
                .unwrap_or_default(),
        );
    }
    let health = (!instance.is_gone()).then(|| lookup.health(&instance.key).value()).flatten();
    let events = health.map(|health| health.events.join(", ")).filter(|events| !events.is_empty());
    if let Some(checks) = column::checks(instance, lookup).filter(|checks| checks.text() != "event") {
        state = state.add(Tone::Dim, " · checks ").join(checks);
    }
    let reason = instance.state_reason.as_ref().filter(|_| instance.state != State::Running);
    let spec = lookup.instance_type(&instance.instance_type).value().flatten();
    let size = spec.map(|spec| format!("{} vCPU, {} GiB", spec.vcpus, spec.memory_gib()));
    let price = column::price(instance, &instance.instance_type, lookup)
        .map(|sum| format!("{}/month", words::dollars(sum)));
    let flag =
        |label: &str, which| Line::of(Tone::Dim, label).join(column::protection(resource, which, scene));
    let owners = [
        instance.stack_name().map(|name| format!("stack {name}")),
        instance.scaling_group().map(|name| format!("Auto Scaling group {name}")),
        instance.managed_by.clone(),
    ];
    vec![
        text("id", [Some(&*instance.key.id), instance.zone.as_deref()]),
        Some(row("state", state)),
        text("", [reason.map(|reason| &reason.message)]),
        events.map(|events| row("scheduled", Line::of(Tone::Warn, events))),
        text(
            "type",
            [
                Some(instance.instance_type.clone()),
                size,
                price,
                instance.is_spot().then(|| "Spot".to_owned()),
            ],
        ),
        Some(row(
            "protection",
            flag("termination ", Protection::Termination).join(flag(" · stop ", Protection::Stop)),
        )),
        text(
            "addresses",
            [
                instance.private_ip.clone(),
                instance.public_ip.as_ref().map(|address| format!("public {address}")),
            ],
        ),
        text("owned by", owners),
    ]
}

fn surroundings(instance: &Instance) -> Vec<Option<Line>> {
    let volumes =
        instance.volumes.iter().map(|volume| Some(format!("{} {}", volume.device, volume.volume_id)));
    let root = instance.has_instance_store_root().then(|| "instance-store root".to_owned());
    let tenancy = instance
        .tenancy
        .as_ref()
        .filter(|tenancy| *tenancy != "default")
        .map(|tenancy| format!("{tenancy} tenancy"));
    vec![
        text(
            "image",
            [&instance.image_id, &instance.platform_details, &instance.architecture].map(Option::as_ref),
        ),
        text("network", [&instance.vpc_id, &instance.subnet_id].map(Option::as_ref)),
        text(
            "groups",
            instance.security_groups.iter().map(|group| Some(format!("{} {}", group.name, group.id))),
        ),
        text("volumes", [root].into_iter().chain(volumes)),
        text("placement", [instance.placement_group.clone(), tenancy]),
        text("profile", [instance.profile_arn.as_deref().map(words::caller)]),
        text("key pair", [instance.key_name.as_ref()]),
        text("created", [instance.created.map(words::time)]),
    ]
}

fn of_stack(resource: &Resource, stack: &Stack, scene: Scene<'_>) -> Vec<Option<Line>> {
    let inherited = stack.root_name().map(|root| format!(", from its root stack {root}")).unwrap_or_default();
    let when = |at| format!("{} ({})", words::time(at), words::ago(at, scene.now));
    vec![
        Some(row("status", render::stack::status(&stack.status))),
        text("", [stack.status_reason.as_ref()]),
        text("about", [stack.description.as_ref()]),
        Some(row(
            "protection",
            column::protection(resource, Protection::Termination, scene).add(Tone::Dim, inherited),
        )),
        text("created", [stack.created.map(when)]),
        text("updated", [stack.updated.map(when)]),
        text("drift", [stack.drift.as_ref()]),
        text("role", [stack.role_arn.as_ref()]),
    ]
}
