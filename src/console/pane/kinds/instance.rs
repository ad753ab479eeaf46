//! How the console shows an instance.

use super::{View, volumes};
use crate::console::{
    keymap::Command,
    pane::{
        Column, Scene, advice,
        column::{OwnColumn, price, protection, staged},
        order::SortKey,
    },
    widget::{detail, text_detail},
};
use crate::kinds::{
    Resource,
    instance::{Checks, Instance, State, TargetState},
};
use crate::model::{Edit, Known, Lookup, Power, Protection, Value};
use crate::query::facts;
use crate::render::{Line, Tone, diff::shift, words};

pub(super) static VIEW: View = View {
    title: "Instances",
    columns: &[
        (Column::Name, "name", Some(0)),
        (Column::Id, "id", Some(4)),
        (Column::State, "state", Some(1)),
        (Column::Checks, "checks", Some(7)),
        (Column::Type, "type", Some(2)),
        (Column::Zone, "zone", Some(5)),
        (Column::Protected(Protection::Termination), "protected", Some(3)),
        (Column::Protected(Protection::Stop), "stop-protected", None),
        (Column::Monthly, "monthly", Some(6)),
        (advice::CPU, "cpu", Some(7)),
        (advice::MEMORY, "memory", Some(7)),
        (Column::PrivateIp, "private-ip", Some(8)),
        (Column::PublicIp, "public-ip", Some(9)),
        (Column::Age, "age", Some(20)),
        (Column::Architecture, "architecture", Some(21)),
        (Column::Platform, "platform", Some(22)),
        (TARGET_GROUPS, "target-groups", None),
        (advice::VERDICT, "verdict", None),
        (advice::PROPOSED, "proposed", None),
        (advice::CHANGE, "change", None),
        (IMDS, "imds", None),
        (Column::Vpc, "vpc", None),
        (Column::Subnet, "subnet", Some(23)),
        (Column::Image, "image", Some(24)),
    ],
    cell,
    details: |it, scene| {
        Some([summary(it, it.instance()?, scene), other_details(it.instance()?, scene.lookup)])
    },
    audits: &[
        ("unprotected", "is:unprotected"),
        ("stopped", "state:stopped"),
        ("failing a status check", "is:failing"),
        ("with a scheduled event", "is:scheduled"),
        ("with a public address", "is:public"),
        ("allowing IMDSv1", "imds:v1"),
        ("with staged changes", "is:staged"),
        ("oversized", "is:oversized"),
        ("undersized", "is:undersized"),
        ("idle", "is:idle"),
        ("of an old generation", "is:old-generation"),
    ],
    filter_example: "a name, or state:running type:t3 tag:Env=prod !tag:Owner is:unprotected",
    power: &[
        (Power::Start, "start", "boot it again"),
        (Power::Stop, "stop", "shut down, and keep the EBS volumes"),
        (Power::Reboot, "reboot", "restart, keeping the host and the addresses"),
        (Power::Terminate, "terminate", "delete for good, after a typed confirmation"),
        (Power::Relocate, "relocate", "stop and start, which moves it to another host"),
    ],
    is_already: |it, power| it.instance().is_some_and(|it| power.leads_to() == it.state.settled().into()),
    web_page: |_, encoded| ("ec2", format!("InstanceDetails:instanceId={encoded}")),
};

const TARGET_GROUPS: Column = Column::Own(OwnColumn {
    name: "target-groups",
    cell: |it, scene| target_groups(it.instance()?, scene.lookup),
    sort_key: |it, lookup| {
        let own = lookup.targets_near(it.instance()?).value()?.of(it.instance()?);
        own.into_iter().map(|it| it.registration.group_name()).min().map(SortKey::text)
    },
    is_lazy: true,
    usual_width: 28,
    shrinks: true,
});

const IMDS: Column = Column::Own(OwnColumn {
    name: "imds",
    cell: |it, _| match facts::imds(it.instance()?).value() {
        Some(version) => (!version.is_empty()).then(|| Line::of(Tone::Plain, version)),
        None => Some(Line::of(Tone::Dim, "unknown")),
    },
    sort_key: |it, _| facts::imds(it.instance()?).value().filter(|it| !it.is_empty()).map(SortKey::text),
    is_lazy: false,
    usual_width: "unknown".len(),
    shrinks: false,
});

fn cell(column: &Column, resource: &Resource, scene: Scene<'_>) -> Option<Line> {
    let (instance, edit) = (resource.instance()?, scene.draft.get(resource.key()));
    match column {
        Column::State => {
            let after = edit.and_then(|edit| edit.power).map(Power::leads_to);
            staged(column.text(resource), after.as_ref().and_then(Value::text))
                .or_else(|| Some(state(instance, scene.lookup)))
        }
        Column::Type => staged(column.text(resource), edit?.instance.instance_type.as_deref()),
        Column::Checks => checks(instance, scene.lookup),

        Column::Monthly => monthly(instance, edit, scene.lookup),
        _ => None,
    }
}

fn state(instance: &Instance, lookup: &Lookup<'_>) -> Line {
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

fn checks(instance: &Instance, lookup: &Lookup<'_>) -> Option<Line> {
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

/// `web:80 healthy, admin:9000 draining`
fn target_groups(instance: &Instance, lookup: &Lookup<'_>) -> Option<Line> {
    let Known::Is(all) = lookup.targets_near(instance) else { return Some(Line::of(Tone::Dim, "unknown")) };
    let each = all.of(instance).into_iter().map(|it| {
        let tone = match it.state {
            TargetState::Healthy => Tone::Good,
            TargetState::Unhealthy => Tone::Bad,
            TargetState::Draining | TargetState::Initial => Tone::Warn,
            TargetState::Unused | TargetState::Unknown | TargetState::Unchecked => Tone::Dim,
        };
        Line::of(Tone::Plain, it.registration.label() + " ").add(tone, it.state.to_string())
    });
    each.reduce(|line, next| line.dim(", ").join(next))
}

fn monthly(instance: &Instance, edit: Option<&Edit>, lookup: &Lookup<'_>) -> Option<Line> {
    let sum = |name: &str| price(instance, name, lookup).map_or("?".to_owned(), |sum| format!("{sum:.0}"));
    match edit.and_then(|edit| edit.instance.instance_type.as_deref()) {
        _ if instance.state.settled() != State::Running => None,
        _ if instance.is_spot() => Some(Line::of(Tone::Dim, "spot")),
        Some(after) => Some(shift(&sum(&instance.instance_type), &sum(after))),
        None => Some(Line::of(Tone::Plain, sum(&instance.instance_type))),
    }
}

fn summary(resource: &Resource, instance: &Instance, scene: Scene<'_>) -> Vec<Option<Line>> {
    let lookup = scene.lookup;
    let mut state = state(instance, lookup);
    if let Some(at) = instance.launch_time.filter(|_| instance.state == State::Running) {
        state = state.add(Tone::Dim, format!(", started {}", words::ago(at, scene.now)));
    }
    let health = (!instance.is_gone()).then(|| lookup.health(&instance.key).value()).flatten();
    let events = health.map(|health| health.events.join(", ")).filter(|events| !events.is_empty());
    let can_escape =
        events.is_some() && instance.state == State::Running && !instance.has_instance_store_root();
    if let Some(checks) = checks(instance, lookup).filter(|checks| checks.text() != "event") {
        state = state.add(Tone::Dim, " · checks ").join(checks);
    }
    let reason = instance.state_reason.as_ref().filter(|_| instance.state != State::Running);
    let spec = lookup.instance_type(&instance.instance_type).value().flatten();
    let size = spec.map(|spec| format!("{} vCPU, {} GiB", spec.vcpus, spec.memory_gib()));
    let price =
        price(instance, &instance.instance_type, lookup).map(|sum| format!("{}/month", words::dollars(sum)));
    let flag = |label: &str, which| Line::of(Tone::Dim, label).join(protection(resource, which, scene));
    let protections = flag("termination ", Protection::Termination).join(flag(" · stop ", Protection::Stop));
    let spot = instance.is_spot().then(|| "Spot".to_owned());
    let public_ip = instance.public_ip.as_ref().map(|address| format!("public {address}"));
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
        can_escape.then(|| {
            detail(
                "",
                Line::of(
                    Tone::Accent,
                    format!("to move off its host now: {}, then relocate", scene.keys.label(Command::Power)),
                ),
            )
        }),
        text_detail("type", [Some(instance.instance_type.clone()), size, price, spot]),
        Some(detail("protection", protections)),
        text_detail("addresses", [instance.private_ip.clone(), public_ip]),
        target_groups(instance, lookup).map(|groups| detail("targets", groups)),
        text_detail("owned by", owners),
    ]
}

fn other_details(instance: &Instance, lookup: &Lookup<'_>) -> Vec<Option<Line>> {
    let tenancy = instance.tenancy.as_ref().filter(|it| *it != "default").map(|it| format!("{it} tenancy"));
    let image = [&instance.image_id, &instance.platform_details, &instance.architecture];
    let groups = instance.security_groups.iter().map(|group| Some(format!("{} {}", group.name, group.id)));
    let others = [
        text_detail("image", image.map(Option::as_ref)),
        text_detail("network", [&instance.vpc_id, &instance.subnet_id].map(Option::as_ref)),
        text_detail("groups", groups),
        text_detail("placement", [instance.placement_group.clone(), tenancy]),
        text_detail("profile", [instance.profile_arn.as_deref().map(words::caller)]),
        text_detail("key pair", [instance.key_name.as_ref()]),
        text_detail("created", [instance.created.map(words::time)]),
    ];
    volumes::details(instance, lookup).into_iter().map(Some).chain(others).collect()
}
