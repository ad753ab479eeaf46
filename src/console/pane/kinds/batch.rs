//! How the console shows a compute environment.

use std::time::Duration;

use super::View;
use crate::console::{
    pane::{Column, Scene, column::OwnColumn, order::SortKey},
    widget::{detail, dotted, text_detail},
};
use crate::kinds::batch::{BatchSetting, Environment};
use crate::model::{Field, Known, Power, Read};
use crate::render::{Line, Tone, diff::shift, words};

pub(super) static VIEW: View = View {
    title: "Batch",
    columns: &[
        (Column::Name, "name", Some(0)),
        (Column::State, "state", Some(1)),
        (Column::Status, "status", Some(2)),
        (Column::Type, "type", Some(4)),
        (VCPUS, "vcpus", Some(3)),
        (INSTANCE_TYPES, "instance-types", Some(6)),
        (QUEUES, "queues", Some(5)),
        (STRATEGY, "strategy", Some(20)),
        (REASON, "reason", Some(7)),
    ],
    cell: |column, it, scene| cell(column, it.environment()?, scene),
    details: |it, scene| Some([summary(it.environment()?, scene), other_details(it.environment()?)]),
    audits: &[
        ("invalid", "state:invalid"),
        ("disabled", "state:disabled"),
        ("with staged changes", "is:staged"),
    ],
    filter_example: "a name, or state:disabled state:invalid type:spot type:m7i tag:Env=prod",
    power: &[
        (Power::Start, "enable", "take jobs from its queues"),
        (Power::Stop, "disable", "let running jobs finish, and start no more"),
        (Power::Terminate, "delete", "for good, after a typed confirmation"),
    ],
    is_already: |it, power| {
        it.environment().is_some_and(|it| Environment::state_after(power) == Some(&it.state))
    },
    web_page: |arn, _| ("batch", format!("compute-environments/detail/{arn}")),
};

const VCPUS: Column = Column::Own(OwnColumn {
    name: "vcpus",
    cell: |it, scene| vcpus(it.environment()?, scene),
    sort_key: |it, _| it.environment()?.compute.max.map(SortKey::Number),
    is_lazy: false,
    usual_width: 0,
    shrinks: false,
});

const INSTANCE_TYPES: Column = Column::Own(OwnColumn {
    name: "instance-types",
    cell: |it, scene| instance_types(it.environment()?, scene),
    sort_key: |it, _| it.environment()?.compute.instance_types.first().map(|it| SortKey::text(it)),
    is_lazy: false,
    usual_width: 0,
    shrinks: true,
});

const QUEUES: Column = Column::Own(OwnColumn {
    name: "queues",
    cell: |it, scene| Some(queues(it.environment()?, scene)),
    sort_key: |it, lookup| lookup.job_queues(it.key()).value().map(|it| SortKey::Number(it.len() as i64)),
    is_lazy: true,
    usual_width: 0,
    shrinks: true,
});

const STRATEGY: Column = Column::Own(OwnColumn {
    name: "strategy",
    cell: |it, scene| {
        let now = it.environment()?.compute.strategy.as_ref().map(|it| Line::of(Tone::Plain, it));
        shifted(it.environment()?, BatchSetting::Strategy, scene).or(now)
    },
    sort_key: |it, _| it.environment()?.compute.strategy.as_deref().map(SortKey::text),
    is_lazy: false,
    usual_width: 0,
    shrinks: false,
});

const REASON: Column = Column::Own(OwnColumn {
    name: "reason",
    cell: |it, _| reason(it.environment()?),
    sort_key: |it, _| it.environment()?.status_reason.as_deref().map(SortKey::text),
    is_lazy: false,
    usual_width: 0,
    shrinks: true,
});

/// For the columns that it shares with other kinds.
fn cell(column: &Column, environment: &Environment, scene: Scene<'_>) -> Option<Line> {
    match column {
        Column::State => Some(match scene.draft.get(&environment.key).and_then(|edit| edit.power) {
            Some(power) => shift(&environment.state, Environment::state_after(power).unwrap_or("deleted")),
            None => state(environment),
        }),
        Column::Name => Some(Line::of(Tone::Plain, &environment.name)),
        Column::Type => shifted(environment, BatchSetting::ResourceType, scene),
        Column::Status => Some(status(environment)),
        _ => None,
    }
}

fn instance_types(environment: &Environment, scene: Scene<'_>) -> Option<Line> {
    let types = &environment.compute.instance_types;
    let now = (!types.is_empty()).then(|| Line::of(Tone::Plain, types.join(", ")));
    shifted(environment, BatchSetting::InstanceTypes, scene).or(now)
}

fn reason(environment: &Environment) -> Option<Line> {
    let tone = if environment.is_invalid() { Tone::Bad } else { Tone::Dim };
    environment.status_reason.as_ref().map(|reason| Line::of(tone, reason))
}

fn shifted(environment: &Environment, setting: BatchSetting, scene: Scene<'_>) -> Option<Line> {
    staged(environment, setting, scene).map(|(before, after)| shift(&before, &after))
}

/// The value now and as staged.
fn staged(environment: &Environment, setting: BatchSetting, scene: Scene<'_>) -> Option<(String, String)> {
    let after = scene.draft.get(&environment.key)?.get(&Field::Batch(setting))?;
    Some((environment.value(setting).to_string(), after.to_string()))
}

/// The column that shows a staged edit of this setting.
pub fn column_of(setting: BatchSetting) -> Option<Column> {
    match setting {
        BatchSetting::Min | BatchSetting::Desired | BatchSetting::Max => Some(VCPUS),
        BatchSetting::ResourceType => Some(Column::Type),
        BatchSetting::Strategy => Some(STRATEGY),
        BatchSetting::InstanceTypes => Some(INSTANCE_TYPES),
        _ => None,
    }
}

fn state(environment: &Environment) -> Line {
    Line::of(if environment.is_enabled() { Tone::Good } else { Tone::Dim }, &environment.state)
}

fn status(environment: &Environment) -> Line {
    let valid = if environment.in_transition() { Tone::Warn } else { Tone::Plain };
    Line::of(if environment.is_invalid() { Tone::Bad } else { valid }, &environment.status)
}

/// Minimum, desired and maximum, as in `0 ≤ 32 ≤ 64`. Fargate has only the last.
fn vcpus(environment: &Environment, scene: Scene<'_>) -> Option<Line> {
    let number = |setting| match staged(environment, setting, scene) {
        Some((before, after)) => {
            Some(Line::of(Tone::Plain, before).add(Tone::Dim, "→").add(Tone::Changed, after))
        }
        None => Some(Line::of(Tone::Plain, environment.value(setting).as_typed()?)),
    };
    let lower = [BatchSetting::Min, BatchSetting::Desired].into_iter().filter_map(number);
    let line = match lower.reduce(|line, next| line.add(Tone::Dim, " ≤ ").join(next)) {
        Some(lower) => lower.add(Tone::Dim, " ≤ "),
        None => Line::of(Tone::Dim, "≤ "),
    };
    Some(line.join(number(BatchSetting::Max)?))
}

fn queues(environment: &Environment, scene: Scene<'_>) -> Line {
    match scene.lookup.names(Read::JobQueues(environment.key.clone())) {
        Known::Is(names) if names.is_empty() => Line::of(Tone::Dim, "none"),
        Known::Is(names) => {
            Line::of(Tone::Plain, Vec::from_iter(names.iter().map(String::as_str)).join(", "))
        }
        Known::Unread | Known::Failed(_) => Line::of(Tone::Dim, "unknown"),
    }
}

fn summary(environment: &Environment, scene: Scene<'_>) -> Vec<Option<Line>> {
    let compute = &environment.compute;
    let count = |label: &str, number: Option<i64>| number.map(|number| format!("{label} {number}"));
    let unread = scene.lookup.names(Read::JobQueues(environment.key.clone())).error();
    let why = unread.map(|error| format!(": {}", error.brief())).unwrap_or_default();
    let kind = [
        Some(environment.type_name().to_owned()),
        compute.strategy.clone(),
        compute.bid_percentage.map(|bid| format!("bid {bid}%")),
        environment.orchestrator.clone().filter(|name| name != "ECS"),
    ];
    let vcpus = [count("min", compute.min), count("desired", compute.desired), count("max", compute.max)];
    vec![
        Some(detail("state", dotted([state(environment), status(environment)]))),
        reason(environment).map(|reason| detail("", reason)),
        text_detail("type", kind),
        text_detail("vCPUs", vcpus),
        instance_types(environment, scene).map(|types| detail("instances", types)),
        Some(detail("queues", queues(environment, scene).add(Tone::Dim, why))),
    ]
}

fn other_details(environment: &Environment) -> Vec<Option<Line>> {
    let compute = &environment.compute;
    let role = |label: &str, role: &Option<String>| {
        role.as_deref().map(|role| format!("{label} {}", role.rsplit('/').next().unwrap_or(role)))
    };
    let roles = [
        role("service", &environment.service_role),
        role("instance", &compute.instance_role),
        role("Spot Fleet", &compute.spot_fleet_role),
    ];
    let on_update = match (environment.ends_jobs_on_update, environment.job_timeout_minutes) {
        (Some(true), _) => Some("running jobs end at once".to_owned()),
        (_, minutes) => minutes
            .map(|minutes| words::duration(Duration::from_secs(minutes.unsigned_abs().saturating_mul(60))))
            .map(|time| format!("running jobs get {time}")),
    };
    vec![
        text_detail("subnets", compute.subnets.iter().map(Some)),
        text_detail("groups", compute.security_groups.iter().map(Some)),
        text_detail("template", [compute.launch_template.as_ref().map(ToString::to_string)]),
        text_detail("image", [compute.image.as_ref()]),
        text_detail("key pair", [compute.key_pair.as_ref()]),
        text_detail("roles", roles),
        text_detail("on update", [on_update]),
        text_detail("cluster", [environment.cluster_arn.as_deref().map(words::caller)]),
        text_detail("id", [Some(&*environment.key.id)]),
    ]
}
