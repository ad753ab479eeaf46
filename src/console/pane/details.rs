//! Everything worth knowing about one resource, the most urgent first.

use super::{Scene, cell, column, environment};
use crate::console::widget::{detail, text_detail};
use crate::kinds::{
    Resource,
    instance::{Instance, State},
    stack::Stack,
};
use crate::model::Protection;
use crate::render;
use crate::render::{Line, Tone, words};

pub fn lines(resource: &Resource, scene: Scene<'_>) -> Vec<Line> {
    let tags = resource.tags().iter().filter(|(key, _)| *key != "Name");
    let tags = tags.enumerate().map(|(index, (key, value))| {
        detail(
            if index == 0 { "tags" } else { "" },
            Line::of(Tone::Accent, key).add(Tone::Dim, " = ").plain(value),
        )
    });
    let (first, rest) = match resource {
        Resource::Instance(instance) => (summary(resource, instance, scene), context_details(instance)),
        Resource::Environment(it) => (environment::summary(it, scene), environment::context_details(it)),
        Resource::Stack(stack) => {
            (of_stack(resource, stack, scene), vec![text_detail("id", [Some(&*stack.key.id)])])
        }
    };
    first.into_iter().flatten().chain(tags).chain(rest.into_iter().flatten()).collect()
}

fn summary(resource: &Resource, instance: &Instance, scene: Scene<'_>) -> Vec<Option<Line>> {
    let lookup = scene.lookup;
    let mut state = cell::state(instance, lookup);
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
    if let Some(checks) = cell::checks(instance, lookup).filter(|checks| checks.text() != "event") {
        state = state.add(Tone::Dim, " · checks ").join(checks);
    }
    let reason = instance.state_reason.as_ref().filter(|_| instance.state != State::Running);
    let spec = lookup.instance_type(&instance.instance_type).value().flatten();
    let size = spec.map(|spec| format!("{} vCPU, {} GiB", spec.vcpus, spec.memory_gib()));
    let price = column::price(instance, &instance.instance_type, lookup)
        .map(|sum| format!("{}/month", words::dollars(sum)));
    let flag = |label: &str, which| Line::of(Tone::Dim, label).join(cell::protection(resource, which, scene));
    let owners = [
        instance.stack_name().map(|name| format!("stack {name}")),
        instance.scaling_group().map(|name| format!("Auto Scaling group {name}")),
        instance.managed_by.clone(),
    ];
    vec![
        text_detail("id", [Some(&*instance.key.id), instance.zone.as_deref()]),
        Some(detail("state", state)),
        text_detail("", [reason.map(|reason| &reason.message)]),
        events.map(|events| detail("scheduled", Line::of(Tone::Warn, events))),
        text_detail(
            "type",
            [
                Some(instance.instance_type.clone()),
                size,
                price,
                instance.is_spot().then(|| "Spot".to_owned()),
            ],
        ),
        Some(detail(
            "protection",
            flag("termination ", Protection::Termination).join(flag(" · stop ", Protection::Stop)),
        )),
        text_detail(
            "addresses",
            [
                instance.private_ip.clone(),
                instance.public_ip.as_ref().map(|address| format!("public {address}")),
            ],
        ),
        text_detail("owned by", owners),
    ]
}

fn context_details(instance: &Instance) -> Vec<Option<Line>> {
    let volumes =
        instance.volumes.iter().map(|volume| Some(format!("{} {}", volume.device, volume.volume_id)));
    let root = instance.has_instance_store_root().then(|| "instance-store root".to_owned());
    let tenancy = instance
        .tenancy
        .as_ref()
        .filter(|tenancy| *tenancy != "default")
        .map(|tenancy| format!("{tenancy} tenancy"));
    vec![
        text_detail(
            "image",
            [&instance.image_id, &instance.platform_details, &instance.architecture].map(Option::as_ref),
        ),
        text_detail("network", [&instance.vpc_id, &instance.subnet_id].map(Option::as_ref)),
        text_detail(
            "groups",
            instance.security_groups.iter().map(|group| Some(format!("{} {}", group.name, group.id))),
        ),
        text_detail("volumes", [root].into_iter().chain(volumes)),
        text_detail("placement", [instance.placement_group.clone(), tenancy]),
        text_detail("profile", [instance.profile_arn.as_deref().map(words::caller)]),
        text_detail("key pair", [instance.key_name.as_ref()]),
        text_detail("created", [instance.created.map(words::time)]),
    ]
}

fn of_stack(resource: &Resource, stack: &Stack, scene: Scene<'_>) -> Vec<Option<Line>> {
    let inherited = stack.root_name().map(|root| format!(", from its root stack {root}")).unwrap_or_default();
    let when = |at| format!("{} ({})", words::time(at), words::ago(at, scene.now));
    vec![
        Some(detail("status", render::stack::status(&stack.status))),
        text_detail("", [stack.status_reason.as_ref()]),
        text_detail("about", [stack.description.as_ref()]),
        Some(detail(
            "protection",
            cell::protection(resource, Protection::Termination, scene).add(Tone::Dim, inherited),
        )),
        text_detail("created", [stack.created.map(when)]),
        text_detail("updated", [stack.updated.map(when)]),
        text_detail("drift", [stack.drift.as_ref()]),
        text_detail("role", [stack.role_arn.as_ref()]),
    ]
}
